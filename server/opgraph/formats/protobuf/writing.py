"""The part of a Writer that is the same for every framework's textproto and JSON."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from opgraph.formats.base.text_lists import Piece, TextList, indentation
from opgraph.formats.base.writing import Writer
from opgraph.graph.model import Node
from opgraph.syntax.parser import parse, parse_value
from opgraph.syntax.schema import MessageType
from opgraph.syntax.tree import Field, Message
from opgraph.text.spans import Edit, Span

_FIRST_INDENT = re.compile(r"[\r\n]([ \t]++)\S")
# A byte of a name that is not UTF-8 is held as a surrogate, whose low bits are that byte.
_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f\x7f\udc80-\udcff]')
_UNPRINTABLE_BYTE = re.compile(r'[^ -~]|["\\]')


class Member(str):
    """The name of an enum's member."""


class MessageWriter(Writer):
    """Writes messages that are given as dicts, by protobuf's field names, with a list for a repeated field."""

    @cached_property
    def is_json(self) -> bool:
        return self.model.syntax == "json"

    @cached_property
    def uses_camel_case(self) -> bool:
        """JSON may have protobuf's field names as they are, or in camel case, which is the default."""
        return True

    @property
    def comment(self) -> str:
        return "" if self.is_json else "#"

    def spell(self, name: str) -> str:
        if self.is_json:
            return json.dumps(name, ensure_ascii=False).encode(errors="backslashreplace").decode()
        return f'"{_NEEDS_ESCAPE.sub(_escape, name)}"'

    def spell_bytes(self, data: bytes) -> str:
        if self.is_json:
            return f'"{base64.b64encode(data).decode()}"'
        return '"' + _UNPRINTABLE_BYTE.sub(_escape, data.decode("latin-1")) + '"'

    def takes_commas(self, member: Span, statement: Node | None) -> bool:
        """Only the elements of a list have no key."""
        return self.is_json or self.text[member.start] in "{<\"'"

    def parsed(self, start: int, schema: MessageType) -> Field:
        """Parses the message that begins at `start`, with the spans of all its fields."""
        return parse_value(self.text, self.model.syntax, schema, start)

    def strings_in_document(self) -> Iterator[tuple[tuple[str, ...], Field]]:
        """Yields every string of the text, with the keys that lead to it as they are written. Its own key is last."""
        waiting: list[tuple[tuple[str, ...], Message]] = [((), parse(self.text, self.model.syntax).root)]
        while waiting:
            path, message = waiting.pop()
            for field in message.entries():
                if isinstance(field.value, Message):
                    waiting.append(((*path, field.name), field.value))
                elif self.text[field.value_start] in "\"'" and isinstance(field.loaded, str):
                    field.value = field.loaded
                    yield (*path, field.name), field

    def set_value(self, field: Field, value: Any) -> Edit:
        indent = indentation(self.text, field.start) if self._spans_lines(field) or _is_empty(field) else None
        return Edit(*field.value_span, self._value(value, indent))

    def set_field(self, holder: Field, name: str, value: Any) -> list[Edit]:
        """Sets a singular field, and adds it if it is missing."""
        if (field := holder.value.field(name)) is not None:
            return [self.set_value(field, value)]
        if not holder.value.fields:
            return [self.set_value(holder, {name: value})]
        return self._add(holder.value.fields, name, [value], repeated=False)

    def append(self, message: Message, name: str, values: Sequence[Any]) -> list[Edit]:
        """Adds to a repeated field of a message that is not empty."""
        field = message.field(name)
        if field is None or not (isinstance(field.value, Message) and field.value.is_list):
            return self._add(message.fields, name, values, repeated=True)
        elements = field.value.fields
        if not elements:
            return [self.set_value(field, list(values))]
        pieces = [self.piece_like(elements[-1].span, name, value) for value in values]
        return TextList(self.text, [each.span for each in elements], True).rewrite([*range(len(elements)), *pieces])

    def piece_like(self, sibling: Span, name: str, value: Any) -> Piece:
        """Writes one more value of a repeated field, laid out like an existing one."""
        indent = self._line_indent(sibling.start) if self._spans_lines(sibling) else None
        keyless = self.takes_commas(sibling, None)
        return Piece(self._value(value, indent) if keyless else self.field_text(name, value, indent))

    def _add(self, fields: Sequence[Field], name: str, values: Sequence[Any], repeated: bool) -> list[Edit]:
        after = max((i for i, field in enumerate(fields) if field.name == name), default=len(fields) - 1)
        sibling = fields[after]
        one_line = sibling.name == name and not self._spans_lines(sibling)
        indent = None if one_line else indentation(self.text, sibling.start)
        if repeated and self.is_json:
            values = [list(values)]
        pieces = [Piece(self.field_text(name, value, indent)) for value in values]
        members = TextList(self.text, [field.span for field in fields], self.is_json)
        return members.rewrite([*range(after + 1), *pieces, *range(after + 1, len(fields))])

    def _spans_lines(self, span: Field | Span) -> bool:
        return self.text.find(self.newline, span.start, span.end) >= 0

    def _line_indent(self, offset: int) -> str:
        line = self.text[self.text.rfind(self.newline[-1], 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    @cached_property
    def _step(self) -> str:
        found = _FIRST_INDENT.search(self.text)
        return found[1] if found else "  "

    def field_text(self, name: str, value: Any, indent: str | None) -> str:
        if not self.is_json:
            return f"{name}{'' if isinstance(value, Mapping) else ':'} {self._value(value, indent)}"
        key = re.sub("_(.)", lambda found: found[1].upper(), name) if self.uses_camel_case else name
        return f'"{key}": {self._value(value, indent)}'

    def _value(self, value: Any, indent: str | None) -> str:
        """Writes a value whose first line has this indentation. If `indent` is None, it writes one line."""
        inner = None if indent is None else indent + self._step
        if isinstance(value, Mapping):
            fields = [
                self.field_text(name, each, inner)
                for name, given in value.items()
                for each in (given if isinstance(given, list) and not self.is_json else [given])
            ]
            return self._bracketed("{}", fields, "," if self.is_json else "", indent)
        if isinstance(value, list):
            return self._bracketed("[]", [self._value(each, inner) for each in value], ",", indent)
        if isinstance(value, bytes):
            return self.spell_bytes(value)
        return self.spell(value) if type(value) is str or (isinstance(value, Member) and self.is_json) else str(value)

    def _bracketed(self, brackets: str, members: Sequence[str], comma: str, indent: str | None) -> str:
        if not members:
            return brackets
        if indent is None:
            inside = outside = "" if self.is_json else " "
        else:
            inside, outside = self.newline + indent + self._step, self.newline + indent
        return brackets[0] + inside + (comma + (inside or " ")).join(members) + outside + brackets[1]


def _is_empty(field: Field) -> bool:
    return isinstance(field.value, Message) and not field.value.fields


def _escape(found: re.Match[str]) -> str:
    return "\\" + (found[0] if found[0] in '"\\' else f"{ord(found[0]) & 0xFF:03o}")
