"""Which of a graph's nodes must be computed before which."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import networkx as nx

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Graph, Node
from opgraph.interruption import interruptible


class CycleError(ValueError):
    """No order of the nodes can run."""


class Dependence:
    """Through data, control inputs and what bodies capture. The back edges of legal loops do not count."""

    def __init__(self, analysis: Analysis, graph: Graph) -> None:
        scope = analysis.scope(graph)
        ordering = analysis.index.ordering(scope)
        self.nodes = graph.nodes
        self.position = {node: i for i, node in enumerate(self.nodes)}
        self._has_cycle = bool(ordering.cycles)
        self.edges: nx.DiGraph[Node] = nx.DiGraph()
        """From each producer to its consumers."""
        self.edges.add_nodes_from(interruptible(self.nodes))
        self.edges.add_edges_from(
            (producer, node)
            for node in interruptible(self.nodes)
            for producer in scope.producers(node)
            if producer in self.position and ((producer, node) not in ordering.cut or node in ordering.on_cycle)
        )

    def depends(self, node: Node, other: Node) -> bool:
        """Tells whether `node` needs `other`, through any chain. Only on a cycle does a node need itself."""
        if node is other:
            return any(nx.has_path(self.edges, after, node) for after in self.edges.successors(node))
        return nx.has_path(self.edges, other, node)

    def require_order(self) -> None:
        if self._has_cycle:
            raise CycleError("The graph has a cycle, so no order of its nodes can run.")

    def schedule_by(self, key: Callable[[Node], Any]) -> list[Node]:
        """Always takes the ready node with the least key. Raises CycleError."""
        self.require_order()
        return list(interruptible(nx.lexicographical_topological_sort(self.edges, key)))

    def followers(self) -> list[int]:
        """Gives, for each node, the nodes that depend on it, as a bit set of their positions."""
        self.require_order()
        after = [0] * len(self.nodes)
        for node in reversed(list(nx.topological_sort(self.edges))):
            for j in map(self.position.__getitem__, self.edges.successors(node)):
                after[self.position[node]] |= after[j] | 1 << j
        return after
