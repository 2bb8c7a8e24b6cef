"""All that follows from a model's names alone: its scopes, their orders, and which functions call which."""

from __future__ import annotations

from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from opgraph.graph.conventions import Conventions
from opgraph.graph.model import START, Graph, Model, Node, Splice
from opgraph.graph.ordering import Ordering
from opgraph.graph.scope import Scope


class IndexChange(NamedTuple):
    """What a splice has done to the name tables."""

    splice: Splice
    changed: list[Scope]
    """The scopes in which a name may now mean something else, or a check find something else."""
    removed: list[Scope]
    recaptured: dict[Graph, set[str]]
    """For the edited body and those around it, the names that it has begun or ceased to capture."""
    changes_recursion: bool


class Index:
    def __init__(self, model: Model, conventions: Conventions) -> None:
        self.model = model
        self.conventions = conventions
        self.roots = {graph: Scope(graph, conventions) for graph in model.roots}
        self.size = _size(self.scopes())
        """Statements at every depth."""
        self.calls: dict[Graph, list[Node]] = {}
        """The nodes that run each block, in the order of the text."""
        self._list_calls()
        self._orderings: dict[Graph, Ordering] = {}
        self._outdated: dict[Graph, Ordering] = {}
        """The orderings from before an edit, whose sorted ranges may still hold."""

    def update(self, splice: Splice) -> IndexChange:
        graph, removed, added = splice
        scope = self.scope(graph)
        # A second definition changes what names mean far from the edit.
        has_duplicates = _defines_duplicate(scope, removed)
        old_scopes, old_calls = _scopes_under(scope, removed), _calls_under(scope, removed)
        names = scope.update(removed, added)
        new_scopes, new_calls = _scopes_under(scope, added), _calls_under(scope, added)
        self.size += len(added) - len(removed) + _size(new_scopes) - _size(old_scopes)
        self._outdate_ordering(graph, keeps_ranges=not (has_duplicates or _defines_duplicate(scope, added)))

        gone = list(set(old_scopes).difference(new_scopes))
        for each in gone:
            self._outdate_ordering(each.graph, keeps_ranges=False)
        defined = {name for node in (*removed, *added) for name in node.outputs}
        changed = [scope, *new_scopes, *(inner for inner in scope.walk() if inner.mentions_any(defined))]
        recaptured = {}
        while (owner := graph.owner) is not None:
            recaptured[graph], graph = names, owner.graph
            changed.append(self.scope(graph))
            if names:
                names = changed[-1].update_captures(owner, names)
                self._outdate_ordering(graph, keeps_ranges=False)
        changes_recursion = self._update_calls(graph, old_calls - new_calls, new_calls - old_calls)
        return IndexChange(splice, changed, gone, recaptured, changes_recursion)

    def replace_functions(self, removed: Sequence[Graph], added: Sequence[Graph]) -> bool:
        """Follows a change of the model's functions. It returns True if that may matter beyond their callers."""
        gone = [scope for function in removed for scope in self.roots[function].walk()]
        for scope in gone:
            self._outdate_ordering(scope.graph, keeps_ranges=False)
        self.roots = {graph: self.roots.get(graph) or Scope(graph, self.conventions) for graph in self.model.roots}
        self.size += _size(scope for function in added for scope in self.roots[function].walk()) - _size(gone)
        is_renamed = [each.full_name for each in removed] != [each.full_name for each in added]
        if is_renamed:
            for scope in self.scopes():
                scope.find_callers()
        self._list_calls()
        was_recursive = self.__dict__.get("recursive")
        for name in ("namesakes", "reachable", "recursions", "recursive"):
            self.__dict__.pop(name, None)
        return is_renamed or (was_recursive is not None and was_recursive != self.recursive)

    def _list_calls(self) -> None:
        self.calls.clear()
        for node in sorted((node for scope in self.scopes() for node in scope.callers), key=START):
            self._add_call(node)

    def _outdate_ordering(self, graph: Graph, keeps_ranges: bool) -> None:
        if graph in self._orderings:
            self._outdated[graph] = self._orderings.pop(graph)
        if not keeps_ranges:
            self._outdated.pop(graph, None)

    def _update_calls(self, root: Graph, removed: set[Node], added: set[Node]) -> bool:
        """Returns True if other functions are recursive now."""
        before, after = (
            {callee for node in nodes for callee in self.conventions.callees(node.operation)}
            for nodes in (removed, added)
        )
        for node in removed:
            for block in set(self.blocks(node)):
                self.calls[block].remove(node)
                if not self.calls[block]:
                    del self.calls[block]
        for node in added:
            self._add_call(node)
        if before == after:
            return False
        self.__dict__.pop("reachable", None)
        if root is self.model.main:
            return False
        self.__dict__.pop("recursions", None)
        # If nothing has asked yet, nothing depends on the old answer.
        was_recursive = self.__dict__.pop("recursive", None)
        return was_recursive is not None and was_recursive != self.recursive

    def _add_call(self, node: Node) -> None:
        for block in dict.fromkeys(self.blocks(node)):
            insort(self.calls.setdefault(block, []), node, key=START)

    def scope(self, graph: Graph) -> Scope:
        return self.roots[graph] if graph.owner is None else self.scope(graph.owner.graph).bodies[graph]

    def scopes(self) -> Iterator[Scope]:
        for root in self.roots.values():
            yield from root.walk()

    def ordering(self, scope: Scope) -> Ordering:
        if scope.graph not in self._orderings:
            self._orderings[scope.graph] = Ordering(scope, self._outdated.pop(scope.graph, None))
        return self._orderings[scope.graph]

    def blocks(self, node: Node) -> Sequence[Graph]:
        """Gives a node's bodies, and the functions that it calls."""
        return [*node.bodies, *self.conventions.callees(node.operation)]

    def callees(self, root: Graph) -> Iterator[Graph]:
        """Yields the functions that a top-level graph or a function calls, from its bodies too."""
        for scope in self.roots[root].walk():
            for node in scope.callers:
                yield from self.conventions.callees(node.operation)

    @cached_property
    def namesakes(self) -> list[list[Graph]]:
        """Gives each set of functions that have one name."""
        return [[*found] for found in self.model.functions_by_name.values() if len(found) > 1 and found[0].name]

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
        if not _has_cycle(edges):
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


def _size(scopes: Iterable[Scope]) -> int:
    return sum(len(scope.graph.statements) for scope in scopes)


def _scopes_under(scope: Scope, statements: Sequence[Node]) -> list[Scope]:
    return [inner for node in statements for body in node.bodies for inner in scope.bodies[body].walk()]


def _calls_under(scope: Scope, statements: Sequence[Node]) -> set[Node]:
    return scope.callers.intersection(statements).union(*(each.callers for each in _scopes_under(scope, statements)))


def _defines_duplicate(scope: Scope, statements: Sequence[Node]) -> bool:
    return any(name in scope.definitions.duplicates for node in statements for name in node.outputs)


def _has_cycle(calls: list[tuple[Graph, Graph]]) -> bool:
    """Spares a model without recursion the import of networkx, which takes longer than its check."""
    sorter = TopologicalSorter[Graph]()
    for caller, callee in calls:
        sorter.add(caller, callee)
    try:
        sorter.prepare()
    except CycleError:
        return True
    return False
