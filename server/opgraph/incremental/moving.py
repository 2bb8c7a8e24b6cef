"""Keeps the positions of statements and graphs true through an edit, without visiting all that follow it.

The text is divided into pages. What follows the edit on its own page is moved one by one, and each later page is
moved as a whole. What lies around the edit is stretched.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import inf
from operator import attrgetter

from opgraph.diagnostics.problems import Problem
from opgraph.graph.model import START, Graph, Model, Node, Page
from opgraph.incremental.regions import Region
from opgraph.text.spans import Edit, Span

_SHORTEST_PAGE = 4096
_MOST_PAGES = 1024
# A statement that has just been read is on no page yet, so this is its start, and quicker to get.
_OFFSET = attrgetter("offset")


class Pages:
    def __init__(self, model: Model, regions: Mapping[Graph, list[Region]]) -> None:
        """The spans of `regions` count from the start of their graph."""
        self._model = model
        self._regions = regions
        length = len(model.content)
        self._starts = list(range(0, length + 1, max(length // _MOST_PAGES, _SHORTEST_PAGE)))
        self._pages = [Page() for _ in self._starts]
        self.list_roots()

    def list_roots(self) -> None:
        """Takes note of the model's top-level graph and functions, which must be in their places."""
        self._roots = sorted(self._model.roots, key=_start_of)
        # In some formats the text of a top-level graph holds its functions.
        pairs = zip(self._roots, self._roots[1:], strict=False)
        self._enclosing = [root for root, following in pairs if root.span.end > following.span.start]

    def roots_at(self, offset: int) -> list[Graph]:
        """Gives the top-level graphs and functions around an offset, the innermost first."""
        index = bisect_right(self._roots, offset, key=_start_of)
        roots = dict.fromkeys([*self._roots[max(index - 1, 0) : index], *reversed(self._enclosing)])
        return [root for root in roots if root.span.touches(offset)]

    def place_graph(self, graph: Graph, origin: int) -> None:
        """Puts a graph that has just been read, from a text that began at `origin`, on its page."""
        graph.page = self._pages[bisect_right(self._starts, graph.span.start + origin) - 1]
        if origin != graph.page.shift:
            graph.move(origin - graph.page.shift)

    def place_statements(self, statements: Sequence[Node], origin: int) -> None:
        """Does the same for statements, which are in the order of the text."""
        first = 0
        while first < len(statements):
            index = bisect_right(self._starts, statements[first].offset + origin)
            page, last = self._pages[index - 1], len(statements)
            if index < len(self._starts):
                last = bisect_left(statements, self._starts[index] - origin, first, key=_OFFSET)
            distance = origin - page.shift
            for node in statements[first:last]:
                node.page = page
                if distance:
                    node.offset += distance
            first = last

    def follow(self, edit: Edit) -> None:
        """Moves all that the model has. Statements that the edit touches are left with no meaningful position."""
        if not edit.growth:
            return
        later = bisect_right(self._starts, edit.end)
        page_end = self._starts[later] if later < len(self._starts) else inf
        first, last = (bisect_right(self._roots, offset, key=_start_of) for offset in (edit.start, page_end))
        for root in dict.fromkeys([*self.roots_at(edit.start), *self._roots[first:last]]):
            self._move_graph(root, edit, page_end)

        growth = edit.growth
        for page in self._pages[later:]:
            page.shift += growth
        self._starts[later:] = [start + growth for start in self._starts[later:]]
        for index in range(bisect_right(self._starts, edit.start, 0, later), later):
            self._starts[index] = edit.start

        model = self._model
        model.landmarks = {name: edit.carry(span) for name, span in model.landmarks.items()}
        model.problems = list(_carried(model.problems, edit))

    def _move_graph(self, graph: Graph, edit: Edit, page_end: float) -> None:
        span, statements = graph.span, graph.statements
        if span.end < edit.start or span.start >= page_end:
            return
        first, last = bisect_right(statements, edit.end, key=START), bisect_left(statements, page_end, key=START)
        # Bodies that the edit touches are dropped, but the statement that holds them may have others.
        holders = statements[max(bisect_right(statements, edit.start, key=START) - 1, 0) : last]
        for body in [body for node in holders for body in node.bodies]:
            self._move_graph(body, edit, page_end)
        for node in statements[first:last]:
            node.offset += edit.growth
        if span.start > edit.end:
            graph.move(edit.growth)
        else:
            self._stretch_graph(graph, edit)

    def _stretch_graph(self, graph: Graph, edit: Edit) -> None:
        start, end = graph.span
        for name, span in graph.landmarks().items():
            graph.set_landmark(name, edit.carry(span))
        graph.span = Span(start, end + edit.growth)
        within = edit.moved(-start)
        for region in self._regions.get(graph, ()):
            if region.span.start > within.start:
                region.span = region.span.moved(edit.growth)
            elif region.span.end >= within.end:
                region.span = Span(region.span.start, region.span.end + edit.growth)


def stretch_owners(body: Graph, edit: Edit) -> None:
    """Lengthens each statement that holds an edited body, and moves its parts that follow the edit."""
    while (owner := body.owner) is not None:
        within, layout = edit.moved(-owner.start), owner.layout
        owner.length += edit.growth
        owner.problems = tuple(_carried(owner.problems, within))
        if layout is not None:
            owner.layout = replace(
                layout,
                label=layout.label and within.carry(layout.label),
                operator=layout.operator and within.carry(layout.operator),
                inputs=[*map(within.carry, layout.inputs)],
                outputs=[*map(within.carry, layout.outputs)],
                attributes={name: within.carry(span) for name, span in layout.attributes.items()},
            )
        body = owner.graph


def _carried(problems: Iterable[Problem], edit: Edit) -> Iterable[Problem]:
    for problem in problems:
        yield problem._replace(where=edit.carry(problem.where)) if isinstance(problem.where, Span) else problem


def _start_of(graph: Graph) -> int:
    return graph.span.start
