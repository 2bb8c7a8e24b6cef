"""What is wanted at a cursor in a NodeDef, and how it is written there."""

from __future__ import annotations

from functools import cached_property

from opgraph.formats.base.completion import Slot, Wanted
from opgraph.formats.protobuf.slots import MessageCompleter, Spot
from opgraph.formats.tensorflow.library import Function, Library
from opgraph.formats.tensorflow.signatures import port_names
from opgraph.graph.model import Value
from opgraph.graph.operations import Operation


class TensorFlowCompleter(MessageCompleter):
    @cached_property
    def _library(self) -> Library:
        return Library(self.analysis.model)

    def slot_of(self, spot: Spot, operation: Operation) -> Slot | None:
        if spot.is_key:
            return None
        operation = operation if operation.name else Operation(spot.known.get(("op",), ""))
        match spot.path:
            case ("op",):
                return Slot(Wanted.OPERATOR, spot.span, operation)
            case ("input",):
                is_control = self.text.startswith("^", spot.span.start + 1)
                return Slot(Wanted.INPUT, spot.span, operation, spot.position, is_control=is_control)
            case ("attr", "key"):
                return Slot(Wanted.ATTRIBUTE, spot.span, operation)
            case ("attr", "value", "s" | "type" | "b"):
                return Slot(Wanted.ATTRIBUTE_VALUE, spot.span, operation, attribute=spot.known.get(("attr", "key"), ""))
        return None

    def spell_in(self, slot: Slot, word: str) -> str:
        is_bare = slot.wanted is Wanted.ATTRIBUTE_VALUE and (word.startswith("DT_") or word in ("true", "false"))
        return word if is_bare else self.spell(word)

    def reference(self, value: Value, slot: Slot) -> str:
        node, port = value
        if slot.is_control:
            return self.spell(f"^{node.label}")
        outputs = self._library.signature(node.operation).outputs or ()
        if isinstance(node.graph, Function) and port < len(outputs):
            return self.spell(f"{node.label}:{port_names(outputs)[port]}")
        return self.spell(f"{node.label}:{port}" if port else node.label)
