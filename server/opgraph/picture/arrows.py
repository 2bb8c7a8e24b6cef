"""The arrows of a picture, and the result that a closed group shows in place of a label on its arrow."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from operator import itemgetter

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Kind, Node
from opgraph.picture.attributes import minds_order, ordinal
from opgraph.picture.captions import Captions
from opgraph.picture.description import Arrow
from opgraph.picture.items import Item
from opgraph.picture.wiring import Flow, Wiring

# A value that fans out is labelled on this many of its arrows.
_MOST_LABELS = 3


class Arrows:
    def __init__(self, analysis: Analysis, wiring: Wiring, captions: Captions) -> None:
        self._analysis = analysis
        self._wiring = wiring
        self._captions = captions
        self.results = self._results_of_groups()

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

    def described(self) -> Iterator[Arrow]:
        fan_out: Counter[object] = Counter()
        fan_in = Counter(target for _, target, _ in self._wiring.links)
        for (source, target, kind), flows in self._wiring.links.items():
            fan_out[source, *flows] += 1
            is_said = fan_out[source, *flows] > _MOST_LABELS or list(flows) == [self.results.get(source)]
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
