"""Operators that rearrange, join, cut, repeat and pad tensors."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.tensorflow.operators import define
from opgraph.formats.tensorflow.operators.reading import list_in, number_in, shaped, sizes_in
from opgraph.graph.dimensions import Dim, add, subtract
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.operators.fixed_axes import report_reshape
from opgraph.shapes import assembling, reshaping
from opgraph.shapes.axes import described, mismatch, normal_axes, normal_axis, unknown_shape, with_shape
from opgraph.shapes.elementwise import broadcast_elements, require_broadcastable_to
from opgraph.shapes.errors import known
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.indexing import END, Cut, slice_axes
from opgraph.shapes.requirements import AtLeast, combines, require
from opgraph.shapes.tensors import dims_of, ints_of, like, scalar_of, tensor_of


def _of_rank(rank: int | None) -> TensorType:
    return TensorType(None, unknown_shape(rank))


@define("Reshape")
def reshape(ctx: RuleContext) -> TensorType:
    tensor = ctx.input(0)
    target = list_in(ctx, 1)
    result = reshaping.reshape(tensor, target)
    report_reshape(ctx, target, result)
    if result.shape == tensor.shape and None not in (result.shape or (None,)):
        ctx.geometry = Geometry(inputs=(0,))
    return result


@define("ExpandDims")
def expand_dims(ctx: RuleContext) -> TensorType:
    axis = number_in(ctx, 1)
    return _of_rank(known(ctx.input(0).rank) + 1) if axis is None else reshaping.unsqueeze(ctx.input(0), [axis])


@define("Squeeze")
def squeeze(ctx: RuleContext) -> TensorType:
    return reshaping.squeeze(ctx.input(0), ctx.attribute("squeeze_dims") or None)


@define("Transpose ConjugateTranspose")
def transpose(ctx: RuleContext) -> TensorType:
    tensor = ctx.input(0)
    order = ints_of(ctx.input(1))
    if order is None:
        return _of_rank(tensor.rank if tensor.rank is not None else len(known(dims_of(ctx.input(1)))))
    if tensor.rank in (0, 1):
        return tensor
    result = reshaping.transpose(tensor, order)
    ctx.geometry = Geometry(inputs=(0,), permutation=tuple(axis % len(order) for axis in order))
    return result


@define("ReverseV2")
def reverse(ctx: RuleContext) -> TensorType:
    tensor = ctx.input(0)
    axes = ints_of(ctx.input(1))
    if axes is None or tensor.rank is None:
        return like(tensor)
    normal = tuple(normal_axes(axes, tensor))
    ctx.geometry = Geometry(inputs=(0,), along=normal)
    combines(*(ctx.shape(0)[axis] for axis in normal))
    return slice_axes(tensor, dict.fromkeys(normal, Cut(END, -END, -1))) if tensor.values else like(tensor)


@define("Concat ConcatV2")
def concat(ctx: RuleContext) -> TensorType:
    count = len(ctx.inputs) - 1
    if ctx.name == "Concat":
        at, axis = range(1, count + 1), number_in(ctx, 0)
    else:
        at, axis = range(count), number_in(ctx, count)
    tensors = [ctx.input(index) for index in at]
    if axis is None:
        return _of_rank(next((tensor.rank for tensor in tensors if tensor.rank), None))
    result = assembling.concat(tensors, axis, at)
    if result.rank:
        ctx.geometry = Geometry(inputs=tuple(at), along=(axis % result.rank,))
    elif axis in (0, -1, 3):
        # With no rank known, these are the batch or the channels of an image in either layout.
        ctx.geometry = Geometry(inputs=tuple(at), along=(axis % 4,))
    return result


@define("Pack")
def pack(ctx: RuleContext) -> TensorType:
    return assembling.stack(ctx.operands, ctx.attribute("axis"))


@define("Unpack")
def unpack(ctx: RuleContext) -> list[TensorType]:
    axis, count = normal_axis(ctx.attribute("axis"), ctx.input(0)), ctx.output_count
    return [reshaping.squeeze(part, [axis]) for part in assembling.split(ctx.input(0), axis, [1] * count)]


def _split_along(ctx: RuleContext, data: int, axis: int | None) -> int | None:
    if axis is not None:
        axis = normal_axis(axis, ctx.input(data), data)
        ctx.geometry = Geometry(inputs=(data,), along=(axis,))
    return axis


@define("Split")
def split(ctx: RuleContext) -> list[TensorType]:
    axis = _split_along(ctx, 1, number_in(ctx, 0))
    if axis is None:
        return [_of_rank(ctx.input(1).rank)] * ctx.output_count
    return assembling.split_evenly(ctx.input(1), axis, ctx.output_count, 1)


@define("SplitV")
def split_by_sizes(ctx: RuleContext) -> list[TensorType]:
    axis, count = _split_along(ctx, 0, number_in(ctx, 2)), ctx.output_count
    if axis is None:
        return [_of_rank(ctx.input(0).rank)] * count
    with_shape(ctx.input(1), (count,), 1, "to give a size for each part")
    sizes = list(sizes_in(ctx, 1, count))
    if sizes.count(-1) == 1:
        sizes[sizes.index(-1)] = subtract(ctx.shape(0)[axis], add(*sizes, 1))
    return assembling.split(ctx.input(0), axis, sizes)


@define("Tile")
def tile(ctx: RuleContext) -> TensorType:
    return assembling.tile(ctx.input(0), list_in(ctx, 1))


@define("BroadcastTo")
def broadcast_to(ctx: RuleContext) -> TensorType:
    shape = list_in(ctx, 1)
    require_broadcastable_to(ctx.input(0), 0, shape, "the shape")
    return tensor_of(ctx.result_dtype, shape, broadcast_elements(ctx.input(0), shape))


def pairs_in(ctx: RuleContext, index: int, count: int) -> Sequence[tuple[Dim, Dim]]:
    """Reads an input that has two amounts, before and after, for each of `count` axes."""
    reason = f"to give two amounts for each of {count} axes of {described(0, ctx.input(0))}"
    with_shape(ctx.input(index), (count, 2), index, reason)
    amounts = sizes_in(ctx, index, 2 * count)
    if not require(*(AtLeast(amount, 0) for amount in amounts)):
        raise mismatch(f"The amounts in {described(index, ctx.input(index))} cannot be negative.", index)
    return list(zip(amounts[::2], amounts[1::2], strict=True))


@define("Pad PadV2 MirrorPad")
def pad(ctx: RuleContext) -> TensorType:
    tensor = ctx.input(0)
    if tensor.rank is None:
        tensor = TensorType(tensor.dtype, known(unknown_shape(ctx.with_rank(1, 2)[0])))
    margins = pairs_in(ctx, 1, known(tensor.rank))
    offsets = tuple(before if isinstance(before, int) else None for before, _ in margins)
    ctx.geometry = Geometry(inputs=(0,), offsets=offsets)
    filler = {"Pad": 0, "PadV2": scalar_of(ctx.input(-1))}.get(ctx.name)
    return assembling.pad(tensor, dict(enumerate(margins)), filler)


@define("MirrorPadGrad")
def unpad(ctx: RuleContext) -> TensorType:
    margins = pairs_in(ctx, 1, known(ctx.input(0).rank))
    return shaped(*(subtract(size, add(*margin)) for size, margin in zip(ctx.shape(0), margins, strict=True)))
