"""Joining tensors, cutting them into parts, repeating and padding them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from math import prod

from opgraph.graph.dimensions import Dim, add, floor_divide, multiply, show_dim
from opgraph.graph.types import Element, TensorType, show_shape
from opgraph.shapes import elements
from opgraph.shapes.axes import described, mismatch, more_specific, normal_axis, resized, unknown_shape
from opgraph.shapes.elementwise import broadcast_roles
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.indexing import Cut, slice_axes
from opgraph.shapes.progressions import extremes, keep_extremes, keep_fill_value, uniform_element, with_extremes
from opgraph.shapes.requirements import AtLeast, Equal, MultipleOf, require
from opgraph.shapes.reshaping import unsqueeze
from opgraph.shapes.tensors import elements_of, take_elements, tensor_of, tracked_shape


def common_shape(tensors: Sequence[TensorType], free: int | None, at: Sequence[int], action: str) -> list[Dim]:
    """Gives the shape that tensors share on every axis except `free`. `action` is the verb of the error message."""
    ranked = [
        (index, tensor, tensor.shape) for index, tensor in zip(at, tensors, strict=False) if tensor.shape is not None
    ]
    shape = list(ranked[0][2])
    sources = [ranked[0]] * len(shape)

    def error(source: tuple[int, TensorType, object], index: int, tensor: TensorType, reason: str) -> ShapeError:
        along = "" if free is None else f" along axis {free}"
        pair = f"{described(source[0], source[1])} and {described(index, tensor)}"
        return mismatch(f"Cannot {action} {pair}{along}: {reason}.", index)

    for entry in ranked[1:]:
        index, tensor, sizes = entry
        if len(sizes) != len(shape):
            raise error(ranked[0], index, tensor, f"their ranks are {len(shape)} and {len(sizes)}")
        for axis, size in enumerate(sizes):
            if axis != free and size != shape[axis]:
                if not require(Equal(shape[axis], size), unless_empty=(*sources[axis][2], *sizes)):
                    reason = f"axis {axis} is {show_dim(shape[axis])} in one and {show_dim(size)} in the other"
                    raise error(sources[axis], index, tensor, reason)
                if more_specific(shape[axis], size) == size:
                    shape[axis], sources[axis] = size, entry
    return shape


def concat(tensors: Sequence[TensorType], axis: int, at: Sequence[int] | None = None) -> TensorType:
    at = at or range(len(tensors))
    dtype = next((tensor.dtype for tensor in tensors if tensor.dtype), None)
    first = next((index for index, tensor in enumerate(tensors) if tensor.shape is not None), None)
    if first is None:
        return TensorType(dtype)
    axis = normal_axis(axis, tensors[first], at[first])
    shape = common_shape(tensors, axis, at, "concatenate")
    shape[axis] = add(*(tensor.shape[axis] if tensor.shape else None for tensor in tensors))
    uneven = len(shape) == 1 and any(tensor.progression for tensor in tensors)
    values = _concat_filled(tensors, shape[0]) if uneven else _interleaved(tensors, shape[:axis])
    result = tensor_of(dtype, shape, values, broadcast_roles(tensors, len(shape)))
    holds_coordinates = axis == len(shape) - 1 and all(tensor.shape and tensor.shape[-1] == 1 for tensor in tensors)
    return with_extremes(result, *map(extremes, tensors)) if holds_coordinates else result


def _concat_filled(vectors: Sequence[TensorType], count: Dim) -> Iterator[Element]:
    """Concatenates filled vectors whose symbolic lengths add up to a number, like the sizes of nearly equal parts."""
    ends = list(accumulate(((vector.shape or (None,))[0] for vector in vectors), add))
    for position in range(count if isinstance(count, int) else 0):
        element = uniform_element(vectors[-1])
        for vector, end in zip(vectors[-2::-1], ends[-2::-1], strict=True):
            element = elements.select(elements.less(position, end), uniform_element(vector), element)
        yield element


def _interleaved(tensors: Sequence[TensorType], outer: Sequence[Dim]) -> Iterator[Element]:
    rows = prod(tracked_shape(tuple(outer)) or ())
    parts = [elements_of(tensor) or () for tensor in tensors]
    for row in range(rows):
        for part in parts:
            yield from part[len(part) // rows * row : len(part) // rows * (row + 1)]


def stack(tensors: Sequence[TensorType], axis: int, at: Sequence[int] | None = None) -> TensorType:
    """Joins tensors along a new axis."""
    at = at or range(len(tensors))
    known = next((tensor for tensor in tensors if tensor.shape is not None), None)
    if known is None:
        return concat(tensors, axis, at)
    shape = tuple(common_shape(tensors, None, at, "stack"))
    expanded = [
        unsqueeze(tensor.replace(shape=shape), [axis], index) for index, tensor in zip(at, tensors, strict=False)
    ]
    return concat(expanded, axis, at)


def split(tensor: TensorType, axis: int, sizes: Sequence[Dim], at: int = 0) -> list[TensorType]:
    if tensor.shape is None:
        return [TensorType(tensor.dtype)] * len(sizes)
    axis = normal_axis(axis, tensor, at)
    problem = f"Cannot split axis {axis} of {described(at, tensor)} into {show_shape(tuple(sizes))}"
    if not require(*(AtLeast(size, 0) for size in sizes)):
        raise ShapeError(f"{problem}: a size cannot be negative.")
    if not require(Equal(add(*sizes), tensor.shape[axis])):
        raise ShapeError(f"{problem}: the parts add up to {show_dim(add(*sizes))}, not {show_dim(tensor.shape[axis])}.")
    if tensor.values is None or not all(isinstance(size, int) for size in sizes):
        return [resized(tensor, {axis: size}) for size in sizes]
    starts = accumulate([0, *sizes], add)
    return [
        slice_axes(tensor, {axis: Cut(start, add(start, size))}) for start, size in zip(starts, sizes, strict=False)
    ]


def split_evenly(tensor: TensorType, axis: int, parts: int, at: int = 0) -> list[TensorType]:
    """The caller makes sure that `parts` is few enough to list."""
    if tensor.shape is None or parts < 1:
        return [TensorType(tensor.dtype)] * parts
    axis = normal_axis(axis, tensor, at)
    size = tensor.shape[axis]
    if not require(MultipleOf(size, parts)):
        raise ShapeError(f"Cannot split axis {axis} of {described(at, tensor)} into {parts} equal parts.")
    return split(tensor, axis, [floor_divide(size, parts)] * parts, at)


def tile(tensor: TensorType, repeats: Sequence[Dim] | None, at: int = 0) -> TensorType:
    """Repeats a tensor. `repeats` has one count for each axis."""
    if tensor.shape is None or repeats is None:
        return TensorType(tensor.dtype, unknown_shape(tensor.rank if repeats is None else len(repeats)))
    problem = f"Cannot tile {described(at, tensor)} by {show_shape(tuple(repeats))}"
    if len(repeats) != len(tensor.shape):
        raise ShapeError(f"{problem}: there must be one count for each of its {len(tensor.shape)} axes.")
    if not require(*(AtLeast(count, 0) for count in repeats)):
        raise ShapeError(f"{problem}: a count cannot be negative.")
    shape = tuple(map(multiply, tensor.shape, repeats))
    sizes, own = tracked_shape(shape), tracked_shape(tensor.shape)
    values = None
    if sizes is not None and own is not None:
        values = take_elements(
            tensor, [[i % old_size for i in range(size)] for size, old_size in zip(sizes, own, strict=True)]
        )
    return keep_extremes(keep_fill_value(tensor_of(tensor.dtype, shape, values, tensor.roles), tensor), tensor)


def pad(tensor: TensorType, margins: Mapping[int, tuple[Dim, Dim]], fill: Element = None, at: int = 0) -> TensorType:
    """Pads a tensor. `margins` maps non-negative axes to the amounts before and after. Negative amounts crop."""
    if tensor.shape is None:
        return TensorType(tensor.dtype)
    shape = tuple(add(size, *margins.get(axis, ())) for axis, size in enumerate(tensor.shape))
    for axis, size in enumerate(shape):
        if not require(AtLeast(size, 0)):
            shown = show_shape(margins[axis])
            raise ShapeError(f"Padding of {shown} removes more than all of axis {axis} of {described(at, tensor)}.")
    values = None
    sizes, own = tracked_shape(shape), tracked_shape(tensor.shape)
    befores = [before for axis in range(len(shape)) if isinstance(before := margins.get(axis, (0, 0))[0], int)]
    if sizes and own and len(befores) == len(shape) and tensor.values and None not in tensor.values:
        positions = [
            [i - before if 0 <= i - before < old_size else None for i in range(size)]
            for size, old_size, before in zip(sizes, own, befores, strict=True)
        ]
        values = (fill if element is None else element for element in take_elements(tensor, positions) or ())
    return tensor_of(tensor.dtype, shape, values, tensor.roles)
