"""How a binary's listing shows what is particular to TensorFlow."""

from __future__ import annotations

from collections.abc import Hashable

from opgraph.formats.base.listing import Spelling, literals
from opgraph.formats.tensorflow.dtypes import show_type
from opgraph.formats.tensorflow.read.attributes import EMPTY_LIST, FunctionName, show_value
from opgraph.graph.model import Kind, Node
from opgraph.graph.operations import Attribute
from opgraph.graph.types import TensorType


def is_hint(attribute: str) -> bool:
    """Tells whether an attribute is only a hint to the runtime, such as a serialised session configuration."""
    return attribute.startswith("_") or attribute in ("config_proto", "debug_name")


class TensorFlowSpelling(Spelling):
    def label(self, node: Node) -> str:
        return ""

    def declared(self, node: Node) -> str:
        return next((show_type(type_) for type_ in node.declared if type_ and type_.dtype), "")

    def attribute(self, attribute: Attribute) -> str | None:
        if is_hint(attribute.name):
            return None
        return super().attribute(attribute._replace(kind="") if attribute.kind == EMPTY_LIST else attribute)

    def value(self, kind: str, value: Hashable) -> str:
        if isinstance(value, FunctionName):
            return literals.name(value.name)
        if kind == "tensor" and isinstance(value, TensorType):
            return f"{value} {literals.tensor_data(value)}"
        return show_value(value) if kind in ("bool", "type", "shape") else super().value(kind, value)

    def comment(self, node: Node) -> str:
        return " ".join(note.text for note in node.notes) if node.kind is not Kind.NODE else super().comment(node)
