"""The static shape of each primitive operator's results, in the Python API's order."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from opgraph.formats.cntk.opcodes import BINARY, DELAYS
from opgraph.formats.cntk.operators import algebra, layout, windows
from opgraph.formats.cntk.operators.reading import sizes
from opgraph.graph.types import TensorType
from opgraph.operators.context import Application

_POINTWISE = """
    Negate Sigmoid StableSigmoid Tanh ReLU ELU Exp Log Sqrt Floor Abs Reciprocal Sin Cos Tan Sinh Cosh Asin Acos Atan
    Asinh Atanh Dropout Pass NoOp StopGradient StraightThrough Cast Clip Select
""".split()  # noqa: SIM905
_LIKE_FIRST = """
    Softmax LogSoftmax Hardmax LabelsToGraph ConstantOp EyeLikeOp ScatterPacked ReconcileDynamicAxis
    RandomSampleInclusionFrequency
""".split()  # noqa: SIM905
_LOSSES = """
    SquaredError CrossEntropyWithSoftmax ClassificationError Logistic CosDistance LambdaRank NDCG EditDistanceError
    LatticeSequenceWithSoftmax
""".split()  # noqa: SIM905

SHAPES: dict[str, Callable[[Application], TensorType | Sequence[TensorType]]] = {
    **dict.fromkeys((*_POINTWISE, *BINARY, *DELAYS), algebra.elementwise),
    **dict.fromkeys(_LIKE_FIRST, lambda app: app.input(0)),
    **dict.fromkeys(("PackedIndex", "Assign"), lambda app: app.input(1)),
    **dict.fromkeys(_LOSSES, algebra.loss),
    **dict.fromkeys(("SumAll", "Where", "ForwardBackward"), lambda app: algebra.SCALAR),
    **dict.fromkeys(("ToSequenceOp", "ToSequenceLikeOp", "ToBatchAxis"), layout.without_first_axis),
    **dict.fromkeys(("UnpackSequenceOp", "UnpackBatchAxis"), layout.unpack),
    "BatchNormalization": algebra.batch_normalization,
    "Convolution": windows.convolution,
    "ConvolutionSequenceShape": lambda app: TensorType(None, (1,)),
    "CosDistanceWithNegativeSamples": algebra.cos_distance_with_negative_samples,
    "Crop": windows.crop,
    "CustomProxyOp": lambda app: TensorType(None, sizes(app, "outputShape")),
    "Gather": layout.gather,
    "GatherPacked": algebra.gather_packed,
    "OneHotOp": layout.one_hot,
    "OptimizedRNNStack": algebra.rnn_stack,
    "Pad": layout.pad,
    "Pooling": windows.pooling,
    "ROIPooling": windows.roi_pooling,
    "RandomDistribution": algebra.random_distribution,
    "RandomSample": algebra.random_sample,
    "ReduceElements": layout.reduce_elements,
    "Reshape": layout.reshape,
    "Slice": layout.slice_,
    "Splice": layout.splice,
    "Squeeze": layout.squeeze,
    "Times": algebra.times,
    "TopK": layout.top_k,
    "TransposeAxes": layout.transpose,
    "TransposeTimes": algebra.transpose_times,
    "Unpooling": windows.unpooling,
}
