"""Operators that work element by element."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from opgraph.formats.mxnet.operators import OPERATORS, define
from opgraph.formats.mxnet.operators.randomness import report_random, report_random_in_training
from opgraph.formats.mxnet.operators.reading import common_dtype, numbers, unchecked_by_mxnet
from opgraph.graph.dimensions import multiply
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.assembling import common_shape
from opgraph.shapes.axes import described, normal_axis, resized, with_shape
from opgraph.shapes.elementwise import broadcast, broadcast_roles, require_broadcastable_to
from opgraph.shapes.errors import ShapeError, bad_attribute
from opgraph.shapes.geometry import POINTWISE, Geometry
from opgraph.shapes.requirements import Equal, combines, require
from opgraph.shapes.tensors import like


def _each(pattern: str, words: str) -> str:
    return " ".join(map(pattern.format, words.split()))


_FUNCTIONS = (
    "arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil cos cosh degrees exp expm1 fix floor log log10 log1p log2 "
    "negative radians reciprocal rint sign sin sinh sqrt square tan tanh trunc"
)
_RELATIONS = "equal not_equal greater greater_equal lesser lesser_equal logical_and logical_or logical_xor"
_PAIRWISE = f"maximum minimum mod power hypot {_RELATIONS}"
_NUMPY_ARITHMETIC = "add subtract multiply true_divide mod power arctan2 copysign"
_NUMPY_RELATIONS = "equal not_equal greater greater_equal less less_equal"


@define(f"{_FUNCTIONS} abs erf erfinv gamma gammaln logical_not rcbrt round rsqrt relu sigmoid softsign hard_sigmoid")
@define(_each("_{}_scalar", f"plus minus rminus mul div rdiv rmod rpower {_PAIRWISE}"))
@define("Activation BlockGrad MakeLoss make_loss IdentityAttachKLSparseReg clip smooth_l1 cast_storage _copy _copyto")
@define("zeros_like ones_like _np_copy _npx_relu _npx_sigmoid _CrossDeviceCopy _identity_with_attr_like_rhs")
@define(_each("_contrib_{}", "div_sqrt_dim gradientmultiplier quadratic round_ste sign_ste"))
@define(_each("_random_{}_like", "uniform normal gamma exponential poisson negative_binomial"))
@define("_image_normalize")
def pointwise(ctx: RuleContext) -> TensorType:
    ctx.geometry = POINTWISE
    ctx.imply(0, ctx.expected_shape())
    return like(ctx.input(0))


def _dropout_randomness(ctx: RuleContext) -> None:
    if not ctx.attribute("p") > 0:
        return
    if ctx.attribute("mode") == "always":
        message = f"With 'mode' always, {ctx.operation.name} is on in inference too, so its results will differ."
        report_random(ctx, message)
    else:
        report_random_in_training(ctx)


@define("Dropout", randomness=_dropout_randomness)
def dropout(ctx: RuleContext) -> TensorType:
    if not 0 <= ctx.attribute("p") <= 1:
        raise bad_attribute("p", f"must be from 0 to 1, not {ctx.attribute('p'):g}")
    return pointwise(ctx)


@define("Cast amp_cast")
def cast(ctx: RuleContext) -> TensorType:
    return like(pointwise(ctx), ctx.attribute("dtype"))


@define("amp_multicast")
def multicast(ctx: RuleContext) -> Sequence[TensorType]:
    for index in range(len(ctx.inputs)):
        ctx.imply(index, ctx.expected_shape(index))
    return [like(tensor).replace(dtype=None) for tensor in ctx.operands]


def _promoted(ctx: RuleContext, result: TensorType) -> TensorType:
    """NumPy's operators may change a type, unless all operands have one floating type."""
    dtypes = {tensor.dtype for tensor in ctx.operands}
    return result.replace(dtype=dtype if len(dtypes) == 1 and "float" in (dtype := dtypes.pop() or "") else None)


@define(_each("_npi_{}", f"{_FUNCTIONS} absolute around nan_to_num"))
@define(_each("_npi_{}_scalar", f"{_NUMPY_ARITHMETIC} rsubtract rtrue_divide rmod rpower rarctan2 rcopysign"))
def numpy_pointwise(ctx: RuleContext) -> TensorType:
    return _promoted(ctx, pointwise(ctx))


@define(_each("_npi_{}_scalar", _NUMPY_RELATIONS))
@define(_each("_npi_{}", "logical_not isfinite isinf isnan isneginf isposinf"))
def numpy_test(ctx: RuleContext) -> TensorType:
    return like(pointwise(ctx), "bool")


def _same_shape(ctx: RuleContext, indices: Sequence[int]) -> TensorType:
    tensors, dtype = [ctx.input(index) for index in indices], common_dtype(ctx, indices)
    shape = ctx.expected_shape()
    if any(tensor.shape is not None for tensor in tensors):
        try:
            own = common_shape(tensors, None, indices, "combine")
        except ShapeError as error:
            broadcasting = f"broadcast_{ctx.name.removeprefix('elemwise').lstrip('_')}"
            if OPERATORS.find(broadcasting).rule and _can_broadcast(tensors):
                advice = f" {ctx.operation.name} does not broadcast; {broadcasting} does."
                error.problem = error.problem._replace(message=error.problem.message + advice)
            raise
        fits = shape is not None and len(shape) == len(own)
        shape = tuple(shape[axis] if size is None and shape and fits else size for axis, size in enumerate(own))
    for index in indices:
        ctx.imply(index, shape)
    ctx.geometry = POINTWISE
    return TensorType(dtype, shape, roles=broadcast_roles(tensors, len(shape or ())))


def _can_broadcast(tensors: Sequence[TensorType]) -> bool:
    try:
        broadcast(tensors)
    except ShapeError:
        return False
    return True


@define(f"elemwise_add elemwise_sub elemwise_mul elemwise_div add_n _grad_add {_each('_{}', _PAIRWISE)}")
def same_shape(ctx: RuleContext) -> TensorType:
    return _same_shape(ctx, range(len(ctx.inputs)))


@define("where")
def where(ctx: RuleContext) -> TensorType:
    """A vector of conditions picks whole rows, and so does a condition whose last axes have size 1."""
    result, condition = _same_shape(ctx, (1, 2)), ctx.input(0)
    if result.shape is None or condition.shape is None:
        return result
    reason = f"to go with {described(1, result)}"
    if condition.rank == 1:
        with_shape(condition, result.shape[:1], 0, reason)
    elif condition.rank == result.rank:
        ones = tuple(takewhile(lambda size: size == 1, reversed(condition.shape)))
        with unchecked_by_mxnet(ctx):
            with_shape(condition, result.shape[: len(result.shape) - len(ones)] + ones, 0, reason)
    return result


@define(_each("broadcast_{}", f"add sub mul div {_PAIRWISE}"))
def broadcasting(ctx: RuleContext) -> TensorType:
    ctx.geometry = POINTWISE
    return broadcast(ctx.operands).replace(dtype=common_dtype(ctx))


@define(_each("_npi_{}", f"{_NUMPY_ARITHMETIC} {_NUMPY_RELATIONS} hypot where"))
def numpy_broadcasting(ctx: RuleContext) -> TensorType:
    ctx.geometry = POINTWISE
    result = broadcast(ctx.operands)
    is_relation = ctx.name.removeprefix("_npi_") in _NUMPY_RELATIONS.split()
    return like(result, "bool") if is_relation else _promoted(ctx, result)


@define("broadcast_to")
def broadcast_to(ctx: RuleContext) -> TensorType:
    """0 keeps a size."""
    target, shape = numbers(ctx, "shape"), ctx.shape(0)
    if len(target) != len(shape):
        raise ShapeError(f"'shape' has {len(target)} sizes, but {described(0, ctx.input(0))} has rank {len(shape)}.")
    result = resized(ctx.input(0), {axis: size for axis, size in enumerate(target) if size > 0})
    require_broadcastable_to(ctx.input(0), 0, result.shape, "the shape")
    return result


@define("_npi_broadcast_to")
def numpy_broadcast_to(ctx: RuleContext) -> TensorType:
    target = tuple(size if size >= 0 else None for size in numbers(ctx, "shape"))
    require_broadcastable_to(ctx.input(0), 0, target, "the shape")
    return TensorType(ctx.input(0).dtype, target)


@define("broadcast_axis")
def broadcast_axis(ctx: RuleContext) -> TensorType:
    axes, sizes = numbers(ctx, "axis"), numbers(ctx, "size")
    if len(axes) != len(sizes):
        raise bad_attribute("size", f"must have one size for each of the {len(axes)} axes, not {len(sizes)}")
    wanted = {normal_axis(axis, ctx.input(0)): size for axis, size in zip(axes, sizes, strict=True)}
    for axis in wanted:
        if not require(Equal(ctx.shape(0)[axis], 1)):
            raise ShapeError(f"Cannot broadcast axis {axis} of {described(0, ctx.input(0))}: its size is not 1.")
    return resized(ctx.input(0), {**wanted})


@define("broadcast_like")
def broadcast_like(ctx: RuleContext) -> TensorType:
    own, other = numbers(ctx, "lhs_axes"), numbers(ctx, "rhs_axes")
    if not own and not other:
        result = like(ctx.input(1)).replace(dtype=ctx.input(0).dtype)
    else:
        pairs = zip(own, other, strict=False)
        result = resized(
            ctx.input(0),
            {normal_axis(a, ctx.input(0)): ctx.shape(1)[normal_axis(b, ctx.input(1), 1)] for a, b in pairs},
        )
    require_broadcastable_to(ctx.input(0), 0, result.shape, "the shape")
    return result


@define("softmax log_softmax softmin")
def softmax(ctx: RuleContext) -> TensorType:
    result = like(pointwise(ctx), ctx.attribute("dtype"))
    ctx.geometry = None
    if result.shape is not None:
        axis = normal_axis(ctx.attribute("axis"), result)
        ctx.geometry = Geometry(along=(axis,))
        combines(result.shape[axis])
    return result


@define("SoftmaxActivation L2Normalization LRN")
def across_channels(ctx: RuleContext) -> TensorType:
    result = pointwise(ctx)
    ctx.geometry = Geometry(along=(1,)) if ctx.attribute("mode", "channel") == "channel" else None
    return result


@define("reverse _shuffle _npi_flip _np_roll")
def permuting(ctx: RuleContext) -> TensorType:
    if ctx.name == "reverse" and ctx.input(0).rank is not None:
        for axis in numbers(ctx, "axis"):
            combines(ctx.shape(0)[normal_axis(axis, ctx.input(0))])
    if ctx.name == "_shuffle":
        combines(*(ctx.input(0).shape or ())[:1])
    ctx.imply(0, ctx.expected_shape())
    return like(ctx.input(0))


@define("sort argsort")
def sorting(ctx: RuleContext) -> TensorType:
    """Without an axis, it flattens."""
    if ctx.attribute("axis") is None:
        combines(*ctx.shape(0))
        return TensorType(ctx.attribute("dtype") or ctx.input(0).dtype, (multiply(*ctx.shape(0)),))
    axis = normal_axis(ctx.attribute("axis"), ctx.input(0))
    combines(ctx.shape(0)[axis])
    return like(ctx.input(0), ctx.attribute("dtype"))
