"""The lists in a graph's signature: inputs, outputs, and initializers with declarations."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

from opgraph.formats.onnx.read.textual import recovery
from opgraph.formats.onnx.read.textual.draft import NodeDraft
from opgraph.formats.onnx.read.textual.printed_weights import PRINTED_DATA, add_printed_data
from opgraph.formats.onnx.read.textual.tensors import read_tensor
from opgraph.formats.onnx.read.textual.tokens import PLAIN_NAME, SPACE, WORD, ParseError, Scanner
from opgraph.formats.onnx.read.textual.types import TYPE_WORD, TYPE_WORDS, as_declared, read_type, unknown_type
from opgraph.formats.onnx.read.value_names import nameless
from opgraph.graph.model import Kind, Layout, Node
from opgraph.graph.types import TensorType
from opgraph.text.spans import Span

_COMMON_END = rf',{SPACE}(?=[a-z"])'
_COMMON_VALUE = re.compile(rf"({WORD}(?>\[[^\[\]#/\\\r\n]*+\])?+) ({PLAIN_NAME})(?:{_COMMON_END}|( = ++)(?=[{{\[]))")
_AFTER_COMMON_DATA = re.compile(_COMMON_END)
_BARE_NAME = re.compile(rf"{WORD}{SPACE}(?:[,)]|\Z)")
_NEXT_VALUE = re.compile(TYPE_WORD)


class ValueList(NamedTuple):
    kind: Kind
    """Of a value without data."""
    opener: str
    closer: str
    takes_data: bool


GRAPH_LISTS = (
    ValueList(Kind.INPUT, "(", ")", takes_data=True),
    ValueList(Kind.OUTPUT, "(", ")", takes_data=False),
    ValueList(Kind.DECLARATION, "<", ">", takes_data=True),
)
FUNCTION_LISTS = tuple(values._replace(takes_data=False) for values in GRAPH_LISTS)


def _statement(kind: Kind, name: str, type_: TensorType | None, span: Span) -> Node:
    node = Node(kind, offset=span.start, length=span.end - span.start, declared=(type_,) if type_ else ())
    if kind in (Kind.INPUT, Kind.WEIGHT):
        node.outputs = (name,)
    else:
        node.inputs = (name,)
    if not name:
        node.problems = (nameless(kind),)
    return node


def _lay_out(node: Node, name_span: Span, type_span: Span | None) -> None:
    names = [name_span.moved(-node.start)]
    node.layout = Layout(
        inputs=names if node.inputs else (),
        outputs=names if node.outputs else (),
        declared=type_span and type_span.moved(-node.start),
    )


class ValueReader:
    """Each value takes the comma after it, and answers for it, so a list can be read from any of its values."""

    def __init__(self, cursor: Scanner, values: ValueList) -> None:
        self.cursor = cursor
        self.values = values
        self._types: dict[str, TensorType | None] = {}

    def read_list(self, stop: int | None = None) -> list[Node]:
        """Reads up to `stop`, or to the closing bracket or wherever that is missing."""
        cursor, statements = self.cursor, list[Node]()
        stop = cursor.end if stop is None else stop
        while cursor.position < stop:
            common = cursor.sees(_COMMON_VALUE)
            if common and (node := self._read_common(common)):
                statements.append(node)
            elif self._at_list_end():
                break
            else:
                statements += self._read_any()
        return statements

    def _read_common(self, common: re.Match[str]) -> Node | None:
        """Reads a value as printers write it, without a layout. It gives None, and stays put, if it is not sound."""
        cursor, last, name = self.cursor, self.cursor.last, common[2].strip('"')
        type_ = self._common_type(common[1])
        if type_ is None:
            return None
        if not common[3]:
            cursor.last, cursor.position = common.end(2) + 1, common.end()
            return _statement(self.values.kind, name, as_declared(type_), Span(common.start(), common.end(2)))
        if self.values.kind is Kind.DECLARATION and self.values.takes_data:
            cursor.position = common.end()
            weight = self._read_common_weight(name, type_, common)
            if weight is not None and (following := cursor.sees(_AFTER_COMMON_DATA)):
                cursor.last, cursor.position = cursor.position + 1, following.end()
                return weight
        cursor.last, cursor.position = last, common.start()
        return None

    def _read_common_weight(self, name: str, type_: TensorType, common: re.Match[str]) -> Node | None:
        if name and (data := self.cursor.sees(PRINTED_DATA)):
            weight = Node(Kind.WEIGHT, outputs=(name,), offset=common.start(), length=data.end() - common.start())
            if add_printed_data(weight, type_, data):
                self.cursor.move(data.end())
                return weight
        try:
            return self._read_weight(name, type_, Span(*common.span(1)))
        except ParseError:
            return None

    def _common_type(self, source: str) -> TensorType | None:
        if source not in self._types:
            self._types[source], cursor = None, Scanner(source)
            with suppress(ParseError):
                type_ = read_type(cursor)
                self._types[source] = type_ if cursor.at_end else None
        return self._types[source]

    def _read_weight(self, name: str, type_: TensorType, type_span: Span) -> Node:
        """Reads the data that follow the `=`."""
        draft = NodeDraft(type_span.start)
        tensor = read_tensor(self.cursor, draft, type_, type_span)
        weight = _statement(Kind.WEIGHT, name, tensor, self.cursor.since(type_span.start))
        weight.storage, weight.problems = tuple(draft.storage), (*weight.problems, *draft.problems)
        weight.data = tuple(draft.data)
        return weight

    def _at_closer(self) -> bool:
        return recovery.closes_list(self.cursor, self.cursor.position, self.values.closer)

    def _at_node(self) -> bool:
        """Shows that the list was never closed. No value looks like this."""
        return self.cursor.peek_word() not in TYPE_WORDS and bool(self.cursor.sees(recovery.NODE_START))

    def _at_list_end(self) -> bool:
        cursor = self.cursor
        next_list = self.values.kind is Kind.OUTPUT and cursor.at("<")
        return cursor.at_end or next_list or self._at_closer() or cursor.at(("=>", "{")) or self._at_node()

    def _read_any(self) -> list[Node]:
        cursor = self.cursor
        start, furthest = cursor.position, cursor.furthest
        cursor.furthest = 0
        try:
            statements = self.read_value()
            self._read_separator(statements[-1])
        except ParseError:
            cursor.looked_at(cursor.position)
            statements = self._recover(start)
        cursor.note_lookahead(statements[-1], start)
        cursor.furthest = max(furthest, cursor.furthest)
        return statements

    def _read_separator(self, node: Node) -> None:
        cursor = self.cursor
        if cursor.take(","):
            if not self._at_closer():
                return
            error = ParseError("A list cannot end with a comma. Remove it.", Span(cursor.last - 1, cursor.last))
        elif self._at_list_end() and not cursor.sees(recovery.DATA_START):
            return
        elif cursor.sees(_NEXT_VALUE):
            error = cursor.missing("','")
        else:
            raise cursor.expected(f"',' or '{self.values.closer}'")
        cursor.looked_at(cursor.position)
        node.problems += (error.problem(node.start),)

    def _recover(self, start: int) -> list[Node]:
        cursor = self.cursor
        end = recovery.trimmed(cursor.text, start, recovery.value_end(cursor, start, self.values.closer))
        span = Span(start, max(end, start + 1))
        with cursor.confined(*span):
            try:
                statements = self.read_value()
                if not cursor.at_end:
                    raise self._leftover(statements[-1])
            except ParseError as error:
                statements = [self._broken(error, span)]
            cursor.move(span.end)
        if not cursor.take(",") and not statements[-1].broken and not self._at_list_end():
            statements[-1].problems += (cursor.missing("','").problem(start),)
        return statements

    def _leftover(self, node: Node) -> ParseError:
        cursor = self.cursor
        word = cursor.text[node.start : cursor.last]
        if not node.declared and word.isidentifier() and (cursor.at(("[", "(", '"')) or cursor.peek_word()):
            return unknown_type(word, node.span)
        return cursor.expected("'=' before the data" if cursor.at("{") else f"',' or '{self.values.closer}'")

    def _broken(self, error: ParseError, span: Span) -> Node:
        text = self.cursor.text
        node = Node(Kind.UNREADABLE, offset=span.start, length=span.end - span.start, layout=Layout())
        if named := recovery.likely_value_name(text, span):
            has_data = self.values.kind is Kind.DECLARATION and any(mark in text[slice(*span)] for mark in "={")
            node = _statement(Kind.WEIGHT if has_data else self.values.kind, named[0], None, span)
            _lay_out(node, named[1], None)
        node.problems, node.broken = (recovery.explain(text, error, span).problem(span.start),), True
        return node

    def read_value(self) -> list[Node]:
        """An input with a default is two statements."""
        cursor, kind, start = self.cursor, self.values.kind, self.cursor.position
        # onnx prints a value without a type by its bare name, even if that is the name of a type.
        is_typed = cursor.peek_word() in TYPE_WORDS and not (self.values.opener == "(" and cursor.sees(_BARE_NAME))
        type_ = read_type(cursor) if is_typed else None
        type_span = cursor.since(start) if type_ else None
        name_start = cursor.position
        name = cursor.name("the value's name" if type_ else "a type and a name, as in 'float[N,3] x'")
        name_span = cursor.since(name_start)
        if not cursor.at("=") or cursor.at("=>"):
            statements = [_statement(kind, name, type_ and as_declared(type_), cursor.since(start))]
        elif not self.values.takes_data:
            message = "Only a graph's inputs and initializers can be given data. Use a Constant node instead."
            raise ParseError(message, Span(cursor.position, cursor.position + 1))
        elif type_ is None or type_span is None:
            raise ParseError("A tensor with data needs its type first, as in 'float[2] w = {1, 2}'.", name_span)
        else:
            cursor.take("=")
            weight = self._read_weight(name, type_, type_span)
            statements = [_statement(kind, name, type_, weight.span), weight] if kind is Kind.INPUT else [weight]
        for node in statements:
            _lay_out(node, name_span, type_span)
        return statements
