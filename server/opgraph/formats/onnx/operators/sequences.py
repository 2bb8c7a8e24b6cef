"""Sequences and optionals."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, operand
from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.checking import check_flags
from opgraph.formats.onnx.operators.reading import element_type
from opgraph.graph.dimensions import Dim, add, ceil_divide, differ, modulo, multiply, show_dim, subtract
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.shapes import assembling
from opgraph.shapes.axes import mismatch, normal_axis, require_any_shape, resized
from opgraph.shapes.creation import scalar
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.joining import join
from opgraph.shapes.requirements import AtLeast, require
from opgraph.shapes.reshaping import squeeze, unsqueeze
from opgraph.shapes.tensors import as_dim, dims_of, like, scalar_of
from opgraph.text.names import counted


def _sequence(items: Sequence[TensorType], dtype: str | None = None) -> TensorType:
    common = functools.reduce(join, items) if items else TensorType(dtype)
    kept = tuple(items) if len(items) <= limits.TRACKED_ELEMENTS else None
    return _sequence_of(common, len(items)).replace(items=kept)


def _sequence_of(member: TensorType, length: Dim = None) -> TensorType:
    return like(member).replace(container=("seq",), length=length)


def _position(ctx: RuleContext, at: int, *, past_end: bool = False) -> int | None:
    """Checks a position in the first input, and counts it from the start. One that is left out is the last."""
    count = ctx.input(0).length
    if count == 0 and not past_end:
        raise mismatch(f"{operand(0)} is an empty sequence, so {ctx.name} finds no tensor in it.", 0)
    with ctx.tolerated():
        require_any_shape(ctx.input(at), [(), (1,)], at, "to be a position in a sequence")
    last = count if past_end else subtract(count, 1)
    position = scalar_of(ctx.input(at)) if ctx.has_input(at) else last
    if not isinstance(position, int):
        return None
    if not require(AtLeast(last, position), AtLeast(count, -position)):
        held = counted(count, "tensor") if isinstance(count, int) else f"{show_dim(count)} tensors"
        raise mismatch(f"Position {position} is out of range for {operand(0)}, which has {held}.", 0)
    if position >= 0:
        return position
    return position + count if isinstance(count, int) else None


@define("SequenceAt")
def _at(ctx: RuleContext) -> Results:
    sequence, position = ctx.input(0), _position(ctx, 1)
    if sequence.items is not None and position is not None:
        return [sequence.items[position]]
    return [like(sequence)]


@define("SequenceInsert")
def _insert(ctx: RuleContext) -> Results:
    sequence, tensor = ctx.input(0), ctx.input(1)
    if sequence.dtype and tensor.dtype and sequence.dtype != tensor.dtype:
        advice = " SequenceEmpty gives float32 unless it has a 'dtype'." if sequence.items == () else ""
        message = f"{operand(1)} is {tensor.dtype}, but {operand(0)} is a sequence of {sequence.dtype}.{advice}"
        raise ShapeError(message, codes.TYPE_MISMATCH, Part("input", 1))
    items, position = sequence.items, _position(ctx, 2, past_end=True)
    if items is not None and position is not None:
        return [_sequence([*items[:position], tensor, *items[position:]])]
    return [_sequence_of(tensor if items == () else join(like(sequence), tensor), add(sequence.length, 1))]


@define("SequenceErase")
def _erase(ctx: RuleContext) -> Results:
    sequence = ctx.input(0)
    items, position = sequence.items, _position(ctx, 1)
    if items is not None and position is not None:
        return [_sequence([*items[:position], *items[position + 1 :]], sequence.dtype)]
    return [_sequence_of(sequence, subtract(sequence.length, 1))]


@define("SplitToSequence")
def _split(ctx: RuleContext) -> Results:
    tensor, split = ctx.input(0), ctx.input(1)
    with ctx.tolerated():
        require_any_shape(split, [(), (None,)], 1, "to give the size of every part, or of each")
    each: Dim = 1
    if ctx.has_input(1):
        each = as_dim(scalar_of(split)) if split.rank == 0 else None
    if not require(AtLeast(each, 1)):
        raise mismatch(f"{operand(1)} is {show_dim(each)}, but a part's size must be at least 1.", 1)
    if tensor.shape is None:
        return [_sequence_of(tensor)]
    axis = normal_axis(ctx.integer("axis", 0), tensor)
    size = tensor.shape[axis]
    sizes = dims_of(split) if split.rank == 1 else _chunks(size, each)
    if sizes is None:
        parts = [resized(tensor, {axis: each if modulo(size, each) == 0 else None})]
    else:
        parts = assembling.split(tensor, axis, sizes)
    if not ctx.integer("keepdims", 1):
        if not ctx.has_input(1):
            parts = [squeeze(part, [axis]) for part in parts]
        elif split.rank != 1 and not differ(each, 1):
            # The specification then keeps the axis. onnxruntime drops it, and PyTorch's `unbind` relies on that.
            parts = [TensorType(tensor.dtype) for _ in parts]
    return [_sequence_of(parts[0], ceil_divide(size, each)) if sizes is None else _sequence(parts, tensor.dtype)]


def _chunks(size: Dim, each: Dim) -> list[Dim] | None:
    """Gives the sizes of parts of size `each` and of a shorter last one, if their number is known."""
    count = ceil_divide(size, each)
    if not isinstance(count, int) or not 0 < count <= limits.TRACKED_ELEMENTS:
        return None
    return [*[each] * (count - 1), subtract(size, multiply(each, count - 1))]


@define("ConcatFromSequence")
def _concat(ctx: RuleContext) -> Results:
    sequence, axis, stacked = ctx.input(0), ctx.integer("axis"), ctx.attribute("new_axis")
    check_flags(ctx, "new_axis")
    if sequence.length == 0:
        raise mismatch(f"{operand(0)} is an empty sequence, so there is nothing to join.", 0)
    if sequence.items:
        return [(assembling.stack if stacked else assembling.concat)(sequence.items, axis, [0] * len(sequence.items))]
    member = unsqueeze(like(sequence), [axis]) if stacked else like(sequence)
    if member.shape is None:
        return [member]
    axis = normal_axis(axis, member)
    size = multiply(member.shape[axis], sequence.length)
    return [resized(member, {axis: ctx.fresh() if size is None else size})]


@define("Optional")
def _optional(ctx: RuleContext) -> Results:
    """`items` holds the element, or nothing, where that is known."""
    if not ctx.has_input(0) and ctx.attribute("type") is None:
        raise ShapeError("Without an input, Optional needs the attribute 'type'.", codes.BAD_ATTRIBUTE)
    content = ctx.input(0) if ctx.has_input(0) else ctx.attribute("type", UNKNOWN)
    items = (content,) if ctx.has_input(0) else ()
    return [like(content).replace(container=("optional", *content.container), items=items)]


@define("OptionalHasElement")
def _has_element(ctx: RuleContext) -> Results:
    given = ctx.input(0)
    if not ctx.has_input(0):
        return [scalar(0, "bool")]
    if given.container[:1] == ("optional",):
        return [scalar(None if given.items is None else len(given.items), "bool")]
    return [scalar(1 if given.dtype else None, "bool")]


@define("OptionalGetElement")
def _get_element(ctx: RuleContext) -> Results:
    given = ctx.input(0)
    if given.container[:1] != ("optional",):
        return [given]
    if given.items == ():
        raise mismatch(f"{operand(0)} is an empty optional, so it has no element to get.", 0)
    return [given.items[0] if given.items else given.replace(container=given.container[1:], items=None)]


define("SequenceConstruct", lambda ctx: _sequence(ctx.operands))
define("SequenceEmpty", lambda ctx: _sequence((), element_type(ctx, "dtype", "float32")))
define("SequenceLength", lambda ctx: scalar(ctx.input(0).length))
