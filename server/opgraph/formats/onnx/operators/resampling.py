"""Resizing, cropping and sampling images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import operand
from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.checking import check_not_empty, require_between, require_vector
from opgraph.formats.onnx.operators.reading import opset, sized_by_data
from opgraph.graph.dimensions import Dim, at_least, floor_divide, less, multiply, subtract
from opgraph.graph.types import Element, TensorType, show_shape
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.fixed_axes import report_fixed_shape
from opgraph.operators.table import one_of
from opgraph.shapes import elements
from opgraph.shapes.axes import (
    described,
    mismatch,
    normal_axes,
    require_rank,
    resized,
    same_size,
    with_rank,
    with_shape,
)
from opgraph.shapes.creation import require_sizes, size_of
from opgraph.shapes.errors import ShapeError, UndecidedError, bad_attribute
from opgraph.shapes.tensors import as_dim, dims_of, elements_of, scalar_of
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


def _no_parameters(ctx: RuleContext) -> dict[int, Dim]:
    """The region and the scales are stored as floats, but are not learnt."""
    return {1: 0, 2: 0}


@define("Resize", choices=_RESIZE_CHOICES, parameter_counts=_no_parameters)
@define(
    "Upsample",
    choices={"mode": one_of("nearest linear:7 bilinear:0:7", enforced=False)},
    successor="Resize",
    parameter_counts=_no_parameters,
)
def _resize(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    scales_at = 1 if ctx.operation.name == "Upsample" or opset(ctx) < 11 else 2
    by_sizes = ctx.has_input(3) and ctx.input(3).shape != (0,)
    at = 3 if by_sizes else scales_at
    if ctx.has_input(at):
        listed = dims_of(ctx.input(at)) if by_sizes else elements_of(ctx.input(at))
    elif ctx.operation.name == "Upsample":
        check_not_empty(ctx, "scales")
        listed = ctx.attribute("scales") or (1.0, 1.0, ctx.attribute("height_scale"), ctx.attribute("width_scale"))
    else:
        raise ShapeError("Resize needs either 'scales' or 'sizes'.", codes.BAD_ARITY)
    with ctx.tolerated():
        _check_resize_operands(ctx, at, by_sizes)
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


def _check_resize_operands(ctx: RuleContext, at: int, by_sizes: bool) -> None:
    require_vector(ctx, at, "sizes" if by_sizes else "scales")
    if by_sizes and at_least(as_dim(scalar_of(size_of(ctx.input(2)))), 1):
        raise mismatch(f"Resize takes either scales or sizes, but is given both {operand(2)} and {operand(3)}.", 2)
    if not by_sizes and ctx.attribute("keep_aspect_ratio_policy", "stretch") != "stretch":
        raise bad_attribute("keep_aspect_ratio_policy", "applies only to sizes, and this node has scales")
    rank = ctx.input(0).rank
    if ctx.attribute("coordinate_transformation_mode") == "tf_crop_and_resize" and rank:
        # onnxruntime also takes a region over all axes.
        count = rank if ctx.input(1).shape == (2 * rank,) else len(_chosen_axes(ctx, ctx.input(0)))
        with_shape(ctx.input(1), [2 * count], 1, "to give a start and an end for each axis")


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


def _without_negatives(ctx: RuleContext, sizes: Sequence[Dim]) -> list[Dim]:
    """Warns of negative sizes and makes them unknown, for operators that onnxruntime runs with some such sizes."""
    with ctx.tolerated():
        require_sizes(sizes)
    return [None if less(size, 0) else size for size in sizes]


@define("CenterCropPad")
def _center_crop_pad(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    if tensor.shape is None:
        return [TensorType(tensor.dtype)]
    axes = _chosen_axes(ctx, tensor)
    check_not_empty(ctx, "axes")
    require_vector(ctx, 1, "sizes")
    listed = dims_of(ctx.input(1))
    if listed is not None and len(listed) == 1:
        # onnxruntime uses a single size for every axis.
        with ctx.tolerated():
            _one_per_axis(ctx, 1, listed, axes)
        listed *= len(axes)
    sizes = _without_negatives(ctx, [as_dim(size) for size in _one_per_axis(ctx, 1, listed, axes)])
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
    ctx.with_rank(1, 1)
    if sizes is None:
        raise UndecidedError
    if len(sizes) not in (4, 5):
        raise mismatch(f"{described(1, ctx.input(1))} must list 4 sizes for an image, or 5 for a volume.", 1)
    reason, rank = f"for a grid of {show_shape(sizes)}", len(sizes) - 2
    batch, _, *extent = _without_negatives(ctx, sizes)
    with_shape(theta, (None, rank, rank + 1), 0, reason)
    with ctx.tolerated():
        batch, _, _ = with_shape(theta, (batch, rank, rank + 1), 0, reason)
    return [sized_by_data(ctx, TensorType(theta.dtype, (batch, *extent, rank)), 1)]


def _regions(ctx: RuleContext, sizes: Sequence[Dim], corners: int) -> TensorType:
    tensor = ctx.input(0)
    require_sizes(sizes)
    count, _ = with_shape(ctx.input(1), (None, corners), 1, "(regions, coordinates)")
    return image(tensor.dtype, count, with_rank(tensor, 4)[1], sizes)


@define("MaxRoiPool")
def _max_roi_pool(ctx: RuleContext) -> TensorType:
    sizes = ctx.integers("pooled_shape") or ()
    if len(sizes) != 2 or min(sizes) < 1:
        raise bad_attribute("pooled_shape", f"is {show_shape(sizes)}, but must be a height and a width of at least 1")
    return _regions(ctx, sizes, 5)


@define(
    "RoiAlign",
    choices={
        "coordinate_transformation_mode": one_of("half_pixel output_half_pixel", enforced=False),
        "mode": one_of("avg max", enforced=False),
    },
)
def _roi_align(ctx: RuleContext) -> TensorType:
    names = "output_height", "output_width"
    result = _regions(ctx, [ctx.integer(name, 1) for name in names], 4)
    with ctx.tolerated():
        for name in names:
            ctx.positive(name, 1)
        if ctx.integer("sampling_ratio", 0) < 0:
            raise bad_attribute("sampling_ratio", "cannot be negative. With 0 it adapts to each region")
        with_shape(ctx.input(2), ctx.with_rank(1, 2)[:1], 2, f"for the regions {described(1, ctx.input(1))}")
        require_between(ctx, 2, "batch indices", 0, subtract(ctx.with_rank(0, 4)[0], 1))
    return result


@define("ImageDecoder", choices={"pixel_format": one_of("RGB BGR Grayscale")})
def _decode_image(ctx: RuleContext) -> TensorType:
    with ctx.tolerated():
        require_vector(ctx, 0, "encoded image")
    shape = ctx.fresh("height"), ctx.fresh("width"), 1 if ctx.attribute("pixel_format") == "Grayscale" else 3
    return TensorType("uint8", shape, roles=("height", "width", "channel"))
