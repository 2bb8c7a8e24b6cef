"""Operators that rearrange axes and keep every element."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opgraph.graph.dimensions import Dim, Expr, as_ratio, differ, floor_divide, multiply, ratio, show_dim
from opgraph.graph.types import Element, Shape, TensorType, show_shape
from opgraph.shapes.axes import Roles, described, mismatch, normal_axes, normal_axis, roles_of, unknown_shape
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.progressions import keep_extremes, keep_fill_value, keep_progression
from opgraph.shapes.requirements import AtLeast, Equal, MultipleOf, add_condition, can_hold, require
from opgraph.shapes.tensors import take_elements, tensor_of, tracked_shape


def uncommon_counts(first: Sequence[Dim], second: Sequence[Dim]) -> tuple[Dim, Dim]:
    """Gives the element counts of two shapes, leaving out the dynamic sizes that both have."""
    left, right = [], list(second)
    for size in first:
        if size is not None and not isinstance(size, int) and size in right:
            right.remove(size)
        else:
            left.append(size)
    return multiply(*left), multiply(*right)


def reshape(tensor: TensorType, target: Sequence[Dim] | None, at: int = 0) -> TensorType:
    """One size of the target may be -1, for whatever is left.

    A target that only an empty tensor could fit is a fault, although the sizes are dynamic.
    """
    if target is None:
        return TensorType(tensor.dtype)

    def misfit(reason: str) -> ShapeError:
        return ShapeError(f"Cannot reshape {described(at, tensor)} to {show_shape(tuple(target))}: {reason}.")

    if target.count(-1) > 1:
        raise misfit("only one size may be -1")
    if not require(*(AtLeast(size, -1) for size in target)):
        raise misfit("no size may be below -1")
    shape = [None if size == -1 else size for size in target]
    if tensor.shape is not None and shape.count(None) <= 1:
        had, given = uncommon_counts(tensor.shape, [size for size in shape if size is not None])
        if None not in shape:
            if not require(Equal(had, given), unless_empty=tensor.shape) or _are_in_proportion(had, given):
                raise misfit(_in_counts("{} elements cannot become {}", tensor.shape, shape))
        elif isinstance(had, int) and isinstance(given, int) and not can_hold(MultipleOf(had, given)):
            whole = [size for size in shape if size is not None]
            raise misfit(_in_counts("{} elements do not divide by {}", tensor.shape, whole))
        else:
            add_condition(MultipleOf(had, given), unless_empty=tensor.shape)
            shape[shape.index(None)] = floor_divide(had, given)
    return keep_progression(tensor_of(tensor.dtype, shape, tensor.values, _carried_roles(tensor, shape)), tensor)


def _are_in_proportion(first: Dim, second: Dim) -> bool:
    """Counts in a fixed proportion, such as 3 * n and 4 * n, are equal only for empty tensors."""
    top, bottom = as_ratio(ratio(first, second)) if isinstance(first, Expr) else (None, None)
    return isinstance(top, int) and isinstance(bottom, int) and top != bottom


def _in_counts(wording: str, before: Sequence[Dim], after: Sequence[Dim]) -> str:
    counts = [show_dim(multiply(*shape)) for shape in (before, after)]
    if "?" not in counts:
        return wording.format(*counts)
    # A size without a name cannot be shown, so the message uses only the numbers beside it.
    had, given = uncommon_counts(before, after)
    if isinstance(had, int) and isinstance(given, int):
        return f"leaving out the dynamic sizes, {wording.format(had, given)}"
    factor = multiply(*(size for size in before if isinstance(size, int)))
    if isinstance(factor, int) and isinstance(given, int) and factor and given % factor:
        return wording.format(f"a multiple of {factor}", given)
    return "the two cannot have the same number of elements"


def _carried_roles(tensor: TensorType, shape: Sequence[Dim]) -> Roles | None:
    """An axis keeps its role if it keeps its size, and as many elements lie before it."""
    if tensor.roles is None or tensor.shape is None:
        return None
    places: dict[tuple[Dim, Dim], list[str | None]] = {}
    for axis, (size, role) in enumerate(zip(tensor.shape, tensor.roles, strict=True)):
        places.setdefault((multiply(*tensor.shape[:axis]), size), []).append(role)
    keys = [(multiply(*shape[:axis]), size) for axis, size in enumerate(shape)]
    return tuple(places[key].pop(0) if None not in key and places.get(key) else None for key in keys)


def flatten(tensor: TensorType, axis: int = 1, at: int = 0) -> TensorType:
    """Gives a matrix whose rows are the axes before `axis`."""
    if tensor.shape is None:
        return TensorType(tensor.dtype, (1 if axis == 0 else None, None))
    if axis != len(tensor.shape):
        axis = normal_axis(axis, tensor, at)
    shape = (multiply(*tensor.shape[:axis]), multiply(*tensor.shape[axis:]))
    return keep_progression(tensor_of(tensor.dtype, shape, tensor.values, _carried_roles(tensor, shape)), tensor)


def squeeze(tensor: TensorType, axes: Iterable[int] | None = None, at: int = 0) -> TensorType:
    """Without `axes`, every axis of size 1 goes, so the rank is unknown if a dynamic size may be 1."""
    shape = tensor.shape
    if shape is None or (axes is None and not all(size == 1 or differ(size, 1) for size in shape)):
        return TensorType(tensor.dtype)
    if axes is None:
        axes = [axis for axis, size in enumerate(shape) if size == 1]
    dropped = {normal_axis(axis, tensor, at) for axis in axes}
    for axis in sorted(dropped):
        if not require(Equal(shape[axis], 1)):
            raise mismatch(f"Cannot squeeze axis {axis} of {described(at, tensor)}: its size is not 1.", at)
    kept = [axis for axis in range(len(shape)) if axis not in dropped]
    return keep_progression(_with_axes(tensor, kept, tensor.values), tensor)


def unsqueeze(tensor: TensorType, axes: Sequence[int], at: int = 0) -> TensorType:
    """Adds axes of size 1. `axes` are positions in the result."""
    if tensor.rank is None or unknown_shape(tensor.rank + len(axes)) is None:
        return TensorType(tensor.dtype)
    added = normal_axes(axes, tensor, at, added=len(axes))
    old = iter(range(tensor.rank))
    sources = [None if axis in added else next(old) for axis in range(tensor.rank + len(axes))]
    return keep_progression(_with_axes(tensor, sources, tensor.values), tensor)


def transpose(tensor: TensorType, order: Sequence[int] | None = None, at: int = 0) -> TensorType:
    """Without `order`, the axes are reversed."""
    if tensor.rank is None:
        return TensorType(tensor.dtype, None if order is None else unknown_shape(len(order)))
    if order is None:
        order = range(tensor.rank)[::-1]
    if len(order) != tensor.rank:
        shown = show_shape(tuple(order))
        raise ShapeError(f"The order {shown} lists {len(order)} axes, but {described(at, tensor)} has {tensor.rank}.")
    order = normal_axes(order, tensor, at)
    positions = [range(size) for size in tracked_shape(tensor.shape) or ()]
    result = _with_axes(tensor, order, take_elements(tensor, positions, order))
    moved = [axis for axis in order if (tensor.shape or ())[axis] != 1]
    if moved == sorted(moved):
        return keep_progression(result, tensor)
    return keep_extremes(keep_fill_value(result, tensor), tensor)


def _with_axes(tensor: TensorType, sources: Sequence[int | None], values: Iterable[Element] | None) -> TensorType:
    shape: Shape = tensor.shape or ()
    roles = roles_of(tensor)
    return tensor_of(
        tensor.dtype,
        [1 if axis is None else shape[axis] for axis in sources],
        values,
        tuple(None if axis is None else roles[axis] for axis in sources),
    )
