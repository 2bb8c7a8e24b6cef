"""From an analysis to its picture."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Finding
from opgraph.diagnostics.problems import OPERATOR, Part
from opgraph.graph.model import Kind, Node
from opgraph.interruption import interruptible
from opgraph.picture.captions import Captions, clipped
from opgraph.picture.description import CHUNK, Arrow, Box, Centre, Picture
from opgraph.picture.faults import Faults
from opgraph.picture.folding import Folder, Instance, Item, visible
from opgraph.picture.neighbourhood import find, neighbourhood, neighbours
from opgraph.picture.opening import Opener
from opgraph.picture.sources import stored_behind
from opgraph.picture.wiring import Wiring
from opgraph.text.names import counted, printable, quoted
from opgraph.text.spans import Span

_MOST_FAULTS = 10
# A value that fans out is labelled on this many of its arrows.
_MOST_LABELS = 3
_SEPARATORS = re.compile(r"[\s,]*")
_START_AND_LENGTH = attrgetter("start", "length")
_NEVER_DRAWN = (Kind.DECLARATION, Kind.UNREADABLE)


class Selection(NamedTuple):
    """What to show. Without `open` or `depth`, modules are opened for as long as the boxes fit the budget."""

    open: Collection[str] | None = None
    depth: int | None = None
    centre: Centre | None = None
    weights: bool = False
    budget: int = 80


def compose(analysis: Analysis, findings: Sequence[Finding], selection: Selection) -> Picture:
    """The analysis must be complete. Raises RefusalError."""
    return _Composer(analysis, findings, selection).picture()


class _Composer:
    def __init__(self, analysis: Analysis, findings: Sequence[Finding], selection: Selection) -> None:
        self._analysis = analysis
        self._selection = selection
        self._faults = Faults(analysis, findings)
        self._captions = Captions(analysis)
        self._centre = find(analysis, selection.centre) if selection.centre else None
        self._near = neighbourhood(analysis, self._centre, self._is_drawn) if self._centre else None
        self._graph = self._centre.graph if self._centre else analysis.model.main

        folder = Folder(analysis, self._is_drawn)
        frame = analysis.main_frame if self._graph is analysis.model.main else None
        top = folder.top(Instance(self._graph, frame, None, ""), self._near)
        self._opener = Opener(folder, top)
        if (chosen := selection.open) is not None:
            self._opener.open_where(lambda item: item.id in chosen)
        elif (depth := selection.depth) is not None:
            self._opener.open_where(lambda item: item.kind == CHUNK or item.level < depth)
        else:
            self._opener.open_within(selection.budget)
        self._items = list(visible(top))
        self._wiring = Wiring(analysis, self._items)

    def picture(self) -> Picture:
        boxes = [self._box(item) for item in (*self._items, *self._wiring.operators.values())]
        arrows = list(self._arrows())
        centre = self._selection.centre
        if centre is not None:
            centre = centre._replace(box=next(item.id for item in self._items if item.nodes[0] is self._centre))
        return Picture(printable(self._graph.name), boxes, arrows, list(self._notes()), centre)

    def _is_drawn(self, node: Node) -> bool:
        if node.kind in _NEVER_DRAWN:
            return False
        if node is self._centre or self._faults.marks(node):
            return True
        if not node.inputs and node.kind is Kind.INPUT and node.outputs:
            # An input with a default is drawn as that weight.
            holders = self._analysis.scope(node.graph).distinct_definitions(node.outputs[0])
            if holders and node not in holders:
                return False
        return self._selection.weights or stored_behind(self._analysis, node) is None

    def _box(self, item: Item) -> Box:
        lines = self._captions.lines(item, self._wiring.weights.get(item, ()))
        if self._near is not None and item.parent is None:
            beyond = set(filter(self._is_drawn, neighbours(self._analysis, item.nodes[0]))) - self._near
            lines += [f"+ {counted(len(beyond), 'hidden neighbour')}"] if beyond else []
        title, name = self._captions.heading(item)
        return Box(
            id=item.id,
            parent=item.parent.id if item.parent else None,
            kind=item.kind,
            title=title,
            name=name,
            lines=lines,
            open=item.is_open if item.folds or item.is_open else None,
            faults=self._faults.of(item)[:_MOST_FAULTS],
            place=self._place(item),
            extent=self._extent(item),
        )

    def _place(self, item: Item) -> Span:
        if item.kind == "body":
            graph = item.instance.graph
            return graph.name_span or Span(graph.span.start, graph.span.start)
        node = item.nodes[0]
        part = {Kind.NODE: OPERATOR, Kind.OUTPUT: Part("input")}.get(node.kind, Part("output"))
        return self._analysis.model.span_of(node, part)

    def _extent(self, item: Item) -> list[Span]:
        if item.is_open and item.kind != "block":
            return []
        merged = self._joined_spans(item.nodes)
        callees = self._analysis.conventions.callees(item.nodes[0].operation) if item.kind == "block" else ()
        return [*merged, *(callee.span for callee in callees)]

    def _joined_spans(self, nodes: Sequence[Node]) -> list[Span]:
        """Gives one span for each run of statements that have only separators between them."""
        text = self._analysis.model.text
        starts: list[int] = []
        ends: list[int] = []
        for start, length in interruptible(sorted(map(_START_AND_LENGTH, nodes))):
            if ends and _SEPARATORS.fullmatch(text, ends[-1], start):
                ends[-1] = start + length
            else:
                starts.append(start)
                ends.append(start + length)
        return list(map(Span, starts, ends))

    def _arrows(self) -> Iterator[Arrow]:
        fan_out: Counter[object] = Counter()
        for (source, target, kind), flows in self._wiring.links.items():
            fan_out[source, *flows] += 1
            label = "" if kind == "loop" or fan_out[source, *flows] > _MOST_LABELS else self._captions.label(flows)
            yield Arrow(source.id, target.id, kind, label, self._captions.values(flows))

    def _notes(self) -> Iterator[str]:
        if self._near is not None and self._selection.centre is not None:
            shown = sum(node.kind is Kind.NODE for node in self._near)
            total = sum(map(self._is_drawn, interruptible(self._graph.nodes)))
            yield f"Around {quoted(clipped(self._selection.centre.value))}: {shown} of {counted(total, 'node')}."
        closed = [item for item in self._items if item.folds and not item.is_open]
        if groups := [item for item in closed if item.kind != "block"]:
            count = [node.kind for item in groups for node in item.nodes].count(Kind.NODE)
            yield f"{counted(count, 'node')} folded into {counted(len(groups), 'group')}."
        if blocks := len(closed) - len(groups):
            yield f"{counted(blocks, 'block')} closed."
        if refused := self._opener.refused:
            yield (
                f"{refused:,} could not be opened: a picture holds {limits.PICTURE_BOXES:,} boxes, "
                f"{limits.CALL_DEPTH} levels deep. Draw around one value instead."
            )
        if unplaced := self._faults.unplaced:
            yield f"{counted(len(unplaced), 'problem')} outside the nodes. {unplaced[0].message}"
        yield from (f"{printable(line)}." for line in self._captions.legend)
