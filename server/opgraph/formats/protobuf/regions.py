"""Finds the regions of a textproto or JSON text: the runs of statements that can be parsed again alone."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from opgraph.diagnostics import codes
from opgraph.graph.model import START, Graph, Node
from opgraph.incremental.regions import Excerpt, ParseRecord, Region
from opgraph.syntax.nesting import OpenBracket, nesting_state
from opgraph.syntax.parser import Parsed, begins_field, frames_of
from opgraph.syntax.tree import Fault, Field
from opgraph.text.spans import Span

ExcerptReader: TypeAlias = Callable[[Sequence[OpenBracket], Excerpt], tuple[list[Node], ParseRecord] | None]
"""It is given the brackets that are open around the excerpt."""


class StatementGroup(NamedTuple):
    """These statements have nothing else between them."""

    lists: Sequence[Field]
    """The list that they are in, if there is one."""
    statements: list[Node]
    end: int


class GraphText(NamedTuple):
    """Where a graph's statements are in the message tree."""

    holder: Field | None
    """It is None if they are directly in the root."""
    groups: list[StatementGroup]
    read: ExcerptReader


class RegionFinder:
    """Makes the record of one parse: of a whole text or, if `around` has the brackets open around it, of a part."""

    def __init__(
        self, text: str, syntax: str, parsed: Parsed, graphs: Mapping[Graph, GraphText], around: Sequence[OpenBracket]
    ) -> None:
        self._text = text
        self._syntax = syntax
        self._root = parsed.root
        self._looks = sorted(parsed.looks)
        self._graphs = graphs
        self._around = around
        self.record = ParseRecord()

    def add_roots(self, roots: Sequence[Graph], faults: Sequence[Fault]) -> bool:
        """Records the top-level graphs and functions. It returns False if the faults forbid any reparsing."""
        placed = [(each, root) for root in roots if root in self._graphs for each in self._graphs[root].groups]
        placed.sort(key=lambda pair: pair[0].end)
        paths = {root: self._path(root) for root in roots if root in self._graphs}
        if not all(self._is_clear_of(faults, [*paths[root], *group.lists], group) for group, root in placed):
            return False
        looks, reach = sorted([*self._looks, *(fault.span for fault in faults)], reverse=True), -1
        for group, root in placed:
            frames = self._frames([*paths[root], *group.lists])
            # A region begins where nothing before it has looked, and at a token that is in its place.
            for index, node in enumerate(group.statements):
                while looks and looks[-1].start < node.start:
                    reach = max(reach, looks.pop().end)
                if node.start > reach and self._add_region(root, frames, node.start, group.end):
                    self._add_bodies(group.statements[index:])
                    break
            while looks and looks[-1].start < group.end:
                self._add_lookahead(group.statements, looks.pop())
        for root, path in () if faults else paths.items():
            self._allow_skipping(root, path)
        return True

    def add_part(self, statements: Sequence[Node]) -> None:
        self._add_bodies(statements)
        for look in self._looks:
            self._add_lookahead(statements, look)

    def _add_bodies(self, statements: Sequence[Node]) -> None:
        for body in [body for node in statements if node.bodies and not node.broken for body in node.bodies]:
            # One that was skipped is recorded already.
            if body not in self._graphs or not self._has_own_brackets(path := self._path(body)):
                continue
            self._allow_skipping(body, path)
            for lists, inner, end in self._graphs[body].groups:
                is_closed = self._has_own_brackets(lists)
                if is_closed and self._add_region(body, self._frames([*path, *lists]), inner[0].start, end):
                    self._add_bodies(inner)

    def _add_region(self, graph: Graph, frames: Sequence[OpenBracket], start: int, end: int) -> bool:
        if not begins_field(self._text, self._syntax, frames, start):
            return False
        read = self._graphs[graph].read
        self.record.regions.setdefault(graph, []).append(Region(Span(start, end), lambda part: read(frames, part)))
        return True

    def _allow_skipping(self, graph: Graph, path: Sequence[Field]) -> None:
        """A parser that skipped a graph would not repeat its looks, so only a graph without any may be skipped."""
        first, last = (bisect_left(self._looks, offset, key=attrgetter("start")) for offset in graph.span)
        if path and first == last:
            self.record.states[graph] = nesting_state(self._text, self._frames(path))

    def _add_lookahead(self, statements: Sequence[Node], look: Span) -> None:
        """Charges a look to the innermost statement that is parsed again by whatever repeats the look."""
        node = statements[max(0, bisect_right(statements, look.start, key=START) - 1)]
        for body in node.bodies:
            for start, end in (region.span for region in self.record.regions.get(body, ())):
                if start <= look.start < end:
                    return self._add_lookahead(body.statements, look)
        if node.bodies or look.end > node.span.end:
            lookaheads = self.record.lookaheads
            lookaheads[node] = max(lookaheads.get(node, 0), look.end - node.start)
        return None

    def _path(self, graph: Graph) -> list[Field]:
        """Gives the fields, lists included, that lead from the root down to a graph's field, and that field."""
        target = self._graphs[graph].holder
        path: list[Field] = []
        while target is not None and (not path or path[-1] is not target):
            fields = (path[-1].value if path else self._root).fields
            path.append(fields[bisect_right(fields, target.start, key=attrgetter("start")) - 1])
        return path

    def _frames(self, path: Sequence[Field]) -> list[OpenBracket]:
        return frames_of(self._text, self._syntax, self._root, path, self._around)

    def _has_own_brackets(self, path: Sequence[Field]) -> bool:
        """Tells whether the brackets are in the text, and not supplied by recovery."""
        return not any(field.value.is_open or self._text[field.value_start] not in "{<[" for field in path)

    def _is_clear_of(self, faults: Sequence[Fault], path: Sequence[Field], group: StatementGroup) -> bool:
        """Tells whether a group's brackets are the text's own, and no fault outside the statements depends on it."""
        # A syntax fault further on may come of a bracket that is wrong among these statements.
        return self._has_own_brackets(path) and all(
            not group.statements[0].start <= fault.span.start <= group.end
            if fault.code == codes.INVALID_FIELD
            else bool(path) and fault.span.end <= path[0].start
            for fault in faults
        )
