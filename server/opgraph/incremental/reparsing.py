"""Brings a model up to date with an edit by reparsing only the statements around it, or the header and a function."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from opgraph.graph.model import START, Graph, HeaderChange, Model, Node, Splice
from opgraph.incremental.moving import Pages, stretch_owners
from opgraph.incremental.regions import Excerpt, HeaderReader, ParseRecord, Region, Skippable, Untouched
from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Edit, Span

# How many untouched statements after the edit to reparse, on each try, before the rest of the region.
_MARGINS = (1, 16, 256)
# A parser is shown this much on each side of the statements. It looks less far unless it records a lookahead.
_WINDOW_MARGIN = 8192
# Skipping a body needs the whole text in one string, so a shorter one is parsed again.
_SHORTEST_SKIPPED = 2048
# A name without quotes and one with them, which every syntax reads as they stand.
_PLAIN_NAMES = (re.compile(r"[A-Za-z_][A-Za-z0-9_]*+"), re.compile(r'"[\w .-]++"'))


class _Reread(NamedTuple):
    """The statements that now stand in place of a graph's `first:last`."""

    first: int
    last: int
    statements: list[Node]
    record: ParseRecord
    origin: int
    """Where the text that they were read from begins."""


class Reparser:
    """A `Model.reparse`. It keeps what the parser knew of the text."""

    def __init__(self, model: Model, record: ParseRecord, read_header: HeaderReader | None = None) -> None:
        self._model = model
        self._read_header = read_header
        self._header_reach = -1
        self._record = ParseRecord()
        """Here the span of a region counts from the start of its graph."""
        self._pages = Pages(model, self._record.regions)
        for root in model.roots:
            self._admit_graph(root, record, 0)

    def __call__(self, edit: Edit, content: PieceTable) -> Splice | HeaderChange | None:
        lookaheads = self._record.lookaheads.items()
        looking = (node.start for node, length in lookaheads if 0 <= edit.start - node.start <= length)
        earliest = min(looking, default=edit.start)
        if earliest > self._header_reach:
            if earliest == edit.start and self._read_header and (change := self._rename_main(edit, content)):
                return change
            for graph, region in self._regions_around(Span(earliest, edit.end)):
                if (reread := self._reread(graph, region, edit, earliest, content)) is not None:
                    self._model.content = content
                    return self._replace(graph, edit, reread)
        return self._reread_header(edit, earliest, content)

    def _regions_around(self, span: Span) -> Iterator[tuple[Graph, Region]]:
        """Yields the regions that hold all of a span, the innermost first."""
        for root in self._pages.roots_at(span.start):
            graphs = [root]
            while (body := graphs[-1].body_at(span.start)) is not None and _can_stretch(body.owner):
                graphs.append(body)
            for graph in reversed(graphs):
                start, end = span.moved(-graph.span.start)
                regions = self._record.regions.get(graph, ())
                yield from ((graph, each) for each in regions if each.span.start <= start and end <= each.span.end)

    def _reread(self, graph: Graph, region: Region, edit: Edit, earliest: int, content: PieceTable) -> _Reread | None:
        statements, span = graph.statements, region.span.moved(graph.span.start)
        low, high = (bisect_left(statements, offset, key=START) for offset in span)
        # A statement's end is decided by what follows it, so begin one before the one that is touched.
        first = bisect_right(statements, earliest, low, high, key=START)
        for _ in range(2):
            if first > low:
                first = bisect_left(statements, statements[first - 1].start, low, first, key=START)
        start = span.start if first == low else statements[first].start
        after = bisect_right(statements, edit.end, first, high, key=START)
        for margin in (*_MARGINS, high):
            last = high
            if after + margin < high:
                last = bisect_right(statements, statements[after + margin - 1].start, after, high, key=START)
            stop = (span.end if last == high else statements[last].start) + edit.growth
            bodies = (body for node in statements[first:last] for body in node.bodies)
            long_bodies = (body for body in bodies if body.span.end - body.span.start >= _SHORTEST_SKIPPED)
            skippable = self._untouched(long_bodies, edit, earliest)
            for origin, text in _windows(content, Span(start, stop), is_whole_needed=bool(skippable)):
                found = region.read(Excerpt(text, start - origin, stop - origin, first == low, skippable))
                if found is None:
                    break
                reach = max((node.start + length for node, length in found[1].lookaheads.items()), default=0)
                if reach < len(text) - 1 or origin + len(text) == len(content):
                    return _Reread(first, last, *found, origin)
            if last == high:
                break
        return None

    def _untouched(self, graphs: Iterable[Graph], edit: Edit, earliest: int) -> Skippable:
        skippable = {}
        for graph in graphs:
            start, end = graph.span
            if graph in self._record.states and (end < earliest or start > edit.end):
                skippable[start if end < earliest else start + edit.growth] = Untouched(
                    graph, self._record.states[graph]
                )
        return skippable

    def _replace(self, graph: Graph, edit: Edit, reread: _Reread) -> Splice:
        statements, (first, last, fresh, record, origin) = graph.statements, reread

        def is_unchanged(old: Node, new: Node, moved_by: int) -> bool:
            if old.problems or new.problems or old in self._record.lookaheads or new in record.lookaheads:
                return False
            before = (old.start + moved_by, old.length, old.kind, old.bodies)
            return before == (new.start + origin, new.length, new.kind, new.bodies)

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
        self._pages.follow(edit)
        stretch_owners(graph, edit)
        self._forget(removed, kept={body for node in added for body in node.bodies})
        self._admit(added, record, origin)
        graph.replace(first, last, added)
        return Splice(graph, removed, added)

    def _admit_graph(self, graph: Graph, record: ParseRecord, origin: int) -> None:
        """Takes over a graph that has just been read, with what the parser learnt of it."""
        regions = record.regions.get(graph, ())
        self._record.regions[graph] = [Region(each.span.moved(-graph.span.start), each.read) for each in regions]
        if graph in record.states:
            self._record.states[graph] = record.states[graph]
        self._pages.place_graph(graph, origin)
        self._admit(graph.statements, record, origin)

    def _admit(self, statements: Sequence[Node], record: ParseRecord, origin: int) -> None:
        self._pages.place_statements(statements, origin)
        if record.lookaheads:
            lookaheads = record.lookaheads
            self._record.lookaheads.update((node, lookaheads[node]) for node in statements if node in lookaheads)
        for body in [body for node in statements if node.bodies for body in node.bodies]:
            if body not in self._record.regions:
                self._admit_graph(body, record, origin)

    def _forget(self, statements: Sequence[Node], kept: set[Graph]) -> None:
        for node in statements:
            self._record.lookaheads.pop(node, None)
            for body in node.bodies:
                if body not in kept:
                    self._forget_graph(body, kept)

    def _forget_graph(self, graph: Graph, kept: set[Graph]) -> None:
        del self._record.regions[graph]
        self._record.states.pop(graph, None)
        self._forget(graph.statements, kept)

    def _rename_main(self, edit: Edit, content: PieceTable) -> HeaderChange | None:
        """Handles an edit that turns the top-level graph's plain name into another, on which nothing else depends."""
        main, old = self._model.main, self._model.main.name_span
        if old is None or not old.start <= edit.start <= edit.end <= old.end or main not in self._record.states:
            return None
        new = Span(old.start, old.end + edit.growth)
        before, after = self._model.content.between(*old), content.between(*new)
        if not any(spelling.fullmatch(before) and spelling.fullmatch(after) for spelling in _PLAIN_NAMES):
            return None
        self._pages.follow(edit)
        main.name, main.name_span = after.strip('"'), new
        self._model.content = content
        return HeaderChange(affects_types=False)

    def _reread_header(self, edit: Edit, earliest: int, content: PieceTable) -> HeaderChange | None:
        """Handles an edit outside the top-level graph. Each function that it touches is read again."""
        model, skippable = self._model, self._untouched(self._model.roots, edit, earliest)
        if self._read_header is None or not any(each.graph is model.main for each in skippable.values()):
            return None
        header = self._read_header(model, str(content), skippable)
        if header is None or header.model.main is not model.main:
            return None
        kept = set(model.functions).intersection(header.model.functions)
        removed = [function for function in model.functions if function not in kept]
        added = [function for function in header.model.functions if function not in kept]
        self._pages.follow(edit)
        self._header_reach = header.reach
        model.take_header(header.model)
        model.content = content
        for function in removed:
            self._forget_graph(function, kept=set())
        for function in added:
            self._admit_graph(function, header.record, 0)
        self._pages.list_roots()
        return HeaderChange(header.affects_types, removed, added)


def _can_stretch(owner: Node | None) -> bool:
    """Recovery from a fault may depend on all of a statement's text, and so does a reference to a tensor's data."""
    return owner is not None and not owner.broken and not owner.data


def _windows(content: PieceTable, span: Span, is_whole_needed: bool) -> Iterator[tuple[int, str]]:
    """Yields texts that hold a span, each with its own start: first a few whole lines, and then the whole text."""
    if not is_whole_needed:
        start = max(span.start - _WINDOW_MARGIN, 0)
        yield start, content.between(start, content.find("\n", span.end + _WINDOW_MARGIN) + 1 or len(content))
    yield 0, str(content)
