"""Convolution, pooling and resizing."""

from __future__ import annotations

from collections.abc import Sequence
from struct import pack, unpack

from opgraph.formats.mxnet.operators import define
from opgraph.formats.mxnet.operators.reading import common_dtype, first_per_axis, numbers, require_shape
from opgraph.graph.dimensions import Dim, add, floor_divide, modulo, multiply, show_dim, subtract
from opgraph.graph.types import TensorType, show_shape
from opgraph.operators.context import RuleContext
from opgraph.operators.costs import weighted_cost
from opgraph.shapes.axes import described, mismatch, require_rank
from opgraph.shapes.errors import bad_attribute
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.requirements import AtLeast, MultipleOf, require
from opgraph.shapes.windows import (
    Filters,
    Window,
    convolve,
    convolve_transposed,
    image,
    image_parts,
    pool,
    require_room,
    window_geometry,
)


def _channels_last(ctx: RuleContext) -> bool:
    return str(ctx.attribute("layout")).endswith("C")


def _windows(ctx: RuleContext) -> list[Window]:
    count = len(numbers(ctx, "kernel"))
    if not 1 <= count <= 3:
        raise bad_attribute("kernel", f"must have 1, 2 or 3 sizes, not {count}")
    read = first_per_axis if ctx.name == "Pooling" else RuleContext.per_axis
    kernel, stride, dilation = (read(ctx, name, count, 1) for name in ("kernel", "stride", "dilate"))
    pads = [(pad, pad) for pad in read(ctx, "pad", count, 0)]
    return list(map(Window, kernel, stride, dilation, pads))


def _groups(ctx: RuleContext, channels: Dim) -> tuple[int, int]:
    filters, groups = ctx.positive("num_filter"), ctx.positive("num_group")
    if filters % groups:
        raise bad_attribute("num_filter", f"must be a multiple of 'num_group' {groups}, which {filters} is not")
    if not require(MultipleOf(channels, groups)):
        raise mismatch(
            f"The {show_dim(channels)} channels of {described(0, ctx.input(0))} do not divide into {groups} groups.", 0
        )
    return filters, groups


def _weight(ctx: RuleContext, at: int, outer: Dim, inner: Dim, windows: Sequence[Window]) -> TensorType:
    """`outer` and `inner` are its two channel axes, as far as the attributes tell them."""
    needed = image(None, outer, inner, [window.kernel for window in windows], _channels_last(ctx)).shape or ()
    require_shape(ctx, at + 1, (ctx.attribute("num_filter"),), f"for 'num_filter' {ctx.attribute('num_filter')}")
    return TensorType(ctx.input(at).dtype, require_shape(ctx, at, needed, "for this 'num_filter' and 'kernel'"))


@define("Convolution Convolution_v1", cost=weighted_cost(1, slice(1, None)))
@define("_contrib_DeformableConvolution", cost=weighted_cost(2, slice(1, None)))
@define("_contrib_ModulatedDeformableConvolution", cost=weighted_cost(3, slice(1, None)))
def convolution(ctx: RuleContext) -> TensorType:
    windows, last = _windows(ctx), _channels_last(ctx)
    at = 1 + ("Deformable" in ctx.name) + ("Modulated" in ctx.name)
    _, channels, _ = image_parts(ctx.input(0), len(windows), last)
    filters, groups = _groups(ctx, channels)
    weight = _weight(ctx, at, filters, None, windows)
    reads = multiply(image_parts(weight, len(windows), last)[1], groups)
    result = convolve(ctx.input(0), Filters(weight, reads, filters, groups), windows, last, (0, at))
    _weight(ctx, at, filters, floor_divide(channels, groups), windows)
    _imply_batch(ctx)
    ctx.geometry = window_geometry(ctx.input(0), windows, last) if at == 1 else None
    return result.replace(dtype=common_dtype(ctx))


def _imply_batch(ctx: RuleContext) -> None:
    if (expected := ctx.expected_shape()) and (shape := ctx.input(0).shape):
        ctx.imply(0, (expected[0], *shape[1:]))


@define("Deconvolution", cost=weighted_cost(1, slice(1, None), image=0))
def deconvolution(ctx: RuleContext) -> TensorType:
    windows, last = _windows(ctx), _channels_last(ctx)
    batch, channels, _ = image_parts(ctx.input(0), len(windows), last)
    filters, groups = _groups(ctx, channels)
    weight = _weight(ctx, 1, None, filters // groups, windows)
    reads, extras = (weight.shape or (None,))[0], ctx.per_axis("adj", len(windows), 0)
    result = convolve_transposed(ctx.input(0), Filters(weight, reads, filters, groups), windows, extras, last)
    _weight(ctx, 1, channels, filters // groups, windows)
    if any(target := numbers(ctx, "target_shape")):
        result = image(None, batch, filters, target if len(target) == len(windows) else [None] * len(windows), last)
    return result.replace(dtype=common_dtype(ctx))


@define("Pooling Pooling_v1")
def pooling(ctx: RuleContext) -> TensorType:
    data, last = ctx.input(0), _channels_last(ctx)
    _imply_batch(ctx)
    if ctx.attribute("global_pool"):
        require_rank(data, 3)
        batch, channels, sizes = image_parts(data, len(ctx.shape(0)) - 2, last)
        ctx.geometry = window_geometry(data, [Window(size) for size in sizes], last)
        return image(data.dtype, batch, channels, [1] * len(sizes), last)
    windows, convention = _windows(ctx), ctx.attribute("pooling_convention")
    if convention == "same":
        if len(windows) > 1:
            raise bad_attribute("pooling_convention", "can be same only with a kernel of one axis")
        windows = [window._replace(padding="same_upper") for window in windows]
    elif convention == "full":
        windows = [window._replace(rounding="ceil") for window in windows]
    for axis, (size, window) in enumerate(zip(image_parts(data, len(windows), last)[2], windows, strict=True)):
        padded = size if isinstance(window.padding, str) else add(size, *window.padding)
        require_room(data, axis + (1 if last else 2), padded, window.kernel, 0)
    result = pool(data, windows, last)
    ctx.geometry = window_geometry(data, windows, last)
    return result


@define("UpSampling")
def upsampling(ctx: RuleContext) -> TensorType:
    scale = ctx.positive("scale")
    batch, channels, sizes = image_parts(ctx.input(0), 2)
    if ctx.attribute("sample_type") == "bilinear":
        side = 2 * scale - scale % 2
        require_shape(ctx, 1, (channels, 1, side, side), f"to scale {described(0, ctx.input(0))} by {scale}")
    elif ctx.attribute("multi_input_mode") == "concat":
        channels = add(*(image_parts(tensor, 2, at=at)[1] for at, tensor in enumerate(ctx.operands)))
    return image(ctx.input(0).dtype, batch, channels, [multiply(size, scale) for size in sizes])


def _single(number: float) -> float:
    rounded: float = unpack("f", pack("f", number))[0]
    return rounded


def _scaled(size: Dim, scale: float | None) -> Dim:
    """Scales a size in single precision, as MXNet does."""
    if scale is None or not 0 < scale < 2**15:
        return None
    if scale.is_integer():
        return multiply(size, int(scale))
    return int(_single(_single(scale) * size)) if isinstance(size, int) and size < 2**24 else None


def _resized_side(ctx: RuleContext, size: Dim, side: str) -> Dim:
    mode, scale, odd = ctx.attribute("mode"), ctx.attribute(f"scale_{side}"), modulo(size, 2)
    if mode == "size" and ctx.attribute("scale_height") is None:
        return ctx.positive(side)
    if mode == "size":
        if scale is None:
            raise bad_attribute("scale_height", "needs a 'scale_width' beside it")
        return _scaled(size, scale)
    if mode == "odd_scale":
        return add(_scaled(subtract(size, odd), scale), odd)
    step = odd if "even" in mode else subtract(1, odd)
    return add(size, step) if mode.endswith("up") else subtract(size, step)


@define("_contrib_BilinearResize2D")
def bilinear_resize(ctx: RuleContext) -> TensorType:
    batch, channels, (height, width) = image_parts(ctx.input(0), 2)
    if ctx.attribute("mode") == "like":
        return image(ctx.input(0).dtype, batch, channels, image_parts(ctx.input(1), 2, at=1)[2])
    sizes = [_resized_side(ctx, height, "height"), _resized_side(ctx, width, "width")]
    return image(ctx.input(0).dtype, batch, channels, sizes)


@define("_contrib_AdaptiveAvgPooling2D")
def adaptive_pooling(ctx: RuleContext) -> TensorType:
    batch, channels, _ = image_parts(ctx.input(0), 2)
    sizes = numbers(ctx, "output_size")
    return image(ctx.input(0).dtype, batch, channels, (sizes * 2)[:2] if 0 < len(sizes) < 3 else (1, 1))


@define("Crop")
def crop(ctx: RuleContext) -> TensorType:
    batch, channels, sizes = image_parts(ctx.input(0), 2)
    target = image_parts(ctx.input(1), 2, at=1)[2] if len(ctx.inputs) > 1 else first_per_axis(ctx, "h_w", 2, 1)
    if not require(*map(AtLeast, sizes, target)):
        raise mismatch(f"Cannot crop {described(0, ctx.input(0))} to the larger {show_shape(tuple(target))}.", 0)
    if len(ctx.inputs) == 1 and not ctx.attribute("center_crop"):
        ctx.geometry = Geometry(offsets=(0, 0, *(-offset for offset in first_per_axis(ctx, "offset", 2, 0))))
    return image(ctx.input(0).dtype, batch, channels, target)


@define("BilinearSampler")
def bilinear_sampler(ctx: RuleContext) -> TensorType:
    batch, channels, _ = image_parts(ctx.input(0), 2)
    grid = require_shape(ctx, 1, (batch, 2, None, None), f"to sample {described(0, ctx.input(0))}")
    return image(ctx.input(0).dtype, batch, channels, grid[2:])


@define("SpatialTransformer")
def spatial_transformer(ctx: RuleContext) -> TensorType:
    batch, channels, _ = image_parts(ctx.input(0), 2)
    require_shape(ctx, 1, (batch, 6), f"to transform {described(0, ctx.input(0))}")
    return image(ctx.input(0).dtype, batch, channels, first_per_axis(ctx, "target_shape", 2, 1))


@define("GridGenerator")
def grid_generator(ctx: RuleContext) -> TensorType:
    if ctx.attribute("transform_type") == "warp":
        return TensorType(ctx.input(0).dtype, ctx.input(0).shape)
    batch, _ = require_shape(ctx, 0, (None, 6), "for an affine transform")
    return TensorType(ctx.input(0).dtype, (batch, 2, *first_per_axis(ctx, "target_shape", 2, 1)))


@define("depth_to_space space_to_depth")
def blocks(ctx: RuleContext) -> TensorType:
    side = ctx.positive("block_size")
    batch, channels, sizes = image_parts(ctx.input(0), 2)
    spreads = ctx.name == "depth_to_space"
    relations = [MultipleOf(channels, side * side)] if spreads else [MultipleOf(size, side) for size in sizes]
    if not require(*relations):
        what = "channels" if spreads else "height and width"
        raise mismatch(f"The {what} of {described(0, ctx.input(0))} do not divide into blocks of {side} by {side}.", 0)
    grow, shrink = (multiply, floor_divide) if spreads else (floor_divide, multiply)
    return image(ctx.input(0).dtype, batch, shrink(channels, side * side), [grow(size, side) for size in sizes])
