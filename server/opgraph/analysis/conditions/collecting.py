"""Gathering what a model's nodes need of sizes, through its calls, branches and loops."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.conditions.clauses import (
    Clause,
    axes_of,
    changed,
    clauses_of,
    depends_on_data,
    either,
    is_about_inputs,
    required_clauses,
    without_exact_quotient,
)
from opgraph.analysis.conditions.one_axis import AllowedSizes, can_solve
from opgraph.analysis.conditions.solving import Condition, Need, Solution
from opgraph.graph.dimensions import Dim, Expr, never_negative, substitute
from opgraph.graph.model import Node
from opgraph.inference.results import FrameResults, Result
from opgraph.interruption import interruptible
from opgraph.operators.context import Reach
from opgraph.shapes.requirements import AtLeast, Guard, Record


class ModelConditions(NamedTuple):
    everywhere: Solution
    """These hold at every size at which the model runs."""
    in_blocks: list[Solution]
    """Each of these holds wherever one block runs, which the data decides."""
    stated: list[Condition]
    stated_in_blocks: list[Condition]


def conditions_of(analysis: Analysis) -> ModelConditions:
    """The analysis must be complete."""
    return analysis.derived(_conditions)


def _conditions(analysis: Analysis) -> ModelConditions:
    collector = _Collector(analysis)
    needs = collector.needs_of(analysis.main_frame)
    if doubts := collector.doubts:
        exact, collector = analysis.infer_exactly(collector.least_sizes), _Collector(analysis)
        # An exact size may be too long to keep. The first inference then still tells of the sizes beyond all doubt.
        lost = [need for need in needs if _knows_less(exact, analysis.main_frame, need.top_node)]
        needs = [*collector.needs_of(exact), *(_unless_doubtful(need, doubts) for need in lost)]
        rank = analysis.index.ordering(exact.scope).rank
        needs.sort(key=lambda need: rank(need.top_node))
    everywhere = Solution(needs)
    stated = everywhere.conditions()
    known = {condition.text for condition in stated}
    in_blocks = [each for block in collector.in_blocks for each in block.conditions() if each.text not in known]
    return ModelConditions(everywhere, collector.in_blocks, stated, in_blocks)


def _knows_less(frame: FrameResults, other: FrameResults, node: Node) -> bool:
    def known_sizes(results: FrameResults) -> int:
        types = (type_ for each in (node, *frame.scope.producers(node)) for type_ in results.result(each).types)
        return sum(size is not None and not depends_on_data(size) for type_ in types for size in type_.shape or ())

    return known_sizes(frame) < known_sizes(other)


def _unless_doubtful(need: Need, doubts: Iterable[Clause]) -> Need:
    related = (doubt for doubt in doubts if axes_of(doubt) & axes_of(need.clause))
    return need._replace(clause=need.clause.union(*related))


class _Collector:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._by_frame: dict[FrameResults, list[Need]] = {}
        self._by_record: dict[Record, list[Clause]] = {}
        self._trusted: dict[Expr, list[Clause]] = {}
        """For each axis, these clauses were found before any assumption about it was in doubt."""
        self.least_sizes: dict[Expr, int] = {}
        self.doubts: set[Clause] = set()
        """Each holds where something is false that a rule assumed, at sizes which no earlier node refuses."""
        self.in_blocks: list[Solution] = []

    def needs_of(self, frame: FrameResults) -> list[Need]:
        """Gives each clause once, with the first node that needs it."""
        if frame not in self._by_frame:
            first: dict[Clause, Need] = {}
            seen: set[Clause] = set()
            for node in interruptible(self._running_nodes(frame)):
                result = frame.result(node)
                for clause in self._clauses(result.record, frame) if result.record else ():
                    for each in () if clause in seen else without_exact_quotient(clause, first):
                        first.setdefault(each, Need(each, node))
                    seen.add(clause)
                for need in self._from_blocks(result) if result.blocks else ():
                    first.setdefault(need.clause, need._replace(calls=(node, *need.calls)))
            self._by_frame[frame] = list(first.values())
        needs = self._by_frame[frame]
        return _about_inputs(needs) if frame.scope.graph is self._analysis.model.main else needs

    def _running_nodes(self, frame: FrameResults) -> list[Node]:
        """Gives the nodes in their order, without those that no output depends on, which a runtime may leave out."""
        scope = frame.scope
        ordered = self._analysis.index.ordering(scope).statements()
        needed = set(scope.graph.outputs)
        for node in interruptible(reversed(ordered)):
            if node in needed:
                needed.update(scope.producers(node))
        return [node for node in ordered if node in needed] if needed else ordered

    def _clauses(self, record: Record, frame: FrameResults) -> list[Clause]:
        if record not in self._by_record:
            clauses = [clause for requirement in record.required for clause in required_clauses(requirement)]
            self._by_record[record] = clauses
            if frame is self._analysis.main_frame:
                self._raise_least_sizes(clauses)
            for size in record.assumed:
                self._weigh_assumption(size)
        return self._by_record[record]

    def _raise_least_sizes(self, clauses: Sequence[Clause]) -> None:
        for clause in filter(is_about_inputs, clauses):
            axis, *others = axes_of(clause)
            trusted = self._trusted.setdefault(axis, [])
            is_sure = not any(axis in axes_of(doubt) for doubt in self.doubts)
            if not others and is_sure and clause not in trusted and can_solve([*trusted, clause]):
                trusted.append(clause)
                self.least_sizes[axis] = AllowedSizes(axis, trusted).least

    def _weigh_assumption(self, size: Dim) -> None:
        if isinstance(size, Expr) and not depends_on_data(size) and not never_negative(size, self.least_sizes):
            self.doubts.update(clauses_of(AtLeast(-1, size)))

    def _from_blocks(self, result: Result) -> Iterator[Need]:
        guards = {each.block: each for each in result.record.guards} if result.record else {}
        branches = []
        for block, reach in result.blocks:
            if reach is Reach.NEVER:
                continue
            guard = guards.get(block.scope.graph)
            needs = _at_first_and_last_turn(self.needs_of(block), guard)
            if reach is Reach.ALWAYS:
                yield from needs
                continue
            skipped = clauses_of(guard.skipped_if) if guard and guard.skipped_if else []
            if skipped and all(not clause or is_about_inputs(clause) for clause in skipped):
                yield from (need._replace(clause=each) for need in needs for each in either([need.clause], skipped))
                continue
            self.in_blocks.append(Solution(_about_inputs(needs)))
            if guard is not None and guard.skipped_if is None:
                branches.append(self.in_blocks[-1].essential_needs())
        # One of the branches runs, so what each needs of an axis can be joined by "or".
        for chosen in product(*branches) if len(branches) == 2 else ():
            if axes_of(chosen[0].clause) & axes_of(chosen[1].clause):
                yield chosen[0]._replace(clause=chosen[0].clause | chosen[1].clause)


def _about_inputs(needs: Sequence[Need]) -> list[Need]:
    return [need for need in needs if is_about_inputs(need.clause)]


def _at_first_and_last_turn(needs: Sequence[Need], guard: Guard | None) -> Sequence[Need]:
    """A loop's body must run at every turn, and an index that follows the turn is extreme at these two."""
    if guard is None or not guard.last_turn:
        return needs
    turns = (dict.fromkeys(guard.last_turn, 0), guard.last_turn)
    return [
        need._replace(clause=clause)
        for need in needs
        for turn in turns
        for clause in changed(need.clause, partial(substitute, sizes=turn))
    ]
