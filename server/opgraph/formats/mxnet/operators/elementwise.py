"""Operators that work element by element."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.mxnet.operators.site import Rules, Site
from opgraph.graph.dimensions import differ, multiply
from opgraph.graph.types import TensorType
from opgraph.shapes.assembling import common_shape
from opgraph.shapes.axes import described, normal_axis, resized, with_shape
from opgraph.shapes.elementwise import broadcast, broadcast_roles, require_broadcastable_to
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.geometry import POINTWISE, Geometry
from opgraph.shapes.tensors import like

rule = Rules()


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


@rule(f"{_FUNCTIONS} abs erf erfinv gamma gammaln logical_not rcbrt round rsqrt relu sigmoid softsign hard_sigmoid")
@rule(_each("_{}_scalar", f"plus minus rminus mul div rdiv rmod rpower {_PAIRWISE}"))
@rule("Activation BlockGrad MakeLoss make_loss IdentityAttachKLSparseReg clip smooth_l1 cast_storage _copy _copyto")
@rule("zeros_like ones_like _np_copy _npx_relu _npx_sigmoid _CrossDeviceCopy _identity_with_attr_like_rhs")
@rule(_each("_contrib_{}", "div_sqrt_dim gradientmultiplier quadratic round_ste sign_ste"))
@rule(_each("_random_{}_like", "uniform normal gamma exponential poisson negative_binomial"))
@rule("_image_normalize")
def pointwise(site: Site) -> TensorType:
    site.app.geometry = POINTWISE
    site.imply(0, site.expected())
    return like(site[0])


@rule("Dropout")
def dropout(site: Site) -> TensorType:
    if not 0 <= site.attribute("p") <= 1:
        raise site.refusal("p", f"must be from 0 to 1, not {site.attribute('p'):g}")
    return pointwise(site)


@rule("Cast amp_cast")
def cast(site: Site) -> TensorType:
    return like(pointwise(site), site.attribute("dtype"))


@rule("amp_multicast")
def multicast(site: Site) -> Sequence[TensorType]:
    for index in range(len(site.inputs)):
        site.imply(index, site.expected(index))
    return [like(tensor).replace(dtype=None) for tensor in site.inputs]


def _promoted(site: Site, result: TensorType) -> TensorType:
    """NumPy's operators may change a type, unless all operands have one floating type."""
    dtypes = {tensor.dtype for tensor in site.inputs}
    return result.replace(dtype=dtype if len(dtypes) == 1 and "float" in (dtype := dtypes.pop() or "") else None)


@rule(_each("_npi_{}", f"{_FUNCTIONS} absolute around nan_to_num"))
@rule(_each("_npi_{}_scalar", f"{_NUMPY_ARITHMETIC} rsubtract rtrue_divide rmod rpower rarctan2 rcopysign"))
def numpy_pointwise(site: Site) -> TensorType:
    return _promoted(site, pointwise(site))


@rule(_each("_npi_{}_scalar", _NUMPY_RELATIONS))
@rule(_each("_npi_{}", "logical_not isfinite isinf isnan isneginf isposinf"))
def numpy_test(site: Site) -> TensorType:
    return like(pointwise(site), "bool")


def _same_shape(site: Site, indices: Sequence[int]) -> TensorType:
    tensors, dtype = [site[index] for index in indices], site.common_dtype(indices)
    shape = site.expected()
    if any(tensor.shape is not None for tensor in tensors):
        try:
            own = common_shape(tensors, None, indices, "combine")
        except ShapeError as error:
            stretching = f"broadcast_{site.name.removeprefix('elemwise').lstrip('_')}"
            if stretching in rule.table and _can_broadcast(tensors):
                advice = f" {site.app.operation.name} does not broadcast; {stretching} does."
                error.problem = error.problem._replace(message=error.problem.message + advice)
            raise
        fits = shape is not None and len(shape) == len(own)
        shape = tuple(shape[axis] if size is None and shape and fits else size for axis, size in enumerate(own))
    for index in indices:
        site.imply(index, shape)
    site.app.geometry = POINTWISE
    return TensorType(dtype, shape, roles=broadcast_roles(tensors, len(shape or ())))


def _can_broadcast(tensors: Sequence[TensorType]) -> bool:
    try:
        broadcast(tensors)
    except ShapeError:
        return False
    return True


@rule(f"elemwise_add elemwise_sub elemwise_mul elemwise_div add_n _grad_add {_each('_{}', _PAIRWISE)}")
def same_shape(site: Site) -> TensorType:
    return _same_shape(site, range(len(site.inputs)))


@rule("where")
def where(site: Site) -> TensorType:
    """A vector of conditions picks whole rows."""
    result = _same_shape(site, (1, 2))
    if result.shape is not None and site[0].rank in (1, result.rank):
        needed = result.shape[:1] if site[0].rank == 1 else result.shape
        with_shape(site[0], needed, 0, f"to go with {described(1, result)}")
    return result


@rule(_each("broadcast_{}", f"add sub mul div {_PAIRWISE}"))
def broadcasting(site: Site) -> TensorType:
    site.app.geometry = POINTWISE
    return broadcast(site.inputs).replace(dtype=site.common_dtype())


@rule(_each("_npi_{}", f"{_NUMPY_ARITHMETIC} {_NUMPY_RELATIONS} hypot where"))
def numpy_broadcasting(site: Site) -> TensorType:
    site.app.geometry = POINTWISE
    result = broadcast(site.inputs)
    is_relation = site.name.removeprefix("_npi_") in _NUMPY_RELATIONS.split()
    return like(result, "bool") if is_relation else _promoted(site, result)


@rule("broadcast_to")
def broadcast_to(site: Site) -> TensorType:
    """0 keeps a size."""
    target, shape = site.numbers("shape"), site.shape(0)
    if len(target) != len(shape):
        raise ShapeError(f"'shape' has {len(target)} sizes, but {described(0, site[0])} has rank {len(shape)}.")
    result = resized(site[0], {axis: size for axis, size in enumerate(target) if size > 0})
    require_broadcastable_to(site[0], 0, result.shape, "the shape")
    return result


@rule("_npi_broadcast_to")
def numpy_broadcast_to(site: Site) -> TensorType:
    target = tuple(size if size >= 0 else None for size in site.numbers("shape"))
    require_broadcastable_to(site[0], 0, target, "the shape")
    return TensorType(site[0].dtype, target)


@rule("broadcast_axis")
def broadcast_axis(site: Site) -> TensorType:
    axes, sizes = site.numbers("axis"), site.numbers("size")
    if len(axes) != len(sizes):
        raise site.refusal("size", f"must have one size for each of the {len(axes)} axes, not {len(sizes)}")
    wanted = {normal_axis(axis, site[0]): size for axis, size in zip(axes, sizes, strict=True)}
    for axis in wanted:
        if differ(site.shape(0)[axis], 1):
            raise ShapeError(f"Cannot broadcast axis {axis} of {described(0, site[0])}: its size is not 1.")
    return resized(site[0], {**wanted})


@rule("broadcast_like")
def broadcast_like(site: Site) -> TensorType:
    own, other = site.numbers("lhs_axes"), site.numbers("rhs_axes")
    if not own and not other:
        result = like(site[1]).replace(dtype=site[0].dtype)
    else:
        pairs = zip(own, other, strict=False)
        result = resized(
            site[0], {normal_axis(a, site[0]): site.shape(1)[normal_axis(b, site[1], 1)] for a, b in pairs}
        )
    require_broadcastable_to(site[0], 0, result.shape, "the shape")
    return result


@rule("softmax log_softmax softmin")
def softmax(site: Site) -> TensorType:
    result = like(pointwise(site), site.attribute("dtype"))
    site.app.geometry = None if result.shape is None else Geometry(along=(normal_axis(site.attribute("axis"), result),))
    return result


@rule("SoftmaxActivation L2Normalization LRN")
def across_channels(site: Site) -> TensorType:
    result = pointwise(site)
    site.app.geometry = Geometry(along=(1,)) if site.attribute("mode", "channel") == "channel" else None
    return result


@rule("reverse _shuffle _npi_flip _np_roll")
def permuting(site: Site) -> TensorType:
    site.imply(0, site.expected())
    return like(site[0])


@rule("sort argsort")
def sorting(site: Site) -> TensorType:
    """Without an axis, it flattens."""
    if site.attribute("axis") is None:
        return TensorType(site.attribute("dtype") or site[0].dtype, (multiply(*site.shape(0)),))
    normal_axis(site.attribute("axis"), site[0])
    return like(site[0], site.attribute("dtype"))
