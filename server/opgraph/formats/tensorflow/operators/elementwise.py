"""Operators that work element by element."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from opgraph.formats.tensorflow.operators.site import Rules, Site, known, shaped
from opgraph.graph.types import Element, TensorType
from opgraph.operators.fixed_axes import report_fixed_broadcast
from opgraph.shapes import elements
from opgraph.shapes.assembling import common_shape
from opgraph.shapes.axes import described, same_size, with_shape
from opgraph.shapes.elementwise import broadcast, broadcast_roles, cast
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.geometry import POINTWISE, Geometry
from opgraph.shapes.tensors import like, tensor_of

rule = Rules()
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


@rule("""Identity RefIdentity StopGradient PreventGradient Snapshot DeepCopy GuaranteeConst CheckNumerics
    CheckNumericsV2 Print DebugIdentity DebugIdentityV2 DebugGradientIdentity XlaSharding""")
def identity(site: Site) -> TensorType:
    site.app.geometry = FIRST_ONLY
    return site[0]


@rule("IdentityN XlaOptimizationBarrier")
def identities(site: Site) -> list[TensorType]:
    site.app.geometry = POINTWISE
    return list(site.inputs)


@rule("EnsureShape")
def ensured(site: Site) -> TensorType:
    site.app.geometry = POINTWISE
    shape = site.attribute("shape").shape
    return site[0] if shape is None else site[0].replace(shape=with_shape(site[0], shape, 0, "as 'shape' says"))


@rule("""Relu Relu6 LeakyRelu Elu Selu Softplus Softsign Sigmoid Tanh Exp Expm1 Log Log1p Rsqrt Reciprocal Inv Erf Erfc
    Erfinv Ndtri Lgamma Digamma Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh BesselI0 BesselI0e BesselI1
    BesselI1e IsNan IsInf IsFinite Invert PopulationCount Real Imag Angle Conj ComplexAbs ClipByValue Bucketize LRN
    Dequantize QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4
    FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel AdjustHue AdjustSaturation
    RGBToHSV HSVToRGB AsString StringToNumber StringLower StringUpper StringStrip StringLength StaticRegexFullMatch
    RegexFullMatch StaticRegexReplace RegexReplace StringToHashBucket StringToHashBucketFast StringToHashBucketStrong
    EncodeBase64 DecodeBase64 UniformQuantize UniformDequantize""")
def mapped(site: Site) -> TensorType:
    site.app.geometry = FIRST_ONLY
    return like(site[0])


@rule("QuantizeV2 QuantizedRelu QuantizedRelu6 Requantize")
def quantized(site: Site) -> list[TensorType]:
    site.app.geometry = FIRST_ONLY
    bound = shaped() if site.option("axis", -1) == -1 else shaped(*site.ranked(1, 1))
    return [like(site[0]), bound, bound]


@rule("""Abs Neg Sign Floor Ceil Round Rint Sqrt Square LogicalNot Add AddV2 Sub Mul Div RealDiv FloorDiv FloorMod
    TruncateDiv Mod TruncateMod Pow Maximum Minimum Equal NotEqual Less LessEqual Greater GreaterEqual LogicalAnd
    LogicalOr SelectV2 SquaredDifference DivNoNan MulNoNan Xdivy Xlogy Xlog1py Atan2 Igamma Igammac Zeta Polygamma
    Complex BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift NextAfter Betainc RandomGammaGrad""")
def broadcasting(site: Site) -> TensorType:
    site.app.geometry = POINTWISE
    compute = _ARITHMETIC.get(site.name)
    if site.name in ("Div", "RealDiv"):
        compute = elements.truncating_divide if elements.is_integer_type(site.dtype) else elements.true_divide
    try:
        result = broadcast(site.inputs, compute, site.dtype)
    except ShapeError:
        if site.option("incompatible_shape_error", True):
            raise
        return shaped()
    if not site.option("incompatible_shape_error", True) and site[0].shape != site[1].shape:
        # Where the sizes turn out not to fit, the answer is one scalar.
        is_certain = any(tensor.rank == 0 for tensor in site.inputs) or (_is_fixed(site[0]) and _is_fixed(site[1]))
        return result if is_certain else TensorType()
    report_fixed_broadcast(site.app, range(len(site.inputs)))
    return result


def _is_fixed(tensor: TensorType) -> bool:
    return tensor.shape is not None and all(isinstance(size, int) for size in tensor.shape)


def _same_shaped(site: Site, at: list[int], action: str) -> TensorType:
    tensors = [site[index] for index in at]
    known(next((tensor.shape for tensor in tensors if tensor.shape is not None), None))
    shape = common_shape(tensors, None, at, action)
    return tensor_of(site.dtype, shape, roles=broadcast_roles(tensors, len(shape)))


@rule("AddN AccumulateNV2")
def sum_of_many(site: Site) -> TensorType:
    site.app.geometry = POINTWISE
    if site.dtype == "variant":
        return shaped()
    result = _same_shaped(site, [*range(len(site.inputs))], "add")
    if any(tensor.values is None for tensor in site.inputs):
        return result
    return broadcast(site.inputs, lambda *terms: reduce(elements.add, terms), site.dtype)


@rule("""ReluGrad Relu6Grad LeakyReluGrad EluGrad SeluGrad SoftplusGrad SoftsignGrad ApproximateEqual Cross
    FakeQuantWithMinMaxArgsGradient LRNGrad""")
def paired(site: Site) -> TensorType:
    return _same_shaped(site, [0, 1], "pair")


@rule("Select")
def select(site: Site) -> TensorType:
    """The condition is a scalar, has one element for each row, or has the shape of the two choices."""
    site.app.geometry = POINTWISE
    condition = site[0]
    if condition.rank not in (None, 0, 1):
        result = _same_shaped(site, [1, 2, 0], "select between")
    else:
        result = _same_shaped(site, [1, 2], "select between")
        if condition.rank == 1 and result.rank == 0:
            raise ShapeError(f"The condition {described(0, condition)} cannot select between scalars.")
        if condition.rank == 1:
            rows = same_size(result, 0, condition, 0, (1, 0))
            result = result.replace(shape=(rows, *known(result.shape)[1:]))
    if condition.rank in (0, result.rank) and site[1].values and site[2].values:
        return broadcast(site.inputs, elements.select, site.dtype)
    return result


@rule("StringJoin Substr")
def broadcast_strings(site: Site) -> TensorType:
    return broadcast(site.inputs)


@rule("Cast _HostCast")
def converted(site: Site) -> TensorType:
    site.app.geometry = POINTWISE
    return cast(site[0], site.dtype)


@rule("Bitcast")
def reinterpreted(site: Site) -> TensorType:
    old, new = (known(_bits(dtype)) for dtype in (site.attribute("T"), site.attribute("type")))
    shape = known(site[0].shape)
    return shaped(*(shape if old == new else (*shape, old // new) if old > new else shape[:-1]))


def _bits(dtype: str) -> int | None:
    return next((bits for bits in (128, 64, 32, 16, 8) if dtype.endswith(str(bits))), 8 if dtype == "bool" else None)


@rule("""Cumsum Cumprod CumulativeLogsumexp ReverseSequence Reverse Roll RandomShuffle StatelessShuffle MatrixBandPart
    MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3 MatrixInverse Cholesky MatrixSquareRoot FFT FFT2D FFT3D IFFT IFFT2D
    IFFT3D AdjustContrast AdjustContrastv2 DrawBoundingBoxes DrawBoundingBoxesV2 TensorScatterUpdate TensorScatterAdd
    TensorScatterSub TensorScatterMin TensorScatterMax TensorStridedSliceUpdate InplaceUpdate InplaceAdd InplaceSub
    XlaDynamicUpdateSlice CrossReplicaSum CollectiveReduce CollectiveReduceV2 NcclAllReduce MaxPoolGrad MaxPoolGradV2
    MaxPool3DGrad MaxPoolGradWithArgmax Dilation2DBackpropInput DataFormatDimMap DataFormatVecPermute
    BatchNormWithGlobalNormalization SigmoidGrad TanhGrad SqrtGrad RsqrtGrad ReciprocalGrad InvGrad""")
def same_shape(site: Site) -> TensorType:
    return like(site[0])
