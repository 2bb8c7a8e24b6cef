"""Concat, Split, Tile and Pad."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import operand
from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.checking import check_not_empty, require_one_element, require_vector
from opgraph.formats.onnx.operators.reading import attribute_or_input, is_given, numbers, opset, sized_by_data
from opgraph.graph.dimensions import Dim, add, ceil_divide, multiply, subtract
from opgraph.graph.types import UNKNOWN, TensorType, show_shape
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.fixed_axes import report_fixed
from opgraph.operators.table import one_of
from opgraph.shapes import assembling
from opgraph.shapes.axes import described, mismatch, normal_axes, normal_axis, resized, unknown_shape
from opgraph.shapes.errors import ShapeError, bad_attribute
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.requirements import AtLeast, require
from opgraph.shapes.tensors import dims_of, ints_of, scalar_of
from opgraph.text.names import counted


def _adds_nothing(tensor: TensorType, axis: int) -> bool:
    shape = tensor.shape or ()
    return shape == (0,) or (-len(shape) <= axis < len(shape) and shape[axis] == 0)


def concatenated(ctx: RuleContext, at: Sequence[int]) -> TensorType:
    axis = ctx.integer("axis", 1)
    # onnxruntime ignores empty operands, such as the cache before a decoder's first step.
    every, tensors = at, {index: ctx.input(index) for index in at}
    at = [index for index in every if not _adds_nothing(tensors[index], axis)] or every
    result = UNKNOWN
    with ctx.tolerated(when=any(0 in (tensors[index].shape or ()) for index in at)):
        result = assembling.concat([tensors[index] for index in at], axis, at)
    if len(at) < len(every) and result.shape is not None:
        with ctx.tolerated():
            assembling.concat([tensors[index] for index in every], axis, every)
    if not result.shape:
        return result
    ctx.geometry = Geometry(along=(axis % len(result.shape),))
    shapes = [(index, shape) for index in at if (shape := tensors[index].shape)]
    for shared, fixed in enumerate(result.shape):
        if isinstance(fixed, int) and shared != axis % len(result.shape):
            cause = next(index for index, shape in shapes if shape[shared] == fixed)
            for index, shape in shapes:
                report_fixed(ctx, shape[shared], fixed, index, cause)
    return result


@define("Split")
def _split(ctx: RuleContext) -> Results:
    tensor, axis, count = ctx.input(0), ctx.integer("axis", 0), len(ctx.outputs)
    _check_split_operands(ctx)
    if tensor.shape is None:
        return [TensorType(tensor.dtype)] * count
    axis = normal_axis(axis, tensor)
    ctx.geometry = Geometry(inputs=(0,), along=(axis,))
    size, sizes = tensor.shape[axis], attribute_or_input(ctx, "split", 1)
    if is_given(ctx, "split", 1) and sizes != ():
        if sizes is not None and len(sizes) != count:
            raise ShapeError(f"The sizes {show_shape(sizes)} make {len(sizes)} parts, but there are {count} outputs.")
        parts = assembling.split(tensor, axis, sizes or [None] * count)
        if sizes and ctx.has_input(1) and numbers(sizes):
            report_fixed(ctx, size, add(*sizes), 0, 1)
        return [sized_by_data(ctx, part, 1, axes=[axis]) for part in parts]
    if "num_outputs" not in ctx.operation.by_name:
        return assembling.split_evenly(tensor, axis, count)
    if ctx.integer("num_outputs") != count:
        return [resized(tensor, {axis: None})] * count
    each = ceil_divide(size, count)
    last = subtract(size, multiply(each, count - 1))
    if not require(AtLeast(last, 0)):
        raise ShapeError(f"Axis {axis} of {described(0, tensor)} is too short to split into {count} parts.")
    return assembling.split(tensor, axis, [*[each] * (count - 1), last])


def _check_split_operands(ctx: RuleContext) -> None:
    require_vector(ctx, 1, "sizes")
    check_not_empty(ctx, "split")
    if ctx.input(1).shape == (0,):
        ctx.tolerate(mismatch(f"The sizes {operand(1)} are empty. Leave that input out.", 1))
    if "num_outputs" not in ctx.operation.by_name:
        if opset(ctx) >= 18 and not ctx.has_input(1):
            raise ShapeError("From opset 18, Split needs the input 'split' or 'num_outputs'.", codes.BAD_ATTRIBUTE)
    elif ctx.has_input(1):
        ctx.tolerate(bad_attribute("num_outputs", "cannot go with the input 'split'. Remove one of them"))
    elif (parts := ctx.integer("num_outputs")) != len(ctx.outputs):
        # onnx's reference drops the parts that have no output.
        with ctx.tolerated(when=not 0 < parts < len(ctx.outputs)):
            raise bad_attribute("num_outputs", f"is {parts}, but the node has {counted(len(ctx.outputs), 'output')}")


@define("Tile", until=6)
def _tile_along_axis(ctx: RuleContext) -> Results:
    return [TensorType(ctx.input(0).dtype, unknown_shape(ctx.input(0).rank))]


@define("Tile")
def _tile(ctx: RuleContext) -> Results:
    require_vector(ctx, 1, "counts")
    return [sized_by_data(ctx, assembling.tile(ctx.input(0), dims_of(ctx.input(1))), 1)]


@define("Pad", choices={"mode": one_of("constant reflect edge wrap:19")})
def pad(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    name = "paddings" if "paddings" in ctx.operation.by_name else "pads"
    amounts = attribute_or_input(ctx, name, 1)
    require_vector(ctx, 3, "axes")
    with ctx.tolerated():
        require_vector(ctx, 1, "padding")
        require_one_element(ctx, 2, "fill value")
    if tensor.shape is None:
        rank = len(amounts) // 2 if amounts and not ctx.has_input(3) else None
        return [TensorType(tensor.dtype, unknown_shape(rank))]
    given = ints_of(ctx.input(3)) if ctx.has_input(3) else range(len(tensor.shape))
    if given is None:
        return [sized_by_data(ctx, resized(tensor, dict.fromkeys(range(len(tensor.shape)))), 3)]
    axes = normal_axes(given, tensor)
    amounts = (None,) * 2 * len(axes) if amounts is None else amounts
    if len(amounts) != 2 * len(axes):
        fault = f"has {counted(len(amounts), 'number')}, but {len(axes)} axes of {described(0, tensor)} need two each"
        if ctx.has_input(1):
            raise ShapeError(f"The padding {show_shape(amounts)} {fault}.")
        raise bad_attribute(name, fault)
    margins = {axis: (amounts[i], amounts[i + len(axes)]) for i, axis in enumerate(axes)}
    fill = scalar_of(ctx.input(2)) if ctx.has_input(2) else ctx.attribute("value", 0)
    result = assembling.pad(tensor, margins, fill if ctx.attribute("mode", "constant") == "constant" else None)
    if ctx.attribute("mode") == "reflect":
        _check_reflection(ctx, margins)
    befores = (margins.get(axis, (0, 0))[0] for axis in range(len(tensor.shape)))
    ctx.geometry = Geometry(inputs=(0,), offsets=tuple(each if isinstance(each, int) else None for each in befores))
    return [sized_by_data(ctx, result, 1, axes=axes)]


def _check_reflection(ctx: RuleContext, margins: Mapping[int, tuple[Dim, Dim]]) -> None:
    """onnx's reference reflects as often as it takes, but onnxruntime refuses."""
    for axis, amounts in margins.items():
        size = ctx.shape(0)[axis]
        fitting = (AtLeast(size, add(amount, 1)) for amount in amounts if amount != 0)
        if not require(*fitting, unless_empty=ctx.shape(0)):
            fault = f"Padding of {show_shape(amounts)} must be shorter than the axis that it reflects"
            ctx.tolerate(ShapeError(f"{fault}, axis {axis} of {described(0, ctx.input(0))}."))


define("Concat", lambda ctx: concatenated(ctx, range(len(ctx.inputs))))
