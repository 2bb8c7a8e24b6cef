"""Evaluating clauses at many sizes at once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce
from math import lcm, prod
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from opgraph.analysis.conditions.clauses import Clause
from opgraph.graph.dimensions import Expr
from opgraph.graph.dimensions.terms import Atom, Known, of_atom
from opgraph.interruption import checkpoint

Sizes: TypeAlias = NDArray[np.int64]
Truths: TypeAlias = NDArray[np.bool_]


class Points:
    """A list of points, each of which gives every axis a size."""

    def __init__(self, sizes: Mapping[Expr, Sizes], count: int) -> None:
        self._sizes = sizes
        self._count = count

    def value(self, size: Known) -> Sizes:
        if isinstance(size, int):
            return np.full(self._count, size, np.int64)
        total = np.zeros(self._count, np.int64)
        for factors, n in size.terms.items():
            total += prod(map(self._atom, factors), start=n)
        return total

    def _atom(self, atom: Atom) -> Sizes:
        if atom.kind == "symbol":
            return self._sizes[of_atom(atom)]
        if atom.kind in ("min", "max"):
            extreme: Sizes = reduce(np.minimum if atom.kind == "min" else np.maximum, map(self.value, atom.arguments))
            return extreme
        top, bottom = atom.arguments
        # Where a divisor is 0, another comparison of the clause holds.
        with np.errstate(divide="ignore"):
            return self.value(top) // (bottom if isinstance(bottom, int) else self.value(bottom))

    def truth(self, clause: Clause) -> Truths:
        checkpoint()
        holds = np.zeros(self._count, np.bool_)
        for comparison in clause:
            gap = self.value(comparison.gap)
            holds |= gap == 0 if comparison.is_equality else gap >= 0
        return holds


class Pattern(NamedTuple):
    """How a size varies along an axis: as a straight line plus a periodic part, once it is past its constants."""

    period: int
    offset: int
    """It bounds the size's distance from a line through 0."""

    @property
    def horizon(self) -> int:
        """Gives a size of the axis beyond which the sign only repeats, since no slope is flatter than 1 / period."""
        return (self.offset + 1) * self.period


@lru_cache(maxsize=4096)
def pattern_of(size: Known) -> Pattern:
    if isinstance(size, int):
        return Pattern(1, abs(size))
    period, offset = 1, 0
    for factors, n in size.terms.items():
        parts = [_atom_pattern(atom) for atom in factors]
        period = lcm(period, *(part.period for part in parts))
        offset += abs(n) * (parts[0].offset if len(parts) == 1 else prod(part.offset + 1 for part in parts))
    return Pattern(period, offset)


def _atom_pattern(atom: Atom) -> Pattern:
    parts = [pattern_of(argument) for argument in atom.arguments]
    if atom.kind == "//" and isinstance(divisor := atom.arguments[1], int):
        return Pattern(parts[0].period * divisor, parts[0].offset // divisor + 2)
    return Pattern(lcm(*(part.period for part in parts)), sum(part.offset for part in parts))


def joint_pattern(clauses: Iterable[Clause]) -> tuple[int, int]:
    """Gives the period with which all the clauses repeat, and the size from which they do."""
    patterns = [pattern_of(comparison.gap) for clause in clauses for comparison in clause]
    return lcm(*(each.period for each in patterns)), max((each.horizon for each in patterns), default=0)
