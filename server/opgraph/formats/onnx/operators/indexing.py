"""Slicing, gathering, scattering, and selections whose size depends on the data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import operand
from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.checking import (
    check_flags,
    check_fraction,
    require_between,
    require_one_element,
    require_scalar,
    require_vector,
)
from opgraph.formats.onnx.operators.reading import attribute_or_input, is_given, numbers, opset, sized_by_data
from opgraph.graph.dimensions import (
    Dim,
    at_least,
    differ,
    less,
    maximum,
    multiply,
    show_dim,
    subtract,
)
from opgraph.graph.types import Element, Shape, TensorType, show_shape
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.fixed_axes import report_fixed_shape, report_picked_sample
from opgraph.operators.table import one_of
from opgraph.shapes import elements, indexing
from opgraph.shapes.axes import (
    described,
    mismatch,
    normal_axes,
    normal_axis,
    require_rank,
    resized,
    with_rank,
    with_shape,
)
from opgraph.shapes.creation import require_sizes
from opgraph.shapes.errors import ShapeError, bad_attribute, known
from opgraph.shapes.indexing import END, Cut
from opgraph.shapes.progressions import extremes, uniform_element, with_progression
from opgraph.shapes.requirements import AtLeast, MultipleOf, can_hold, combines, require
from opgraph.shapes.tensors import as_dim, elements_of, ints_of, like, scalar_of, tensor_of

_REDUCTIONS = one_of("none add mul max:18 min:18 mean:29", enforced=False)


@define("Slice")
def _slice(ctx: RuleContext) -> Results:
    tensor, lists = ctx.input(0), {}
    for index, name in enumerate(("starts", "ends", "axes", "steps"), 1):
        require_vector(ctx, index, name)
        lists[name] = attribute_or_input(ctx, name, index)
        if lists[name] == () and lists["starts"] and index > 2 and ctx.has_input(index):
            ctx.tolerate(mismatch(f"The {name} {operand(index)} are empty. Leave that input out.", index))
    if tensor.shape is None:
        return [TensorType(tensor.dtype)]
    known = {name: dims for name, dims in lists.items() if dims is not None and (dims or name in ("starts", "ends"))}
    if len({len(dims) for dims in known.values()}) > 1:
        shown = ", ".join(f"{name} {show_shape(dims)}" for name, dims in known.items())
        raise ShapeError(f"The lists of a slice must be equally long, but these are {shown}.")
    count = next(map(len, known.values()), None)
    axes = None if count is None else list(range(count))
    if is_given(ctx, "axes", 3) and lists["axes"] != ():
        axes = numbers(lists["axes"])
    if axes is None:
        return [sized_by_data(ctx, resized(tensor, dict.fromkeys(range(len(tensor.shape)))), 1, 2, 3)]
    axes, unknown = normal_axes(axes, tensor), (None,) * len(axes)
    steps = known.get("steps", unknown if ctx.has_input(4) and lists["steps"] is None else (1,) * len(axes))
    bounds = zip(axes, known.get("starts", unknown), known.get("ends", unknown), steps, strict=True)
    cuts = {axis: _cut(tensor.shape[axis], start, stop, step) for axis, start, stop, step in bounds}
    ctx.geometry = indexing.slice_geometry(tensor, cuts)
    for axis, cut in cuts.items():
        if len(cuts) == 1 and ctx.has_input(1) and isinstance(cut.start, int) and cut.stop == cut.start + 1:
            report_picked_sample(ctx, axis, cut.start)
    return [sized_by_data(ctx, indexing.slice_axes(tensor, cuts), 1, 2, 4, axes=axes)]


def _cut(size: Dim, start: Dim, stop: Dim, step: Dim) -> Cut:
    if not less(step, 0):
        return Cut(start, stop, step)
    # Going backwards, onnxruntime reads the largest integer as "to the front", and the specification as "nothing".
    if at_least(stop, END):
        return Cut(start, None, step)
    # Unlike Python, ONNX moves a start that lies before the first element onto it.
    if not at_least(start, -1):
        start = maximum(indexing.position_of(start, size), 0)
    return Cut(start, stop, step)


@define("Gather")
def _gather(ctx: RuleContext) -> Results:
    axis = ctx.integer("axis", 0)
    result = indexing.gather(ctx.input(0), ctx.input(1), axis)
    report_picked_sample(ctx, axis, scalar_of(ctx.input(1)))
    return [result]


@define("GatherElements")
def _gather_elements(ctx: RuleContext) -> Results:
    tensor, indices = ctx.input(0), ctx.input(1)
    if tensor.rank is None:
        return [TensorType(tensor.dtype, indices.shape)]
    shape = _element_indices(ctx, tensor.rank)
    if tensor.rank == indices.rank == 1:
        return [indexing.gather(tensor, indices)]
    return [TensorType(tensor.dtype, shape, roles=tensor.roles)]


def _element_indices(ctx: RuleContext, rank: int) -> Shape:
    """Gives the shape of indices that pick along one axis. On every other axis, an index's own position is used."""
    tensor, indices = ctx.input(0), ctx.input(1)
    along, shape = normal_axis(ctx.integer("axis", 0), tensor), with_rank(indices, rank, 1)
    for axis, (size, needed) in enumerate(zip(tensor.shape or (), shape, strict=True)):
        if axis != along and not require(AtLeast(size, needed)):
            raise mismatch(
                f"The indices {described(1, indices)} are longer than {described(0, tensor)} on axis {axis}, "
                f"which only axis {along} may be.",
                1,
            )
    indexing.require_indices(tensor, along, extremes(indices), shape)
    return shape


@define("GatherND")
def gather_nd(ctx: RuleContext) -> Results:
    tensor, indices, batch_axes = ctx.input(0), ctx.input(1), ctx.integer("batch_dims", 0)
    if batch_axes < 0:
        ctx.tolerate(bad_attribute("batch_dims", f"cannot be negative, as {batch_axes} is"))
        return [TensorType(tensor.dtype)]
    with ctx.tolerated():
        require_rank(tensor, 1)
    if tensor.shape and indices.shape and batch_axes < min(len(tensor.shape), len(indices.shape)):
        # onnxruntime only needs to share the index tuples out evenly among the batches.
        batches, tuples = multiply(*tensor.shape[:batch_axes]), multiply(*indices.shape[:-1])
        own = indices.shape[:batch_axes]
        if any(map(differ, tensor.shape, own)) and can_hold(MultipleOf(tuples, batches)):
            with ctx.tolerated():
                indexing.gather_nd(tensor, indices, batch_axes)
            tensor = resized(tensor, dict(enumerate(own)))
    result = indexing.gather_nd(tensor, indices, batch_axes)
    if indices.shape and indices.shape[-1] == 0:
        ctx.tolerate(mismatch(f"The last axis of {described(1, indices)} holds coordinates, so it cannot be empty.", 1))
    _check_coordinates(ctx, batch_axes)
    return [result]


def _check_coordinates(ctx: RuleContext, first_axis: int) -> None:
    """The last axis of the indices has a coordinate for each of the data's axes from `first_axis` on."""
    indices = ctx.input(1)
    if not indices.shape or not isinstance(depth := indices.shape[-1], int):
        return
    columns: Sequence[Iterable[Element]] = ()
    if indices.values:
        columns = [indices.values[offset::depth] for offset in range(depth)]
    elif depth == 1:
        columns = [extremes(indices)]
    elif indices.extremes and len(indices.extremes) == depth:
        columns = indices.extremes
    for axis, column in enumerate(columns, first_axis):
        indexing.require_indices(ctx.input(0), axis, column, indices.shape)


@define("Scatter", successor="ScatterElements")
@define("ScatterElements", choices={"reduction": _REDUCTIONS})
def _scatter_elements(ctx: RuleContext) -> Results:
    tensor, indices = ctx.input(0), ctx.input(1)
    if tensor.rank is not None:
        with_shape(ctx.input(2), _element_indices(ctx, tensor.rank), 2, f"to go with {described(1, indices)}")
    return [_scattered(ctx)]


@define("ScatterND", choices={"reduction": _REDUCTIONS})
def _scatter_nd(ctx: RuleContext) -> Results:
    tensor, indices = ctx.input(0), ctx.input(1)
    if (needed := indexing.gather_nd(tensor, indices).shape) is not None:
        with_shape(ctx.input(2), needed, 2, f"to go into {described(0, tensor)} at {described(1, indices)}")
        report_fixed_shape(ctx, needed, 1, 2)
        _check_coordinates(ctx, 0)
    return [_scattered(ctx)]


def _scattered(ctx: RuleContext) -> TensorType:
    """Gives a scatter's result, with a vector's values. Exporters assign to one entry of a shape this way."""
    tensor, positions, updates = ctx.input(0), ints_of(ctx.input(1)), elements_of(ctx.input(2))
    values = list(elements_of(tensor) or ())
    if tensor.rank != 1 or positions is None or updates is None or ctx.attribute("reduction", "none") != "none":
        return like(tensor)
    for position, update in zip(positions, updates, strict=False):
        if not -len(values) <= position < len(values):
            return like(tensor)
        values[position] = update
    return tensor_of(tensor.dtype, tensor.shape, values)


@define("TopK")
def _top_k(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    with ctx.tolerated():
        require_one_element(ctx, 1, "count")
        require_vector(ctx, 1, "count")
    if tensor.shape is None:
        return [TensorType(tensor.dtype), TensorType("int64")]
    axis = normal_axis(ctx.integer("axis", -1), tensor)
    count = as_dim(scalar_of(ctx.input(1))) if ctx.has_input(1) else ctx.integer("k")
    if not require(AtLeast(tensor.shape[axis], count), AtLeast(count, 0)):
        raise ShapeError(f"Cannot take the top {show_dim(count)} along axis {axis} of {described(0, tensor)}.")
    combines(tensor.shape[axis])
    if count == 0:
        ctx.tolerate(ShapeError("TopK must take at least 1 element, not 0."))
    values = sized_by_data(ctx, resized(tensor, {axis: count}), 1, axes=[axis])
    return [values, like(values, "int64")]


@define("OneHot")
def _one_hot(ctx: RuleContext) -> Results:
    indices, dtype = ctx.input(0), ctx.input(2).dtype
    require_scalar(ctx, 1, "depth", or_vector=True)
    with ctx.tolerated(when=ctx.input(2).rank != 1):
        with_shape(ctx.input(2), [2], 2, "(off, on)")
    with ctx.tolerated():
        require_rank(indices, 1)
        if opset(ctx) < 11:
            require_between(ctx, 0, "indices", 0)
        if scalar_of(ctx.input(1)) == 0:
            raise mismatch(f"The depth {operand(1)} cannot be 0.", 1)
    if indices.shape is None:
        return [TensorType(dtype)]
    axis = normal_axis(ctx.integer("axis", -1), indices, added=1)
    depth = as_dim(elements.truncate(scalar_of(ctx.input(1))))
    require_sizes([depth])
    shape = (*indices.shape[:axis], depth, *indices.shape[axis:])
    return [sized_by_data(ctx, tensor_of(dtype, shape, _hot_values(ctx, depth, axis)), 1, axes=[axis])]


def _hot_values(ctx: RuleContext, depth: Dim, axis: int) -> Iterable[Element] | None:
    """Gives the values of a small OneHot. Exporters build the counts of a Tile this way."""
    positions, levels = ints_of(ctx.input(0)), ctx.input(2).values or ()
    if positions is None or not isinstance(depth, int) or axis != ctx.input(0).rank or len(levels) != 2:
        return None
    off, on = levels
    return (on if position in (i, i - depth) else off for position in positions for i in range(depth))


def _count_true(ctx: RuleContext, tensor: TensorType) -> Dim:
    values = tensor.values
    if values is not None and all(isinstance(value, int | float) for value in values):
        return sum(map(bool, values))
    if isinstance(element := uniform_element(tensor), int):
        return multiply(*tensor.shape or ()) if element else 0
    return 0 if 0 in (tensor.shape or ()) else ctx.fresh("count")


@define("NonZero")
def _non_zero(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    count = _count_true(ctx, tensor)
    found = [i for i, value in enumerate(tensor.values or ()) if value] if tensor.rank == 1 else None
    # Before there was Range, exporters counted by listing the places of ones.
    if tensor.progression and tensor.shape == (count,):
        return [with_progression(TensorType("int64", (1, count)), 0, 1)]
    # Runtimes disagree on whether a scalar has one coordinate or none.
    return [tensor_of("int64", (tensor.rank or None, count), found)]


def _flat(tensor: TensorType) -> TensorType:
    return TensorType(tensor.dtype, (None if tensor.shape is None else multiply(*tensor.shape),))


@define("Compress")
def _compress(ctx: RuleContext) -> Results:
    tensor, condition = ctx.input(0), ctx.input(1)
    with ctx.tolerated():
        require_rank(tensor, 1)
        require_vector(ctx, 1, "condition")
    if "axis" not in ctx.operation.by_name:
        tensor = _flat(tensor)
    if tensor.shape is None:
        return [TensorType(tensor.dtype)]
    axis = normal_axis(ctx.integer("axis", 0), tensor)
    # A condition longer than the axis is cut short.
    within = condition.values is not None and at_least(tensor.shape[axis], len(condition.values))
    return [resized(tensor, {axis: _count_true(ctx, condition) if within else ctx.fresh("count")})]


@define("Unique")
def _unique(ctx: RuleContext) -> Results:
    tensor, count = ctx.input(0), ctx.fresh("count")
    counts = TensorType("int64", (count,))
    if "axis" not in ctx.operation.by_name:
        tensor = _flat(tensor)
    if tensor.shape is None:
        return [TensorType(tensor.dtype), counts, TensorType("int64", (None,)), counts]
    axis = normal_axis(ctx.integer("axis", 0), tensor)
    return [resized(tensor, {axis: count}), counts, TensorType("int64", (tensor.shape[axis],)), counts]


@define("NonMaxSuppression")
def _non_max_suppression(ctx: RuleContext) -> Results:
    batch, boxes, _ = with_shape(ctx.input(0), (None, None, 4), 0, "(batch, boxes, corners)")
    with_shape(ctx.input(1), (batch, None, boxes), 1, f"to go with the boxes {described(0, ctx.input(0))}")
    check_flags(ctx, "center_point_box")
    check_fraction(ctx, 3, "overlap threshold", or_one=True)
    return [TensorType("int64", (ctx.fresh("selected"), 3))]


@define("Trilu")
def matrices(ctx: RuleContext) -> Results:
    require_rank(ctx.input(0), 2)
    with ctx.tolerated():
        require_scalar(ctx, 1, "diagonal", or_vector=True)
    return [like(ctx.input(0))]


@define("ReverseSequence")
def _reverse_sequence(ctx: RuleContext) -> Results:
    tensor, batch_axis, time_axis = ctx.input(0), ctx.integer("batch_axis", 1), ctx.integer("time_axis", 0)
    require_rank(tensor, 2)
    ctx.with_rank(1, 1)
    with ctx.tolerated():
        if {batch_axis, time_axis} != {0, 1}:
            fault = f"Of 'batch_axis' and 'time_axis', one must be 0 and the other 1, not {batch_axis} and {time_axis}."
            raise ShapeError(fault, codes.BAD_ATTRIBUTE)
        if tensor.shape:
            with_shape(ctx.input(1), [tensor.shape[batch_axis]], 1, f"for the batch of {described(0, tensor)}")
            require_between(ctx, 1, "lengths", 0, tensor.shape[time_axis])
    if tensor.shape and time_axis in (0, 1):
        combines(tensor.shape[time_axis])
    return [like(tensor)]


@define("TensorScatter", choices={"mode": one_of("linear circular")})
def _tensor_scatter(ctx: RuleContext) -> Results:
    cache, update = ctx.input(0), ctx.input(1)
    require_rank(cache, 2)
    if cache.shape is None:
        return [like(cache)]
    reason, sizes = f"to go into {described(0, cache)}", ctx.with_rank(1, len(cache.shape))
    with ctx.tolerated():
        axis = normal_axis(ctx.integer("axis", -2), cache)
        if axis == 0:
            raise bad_attribute("axis", "cannot be the batch axis, which is the first")
        with_shape(update, known(resized(cache, {axis: None}).shape), 1, reason)
        with_shape(ctx.input(2), cache.shape[:1], 2, reason)
        room = subtract(cache.shape[axis], sizes[axis])
        if not require(AtLeast(room, 0)):
            raise mismatch(f"{described(1, update)} is too long on axis {axis} {reason}.", 1)
        require_between(ctx, 2, "positions", 0, None if ctx.attribute("mode") == "circular" else room)
    return [like(cache)]
