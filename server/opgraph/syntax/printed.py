"""Fast paths for `without_spans` messages as programs print them. Each distinct inner message is parsed only once."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

from opgraph.syntax.schema import MessageType
from opgraph.syntax.tree import Field, Message

_LONGEST_MESSAGE = 8192
# Indentation, key, plain string, inner message, and anything else.
_LINE = re.compile(r'\n([ \t]*+)(\w++)(?:: "([^"\\\n]*+)"|( \{\r?(?>\n\1[ \t].*+)*+\n\1\}))\r?$|(\S)', re.MULTILINE)

_SPACE = r"[ \t\r\n]*+"
_PLAIN = r'"[^"\\\n]*+"'
# A key, then a plain string or a list of them with what follows it, or else nothing.
_MEMBER = re.compile(
    rf'{_SPACE}"(\w++)":{_SPACE}(?:(?:({_PLAIN})|\[((?>{_SPACE}{_PLAIN},)*+{_SPACE}{_PLAIN}){_SPACE}\]){_SPACE}([,}}]))?'
)
_AFTER_MEMBER = re.compile(rf"{_SPACE}([,}}])")
_NEXT_OBJECT = re.compile(rf"{_SPACE},{_SPACE}(?=\{{)")
_DECODE = json.JSONDecoder().raw_decode


class PrintedMessages:
    """Textproto with a line to each field: a whole message takes one search."""

    def __init__(self, text: str, parse_sound: Callable[[str, MessageType], Message | None]) -> None:
        self._text = text
        self._parse_sound = parse_sound
        self._inner: dict[tuple[str, MessageType], Message | None] = {}

    def read(self, start: int, opener: int, schema: MessageType) -> tuple[Message, int] | None:
        """Gives the message whose key begins a line at `start`, and its end, or None if it is not laid out so."""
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

    def _inner_message(self, source: str, schema: MessageType) -> Message | None:
        key = (source, schema)
        if key not in self._inner:
            message = self._parse_sound(source[2:-1], schema)
            self._inner[key] = None if message is None or _holds_statements(message) else message
        return self._inner[key]


class PrintedObjects:
    """JSON, indented or minified. The lists in a message are left out: it holds their elements directly."""

    def __init__(self, text: str, parse_sound: Callable[[str, MessageType], Message | None]) -> None:
        self._text = text
        self._parse_sound = parse_sound
        self._members: dict[tuple[str, MessageType], list[Any] | None] = {}

    def read(self, start: int, schema: MessageType) -> tuple[Message, int, int] | None:
        """Gives the object at `start`, its end, and the start of the next in its list. None for the last one too."""
        text, specs, position, reach = self._text, schema.by_json_name, start + 1, start + _LONGEST_MESSAGE
        fields, seen, separator = [], 0, ","
        while separator == ",":
            member = _MEMBER.match(text, position, reach)
            if member is None:
                return None
            key, string, strings, separator = member.groups()
            spec = specs.get(key)
            if spec is None or seen & spec.bit:
                return None
            seen |= spec.bit
            if not separator:
                found = self._other_member(member, reach, schema)
                if found is None:
                    return None
                values, member = found
                separator = member[1]
            elif spec.kind != "string" or spec.repeated is not (string is None):
                return None
            else:
                values = (string or strings).split('"')[1::2]
            for value in values:
                fields.append(Field(spec.name, value, start, start, start))
            position = member.end()
        following = _NEXT_OBJECT.match(text, position)
        newline = text.rfind("\n", start, position)
        # A brace that is not below its opener may be one too many.
        if following is None or not (newline < 0 or text.endswith(text[newline : position - 1], 0, start)):
            return None
        return Message(fields, schema), position, following.end()

    def _other_member(
        self, key: re.Match[str], reach: int, schema: MessageType
    ) -> tuple[list[Any], re.Match[str]] | None:
        try:
            end = key.end() + _DECODE(self._text[key.end() : reach])[1]
        except (ValueError, RecursionError):
            return None
        memo = (self._text[key.start() : end], schema)
        if memo not in self._members:
            message = self._parse_sound(f"{{{memo[0]}\n}}", schema)
            values = [field.value for field in message.entries()] if message else []
            refused = message is None or any(type(each) is Message and _holds_statements(each) for each in values)
            self._members[memo] = None if refused else values
        found, after = self._members[memo], _AFTER_MEMBER.match(self._text, end)
        return None if found is None or after is None else (found, after)


def _holds_statements(message: Message) -> bool:
    """Statements need their places, even where their fields do not."""
    if message.schema is not None and any(spec.without_spans for spec in message.schema.by_name.values()):
        return True
    return any(type(field.value) is Message and _holds_statements(field.value) for field in message.fields)
