"""Solving the clauses that concern a single axis, by trying every size up to where they repeat."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from opgraph import limits
from opgraph.analysis.conditions.clauses import Clause, atoms_within, axes_of
from opgraph.analysis.conditions.evaluation import Points, Truths, joint_pattern
from opgraph.analysis.conditions.printing import show_size
from opgraph.graph.dimensions import Expr
from opgraph.graph.dimensions.terms import Known
from opgraph.text.wording import listed

# A description with more alternatives than this is no clearer than the clauses themselves.
_MOST_ALTERNATIVES = 6
_MOST_RUNS = 4


def can_solve(clauses: Sequence[Clause]) -> bool:
    """Tells whether the clauses are about one axis, and repeat soon enough for all sizes before that to be tried."""
    atoms = [atom for clause in clauses for each in clause for atom in atoms_within(each.gap)]
    if any(atom.kind == "/" or (atom.kind == "//" and not isinstance(atom.arguments[1], int)) for atom in atoms):
        return False
    period, horizon = joint_pattern(clauses)
    return len(frozenset().union(*map(axes_of, clauses))) == 1 and horizon + 2 * period <= limits.SIZES_TRIED


class Description(NamedTuple):
    """It is one of the statements that together describe the sizes of an axis."""

    text: str
    clause: int
    """This is the position of the first clause that makes it necessary."""


class AllowedSizes:
    """The sizes of one axis that satisfy some clauses."""

    def __init__(self, axis: Expr, clauses: Sequence[Clause], questions: Sequence[Clause] = ()) -> None:
        """`questions` are further clauses that will be evaluated. `can_solve` must hold of all of them together."""
        self.axis = axis
        self._period, horizon = joint_pattern([*clauses, *questions])
        self._sizes = np.arange(horizon + 2 * self._period + 1, dtype=np.int64)
        self._points = Points({axis: self._sizes}, len(self._sizes))
        self._first_broken = np.full(len(self._sizes), len(clauses), np.int32)
        for position in reversed(range(len(clauses))):
            self._first_broken[~self._points.truth(clauses[position])] = position
        self._allowed: Truths = self._first_broken == len(clauses)
        self.members = self._sizes[1:][self._allowed[1:]]
        """These are the allowed sizes from 1 up to where they have begun to repeat."""
        self.needed_clauses = [int(each) for each in np.unique(self._first_broken[1:]) if each < len(clauses)]
        """These are the positions of the clauses that exclude a size which no earlier one does."""

    @property
    def least(self) -> int:
        return int(self.members[0]) if len(self.members) else 1

    @property
    def greatest(self) -> int | None:
        if not len(self.members) or self._allowed[-self._period :].any():
            return None
        return int(self.members[-1])

    def ever_holds(self, clause: Clause, least: int) -> bool:
        return bool((self._points.truth(clause) & self._allowed)[least:].any())

    def are_equal(self, first: Known, second: Known, least: int) -> bool:
        return not ((self._points.value(first) != self._points.value(second)) & self._allowed)[least:].any()

    def first_excluded(self, low: int, high: int) -> tuple[int, int] | None:
        """Gives the first size in a range that is not allowed, and the position of the first clause that it breaks."""
        skipped = self._periods_before(low)
        excluded = np.flatnonzero(~self._allowed[low - skipped : high - skipped + 1])
        if not len(excluded):
            return None
        return low + int(excluded[0]), int(self._first_broken[low - skipped + excluded[0]])

    def _periods_before(self, size: int) -> int:
        """Gives a whole number of periods to take off a size, so that it and a period after it have been tried."""
        return max(size - (len(self._sizes) - 2 * self._period), 0) // self._period * self._period

    def show_members(self, low: int, high: int) -> str:
        """Gives a clause that says which sizes of a range are allowed."""
        skipped = self._periods_before(low)
        tried = self._allowed[low - skipped : high - skipped + 1]
        tried = np.concatenate([tried, np.tile(tried[-self._period :], _MOST_RUNS + 1)])[: high - low + 1]
        runs = [(low + first, low + last) for first, last in _runs(tried)]
        if not runs:
            return "no size fits"
        if tried[-self._period :].all():
            runs[-1] = (runs[-1][0], high)
        shown = [str(first) if first == last else f"{first}..{last}" for first, last in runs[:_MOST_RUNS]]
        if len(runs) > _MOST_RUNS:
            return f"the sizes {', '.join(shown)} and so on fit"
        return f"only {shown[0]} fits" if shown == [str(runs[0][0])] else f"the sizes {listed(shown, 'and')} fit"

    def describe(self) -> list[Description] | None:
        """Gives bounds, remainders and exceptions that say which sizes are allowed, or None if no few of them do."""
        if not len(self.members):
            return None
        name, sizes = show_size(self.axis), self._sizes
        high = self.greatest
        low = self.least
        if high is not None and len(runs := _runs(self._allowed)) <= 2:
            text = " or ".join(_show_run(name, max(first, 1) if last else 0, last, 1) for first, last in runs[::-1])
            return [self._described(text, sizes == (low - 1 if low > 1 and len(runs) == 1 else high + 1))]
        period, residues = self._residues(high)
        regular = residues[sizes % period]
        within = (sizes >= low) & (sizes <= (len(sizes) if high is None else high))
        found = []
        if (below := np.flatnonzero(regular[1:low]) + 1).size:
            text = f"{name} >= {low} or {name} == 0" if self._allowed[0] else f"{name} >= {low}"
            found.append(self._described(text, sizes == below[-1]))
        if high is not None:
            found.append(self._described(f"{name} <= {high}", sizes > high))
        if not residues.all():
            options = [*_show_residues(name, residues)]
            if exceptions := _runs(self._allowed & ~regular):
                options += _show_exceptions(name, exceptions, self._allowed, low)
            if len(options) > _MOST_ALTERNATIVES:
                return None
            found.append(self._described(" or ".join(options), (sizes > 0) & ~regular))
        gaps = _runs(within & regular & ~self._allowed)
        for first, last in gaps:
            text = f"{name} != {first}" if first == last else f"{name} < {first} or {name} > {last}"
            found.append(self._described(text, sizes == first))
        return found if len(gaps) <= 2 else None

    def _described(self, text: str, excluded: Truths) -> Description:
        return Description(text, int(self._first_broken[excluded & ~self._allowed].min()))

    def _residues(self, high: int | None) -> tuple[int, Truths]:
        """Gives the shortest period of the largest allowed sizes, and the remainders that they leave."""
        end = len(self._sizes) if high is None else high + 1
        last = self._sizes[max(end - self._period, self.least) : end]
        allowed = self._allowed[last]
        for period in range(1, self._period + 1):
            if self._period % period == 0:
                residues = np.zeros(period, np.bool_)
                residues[last[allowed] % period] = True
                if (residues[last % period] == allowed).all():
                    break
        return period, residues


def _runs(truths: Truths) -> list[tuple[int, int]]:
    """Gives the first and last position of each stretch that is true."""
    edges = np.flatnonzero(np.diff(truths, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))


def _show_run(subject: str, first: int, last: int, least: int) -> str:
    """`least` is the lowest value that needs no mention."""
    if first == last:
        return f"{subject} == {first}"
    return f"{subject} <= {last}" if first <= least else f"{first} <= {subject} <= {last}"


def _show_residues(name: str, residues: Truths) -> Iterator[str]:
    period = len(residues)
    subject = f"{name} % {period}"
    if period > 2 and np.count_nonzero(~residues) == 1:
        yield f"{subject} != {np.argmin(residues)}"
        return
    for first, last in _runs(residues):
        yield f"{subject} >= {first}" if first < last == period - 1 else _show_run(subject, first, last, 0)


def _show_exceptions(name: str, exceptions: Sequence[tuple[int, int]], allowed: Truths, low: int) -> list[str]:
    """Names the small sizes that run in spite of their remainder, as a size of 1 that is broadcast does."""
    stretches = [run for run in _runs(allowed) if any(run[0] <= first <= run[1] for first, _ in exceptions)]
    shown = []
    for first, last in stretches:
        inside = [run for run in exceptions if first <= run[0] <= last]
        shown.append(_show_run(name, inside[0][0], inside[-1][1], low))
    return shown
