"""Slicing and gathering."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import operand
from opgraph.graph.dimensions import (
    Dim,
    Expr,
    add,
    at_least,
    ceil_divide,
    grows,
    maximum,
    minimum,
    multiply,
    negate,
    show_dim,
    substitute,
    subtract,
    symbols_of,
)
from opgraph.graph.types import Element, Shape, TensorType
from opgraph.shapes.axes import described, mismatch, normal_axis, require_rank, roles_of, same_size
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.progressions import element_at, extremes, keep_fill_value, with_progression
from opgraph.shapes.requirements import AtLeast, assume, combines, require
from opgraph.shapes.tensors import as_dim, dims_of, take_elements, tensor_of, tracked_shape

# Exporters write "to the end" as the largest int32 or int64. No axis is taken to be that long.
END = 2**31 - 1


class Cut(NamedTuple):
    """A slice of one axis. Unlike in Python, None means unknown, and an open bound is END or -END."""

    start: Dim = 0
    stop: Dim = END
    step: Dim = 1


def position_of(index: Dim, size: Dim) -> Dim:
    """Counts an index from the front. An axis that is indexed by its own size is assumed not to be empty."""
    if at_least(index, 0, nonempty=True):
        return index
    if at_least(-1, index, nonempty=True):
        return add(index, size)
    return add(index, multiply(size, minimum(maximum(negate(index), 0), 1)))


def _is_rounded_size(dim: Dim) -> bool:
    """Tells whether it looks like a strided window's output size, which is negative only if no window fits."""
    if not isinstance(dim, Expr):
        return False
    rounded = any(atom.kind == "//" for factors in dim.terms for atom in factors)
    return rounded and grows(dim)


def _crops(bound: Dim, size: Dim) -> bool:
    """Tells whether a bound looks like the size of another tensor from the same input axis (a skip connection)."""
    if not grows(bound) or not symbols_of(bound) <= symbols_of(size):
        return False
    return (_is_rounded_size(bound) or (_is_rounded_size(size) and at_least(size, bound))) and assume(bound, 0)


def _bound_position(bound: Dim, size: Dim) -> Dim:
    return bound if _is_rounded_size(bound) and _crops(bound, size) else position_of(bound, size)


def cut_length(size: Dim, cut: Cut) -> Dim:
    if cut.step == 0:
        raise ShapeError("A slice's step cannot be 0.")
    if cut.start is None or cut.stop is None or size is None:
        return None
    if at_least(cut.step, 0):
        low, high, shift, step = cut.start, cut.stop, 0, cut.step
    elif at_least(0, cut.step):
        low, high, shift, step = cut.stop, cut.start, 1, negate(cut.step)
    else:
        return None
    if at_least(low, END) or at_least(-END, high):
        return 0
    lows = [0] if at_least(-END, low) else [0, add(_bound_position(low, size), shift)]
    crops = _crops(high, size)
    highs: list[Dim] = [size]
    if not at_least(high, END):
        highs.append(add(high if crops else position_of(high, size), shift))
    spans = [subtract(top, bottom) for top in highs for bottom in lows]
    least = next((span for span in spans if all(at_least(other, span) for other in spans)), None)
    # A crop is as long as the other tensor. Of an input itself, a slice after a fixed start may well be empty.
    centred = _is_rounded_size(least) and (grows(low) or _is_rounded_size(size))
    matches = crops and least == subtract(high, low) and (low == 0 or centred) and assume(least, 0)
    is_size = matches or least == size or at_least(least, 0)
    length = ceil_divide(least if is_size else _shortest(spans), step)
    # The first or last element of an axis is there unless the input is empty.
    return 1 if at_least(1, length) and at_least(length, 1, nonempty=True) else length


def _shortest(spans: Sequence[Dim]) -> Dim:
    """Gives the least of the spans, or 0 if that is negative."""
    exact = maximum(minimum(*spans), 0)
    if len(symbols := frozenset().union(*map(symbols_of, spans))) == 1:
        # One span may be the least for every size but 0, and right there too: n beside 2 * n - 1.
        empty: dict[Expr, Dim] = dict.fromkeys(symbols, 0)
        for span in spans:
            if all(at_least(other, span, nonempty=True) for other in spans) and at_least(span, 0):
                return span if substitute(span, empty) == substitute(exact, empty) else exact
    return exact


def _as_slice(cut: Cut) -> slice:
    return slice(cut.start, cut.stop, cut.step)


def slice_axes(tensor: TensorType, cuts: Mapping[int, Cut]) -> TensorType:
    """Slices a tensor. The axes must be non-negative and in range."""
    if tensor.shape is None:
        return TensorType(tensor.dtype)
    shape = [cut_length(size, cuts[axis]) if axis in cuts else size for axis, size in enumerate(tensor.shape)]
    # Going backwards, each place gets the element of another.
    combines(*(tensor.shape[axis] for axis, cut in cuts.items() if at_least(-1, cut.step)))
    values = None
    if tensor.values and all(isinstance(bound, int) for cut in cuts.values() for bound in cut):
        sizes = tracked_shape(tensor.shape) or ()
        positions = [range(size)[_as_slice(cuts.get(axis, Cut()))] for axis, size in enumerate(sizes)]
        values = take_elements(tensor, positions)
    result = tensor_of(tensor.dtype, shape, values, tensor.roles)
    if (axis := _range_axis(tensor)) is None or not at_least((cut := cuts.get(axis, Cut())).step, 1):
        return keep_fill_value(result, tensor)
    # A start past the end leaves no elements, so it needs no clamping.
    start = 0 if at_least(-END, cut.start) else maximum(_bound_position(cut.start, tensor.shape[axis]), 0)
    return with_progression(result, element_at(tensor, start), multiply(cut.step, (tensor.progression or (0, 0))[1]))


def _range_axis(tensor: TensorType) -> int | None:
    """Gives the axis that a range lies along, if every other axis has size 1."""
    if tensor.progression is None:
        return None
    long = [axis for axis, size in enumerate(tensor.shape or ()) if size != 1]
    return long[0] if len(long) == 1 else None


def slice_geometry(tensor: TensorType, cuts: Mapping[int, Cut]) -> Geometry:
    """Describes a slice of the node's first input for the receptive field. It is a crop on axes whose step is 1."""
    offsets = []
    for axis, size in enumerate(tensor.shape or ()):
        start = cuts.get(axis, Cut()).start
        skipped = 0 if at_least(-END, start) else maximum(position_of(start, size), 0)
        offsets.append(-skipped if isinstance(skipped, int) else None)
    return Geometry(inputs=(0,), offsets=tuple(offsets), along=tuple(axis for axis in cuts if cuts[axis].step != 1))


def require_indices(
    tensor: TensorType, axis: int, indices: Iterable[Element], shape: Shape | None, at: Sequence[int] = (0, 1)
) -> None:
    """Checks indices into an axis, which come from a tensor of that shape. Negative ones count from the end."""
    size = tensor.shape[axis] if tensor.shape else None
    for index in map(as_dim, indices):
        in_range = AtLeast(size, add(index, 1)), AtLeast(add(index, size), 0)
        if not require(*in_range, unless_empty=shape or ()):
            raise mismatch(
                f"Index {show_dim(index)} in {operand(at[1])} is out of range for axis {axis} of "
                f"{described(at[0], tensor)}.",
                at[1],
            )


def gather(
    tensor: TensorType, indices: TensorType, axis: int = 0, batch_axes: int = 0, at: Sequence[int] = (0, 1)
) -> TensorType:
    """Negative indices count from the end. The first `batch_axes` axes are shared by the two."""
    if tensor.shape is None:
        return TensorType(tensor.dtype)
    axis = normal_axis(axis, tensor, at[0])
    if indices.shape is None:
        return TensorType(tensor.dtype)
    size = tensor.shape[axis]
    require_indices(tensor, axis, extremes(indices), indices.shape, at)
    values = None
    if (sizes := tracked_shape(tensor.shape)) and tensor.values and indices.values and not batch_axes:
        positions: list[Sequence[int | None]] = [range(each) for each in sizes]
        positions[axis] = [each % sizes[axis] if isinstance(each, int) else None for each in dims_of(indices) or ()]
        values = take_elements(tensor, positions)
    elif _range_axis(tensor) == axis and indices.values and not batch_axes:
        values = (element_at(tensor, position_of(as_dim(index), size)) for index in indices.values)
    roles = roles_of(tensor)
    result = tensor_of(
        tensor.dtype,
        (*tensor.shape[:axis], *indices.shape[batch_axes:], *tensor.shape[axis + 1 :]),
        values,
        (*roles[:axis], *roles_of(indices)[batch_axes:], *roles[axis + 1 :]),
    )
    return keep_fill_value(result, tensor)


def gather_nd(tensor: TensorType, indices: TensorType, batch_axes: int = 0, at: Sequence[int] = (0, 1)) -> TensorType:
    """The last axis of `indices` holds coordinates."""
    if batch_axes < 0:
        raise ShapeError(f"The number of batch axes cannot be negative, as {batch_axes} is.", codes.BAD_ATTRIBUTE)
    require_rank(tensor, batch_axes, at[0])
    require_rank(indices, batch_axes + 1, at[1])
    if tensor.shape is None or indices.shape is None or not isinstance(depth := indices.shape[-1], int):
        return TensorType(tensor.dtype)
    if batch_axes + depth > len(tensor.shape):
        raise mismatch(
            f"{described(at[1], indices)} has {depth} coordinates on its last axis, but "
            f"{described(at[0], tensor)} has only {len(tensor.shape) - batch_axes} axes to index.",
            at[1],
        )
    batch = [same_size(tensor, axis, indices, axis, at) for axis in range(batch_axes)]
    return tensor_of(tensor.dtype, (*batch, *indices.shape[batch_axes:-1], *tensor.shape[batch_axes + depth :]))
