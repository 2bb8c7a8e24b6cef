"""Convolution and pooling. Filters are [*spatial, in, out]; the lists in attributes follow `data_format`."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.tensorflow.operators import define
from opgraph.formats.tensorflow.operators.reading import channels_last, shaped
from opgraph.graph.dimensions import Dim, floor_divide, multiply, show_dim
from opgraph.graph.types import UNKNOWN, TensorType, show_shape
from opgraph.operators.context import RuleContext
from opgraph.operators.costs import weighted_cost
from opgraph.shapes import creation, windows
from opgraph.shapes.axes import described, mismatch, more_specific
from opgraph.shapes.errors import UndecidedError, bad_attribute
from opgraph.shapes.requirements import Equal, require
from opgraph.shapes.tensors import dims_of, ints_of
from opgraph.shapes.windows import Filters, Padding, Window


def _spatial(
    ctx: RuleContext, name: str, rank: int, given: Sequence[int] | None = None, each: int = 1
) -> Sequence[int]:
    """Gives the spatial part of an attribute that has `each` entries for every axis."""
    entries: Sequence[int] = ctx.attribute(name) if given is None else given
    if len(entries) != (needed := each * (rank + 2)):
        raise bad_attribute(
            name, f"needs {needed} elements, for the batch and channel axes too, but has {len(entries)}"
        )
    return entries[each:-each] if channels_last(ctx) else entries[2 * each :]


def _windows(ctx: RuleContext, kernel: Sequence[Dim], strides: Sequence[int] | None = None) -> list[Window]:
    rank, mode = len(kernel), ctx.attribute("padding")
    dilation_name = "rates" if ctx.attribute("rates") else "dilations"
    dilations = _spatial(ctx, dilation_name, rank) if ctx.attribute(dilation_name) else [1] * rank
    paddings: list[Padding] = ["same_upper" if mode == "SAME" else (0, 0)] * rank
    if mode == "EXPLICIT":
        amounts = _spatial(ctx, "explicit_paddings", rank, each=2)
        paddings = list(zip(amounts[::2], amounts[1::2], strict=True))
    return list(map(Window, kernel, _spatial(ctx, "strides", rank, strides), dilations, paddings))


def _spatial_rank(ctx: RuleContext) -> int:
    if ctx.name != "Conv":
        return 3 if "3D" in ctx.name else 2
    if ctx.attribute("batch_dims") != 1 or len(ctx.attribute("strides")) < 3:
        raise UndecidedError
    return len(ctx.attribute("strides")) - 2


def _apply_windows(ctx: RuleContext, sliding: Sequence[Window], filters: Filters | None = None) -> TensorType:
    """Slides windows over input 0. Without filters the channels stay. A pool's window must fit, like a filter's."""
    last = channels_last(ctx)
    filters = filters or Filters(UNKNOWN, None, windows.image_parts(ctx.input(0), len(sliding), last)[1])
    result = windows.convolve(ctx.input(0), filters, sliding, last)
    ctx.geometry = windows.window_geometry(ctx.input(0), sliding, last)
    return result


@define("Conv Conv2D Conv3D _FusedConv2D", cost=weighted_cost(1, slice(-1)))
def convolution(ctx: RuleContext) -> TensorType:
    """A filter that reads a fraction of the channels makes a grouped convolution."""
    rank = _spatial_rank(ctx)
    *kernel, in_channels, outputs = ctx.with_rank(1, rank + 2)
    _, channels, _ = windows.image_parts(ctx.input(0), rank, channels_last(ctx))
    filters = Filters(ctx.input(1), in_channels, outputs)
    if not isinstance(channels, int) or not isinstance(in_channels, int):
        filters = Filters(ctx.input(1), None, outputs)
    elif 0 < in_channels < channels and channels % in_channels == 0:
        filters = Filters(ctx.input(1), channels, outputs, channels // in_channels)
    return _apply_windows(ctx, _windows(ctx, kernel), filters)


@define("DepthwiseConv2dNative _FusedDepthwiseConv2dNative", cost=weighted_cost(1, slice(2)))
def depthwise(ctx: RuleContext) -> TensorType:
    height, width, in_channels, multiplier = ctx.with_rank(1, 4)
    in_channels = (
        in_channels if in_channels is not None else windows.image_parts(ctx.input(0), 2, channels_last(ctx))[1]
    )
    return _apply_windows(
        ctx, _windows(ctx, (height, width)), Filters(ctx.input(1), in_channels, multiply(in_channels, multiplier))
    )


@define("Dilation2D")
def morphological(ctx: RuleContext) -> TensorType:
    height, width, channels = ctx.with_rank(1, 3)
    return _apply_windows(ctx, _windows(ctx, (height, width)), Filters(ctx.input(1), channels, channels))


@define("Conv2DBackpropInput Conv3DBackpropInputV2", cost=weighted_cost(1, slice(-1), image=2))
def transposed(ctx: RuleContext) -> TensorType:
    """The result has the sizes in input 0, and convolving it must give the shape of input 2."""
    rank, last = _spatial_rank(ctx), channels_last(ctx)
    *kernel, in_channels, outputs = ctx.with_rank(1, rank + 2)
    batch, channels, positions = windows.image_parts(ctx.input(2), rank, last, 2)
    if not require(Equal(channels, outputs)):
        filter_ = f"the filter {described(1, ctx.input(1))} expects {show_dim(outputs)}, on its last axis"
        raise mismatch(f"{described(2, ctx.input(2))} has {show_dim(channels)} channels, but {filter_}.", 2)
    sizes = dims_of(ctx.input(0)) or (None,) * (rank + 2)
    wanted = windows.image(None, batch, in_channels, sizes, last) if len(sizes) == rank else creation.fill(None, sizes)
    given_batch, depth, spatial = windows.image_parts(wanted, rank, last)
    needed = [given_batch, *map(windows.slide, spatial, _windows(ctx, kernel))]
    for axis, (had, size) in enumerate(zip((batch, *positions), needed, strict=True)):
        if not require(Equal(had, size)):
            position = axis if axis == 0 or last else axis + 1
            where = f"Axis {position} of {described(2, ctx.input(2))}"
            remedy = f": it must be {size}" if isinstance(size, int) else ""
            raise mismatch(f"{where} does not fit a result of {show_shape(wanted.shape)}{remedy}.", 0)
    return windows.image(ctx.result_dtype, more_specific(given_batch, batch), depth, spatial, last)


@define("MaxPool AvgPool MaxPool3D AvgPool3D MaxPoolV2 MaxPoolWithArgmax")
def pool(ctx: RuleContext) -> list[TensorType]:
    rank, last = _spatial_rank(ctx), channels_last(ctx)
    if ctx.name == "MaxPoolV2":
        sizes, strides = ints_of(ctx.input(1)), ints_of(ctx.input(2))
        if sizes is None or strides is None:
            batch, channels, _ = windows.image_parts(ctx.input(0), rank, last)
            return [windows.image(ctx.result_dtype, batch, channels, (None, None), last)]
    else:
        sizes, strides = ctx.attribute("ksize"), ctx.attribute("strides")
    sliding = _windows(ctx, _spatial(ctx, "ksize", rank, sizes), strides)
    result = _apply_windows(ctx, sliding)
    channel = -1 if last else 1
    if sizes[channel] != 1 or strides[channel] != 1:
        batch, channels, positions = windows.image_parts(result, rank, last)
        channels = floor_divide(channels, sizes[channel]) if sizes[channel] == strides[channel] and rank == 2 else None
        result = windows.image(ctx.result_dtype, batch, channels, positions, last)
    return [result, result]


@define("ExtractImagePatches")
def patches(ctx: RuleContext) -> TensorType:
    kernel = _spatial(ctx, "ksizes", 2)
    batch, channels, positions = windows.image_parts(_apply_windows(ctx, _windows(ctx, kernel)), 2, True)
    return windows.image(ctx.result_dtype, batch, multiply(channels, *kernel), positions, True)


@define("FractionalMaxPool FractionalAvgPool")
def fractional_pool(ctx: RuleContext) -> list[TensorType]:
    sizes: list[Dim] = []
    for size, ratio in zip(ctx.with_rank(0, 4), ctx.attribute("pooling_ratio"), strict=False):
        if ratio == 1:
            sizes.append(size)
        else:
            sizes.append(int(size / ratio) if isinstance(size, int) and ratio > 1 else None)
    return [shaped(*sizes), shaped(None), shaped(None)]
