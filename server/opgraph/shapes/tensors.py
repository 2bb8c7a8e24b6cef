"""Types that carry a small tensor's values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product
from math import prod

from opgraph import limits
from opgraph.graph.dimensions import Dim, multiply
from opgraph.graph.types import Element, Shape, TensorType
from opgraph.shapes.axes import Roles, unknown_shape


def tracked_shape(shape: Shape | None) -> tuple[int, ...] | None:
    """Gives the shape if it is static and small enough for values to be kept, or else None."""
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


def tensor_of(
    dtype: str | None, shape: Sequence[Dim] | None, values: Iterable[Element] | None = None, roles: Roles | None = None
) -> TensorType:
    """Builds a type. `values` is read only if the shape is small, so it may be a generator of any length."""
    if shape is None or len(shape) > limits.RANK:
        return TensorType(dtype)
    shape = tuple(shape)
    kept = None
    if values is not None and (sizes := tracked_shape(shape)) is not None:
        kept = tuple(values)
        if len(kept) != prod(sizes) or (kept and kept.count(None) == len(kept)):
            kept = None
    return TensorType(dtype, shape, kept, roles=roles)


def like(tensor: TensorType, dtype: str | None = None) -> TensorType:
    """Gives a type with the same shape and roles, but without the values."""
    return TensorType(dtype or tensor.dtype, tensor.shape, roles=tensor.roles)


def elements_of(tensor: TensorType) -> tuple[Element, ...] | None:
    """Gives a small tensor's elements. An unknown element is None."""
    sizes = tracked_shape(tensor.shape)
    if sizes is None:
        return None
    count = prod(sizes)
    return tensor.values if tensor.values is not None and len(tensor.values) == count else (None,) * count


def as_dim(element: Element) -> Dim:
    if isinstance(element, float):
        return int(element) if element.is_integer() else None
    return element


def dims_of(tensor: TensorType) -> tuple[Dim, ...] | None:
    """Reads a tensor as a list of sizes or positions. It gives None if not even their number is known."""
    elements = elements_of(tensor)
    if elements is None:
        return unknown_shape(tensor.shape[0]) if tensor.shape and len(tensor.shape) == 1 else None
    return tuple(map(as_dim, elements))


def ints_of(tensor: TensorType) -> tuple[int, ...] | None:
    """Gives the elements if all of them are known integers, or else None."""
    dims = dims_of(tensor)
    numbers = tuple(dim for dim in dims or () if isinstance(dim, int))
    return numbers if dims is not None and len(numbers) == len(dims) else None


def scalar_of(tensor: TensorType) -> Element:
    """Gives the only element of a tensor of any rank."""
    return tensor.values[0] if tensor.values is not None and len(tensor.values) == 1 else None


def strides_of(sizes: Sequence[int]) -> list[int]:
    return [prod(sizes[axis + 1 :]) for axis in range(len(sizes))]


def take_elements(
    tensor: TensorType, positions: Sequence[Sequence[int | None]], order: Sequence[int] | None = None
) -> Iterable[Element] | None:
    """Gives the elements at every combination of `positions`, which has a list per axis. `order` permutes the axes."""
    sizes, values = tracked_shape(tensor.shape), tensor.values
    if sizes is None or values is None or len(values) != prod(sizes):
        return None
    offsets = [
        [None if position is None else position * stride for position in listed]
        for listed, stride in zip(positions, strides_of(sizes), strict=True)
    ]
    if order is not None:
        offsets = [offsets[axis] for axis in order]
    return (None if None in each else values[sum(filter(None, each))] for each in product(*offsets))


def element_count(tensor: TensorType) -> Dim:
    return None if tensor.shape is None else multiply(*tensor.shape)
