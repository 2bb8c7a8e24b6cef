"""How a binary's listing shows what is particular to TensorFlow."""

from __future__ import annotations

from collections.abc import Hashable

from opgraph.formats.listing import Spelling, literals
from opgraph.formats.tensorflow.attributes import EMPTY_LIST, FunctionName, show_value
from opgraph.graph.model import Kind, Node
from opgraph.graph.operations import Attribute


class TensorFlowSpelling(Spelling):
    def label(self, node: Node) -> str:
        return ""

    def declared(self, node: Node) -> str:
        return super().declared(node) if any(type_ and type_.dtype for type_ in node.declared) else ""

    def attribute(self, attribute: Attribute) -> str | None:
        """Those that begin with `_` are hints to the runtime, such as a serialised session configuration."""
        if attribute.name.startswith("_") or attribute.name in ("config_proto", "debug_name"):
            return None
        return super().attribute(attribute._replace(kind="") if attribute.kind == EMPTY_LIST else attribute)

    def value(self, kind: str, value: Hashable) -> str:
        if isinstance(value, FunctionName):
            return literals.name(value.name)
        return show_value(value) if kind in ("bool", "type", "shape") else super().value(kind, value)

    def comment(self, node: Node) -> str:
        if node.kind in (Kind.OUTPUT, Kind.DECLARATION):
            return ": ".join([*(note.text for note in node.notes), node.label])
        return super().comment(node)
