"""Operators that rearrange axes."""

from __future__ import annotations

from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.checking import check_flags, require_vector
from opgraph.formats.onnx.operators.reading import attribute_or_input, is_given, numbers, opset, sized_by_data
from opgraph.graph.dimensions import Dim, Expr, add, floor_divide, minimum, multiply, show_dim, subtract
from opgraph.graph.types import TensorType, show_shape
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.fixed_axes import report_fixed, report_reshape
from opgraph.operators.table import one_of
from opgraph.shapes import reshaping
from opgraph.shapes.axes import described, mismatch, normal_axis, unknown_shape
from opgraph.shapes.creation import require_sizes
from opgraph.shapes.elementwise import expand
from opgraph.shapes.errors import ShapeError, bad_attribute
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.requirements import AtLeast, MultipleOf, add_condition, assume, require
from opgraph.shapes.tensors import dims_of
from opgraph.shapes.windows import image, image_parts


@define("Reshape")
def _reshape(ctx: RuleContext) -> Results:
    tensor, target = ctx.input(0), attribute_or_input(ctx, "shape", 1)
    if ctx.has_input(1):
        ctx.with_rank(1, 1)
    check_flags(ctx, "allowzero")
    if target is not None:
        copies = ctx.attribute("allowzero") != 1
        target = tuple(_target_size(tensor, target, axis, copies) for axis in range(len(target)))
    result = reshaping.reshape(tensor, target)
    if ctx.has_input(1):
        report_reshape(ctx, target, result)
    return [sized_by_data(ctx, result, 1)]


def _target_size(tensor: TensorType, target: tuple[Dim, ...], axis: int, copies: bool) -> Dim:
    """Gives the size that an entry of the target stands for. If `copies` is true, a 0 stands for the input's size."""
    entry = target[axis]
    if entry == 0 and copies:
        return _copied(tensor, target, axis)
    if not isinstance(entry, Expr) or assume(entry, int(copies)):
        return entry
    if not assume(entry, 0) or tensor.shape is None:
        return None
    if axis >= len(tensor.shape):
        add_condition(AtLeast(entry, 1))
        return entry
    own = tensor.shape[axis]
    return entry if entry == own else add(entry, multiply(own, subtract(1, minimum(entry, 1))))


def _copied(tensor: TensorType, target: tuple[Dim, ...], axis: int) -> Dim:
    if tensor.shape is not None and axis >= len(tensor.shape):
        raise ShapeError(
            f"Cannot reshape {described(0, tensor)} to {show_shape(target)}: a 0 copies the input's size, "
            f"and it has no axis {axis}."
        )
    return tensor.shape[axis] if tensor.shape else None


@define("Squeeze")
def _squeeze(ctx: RuleContext) -> Results:
    tensor, given = ctx.input(0), attribute_or_input(ctx, "axes", 1)
    require_vector(ctx, 1, "axes")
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


@define("Unsqueeze")
def unsqueeze(ctx: RuleContext) -> Results:
    tensor, given = ctx.input(0), attribute_or_input(ctx, "axes", 1)
    if ctx.input(1).rank != 0:
        require_vector(ctx, 1, "axes")
    if (axes := numbers(given)) is not None:
        return [reshaping.unsqueeze(tensor, axes)]
    rank = None if given is None or tensor.rank is None else tensor.rank + len(given)
    return [TensorType(tensor.dtype, unknown_shape(rank))]


@define("Transpose")
def _transpose(ctx: RuleContext) -> Results:
    order = ctx.integers("perm") or None
    result = reshaping.transpose(ctx.input(0), order)
    if order and min(order) < 0:
        ctx.tolerate(bad_attribute("perm", f"is {show_shape(order)}, but its axes cannot count from the end"))
    if rank := result.rank:
        ctx.geometry = Geometry(permutation=tuple(axis % rank for axis in order or range(rank)[::-1]))
    return [result]


@define("Expand")
def _expand(ctx: RuleContext) -> Results:
    target = dims_of(ctx.input(1))
    with ctx.tolerated():
        require_vector(ctx, 1, "shape")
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


@define("Flatten")
def _flatten(ctx: RuleContext) -> Results:
    axis = ctx.integer("axis", 1)
    result = reshaping.flatten(ctx.input(0), axis)
    if axis < 0 and opset(ctx) < 11:
        ctx.tolerate(bad_attribute("axis", "can be negative only from opset 11"))
    return [result]
