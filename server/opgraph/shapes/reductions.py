"""Reducing axes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from math import prod

from opgraph.graph.dimensions import multiply
from opgraph.graph.types import Element, TensorType
from opgraph.shapes import elements
from opgraph.shapes.axes import normal_axis, roles_of, unknown_shape
from opgraph.shapes.progressions import reduce_progression
from opgraph.shapes.requirements import combines
from opgraph.shapes.tensors import take_elements, tensor_of, tracked_shape

Combine = Callable[[Element, Element], Element]


def reduce(
    tensor: TensorType, axes: Iterable[int] | None, keep: bool = False, combine: Combine | None = None, at: int = 0
) -> TensorType:
    """Reduces some axes, or all of them if `axes` is None. `combine` folds a small tensor's values."""
    if tensor.shape is None:
        return TensorType(tensor.dtype, () if axes is None and not keep else None)
    every = range(len(tensor.shape))
    reduced = set(every if axes is None else (normal_axis(axis, tensor, at) for axis in axes))
    combines(*(tensor.shape[axis] for axis in reduced))
    left = [axis for axis in every if keep or axis not in reduced]
    shape = [1 if axis in reduced else tensor.shape[axis] for axis in left]
    values = _fold(tensor, sorted(reduced), combine) if combine else None
    result = tensor_of(tensor.dtype, shape, values, tuple(roles_of(tensor)[axis] for axis in left))
    if combine and tensor.progression:
        return reduce_progression(result, tensor, multiply(*(tensor.shape[axis] for axis in reduced)), combine)
    return result


def reduce_unknown_axes(tensor: TensorType, count: int | None, keep: bool = False) -> TensorType:
    """Reduces `count` axes, without knowing which. If `count` is None, not even their number is known."""
    if tensor.shape is not None and keep:
        return TensorType(tensor.dtype, tuple(1 if size == 1 else None for size in tensor.shape), roles=tensor.roles)
    return TensorType(
        tensor.dtype, None if tensor.rank is None or count is None else unknown_shape(tensor.rank - count)
    )


def _fold(tensor: TensorType, axes: Sequence[int], combine: Combine) -> Iterable[Element] | None:
    sizes = tracked_shape(tensor.shape)
    if sizes is None or not tensor.values:
        return None
    order = [*(axis for axis in range(len(sizes)) if axis not in axes), *axes]
    values = list(take_elements(tensor, [range(size) for size in sizes], order) or ())
    run = prod(sizes[axis] for axis in axes)

    def step(first: Element, second: Element) -> Element:
        return elements.cast(combine(first, second), tensor.dtype)

    return (functools.reduce(step, values[start : start + run]) for start in range(0, len(values), run))
