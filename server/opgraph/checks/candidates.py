"""The values that an undefined name may be a misspelling of: near in spelling, and possible to read where it is used.

This runs on every keystroke, so each search has a bound. A value that cannot be cleared within it is not suggested.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from heapq import nsmallest
from math import inf
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import START, Graph, Kind, Node
from opgraph.graph.scope import Scope, Use

_NEIGHBOURS = 200
_FEW_NAMES = 2_000
_MAX_EDIT_DISTANCE = 8
_MOST_TRIED = 20
_MOST_STEPS = 2_000


class Candidate(NamedTuple):
    name: str
    definition: Node
    uses: list[Use]
    """The uses of the undefined name from which this definition is visible."""


def nearest_candidate(analysis: Analysis, name: str, uses: Sequence[Use]) -> Candidate | None:
    """Finds the likeliest value that the uses of an undefined name were meant to read."""
    if name.isdigit():
        return None
    search = _Search(analysis, name, uses)
    scope, reader = analysis.scope(uses[0].node.graph), uses[0].node
    # Most typos are one edit away from a name close by, or from one that has lost its reader, so those come first.
    likely = search.near(scope, _likely_names(scope, reader), 1)
    if (found := next(search.readable(likely), None)) is not None:
        return found
    scopes = list(_outwards(scope))
    # In a large graph, near names that all failed are likely to have thousands of like ones, which are slow to rank.
    if likely and len(scope.definitions.first) > _FEW_NAMES:
        scopes.remove(scope)
    return next(search.readable(search.all_near(scopes, min(max(len(name) // 3, 1), _MAX_EDIT_DISTANCE))), None)


def is_ambiguous(analysis: Analysis, name: str, uses: Sequence[Use], chosen: str) -> bool:
    """Tells whether another value is spelt as nearly and would do as well. It compares every name in scope."""
    from rapidfuzz.distance import OSA

    search = _Search(analysis, name, uses)
    near = search.all_near(list(_outwards(analysis.scope(uses[0].node.graph))), OSA.distance(name, chosen))
    return len(near) > _MOST_TRIED or any(each.name != chosen for each in search.readable(near))


def uses_that_see(analysis: Analysis, uses: Sequence[Use], name: str, definition: Node) -> list[Use]:
    return [use for use in uses if analysis.scope(use.node.graph).producer(name, use.node) is definition]


def is_named_output(statement: Node) -> bool:
    """Tells whether it is an output that goes by its value's name, rather than by a label of its own."""
    return statement.kind is Kind.OUTPUT and not statement.label


def _outwards(scope: Scope | None) -> Iterator[Scope]:
    while scope is not None:
        yield scope
        scope = scope.outer


def _likely_names(scope: Scope, reader: Node) -> list[str]:
    statements = scope.graph.statements
    index = bisect_left(statements, reader.start, key=START)
    around = statements[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS]
    return [*scope.unread, *(output for node in around for output in node.outputs if output)]


def _statement_in(graph: Graph, node: Node) -> Node:
    """Gives the node itself, or the statement of that graph in whose bodies it stands."""
    while node.graph is not graph and node.graph.owner is not None:
        node = node.graph.owner
    return node


class _Near(NamedTuple):
    """A name that is spelt nearly right. The likeliest sorts first."""

    edit_distance: int
    is_read: bool
    is_below: bool
    offset_gap: int
    name: str


class _Search:
    """Finds names by their spelling, and then keeps those that the uses could read."""

    def __init__(self, analysis: Analysis, name: str, uses: Sequence[Use]) -> None:
        self._analysis = analysis
        self._name = name
        self._uses = uses
        self._reader = uses[0].node
        self._steps_left = _MOST_STEPS

    def near(self, scope: Scope, names: list[str], max_distance: int) -> set[_Near]:
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        found = set()
        for name, edit_distance, _ in process.extract(
            self._name, names, scorer=OSA.distance, score_cutoff=max_distance, limit=None
        ):
            node = scope.definitions.first[name]
            if node is not self._reader:
                gap = self._reader.start - node.start
                is_below = gap < 0 and node.kind is Kind.NODE and self._reader.kind is Kind.NODE
                found.add(_Near(edit_distance, name not in scope.unread, is_below, abs(gap), name))
        return found

    def all_near(self, scopes: Sequence[Scope], max_distance: int) -> set[_Near]:
        return {each for scope in scopes for each in self.near(scope, list(scope.definitions.first), max_distance)}

    def readable(self, near: set[_Near]) -> Iterator[Candidate]:
        scope = self._analysis.scope(self._reader.graph)
        for name in dict.fromkeys(each.name for each in nsmallest(_MOST_TRIED, near)):
            definition = scope.producer(name, self._reader)
            if definition is not None:
                candidate = Candidate(name, definition, uses_that_see(self._analysis, self._uses, name, definition))
                if self._comes_first(candidate) and all(self._can_take(use, candidate) for use in candidate.uses):
                    yield candidate

    def _can_take(self, use: Use, candidate: Candidate) -> bool:
        reader, analysis = use.node, self._analysis
        if is_named_output(reader):
            return self._can_be_output(reader.graph, candidate)
        if not reader.ports or use.part.kind != "input":
            return True
        port = analysis.scope(reader.graph).port(reader, int(use.part.key), candidate.definition)
        count = analysis.conventions.output_count(candidate.definition)
        return count is None or (port is not None and port < count)

    def _can_be_output(self, graph: Graph, candidate: Candidate) -> bool:
        """It will take the output's name, so it must not be an input or an output under its own."""
        if candidate.definition.graph is not graph:
            return False
        if graph.owner is not None:
            return True
        scope = self._analysis.scope(graph)
        if any(holder.kind is Kind.INPUT for holder in scope.definitions.holders(candidate.name)):
            return False
        return not any(user.kind is Kind.OUTPUT for user in scope.users.get(candidate.name, ()))

    def _comes_first(self, candidate: Candidate) -> bool:
        """Tells whether it can be computed before its new readers, without a cycle or a new early use."""
        definition, conventions = candidate.definition, self._analysis.conventions
        if definition.kind is not Kind.NODE:
            return True
        scope = self._analysis.scope(definition.graph)
        statements = (_statement_in(definition.graph, use.node) for use in candidate.uses)
        readers = {
            node for node in statements if node.kind is Kind.NODE and not conventions.closes_loop(definition, node)
        }
        if not readers:
            return True
        if self._analysis.validation.out_of_order is not None and not scope.backward:
            return all(definition.start < reader.start for reader in readers)
        return not self._may_depend(scope, definition, readers)

    def _may_depend(self, scope: Scope, definition: Node, readers: set[Node]) -> bool:
        ordering = self._analysis.index.ordering(scope)
        # What is computed before every reader depends on none of them. Round a cycle, the order proves nothing.
        earliest = -inf if ordering.cycles else min(map(ordering.rank, readers))
        waiting, seen = [definition], {definition}
        while waiting:
            node = waiting.pop()
            if ordering.rank(node) < earliest:
                continue
            self._steps_left -= 1
            if node in readers or self._steps_left < 0:
                return True
            for producer in scope.producers(node):
                if producer not in seen and not scope.conventions.closes_loop(producer, node):
                    seen.add(producer)
                    waiting.append(producer)
        return False
