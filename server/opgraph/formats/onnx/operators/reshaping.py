"""Operators that rearrange axes."""

from __future__ import annotations

from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.reading import attribute_or_input, is_given, numbers, sized_by_data
from opgraph.graph.dimensions import Dim, floor_divide, multiply, show_dim
from opgraph.graph.types import TensorType, show_shape
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.fixed_axes import report_fixed, report_fixed_count
from opgraph.operators.table import one_of
from opgraph.shapes import reshaping
from opgraph.shapes.axes import described, mismatch, normal_axis, unknown_shape
from opgraph.shapes.creation import require_sizes
from opgraph.shapes.elementwise import expand
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.requirements import MultipleOf, require
from opgraph.shapes.tensors import dims_of
from opgraph.shapes.windows import image, image_parts


@define("Reshape", checked_in_full=True)
def _reshape(ctx: RuleContext) -> Results:
    tensor, target = ctx.input(0), attribute_or_input(ctx, "shape", 1)
    if ctx.has_input(1):
        ctx.with_rank(1, 1)
    if target is not None and 0 in target and not ctx.attribute("allowzero"):
        target = tuple(_copied(tensor, target, axis) if size == 0 else size for axis, size in enumerate(target))
    result = reshaping.reshape(tensor, target)
    if tensor.shape is not None and target is not None and -1 not in target and ctx.has_input(1):
        report_fixed_count(ctx, tensor.shape, target, 0, 1)
    return [sized_by_data(ctx, result, 1)]


def _copied(tensor: TensorType, target: tuple[Dim, ...], axis: int) -> Dim:
    if tensor.shape is not None and axis >= len(tensor.shape):
        raise ShapeError(
            f"Cannot reshape {described(0, tensor)} to {show_shape(target)}: a 0 copies the input's size, "
            f"and it has no axis {axis}."
        )
    return tensor.shape[axis] if tensor.shape else None


@define("Squeeze", checked_in_full=True)
def _squeeze(ctx: RuleContext) -> Results:
    tensor, given = ctx.input(0), attribute_or_input(ctx, "axes", 1)
    if not is_given(ctx, "axes", 1) or given == ():
        return [reshaping.squeeze(tensor)]
    axes = numbers(given)
    if axes is None or tensor.shape is None:
        rank = None if given is None or tensor.rank is None else tensor.rank - len(given)
        return [TensorType(tensor.dtype, unknown_shape(rank))]
    result = reshaping.squeeze(tensor, axes)
    for axis in axes:
        size = tensor.shape[normal_axis(axis, tensor)]
        report_fixed(ctx, size, 1, 0, None, f"because axis {axis} of {described(0, tensor)} is squeezed")
    return [result]


@define("Unsqueeze", checked_in_full=True)
def unsqueeze(ctx: RuleContext) -> Results:
    tensor, given = ctx.input(0), attribute_or_input(ctx, "axes", 1)
    if (axes := numbers(given)) is not None:
        return [reshaping.unsqueeze(tensor, axes)]
    rank = None if given is None or tensor.rank is None else tensor.rank + len(given)
    return [TensorType(tensor.dtype, unknown_shape(rank))]


@define("Transpose", checked_in_full=True)
def _transpose(ctx: RuleContext) -> Results:
    order = ctx.integers("perm") or None
    result = reshaping.transpose(ctx.input(0), order)
    if rank := result.rank:
        ctx.geometry = Geometry(permutation=tuple(axis % rank for axis in order or range(rank)[::-1]))
    return [result]


@define("Expand")
def _expand(ctx: RuleContext) -> Results:
    target = dims_of(ctx.input(1))
    require_sizes(target)
    result = expand(ctx.input(0), target)
    for size, wanted in zip((ctx.input(0).shape or ())[::-1], (target or ())[::-1], strict=False):
        if isinstance(wanted, int) and wanted > 1:
            report_fixed(ctx, size, wanted, 0, 1, broadcasts=True)
    return [sized_by_data(ctx, result, 1)]


def _divided(tensor: TensorType, axis: int, size: Dim, by: int) -> Dim:
    if not require(MultipleOf(size, by)):
        raise mismatch(f"Axis {axis} of {described(0, tensor)} is {show_dim(size)}, which does not divide by {by}.", 0)
    return floor_divide(size, by)


@define("DepthToSpace", choices={"mode": one_of("DCR CRD")})
def _depth_to_space(ctx: RuleContext) -> Results:
    tensor, block = ctx.input(0), ctx.positive("blocksize")
    batch, channels, sizes = image_parts(tensor, 2)
    depth = _divided(tensor, 1, channels, block * block)
    return [image(tensor.dtype, batch, depth, [multiply(size, block) for size in sizes])]


@define("SpaceToDepth", choices={"mode": one_of("DCR CRD")})
def _space_to_depth(ctx: RuleContext) -> Results:
    tensor, block = ctx.input(0), ctx.positive("blocksize")
    batch, channels, sizes = image_parts(tensor, 2)
    smaller = [_divided(tensor, axis, size, block) for axis, size in enumerate(sizes, 2)]
    return [image(tensor.dtype, batch, multiply(channels, block, block), smaller)]


define("Flatten", lambda ctx: reshaping.flatten(ctx.input(0), ctx.integer("axis", 1)))
