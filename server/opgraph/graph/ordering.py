"""An order in which a graph's statements can be computed, and the cycles that stand in the way."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from opgraph.graph.model import START, Kind, Node
from opgraph.graph.scope import Scope

Edge: TypeAlias = tuple[Node, Node]
"""Producer, then consumer."""

_BEYOND_ANY_TEXT = 1 << 40
# Wherever the text has them, sources come before all nodes, and outputs and declarations after.
_STAGE = {Kind.INPUT: -_BEYOND_ANY_TEXT, Kind.WEIGHT: -_BEYOND_ANY_TEXT}


class Ordering:
    """The order of the text. Only a range that has uses above their definitions is sorted; usually there is none."""

    def __init__(self, scope: Scope) -> None:
        self.cut: set[Edge] = set()
        """Edges that the order ignores: the back edges of legal loops, and all edges within an illegal one."""
        self.cycles: list[list[Node]] = []
        """For each component of illegal cycles, one short path round it in the direction of the data."""
        self.cycle_of: dict[Node, int] = {}
        """Each node on an illegal cycle, with the index of its component in `cycles`."""
        self._scope = scope
        self._moved: dict[Node, int] = {}
        if scope.backward:
            self._sort(self._disordered_range())

    def rank(self, node: Node) -> int:
        if node.kind is Kind.NODE:
            return self._moved.get(node, node.start)
        return node.start + _STAGE.get(node.kind, _BEYOND_ANY_TEXT)

    def statements(self) -> list[Node]:
        return sorted(self._scope.graph.statements, key=self.rank)

    def _disordered_range(self) -> list[Node]:
        scope, statements = self._scope, self._scope.graph.statements
        top = min(user.start for name in scope.backward for user in scope.users[name] if user.kind is Kind.NODE)
        bottom = max(scope.distinct_definitions(name)[0].start for name in scope.backward)
        between = statements[bisect_left(statements, top, key=START) : bisect_right(statements, bottom, key=START)]
        return [node for node in between if node.kind is Kind.NODE]

    def _sort(self, nodes: list[Node]) -> None:
        consumers: dict[Node, list[Node]] = {node: [] for node in nodes}
        for node in nodes:
            for producer in self._scope.producers(node):
                if producer in consumers:
                    consumers[producer].append(node)
        order = _peel(consumers)
        if len(order) < len(nodes):
            placed = set(order)
            rest = {node: after for node, after in consumers.items() if node not in placed}
            self._cut_cycles(rest)
            order += _peel({node: [c for c in after if (node, c) not in self.cut] for node, after in rest.items()})
        self._moved = dict(zip(order, map(START, nodes), strict=True))

    def _cut_cycles(self, consumers: Mapping[Node, list[Node]]) -> None:
        import networkx as nx

        components = cyclic_components((node, consumer) for node, after in consumers.items() for consumer in after)
        self.cut = {
            edge for component in components for edge in component if self._scope.conventions.closes_loop(*edge)
        }
        if self.cut:
            components = cyclic_components(
                edge for component in components for edge in component if edge not in self.cut
            )
        for component in components:
            self.cut.update(component)
            self.cycle_of.update((consumer, len(self.cycles)) for _, consumer in component)
            last, first = min(component, key=lambda edge: (edge[1].start, edge[0].start))
            graph: nx.DiGraph[Node] = nx.DiGraph()
            graph.add_edges_from(component)
            self.cycles.append(nx.bidirectional_shortest_path(graph, first, last))


def cyclic_components(edges: Iterable[Edge]) -> list[list[Edge]]:
    """Gives the edges that lie on cycles, grouped by the strongly connected component that they are in."""
    import networkx as nx

    graph: nx.DiGraph[Node] = nx.DiGraph()
    graph.add_edges_from(edges)
    component_of = {
        node: i for i, component in enumerate(nx.strongly_connected_components(graph)) for node in component
    }
    components: dict[int, list[Edge]] = {}
    for producer, consumer in graph.edges:
        if component_of[producer] == component_of[consumer]:
            components.setdefault(component_of[producer], []).append((producer, consumer))
    return list(components.values())


def _peel(consumers: Mapping[Node, list[Node]]) -> list[Node]:
    """Kahn's sort. What lies on or after a cycle is left out."""
    waiting = dict.fromkeys(consumers, 0)
    for after in consumers.values():
        for consumer in after:
            waiting[consumer] += 1
    order = [node for node, count in waiting.items() if not count]
    for node in order:
        for consumer in consumers[node]:
            waiting[consumer] -= 1
            if not waiting[consumer]:
                order.append(consumer)
    return order
