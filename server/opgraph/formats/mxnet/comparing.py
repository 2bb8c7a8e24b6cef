"""Which parts of an MXNet symbol carry meaning, for `opgraph diff`."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from opgraph.formats.base.comparing import Comparing, Meaning
from opgraph.formats.mxnet.schemas import registry
from opgraph.formats.mxnet.signatures import is_user_key, signature_of
from opgraph.formats.mxnet.subgraphs import variables_of
from opgraph.formats.mxnet.symbols import Symbol
from opgraph.graph.model import Graph, Kind, Node, Value
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import TensorType


class MxnetComparing(Comparing):
    settings = ("shapes",)
    quantising_words = ("quantize",)

    def meaning(self, operation: Operation, root: Graph) -> Meaning:
        """Every value is stored as a string, so `(3,3)` and `(3, 3)` are equal only once they are parsed."""
        attributes = {name: each for name, each in operation.by_name.items() if not is_user_key(name)}
        parsed = _parsed(operation)
        attributes |= {name: parsed[name] for name in attributes if name in parsed}
        return Meaning(registry().main_name(operation.name), attributes, _parsed(Operation(operation.name)))

    def constant(self, node: Node) -> TensorType | None:
        return self.analysis.type_of(Value(node, 0)) if node.kind is Kind.WEIGHT else None

    def why_no_data(self, node: Node) -> str:
        return "the values of parameters are in a .params file, which opgraph does not read"

    def input_name(self, node: Node) -> str:
        return node.label

    def output_name(self, node: Node) -> str:
        return ""

    def placeholders(self, block: Graph) -> Mapping[Node, Hashable]:
        positions = {variable: position for position, variable in enumerate(variables_of(block))}
        return {node: positions.get(node) for node in block.inputs}

    def unread_parts(self) -> list[str]:
        statements = self.analysis.model.main.statements
        if any(isinstance(symbol, Symbol) and symbol.subgraph_names for symbol in statements):
            return ["a dump names its subgraphs, but does not hold them"]
        return []


def _parsed(operation: Operation) -> dict[str, Attribute]:
    signature = signature_of(operation)
    values: Mapping[str, Any] = signature.attributes if signature.schema else {}
    return {name: Attribute(name, "parsed", value) for name, value in values.items()}
