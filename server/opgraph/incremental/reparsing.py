"""Brings a model up to date with an edit by reparsing only the statements around it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from opgraph.graph.model import START, Graph, Model, Node, Splice
from opgraph.text.spans import Edit, Span

# How many untouched statements after the edit to reparse, on each try, before the rest of the region.
_MARGINS = (1, 16, 256)

Lookaheads: TypeAlias = dict[Node, int]
"""How far the parser looked from a statement's start, if that was past its end. An edit there may change it."""


class Reread(NamedTuple):
    statements: list[Node]
    lookaheads: Lookaheads


@dataclass(slots=True)
class Region:
    """A part of a top-level graph or a function that holds only statements, separators and comments.

    `read(text, start, stop)` reparses part of it after an edit. `start` is the region's start or a statement's, and
    `stop` is the region's end or a later statement's start. It gives the statements only if parsing the whole text
    would give the same ones and reach `stop` in the state it had there before, with nothing outside them changed.
    Statements that one piece of text gives rise to all have its start.
    """

    graph: Graph
    span: Span
    read: Callable[[str, int, int], Reread | None]


class Reparser:
    """A `Model.reparse`. It keeps what the parser knew of the text."""

    def __init__(self, model: Model, regions: list[Region], lookaheads: Lookaheads) -> None:
        self._regions = regions
        self._lookaheads: Lookaheads = {}
        for root in model.roots if lookaheads else ():
            self._remember(root.statements, lookaheads)

    def _remember(self, statements: Iterable[Node], lookaheads: Mapping[Node, int]) -> None:
        """Only a top-level statement's lookahead counts, since it covers those in its bodies."""
        self._lookaheads.update((node, lookaheads[node]) for node in statements if node in lookaheads)

    def __call__(self, model: Model, edit: Edit, text: str) -> Splice | None:
        starts = (node.start for node, length in self._lookaheads.items() if 0 <= edit.start - node.start <= length)
        earliest = min(starts, default=edit.start)
        for region in self._regions:
            if region.span.start <= earliest and edit.end <= region.span.end:
                found = _reread(region, edit, earliest, text)
                if found is not None:
                    model.text = text
                    return self._replace(model, region, edit, *found)
        return None

    def _replace(self, model: Model, region: Region, edit: Edit, first: int, last: int, reread: Reread) -> Splice:
        graph, statements, fresh = region.graph, region.graph.statements, reread.statements

        def is_unchanged(old: Node, new: Node, moved_by: int) -> bool:
            if old.problems or new.problems or old.bodies or old in self._lookaheads or new in reread.lookaheads:
                return False
            return (old.start + moved_by, old.length, old.kind) == (new.start, new.length, new.kind)

        head, tail = 0, len(fresh)
        while first < last and head < tail and statements[first].span.end < edit.start:
            if not is_unchanged(statements[first], fresh[head], 0):
                break
            first, head = first + 1, head + 1
        while first < last and head < tail and statements[last - 1].start > edit.end:
            if not is_unchanged(statements[last - 1], fresh[tail - 1], edit.growth):
                break
            last, tail = last - 1, tail - 1

        removed, added = statements[first:last], fresh[head:tail]
        if edit.growth:
            # A slice would fetch each statement from memory twice more, which is most of the cost in a large graph.
            _move_statements(map(statements.__getitem__, range(last, len(statements))), edit.growth)
            _move_surroundings(model, graph, edit)
            self._move_regions(region, edit)
        statements[first:last] = added
        graph.adopt(added)
        for node in removed:
            self._lookaheads.pop(node, None)
        self._remember(added, reread.lookaheads)
        return Splice(graph, removed, added)

    def _move_regions(self, edited: Region, edit: Edit) -> None:
        for region in self._regions:
            if region.graph is not edited.graph:
                if region.span.end >= edit.start:
                    region.span = edit.carry(region.span)
            elif region.span.start > edited.span.start:
                region.span = region.span.moved(edit.growth)
        edited.span = Span(edited.span.start, edited.span.end + edit.growth)


def _reread(region: Region, edit: Edit, earliest: int, text: str) -> tuple[int, int, Reread] | None:
    """Gives the range of statements that the edit may have changed, and what stands there now."""
    statements = region.graph.statements
    low = bisect_left(statements, region.span.start, key=START)
    high = bisect_left(statements, region.span.end, key=START)
    # A statement's end is decided by what follows it, so begin one before the one that is touched.
    first = bisect_right(statements, earliest, low, high, key=START)
    for _ in range(2):
        if first > low:
            first = bisect_left(statements, statements[first - 1].start, low, first, key=START)
    start = region.span.start if first == low else statements[first].start
    after = bisect_right(statements, edit.end, first, high, key=START)
    for margin in (*_MARGINS, high):
        last = high
        if after + margin < high:
            last = bisect_right(statements, statements[after + margin - 1].start, after, high, key=START)
        stop = region.span.end if last == high else statements[last].start
        fresh = region.read(text, start, stop + edit.growth)
        if fresh is not None:
            return first, last, fresh
        if last == high:
            break
    return None


def _move_statements(statements: Iterable[Node], by: int) -> None:
    for node in statements:
        node.start += by
        if node.bodies:
            for body in node.bodies:
                _move_graph(body, by)


def _move_graph(graph: Graph, by: int) -> None:
    graph.span = graph.span.moved(by)
    graph.name_span = graph.name_span and graph.name_span.moved(by)
    _move_statements(graph.statements, by)


def _move_surroundings(model: Model, graph: Graph, edit: Edit) -> None:
    for root in model.roots:
        # In some formats the top-level graph's text holds the functions, so another root may lie around the edit.
        if root is not graph and root.span.end > edit.start:
            root.span = edit.carry(root.span)
            root.name_span = root.name_span and edit.carry(root.name_span)
            _move_statements(root.statements[bisect_left(root.statements, edit.end, key=START) :], edit.growth)
    graph.span = Span(graph.span.start, graph.span.end + edit.growth)
    graph.name_span = graph.name_span and edit.carry(graph.name_span)
    model.landmarks = {name: edit.carry(span) for name, span in model.landmarks.items()}
    model.problems = [
        problem._replace(where=edit.carry(problem.where)) if isinstance(problem.where, Span) else problem
        for problem in model.problems
    ]
