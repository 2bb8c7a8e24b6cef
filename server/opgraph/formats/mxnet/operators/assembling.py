"""Joining tensors, cutting them into parts, repeating and padding them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from opgraph.formats.mxnet.operators import define
from opgraph.formats.mxnet.operators.reading import common_dtype, numbers, without_scalars
from opgraph.graph.dimensions import Dim, add, multiply, subtract
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.assembling import concat, pad, split, split_evenly, stack, tile
from opgraph.shapes.axes import normal_axis, resized
from opgraph.shapes.declarations import filled
from opgraph.shapes.errors import bad_attribute
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.reshaping import squeeze
from opgraph.shapes.tensors import like


@define("Concat _rnn_param_concat _npi_concatenate")
def concatenation(ctx: RuleContext) -> TensorType:
    axis = ctx.attribute("dim", ctx.attribute("axis"))
    if axis is None:
        return TensorType(None, (add(*(multiply(*ctx.shape(at)) for at in range(len(ctx.inputs)))),))
    result = concat([*map(like, ctx.operands)], axis)
    if result.shape is not None:
        axis = normal_axis(axis, result)
        ctx.geometry = Geometry(along=(axis,))
        _imply_parts(ctx, filled(result, TensorType(None, ctx.expected_shape())), axis)
    return result if ctx.name == "_npi_concatenate" else result.replace(dtype=common_dtype(ctx))


def _imply_parts(ctx: RuleContext, whole: TensorType, axis: int) -> None:
    """The first layer of a bidirectional RNN has two weights of unknown size, which are alike."""
    sizes = [tensor.shape[axis] if tensor.shape else None for tensor in ctx.operands]
    missing, left = sizes.count(None), subtract((whole.shape or ())[axis], add(*filter(None, sizes)))
    if missing == 2 and ctx.name == "_rnn_param_concat" and isinstance(left, int):
        left //= 2
    elif missing > 1:
        left = None
    share = None if isinstance(left, int) and left < 1 else left
    for at, size in enumerate(sizes):
        ctx.imply(at, resized(whole, {axis: share if size is None else size}).shape)


@define("stack _npi_stack")
def stacked(ctx: RuleContext) -> TensorType:
    return stack([*map(like, ctx.operands)], ctx.attribute("axis"))


@define("SliceChannel _split_v2")
def parts(ctx: RuleContext) -> Sequence[TensorType]:
    data = like(ctx.input(0))
    count = ctx.positive("num_outputs") if ctx.name == "SliceChannel" else ctx.attribute("sections")
    axis = normal_axis(ctx.attribute("axis"), data)
    if ctx.signature.outputs is None:
        return ()
    if count and ctx.name == "SliceChannel":
        results = split_evenly(data, axis, count)
    else:
        results = split(data, axis, _uneven_sizes(ctx, ctx.shape(0)[axis], count))
    ctx.geometry = Geometry(along=(axis,))
    if ctx.attribute("squeeze_axis"):
        ctx.geometry = None
        return [without_scalars(ctx, squeeze(result, [axis])) for result in results]
    if expected := next(filter(None, map(ctx.expected_shape, ctx.expected)), None):
        ctx.imply(0, [None if place == axis else size for place, size in enumerate(expected)])
    return results


def _uneven_sizes(ctx: RuleContext, size: Dim, count: int) -> list[Dim]:
    if count:
        # The first parts take what does not divide evenly.
        return [size // count + (part < size % count) if isinstance(size, int) else None for part in range(count)]
    starts: tuple[Dim, ...] = ctx.attribute("indices")
    return [subtract(end, start) if starts[0] == 0 else None for start, end in pairwise((*starts, size))]


@define("tile")
def tiled(ctx: RuleContext) -> TensorType:
    shape, repeats = ctx.shape(0), numbers(ctx, "reps")
    rank = max(len(shape), len(repeats))
    data = ctx.input(0).replace(shape=(1,) * (rank - len(shape)) + shape, values=None)
    return tile(data, (1,) * (rank - len(repeats)) + repeats)


@define("repeat")
def repeated(ctx: RuleContext) -> TensorType:
    shape, count = ctx.shape(0), ctx.attribute("repeats")
    if ctx.attribute("axis") is None:
        return TensorType(ctx.input(0).dtype, (multiply(*shape, count),))
    axis = normal_axis(ctx.attribute("axis"), ctx.input(0))
    return resized(ctx.input(0), {axis: multiply(shape[axis], count)})


@define("Pad")
def padded(ctx: RuleContext) -> TensorType:
    widths = numbers(ctx, "pad_width")
    rank = ctx.input(0).rank or len(widths) // 2
    if len(widths) != 2 * rank:
        raise bad_attribute(
            "pad_width", f"must have two numbers for each of the input's {rank} axes, not {len(widths)}"
        )
    ctx.geometry = Geometry(offsets=widths[::2])
    return pad(like(ctx.input(0)), dict(enumerate(zip(widths[::2], widths[1::2], strict=True))))
