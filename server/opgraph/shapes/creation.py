"""Tensors made from shapes and numbers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat
from math import prod

from opgraph.graph.dimensions import Dim, ceil_divide, maximum, subtract
from opgraph.graph.types import Element, TensorType, show_shape
from opgraph.shapes import elements
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.progressions import with_progression
from opgraph.shapes.requirements import AtLeast, require
from opgraph.shapes.tensors import as_dim, element_count, tensor_of, tracked_shape


def vector(values: Sequence[Element], dtype: str = "int64") -> TensorType:
    return tensor_of(dtype, (len(values),), values)


def scalar(value: Element, dtype: str = "int64") -> TensorType:
    return tensor_of(dtype, (), (value,))


def shape_of(tensor: TensorType, dtype: str = "int64") -> TensorType:
    return TensorType(dtype, (None,)) if tensor.shape is None else vector(tensor.shape, dtype)


def size_of(tensor: TensorType, dtype: str = "int64") -> TensorType:
    return scalar(element_count(tensor), dtype)


def require_sizes(shape: Sequence[Dim] | None) -> None:
    if shape is not None and not require(*(AtLeast(size, 0) for size in shape)):
        raise ShapeError(f"The shape {show_shape(tuple(shape))} has a negative size.")


def fill(dtype: str | None, shape: Sequence[Dim] | None, value: Element = None) -> TensorType:
    require_sizes(shape)
    sizes = None if shape is None else tracked_shape(tuple(shape))
    if sizes is None:
        return with_progression(tensor_of(dtype, shape), value)
    return tensor_of(dtype, shape, repeat(value, prod(sizes)))


def arange(dtype: str | None, start: Element, stop: Element, step: Element) -> TensorType:
    if step == 0:
        raise ShapeError("A range's step cannot be 0.")
    count = ceil_divide(subtract(_whole(stop), _whole(start)), _whole(step))
    if count is None and all(isinstance(bound, int | float) for bound in (start, stop, step)):
        count = _fractional_count(dtype, start, stop, step)
    count = maximum(count, 0)
    if isinstance(count, int) and tracked_shape((count,)) and _whole(start) is not None and _whole(step) is not None:
        values = [elements.cast(elements.add(start, elements.multiply(step, i)), dtype) for i in range(count)]
        return tensor_of(dtype, (count,), values)
    return with_progression(TensorType(dtype, (count,)), start, step)


def _whole(element: Element) -> Dim:
    return as_dim(element) if elements.floor(element) == element else None


def _fractional_count(dtype: str | None, start: Element, stop: Element, step: Element) -> Dim:
    """Gives a float range's length, or None if that depends on the precision that the framework computes in."""
    counts = set()
    for gap_type, quotient_type in ((dtype, dtype), (dtype, "float64"), ("float64", "float64")):
        gap = elements.cast(elements.subtract(stop, start), gap_type)
        counts.add(as_dim(elements.ceiling(elements.cast(elements.true_divide(gap, step), quotient_type))))
    return counts.pop() if len(counts) == 1 else None
