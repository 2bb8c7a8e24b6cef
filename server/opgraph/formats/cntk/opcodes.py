"""CNTK's primitive operators: the names of their codes, and their operands in the Python API's order."""

from __future__ import annotations

from opgraph.graph.conventions import Parameter, Signature

BLOCK = "block"
"""The domain of a block's operation, whose name is the block's own and may also be a primitive's."""
USER = "user"
"""The domain of a function that the user wrote in Python or C++."""
DELAYS = frozenset({"PastValue", "FutureValue"})

# By code, ten to a line.
NAMES = """
    Negate Sigmoid Tanh ReLU Exp Log Sqrt Floor Abs Reciprocal
    Softmax Hardmax TransposeAxes Where Slice Dropout Reshape Pooling SumAll Plus
    Minus ElementTimes Equal NotEqual Less LessEqual Greater GreaterEqual PackedIndex GatherPacked
    ScatterPacked Times TransposeTimes Convolution SquaredError CrossEntropyWithSoftmax ClassificationError
        PastValue FutureValue ReduceElements
    BatchNormalization Clip Select Splice Combine RandomSample RandomSampleInclusionFrequency ROIPooling Logistic
        OptimizedRNNStack
    ReconcileDynamicAxis LogSoftmax LogPlus CosDistance Sin Cos Pass Block Unpooling LambdaRank
    NDCG EditDistanceError NoOp LabelsToGraph StopGradient ELU ForwardBackward CosDistanceWithNegativeSamples
        OneHotOp Pow
    ToSequenceOp ToSequenceLikeOp UnpackSequenceOp Assign Gather StableSigmoid RandomDistribution Sinh Cosh
        UnpackBatchAxis
    ToBatchAxis Asin Acos Pad Crop Atanh Asinh TopK Squeeze ConstantOp
    LatticeSequenceWithSoftmax Cast EyeLikeOp CustomProxyOp StraightThrough Tan Atan ConvolutionSequenceShape
""".split()  # noqa: SIM905

BINARY = (
    *("Plus", "Minus", "ElementTimes", "LogPlus", "Pow"),
    *("Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"),
)
SWAPPED = frozenset({"Times", "TransposeTimes", "Gather"})
"""The file has their operands the other way round."""

# The rest take one. `?` marks an optional operand, and `*` any number more.
_OPERANDS = {
    **dict.fromkeys((*BINARY, "Times", "TransposeTimes", "CosDistance", "EditDistanceError"), "left right"),
    **dict.fromkeys(DELAYS, "x initial_state"),
    **dict.fromkeys(("Convolution", "ConvolutionSequenceShape"), "kernel x"),
    **dict.fromkeys(("SquaredError", "CrossEntropyWithSoftmax"), "output target"),
    **dict.fromkeys(("LambdaRank", "NDCG"), "output gain group"),
    **dict.fromkeys(("ReconcileDynamicAxis", "ToSequenceLikeOp"), "x dynamic_axes_like"),
    **dict.fromkeys(("Combine", "CustomProxyOp"), "operands*"),
    "Assign": "ref x",
    "BatchNormalization": "x scale bias running_mean running_inv_std running_count?",
    "ClassificationError": "output target top_n?",
    "Clip": "x min max",
    "CosDistanceWithNegativeSamples": "left right shift num_negative_samples",
    "Crop": "x referent ancestor? ancestor_referent?",
    "ForwardBackward": "graph features",
    "Gather": "reference indices",
    "GatherPacked": "x indices",
    "LatticeSequenceWithSoftmax": "label prediction log_likelihood lattice",
    "Logistic": "output target weight?",
    "OptimizedRNNStack": "x weights",
    "PackedIndex": "x indices",
    "ROIPooling": "x rois",
    "RandomDistribution": "like?",
    "ScatterPacked": "x indices layout",
    "Select": "flag if_true if_false",
    "Splice": "first more*",
    "ToSequenceOp": "x sequence_lengths?",
    "Unpooling": "x pooling_input",
}


def _signature(name: str) -> Signature:
    words = _OPERANDS.get(name, "x").split()
    inputs = [Parameter(word.rstrip("?*"), optional=word[-1] in "?*", variadic=word[-1] == "*") for word in words]
    outputs = {"TopK": ("values", "indices"), "UnpackSequenceOp": ("values", "mask")}.get(name, ("output",))
    return Signature(name, inputs, [Parameter(output) for output in outputs])


SIGNATURES = {name: _signature(name) for name in NAMES}
