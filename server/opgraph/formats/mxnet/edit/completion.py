"""What is wanted at a cursor in symbol JSON or in a dump, and how it is written there."""

from __future__ import annotations

import re

from opgraph.formats.base.completion import Completer, Slot, Wanted, statement_before
from opgraph.formats.base.text_lists import line_ending
from opgraph.formats.protobuf.slots import MessageCompleter, Spot
from opgraph.graph.model import Value
from opgraph.graph.operations import Operation
from opgraph.text.spans import Span

_ATTRIBUTE_KEYS = ("attrs", "attr", "param")
_INSIDE_ENTRY = re.compile(r"[\[,]\s*+\[\s*+\Z")
_DUMP_SLOT = re.compile(r"[ \t]*+(?:node\s++\S++\s++\S++\s++(?P<op>\S*+)|attr\s++(?P<key>\S*+)(?:\s++(?P<value>.*+))?)")


class SymbolCompleter(MessageCompleter):
    def slot_of(self, spot: Spot, operation: Operation) -> Slot | None:
        operation = operation if operation.name else Operation(spot.known.get(("op",), ""))
        if spot.is_key:
            is_attribute = len(spot.path) == 1 and spot.path[0] in _ATTRIBUTE_KEYS
            return Slot(Wanted.ATTRIBUTE, spot.span, operation) if is_attribute else None
        match spot.path:
            case ("op",):
                return Slot(Wanted.OPERATOR, spot.span, operation)
            case ("inputs",) if spot.outer_position is None:
                return Slot(Wanted.INPUT, spot.span, operation, spot.position)
            case ("inputs",) if spot.outer_position is not None and not spot.position:
                return Slot(Wanted.INPUT, spot.span, operation, spot.outer_position)
            case (holder, key) if holder in _ATTRIBUTE_KEYS:
                return Slot(Wanted.ATTRIBUTE_VALUE, spot.span, operation, attribute=key)
        return None

    def reference(self, value: Value, slot: Slot) -> str:
        """Writes as much of an entry as is missing."""
        id_, (start, end) = value.node.outputs[0], slot.span
        if not _INSIDE_ENTRY.search(self.text, max(start - 200, 0), start):
            return f"[{id_}, {value.port}, 0]"
        return id_ if self.text.startswith(",", end) else f"{id_}, {value.port}, 0"


class DumpCompleter(Completer):
    def slot_at(self, offset: int) -> Slot | None:
        node = statement_before(self.analysis.model.main, offset)
        end = self.text.find(line_ending(self.text), offset)
        line = _DUMP_SLOT.fullmatch(self.text, self.text.rfind("\n", 0, offset) + 1, len(self.text) if end < 0 else end)
        for group, wanted in (("op", Wanted.OPERATOR), ("key", Wanted.ATTRIBUTE), ("value", Wanted.ATTRIBUTE_VALUE)):
            if node and line and Span(*line.span(group)).touches(offset):
                return Slot(wanted, Span(*line.span(group)), node.operation, attribute=line["key"] or "")
        return None
