"""Recurrences. A cycle is legal if it passes through PastValue or FutureValue, which a block may hide."""

from __future__ import annotations

from collections.abc import Iterable

from opgraph.formats.cntk.opcodes import DELAYS
from opgraph.graph.model import Graph, Node
from opgraph.graph.ordering import Edge, cyclic_components


def loop_edges(graph: Graph) -> set[Edge]:
    """Gives edges that break every legal cycle. Inference enters a loop there, so it prefers stored types."""
    producers = {name: node for node in graph.nodes for name in node.outputs}
    edges: set[Edge] = set()
    delayed: set[Edge] = set()
    untyped: set[Edge] = set()
    for node in graph.nodes:
        hides_delay = any(_is_delay(inner) for body in node.bodies for part in body.walk() for inner in part.nodes)
        for index, name in enumerate(node.inputs):
            if producer := producers.get(name):
                edges.add((producer, node))
                if hides_delay or (index == 0 and _is_delay(node)):
                    delayed.add((producer, node))
                # A block's placeholders have stored types of their own.
                if not (node.bodies or (producer.declared and producer.declared[producer.outputs.index(name)])):
                    untyped.add((producer, node))
    illegal = _on_cycles(edges - delayed)
    cut: set[Edge] = set()
    for candidates in (delayed - untyped, edges - untyped - illegal, delayed):
        cut |= candidates & _on_cycles(edges - cut)
    return cut


def _is_delay(node: Node) -> bool:
    return node.operation.name in DELAYS and not node.operation.domain


def _on_cycles(edges: Iterable[Edge]) -> set[Edge]:
    return {edge for component in cyclic_components(edges) for edge in component}
