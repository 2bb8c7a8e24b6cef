"""Operators that rearrange axes."""

from __future__ import annotations

from opgraph.formats.onnx.operators.reading import (
    Results,
    integer,
    integers,
    is_given,
    listed,
    numbers,
    positive,
    sized_by_data,
)
from opgraph.graph.dimensions import Dim, at_least, floor_divide, modulo, multiply, show_dim
from opgraph.graph.types import TensorType, show_shape
from opgraph.operators.context import Application, Rule
from opgraph.operators.fixed_axes import report_fixed, report_fixed_count
from opgraph.shapes import reshaping
from opgraph.shapes.axes import described, mismatch, normal_axis, unknown_shape, with_rank
from opgraph.shapes.creation import require_sizes
from opgraph.shapes.elementwise import expand
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.tensors import dims_of
from opgraph.shapes.windows import image, image_parts


def _reshape(app: Application) -> Results:
    tensor, target = app.input(0), listed(app, "shape", 1)
    if app.has_input(1):
        with_rank(app.input(1), 1, 1)
    if target is not None and 0 in target and not app.attribute("allowzero"):
        target = tuple(_copied(tensor, target, axis) if size == 0 else size for axis, size in enumerate(target))
    result = reshaping.reshape(tensor, target)
    if tensor.shape is not None and target is not None and -1 not in target and app.has_input(1):
        report_fixed_count(app, tensor.shape, target, 0, 1)
    return [sized_by_data(app, result, 1)]


def _copied(tensor: TensorType, target: tuple[Dim, ...], axis: int) -> Dim:
    if tensor.shape is not None and axis >= len(tensor.shape):
        raise ShapeError(
            f"Cannot reshape {described(0, tensor)} to {show_shape(target)}: a 0 copies the input's size, "
            f"and it has no axis {axis}."
        )
    return tensor.shape[axis] if tensor.shape else None


def _squeeze(app: Application) -> Results:
    tensor, given = app.input(0), listed(app, "axes", 1)
    if not is_given(app, "axes", 1) or given == ():
        return [reshaping.squeeze(tensor)]
    axes = numbers(given)
    if axes is None or tensor.shape is None:
        rank = None if given is None or tensor.rank is None else tensor.rank - len(given)
        return [TensorType(tensor.dtype, unknown_shape(rank))]
    result = reshaping.squeeze(tensor, axes)
    for axis in axes:
        size = tensor.shape[normal_axis(axis, tensor)]
        report_fixed(app, size, 1, 0, None, f"because axis {axis} of {described(0, tensor)} is squeezed")
    return [result]


def unsqueeze(app: Application) -> Results:
    tensor, given = app.input(0), listed(app, "axes", 1)
    if (axes := numbers(given)) is not None:
        return [reshaping.unsqueeze(tensor, axes)]
    rank = None if given is None or tensor.rank is None else tensor.rank + len(given)
    return [TensorType(tensor.dtype, unknown_shape(rank))]


def _transpose(app: Application) -> Results:
    order = integers(app, "perm") or None
    result = reshaping.transpose(app.input(0), order)
    if rank := result.rank:
        app.geometry = Geometry(permutation=tuple(axis % rank for axis in order or range(rank)[::-1]))
    return [result]


def _expand(app: Application) -> Results:
    target = dims_of(app.input(1))
    require_sizes(target)
    result = expand(app.input(0), target)
    for size, wanted in zip((app.input(0).shape or ())[::-1], (target or ())[::-1], strict=False):
        if isinstance(wanted, int) and wanted > 1:
            report_fixed(app, size, wanted, 0, 1, broadcasts=True)
    return [sized_by_data(app, result, 1)]


def _divided(tensor: TensorType, axis: int, size: Dim, by: int) -> Dim:
    if at_least(modulo(size, by), 1):
        raise mismatch(f"Axis {axis} of {described(0, tensor)} is {show_dim(size)}, which does not divide by {by}.", 0)
    return floor_divide(size, by)


def _depth_to_space(app: Application) -> Results:
    tensor, block = app.input(0), positive(app, "blocksize")
    batch, channels, sizes = image_parts(tensor, 2)
    depth = _divided(tensor, 1, channels, block * block)
    return [image(tensor.dtype, batch, depth, [multiply(size, block) for size in sizes])]


def _space_to_depth(app: Application) -> Results:
    tensor, block = app.input(0), positive(app, "blocksize")
    batch, channels, sizes = image_parts(tensor, 2)
    smaller = [_divided(tensor, axis, size, block) for axis, size in enumerate(sizes, 2)]
    return [image(tensor.dtype, batch, multiply(channels, block, block), smaller)]


RULES: dict[str, Rule] = {
    "DepthToSpace": _depth_to_space,
    "Expand": _expand,
    "Flatten": lambda app: [reshaping.flatten(app.input(0), integer(app, "axis", 1))],
    "Reshape": _reshape,
    "SpaceToDepth": _space_to_depth,
    "Squeeze": _squeeze,
    "Transpose": _transpose,
    "Unsqueeze": unsqueeze,
}
