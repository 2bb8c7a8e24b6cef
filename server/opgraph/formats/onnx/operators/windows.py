"""Convolutions and pools."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.checking import check_flags, check_not_empty, require_between
from opgraph.formats.onnx.operators.reading import sized_by_data
from opgraph.graph.dimensions import (
    Dim,
    Expr,
    add,
    ceil_divide,
    floor_divide,
    less,
    maximum,
    minimum,
    multiply,
    show_dim,
    subtract,
)
from opgraph.graph.types import TensorType, show_shape
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.costs import weighted_cost
from opgraph.operators.fixed_axes import report_fixed_features
from opgraph.operators.table import one_of
from opgraph.shapes import windows
from opgraph.shapes.axes import described, mismatch, require_rank, resized, with_rank, with_shape
from opgraph.shapes.creation import fill, require_sizes
from opgraph.shapes.errors import UndecidedError, bad_attribute, known
from opgraph.shapes.requirements import (
    AtLeast,
    Equal,
    MultipleOf,
    SameShape,
    add_condition,
    assume,
    can_hold,
    require,
)
from opgraph.shapes.tensors import dims_of, like
from opgraph.shapes.windows import Filters, Padding, Window, image, image_parts, window_geometry
from opgraph.text.names import counted, quoted

_AUTO_PADS: dict[str, Padding] = {"SAME_UPPER": "same_upper", "SAME_LOWER": "same_lower", "VALID": (0, 0)}
# A weight has its filters on axis 0 or, in a transposed convolution, its input channels.
FILTER = slice(1, None)


def _windows(ctx: RuleContext, kernel: Sequence[Dim]) -> list[Window]:
    rank, mode = len(kernel), ctx.attribute("auto_pad") or "NOTSET"
    if mode != "NOTSET" and mode not in _AUTO_PADS:
        raise bad_attribute("auto_pad", f"is {quoted(str(mode))}, but must be NOTSET, SAME_UPPER, SAME_LOWER or VALID")
    check_not_empty(ctx, "dilations", "kernel_shape", "pads", "strides")
    if mode != "NOTSET":
        with ctx.tolerated():
            _check_unused_pads(ctx, rank, mode)
    strides, dilations = ctx.per_axis("strides", rank, 1), ctx.per_axis("dilations", rank, 1)
    pads = _pads(ctx, rank) if mode == "NOTSET" else ()
    return [
        Window(
            size,
            strides[axis],
            dilations[axis],
            (pads[axis], pads[rank + axis]) if pads else _AUTO_PADS[mode],
            "ceil_inside" if ctx.attribute("ceil_mode") == 1 else "floor",
        )
        for axis, size in enumerate(kernel)
    ]


def _pads(ctx: RuleContext, rank: int) -> Sequence[int]:
    """Older releases of onnxruntime take a negative pad, and make the result smaller by it."""
    given = ctx.integers("pads") or ()
    with ctx.tolerated(when=len(given) == 2 * rank):
        return ctx.per_axis("pads", 2 * rank, 0)
    return given


def _check_unused_pads(ctx: RuleContext, rank: int, mode: str) -> None:
    """onnxruntime refuses a convolution that has both kinds of padding. Converters often give a pool both."""
    if ctx.integers("pads") and "Conv" in ctx.name:
        raise bad_attribute("pads", f"cannot go with 'auto_pad', which is {mode}. Remove one of them")
    ctx.per_axis("pads", 2 * rank, 0)


def _weight_shape(ctx: RuleContext, at: int) -> tuple[Dim, Dim, Sequence[Dim]]:
    """Gives the weight's first two sizes, and the kernel's shape."""
    tensor, weight, stated = ctx.input(0), ctx.input(at), ctx.integers("kernel_shape")
    require_rank(tensor, 3)
    require_rank(weight, 3, at)
    if tensor.shape and weight.shape and tensor.rank != weight.rank:
        pair = f"{described(0, tensor)} and the weight {described(at, weight)}"
        unbatched = len(tensor.shape) + 1 == len(weight.shape) and tensor.shape[0] == weight.shape[1]
        advice = " The batch axis seems to be missing." if unbatched else ""
        raise mismatch(f"{pair} must have the same rank.{advice}", 0)
    rank = weight.rank or tensor.rank or (len(stated) + 2 if stated else None)
    if rank is None:
        raise UndecidedError
    first, second, *kernel = with_rank(weight, rank, at)
    if stated and not require(SameShape(stated, kernel)):
        fault = f"is {show_shape(stated)}, but the weight {described(at, weight)} ends in {show_shape(tuple(kernel))}"
        raise bad_attribute("kernel_shape", fault)
    return first, second, stated or kernel


def _check_bias(ctx: RuleContext, at: int, filters: Filters, weight: int) -> None:
    reason = f"for the output channels of the weight {described(weight, filters.weight)}"
    with_shape(ctx.input(at), [filters.outputs], at, reason)


def convolution(ctx: RuleContext, weight: int = 1, bias: int | None = 2, channels_last: bool = False) -> TensorType:
    tensor = ctx.input(0)
    outputs, inputs, kernel = _weight_shape(ctx, weight)
    groups, sliding = ctx.positive("group", 1), _windows(ctx, kernel)
    filters = Filters(ctx.input(weight), multiply(inputs, groups), outputs, groups)
    result = windows.convolve(tensor, filters, sliding, channels_last, (0, weight))
    report_fixed_features(ctx, image_parts(tensor, len(kernel), channels_last)[1], filters.inputs, 0, weight)
    if bias is not None:
        _check_bias(ctx, bias, filters, weight)
    ctx.geometry = window_geometry(tensor, sliding, channels_last)
    return result


@define("DeformConv", cost=weighted_cost(1, FILTER))
def _deformable_convolution(ctx: RuleContext) -> Results:
    result = convolution(ctx, bias=3)
    ctx.geometry = None
    batch, _, *sizes = known(result.shape)
    _, channels, kernel = _weight_shape(ctx, 1)
    groups = ctx.positive("offset_group", 1)
    if not require(MultipleOf(multiply(channels, ctx.positive("group", 1)), groups)):
        raise bad_attribute("offset_group", f"is {groups}, which does not divide the channels")
    points, reason = multiply(groups, *kernel), f"for a result of {show_shape(result.shape)}"
    with ctx.tolerated():
        with_shape(ctx.input(2), (batch, multiply(points, len(kernel)), *sizes), 2, reason)
        with_shape(ctx.input(4), (batch, points, *sizes), 4, reason)
    return [result]


@define("ConvTranspose", cost=weighted_cost(1, FILTER, image=0))
def _transposed_convolution(ctx: RuleContext) -> Results:
    inputs, outputs, kernel = _weight_shape(ctx, 1)
    for name in ("strides", "dilations", "output_padding"):
        if len(ctx.integers(name) or ()) > len(kernel):
            # Older releases of onnxruntime read only the numbers that they need.
            with ctx.tolerated():
                ctx.per_axis(name, len(kernel), 0)
            return [TensorType(ctx.input(0).dtype)]
    groups, sliding = ctx.positive("group", 1), _windows(ctx, kernel)
    filters = Filters(ctx.input(1), inputs, multiply(outputs, groups), groups)
    extras = ctx.per_axis("output_padding", len(kernel), 0)
    result = windows.convolve_transposed(ctx.input(0), filters, sliding, extras)
    _check_bias(ctx, 2, filters, 1)
    check_not_empty(ctx, "output_padding", "output_shape")
    if any(extra >= max(window.stride, window.dilation) for extra, window in zip(extras, sliding, strict=True)):
        ctx.tolerate(bad_attribute("output_padding", "must be below the stride or the dilation on every axis"))
    batch, channels, sizes = image_parts(result, len(kernel))
    if stated := ctx.integers("output_shape"):
        if len(stated) != len(kernel):
            # onnxruntime's kernel also takes a whole shape.
            with ctx.tolerated(when=len(stated) == len(kernel) + 2):
                fault = f"has {counted(len(stated), 'number')}, but {len(kernel)} are needed"
                raise bad_attribute("output_shape", fault)
        if min(stated[-len(kernel) :]) < 1:
            ctx.tolerate(bad_attribute("output_shape", f"is {show_shape(stated)}, but no size may be below 1"))
            return [image(result.dtype, batch, channels, [None] * len(kernel))]
        return [image(result.dtype, batch, channels, stated[-len(kernel) :])]
    _, _, given = image_parts(ctx.input(0), len(kernel))
    computed = list(map(windows.slide_transposed, given, sliding, extras))
    add_condition(*(AtLeast(size, 1) for size in computed))
    if not can_hold(*(AtLeast(size, 0) for size in computed)):
        ctx.tolerate(bad_attribute("pads", f"removes more than the whole result for {described(0, ctx.input(0))}"))
    # SAME would need negative padding where the kernel is shorter than the stride, and runtimes differ there.
    sizes = [
        None if isinstance(window.padding, str) and less(add(window.reach, extra), window.stride) else size
        for size, window, extra in zip(sizes, sliding, extras, strict=True)
    ]
    return [image(result.dtype, batch, channels, sizes)]


def _pool_windows(ctx: RuleContext) -> list[Window]:
    kernel = ctx.integers("kernel_shape")
    if kernel is None:
        raise UndecidedError
    if min(kernel, default=0) < 1:
        raise bad_attribute("kernel_shape", f"is {show_shape(kernel)}, but needs a size of at least 1 for each axis")
    return _windows(ctx, kernel)


@define("AveragePool LpPool MaxPool")
def pool(ctx: RuleContext, channels_last: bool = False) -> Results:
    tensor, sliding = ctx.input(0), _pool_windows(ctx)
    check_flags(ctx, "storage_order")
    result = windows.pool(tensor, sliding, channels_last)
    ctx.geometry = window_geometry(tensor, sliding, channels_last)
    # onnxruntime leaves dilation out when it works out SAME padding, against the specification.
    axes = enumerate(sliding, 1 if channels_last else 2)
    result = resized(
        result, {i: None for i, each in axes if isinstance(each.padding, str) and each.reach != each.kernel}
    )
    sizes = image_parts(tensor, len(sliding), channels_last)[2]
    _add_pool_conditions(tensor, sizes)
    for axis, (size, window) in enumerate(zip(sizes, sliding, strict=True), 1 if channels_last else 2):
        if (count := _overhanging_count(size, window)) is not None:
            result = resized(result, {axis: count})
    return [result, like(result, "int64")]


def _add_pool_conditions(tensor: TensorType, sizes: Sequence[Dim]) -> None:
    """onnxruntime pools an empty tensor only if it is the batch that is empty."""
    add_condition(*(AtLeast(size, 1) for size in sizes), unless_empty=(tensor.shape or ())[:1])


def _overhanging_count(size: Dim, window: Window) -> Dim:
    """Gives onnxruntime's output size if the window may be larger than the input, or else None.

    Its division rounds towards zero, so a window that overhangs by less than a stride still gives an element.
    """
    if not isinstance(size, Expr) or isinstance(window.padding, str) or window.rounding != "floor":
        return None
    room = subtract(add(size, *window.padding), window.reach)
    if window.stride == 1 or assume(room, 0):
        return None
    overhanging = 1 if assume(room, 1 - window.stride) else minimum(add(ceil_divide(room, window.stride), 1), 1)
    return maximum(windows.slide(size, window), overhanging)


@define("GlobalAveragePool GlobalLpPool GlobalMaxPool")
def global_pool(ctx: RuleContext, channels_last: bool = False) -> Results:
    tensor = ctx.input(0)
    with ctx.tolerated(when=tensor.rank == 2):
        require_rank(tensor, 3)
    if tensor.rank is None:
        return [TensorType(tensor.dtype)]
    batch, channels, sizes = image_parts(tensor, tensor.rank - 2, channels_last)
    _add_pool_conditions(tensor, sizes)
    ctx.geometry = window_geometry(tensor, [Window(size) for size in sizes], channels_last)
    return [image(tensor.dtype, batch, channels, [1] * len(sizes), channels_last)]


@define("MaxUnpool")
def _unpool(ctx: RuleContext) -> Results:
    tensor, sliding = ctx.input(0), _pool_windows(ctx)
    batch, channels, sizes = image_parts(tensor, len(sliding))
    reason = f"to go with {described(0, tensor)}"
    with_shape(ctx.input(1), (batch, channels, *sizes), 1, reason)
    if ctx.has_input(2):
        with_shape(ctx.input(2), [len(sliding) + 2], 2, reason)
        stated = dims_of(ctx.input(2))
        if stated and not can_hold(SameShape(stated[:2], (batch, channels))):
            ctx.tolerate(mismatch(f"{show_shape(stated)} must keep the batch and channels {reason}.", 2))
        return [sized_by_data(ctx, fill(tensor.dtype, stated), 2)]
    sizes = list(map(windows.slide_transposed, sizes, sliding))
    require_sizes(sizes)
    return [image(tensor.dtype, batch, channels, sizes)]


@define("Col2Im")
def _column_to_image(ctx: RuleContext) -> Results:
    tensor, sizes, block = ctx.input(0), dims_of(ctx.input(1)), dims_of(ctx.input(2))
    batch, columns, blocks = with_rank(tensor, 3)
    for index, meaning in ((1, "image's sizes"), (2, "block's sizes")):
        ctx.with_rank(index, 1)
        require_between(ctx, index, meaning, 1)
    if sizes is None:
        return [TensorType(tensor.dtype)]
    block = block or (None,) * len(sizes)
    if not require(MultipleOf(columns, multiply(*block))):
        raise mismatch(f"Axis 1 of {described(0, tensor)} does not divide into blocks of {show_shape(block)}.", 0)
    with ctx.tolerated():
        with_shape(ctx.input(2), [len(sizes)], 2, f"to go with the image's sizes {show_shape(sizes)}")
        places = multiply(*map(windows.slide, sizes, _windows(ctx, block)))
        if not require(Equal(blocks, places)):
            fault = f"holds {show_dim(blocks)} blocks, but an image of {show_shape(sizes)} has {show_dim(places)}"
            raise mismatch(f"{described(0, tensor)} {fault}.", 0)
    return [sized_by_data(ctx, image(tensor.dtype, batch, floor_divide(columns, multiply(*block)), sizes), 1, 2)]


define("Conv", convolution, cost=weighted_cost(1, FILTER))
define("CausalConvWithState", choices={"activation": one_of("none silu swish")}, cost=weighted_cost(1, FILTER))
