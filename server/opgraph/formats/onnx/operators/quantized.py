"""The standard's quantised operators, and the shapes that scales and zero points may have."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from opgraph.diagnostics.problems import operand
from opgraph.formats.onnx.operators import MICROSOFT, define
from opgraph.formats.onnx.operators.elementwise import retyped
from opgraph.formats.onnx.operators.products import matrix_product
from opgraph.formats.onnx.operators.reading import element_type
from opgraph.formats.onnx.operators.windows import FILTER, convolution
from opgraph.graph.dimensions import Dim, ceil_divide, differ, less, multiply
from opgraph.graph.types import Shape, TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.costs import product_cost, weighted_cost
from opgraph.shapes.axes import described, mismatch, normal_axis, require_any_shape, resized, with_shape
from opgraph.shapes.errors import bad_attribute, known
from opgraph.shapes.requirements import combines
from opgraph.shapes.tensors import element_count

PER_TENSOR: Sequence[Shape] = ((), (1,))
_SCALE, _ZERO_POINT = 1, 2


def _is_broadcast(ctx: RuleContext, *positions: int) -> bool:
    """Tells whether a standard operator's input is one number, which onnx's reference takes at any rank."""
    shapes = [ctx.input(at).shape for at in positions]
    return not ctx.operation.domain and any(shape is not None and multiply(*shape) == 1 for shape in shapes)


def _require_shapes(ctx: RuleContext, positions: Iterable[int], shapes: Sequence[Shape], reason: str) -> None:
    for at in positions:
        with ctx.tolerated(_is_broadcast(ctx, at)):
            require_any_shape(ctx.input(at), shapes, at, reason)


def require_per_tensor(ctx: RuleContext, positions: Iterable[int]) -> None:
    """Checks scales and zero points that must each be one number."""
    _require_shapes(ctx, positions, PER_TENSOR, f"since {ctx.name} takes one number here")


def require_per_channel(ctx: RuleContext, positions: Iterable[int], channels: Dim, weight: int) -> None:
    """Checks scales and zero points that may also have a number for each output channel of the input `weight`."""
    reason = f"for the output channels of {described(weight, ctx.input(weight))}"
    _require_shapes(ctx, positions, [*PER_TENSOR, (channels,)], reason)


def require_per_row_or_column(ctx: RuleContext, positions: Iterable[int], matrix: int, summed_axis: int) -> None:
    """Checks the scales and zero points of a product's factor, which cannot vary along the axis that is summed."""
    tensor = ctx.input(matrix)
    if tensor.shape is None:
        return
    shapes = list(PER_TENSOR)
    if len(tensor.shape) > 1:
        kept_axis = -1 if summed_axis == -2 else -2
        shapes += [(tensor.shape[kept_axis],), known(resized(tensor, {len(tensor.shape) + summed_axis: 1}).shape)]
    reason = f"for the {'columns' if summed_axis == -2 else 'rows'} of {described(matrix, tensor)}"
    for at in positions:
        # onnx's reference applies them element by element, so it takes whatever broadcasts to the matrix.
        sizes = zip(reversed(ctx.input(at).shape or ()), reversed(tensor.shape), strict=False)
        broadcasts = not any(differ(size, 1) and differ(size, needed) for size, needed in sizes)
        with ctx.tolerated(broadcasts and not ctx.operation.domain):
            require_any_shape(ctx.input(at), shapes, at, reason)


def require_stored(ctx: RuleContext, at: int, shapes: Sequence[Shape], reason: str) -> None:
    """Checks a tensor that older releases of onnxruntime read as a flat list. Only too few elements are an error."""
    tensor = ctx.input(at)
    if tensor.shape is not None:
        with ctx.tolerated(not less(multiply(*tensor.shape), multiply(*shapes[0]))):
            require_any_shape(tensor, shapes, at, reason)


def require_blocks(ctx: RuleContext, at: int, tensor: TensorType, axis: int, block: int) -> None:
    """Checks a scale that has a number for each block along one axis of `tensor`, which is the first input."""
    if tensor.shape is not None:
        blocks = resized(tensor, {axis: ceil_divide(tensor.shape[axis], block)})
        reason = f"for blocks of {block} along axis {axis} of {described(0, ctx.input(0))}"
        with_shape(ctx.input(at), known(blocks.shape), at, reason)


def _check_blocked(ctx: RuleContext, block: int) -> None:
    tensor = ctx.input(0)
    if tensor.shape is not None:
        require_blocks(ctx, _SCALE, tensor, normal_axis(ctx.integer("axis", 1), tensor), block)


def _check_per_axis(ctx: RuleContext) -> None:
    tensor, scale = ctx.input(0), ctx.input(_SCALE)
    if scale.rank is not None and scale.rank > 1:
        advice = "Without a 'block_size', it must be a scalar, or a vector for one axis"
        raise mismatch(f"The scale {described(_SCALE, scale)} has rank {scale.rank}. {advice}.", _SCALE)
    if scale.shape and tensor.shape is not None and differ(scale.shape[0], 1):
        axis = normal_axis(ctx.integer("axis", 1), tensor)
        fitting = [index for index, size in enumerate(tensor.shape) if size == scale.shape[0]]
        advice = f". It would fit axis {fitting[0]}" if fitting else ""
        with_shape(scale, [tensor.shape[axis]], _SCALE, f"for axis {axis} of {described(0, tensor)}{advice}")


def _check_zero_point(ctx: RuleContext) -> None:
    if (shape := ctx.input(_SCALE).shape) is not None:
        may_be_single = len(shape) < 2 and not any(differ(size, 1) for size in shape)
        shapes = [shape, *PER_TENSOR] if may_be_single else [shape]
        require_any_shape(ctx.input(_ZERO_POINT), shapes, _ZERO_POINT, f"to go with the scale {operand(_SCALE)}")


def _check_scale_and_zero_point(ctx: RuleContext) -> None:
    block = ctx.integer("block_size", 0)
    if block < 0:
        raise bad_attribute("block_size", f"must be at least 0, not {block}")
    with ctx.tolerated(_is_broadcast(ctx, _SCALE)):
        if block:
            _check_blocked(ctx, block)
        else:
            _check_per_axis(ctx)
    with ctx.tolerated(_is_broadcast(ctx, _SCALE, _ZERO_POINT)):
        _check_zero_point(ctx)


def _may_be_fused(ctx: RuleContext) -> bool:
    """Tells whether a DequantizeLinear fits as a weight or a bias of QLinearConv.

    onnxruntime fuses it into one by default, and then looks neither at its axis nor at a bias's scale.
    """
    tensor = ctx.input(0)
    if ctx.attribute("block_size") or not tensor.shape:
        return False
    if tensor.dtype == "int32":
        return len(tensor.shape) == 1
    fits = all(ctx.input(at).shape in (None, *PER_TENSOR, tensor.shape[:1]) for at in (_SCALE, _ZERO_POINT))
    return fits and len(tensor.shape) > 2 and tensor.dtype in ("int8", "uint8")


def counted_whole(at: int) -> Callable[[RuleContext], dict[int, Dim]]:
    """Makes parameters of an input that may be a bias of int32, which elsewhere is the type of indices."""
    return lambda ctx: {at: element_count(ctx.input(at))}


@define("QuantizeLinear")
@define("QuantizeLinear", domain=MICROSOFT)
def _quantize(ctx: RuleContext) -> Results:
    _check_scale_and_zero_point(ctx)
    stated = element_type(ctx, "output_dtype")
    if not ctx.has_input(_ZERO_POINT):
        return [retyped(ctx, stated or "uint8")]
    dtype = ctx.input(_ZERO_POINT).dtype
    if stated and dtype and stated != dtype:
        raise bad_attribute("output_dtype", f"is {stated}, but the zero point {operand(_ZERO_POINT)} is {dtype}")
    return [retyped(ctx, dtype or stated)]


@define("DequantizeLinear", parameter_counts=counted_whole(0))
@define("DequantizeLinear", domain=MICROSOFT, parameter_counts=counted_whole(0))
def _dequantize(ctx: RuleContext) -> Results:
    with ctx.tolerated(_may_be_fused(ctx)):
        _check_scale_and_zero_point(ctx)
    return [retyped(ctx, element_type(ctx, "output_dtype", ctx.input(_SCALE).dtype))]


@define("DynamicQuantizeLinear")
def _dynamic_quantize(ctx: RuleContext) -> Results:
    combines(*ctx.input(0).shape or ())
    return [retyped(ctx, "uint8"), TensorType("float32", ()), TensorType("uint8", ())]


def _output_channels(ctx: RuleContext, weight: int) -> Dim:
    shape = ctx.input(weight).shape
    return shape[0] if shape else None


@define("QLinearConv", cost=weighted_cost(3, FILTER), parameter_counts=counted_whole(8))
@define("QLinearConv", domain=MICROSOFT, cost=weighted_cost(3, FILTER), parameter_counts=counted_whole(8))
def _quantized_convolution(ctx: RuleContext) -> TensorType:
    require_per_tensor(ctx, (1, 2, 6, 7))
    result, channels = convolution(ctx, 3, None, bool(ctx.attribute("channels_last"))), _output_channels(ctx, 3)
    require_per_channel(ctx, (4, 5), channels, 3)
    require_stored(ctx, 8, [(channels,)], f"for the output channels of {described(3, ctx.input(3))}")
    return result.replace(dtype=ctx.input(7).dtype)


@define("ConvInteger", cost=weighted_cost(1, FILTER))
def _integer_convolution(ctx: RuleContext) -> TensorType:
    require_per_tensor(ctx, [2])
    result = convolution(ctx, bias=None)
    require_per_channel(ctx, [3], _output_channels(ctx, 1), 1)
    return result.replace(dtype="int32")


@define("MatMulInteger", cost=product_cost())
def _integer_product(ctx: RuleContext) -> TensorType:
    result = matrix_product(ctx, "int32")
    require_per_row_or_column(ctx, [2], 0, -1)
    require_per_row_or_column(ctx, [3], 1, -2)
    return result


@define("QLinearMatMul", cost=product_cost(0, 3))
def _quantized_product(ctx: RuleContext) -> TensorType:
    result = matrix_product(ctx, at=(0, 3))
    require_per_row_or_column(ctx, (1, 2), 0, -1)
    require_per_row_or_column(ctx, (4, 5), 3, -2)
    require_per_tensor(ctx, (6, 7))
    return result.replace(dtype=ctx.input(7).dtype)
