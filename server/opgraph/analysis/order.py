"""Compute order: the longest chain of data edges from a source, which has order 0."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.resolution import given_images
from opgraph.graph.model import Graph, Kind, Node


def compute_order(analysis: Analysis, node: Node) -> int | None:
    """None on or after an illegal cycle or an undefined name. What a body captures is a source within it."""
    orders = analysis.derived(_by_graph)
    if node.graph not in orders:
        orders[node.graph] = _orders(analysis, node.graph)
    return orders[node.graph].get(node)


def _by_graph(analysis: Analysis) -> dict[Graph, dict[Node, int]]:
    return {}


def _orders(analysis: Analysis, graph: Graph) -> dict[Node, int]:
    scope = analysis.scope(graph)
    ordering = analysis.index.ordering(scope)
    # The node that --resolution names is where the image enters.
    restarts = {value.node for value in given_images(analysis)}
    orders: dict[Node, int] = {}
    for node in ordering.statements():
        if node.kind is not Kind.NODE or node in restarts:
            orders[node] = 0
            continue
        if node in ordering.knots:
            continue
        longest = 0
        for name in node.inputs + scope.captures.get(node, ()):
            producer = scope.local_producer(name, node)
            if producer in orders and (not ordering.cut or (producer, node) not in ordering.cut):
                longest = max(longest, orders[producer] + 1)
            elif producer is None and scope.producer(name, node) is not None:
                longest = max(longest, 1)
            elif name and (producer, node) not in ordering.cut:
                break
        else:
            orders[node] = longest
    return orders
