"""Slicing and gathering."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import zip_longest

from opgraph.formats.mxnet.operators import define
from opgraph.formats.mxnet.operators.reading import numbers
from opgraph.graph.dimensions import less, multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import described, mismatch, normal_axis, require_rank, resized, same_size, with_rank
from opgraph.shapes.errors import ShapeError, UndecidedError, bad_attribute
from opgraph.shapes.indexing import END, Cut, gather, slice_axes, slice_geometry
from opgraph.shapes.requirements import AtLeast, require
from opgraph.shapes.tensors import like, tensor_of


def _cut(begin: int | None, end: int | None, step: int | None) -> Cut:
    first, last = (0, END) if (step or 1) > 0 else (END, -END)
    return Cut(first if begin is None else begin, last if end is None else end, step or 1)


def _sliced(ctx: RuleContext, cuts: Mapping[int, Cut]) -> TensorType:
    ctx.geometry = slice_geometry(ctx.input(0), cuts)
    result = slice_axes(like(ctx.input(0)), cuts)
    # Classic MXNet has no empty tensors: it takes a size of 0 for an unknown one.
    return resized(result, {axis: None for axis, size in enumerate(result.shape or ()) if size == 0})


@define("slice")
def sliced(ctx: RuleContext) -> TensorType:
    begin, end, step = (ctx.attribute(name) for name in ("begin", "end", "step"))
    if len(begin) != len(end):
        raise bad_attribute("end", f"must have as many numbers as 'begin', {len(begin)}, not {len(end)}")
    require_rank(ctx.input(0), len(begin))
    cuts = {axis: _cut(*bounds) for axis, bounds in enumerate(zip_longest(begin, end, step[: len(begin)]))}
    if any(cut.stop == -1 and less(cut.step, 0) for cut in cuts.values()):
        # Releases differ on whether that is the last element, or the place before the first.
        raise UndecidedError
    return _sliced(ctx, cuts)


@define("slice_axis")
def slice_axis(ctx: RuleContext) -> TensorType:
    axis, begin, end = normal_axis(ctx.attribute("axis"), ctx.input(0)), ctx.attribute("begin"), ctx.attribute("end")
    if not require(AtLeast((size := ctx.shape(0)[axis]), end)):
        raise ShapeError(f"'end' is {end}, but axis {axis} of {described(0, ctx.input(0))} has only {show_dim(size)}.")
    # Early releases wrote an open end as 0.
    return _sliced(ctx, {axis: _cut(begin, end or None, 1)})


@define("slice_like")
def slice_like(ctx: RuleContext) -> TensorType:
    data, model = ctx.shape(0), ctx.shape(1)
    axes = [normal_axis(axis, ctx.input(0)) for axis in numbers(ctx, "axes")] or range(
        len(with_rank(ctx.input(1), len(data), 1))
    )
    require_rank(ctx.input(1), max(axes, default=-1) + 1, 1)
    for axis in axes:
        if not require(AtLeast(data[axis], model[axis])):
            raise mismatch(
                f"Cannot cut {described(0, ctx.input(0))} to {described(1, ctx.input(1))}: axis {axis} is shorter.", 1
            )
    return resized(ctx.input(0), {axis: model[axis] for axis in axes})


@define("take")
def take(ctx: RuleContext) -> TensorType:
    """Indices out of range are clipped or wrapped."""
    return gather(like(ctx.input(0)), like(ctx.input(1)), ctx.attribute("axis"))


@define("batch_take")
def batch_take(ctx: RuleContext) -> TensorType:
    return TensorType(ctx.input(0).dtype, ctx.input(1).shape)


@define("gather_nd")
def gather_nd(ctx: RuleContext) -> TensorType:
    """The first axis of the indices holds coordinates."""
    require_rank(ctx.input(1), 2, 1)
    depth, *places = ctx.shape(1)
    if not isinstance(depth, int):
        raise UndecidedError
    require_rank(ctx.input(0), depth)
    return tensor_of(ctx.input(0).dtype, (*places, *ctx.shape(0)[depth:]))


@define("scatter_nd")
def scatter_nd(ctx: RuleContext) -> TensorType:
    return tensor_of(ctx.input(0).dtype, numbers(ctx, "shape"))


@define("one_hot")
def one_hot(ctx: RuleContext) -> TensorType:
    indices = ctx.input(0).shape
    return tensor_of(ctx.attribute("dtype"), indices and (*indices, ctx.attribute("depth")))


@define("_contrib_boolean_mask")
def boolean_mask(ctx: RuleContext) -> TensorType:
    if ctx.input(1).rank != 1 or ctx.attribute("axis"):
        return TensorType()
    same_size(ctx.input(0), 0, ctx.input(1), 0)
    return resized(ctx.input(0), {0: ctx.fresh()})


@define("_slice_assign _slice_assign_scalar _scatter_set_nd _contrib_index_copy")
def assigned(ctx: RuleContext) -> TensorType:
    return like(ctx.input(0))


@define("_np_cumsum")
def cumulative(ctx: RuleContext) -> TensorType:
    return TensorType(
        ctx.attribute("dtype"), ctx.input(0).shape if ctx.attribute("axis") is not None else (multiply(*ctx.shape(0)),)
    )
