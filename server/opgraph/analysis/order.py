"""Compute order: the longest chain of data edges from a source, which has order 0.

It is worked out on demand, as far as the node that is asked about.
"""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.resolution import given_images
from opgraph.graph.model import Graph, Kind, Node
from opgraph.interruption import interruptible

_NODE = Kind.NODE


def compute_order(analysis: Analysis, node: Node) -> int | None:
    """Gives None on or after an illegal cycle or an undefined name. In a body, a captured value is a source."""
    return _walk_of(analysis, node.graph).reach(node)


class _Walk:
    def __init__(self, analysis: Analysis, graph: Graph) -> None:
        self._orders: dict[Node, int | None] = {}
        self._scope = analysis.scope(graph)
        self._ordering = analysis.index.ordering(self._scope)
        self._nodes = self._ordering.statements() if self._scope.backward else graph.statements
        # The node that --resolution names is where the image enters.
        self._restarts = {value.node for value in given_images(analysis)}

    def reach(self, node: Node) -> int | None:
        # Threads may share a walk. Each takes up where the results end, so at worst both work out the same order.
        for position in interruptible(range(len(self._orders), len(self._nodes))):
            if node in self._orders:
                break
            following = self._nodes[position]
            self._orders[following] = self._order(following)
        return self._orders[node]

    def _order(self, node: Node) -> int | None:
        scope, cut = self._scope, self._ordering.cut
        if node.kind is not _NODE or node in self._restarts:
            return 0
        if node in self._ordering.on_cycle:
            return None
        longest, definitions = 0, scope.definitions
        for name in filter(None, node.inputs + scope.captures[node] if node in scope.captures else node.inputs):
            producer = scope.local_producer(name, node) if definitions.duplicates else definitions.first.get(name)
            if producer is None:
                before = 0 if scope.producer(name, node) else None
            elif cut and (producer, node) in cut:
                continue
            else:
                # Only an input or a weight can be further down, and so not yet reached.
                before = self._orders.get(producer, 0)
            if before is None:
                return None
            if before >= longest:
                longest = before + 1
        return longest


def _walks(analysis: Analysis) -> dict[Graph, _Walk]:
    return {}


def _walk_of(analysis: Analysis, graph: Graph) -> _Walk:
    walks = analysis.derived(_walks)
    if graph not in walks:
        walks[graph] = _Walk(analysis, graph)
    return walks[graph]
