"""How a binary's listing shows what is particular to ONNX."""

from __future__ import annotations

from opgraph.analysis.type_names import TypeNames
from opgraph.formats.base.listing import Spelling, literals
from opgraph.formats.onnx.notation import OnnxNotation
from opgraph.graph.model import Graph, Kind, Model, Node
from opgraph.graph.operations import Operation


class OnnxSpelling(Spelling):
    def __init__(self, model: Model) -> None:
        self._type_names = TypeNames(model, OnnxNotation())
        self._comments: dict[Operation, str] = {}

    def header(self, model: Model, graph: Graph) -> dict[str, str]:
        fields = super().header(model, graph)
        for key in ("ir_version", "model_version"):
            if key in fields and model.properties[key].isdecimal():
                fields[key] = model.properties[key]
        entries = list(fields.items())
        if graph.imports:
            entries.insert(1, ("opset_import", literals.imports(graph.imports.items())))
        return dict(entries)

    def comment(self, node: Node) -> str:
        """Names the types that attributes give by number. Nodes with the same operation share one comment."""
        if node.kind is not Kind.NODE:
            return super().comment(node)
        operation = node.operation
        if operation not in self._comments:
            self._comments[operation] = "; ".join(filter(None, (self._types(operation), super().comment(node))))
        return self._comments[operation]

    def graph_comment(self, graph: Graph) -> str:
        """Names the types among a function's defaults."""
        defaults = tuple(filter(None, graph.parameters.values()))
        return self._types(Operation(graph.name, defaults, graph.domain, graph.overload)) if defaults else ""

    def _types(self, operation: Operation) -> str:
        return ", ".join(f"{name} = {dtype}" for name, dtype in self._type_names.of(operation).items())
