"""Types that carry a small tensor's values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product

from opgraph import limits
from opgraph.graph.dimensions import Dim
from opgraph.graph.types import Element, Shape, TensorType
from opgraph.shapes.axes import Roles, unknown_shape


def tracked_shape(shape: Shape | None) -> tuple[int, ...] | None:
    """The shape, if it is fixed and small enough for values to be kept."""
    if shape is None:
        return None
    sizes, room = [], 1
    for dim in shape:
        if not isinstance(dim, int) or dim < 0:
            return None
        # An empty tensor counts as if it were not, or its other axes could be walked without limit.
        room *= dim or 1
        if room > limits.TRACKED_ELEMENTS:
            return None
        sizes.append(dim)
    return tuple(sizes)


def count_of(sizes: Iterable[int]) -> int:
    count = 1
    for size in sizes:
        count *= size
    return count


def tensor_of(
    dtype: str | None, shape: Sequence[Dim] | None, values: Iterable[Element] | None = None, roles: Roles | None = None
) -> TensorType:
    """`values` is read only if the shape is small, so it may be a generator of any length."""
    if shape is None or len(shape) > limits.RANK:
        return TensorType(dtype)
    shape = tuple(shape)
    kept = None
    if values is not None and (sizes := tracked_shape(shape)) is not None:
        kept = tuple(values)
        if len(kept) != count_of(sizes) or (kept and kept.count(None) == len(kept)):
            kept = None
    return TensorType(dtype, shape, kept, roles=roles)


def like(tensor: TensorType, dtype: str | None = None) -> TensorType:
    """The same shape and roles, without the values."""
    return TensorType(dtype or tensor.dtype, tensor.shape, roles=tensor.roles)


def elements_of(tensor: TensorType) -> tuple[Element, ...] | None:
    """A small tensor's elements, each None if unknown."""
    sizes = tracked_shape(tensor.shape)
    if sizes is None:
        return None
    count = count_of(sizes)
    return tensor.values if tensor.values is not None and len(tensor.values) == count else (None,) * count


def as_dim(element: Element) -> Dim:
    if isinstance(element, float):
        return int(element) if element.is_integer() else None
    return element


def dims_of(tensor: TensorType) -> tuple[Dim, ...] | None:
    """A tensor read as a list of sizes or positions; None if not even their number is known."""
    elements = elements_of(tensor)
    if elements is None:
        return unknown_shape(tensor.shape[0]) if tensor.shape and len(tensor.shape) == 1 else None
    return tuple(map(as_dim, elements))


def ints_of(tensor: TensorType) -> tuple[int, ...] | None:
    """None unless every element is a known whole number."""
    dims = dims_of(tensor)
    numbers = tuple(dim for dim in dims or () if isinstance(dim, int))
    return numbers if dims is not None and len(numbers) == len(dims) else None


def scalar_of(tensor: TensorType) -> Element:
    """The only element of a tensor of any rank."""
    return tensor.values[0] if tensor.values is not None and len(tensor.values) == 1 else None


def strides_of(sizes: Sequence[int]) -> list[int]:
    return [count_of(sizes[axis + 1 :]) for axis in range(len(sizes))]


def picked(
    tensor: TensorType, positions: Sequence[Sequence[int | None]], order: Sequence[int] | None = None
) -> Iterable[Element] | None:
    """The elements at every combination of positions, one list for each axis. `order` permutes the axes."""
    sizes, values = tracked_shape(tensor.shape), tensor.values
    if sizes is None or values is None or len(values) != count_of(sizes):
        return None
    offsets = [
        [None if position is None else position * stride for position in listed]
        for listed, stride in zip(positions, strides_of(sizes), strict=True)
    ]
    if order is not None:
        offsets = [offsets[axis] for axis in order]
    return (None if None in each else values[sum(filter(None, each))] for each in product(*offsets))
