"""Convolution and pooling. CNTK slides a window along every axis, the channels' included."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.cntk.operators import define
from opgraph.formats.cntk.operators.dynamic_axes import without_sequence
from opgraph.formats.cntk.operators.reading import numbers, sizes, wrong_attribute
from opgraph.graph.dimensions import Dim, add, floor_divide, less, multiply, show_dim, subtract
from opgraph.graph.types import Shape, TensorType, show_shape
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import described, mismatch, require_rank
from opgraph.shapes.errors import UndecidedError
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.requirements import AtLeast, Equal, require
from opgraph.shapes.tensors import element_count
from opgraph.shapes.windows import Window, image_roles, require_room, slide


def _per_axis(ctx: RuleContext, name: str, window_rank: int, rank: int, default: int) -> list[int]:
    """A short list repeats its first entry over the window, and has the default on the axes before that."""
    given = list(numbers(ctx, name, [default])) or [default]
    given[:0] = given[:1] * (window_rank - len(given))
    return ([default] * (rank - len(given)) + given)[-rank:] if rank else []


def _windows(ctx: RuleContext, kernel: Sequence[Dim], rank: int) -> list[Window]:
    defaults = {"strides": 1, "dilation": 1, "autoPadding": 0, "lowerPad": 0, "upperPad": 0}
    lists = [_per_axis(ctx, name, len(kernel), rank, default) for name, default in defaults.items()]
    whole = [*[1] * (rank - len(kernel)), *kernel]
    rounds_up = ctx.attribute("ceilOutDim")
    return [
        Window(size, stride, dilation, "same_upper" if auto else (lower, upper), "ceil" if rounds_up else "floor")
        for size, stride, dilation, auto, lower, upper in zip(whole, *lists, strict=True)
    ]


def _output_size(size: Dim, window: Window) -> Dim:
    if isinstance(window.padding, str):
        # Unlike other frameworks' padding, it can be rounded up once more.
        return slide(size, window._replace(kernel=1, padding=(0, 0)))
    return slide(size, window)


def _output_shape(ctx: RuleContext, at: int, windows: Sequence[Window]) -> Shape:
    tensor, shape = ctx.input(at), ctx.shape(at)
    for axis, (size, window) in enumerate(zip(shape, windows, strict=True)):
        room = size if isinstance(window.padding, str) else add(size, *window.padding)
        require_room(tensor, axis, room, window.kernel, at)
    output = tuple(None if less(count, 1) else count for count in map(_output_size, shape, windows))
    if len(shape) == 3:
        ctx.geometry = _geometry(shape, windows, at)
    return output


def _geometry(shape: Shape, windows: Sequence[Window], at: int) -> Geometry | None:
    rows, columns = windows[-2:]
    if not isinstance(rows.reach, int) or not isinstance(columns.reach, int):
        return None
    padding = _padding_before(shape[-2], rows, rows.reach), _padding_before(shape[-1], columns, columns.reach)
    return Geometry((rows.reach, columns.reach), (rows.stride, columns.stride), padding, (at,), (1, 2))


def _padding_before(size: Dim, window: Window, reach: int) -> int | None:
    """Automatic padding centres the run of windows on the input."""
    if not isinstance(window.padding, str):
        return window.padding[0]
    spare: Dim = 0
    if window.stride > 2:
        spare = subtract(size, add(multiply(subtract(_output_size(size, window), 1), window.stride), 1))
    return (reach - 1) // 2 - spare // 2 if isinstance(spare, int) else None


def _image(shape: Sequence[Dim]) -> TensorType:
    return TensorType(None, tuple(shape), roles=image_roles(len(shape) + 1)[1:] if len(shape) > 2 else None)


@define("Pooling")
def pooling(ctx: RuleContext) -> TensorType:
    shape = ctx.shape(0)
    if ctx.attribute("poolingWindowShape") is None:
        return _image([*shape[:1], *[1] * (len(shape) - 1)])
    window = sizes(ctx, "poolingWindowShape")
    require_rank(ctx.input(0), len(window))
    return _image(_output_shape(ctx, 0, _windows(ctx, window, len(shape))))


@define("Unpooling", inputs="x pooling_input")
def unpooling(ctx: RuleContext) -> TensorType:
    window, shape = sizes(ctx, "unpoolingWindowShape"), ctx.shape(1)
    require_rank(ctx.input(1), len(window), 1)
    pooled = _output_shape(ctx, 1, _windows(ctx, window, len(shape)))
    ctx.geometry = None
    if not require(*map(Equal, ctx.with_rank(0, len(pooled)), pooled)):
        source = described(1, ctx.input(1))
        raise mismatch(
            f"Pooling {source} gives {show_shape(pooled)}, so it did not give {described(0, ctx.input(0))}.", 0
        )
    return _image(shape)


def _convolution_cost(ctx: RuleContext, result: TensorType) -> Dim:
    maps = ctx.input(1) if ctx.attribute("transpose") else result
    return multiply(element_count(maps), *ctx.shape(0)[-len(ctx.shape(1)) :])


@define("Convolution", inputs="kernel x", cost=_convolution_cost)
def convolution(ctx: RuleContext) -> TensorType:
    """The kernel's shape is the number of maps, then a window with as many axes as the data."""
    weight, shape = ctx.shape(0), ctx.shape(1)
    rank = len(shape)
    require_rank(ctx.input(0), rank)
    if not rank or len(weight) > 2 * rank:
        raise UndecidedError
    kernel, maps = list(weight[-rank:]), [*weight[:-rank], *[1] * (2 * rank - len(weight))]
    if ctx.attribute("transpose"):
        return _transposed(ctx, kernel, maps)
    if isinstance(groups := ctx.attribute("groups"), int):
        kernel[0] = multiply(kernel[0], groups)
    if rank > 2 and not require(AtLeast(shape[0], kernel[0])):
        raise mismatch(
            f"{described(1, ctx.input(1))} has {show_dim(shape[0])} on axis 0, but the kernel "
            f"{described(0, ctx.input(0))} reads {show_dim(kernel[0])} channels.",
            1,
        )
    return _image(list(map(multiply, _output_shape(ctx, 1, _windows(ctx, kernel, rank)), maps)))


def _transposed(ctx: RuleContext, kernel: Sequence[Dim], maps: Sequence[Dim]) -> TensorType:
    shape, windows = ctx.shape(1), _windows(ctx, kernel, len(kernel))
    if tuple(numbers(ctx, "outputShape", [0]))[-1:] in ((), (0,)):
        return _image(list(map(_transposed_size, map(floor_divide, shape, maps), windows)))
    stated = sizes(ctx, "outputShape")
    if len(stated) != len(shape):
        raise wrong_attribute(ctx, "outputShape", f"as many sizes as {described(1, ctx.input(1))} has")
    needed = tuple(map(multiply, map(_output_size, stated, windows), maps))
    if not require(*map(Equal, shape, needed)):
        reason = f"to give the stated output shape {show_shape(stated)}"
        raise mismatch(f"{described(1, ctx.input(1))} must have shape {show_shape(needed)} {reason}.", 1)
    return _image(stated)


def _transposed_size(size: Dim, window: Window) -> Dim:
    last = 1 if isinstance(window.padding, str) else subtract(window.kernel, sum(window.padding))
    output = add(multiply(subtract(size, 1), window.stride), last)
    return None if less(output, 1) else output


@define("ROIPooling", inputs="x rois")
def roi_pooling(ctx: RuleContext) -> TensorType:
    require_rank(ctx.input(0), 3)
    rois = ctx.shape(1)
    if not rois or not require(Equal(rois[-1], 4)):
        raise mismatch(f"{described(1, ctx.input(1))} must have 4 coordinates for each region on its last axis.", 1)
    count = rois[-2] if len(rois) > 1 else None
    return TensorType(None, (count, ctx.shape(0)[-3], *sizes(ctx, "roiOutputShape")))


@define("Crop", inputs="x referent ancestor? ancestor_referent?")
def crop(ctx: RuleContext) -> TensorType:
    """Crops to the second input's height and width."""
    require_rank(ctx.input(0), 2)
    shape = ctx.shape(0)
    return _image([*shape[:-2], *ctx.with_rank(1, len(shape))[-2:]])


define(
    "ConvolutionSequenceShape", lambda ctx: TensorType(None, (1,)), inputs="kernel x", dynamic_axes=without_sequence(1)
)
