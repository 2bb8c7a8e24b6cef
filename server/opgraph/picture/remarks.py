"""What a picture says of a box besides faults: that a provider hands it to the CPU, or that it changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.partitions import partition
from opgraph.graph.model import Kind, Node
from opgraph.interruption import interruptible
from opgraph.picture.description import Remark
from opgraph.picture.items import Item
from opgraph.picture.searching import calls_above
from opgraph.picture.sources import stored_behind
from opgraph.text.names import counted


def statement_key(analysis: Analysis, node: Node) -> str:
    """Names a statement in a way that holds for every reading of the model."""
    name = "".join(node.inputs) if node.kind is Kind.OUTPUT else analysis.conventions.node_id(node)
    return f"{node.graph.qualified_name} {node.kind.name} {name}"


class Marked:
    """Some statements, and the boxes that are or hide them."""

    def __init__(self, analysis: Analysis, nodes: Iterable[Node]) -> None:
        self.nodes = set(nodes)
        self._under: dict[Node, set[Node]] = defaultdict(set)
        for node in interruptible(self.nodes):
            for call in calls_above(analysis, node.graph):
                self._under[call].add(node)

    def count_in(self, item: Item) -> int:
        if not self.nodes or (item.is_open and item.kind != "block"):
            return 0
        inside = () if item.is_open else (self._under[node] for node in item.nodes if node in self._under)
        return len(self.nodes.intersection(item.nodes).union(*inside))


class Remarks:
    def __init__(self, analysis: Analysis, added: Collection[str], changed: Collection[str]) -> None:
        """The statements that were added or changed are given by their `statement_key`."""
        self._analysis = analysis
        self._marked: list[tuple[Remark, Marked]] = []
        self.notes: list[str] = []
        for target in analysis.targets:
            if target.is_provider:
                pieces, on_cpu = partition(analysis, target)
                self._marked.append((Remark("cpu", f"on the CPU with {target.id}"), Marked(analysis, on_cpu)))
                handed = counted(len(on_cpu), "node")
                self.notes.append(f"{target.id} runs it in {counted(pieces, 'piece')}, with {handed} on the CPU.")
        if added or changed:
            self._marked.append((Remark("added", "added"), Marked(analysis, self._named(added, with_readers=False))))
            self._marked.append(
                (Remark("changed", "changed"), Marked(analysis, self._named(changed, with_readers=True)))
            )

    def _named(self, keys: Collection[str], *, with_readers: bool) -> Iterator[Node]:
        """A weight usually has no box, so its change is shown on the nodes that read it."""
        analysis = self._analysis
        statements = (node for graph in analysis.model.graphs() for node in graph.statements)
        for node in interruptible(statements):
            shown_here = [node]
            if with_readers and node.kind is Kind.NODE:
                weights = (stored_behind(analysis, value.node) for value in analysis.operands(node) if value)
                shown_here += filter(None, weights)
            if not stored_behind(analysis, node) and any(statement_key(analysis, each) in keys for each in shown_here):
                yield node

    def marks(self, node: Node) -> bool:
        return any(node in marked.nodes for _, marked in self._marked)

    def of(self, item: Item) -> Iterator[Remark]:
        for remark, marked in self._marked:
            if count := marked.count_in(item):
                yield remark._replace(text=f"{count:,} {remark.text}") if item.folds else remark
