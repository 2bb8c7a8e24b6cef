"""From an analysis to its picture."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Finding
from opgraph.graph.model import Kind, Node
from opgraph.interruption import interruptible
from opgraph.picture.arrows import Arrows
from opgraph.picture.captions import Captions, clipped
from opgraph.picture.costs import Costs
from opgraph.picture.description import CHUNK, Box, Found, Picture
from opgraph.picture.extents import extent_of, place_of
from opgraph.picture.families import FAMILIES, family_of
from opgraph.picture.faults import Faults
from opgraph.picture.folding import Folder
from opgraph.picture.items import Instance, Item, visible
from opgraph.picture.neighbourhood import find, neighbourhood, neighbours
from opgraph.picture.opening import Opener
from opgraph.picture.remarks import Marked, Remarks
from opgraph.picture.searching import calls_leading_to, drawn_graphs, matching
from opgraph.picture.selection import Selection
from opgraph.picture.visibility import Visibility
from opgraph.picture.wiring import Wiring
from opgraph.text.names import counted, printable, quoted

_MOST_FAULTS = 10
_OVERVIEW_BOXES = 14


def compose(analysis: Analysis, findings: Sequence[Finding], selection: Selection) -> Picture:
    """The analysis must be complete. Raises RefusalError."""
    return _Composer(analysis, findings, selection).picture()


class _Composer:
    def __init__(self, analysis: Analysis, findings: Sequence[Finding], selection: Selection) -> None:
        self._analysis = analysis
        self._selection = selection
        self._faults = Faults(analysis, findings)
        self._costs = Costs(analysis)
        self._captions = Captions(analysis, self._costs)
        self._remarks = Remarks(analysis, selection.added, selection.changed)
        self._visibility = Visibility(
            analysis,
            self._remarks,
            self._is_pinned,
            weights=selection.weights,
            shape_arithmetic=selection.shape_arithmetic,
        )
        self._matches = matching(analysis, selection.query)
        self._faulty = [node for node in self._faults.marked() if node.graph in drawn_graphs(analysis)]
        self._sought = _nth(self._matches, selection.match) or _nth(self._faulty, selection.fault)
        # What is sought may be anywhere, so it ends a view of one neighbourhood.
        self._centre = find(analysis, selection.centre) if selection.centre and not self._sought else None
        self._near = neighbourhood(analysis, self._centre, self._visibility.is_drawn) if self._centre else None
        self._graph = self._centre.graph if self._centre else analysis.model.main

        folder = Folder(analysis, self._visibility.is_drawn, self._costs)
        frame = analysis.main_frame if self._graph is analysis.model.main else None
        top = folder.top(Instance(self._graph, frame, None, ""), self._near)
        self._opener = Opener(folder, top)
        self._open_as_selected()
        self._found: Item | None = None
        if self._sought is not None:
            self._found = self._opener.open_way(calls_leading_to(analysis, self._sought), self._sought)
        self._items = list(visible(top))
        self._wiring = Wiring(analysis, self._items, self._visibility.left_out.__contains__)
        self._arrows = Arrows(analysis, self._wiring, self._captions)

    def _is_pinned(self, node: Node) -> bool:
        return node is self._centre or node is self._sought or self._faults.marks(node)

    def _open_as_selected(self) -> None:
        selection = self._selection
        if (chosen := selection.open) is not None:
            self._opener.open_where(lambda item: item.id in chosen)
        elif (depth := selection.depth) is not None:
            self._opener.open_where(lambda item: item.kind == CHUNK or item.level < depth)
        elif selection.budget is not None:
            self._opener.open_within(selection.budget)
        else:
            self._opener.open_overview(_OVERVIEW_BOXES, self._share)

    def _share(self, item: Item) -> float:
        return self._costs.share(item.nodes, item.instance.frame) or len(item.nodes) / len(self._graph.statements)

    def picture(self) -> Picture:
        matches = Marked(self._analysis, self._matches)
        boxes = [self._box(item, matches) for item in (*self._items, *self._wiring.operators.values())]
        arrows = list(self._arrows.described())
        centre = self._selection.centre if self._centre else None
        if centre is not None:
            centre = centre._replace(box=next(item.id for item in self._items if item.nodes[0] is self._centre))
        drawn = {box.family for box in boxes}
        return Picture(
            title=printable(self._graph.name),
            boxes=boxes,
            arrows=arrows,
            notes=list(self._notes()),
            centre=centre,
            legend={family.id: family.label for family in FAMILIES if family.id in drawn},
            matches=self._outcome(self._matches, self._selection.match),
            faults=self._outcome(self._faulty, self._selection.fault),
        )

    def _outcome(self, nodes: Sequence[Node], number: int | None) -> Found:
        if number is None or self._found is None or _nth(nodes, number) is not self._sought:
            return Found(len(nodes))
        return Found(len(nodes), number % len(nodes), self._found.id)

    def _box(self, item: Item, matches: Marked) -> Box:
        weights = self._wiring.weights.get(item, ())
        lines = self._captions.lines(item, weights, self._arrows.results.get(item))
        if self._near is not None and item.parent is None:
            beyond = set(filter(self._visibility.is_drawn, neighbours(self._analysis, item.nodes[0]))) - self._near
            lines += [f"+ {counted(len(beyond), 'hidden neighbour')}"] if beyond else []
        title, name = self._captions.heading(item, weights)
        return Box(
            id=item.id,
            parent=item.parent.id if item.parent else None,
            kind=item.kind,
            title=title,
            name=name,
            lines=lines,
            open=item.is_open if item.folds or item.is_open else None,
            faults=self._faults.of(item)[:_MOST_FAULTS],
            place=place_of(self._analysis, item),
            extent=extent_of(self._analysis, item),
            family=family_of(item.nodes[0].operation.name) if item.kind == "node" else None,
            remarks=list(self._remarks.of(item)),
            matches=bool(matches.count_in(item)),
        )

    def _notes(self) -> Iterator[str]:
        if self._near is not None and self._selection.centre is not None:
            shown = sum(node.kind is Kind.NODE for node in self._near)
            total = sum(map(self._visibility.is_drawn, interruptible(self._graph.nodes)))
            yield f"Around {quoted(clipped(self._selection.centre.value))}: {shown} of {counted(total, 'node')}."
        closed = [item for item in self._items if item.folds and not item.is_open]
        if groups := [item for item in closed if item.kind != "block"]:
            count = [node.kind for item in groups for node in item.nodes].count(Kind.NODE)
            yield f"{counted(count, 'node')} folded into {counted(len(groups), 'group')}."
        if blocks := len(closed) - len(groups):
            yield f"{counted(blocks, 'block')} closed."
        if self._visibility.left_out and self._near is None:
            yield f"{counted(len(self._visibility.left_out), 'node')} of shape arithmetic left out."
        yield from self._costs.notes()
        yield from self._remarks.notes
        if refused := self._opener.refused:
            yield (
                f"{refused:,} could not be opened: a picture holds {limits.PICTURE_BOXES:,} boxes, "
                f"{limits.CALL_DEPTH} levels deep. Draw around one value instead."
            )
        if unplaced := self._faults.unplaced:
            yield f"{counted(len(unplaced), 'problem')} outside the nodes. {unplaced[0].message}"
        if unreached := len(self._faults.marked()) - len(self._faulty):
            yield f"{counted(unreached, 'node')} with faults in functions that no box calls."
        yield from (f"{printable(line)}." for line in self._captions.legend)


def _nth(nodes: Sequence[Node], number: int | None) -> Node | None:
    return nodes[number % len(nodes)] if nodes and number is not None else None
