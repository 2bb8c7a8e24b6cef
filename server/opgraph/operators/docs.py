"""What a format tells hovers and completion about its operators."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.graph.model import Graph, Model
from opgraph.graph.operations import Operation
from opgraph.operators.schema import Schema


class OperatorDocs:
    """The defaults suit a format whose operators have no schemas."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def schema(self, operation: Operation, graph: Graph) -> Schema | None:
        """Gives the schema of an operator or a function, with the texts that describe it."""
        return None

    def operators(self, graph: Graph) -> Sequence[Operation]:
        """Gives the operators and functions that a node of this graph may use."""
        return ()

    def choices(self, operation: Operation, attribute: str, graph: Graph) -> Sequence[tuple[str, str]]:
        """Gives the few values that an attribute may have, each with what it means if that is not plain."""
        return ()
