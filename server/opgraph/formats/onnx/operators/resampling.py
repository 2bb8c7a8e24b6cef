"""Resizing, cropping and sampling images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from opgraph.diagnostics import codes
from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.reading import opset, sized_by_data
from opgraph.graph.dimensions import Dim, floor_divide, multiply
from opgraph.graph.types import Element, TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.fixed_axes import report_fixed_shape
from opgraph.operators.table import one_of
from opgraph.shapes import elements
from opgraph.shapes.axes import (
    described,
    mismatch,
    more_specific,
    normal_axes,
    require_rank,
    resized,
    same_size,
    with_rank,
    with_shape,
)
from opgraph.shapes.creation import require_sizes
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.tensors import as_dim, dims_of, elements_of
from opgraph.shapes.windows import image
from opgraph.text.names import counted

_SIMPLE_DENOMINATOR = 1000


def _scaled(size: Dim, scale: Element) -> Dim:
    """Gives floor(size * scale), if that is the same in single and double precision."""
    if isinstance(scale, int | float) and scale <= 0:
        raise ShapeError(f"A scale must be above 0, not {scale:g}.")
    if not isinstance(scale, float) or not math.isfinite(scale):
        return as_dim(elements.floor(elements.multiply(size, scale)))
    if isinstance(size, int):
        return as_dim(elements.floor(elements.cast(size * scale, "float32")))
    # The float32 nearest to a simple fraction rounds as the fraction does, unless it lies below it.
    simple = Fraction(scale).limit_denominator(_SIMPLE_DENOMINATOR)
    if simple <= scale and elements.cast(float(simple), "float32") == scale:
        return floor_divide(multiply(size, simple.numerator), simple.denominator)
    return None


def _chosen_axes(ctx: RuleContext, tensor: TensorType) -> Sequence[int]:
    return normal_axes(ctx.integers("axes") or range(tensor.rank or 0), tensor)


def _one_per_axis(
    ctx: RuleContext, at: int, listed: Sequence[Element] | None, axes: Sequence[int]
) -> Sequence[Element]:
    if listed is not None and len(listed) != len(axes):
        fault = (
            f"has {counted(len(listed), 'number')}, but {len(axes)} axes of {described(0, ctx.input(0))} need one each"
        )
        raise mismatch(f"{described(at, ctx.input(at))} {fault}.", at)
    return [None] * len(axes) if listed is None else listed


_RESIZE_CHOICES = {
    "coordinate_transformation_mode": one_of(
        "half_pixel half_pixel_symmetric:19 pytorch_half_pixel align_corners asymmetric tf_crop_and_resize "
        "tf_half_pixel_for_nn:0:13"
    ),
    "keep_aspect_ratio_policy": one_of("stretch not_larger not_smaller"),
    "mode": one_of("nearest linear cubic:11"),
    "nearest_mode": one_of("round_prefer_floor round_prefer_ceil floor ceil", enforced=False),
}


@define("Resize", choices=_RESIZE_CHOICES)
@define("Upsample", choices={"mode": one_of("nearest linear:7 bilinear:0:7", enforced=False)}, successor="Resize")
def _resize(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    scales_at = 1 if ctx.operation.name == "Upsample" or opset(ctx) < 11 else 2
    by_sizes = ctx.has_input(3) and ctx.input(3).shape != (0,)
    at = 3 if by_sizes else scales_at
    if ctx.has_input(at):
        listed = dims_of(ctx.input(at)) if by_sizes else elements_of(ctx.input(at))
    elif ctx.operation.name == "Upsample":
        listed = ctx.attribute("scales") or (1.0, 1.0, ctx.attribute("height_scale"), ctx.attribute("width_scale"))
    else:
        raise ShapeError("Resize needs either 'scales' or 'sizes'.", codes.BAD_ARITY)
    if tensor.shape is None:
        if listed is None or "axes" in ctx.operation.by_name:
            return [TensorType(tensor.dtype)]
        tensor = TensorType(tensor.dtype, with_rank(tensor, len(listed)))
    axes = _chosen_axes(ctx, tensor)
    old_sizes, amounts = [(tensor.shape or ())[axis] for axis in axes], _one_per_axis(ctx, at, listed, axes)
    if by_sizes:
        sizes = _keep_aspect_ratio(
            old_sizes, [as_dim(size) for size in amounts], ctx.attribute("keep_aspect_ratio_policy", "stretch")
        )
    elif ctx.attribute("coordinate_transformation_mode") == "tf_crop_and_resize":
        # The specification scales the region of interest, and onnxruntime the whole image.
        sizes = [None] * len(axes)
    else:
        sizes = list(map(_scaled, old_sizes, amounts))
    return [sized_by_data(ctx, resized(tensor, dict(zip(axes, sizes, strict=True))), at, axes=axes)]


def _keep_aspect_ratio(old_sizes: Sequence[Dim], sizes: list[Dim], policy: str) -> list[Dim]:
    require_sizes(sizes)
    if policy == "stretch":
        return sizes
    pairs = [
        (old, new)
        for old, new in zip(old_sizes, sizes, strict=True)
        if isinstance(old, int) and isinstance(new, int) and old
    ]
    if not pairs or len(pairs) < len(sizes):
        return [None] * len(sizes)
    scale = (min if policy == "not_larger" else max)(Fraction(new, old) for old, new in pairs)
    # An exact half is rounded one way or the other by the runtime's floating point.
    return [None if (old * scale).denominator == 2 else round(old * scale) for old, _ in pairs]


@define("CenterCropPad")
def _center_crop_pad(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    if tensor.shape is None:
        return [TensorType(tensor.dtype)]
    axes = _chosen_axes(ctx, tensor)
    listed = dims_of(ctx.input(1))
    if listed is not None and len(listed) == 1:
        # onnxruntime uses a single size for every axis.
        with ctx.tolerated():
            _one_per_axis(ctx, 1, listed, axes)
        listed *= len(axes)
    sizes = [as_dim(size) for size in _one_per_axis(ctx, 1, listed, axes)]
    require_sizes(sizes)
    return [sized_by_data(ctx, resized(tensor, dict(zip(axes, sizes, strict=True))), 1, axes=axes)]


@define(
    "GridSample",
    choices={
        "mode": one_of("linear:20 nearest cubic:20 bilinear:0:20 bicubic:0:20"),
        "padding_mode": one_of("zeros border reflection"),
    },
)
def grid_sample(ctx: RuleContext) -> Results:
    tensor, grid = ctx.input(0), ctx.input(1)
    require_rank(tensor, 3)
    require_rank(grid, 3, 1)
    rank = tensor.rank or grid.rank
    if rank is None:
        return [TensorType(tensor.dtype)]
    _, *sizes, _ = with_shape(grid, [*[None] * (rank - 1), rank - 2], 1, f"to sample {described(0, tensor)}")
    report_fixed_shape(ctx, with_rank(tensor, rank)[:1], 0, 1)
    return [image(tensor.dtype, same_size(tensor, 0, grid, 0), with_rank(tensor, rank)[1], sizes)]


@define("AffineGrid")
def _affine_grid(ctx: RuleContext) -> Results:
    theta, sizes = ctx.input(0), dims_of(ctx.input(1))
    if sizes is None or len(sizes) not in (4, 5):
        raise UndecidedError
    require_sizes(sizes)
    batch = more_specific(with_rank(theta, 3)[0], sizes[0])
    return [sized_by_data(ctx, TensorType(theta.dtype, (batch, *sizes[2:], len(sizes) - 2)), 1)]


def _regions(ctx: RuleContext, sizes: Sequence[Dim], corners: int) -> Results:
    tensor = ctx.input(0)
    require_sizes(sizes)
    count, _ = with_shape(ctx.input(1), (None, corners), 1, "(regions, coordinates)")
    return [image(tensor.dtype, count, with_rank(tensor, 4)[1], sizes)]


define(
    "ImageDecoder",
    lambda ctx: TensorType(
        "uint8",
        (ctx.fresh("height"), ctx.fresh("width"), 1 if ctx.attribute("pixel_format") == "Grayscale" else 3),
        roles=("height", "width", "channel"),
    ),
    choices={"pixel_format": one_of("RGB BGR Grayscale")},
)
define("MaxRoiPool", lambda ctx: _regions(ctx, ctx.integers("pooled_shape") or (None, None), 5))
define(
    "RoiAlign",
    lambda ctx: _regions(ctx, [ctx.positive(f"output_{name}", 1) for name in ("height", "width")], 4),
    choices={
        "coordinate_transformation_mode": one_of("half_pixel output_half_pixel", enforced=False),
        "mode": one_of("avg max", enforced=False),
    },
)
