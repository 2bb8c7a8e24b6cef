"""Holding the conditions against the ranges of sizes at which the user wants the model to run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice, product
from typing import NamedTuple

from opgraph.analysis.conditions.clauses import Clause, axes_of, changed
from opgraph.analysis.conditions.printing import show_clause
from opgraph.analysis.conditions.several_axes import facts_of, refutes
from opgraph.analysis.conditions.solving import Need, Solution
from opgraph.graph.dimensions import Expr, substitute
from opgraph.interruption import interruptible

# A clause of several axes is tried at this many of each range's first sizes, and at its last.
_FIRST_SIZES = 8
_MOST_POINTS = 800


class Failure(NamedTuple):
    sizes: Mapping[Expr, int]
    """The model fails wherever these axes have these sizes."""
    need: Need
    conditions: list[str]
    """These are the conditions that the sizes break."""
    fitting: str
    """If the failure is that of one axis, this lists the sizes in its range that fit."""


def failures(solution: Solution, ranges: Mapping[Expr, tuple[int, int]]) -> Iterator[Failure]:
    """Yields a failure for each clause of several axes that the ranges break, and for each other axis that fails."""
    explained: set[Expr] = set()
    for need in solution.joint:
        own_ranges = {axis: ends for axis, ends in ranges.items() if axis in axes_of(need.clause)}
        if own_ranges and (sizes := _first_failing(solution, need.clause, own_ranges)) is not None:
            explained.update(sizes)
            yield Failure(sizes, need, [show_clause(need.clause)], "")
    for axis, (low, high) in ranges.items():
        allowed = solution.allowed.get(axis)
        if axis not in explained and allowed and (excluded := allowed.first_excluded(low, high)):
            size, need = excluded[0], solution.own[axis][excluded[1]]
            stated = [each.text for each in solution.conditions_on(axis)]
            # That an axis is not 0 goes without saying among the conditions.
            texts = stated if stated and size else [show_clause(need.clause)]
            yield Failure({axis: size}, need, texts, allowed.show_members(low, high))


def _first_failing(
    solution: Solution, clause: Clause, ranges: Mapping[Expr, tuple[int, int]]
) -> dict[Expr, int] | None:
    """Gives small sizes in the ranges that break the clause, whatever the other axes are."""
    certain = [need.clause for need in solution.essential_needs() if len(need.clause) == 1]
    certain = [each for each in certain if axes_of(each) & (axes_of(clause) - ranges.keys()) and each != clause]

    def fails(sizes: Mapping[Expr, int]) -> bool:
        at_sizes = partial(changed, change=partial(substitute, sizes=sizes))
        facts = facts_of(each for other in certain for rest in at_sizes(other) for each in rest)
        return any(all(refutes(facts, each, solution.least) for each in rest) for rest in at_sizes(clause))

    tried = [dict.fromkeys([*range(low, high + 1)[:_FIRST_SIZES], high]) for low, high in ranges.values()]
    corners = product(*ranges.values())
    points = [*islice(product(*tried), _MOST_POINTS), *islice(corners, _MOST_POINTS)]
    found = next(filter(fails, (dict(zip(ranges, point, strict=True)) for point in interruptible(points))), None)
    for axis, (low, _) in ranges.items():
        while found is not None and low < found[axis]:
            middle = (low + found[axis]) // 2
            if fails(found | {axis: middle}):
                found[axis] = middle
            else:
                low = middle + 1
    return found
