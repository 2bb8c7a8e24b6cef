"""The choices that a format can make about its listings."""

from __future__ import annotations

from collections.abc import Hashable

from opgraph.formats.base.listing import literals
from opgraph.graph.model import Graph, Model, Node
from opgraph.graph.operations import Attribute
from opgraph.graph.types import UNKNOWN, TensorType


class Spelling:
    """The defaults are ONNX's textual syntax. Names and comments are given raw: the printer makes them harmless."""

    def header(self, model: Model, graph: Graph) -> dict[str, str]:
        """Gives the fields above the top-level graph or a function, as they are written. Each becomes a landmark."""
        if graph is model.main:
            fields = model.properties
        else:
            fields = {key: value for key, value in (("domain", graph.domain), ("overload", graph.overload)) if value}
        return {literals.operator(key): literals.string(value) for key, value in fields.items()}

    def output(self, node: Node, index: int) -> str:
        return node.outputs[index]

    def input(self, node: Node, index: int) -> str:
        return node.inputs[index]

    def port(self, node: Node, index: int) -> str:
        """Gives what follows an input's name, after a colon. The first result goes without saying."""
        return str(node.ports[index] or "") if index < len(node.ports) else ""

    def label(self, node: Node) -> str:
        """Gives a node's own name. A format that addresses nodes by name gives none, as the output shows it."""
        return node.label

    def declared(self, node: Node) -> str:
        """Gives the type before the name of an input, output, weight or declaration."""
        type_ = node.declared[0] if node.declared else None
        return "" if type_ is None or type_ is UNKNOWN else literals.type_name(type_)

    def attribute(self, attribute: Attribute) -> str | None:
        """Gives the name and value, or None to leave them out. It is not called for attributes that hold bodies."""
        if attribute.reference:
            kind = f": {attribute.kind}" if attribute.kind else ""
            return f"{literals.operator(attribute.name)}{kind} = @{literals.name(attribute.reference)}"
        kind = f": {attribute.kind}" if attribute.value == () and attribute.kind else ""
        return f"{literals.operator(attribute.name)}{kind} = {self.value(attribute.kind, attribute.value)}"

    def value(self, kind: str, value: Hashable) -> str:
        if isinstance(value, tuple) and kind in ("ints", "strings"):
            # A forest's lists have millions of items, but few distinct ones.
            spelt = {item: self.value(kind.removesuffix("s"), item) for item in set(value)}
            return "[" + ", ".join(map(spelt.__getitem__, value)) + "]"
        if isinstance(value, tuple):
            return "[" + ", ".join(self.value(kind.removesuffix("s"), item) for item in value) + "]"
        if isinstance(value, TensorType):
            if kind == "sparse_tensor":
                return f"sparse_tensor({literals.type_name(value)}) {literals.ELIDED}"
            return literals.type_name(value) + (f" {literals.tensor_data(value)}" if kind == "tensor" else "")
        if isinstance(value, int | float):
            return literals.number(float(value) if kind == "float" else value)
        return literals.ELIDED if value is None else literals.string_value(str(value))

    def graph_comment(self, graph: Graph) -> str:
        """Gives a comment for the line that has a graph's name and parameters."""
        return ""

    def comment(self, node: Node) -> str:
        """Gives a comment for the line. By default it has the values of 16-bit floats, which are written as bits."""
        for type_ in (*node.declared, *(attribute.value for attribute in node.operation.attributes)):
            if isinstance(type_, TensorType) and type_.dtype in literals.HALF_FLOATS:
                return ", ".join(f"{value:.5g}" for value in literals.shown_values(type_) or ())
        return ""
