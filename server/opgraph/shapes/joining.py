"""What still holds of a value that may have either of two types."""

from __future__ import annotations

from typing import TypeVar

from opgraph.graph.types import TensorType

T = TypeVar("T")


def join(first: TensorType, second: TensorType) -> TensorType:
    if first is second:
        return first
    if first.container != second.container:
        return TensorType(_agreed(first.dtype, second.dtype))
    # An empty sequence has no members to disagree.
    if () in (first.items, second.items):
        return (second if first.items == () else first).replace(items=None, length=None)
    items = None
    if first.items is not None and second.items is not None and len(first.items) == len(second.items):
        items = tuple(map(join, first.items, second.items))
    values = _each_agreed(first.values, second.values) if first.shape == second.shape else None
    return TensorType(
        _agreed(first.dtype, second.dtype),
        _each_agreed(first.shape, second.shape),
        values if values and any(value is not None for value in values) else None,
        roles=_each_agreed(first.roles, second.roles),
        dynamic_axes=_agreed(first.dynamic_axes, second.dynamic_axes),
        container=first.container,
        items=items,
        length=_agreed(first.length, second.length),
    )


def _agreed(first: T, second: T) -> T | None:
    return first if first == second else None


def _each_agreed(first: tuple[T, ...] | None, second: tuple[T, ...] | None) -> tuple[T | None, ...] | None:
    if first is None or second is None or len(first) != len(second):
        return None
    return tuple(map(_agreed, first, second))
