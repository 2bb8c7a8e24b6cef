"""Sort by several comparators that need not agree, and need not order every pair. Earlier ones win."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from heapq import heappop, heappush
from typing import Any, TypeAlias, TypeVar

from opgraph.interruption import checkpoint

T = TypeVar("T")
Comparator: TypeAlias = Callable[[T, T], int]
"""Negative if the first should go before the second. Any other result states no preference."""


def key_to_comparator(key: Callable[[T], Any]) -> Comparator[T]:
    """Makes a comparator that puts the smaller key first, and leaves equal keys undecided."""

    def compare(first: T, second: T) -> int:
        first_key, second_key = key(first), key(second)
        return int(first_key > second_key) - int(first_key < second_key)

    return compare


def partial_order_sort(items: Iterable[T], *comparators: Comparator[T]) -> list[T]:
    """Applies each comparator's preferences in turn, wherever they contradict nothing that is already decided.

    A comparator is asked about each pair (a, b), with a in the outer loop, both in the order of `items`. Pairs that
    stay undecided keep that order. The cost is quadratic in the number of items.
    """
    listed = list(items)
    return [listed[i] for i in linear_order(decide(listed, comparators, [0] * len(listed)))]


def decide(items: Sequence[T], comparators: Iterable[Comparator[T]], after: list[int]) -> list[int]:
    """Extend a transitive relation in place: bit j of `after[i]` says that item j comes after item i."""
    for compare in comparators:
        for i, item in enumerate(items):
            checkpoint()
            own = 1 << i
            # Putting item i before another gives it no new predecessor, so all its pairs can be judged at once.
            predecessors = [j for j, later in enumerate(after) if later & own]
            gained = 0
            for j in set(range(len(items))).difference(predecessors, _members(after[i] | own)):
                if compare(item, items[j]) < 0:
                    gained |= after[j] | 1 << j
            for j in (i, *predecessors) if gained else ():
                after[j] |= gained
    return after


def linear_order(after: Sequence[int]) -> list[int]:
    """Sorts topologically, always taking the first item that is ready.

    The relation is transitive, so as a networkx graph it would have millions of edges.
    """
    waiting = [0] * len(after)
    for later in after:
        checkpoint()
        for j in _members(later):
            waiting[j] += 1
    ready, order = [i for i, count in enumerate(waiting) if not count], []
    while ready:
        checkpoint()
        order.append(heappop(ready))
        for j in _members(after[order[-1]]):
            waiting[j] -= 1
            if not waiting[j]:
                heappush(ready, j)
    return order


def _members(bits: int) -> list[int]:
    return [i for i, digit in enumerate(reversed(f"{bits:b}")) if digit == "1"]
