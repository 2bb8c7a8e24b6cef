"""Convolution and pooling. Filters are [*spatial, in, out]; the lists in attributes follow `data_format`."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part
from opgraph.formats.tensorflow.operators.site import Rules, Site, shaped
from opgraph.graph.dimensions import Dim, differ, floor_divide, multiply, show_dim
from opgraph.graph.types import UNKNOWN, TensorType, show_shape
from opgraph.shapes import creation, windows
from opgraph.shapes.axes import clearer, described, mismatch
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.tensors import dims_of, ints_of
from opgraph.shapes.windows import Filters, Padding, Window

rule = Rules()


def _spatial(site: Site, name: str, rank: int, given: Sequence[int] | None = None, each: int = 1) -> Sequence[int]:
    """The spatial part of an attribute that has `each` entries for every axis."""
    entries: Sequence[int] = site.attribute(name) if given is None else given
    if len(entries) != (needed := each * (rank + 2)):
        message = f"'{name}' needs {needed} elements, for the batch and channel axes too, but has {len(entries)}."
        raise ShapeError(message, codes.BAD_ATTRIBUTE, Part("attribute", name))
    return entries[each:-each] if site.channels_last else entries[2 * each :]


def _windows(site: Site, kernel: Sequence[Dim], strides: Sequence[int] | None = None) -> list[Window]:
    rank, mode = len(kernel), site.attribute("padding")
    dilation_name = "rates" if site.option("rates") else "dilations"
    dilations = _spatial(site, dilation_name, rank) if site.option(dilation_name) else [1] * rank
    paddings: list[Padding] = ["same_upper" if mode == "SAME" else (0, 0)] * rank
    if mode == "EXPLICIT":
        amounts = _spatial(site, "explicit_paddings", rank, each=2)
        paddings = list(zip(amounts[::2], amounts[1::2], strict=True))
    return list(map(Window, kernel, _spatial(site, "strides", rank, strides), dilations, paddings))


def _spatial_rank(site: Site) -> int:
    if site.name != "Conv":
        return 3 if "3D" in site.name else 2
    if site.attribute("batch_dims") != 1 or len(site.attribute("strides")) < 3:
        raise UndecidedError
    return len(site.attribute("strides")) - 2


def _slid(site: Site, sliding: Sequence[Window], filters: Filters | None = None) -> TensorType:
    """Without filters the channels stay. A pooling's window must fit, just as a convolution's."""
    last = site.channels_last
    filters = filters or Filters(UNKNOWN, None, windows.image_parts(site[0], len(sliding), last)[1])
    result = windows.convolve(site[0], filters, sliding, last)
    site.app.geometry = windows.window_geometry(site[0], sliding, last)
    return result


@rule("Conv Conv2D Conv3D _FusedConv2D")
def convolution(site: Site) -> TensorType:
    """A filter that reads a fraction of the channels makes a grouped convolution."""
    rank = _spatial_rank(site)
    *kernel, reads, outputs = site.ranked(1, rank + 2)
    _, channels, _ = windows.image_parts(site[0], rank, site.channels_last)
    filters = Filters(site[1], reads, outputs)
    if not isinstance(channels, int) or not isinstance(reads, int):
        filters = Filters(site[1], None, outputs)
    elif 0 < reads < channels and channels % reads == 0:
        filters = Filters(site[1], channels, outputs, channels // reads)
    return _slid(site, _windows(site, kernel), filters)


@rule("DepthwiseConv2dNative _FusedDepthwiseConv2dNative")
def depthwise(site: Site) -> TensorType:
    height, width, reads, multiplier = site.ranked(1, 4)
    reads = reads if reads is not None else windows.image_parts(site[0], 2, site.channels_last)[1]
    return _slid(site, _windows(site, (height, width)), Filters(site[1], reads, multiply(reads, multiplier)))


@rule("Dilation2D")
def morphological(site: Site) -> TensorType:
    height, width, channels = site.ranked(1, 3)
    return _slid(site, _windows(site, (height, width)), Filters(site[1], channels, channels))


@rule("Conv2DBackpropInput Conv3DBackpropInputV2")
def transposed(site: Site) -> TensorType:
    """The result has the sizes in input 0, and convolving it must give the shape of input 2."""
    rank, last = _spatial_rank(site), site.channels_last
    *kernel, reads, outputs = site.ranked(1, rank + 2)
    batch, channels, places = windows.image_parts(site[2], rank, last, 2)
    if differ(channels, outputs):
        filter_ = f"the filter {described(1, site[1])} expects {show_dim(outputs)}, on its last axis"
        raise mismatch(f"{described(2, site[2])} has {show_dim(channels)} channels, but {filter_}.", 2)
    sizes = dims_of(site[0]) or (None,) * (rank + 2)
    wanted = windows.image(None, batch, reads, sizes, last) if len(sizes) == rank else creation.fill(None, sizes)
    given_batch, depth, spatial = windows.image_parts(wanted, rank, last)
    needed = [given_batch, *map(windows.slide, spatial, _windows(site, kernel))]
    for axis, (had, size) in enumerate(zip((batch, *places), needed, strict=True)):
        if differ(had, size):
            where = f"Axis {axis + (axis > 0 and not last)} of {described(2, site[2])}"
            remedy = f": it must be {size}" if isinstance(size, int) else ""
            raise mismatch(f"{where} does not fit a result of {show_shape(wanted.shape)}{remedy}.", 0)
    return windows.image(site.dtype, clearer(given_batch, batch), depth, spatial, last)


@rule("MaxPool AvgPool MaxPool3D AvgPool3D MaxPoolV2 MaxPoolWithArgmax")
def pool(site: Site) -> list[TensorType]:
    rank, last = _spatial_rank(site), site.channels_last
    if site.name == "MaxPoolV2":
        sizes, strides = ints_of(site[1]), ints_of(site[2])
        if sizes is None or strides is None:
            batch, channels, _ = windows.image_parts(site[0], rank, last)
            return [windows.image(site.dtype, batch, channels, (None, None), last)]
    else:
        sizes, strides = site.attribute("ksize"), site.attribute("strides")
    sliding = _windows(site, _spatial(site, "ksize", rank, sizes), strides)
    result = _slid(site, sliding)
    channel = -1 if last else 1
    if sizes[channel] != 1 or strides[channel] != 1:
        batch, channels, places = windows.image_parts(result, rank, last)
        channels = floor_divide(channels, sizes[channel]) if sizes[channel] == strides[channel] and rank == 2 else None
        result = windows.image(site.dtype, batch, channels, places, last)
    return [result, result]


@rule("ExtractImagePatches")
def patches(site: Site) -> TensorType:
    kernel = _spatial(site, "ksizes", 2)
    batch, channels, places = windows.image_parts(_slid(site, _windows(site, kernel)), 2, True)
    return windows.image(site.dtype, batch, multiply(channels, *kernel), places, True)


@rule("FractionalMaxPool FractionalAvgPool")
def fractional_pool(site: Site) -> list[TensorType]:
    pairs = zip(site.ranked(0, 4), site.attribute("pooling_ratio"), strict=False)
    sizes = [
        size if ratio == 1 else int(size / ratio) if isinstance(size, int) and ratio > 1 else None
        for size, ratio in pairs
    ]
    return [shaped(*sizes), shaped(None), shaped(None)]
