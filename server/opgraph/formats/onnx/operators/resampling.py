"""Resizing, cropping and sampling images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from opgraph.diagnostics import codes
from opgraph.formats.onnx.operators.reading import Results, integers, opset, positive, sized_by_data, tolerated
from opgraph.graph.dimensions import Dim, floor_divide, multiply
from opgraph.graph.types import Element, TensorType
from opgraph.operators.context import Application, Rule
from opgraph.operators.fixed_axes import report_fixed_shape
from opgraph.shapes import elements
from opgraph.shapes.axes import (
    clearer,
    described,
    mismatch,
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
    """floor(size * scale), where that is the same in single and double precision."""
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


def _chosen_axes(app: Application, tensor: TensorType) -> Sequence[int]:
    return normal_axes(integers(app, "axes") or range(tensor.rank or 0), tensor)


def _one_each(app: Application, at: int, listed: Sequence[Element] | None, axes: Sequence[int]) -> Sequence[Element]:
    if listed is not None and len(listed) != len(axes):
        fault = (
            f"has {counted(len(listed), 'number')}, but {len(axes)} axes of {described(0, app.input(0))} need one each"
        )
        raise mismatch(f"{described(at, app.input(at))} {fault}.", at)
    return [None] * len(axes) if listed is None else listed


def _resize(app: Application) -> Results:
    tensor = app.input(0)
    scales_at = 1 if app.operation.name == "Upsample" or opset(app) < 11 else 2
    by_sizes = app.has_input(3) and app.input(3).shape != (0,)
    at = 3 if by_sizes else scales_at
    if app.has_input(at):
        listed = dims_of(app.input(at)) if by_sizes else elements_of(app.input(at))
    elif app.operation.name == "Upsample":
        listed = app.attribute("scales") or (1.0, 1.0, app.attribute("height_scale"), app.attribute("width_scale"))
    else:
        raise ShapeError("Resize needs either 'scales' or 'sizes'.", codes.BAD_ARITY)
    if tensor.shape is None:
        if listed is None or "axes" in app.operation.by_name:
            return [TensorType(tensor.dtype)]
        tensor = TensorType(tensor.dtype, with_rank(tensor, len(listed)))
    axes = _chosen_axes(app, tensor)
    olds, amounts = [(tensor.shape or ())[axis] for axis in axes], _one_each(app, at, listed, axes)
    if by_sizes:
        sizes = _fitted(olds, [as_dim(size) for size in amounts], app.attribute("keep_aspect_ratio_policy", "stretch"))
    elif app.attribute("coordinate_transformation_mode") == "tf_crop_and_resize":
        # The specification scales the region of interest, and onnxruntime the whole image.
        sizes = [None] * len(axes)
    else:
        sizes = list(map(_scaled, olds, amounts))
    return [sized_by_data(app, resized(tensor, dict(zip(axes, sizes, strict=True))), at, axes=axes)]


def _fitted(olds: Sequence[Dim], sizes: list[Dim], policy: str) -> list[Dim]:
    require_sizes(sizes)
    if policy == "stretch":
        return sizes
    pairs = [
        (old, new)
        for old, new in zip(olds, sizes, strict=True)
        if isinstance(old, int) and isinstance(new, int) and old
    ]
    if not pairs or len(pairs) < len(sizes):
        return [None] * len(sizes)
    scale = (min if policy == "not_larger" else max)(Fraction(new, old) for old, new in pairs)
    # An exact half is rounded one way or the other by the runtime's floating point.
    return [None if (old * scale).denominator == 2 else round(old * scale) for old, _ in pairs]


def _center_crop_pad(app: Application) -> Results:
    tensor = app.input(0)
    if tensor.shape is None:
        return [TensorType(tensor.dtype)]
    axes = _chosen_axes(app, tensor)
    listed = dims_of(app.input(1))
    if listed is not None and len(listed) == 1:
        # onnxruntime uses a single size for every axis.
        with tolerated(app):
            _one_each(app, 1, listed, axes)
        listed *= len(axes)
    sizes = [as_dim(size) for size in _one_each(app, 1, listed, axes)]
    require_sizes(sizes)
    return [sized_by_data(app, resized(tensor, dict(zip(axes, sizes, strict=True))), 1, axes=axes)]


def grid_sample(app: Application) -> Results:
    tensor, grid = app.input(0), app.input(1)
    require_rank(tensor, 3)
    require_rank(grid, 3, 1)
    rank = tensor.rank or grid.rank
    if rank is None:
        return [TensorType(tensor.dtype)]
    _, *sizes, _ = with_shape(grid, [*[None] * (rank - 1), rank - 2], 1, f"to sample {described(0, tensor)}")
    report_fixed_shape(app, with_rank(tensor, rank)[:1], 0, 1)
    return [image(tensor.dtype, same_size(tensor, 0, grid, 0), with_rank(tensor, rank)[1], sizes)]


def _affine_grid(app: Application) -> Results:
    theta, sizes = app.input(0), dims_of(app.input(1))
    if sizes is None or len(sizes) not in (4, 5):
        raise UndecidedError
    require_sizes(sizes)
    batch = clearer(with_rank(theta, 3)[0], sizes[0])
    return [sized_by_data(app, TensorType(theta.dtype, (batch, *sizes[2:], len(sizes) - 2)), 1)]


def _regions(app: Application, sizes: Sequence[Dim], corners: int) -> Results:
    tensor = app.input(0)
    require_sizes(sizes)
    count, _ = with_shape(app.input(1), (None, corners), 1, "(regions, coordinates)")
    return [image(tensor.dtype, count, with_rank(tensor, 4)[1], sizes)]


RULES: dict[str, Rule] = {
    "AffineGrid": _affine_grid,
    "CenterCropPad": _center_crop_pad,
    "GridSample": grid_sample,
    "ImageDecoder": lambda app: [
        TensorType(
            "uint8",
            (app.fresh("height"), app.fresh("width"), 1 if app.attribute("pixel_format") == "Grayscale" else 3),
            roles=("height", "width", "channel"),
        )
    ],
    "MaxRoiPool": lambda app: _regions(app, integers(app, "pooled_shape") or (None, None), 5),
    "Resize": _resize,
    "RoiAlign": lambda app: _regions(app, [positive(app, f"output_{name}", 1) for name in ("height", "width")], 4),
    "Upsample": _resize,
}
