"""Operators that work element by element."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from opgraph.formats.tensorflow.operators import define
from opgraph.formats.tensorflow.operators.reading import shaped
from opgraph.graph.tensors.dtypes import bits_of
from opgraph.graph.types import Element, TensorType
from opgraph.operators.context import RuleContext
from opgraph.operators.fixed_axes import report_fixed_broadcast
from opgraph.shapes import elements
from opgraph.shapes.assembling import common_shape
from opgraph.shapes.axes import described, same_size, with_shape
from opgraph.shapes.elementwise import broadcast, broadcast_roles, cast
from opgraph.shapes.errors import ShapeError, known
from opgraph.shapes.geometry import POINTWISE, Geometry
from opgraph.shapes.requirements import combines
from opgraph.shapes.tensors import ints_of, like, tensor_of

FIRST_ONLY = Geometry(inputs=(0,))

_ARITHMETIC: dict[str, Callable[..., Element]] = {
    "Abs": elements.absolute, "Neg": elements.negate, "Sign": elements.sign, "Floor": elements.floor,
    "Ceil": elements.ceiling, "Round": elements.nearest, "Rint": elements.nearest, "Sqrt": elements.square_root,
    "Square": lambda x: elements.multiply(x, x), "LogicalNot": elements.logical_not,
    "Add": elements.add, "AddV2": elements.add, "Sub": elements.subtract, "Mul": elements.multiply,
    "FloorDiv": elements.floor_divide, "FloorMod": elements.modulo, "TruncateDiv": elements.truncating_divide,
    "Mod": elements.remainder, "TruncateMod": elements.remainder, "Pow": elements.power,
    "Maximum": elements.maximum, "Minimum": elements.minimum,
    "Equal": elements.equal, "NotEqual": elements.logical_xor, "Less": elements.less,
    "LessEqual": elements.less_or_equal, "Greater": elements.greater, "GreaterEqual": elements.greater_or_equal,
    "LogicalAnd": elements.logical_and, "LogicalOr": elements.logical_or, "SelectV2": elements.select,
}  # fmt: skip


@define("""Identity RefIdentity StopGradient PreventGradient Snapshot DeepCopy GuaranteeConst CheckNumerics
    CheckNumericsV2 Print DebugIdentity DebugIdentityV2 DebugGradientIdentity XlaSharding""")
def identity(ctx: RuleContext) -> TensorType:
    ctx.geometry = FIRST_ONLY
    return ctx.input(0)


@define("IdentityN XlaOptimizationBarrier")
def identities(ctx: RuleContext) -> list[TensorType]:
    ctx.geometry = POINTWISE
    return list(ctx.operands)


@define("EnsureShape")
def ensured(ctx: RuleContext) -> TensorType:
    ctx.geometry = POINTWISE
    shape = ctx.attribute("shape").shape
    return (
        ctx.input(0)
        if shape is None
        else ctx.input(0).replace(shape=with_shape(ctx.input(0), shape, 0, "as 'shape' says"))
    )


@define("""Relu Relu6 LeakyRelu Elu Selu Softplus Softsign Sigmoid Tanh Exp Expm1 Log Log1p Rsqrt Reciprocal Inv Erf
    Erfc Erfinv Ndtri Lgamma Digamma Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh BesselI0 BesselI0e BesselI1
    BesselI1e IsNan IsInf IsFinite Invert PopulationCount Real Imag Angle Conj ComplexAbs ClipByValue Bucketize LRN
    Dequantize QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4
    FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel AdjustHue AdjustSaturation
    RGBToHSV HSVToRGB AsString StringToNumber StringLower StringUpper StringStrip StringLength StaticRegexFullMatch
    RegexFullMatch StaticRegexReplace RegexReplace StringToHashBucket StringToHashBucketFast StringToHashBucketStrong
    EncodeBase64 DecodeBase64 UniformQuantize UniformDequantize""")
def mapped(ctx: RuleContext) -> TensorType:
    ctx.geometry = FIRST_ONLY
    return like(ctx.input(0))


@define("QuantizeV2 QuantizedRelu QuantizedRelu6 Requantize")
def quantized(ctx: RuleContext) -> list[TensorType]:
    ctx.geometry = FIRST_ONLY
    bound = shaped() if ctx.attribute("axis", -1) == -1 else shaped(*ctx.with_rank(1, 1))
    return [like(ctx.input(0)), bound, bound]


@define("""Abs Neg Sign Floor Ceil Round Rint Sqrt Square LogicalNot Add AddV2 Sub Mul Div RealDiv FloorDiv FloorMod
    TruncateDiv Mod TruncateMod Pow Maximum Minimum Equal NotEqual Less LessEqual Greater GreaterEqual LogicalAnd
    LogicalOr SelectV2 SquaredDifference DivNoNan MulNoNan Xdivy Xlogy Xlog1py Atan2 Igamma Igammac Zeta Polygamma
    Complex BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift NextAfter Betainc RandomGammaGrad""")
def broadcasting(ctx: RuleContext) -> TensorType:
    ctx.geometry = POINTWISE
    compute = _ARITHMETIC.get(ctx.name)
    if ctx.name in ("Div", "RealDiv"):
        compute = elements.truncating_divide if elements.is_integer_type(ctx.result_dtype) else elements.true_divide
    try:
        result = broadcast(ctx.operands, compute, ctx.result_dtype)
    except ShapeError:
        if ctx.attribute("incompatible_shape_error", True):
            raise
        return shaped()
    if not ctx.attribute("incompatible_shape_error", True) and ctx.input(0).shape != ctx.input(1).shape:
        # Where the sizes turn out not to fit, the answer is one scalar.
        is_certain = any(tensor.rank == 0 for tensor in ctx.operands) or (
            _is_fixed(ctx.input(0)) and _is_fixed(ctx.input(1))
        )
        return result if is_certain else TensorType()
    report_fixed_broadcast(ctx, range(len(ctx.inputs)))
    return result


def _is_fixed(tensor: TensorType) -> bool:
    return tensor.shape is not None and all(isinstance(size, int) for size in tensor.shape)


def _same_shaped(ctx: RuleContext, at: list[int], action: str) -> TensorType:
    tensors = [ctx.input(index) for index in at]
    known(next((tensor.shape for tensor in tensors if tensor.shape is not None), None))
    shape = common_shape(tensors, None, at, action)
    return tensor_of(ctx.result_dtype, shape, roles=broadcast_roles(tensors, len(shape)))


@define("AddN AccumulateNV2")
def sum_of_many(ctx: RuleContext) -> TensorType:
    ctx.geometry = POINTWISE
    if ctx.result_dtype == "variant":
        return shaped()
    result = _same_shaped(ctx, [*range(len(ctx.inputs))], "add")
    if any(tensor.values is None for tensor in ctx.operands):
        return result
    return broadcast(ctx.operands, lambda *terms: reduce(elements.add, terms), ctx.result_dtype)


@define("""ReluGrad Relu6Grad LeakyReluGrad EluGrad SeluGrad SoftplusGrad SoftsignGrad ApproximateEqual Cross
    FakeQuantWithMinMaxArgsGradient LRNGrad""")
def paired(ctx: RuleContext) -> TensorType:
    return _same_shaped(ctx, [0, 1], "pair")


@define("Select")
def select(ctx: RuleContext) -> TensorType:
    """The condition is a scalar, has one element for each row, or has the shape of the two choices."""
    ctx.geometry = POINTWISE
    condition = ctx.input(0)
    if condition.rank not in (None, 0, 1):
        result = _same_shaped(ctx, [1, 2, 0], "select between")
    else:
        result = _same_shaped(ctx, [1, 2], "select between")
        if condition.rank == 1 and result.rank == 0:
            raise ShapeError(f"The condition {described(0, condition)} cannot select between scalars.")
        if condition.rank == 1:
            rows = same_size(result, 0, condition, 0, (1, 0))
            result = result.replace(shape=(rows, *known(result.shape)[1:]))
    if condition.rank in (0, result.rank) and ctx.input(1).values and ctx.input(2).values:
        return broadcast(ctx.operands, elements.select, ctx.result_dtype)
    return result


@define("StringJoin Substr")
def broadcast_strings(ctx: RuleContext) -> TensorType:
    return broadcast(ctx.operands)


@define("Cast _HostCast")
def converted(ctx: RuleContext) -> TensorType:
    ctx.geometry = POINTWISE
    return cast(ctx.input(0), ctx.result_dtype)


@define("Bitcast")
def reinterpreted(ctx: RuleContext) -> TensorType:
    # TensorFlow does not pack elements that are narrower than a byte, so only whole bytes count.
    old, new = (known(bits_of(ctx.attribute(name)) // 8 or None) for name in ("T", "type"))
    shape = ctx.shape(0)
    if old > new:
        return shaped(*shape, old // new)
    return shaped(*(shape if old == new else shape[:-1]))


@define("Cumsum Cumprod CumulativeLogsumexp Roll")
def along_axes(ctx: RuleContext) -> TensorType:
    """The last input has the axes."""
    shape = ctx.input(0).shape or ()
    axes = ints_of(ctx.input(2 if ctx.name == "Roll" else 1)) or ()
    combines(*(shape[axis] for axis in axes if -len(shape) <= axis < len(shape)))
    return same_shape(ctx)


@define("RandomShuffle StatelessShuffle")
def shuffled(ctx: RuleContext) -> TensorType:
    combines(*(ctx.input(0).shape or ())[:1])
    return same_shape(ctx)


@define("""ReverseSequence Reverse MatrixBandPart
    MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3 MatrixInverse Cholesky MatrixSquareRoot FFT FFT2D FFT3D IFFT IFFT2D
    IFFT3D AdjustContrast AdjustContrastv2 DrawBoundingBoxes DrawBoundingBoxesV2 TensorScatterUpdate TensorScatterAdd
    TensorScatterSub TensorScatterMin TensorScatterMax TensorStridedSliceUpdate InplaceUpdate InplaceAdd InplaceSub
    XlaDynamicUpdateSlice CrossReplicaSum CollectiveReduce CollectiveReduceV2 NcclAllReduce MaxPoolGrad MaxPoolGradV2
    MaxPool3DGrad MaxPoolGradWithArgmax Dilation2DBackpropInput DataFormatDimMap DataFormatVecPermute
    BatchNormWithGlobalNormalization SigmoidGrad TanhGrad SqrtGrad RsqrtGrad ReciprocalGrad InvGrad""")
def same_shape(ctx: RuleContext) -> TensorType:
    return like(ctx.input(0))
