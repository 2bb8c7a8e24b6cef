"""Order a graph's nodes: dependence first, then each preference wherever it contradicts nothing decided."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cmp_to_key
from typing import Any

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.analysis.dependence import Dependence
from opgraph.analysis.memory import Liveness, frugal_schedule
from opgraph.analysis.order import compute_order
from opgraph.analysis.partial_order import Comparator, decide, key_to_comparator, linear_order
from opgraph.graph.model import Graph, Node
from opgraph.text.names import quoted

PREFERENCES = ("source", "depth", "name", "op", "op:NAME", "memory")


def schedule(dependence: Dependence, comparators: Sequence[Comparator[Node]]) -> list[Node]:
    """Raises CycleError. Ties keep the order of the text."""
    nodes = dependence.nodes
    if comparators and len(nodes) <= limits.EXACT_SCHEDULE:
        return [nodes[i] for i in linear_order(decide(nodes, comparators, dependence.followers()))]
    return _by_priority(dependence, comparators)


def _by_priority(dependence: Dependence, comparators: Sequence[Comparator[Node]]) -> list[Node]:
    """Always takes the ready node that the comparators prefer. The cost is nearly linear.

    Unlike the exact sort, it does not hurry a node for the sake of a preferred one that waits for it.
    """

    def compare(first: Node, second: Node) -> int:
        for comparator in comparators:
            if wish := (comparator(second, first) < 0) - (comparator(first, second) < 0):
                return wish
        return dependence.position[first] - dependence.position[second]

    return dependence.schedule_by(cmp_to_key(compare))


def preferred_schedule(analysis: Analysis, graph: Graph, preferences: Sequence[str]) -> list[Node]:
    """Schedules by names from `PREFERENCES`. Raises ValueError for any other, and CycleError."""
    dependence = Dependence(analysis, graph)
    try:
        keys = [_keys(analysis, graph, dependence, preference) for preference in preferences]
        return schedule(dependence, [key_to_comparator(key.__getitem__) for key in keys])
    finally:
        # A networkx graph refers to itself, and the collector would stop all threads for as long as it frees it.
        dependence.edges.clear()


def _keys(analysis: Analysis, graph: Graph, dependence: Dependence, preference: str) -> dict[Node, Any]:
    nodes = dependence.nodes
    kind, colon, operator = preference.partition(":")
    match kind.lower(), bool(colon):
        case "source", False:
            return dependence.position
        case "depth", False:
            orders = {node: compute_order(analysis, node) for node in nodes}
            return {node: len(nodes) + 1 if order is None else order for node, order in orders.items()}
        case "name", False:
            return {node: analysis.conventions.node_id(node) for node in nodes}
        case "op", False:
            return {node: node.operation.name for node in nodes}
        case "op", True if operator:
            wanted = operator.lower()
            return {node: wanted not in (node.operation.name.lower(), str(node.operation).lower()) for node in nodes}
        case "memory", False:
            return {node: i for i, node in enumerate(frugal_schedule(dependence, Liveness(analysis, graph)))}
    raise ValueError(f"{quoted(preference)} is not a preference. The choices are {', '.join(PREFERENCES)}.")
