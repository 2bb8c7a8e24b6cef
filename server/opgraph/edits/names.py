"""The names that an edit can give to values and nodes."""

from __future__ import annotations

from collections.abc import Container

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Graph, Node


class FreshNames:
    """Gives names that nothing in a top-level graph or function has or mentions, at any depth."""

    def __init__(self, *tables: Container[str]) -> None:
        self._given: set[str] = set()
        self._tables = [self._given, *tables]
        self._last: dict[str, int] = {}

    @classmethod
    def of_values(cls, analysis: Analysis, graph: Graph) -> FreshNames:
        scopes = analysis.scope(graph.root).walk()
        return cls(*(table for scope in scopes for table in (scope.definitions.first, scope.users, scope.declarations)))

    @classmethod
    def of_labels(cls, graph: Graph) -> FreshNames:
        return cls({node.label for inner in graph.root.walk() for node in inner.statements})

    def numbered(self, name: str) -> str:
        """Gives the first free name of x_2, x_3 and so on."""
        number = self._last.get(name, 1) + 1
        while self._is_taken(f"{name}_{number}"):
            number += 1
        self._last[name] = number
        return self._take(f"{name}_{number}")

    def for_copy(self, name: str) -> str:
        wanted = f"{name}_copy"
        return self.numbered(wanted) if self._is_taken(wanted) else self._take(wanted)

    def _is_taken(self, name: str) -> bool:
        return any(name in table for table in self._tables)

    def _take(self, name: str) -> str:
        self._given.add(name)
        return name


def has_own_label(analysis: Analysis, node: Node) -> bool:
    """Tells whether a node has a label other than the name that inputs refer to."""
    layout = analysis.model.layout(node)
    return bool(node.label) and layout.label is not None and layout.label not in layout.outputs
