"""Working out which axes of a Reshape's result a dynamic axis goes to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby, product

from opgraph.graph.dimensions import Dim, Expr, floor_divide, less, modulo, multiply, substitute, symbols_of
from opgraph.graph.types import Shape


class Factors:
    """It remembers which sizes each Reshape has merged, so that a later one can take them apart again."""

    def __init__(self, old_sizes: Mapping[Expr, int]) -> None:
        self._old_sizes = old_sizes
        self._merged: dict[Dim, set[Shape]] = {}

    def _is_freed(self, size: Dim) -> bool:
        return not symbols_of(size).isdisjoint(self._old_sizes)

    def regrouped(self, before: Shape, old_result: Shape) -> Shape | None:
        """Gives the result's shape with symbols, or None if an axis would have to be split or there are several."""
        spellings = product(*({(size,), *self._merged.get(size, ())} for size in before))
        found = {
            groups
            for spelling in spellings
            if (groups := self._grouped([each for part in spelling for each in part], old_result))
        }
        results = {tuple(multiply(*group) for group in groups) for groups in found}
        if len(results) != 1:
            return None
        for group in (group for groups in found for group in groups if len(group) > 1):
            if not isinstance(size := multiply(*group), int):
                self._merged.setdefault(size, set()).add(group)
        return results.pop()

    def _grouped(self, factors: list[Dim], old_result: Shape) -> tuple[Shape, ...] | None:
        """Deals the factors out to the result's axes, in their order. Those that have a freed axis stay whole."""
        groups: list[Shape] = []
        waiting: list[Dim] = []
        for is_freed, run in groupby(reversed(factors), key=self._is_freed):
            alike = list(run)
            waiting += alike if is_freed else {multiply(*alike)} - {1}
        for size in old_result:
            group: list[Dim] = []
            while size != 1:
                if not waiting:
                    return None
                factor = waiting.pop()
                old = substitute(factor, self._old_sizes)
                if not self._is_freed(factor) and modulo(factor, size) == 0 and factor != size:
                    waiting.append(floor_divide(factor, size))
                    factor = old = size
                if not old or modulo(size, old) != 0:
                    return None
                group.append(factor)
                size = floor_divide(size, old)
            groups.append(tuple(group))
        return None if waiting else tuple(groups)

    def is_open(self, before: Shape, target: Sequence[Dim], old_result: Shape) -> bool:
        """Tells whether a target has -1 for a part of the one dynamic axis, so that the other parts are fixed."""
        dynamic = [axis for axis, size in enumerate(before) if self._is_freed(size)]
        if len(dynamic) != 1 or -1 not in target:
            return False
        old = [substitute(size, self._old_sizes) for size in before]
        start, end = multiply(*old[: dynamic[0]]), multiply(*old[: dynamic[0] + 1])
        open_start, open_end = (multiply(*old_result[: target.index(-1) + extra]) for extra in (0, 1))
        return bool(less(open_start, end) and less(start, open_end))
