"""The conditions that a model puts on the sizes of its inputs, such as `seq <= 512`. `docs/sizes.md` has the method.

Every step here keeps a condition true wherever the model runs. A step may weaken or drop one on a sample's evidence,
but strengthens one only by a proof.
"""
