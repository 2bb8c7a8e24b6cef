"""A fast path for `placeless` messages in textproto that is laid out as protobuf prints it: a line to each field.

It reads a whole message with one search, and parses each distinct inner message only once.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from opgraph.syntax.schema import Schema
from opgraph.syntax.tree import Field, Message

_LONGEST_MESSAGE = 8192
# Indentation, key, plain string, inner message, and anything else.
_LINE = re.compile(r'\n([ \t]*+)(\w++)(?:: "([^"\\\n]*+)"|( \{\r?(?>\n\1[ \t].*+)*+\n\1\}))\r?$|(\S)', re.MULTILINE)


class PrintedMessages:
    def __init__(self, text: str, parse_sound: Callable[[str, Schema], Message | None]) -> None:
        self._text = text
        self._parse_sound = parse_sound
        self._inner: dict[tuple[str, Schema], Message | None] = {}

    def read(self, start: int, opener: int, schema: Schema) -> tuple[Message, int] | None:
        """The message whose key begins a line at `start`, and its end; None if it is not laid out so."""
        text = self._text
        newline = text.rfind("\n", start - 256 if start > 256 else 0, start)
        margin = text[newline:start]
        if newline < 0 or not margin.isspace():
            return None
        end = text.find(margin + "}", opener, opener + _LONGEST_MESSAGE)
        if end < 0:
            return None
        fields, specs, seen = [], schema.by_name, 0
        for _, key, value, inner, _ in _LINE.findall(text, opener + 1, end):
            spec = specs.get(key)
            if spec is None or seen & spec.bit:
                return None
            seen |= spec.bit
            if inner:
                value = spec.message and self._inner_message(inner, spec.message)
                if value is None:
                    return None
            elif spec.kind != "string":
                return None
            fields.append(Field(spec.name, value, start, start, start))
        return Message(fields, schema), end + len(margin) + 1

    def _inner_message(self, source: str, schema: Schema) -> Message | None:
        key = (source, schema)
        if key not in self._inner:
            message = self._parse_sound(source[2:-1], schema)
            self._inner[key] = None if message is None or _holds_statements(message) else message
        return self._inner[key]


def _holds_statements(message: Message) -> bool:
    """Statements need their places, even where their fields do not."""
    if message.schema is not None and any(spec.placeless for spec in message.schema.by_name.values()):
        return True
    return any(type(field.value) is Message and _holds_statements(field.value) for field in message.fields)
