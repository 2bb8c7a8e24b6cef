"""What is wanted at a cursor. In the textual syntax the brackets before it tell, since the node may be incomplete."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from opgraph.formats.base.completion import Completer, Slot, Template, Wanted, statement_before
from opgraph.formats.base.listing import literals
from opgraph.formats.onnx.edit import templates
from opgraph.formats.onnx.read.textual.headers import FUNCTION_FIELDS, MODEL_FIELDS
from opgraph.formats.onnx.read.textual.nodes import normal_domain
from opgraph.formats.onnx.read.textual.tokens import COMMENT, LINE_STRING
from opgraph.formats.protobuf.slots import MessageCompleter, Spot
from opgraph.formats.protobuf.writing import MessageWriter
from opgraph.graph.model import Kind, Node
from opgraph.graph.operations import Attribute, Operation
from opgraph.operators.schema import Schema
from opgraph.text.spans import Span

# A quote that a word follows opens the next string, and shows that the one before it was left open.
_TOKEN = re.compile(
    rf'(?P<comment>{COMMENT})|(?P<word>(?>[\w.]|(?<=\w):(?=\w))++|{LINE_STRING}(?![\w/])|"[^\s",)>]*+)|=>|\S'
)
# What shows that the rest of a node or of an attribute has been typed already.
_NEXT_SIGN = re.compile(r"[ \t]*+[(<=\[]")
# How many characters before a cursor outside the nodes are looked at.
_SIGHT = 20_000


@dataclass(slots=True)
class _Level:
    holds: Literal["nodes", "inputs", "attributes", "other"]
    assigning: bool = False
    """After a '=': the operator of a node, or the value of an attribute, comes next."""
    word: str = ""
    """The operator, or the attribute's name."""
    commas: int = 0
    attributes: list[str] = field(default_factory=list)
    """Those that the current node has so far."""


def _tokens_from(text: str, statement: Node, offset: int) -> Iterator[re.Match[str]]:
    """Yields the tokens from a statement's start on, without those of nodes that cannot matter at the offset."""
    start = statement.start
    for passed in _passed_nodes(statement, offset):
        yield from _TOKEN.finditer(text, start, passed.start)
        start = passed.end
    yield from _TOKEN.finditer(text, start)


def _passed_nodes(owner: Node, offset: int) -> Iterator[Span]:
    """Yields, for each body at any depth, the text of its nodes up to the last that begins before the offset."""
    for body in owner.bodies:
        last = statement_before(body, offset)
        first = next((node for node in body.statements if node.kind is Kind.NODE), None)
        if first is not None and last is not None and first.start <= last.start:
            yield Span(first.start, last.start)
            yield from _passed_nodes(last, offset)


def slot_at(text: str, statement: Node, offset: int) -> Slot | None:
    """`statement` is the last top-level one that begins before the offset."""
    levels, span, previous = [_Level("nodes")], Span(offset, offset), ""
    for token in _tokens_from(text, statement, offset):
        if token.start() >= offset + bool(token["word"]):
            break
        if token.end() >= offset and token["comment"]:
            return None
        if token.end() >= offset and token["word"]:
            span = Span(*token.span())
            break
        if not token["comment"]:
            _step(levels, token[0], bool(token["word"]), previous)
            previous = token[0]
        if not levels:
            return None
    return _slot(levels, span)


def _step(levels: list[_Level], token: str, is_word: bool, previous: str) -> None:
    if token == "=" and levels[-1].holds == "inputs":
        # The node above was left open.
        levels.pop()
    level = levels[-1]
    if is_word:
        if level.holds == "nodes" and level.assigning:
            level.word, level.assigning = token, False
        elif level.holds == "attributes" and not level.word:
            level.word = token.partition(":")[0]
            levels[-2].attributes.append(level.word)
    elif token == "=":
        level.assigning = True
        if level.holds == "nodes":
            level.word, level.attributes = "", []
    elif token == ",":
        level.commas += 1
        if level.holds == "attributes":
            level.word, level.assigning = "", False
    elif token in "(<" and level.holds == "nodes" and level.word:
        levels.append(_Level("inputs" if token == "(" else "attributes"))
    elif token in "(<[{":
        levels.append(_Level("nodes" if token == "{" and previous in ")>" else "other"))
    elif token in ")>]}":
        while token == "}" and levels[-1].holds in ("inputs", "attributes"):
            levels.pop()
        levels.pop()


def _slot(levels: list[_Level], span: Span) -> Slot | None:
    level = levels[-1]
    if level.holds == "nodes":
        return Slot(Wanted.OPERATOR, span, Operation("")) if level.assigning else None
    if level.holds == "other":
        return None
    qualified, _, overload = levels[-2].word.partition(":")
    domain, _, name = qualified.rpartition(".")
    attributes = tuple(Attribute(each, "", None) for each in levels[-2].attributes)
    operation = Operation(name, attributes, normal_domain(domain), overload)
    if level.holds == "inputs":
        return Slot(Wanted.INPUT, span, operation, level.commas)
    if level.assigning:
        return Slot(Wanted.ATTRIBUTE_VALUE, span, operation, attribute=level.word)
    return None if level.word else Slot(Wanted.ATTRIBUTE, span, operation)


class _Place(NamedTuple):
    """What surrounds a cursor that is in no node."""

    span: Span
    previous: str
    """The token before it."""
    bracket: str
    """The innermost one that is open, or empty if none was opened within sight."""
    before_bracket: str
    words: set[str]
    """Those within that bracket so far."""


def _place_at(text: str, offset: int) -> _Place | None:
    """Gives None in a comment."""
    start = text.rfind("\n", 0, max(offset - _SIGHT, 0)) + 1
    places, span, previous = [_Place(Span(offset, offset), "", "", "", set())], Span(offset, offset), ""
    for token in _TOKEN.finditer(text, max(start, offset - 2 * _SIGHT)):
        if token.start() >= offset + bool(token["word"]):
            break
        if token.end() >= offset and token["comment"]:
            return None
        if token.end() >= offset and token["word"]:
            span = Span(*token.span())
            break
        if token["word"]:
            places[-1].words.add(token[0].partition(":")[0])
        elif token[0] in "(<[{":
            places.append(_Place(span, "", token[0], previous, set()))
        elif token[0] in ")>]}" and len(places) > 1:
            places.pop()
        if not token["comment"] and token[0] != "\N{BYTE ORDER MARK}":
            previous = token[0]
    return places[-1]._replace(span=span, previous=previous)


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
        if (place := _place_at(self.text, offset)) is None:
            return None
        main = self.analysis.model.main
        if place.bracket == "<" and place.before_bracket in ("", "}") and place.previous in "<,":
            keys = FUNCTION_FIELDS if place.before_bracket else MODEL_FIELDS
            return place.span, [templates.header_key(key) for key in keys if key not in place.words]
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
