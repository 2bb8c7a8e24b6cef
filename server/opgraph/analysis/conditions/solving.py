"""From all that the nodes need to the few conditions that a person would write."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from opgraph import limits
from opgraph.analysis.conditions.clauses import Clause, axes_of
from opgraph.analysis.conditions.evaluation import pattern_of
from opgraph.analysis.conditions.one_axis import AllowedSizes, can_solve
from opgraph.analysis.conditions.printing import show_clause
from opgraph.analysis.conditions.several_axes import (
    Sample,
    facts_of,
    least_sizes,
    within,
    without_extremes,
    without_needless_alternatives,
)
from opgraph.graph.dimensions import Expr
from opgraph.graph.model import Node

# Exporters write "no limit" as a number of this order, which says nothing and would overflow an evaluation.
_NO_LIMIT = 2**31 - 2


class Need(NamedTuple):
    """A clause that must hold for a node to run."""

    clause: Clause
    node: Node
    calls: tuple[Node, ...] = ()
    """These nodes lead to the node's block, the outermost first."""

    @property
    def top_node(self) -> Node:
        return self.calls[0] if self.calls else self.node


class Condition(NamedTuple):
    text: str
    """It is a Python expression of the inputs' axes."""
    axes: frozenset[Expr]
    need: Need
    """This is the first need that makes it necessary."""


class Solution:
    """The sizes that satisfy some needs, which come in the order in which their nodes run."""

    def __init__(self, needs: Sequence[Need]) -> None:
        self._position = {need.node: position for position, need in enumerate(needs)}
        self.least = least_sizes(need.clause for need in needs)
        """These bound the axes from below. Any other axis is 1 or more."""
        self.own: dict[Expr, list[Need]] = {}
        """For each axis, these are the needs that concern it alone."""
        self.allowed: dict[Expr, AllowedSizes] = {}
        self.joint: list[Need] = []
        """These are the other needs, without those that follow from the rest."""
        self._sort_out(needs)
        # Simplifying may leave a clause with one axis, whose sizes then simplify other clauses.
        for _ in range(3):
            self._sort_out(self._simplified(self.joint))

    def _sort_out(self, needs: Iterable[Need]) -> None:
        self.joint, seen, extended = [], set(), set()
        for need in needs:
            if need.clause in seen or not need.clause or _has_no_limit(need.clause):
                continue
            seen.add(need.clause)
            axis = next(iter(axes_of(need.clause)))
            if len(axes_of(need.clause)) == 1 and can_solve([*self._own_clauses(axis), need.clause]):
                self.own.setdefault(axis, []).append(need)
                extended.add(axis)
            elif len(self.joint) < limits.JOINT_CONDITIONS:
                self.joint.append(need)
        for axis in extended:
            self.own[axis].sort(key=lambda need: self._position[need.node])
            self.allowed[axis] = AllowedSizes(axis, self._own_clauses(axis))
            if self.least.get(axis, 1) > 0 or self.allowed[axis].first_excluded(0, 0):
                self.least[axis] = self.allowed[axis].least

    def _own_clauses(self, axis: Expr) -> list[Clause]:
        return [need.clause for need in self.own.get(axis, ())]

    def _simplified(self, needs: Sequence[Need]) -> list[Need]:
        own = {axis: self._own_clauses(axis) for axis in self.own}
        rewritten = [(clause, need) for need in needs for clause in within(need.clause, own, self.least) if clause]
        kept = dict(reversed(rewritten))
        if not kept:
            return []
        fixed = [need.clause for axis in self.own for need in self._needed(axis)]
        sample = Sample([*kept, *fixed], self.allowed)

        def others(clause: Clause) -> list[Clause]:
            return [other for other in (*kept, *fixed) if other != clause]

        def replace(clause: Clause, by: Clause | None) -> None:
            need = kept.pop(clause)
            if by is not None and (by not in kept or self._position[need.node] < self._position[kept[by].node]):
                kept[by] = need

        for clause in list(kept):
            weaker: Clause | None = clause
            while weaker is not None and (weaker := without_extremes(weaker)):
                if clause in kept and sample.seems_implied(clause, [weaker, *others(clause)]):
                    replace(clause, weaker)
                    clause = weaker
        # A short clause may become a fact that shortens a longer one.
        for clause in sorted((clause for clause in kept if len(clause) > 1), key=len):
            certain = [each for other in others(clause) if len(other) == 1 for each in other]
            related = [each for each in certain if axes_of(frozenset([each])) & axes_of(clause)]
            replace(clause, without_needless_alternatives(clause, facts_of(related), self.least))
        # Of two clauses that say the same, the simpler stays, or else that of the earlier node.
        for clause in sorted(kept, key=lambda each: (_length(each), self._position[kept[each].node]), reverse=True):
            if sample.seems_implied(clause, others(clause)):
                replace(clause, None)
        simplified = (need._replace(clause=clause) for clause, need in kept.items())
        return sorted(simplified, key=lambda need: self._position[need.node])

    def _needed(self, axis: Expr) -> list[Need]:
        return [self.own[axis][position] for position in self.allowed[axis].needed_clauses]

    def essential_needs(self) -> list[Need]:
        """Gives needs that together say all that the original ones do."""
        return [*(need for axis in self.own for need in self._needed(axis)), *self.joint]

    def conditions(self) -> list[Condition]:
        found = [_as_it_stands(need) for need in self.joint]
        joint = [need.clause for need in self.joint]
        for axis in self.allowed:
            own = [need.clause for need in self._needed(axis)]
            if any(axis in axes_of(clause) for clause in joint):
                sample = Sample([*joint, *own], {})
                if all(sample.seems_implied(clause, joint) for clause in own):
                    continue
            found += self.conditions_on(axis)
        return sorted(found, key=lambda condition: (self._position[condition.need.node], condition.text))

    def conditions_on(self, axis: Expr) -> list[Condition]:
        descriptions = self.allowed[axis].describe()
        if descriptions is None:
            return [_as_it_stands(need) for need in self._needed(axis)]
        return [Condition(text, frozenset([axis]), self.own[axis][position]) for text, position in descriptions]


def _as_it_stands(need: Need) -> Condition:
    return Condition(show_clause(need.clause), axes_of(need.clause), need)


def _has_no_limit(clause: Clause) -> bool:
    return any(pattern_of(comparison.gap).offset >= _NO_LIMIT for comparison in clause)


def _length(clause: Clause) -> int:
    return sum(comparison.gap.size for comparison in clause)
