"""Which parts of a TensorFlow model carry meaning, for `opgraph diff`."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from opgraph.analysis.analysis import Analysis
from opgraph.formats.base.comparing import CALL, Comparing, Meaning
from opgraph.formats.tensorflow.library import Function, Library
from opgraph.formats.tensorflow.read.attributes import EMPTY_LIST, UNREAD_STRING, FunctionName
from opgraph.formats.tensorflow.read.recognition import META_GRAPH, SAVED_MODEL
from opgraph.formats.tensorflow.read.spelling import TensorFlowSpelling, is_hint
from opgraph.graph.model import Graph, Kind, Node
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import TensorType


class TensorFlowComparing(Comparing):
    spelling = TensorFlowSpelling()
    settings = ("tags",)
    orders_outputs = False
    quantising_words = ("Quant", "Dequantize", "Requantize")

    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis)
        self._library = Library(analysis.model)
        declarations = analysis.model.main.of_kind(Kind.DECLARATION)
        self._signature_inputs: dict[str, list[str]] = {}
        for declaration in declarations:
            for name in declaration.inputs:
                self._signature_inputs.setdefault(name, []).append(_signature_key(declaration))

    def meaning(self, operation: Operation, root: Graph) -> Meaning:
        attributes = {name: self._plain(each) for name, each in operation.by_name.items() if not is_hint(name)}
        schema = self._library.signature(operation).schema
        specs = schema.attributes if schema else {}
        defaults = {name: self._plain(spec.default) for name, spec in specs.items() if spec.default}
        operator = CALL if self._library.named_by(operation) else operation.name
        if any(map(_has_unread_string, attributes.values())):
            return Meaning(operator, attributes, defaults, "an attribute is a string that is too long to be read")
        return Meaning(operator, attributes, defaults)

    def _plain(self, attribute: Attribute) -> Attribute:
        name, kind, value, reference = attribute
        if kind == "func":
            return Attribute(name, kind, self._function(value))
        if kind == "funcs" and isinstance(value, tuple):
            return Attribute(name, kind, tuple(map(self._function, value)))
        if not kind and not reference:
            return Attribute(name, EMPTY_LIST, ())
        return attribute

    def _function(self, name: Hashable) -> Hashable:
        """Exporters number their functions afresh, so one that the library holds is known by its contents."""
        if isinstance(name, FunctionName) and self._library.find(name):
            return FunctionName("function", tuple(sorted(name.attributes, key=lambda each: each.name)))
        return name

    def constant(self, node: Node) -> TensorType | None:
        value = node.operation.by_name.get("value")
        if node.role == "constant" and value is not None and isinstance(value.value, TensorType):
            return value.value
        return super().constant(node)

    def why_no_data(self, node: Node) -> str:
        if node.role == "parameter":
            return "the values of variables are in a checkpoint, which opgraph does not read"
        return super().why_no_data(node)

    def input_name(self, node: Node) -> str:
        return ", ".join(sorted(self._signature_inputs.get(node.label, ()))) or node.label

    def output_name(self, node: Node) -> str:
        return _signature_key(node) if node.kind is Kind.OUTPUT else node.label

    def unstated_outputs(self) -> list[Node]:
        main = self.analysis.model.main
        if main.outputs:
            return []
        unread = self.analysis.scope(main).unread
        return [node for node in main.nodes if node.inputs and node.label in unread]

    def results(self, block: Graph) -> Mapping[Node, Hashable]:
        if not isinstance(block, Function):
            return {node: _signature_key(node) for node in block.outputs}
        positions = {result.name: position for position, result in enumerate(block.signature.outputs)}
        return {node: None if node.controls else positions.get(node.label) for node in block.outputs}

    def unread_parts(self) -> list[str]:
        container = self.analysis.model.properties.get("container")
        if container == SAVED_MODEL:
            return ["opgraph does not read the object graph or the assets of a SavedModel"]
        return ["opgraph does not read the collections of a MetaGraph"] if container == META_GRAPH else []


def _signature_key(node: Node) -> str:
    return "/".join([*(note.text for note in node.notes), node.label])


def _has_unread_string(attribute: Attribute) -> bool:
    return UNREAD_STRING in (attribute.value if isinstance(attribute.value, tuple) else (attribute.value,))
