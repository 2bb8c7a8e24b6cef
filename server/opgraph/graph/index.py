"""All that follows from a model's names alone: its scopes, their orders, and which functions call which."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from opgraph.graph.conventions import Conventions
from opgraph.graph.model import START, Graph, Model, Node, Splice
from opgraph.graph.ordering import Ordering
from opgraph.graph.scope import Scope


class Index:
    def __init__(self, model: Model, conventions: Conventions) -> None:
        self.model = model
        self.conventions = conventions
        self.roots = {graph: Scope(graph, conventions) for graph in model.roots}
        self.size = sum(len(scope.graph.statements) for scope in self.scopes())
        """Statements at every depth."""
        self._orderings: dict[Graph, Ordering] = {}

    def update(self, splice: Splice) -> None:
        self.roots[splice.graph].update(splice.removed, splice.added)
        self.size += _count(splice.added) - _count(splice.removed)
        self._orderings.clear()
        self.__dict__.pop("calls", None)
        self.__dict__.pop("reachable", None)
        if splice.graph is not self.model.main:
            self.__dict__.pop("recursions", None)
            self.__dict__.pop("recursive", None)

    def scope(self, graph: Graph) -> Scope:
        return self.roots[graph] if graph.owner is None else self.scope(graph.owner.graph).bodies[graph]

    def scopes(self) -> Iterator[Scope]:
        for root in self.roots.values():
            yield from root.walk()

    def ordering(self, scope: Scope) -> Ordering:
        if scope.graph not in self._orderings:
            self._orderings[scope.graph] = Ordering(scope)
        return self._orderings[scope.graph]

    def blocks(self, node: Node) -> Sequence[Graph]:
        """Gives a node's bodies, and the functions that it calls."""
        return [*node.bodies, *self.conventions.callees(node.operation)]

    @cached_property
    def calls(self) -> dict[Graph, list[Node]]:
        """Gives the nodes that run each block, in the order of the text."""
        calls: dict[Graph, list[Node]] = {}
        for node in sorted((node for scope in self.scopes() for node in scope.callers), key=START):
            for block in dict.fromkeys(self.blocks(node)):
                calls.setdefault(block, []).append(node)
        return calls

    def callees(self, root: Graph) -> Iterator[Graph]:
        """Yields the functions that a top-level graph or a function calls, from its bodies too."""
        for scope in self.roots[root].walk():
            for node in scope.callers:
                yield from self.conventions.callees(node.operation)

    @cached_property
    def reachable(self) -> set[Graph]:
        """Gives the top-level graph, and the functions that running it may call."""
        roots, seen = [self.model.main], {self.model.main}
        for root in roots:
            fresh = set(self.callees(root)) - seen
            seen |= fresh
            roots += fresh
        return seen

    @cached_property
    def recursions(self) -> list[list[Graph]]:
        """Gives each set of functions that call one another."""
        edges = [(function, callee) for function in self.model.functions for callee in self.callees(function)]
        if not edges:
            return []
        import networkx as nx

        graph: nx.DiGraph[Graph] = nx.DiGraph()
        graph.add_edges_from(edges)
        components = (
            sorted(component, key=lambda function: function.span)
            for component in nx.strongly_connected_components(graph)
        )
        return [
            component for component in components if len(component) > 1 or graph.has_edge(component[0], component[0])
        ]

    @cached_property
    def recursive(self) -> set[Graph]:
        return {function for component in self.recursions for function in component}


def _count(statements: Sequence[Node]) -> int:
    inner = (graph for node in statements for body in node.bodies for graph in body.walk())
    return len(statements) + sum(len(graph.statements) for graph in inner)
