"""An order in which a graph's statements can be computed, and the cycles that stand in the way."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from opgraph.graph.model import START, Kind, Node
from opgraph.graph.scope import Scope

if TYPE_CHECKING:
    import networkx as nx

Edge: TypeAlias = tuple[Node, Node]
"""Producer, then consumer."""

_NODE = Kind.NODE
_BEYOND_ANY_TEXT = 1 << 40
# Wherever the text has them, sources come before all nodes, and outputs and declarations after.
_STAGE = {Kind.INPUT: -_BEYOND_ANY_TEXT, Kind.WEIGHT: -_BEYOND_ANY_TEXT}


class _SortedRange(NamedTuple):
    places: dict[Node, Node]
    """For each node, the one whose place in the text it takes in the order."""
    cut: set[Edge]
    components: list[set[Node]]
    cycles: list[list[Node]]


class Ordering:
    """The order of the text. Only the ranges that have uses above their definitions are sorted; usually none has."""

    def __init__(self, scope: Scope, outdated: Ordering | None = None) -> None:
        """A range that `outdated` has sorted is not sorted again if it still has the same nodes."""
        self.cut: set[Edge] = set()
        """Edges that the order ignores: the back edges of legal loops, and all edges within an illegal one."""
        self.cycles: list[list[Node]] = []
        """For each component of illegal cycles, one short path round it in the direction of the data."""
        self.on_cycle: set[Node] = set()
        """The nodes on illegal cycles."""
        self._scope = scope
        self._places: dict[Node, Node] = {}
        self._ranges: dict[tuple[Node, ...], _SortedRange] = {}
        known = {} if outdated is None else outdated._ranges
        for nodes in _disordered_ranges(scope):
            found = self._ranges[nodes] = known.get(nodes) or _sort(scope, nodes)
            self._places |= found.places
            self.cut |= found.cut
            self.cycles += found.cycles
            self.on_cycle.update(*found.components)

    def rank(self, node: Node) -> int:
        """Gives a number that sorts statements into this order. Edits change the numbers, but not how they compare."""
        if node.kind is _NODE:
            node = self._places.get(node, node)
            return node.offset + node.page.shift
        return node.start + _STAGE.get(node.kind, _BEYOND_ANY_TEXT)

    def statements(self) -> list[Node]:
        return self._statements.copy()

    @cached_property
    def _statements(self) -> list[Node]:
        graph = self._scope.graph
        if self._places:
            return sorted(graph.statements, key=self.rank)
        sources = sorted(graph.inputs + graph.of_kind(Kind.WEIGHT), key=START)
        sinks = sorted(graph.outputs + graph.of_kind(Kind.DECLARATION) + graph.of_kind(Kind.UNREADABLE), key=START)
        return sources + graph.nodes + sinks


def _disordered_ranges(scope: Scope) -> Iterator[tuple[Node, ...]]:
    """Yields the nodes of each stretch that edges up the text cover. No cycle leaves its stretch."""
    edges = sorted(
        (min(user.start for user in scope.users[name] if user.kind is _NODE), scope.distinct_definitions(name)[0].start)
        for name in scope.backward
    )
    stretches: list[list[int]] = []
    for top, bottom in edges:
        if stretches and top <= stretches[-1][1]:
            stretches[-1][1] = max(stretches[-1][1], bottom)
        else:
            stretches.append([top, bottom])
    statements = scope.graph.statements
    for top, bottom in stretches:
        between = statements[bisect_left(statements, top, key=START) : bisect_right(statements, bottom, key=START)]
        yield tuple([node for node in between if node.kind is _NODE])


def _sort(scope: Scope, nodes: Sequence[Node]) -> _SortedRange:
    consumers: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in nodes:
        for producer in scope.producers(node):
            if producer in consumers:
                consumers[producer].append(node)
    order, found = _peel(consumers), _SortedRange({}, set(), [], [])
    if len(order) < len(nodes):
        placed = set(order)
        rest = {node: after for node, after in consumers.items() if node not in placed}
        _cut_cycles(scope, rest, found)
        order += _peel({node: [c for c in after if (node, c) not in found.cut] for node, after in rest.items()})
    found.places.update(zip(order, nodes, strict=True))
    return found


def _cut_cycles(scope: Scope, consumers: Mapping[Node, list[Node]], found: _SortedRange) -> None:
    import networkx as nx

    graph: nx.DiGraph[Node] = nx.DiGraph()
    graph.add_edges_from((node, consumer) for node, after in consumers.items() for consumer in after)
    components = _components(graph)
    found.cut.update(edge for component in components for edge in component if scope.conventions.closes_loop(*edge))
    if found.cut:
        graph.remove_edges_from(found.cut)
        components = _components(graph)
    for component in components:
        found.cut.update(component)
        found.components.append({consumer for _, consumer in component})
        first = min(found.components[-1], key=START)
        last = min((producer for producer, consumer in component if consumer is first), key=START)
        found.cycles.append(nx.bidirectional_shortest_path(graph, first, last))
    # It refers to itself, so it would otherwise wait for the collector.
    graph.clear()


def cyclic_components(edges: Iterable[Edge]) -> list[list[Edge]]:
    """Gives the edges that lie on cycles, grouped by the strongly connected component that they are in."""
    import networkx as nx

    graph: nx.DiGraph[Node] = nx.DiGraph()
    graph.add_edges_from(edges)
    return _components(graph)


def _components(graph: nx.DiGraph[Node]) -> list[list[Edge]]:
    import networkx as nx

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
