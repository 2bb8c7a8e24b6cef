"""Making an axis dynamic that is no batch, such as a length or a height.

Nodes may combine elements along such an axis, so there is no result to hold the new one against. The graph is inferred
again with a symbol for the axis, node by node. A constant is mended only where one reading of it makes sense.
"""
