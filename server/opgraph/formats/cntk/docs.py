"""CNTK's operators, as hovers show them."""

from __future__ import annotations

from opgraph.formats.cntk.schemas import schema_named
from opgraph.graph.model import Graph
from opgraph.graph.operations import Operation
from opgraph.operators.docs import OperatorDocs
from opgraph.operators.schema import Schema


class CntkDocs(OperatorDocs):
    def schema(self, operation: Operation, graph: Graph) -> Schema | None:
        return None if operation.domain else schema_named(operation.name)
