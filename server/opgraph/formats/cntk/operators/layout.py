"""Operators that rearrange, cut, join or reduce static axes."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph import limits
from opgraph.diagnostics.problems import Part
from opgraph.formats.cntk.notation import BATCH_AXIS
from opgraph.formats.cntk.operators import define
from opgraph.formats.cntk.operators.dynamic_axes import (
    like_input,
    new_axes,
    over_the_minibatch,
    reduced,
    without_sequence,
)
from opgraph.formats.cntk.operators.reading import axes, number, numbers, wrong_attribute
from opgraph.formats.cntk.read.records import ALL_AXES, ALL_STATIC_AXES, END_AXIS, FREE, INFERRED
from opgraph.graph.dimensions import Dim, add, ceil_divide, subtract, symbol
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes import reshaping
from opgraph.shapes.assembling import pad as padded
from opgraph.shapes.axes import described, mismatch, normal_axis, require_rank, resized, roles_of
from opgraph.shapes.elementwise import broadcast
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.reductions import reduce
from opgraph.shapes.requirements import AtLeast, require


def _static_axes(ctx: RuleContext) -> list[int]:
    return [axis for axis in axes(ctx) if isinstance(axis, int)]


def _expand_to_rank(tensor: TensorType, rank: int) -> TensorType:
    """Adds axes of size 1 in front, because several operators accept an axis that the operand lacks."""
    if tensor.shape is None or rank > limits.RANK:
        raise UndecidedError
    missing = rank - len(tensor.shape)
    return TensorType(None, (1,) * missing + tensor.shape, roles=(None,) * missing + roles_of(tensor))


@define("TransposeAxes")
def transpose(ctx: RuleContext) -> TensorType:
    tensor = ctx.input(0)
    if ctx.attribute("axisVec") is None:
        pair = number(ctx, "axis1"), number(ctx, "axis2")
        tensor = _expand_to_rank(tensor, -min(pair))
        order = list(range(tensor.rank or 0))
        first, second = (normal_axis(axis, tensor) for axis in pair)
        order[first], order[second] = second, first
    else:
        listed = [normal_axis(axis, tensor) for axis in numbers(ctx, "axisVec")]
        order = [*range(len(ctx.shape(0)) - len(listed)), *listed]
    if tensor.rank == ctx.input(0).rank:
        ctx.geometry = Geometry(permutation=tuple(order))
    return reshaping.transpose(tensor, order)


@define("Reshape")
def reshape(ctx: RuleContext) -> TensorType:
    shape, new = ctx.shape(0), numbers(ctx, "newShape")
    begin, end = _boundary(ctx, "beginAxis", 0), _boundary(ctx, "endAxis", len(shape))
    target = [*shape[:begin], *(None if size == FREE else size for size in new), *shape[end:]]
    if INFERRED in new and None in target:
        return TensorType(None, tuple(None if size == INFERRED else size for size in target))
    return reshaping.reshape(ctx.input(0), target)


def _boundary(ctx: RuleContext, name: str, default: int) -> int:
    """Reads a position between axes, counted as NumPy's expand_dims does: -1 is after the last."""
    if ctx.attribute(name) is None:
        return default
    return 0 if ctx.attribute(name) == END_AXIS else normal_axis(number(ctx, name), ctx.input(0), added=1)


@define("Slice")
def slice_(ctx: RuleContext) -> TensorType:
    tensor, shape = ctx.input(0), ctx.shape(0)
    if ctx.attribute("axisVec") is None:
        cuts = [
            (number(ctx, "axis"), number(ctx, "beginIndex"), number(ctx, "endIndex"), number(ctx, "sliceStrides", 1))
        ]
    else:
        listed = numbers(ctx, "axisVec")
        steps = numbers(ctx, "sliceStridesVec", [1] * len(listed))
        cuts = list(zip(listed, numbers(ctx, "beginIndexVec"), numbers(ctx, "endIndexVec"), steps, strict=False))
    lengths: dict[int, Dim] = {}
    offsets: list[int | None] = [0] * len(shape)
    for given, begin, end, step in cuts:
        axis = normal_axis(given, tensor)
        start = begin if begin >= 0 else add(shape[axis], begin)
        stop = end if end > 0 else add(shape[axis], end)
        if not require(AtLeast(start, 0), AtLeast(stop, start), AtLeast(shape[axis], stop)):
            raise mismatch(f"The slice {begin}:{end or ''} does not fit on axis {axis} of {described(0, tensor)}.", 0)
        lengths[axis] = ceil_divide(subtract(stop, start), abs(step)) if step else None
        offsets[axis] = -start if isinstance(start, int) else None
    strided = tuple(normal_axis(axis, tensor) for axis, *_, step in cuts if step != 1)
    ctx.geometry = Geometry(offsets=tuple(offsets), along=strided)
    return resized(tensor, lengths)


@define("Splice", inputs="first more*")
def splice(ctx: RuleContext) -> TensorType:
    """The other axes are broadcast."""
    given = number(ctx, "axis")
    rank = max(-given, *(len(ctx.shape(index)) for index in range(len(ctx.inputs))))
    tensors = [_expand_to_rank(tensor, rank) for tensor in ctx.operands]
    axis = normal_axis(given, tensors[0])
    try:
        result = broadcast([resized(tensor, {axis: 1}) for tensor in tensors])
    except ShapeError as error:
        index = int(error.problem.where.key) if isinstance(error.problem.where, Part) else 0
        pair = f"{described(0, ctx.input(0))} and {described(index, ctx.input(index))}"
        raise mismatch(f"Cannot splice {pair} along axis {axis}: they differ on another axis.", index) from error
    ctx.geometry = Geometry(along=(axis,))
    return resized(result, {axis: add(*(tensor.shape[axis] for tensor in tensors if tensor.shape))})


@define("ReduceElements", dynamic_axes=reduced)
def reduce_elements(ctx: RuleContext) -> TensorType:
    tensor, keep = ctx.input(0), bool(ctx.attribute("reductionKeepDimensions", True))
    if {ALL_AXES, ALL_STATIC_AXES}.intersection(axes(ctx)):
        return reduce(tensor, None, keep)
    # CNTK ignores an axis that the operand lacks.
    reduced = [normal_axis(axis, tensor) for axis in _static_axes(ctx) if not keep or -axis <= len(ctx.shape(0))]
    if keep:
        ctx.geometry = Geometry(along=tuple(reduced))
    return reduce(tensor, reduced, keep)


@define("Squeeze")
def squeeze(ctx: RuleContext) -> TensorType:
    if ctx.attribute("axisVec") is not None or ctx.attribute("axis") is not None:
        return reshaping.squeeze(ctx.input(0), _static_axes(ctx))
    if None in ctx.shape(0):
        raise UndecidedError
    return reshaping.squeeze(ctx.input(0), [axis for axis, size in enumerate(ctx.shape(0)) if size == 1])


@define("Pad")
def pad(ctx: RuleContext) -> TensorType:
    head, foot = numbers(ctx, "paddingHead"), numbers(ctx, "paddingFoot")
    if not len(head) == len(foot) == len(ctx.shape(0)):
        raise wrong_attribute(ctx, "paddingHead", f"one amount for each axis of {described(0, ctx.input(0))}")
    ctx.geometry = Geometry(offsets=tuple(head))
    return padded(ctx.input(0), dict(enumerate(zip(head, foot, strict=True))))


@define("OneHotOp")
def one_hot(ctx: RuleContext) -> TensorType:
    axis = normal_axis(number(ctx, "onehotAxis"), ctx.input(0), added=1)
    return resized(reshaping.unsqueeze(ctx.input(0), [axis]), {axis: number(ctx, "numClass")})


@define("Gather", inputs="reference indices")
def gather(ctx: RuleContext) -> TensorType:
    require_rank(ctx.input(0), 1)
    return TensorType(None, ctx.shape(1) + ctx.shape(0)[1:])


@define("TopK", outputs="values indices")
def top_k(ctx: RuleContext) -> TensorType:
    """It always works along the last axis. For any other, CNTK transposes first."""
    return resized(ctx.input(0), {len(ctx.shape(0)) - 1: number(ctx, "numItems")})


@define("ToSequenceOp", inputs="x sequence_lengths?", dynamic_axes=new_axes)
@define("ToSequenceLikeOp", inputs="x dynamic_axes_like", dynamic_axes=like_input(1))
@define("ToBatchAxis", dynamic_axes=lambda ctx: (BATCH_AXIS,))
def without_first_axis(ctx: RuleContext) -> TensorType:
    require_rank(ctx.input(0), 1)
    return TensorType(None, ctx.shape(0)[1:])


@define("UnpackSequenceOp", outputs="values mask", dynamic_axes=without_sequence(0))
@define("UnpackBatchAxis", dynamic_axes=over_the_minibatch)
def unpack(ctx: RuleContext) -> Sequence[TensorType]:
    """The last dynamic axis becomes a static one. A sequence also gives its mask."""
    dynamic = ctx.input(0).dynamic_axes
    length = symbol(f"len({dynamic[-1]})", "unnamed") if dynamic else None
    return [TensorType(None, (length, *ctx.shape(0))), TensorType(None, (length,))][: len(ctx.outputs)]
