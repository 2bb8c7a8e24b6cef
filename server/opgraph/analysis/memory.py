"""How many bytes of tensors are alive at once under a schedule, and a schedule that keeps them few."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import networkx as nx

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.dependence import Dependence
from opgraph.graph.model import Graph, Kind, Node, Value
from opgraph.graph.sizes import size_of
from opgraph.interruption import interruptible


class Liveness:
    """An input or a computed value lives from when it is made until its last use, and an output to the end.

    Weights are there throughout, whatever the order, so they are left out.
    """

    def __init__(self, analysis: Analysis, graph: Graph) -> None:
        values = [value for value in interruptible(analysis.values(graph)) if not value.node.is_weight]
        sizes = {value: size_of(analysis.type_of(value)) for value in interruptible(values)}
        self.unknown = sum(size is None for size in sizes.values())
        """How many values count as empty because their size is not known."""
        self.exact = all(size.exact for size in sizes.values() if size)
        self._bytes = {value: size.bytes for value, size in sizes.items() if size}
        self._made: dict[Node, list[Value]] = {node: [] for node in graph.statements}
        for value in self._bytes:
            self._made[value.node].append(value)
        self._read = {
            node: values_read_by(analysis, node) & self._bytes.keys() for node in interruptible(graph.statements)
        }
        self._readers = Counter(value for values in self._read.values() for value in values)

    def profile(self, schedule: Sequence[Node]) -> list[int]:
        """Gives the bytes alive while each node runs."""
        readers, profile = self._readers.copy(), []
        alive = sum(size for value, size in self._bytes.items() if value.node.kind is Kind.INPUT)
        for node in interruptible(schedule):
            alive += self._total(self._made[node])
            profile.append(alive)
            readers.subtract(self._read[node])
            alive -= self._total([value for value in {*self._read[node], *self._made[node]} if not readers[value]])
        return profile

    def peak(self, schedule: Sequence[Node]) -> int:
        return max(self.profile(schedule), default=0)

    def growth(self, node: Node) -> int:
        """Gives what running a node adds, if it frees only the values that it alone reads."""
        return self._total(self._made[node]) - self._total([v for v in self._read[node] if self._readers[v] == 1])

    def _total(self, values: Sequence[Value]) -> int:
        return sum(map(self._bytes.__getitem__, values))


def values_read_by(analysis: Analysis, node: Node) -> set[Value]:
    """Gives a statement's operands, and the values that its bodies capture."""
    if node.kind is Kind.DECLARATION:
        return set()
    scope = analysis.scope(node.graph)
    captured = (use for name in scope.captures.get(node, ()) for use in scope.uses_by(node, name))
    inner = (analysis.operand(use.node, int(use.part.key)) for use in captured if use.part.kind == "input")
    return {value for value in (*analysis.operands(node), *inner) if value is not None}


def frugal_schedule(dependence: Dependence, liveness: Liveness) -> list[Node]:
    """Gives the best of three heuristics, as the true minimum is NP-hard. The text's own order is one of them."""
    position = dependence.position
    candidates = [
        dependence.schedule_by(position.__getitem__),
        dependence.schedule_by(lambda node: (liveness.growth(node), position[node])),
        _on_demand(dependence),
    ]
    return min(candidates, key=liveness.peak)


def _on_demand(dependence: Dependence) -> list[Node]:
    """Puts each node just before the first that needs it."""
    needs: nx.DiGraph[Node | str] = nx.DiGraph()
    needs.add_node("end")
    needs.add_edges_from(("end", node) for node in dependence.nodes if not dependence.edges.out_degree(node))
    for node in interruptible(dependence.nodes):
        needs.add_edges_from((node, before) for before in dependence.edges.predecessors(node))
    return [node for node in interruptible(nx.dfs_postorder_nodes(needs, "end")) if isinstance(node, Node)]
