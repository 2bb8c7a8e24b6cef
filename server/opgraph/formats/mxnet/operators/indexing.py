"""Slicing and gathering."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import zip_longest

from opgraph.formats.mxnet.operators.site import Rules, Site
from opgraph.graph.dimensions import less, multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.shapes.axes import described, mismatch, normal_axis, require_rank, resized, with_rank
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.indexing import END, Cut, gather, slice_axes, slice_geometry
from opgraph.shapes.tensors import like, tensor_of

rule = Rules()


def _cut(begin: int | None, end: int | None, step: int | None) -> Cut:
    first, last = (0, END) if (step or 1) > 0 else (END, -END)
    return Cut(first if begin is None else begin, last if end is None else end, step or 1)


def _sliced(site: Site, cuts: Mapping[int, Cut]) -> TensorType:
    site.app.geometry = slice_geometry(site[0], cuts)
    result = slice_axes(like(site[0]), cuts)
    # Classic MXNet has no empty tensors: it takes a size of 0 for an unknown one.
    return resized(result, {axis: None for axis, size in enumerate(result.shape or ()) if size == 0})


@rule("slice")
def sliced(site: Site) -> TensorType:
    begin, end, step = (site.attribute(name) for name in ("begin", "end", "step"))
    if len(begin) != len(end):
        raise site.refusal("end", f"must have as many numbers as 'begin', {len(begin)}, not {len(end)}")
    require_rank(site[0], len(begin))
    cuts = {axis: _cut(*bounds) for axis, bounds in enumerate(zip_longest(begin, end, step[: len(begin)]))}
    if any(cut.stop == -1 and less(cut.step, 0) for cut in cuts.values()):
        # Releases differ on whether that is the last element, or the place before the first.
        raise UndecidedError
    return _sliced(site, cuts)


@rule("slice_axis")
def slice_axis(site: Site) -> TensorType:
    axis, begin, end = normal_axis(site.attribute("axis"), site[0]), site.attribute("begin"), site.attribute("end")
    if less(size := site.shape(0)[axis], end):
        raise ShapeError(f"'end' is {end}, but axis {axis} of {described(0, site[0])} has only {show_dim(size)}.")
    # Early releases wrote an open end as 0.
    return _sliced(site, {axis: _cut(begin, end or None, 1)})


@rule("slice_like")
def slice_like(site: Site) -> TensorType:
    data, model = site.shape(0), site.shape(1)
    axes = [normal_axis(axis, site[0]) for axis in site.numbers("axes")] or range(len(with_rank(site[1], len(data), 1)))
    require_rank(site[1], max(axes, default=-1) + 1, 1)
    for axis in axes:
        if less(data[axis], model[axis]):
            raise mismatch(f"Cannot cut {described(0, site[0])} to {described(1, site[1])}: axis {axis} is shorter.", 1)
    return resized(site[0], {axis: model[axis] for axis in axes})


@rule("take")
def take(site: Site) -> TensorType:
    """Indices out of range are clipped or wrapped."""
    return gather(like(site[0]), like(site[1]), site.attribute("axis"))


@rule("batch_take")
def batch_take(site: Site) -> TensorType:
    return TensorType(site[0].dtype, site[1].shape)


@rule("gather_nd")
def gather_nd(site: Site) -> TensorType:
    """The first axis of the indices holds coordinates."""
    depth, *places = site.shape(1) or (None,)
    if not isinstance(depth, int):
        raise UndecidedError
    require_rank(site[0], depth)
    return site.without_scalars(tensor_of(site[0].dtype, (*places, *site.shape(0)[depth:])))


@rule("scatter_nd")
def scatter_nd(site: Site) -> TensorType:
    return tensor_of(site[0].dtype, site.numbers("shape"))


@rule("one_hot")
def one_hot(site: Site) -> TensorType:
    return tensor_of(site.attribute("dtype"), site[0].shape and (*site[0].shape, site.attribute("depth")))


@rule("_contrib_boolean_mask")
def boolean_mask(site: Site) -> TensorType:
    return resized(site[0], {0: site.app.fresh()}) if site[1].rank == 1 and not site.attribute("axis") else TensorType()


@rule("_slice_assign _slice_assign_scalar _scatter_set_nd _contrib_index_copy")
def assigned(site: Site) -> TensorType:
    return like(site[0])


@rule("_np_cumsum")
def cumulative(site: Site) -> TensorType:
    return TensorType(
        site.attribute("dtype"), site[0].shape if site.attribute("axis") is not None else (multiply(*site.shape(0)),)
    )
