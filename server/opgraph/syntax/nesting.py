"""The brackets that a parser has open, and what the lines' indentation says of them."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from opgraph.syntax.schema import FieldType
from opgraph.syntax.tree import Field, Message

# A line that starts further back than this is minified, and its indentation says nothing.
_LONGEST_LINE = 1000
_INDENTATION = re.compile(r"[ \t]*+")
_TAB_WIDTH = 4


@dataclass(slots=True, eq=False)
class OpenBracket:
    field: Field
    message: Message
    closer: str
    specs: dict[str, FieldType] | None
    """The keys that it allows; None for any."""
    element: FieldType | None = None
    """In a list, its elements' type; in a JSON map, its entries'."""
    seen: int = 0
    """The bits of the singular fields so far."""
    broken: bool = False
    """It has had a syntax error, which explains any more that it has."""
    indent: int | None = None
    """Its line's, where the field's offset may be out of date."""

    def indentation(self, text: str) -> int:
        return indentation(text, self.field.start) if self.indent is None else self.indent

    def accepts(self, key: str | None, opener: str | None) -> bool:
        """Tells whether a token belongs here, by its key and by whether it opens a message."""
        if self.message.is_list or key is None:
            return self.message.is_list and key is None
        if self.specs is None:
            return True
        spec = self.specs.get(key)
        return spec is not None and takes(spec, opener)


def nesting_state(text: str, stack: Sequence[OpenBracket]) -> Hashable:
    """Gives all that the reading of a message depends on, besides its own text."""
    return tuple(
        (frame.closer, frame.message.schema, frame.message.is_list, frame.indentation(text)) for frame in stack
    )


def takes(spec: FieldType, opener: str | None) -> bool:
    return spec.repeated if opener == "[" else (spec.kind == "message") == bool(opener)


def _line_start(text: str, offset: int) -> int | None:
    newline = text.rfind("\n", max(0, offset - _LONGEST_LINE), offset)
    return newline + 1 if newline >= 0 or offset <= _LONGEST_LINE else None


def indentation(text: str, offset: int) -> int:
    """Gives the indentation of the line that holds an offset."""
    start = _line_start(text, offset)
    match = None if start is None else _INDENTATION.match(text, start)
    return len(match[0].expandtabs(_TAB_WIDTH)) if match else 0


def begins_line(text: str, offset: int) -> bool:
    start = _line_start(text, offset)
    return start is not None and not text[start:offset].strip(" \t\ufeff")
