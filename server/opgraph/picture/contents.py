"""The statements that are drawn of each graph: their order, and their modules."""

from __future__ import annotations

from collections.abc import Callable

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import is_fed
from opgraph.analysis.modules import Module, modules_of, shared
from opgraph.graph.model import Graph, Kind, Node
from opgraph.interruption import interruptible
from opgraph.picture.repeats import modules_from_structure
from opgraph.picture.sources import is_stored, stored_behind


class Contents:
    def __init__(self, analysis: Analysis, is_drawn: Callable[[Node], bool]) -> None:
        self._analysis = analysis
        self._is_drawn = is_drawn
        self._statements: dict[Graph, list[Node]] = {}
        self._positions: dict[Graph, dict[Node, int]] = {}
        self._modules: dict[Graph, dict[Node, Module]] = {}

    def statements(self, graph: Graph) -> list[Node]:
        """Gives the statements that are drawn, in compute order. A weight stands just before its first user."""
        if graph not in self._statements:
            scope = self._analysis.scope(graph)
            drawn = list(filter(self._is_drawn, interruptible(self._analysis.index.ordering(scope).statements())))
            weights = dict.fromkeys(filter(is_stored, drawn))
            ordered = []
            for node in interruptible([node for node in drawn if node not in weights]):
                for producer in scope.producers(node) if weights else ():
                    if producer in weights:
                        del weights[producer]
                        ordered.append(producer)
                ordered.append(node)
            self._statements[graph] = [*ordered, *weights]
        return self._statements[graph]

    def positions(self, graph: Graph) -> dict[Node, int]:
        """Gives the place of each statement in `statements`."""
        if graph not in self._positions:
            self._positions[graph] = {node: index for index, node in enumerate(self.statements(graph))}
        return self._positions[graph]

    def modules(self, graph: Graph) -> dict[Node, Module]:
        """Gives the modules that the exporter named or, if it named none, the layers that repeat."""
        if graph not in self._modules:
            analysis = self._analysis
            scope = analysis.scope(graph)
            self._modules[graph] = modules_of(scope, analysis.index.ordering(scope).statements())
            if not self._modules[graph] and analysis.index.size <= limits.PICTURE_COSTED_STATEMENTS:
                self._modules[graph] = self._modules_from_structure(graph)
        return self._modules[graph]

    def _modules_from_structure(self, graph: Graph) -> dict[Node, Module]:
        analysis, scope = self._analysis, self._analysis.scope(graph)
        statements = self.statements(graph)
        computing = [each for each in statements if each.kind is Kind.NODE and not stored_behind(analysis, each)]
        modules = modules_from_structure(analysis, [node for node in computing if not is_fed(node)])
        for node in reversed(statements) if modules else ():
            if stored_behind(analysis, node):
                users = (user for name in node.outputs for user in scope.users.get(name, ()))
                modules[node] = shared(modules.get(user, ()) for user in users)
        return modules
