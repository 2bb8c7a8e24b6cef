"""From an analysis to its picture."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from operator import itemgetter

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Finding
from opgraph.graph.model import Kind, Node
from opgraph.interruption import interruptible
from opgraph.picture.arithmetic import ShapeArithmetic
from opgraph.picture.attributes import minds_order, ordinal
from opgraph.picture.captions import Captions, clipped
from opgraph.picture.costs import Costs
from opgraph.picture.description import CHUNK, Arrow, Box, Found, Picture
from opgraph.picture.extents import extent_of, place_of
from opgraph.picture.families import FAMILIES, family_of
from opgraph.picture.faults import Faults
from opgraph.picture.folding import Folder
from opgraph.picture.items import Instance, Item, visible
from opgraph.picture.neighbourhood import find, neighbourhood, neighbours
from opgraph.picture.opening import Opener
from opgraph.picture.remarks import Marked, Remarks
from opgraph.picture.searching import calls_leading_to, drawn_graphs, is_default_holder, matching
from opgraph.picture.selection import Selection
from opgraph.picture.sources import stored_behind
from opgraph.picture.wiring import Flow, Wiring
from opgraph.text.names import counted, printable, quoted

_MOST_FAULTS = 10
# A value that fans out is labelled on this many of its arrows.
_MOST_LABELS = 3
_OVERVIEW_BOXES = 14
_NEVER_DRAWN = (Kind.DECLARATION, Kind.UNREADABLE)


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
        self._arithmetic = ShapeArithmetic(analysis)
        self._left_out: set[Node] = set()
        self._matches = matching(analysis, selection.query)
        self._faulty = [node for node in self._faults.marked() if node.graph in drawn_graphs(analysis)]
        self._sought = _nth(self._matches, selection.match) or _nth(self._faulty, selection.fault)
        # What is sought may be anywhere, so it ends a view of one neighbourhood.
        self._centre = find(analysis, selection.centre) if selection.centre and not self._sought else None
        self._near = neighbourhood(analysis, self._centre, self._is_drawn) if self._centre else None
        self._graph = self._centre.graph if self._centre else analysis.model.main

        folder = Folder(analysis, self._is_drawn, self._costs)
        frame = analysis.main_frame if self._graph is analysis.model.main else None
        top = folder.top(Instance(self._graph, frame, None, ""), self._near)
        self._opener = Opener(folder, top)
        self._open_as_selected()
        self._found: Item | None = None
        if self._sought is not None:
            self._found = self._opener.open_way(calls_leading_to(analysis, self._sought), self._sought)
        self._items = list(visible(top))
        self._wiring = Wiring(analysis, self._items, self._left_out.__contains__)
        self._results = self._results_of_groups()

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
        arrows = list(self._arrows())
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

    def _is_drawn(self, node: Node) -> bool:
        if node.kind in _NEVER_DRAWN:
            return False
        if node is self._centre or node is self._sought or self._faults.marks(node):
            return True
        if is_default_holder(self._analysis, node):
            return False
        if not self._selection.shape_arithmetic and node in self._arithmetic and not self._remarks.marks(node):
            self._left_out.add(node)
            return False
        if stored_behind(self._analysis, node) is None:
            return True
        return self._selection.weights and not self._serves_only_hidden_nodes(node)

    def _serves_only_hidden_nodes(self, weight: Node) -> bool:
        users = [user for name in weight.outputs for user in self._analysis.scope(weight.graph).users.get(name, ())]
        return bool(users) and not any(self._is_drawn(user) for user in users if user is not weight)

    def _results_of_groups(self) -> dict[Item, Flow]:
        """Gives each closed group's main result, which is the last of the likeliest values that leave it."""
        leaving: dict[Item, dict[Node, tuple[tuple[bool, bool], Flow]]] = defaultdict(dict)
        for (source, target, _), flows in self._wiring.links.items():
            for flow in flows if source.is_group else ():
                # A cache goes straight to an output, and a mask has no fixed number of features.
                shape = self._analysis.type_of(flow.value, flow.instance.frame).shape
                rank = target.nodes[0].kind is not Kind.OUTPUT, bool(shape and isinstance(shape[-1], int))
                earlier = leaving[source].get(flow.value.node, (rank, flow))
                leaving[source][flow.value.node] = max(earlier, (rank, flow), key=itemgetter(0))
        return {
            item: max((found[node] for node in reversed(item.nodes) if node in found), key=itemgetter(0))[1]
            for item, found in leaving.items()
        }

    def _box(self, item: Item, matches: Marked) -> Box:
        weights = self._wiring.weights.get(item, ())
        lines = self._captions.lines(item, weights, self._results.get(item))
        if self._near is not None and item.parent is None:
            beyond = set(filter(self._is_drawn, neighbours(self._analysis, item.nodes[0]))) - self._near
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

    def _arrows(self) -> Iterator[Arrow]:
        fan_out: Counter[object] = Counter()
        fan_in = Counter(target for _, target, _ in self._wiring.links)
        for (source, target, kind), flows in self._wiring.links.items():
            fan_out[source, *flows] += 1
            is_said = fan_out[source, *flows] > _MOST_LABELS or list(flows) == [self._results.get(source)]
            label = "" if kind == "loop" or is_said else self._captions.label(flows)
            operand = self._operand(target, flows, is_alone=fan_in[target] == 1)
            yield Arrow(source.id, target.id, kind, label, self._captions.values(flows), operand)

    def _operand(self, target: Item, flows: Collection[Flow], *, is_alone: bool) -> str:
        """The only arrow into a node is taken for its first operand, so it needs a number only if it is another."""
        node = target.nodes[0]
        if target.kind not in ("node", "block") or not minds_order(node):
            return ""
        values = {flow.value for flow in flows}
        numbers = [number for number, value in enumerate(self._analysis.operands(node), 1) if value in values]
        if is_alone and numbers[:1] == [1]:
            return ""
        return ", ".join([*map(ordinal, numbers[:_MOST_LABELS]), *(["…"] if len(numbers) > _MOST_LABELS else [])])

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
        if self._left_out and self._near is None:
            yield f"{counted(len(self._left_out), 'node')} of shape arithmetic left out."
        yield from self._costs.notes()
        yield from self._remarks.notes
        if refused := self._opener.refused:
            yield (
                f"{refused:,} could not be opened: a picture holds {limits.PICTURE_BOXES:,} boxes, "
                f"{limits.CALL_DEPTH} levels deep. Draw around one value instead."
            )
        if unplaced := self._faults.unplaced:
            yield f"{counted(len(unplaced), 'problem')} outside the nodes. {unplaced[0].message}"
        yield from (f"{printable(line)}." for line in self._captions.legend)


def _nth(nodes: Sequence[Node], number: int | None) -> Node | None:
    return nodes[number % len(nodes)] if nodes and number is not None else None
