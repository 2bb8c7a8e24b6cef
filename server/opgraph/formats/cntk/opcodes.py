"""CNTK's primitive operators: the names of their codes."""

from __future__ import annotations

BLOCK = "block"
"""This is the domain of a block's operation, whose name is the block's own and may also be a primitive's."""
USER = "user"
"""This is the domain of a function that the user wrote in Python or C++."""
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

SWAPPED = frozenset({"Times", "TransposeTimes", "Gather"})
"""The file has their operands the other way round."""
