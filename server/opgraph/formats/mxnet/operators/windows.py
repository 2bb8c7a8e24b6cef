"""Convolution, pooling and resizing."""

from __future__ import annotations

from collections.abc import Sequence
from struct import pack, unpack

from opgraph.formats.mxnet.operators.site import Rules, Site
from opgraph.graph.dimensions import Dim, add, at_least, floor_divide, less, modulo, multiply, show_dim, subtract
from opgraph.graph.types import TensorType, show_shape
from opgraph.shapes.axes import described, mismatch, require_rank
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.windows import (
    Filters,
    Window,
    convolve,
    convolve_transposed,
    image,
    image_parts,
    pool,
    window_geometry,
)

rule = Rules()


def _channels_last(site: Site) -> bool:
    return str(site.attribute("layout")).endswith("C")


def _per_axis(site: Site, name: str, count: int, default: int) -> Sequence[int]:
    numbers = site.numbers(name) or (default,) * count
    if len(numbers) != count:
        raise site.refusal(name, f"must have {count} numbers, one for each spatial axis, not {len(numbers)}")
    if min(numbers) < default:
        raise site.refusal(name, f"must be at least {default} on every axis, not {show_shape(numbers)}")
    return numbers


def _windows(site: Site) -> list[Window]:
    count = len(site.numbers("kernel"))
    if not 1 <= count <= 3:
        raise site.refusal("kernel", f"must have 1, 2 or 3 sizes, not {count}")
    kernel, stride, dilation = (_per_axis(site, name, count, 1) for name in ("kernel", "stride", "dilate"))
    pads = [(pad, pad) for pad in _per_axis(site, "pad", count, 0)]
    return list(map(Window, kernel, stride, dilation, pads))


def _groups(site: Site, channels: Dim) -> tuple[int, int]:
    filters, groups = site.positive("num_filter"), site.positive("num_group")
    if filters % groups:
        raise site.refusal("num_filter", f"must be a multiple of 'num_group' {groups}, which {filters} is not")
    if at_least(modulo(channels, groups), 1):
        raise mismatch(
            f"The {show_dim(channels)} channels of {described(0, site[0])} do not divide into {groups} groups.", 0
        )
    return filters, groups


def _weight(site: Site, at: int, outer: Dim, inner: Dim, windows: Sequence[Window]) -> TensorType:
    """`outer` and `inner` are its two channel axes, as far as the attributes tell them."""
    needed = image(None, outer, inner, [window.kernel for window in windows], _channels_last(site)).shape or ()
    site.require(at + 1, (site.attribute("num_filter"),), f"for 'num_filter' {site.attribute('num_filter')}")
    return TensorType(site[at].dtype, site.require(at, needed, "for this 'num_filter' and 'kernel'"))


@rule("Convolution Convolution_v1 _contrib_DeformableConvolution _contrib_ModulatedDeformableConvolution")
def convolution(site: Site) -> TensorType:
    windows, last = _windows(site), _channels_last(site)
    at = 1 + ("Deformable" in site.name) + ("Modulated" in site.name)
    _, channels, _ = image_parts(site[0], len(windows), last)
    filters, groups = _groups(site, channels)
    weight = _weight(site, at, filters, None, windows)
    reads = multiply(image_parts(weight, len(windows), last)[1], groups)
    result = convolve(site[0], Filters(weight, reads, filters, groups), windows, last, (0, at))
    _weight(site, at, filters, floor_divide(channels, groups), windows)
    _imply_batch(site)
    site.app.geometry = window_geometry(site[0], windows, last) if at == 1 else None
    return result.replace(dtype=site.common_dtype())


def _imply_batch(site: Site) -> None:
    if (expected := site.expected()) and (shape := site[0].shape):
        site.imply(0, (expected[0], *shape[1:]))


@rule("Deconvolution")
def deconvolution(site: Site) -> TensorType:
    windows, last = _windows(site), _channels_last(site)
    batch, channels, _ = image_parts(site[0], len(windows), last)
    filters, groups = _groups(site, channels)
    weight = _weight(site, 1, None, filters // groups, windows)
    reads, extras = (weight.shape or (None,))[0], _per_axis(site, "adj", len(windows), 0)
    result = convolve_transposed(site[0], Filters(weight, reads, filters, groups), windows, extras, last)
    _weight(site, 1, channels, filters // groups, windows)
    if any(target := site.numbers("target_shape")):
        result = image(None, batch, filters, target if len(target) == len(windows) else [None] * len(windows), last)
    return result.replace(dtype=site.common_dtype())


@rule("Pooling Pooling_v1")
def pooling(site: Site) -> TensorType:
    data, last = site[0], _channels_last(site)
    _imply_batch(site)
    if site.attribute("global_pool"):
        require_rank(data, 3)
        batch, channels, sizes = image_parts(data, len(site.shape(0)) - 2, last)
        site.app.geometry = window_geometry(data, [Window(size) for size in sizes], last)
        return image(data.dtype, batch, channels, [1] * len(sizes), last)
    windows, convention = _windows(site), site.attribute("pooling_convention")
    if convention == "same":
        if len(windows) > 1:
            raise site.refusal("pooling_convention", "can be same only with a kernel of one axis")
        windows = [window._replace(padding="same_upper") for window in windows]
    elif convention == "full":
        windows = [window._replace(rounding="ceil") for window in windows]
    for axis, (size, window) in enumerate(zip(image_parts(data, len(windows), last)[2], windows, strict=True)):
        padded = size if isinstance(window.padding, str) else add(size, *window.padding)
        if less(padded, window.kernel):
            where = f"axis {axis + (1 if last else 2)} of {described(0, data)}"
            raise mismatch(
                f"A window of {window.kernel} does not fit on {where}, which is {show_dim(padded)} with its padding.", 0
            )
    result = pool(data, windows, last)
    site.app.geometry = window_geometry(data, windows, last)
    return result


@rule("UpSampling")
def upsampling(site: Site) -> TensorType:
    scale = site.positive("scale")
    batch, channels, sizes = image_parts(site[0], 2)
    if site.attribute("sample_type") == "bilinear":
        side = 2 * scale - scale % 2
        site.require(1, (channels, 1, side, side), f"to scale {described(0, site[0])} by {scale}")
    elif site.attribute("multi_input_mode") == "concat":
        channels = add(*(image_parts(tensor, 2, at=at)[1] for at, tensor in enumerate(site.inputs)))
    return image(site[0].dtype, batch, channels, [multiply(size, scale) for size in sizes])


def _single(number: float) -> float:
    rounded: float = unpack("f", pack("f", number))[0]
    return rounded


def _scaled(size: Dim, scale: float | None) -> Dim:
    """In single precision, as MXNet computes it."""
    if scale is None or not 0 < scale < 2**15:
        return None
    if scale.is_integer():
        return multiply(size, int(scale))
    return int(_single(_single(scale) * size)) if isinstance(size, int) and size < 2**24 else None


def _resized_side(site: Site, size: Dim, side: str) -> Dim:
    mode, scale, odd = site.attribute("mode"), site.attribute(f"scale_{side}"), modulo(size, 2)
    if mode == "size":
        return site.positive(side) if site.attribute("scale_height") is None else _scaled(size, scale)
    if mode == "odd_scale":
        return add(_scaled(subtract(size, odd), scale), odd)
    step = odd if "even" in mode else subtract(1, odd)
    return add(size, step) if mode.endswith("up") else subtract(size, step)


@rule("_contrib_BilinearResize2D")
def bilinear_resize(site: Site) -> TensorType:
    batch, channels, (height, width) = image_parts(site[0], 2)
    if site.attribute("mode") == "like":
        return image(site[0].dtype, batch, channels, image_parts(site[1], 2, at=1)[2])
    sizes = [_resized_side(site, height, "height"), _resized_side(site, width, "width")]
    return image(site[0].dtype, batch, channels, sizes)


@rule("_contrib_AdaptiveAvgPooling2D")
def adaptive_pooling(site: Site) -> TensorType:
    batch, channels, _ = image_parts(site[0], 2)
    sizes = site.numbers("output_size")
    return image(site[0].dtype, batch, channels, (sizes * 2)[:2] if 0 < len(sizes) < 3 else (1, 1))


@rule("Crop")
def crop(site: Site) -> TensorType:
    batch, channels, sizes = image_parts(site[0], 2)
    target = image_parts(site[1], 2, at=1)[2] if len(site.inputs) > 1 else _per_axis(site, "h_w", 2, 1)
    if any(map(less, sizes, target)):
        raise mismatch(f"Cannot crop {described(0, site[0])} to the larger {show_shape(tuple(target))}.", 0)
    if len(site.inputs) == 1 and not site.attribute("center_crop"):
        site.app.geometry = Geometry(offsets=(0, 0, *(-offset for offset in _per_axis(site, "offset", 2, 0))))
    return image(site[0].dtype, batch, channels, target)


@rule("BilinearSampler")
def bilinear_sampler(site: Site) -> TensorType:
    batch, channels, _ = image_parts(site[0], 2)
    grid = site.require(1, (batch, 2, None, None), f"to sample {described(0, site[0])}")
    return image(site[0].dtype, batch, channels, grid[2:])


@rule("SpatialTransformer")
def spatial_transformer(site: Site) -> TensorType:
    batch, channels, _ = image_parts(site[0], 2)
    return image(site[0].dtype, batch, channels, _per_axis(site, "target_shape", 2, 1))


@rule("GridGenerator")
def grid_generator(site: Site) -> TensorType:
    if site.attribute("transform_type") == "warp":
        return TensorType(site[0].dtype, site[0].shape)
    batch, _ = site.require(0, (None, 6), "for an affine transform")
    return TensorType(site[0].dtype, (batch, 2, *_per_axis(site, "target_shape", 2, 1)))


@rule("depth_to_space space_to_depth")
def blocks(site: Site) -> TensorType:
    side = site.positive("block_size")
    batch, channels, sizes = image_parts(site[0], 2)
    spreads = site.name == "depth_to_space"
    if any(at_least(modulo(size, side * side if spreads else side), 1) for size in ([channels] if spreads else sizes)):
        what = "channels" if spreads else "height and width"
        raise mismatch(f"The {what} of {described(0, site[0])} do not divide into blocks of {side} by {side}.", 0)
    grow, shrink = (multiply, floor_divide) if spreads else (floor_divide, multiply)
    return image(site[0].dtype, batch, shrink(channels, side * side), [grow(size, side) for size in sizes])
