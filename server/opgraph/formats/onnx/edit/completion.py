"""Completion in the textual syntax, and in textproto and JSON."""

from __future__ import annotations

import re
from collections.abc import Iterator

from opgraph.formats.base.completion import Completer, Slot, Template, Wanted, statement_before
from opgraph.formats.base.listing import literals
from opgraph.formats.onnx.edit import templates
from opgraph.formats.onnx.edit.slots import slot_at
from opgraph.formats.onnx.edit.surroundings import surroundings_at
from opgraph.formats.onnx.read.textual.headers import FUNCTION_FIELDS, MODEL_FIELDS
from opgraph.formats.protobuf.slots import MessageCompleter, Spot
from opgraph.formats.protobuf.writing import MessageWriter
from opgraph.graph.model import Kind
from opgraph.graph.operations import Operation
from opgraph.operators.schema import Schema
from opgraph.text.spans import Span

# What shows that the rest of a node or of an attribute has been typed already.
_NEXT_SIGN = re.compile(r"[ \t]*+[(<=\[]")
_COLON = re.compile(r"[ \t]*+:")


class TextualCompleter(Completer):
    def slot_at(self, offset: int) -> Slot | None:
        statement = statement_before(self.analysis.graph_at(offset).root, offset)
        if statement is None or statement.kind not in (Kind.NODE, Kind.UNREADABLE):
            return None
        return slot_at(self.text, statement, offset)

    def spell_in(self, slot: Slot, word: str) -> str:
        return literals.string(word) if slot.wanted is Wanted.ATTRIBUTE_VALUE and not word.isdigit() else word

    def templates_in(self, slot: Slot, schema: Schema | None) -> Iterator[Template]:
        following = _NEXT_SIGN.match(self.text, slot.span.end)
        if slot.wanted is Wanted.OPERATOR and following is None:
            yield from templates.NODES
        elif slot.wanted in (Wanted.ATTRIBUTE, Wanted.ATTRIBUTE_VALUE) and following is None:
            for name, spec in schema.attributes.items() if schema else ():
                if spec.kind == "graph" and slot.wanted is Wanted.ATTRIBUTE and name not in slot.operation.by_name:
                    yield Template(name, f"{name} = {templates.body_of(slot.operation.name, name)}", spec.description)
                elif spec.kind == "graph" and name == slot.attribute:
                    yield Template("a body", templates.body_of(slot.operation.name, name))
                elif spec.kind == "tensor" and name == slot.attribute:
                    yield from templates.element_types()

    def templates_at(self, offset: int) -> tuple[Span, list[Template]] | None:
        if (place := surroundings_at(self.text, offset)) is None:
            return None
        main = self.analysis.model.main
        if place.bracket == "<" and place.before_bracket in ("", "}") and place.previous in "<,":
            keys = FUNCTION_FIELDS if place.before_bracket else MODEL_FIELDS
            missing = [key for key in keys if key not in place.words]
            if _COLON.match(self.text, place.span.end):
                return place.span, [Template(key, key) for key in missing]
            return place.span, list(map(templates.header_key, missing))
        if not place.bracket and place.previous == "}" and offset >= main.span.end:
            return place.span, [templates.function(main.imports.get(""))]
        statement = statement_before(self.analysis.graph_at(offset), offset)
        is_in_long_list = not place.bracket and statement is not None and statement.kind is not Kind.NODE
        is_in_list = place.bracket == "(" or (place.bracket, place.before_bracket) == ("<", ")") or is_in_long_list
        if is_in_list and place.previous in ("(", "<", ","):
            return place.span, [*templates.element_types(), *templates.CONTAINERS]
        return None


class OnnxMessageCompleter(MessageCompleter):
    def __init__(self, writer: MessageWriter) -> None:
        super().__init__(writer.analysis, writer.spell)
        self.spell_bytes = writer.spell_bytes

    def slot_of(self, spot: Spot, operation: Operation) -> Slot | None:
        if spot.is_key:
            return None
        if not operation.name:
            operation = Operation(spot.known.get(("op_type",), ""), domain=spot.known.get(("domain",), ""))
        match spot.path:
            case ("op_type",):
                return Slot(Wanted.OPERATOR, spot.span, operation)
            case ("input",):
                return Slot(Wanted.INPUT, spot.span, operation, spot.position)
            case ("attribute", "name"):
                return Slot(Wanted.ATTRIBUTE, spot.span, operation)
            case ("attribute", "s" | "i"):
                return Slot(
                    Wanted.ATTRIBUTE_VALUE, spot.span, operation, attribute=spot.known.get(("attribute", "name"), "")
                )
        return None

    def spell_in(self, slot: Slot, word: str) -> str:
        if slot.wanted is Wanted.ATTRIBUTE_VALUE:
            return word if word.isdigit() else self.spell_bytes(word.encode())
        if slot.wanted is Wanted.ATTRIBUTE:
            return self.spell(word)
        # The domain and the overload are fields of their own.
        domain, _, name = word.partition(":")[0].rpartition(".")
        return self.spell(name) if domain == slot.operation.domain else ""
