"""Which parts of a CNTK model carry meaning, for `opgraph diff`."""

from __future__ import annotations

from opgraph.formats.base.comparing import Comparing, Meaning
from opgraph.formats.cntk.opcodes import USER
from opgraph.graph.model import Graph, Node
from opgraph.graph.operations import Operation


class CntkComparing(Comparing):
    orders_inputs = True

    def meaning(self, operation: Operation, root: Graph) -> Meaning:
        if operation.domain == USER:
            return Meaning(str(operation), {}, unread="the code and the state of a user function are not read")
        return Meaning(operation.name, operation.by_name)

    def input_name(self, node: Node) -> str:
        return node.label

    def output_name(self, node: Node) -> str:
        value = self.analysis.operand(node, 0)
        return value.node.label if value else ""
