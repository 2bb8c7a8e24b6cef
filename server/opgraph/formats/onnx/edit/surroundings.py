"""What surrounds a cursor that is in no node of the textual syntax: in a header, a signature, or between graphs."""

from __future__ import annotations

from typing import NamedTuple

from opgraph.formats.onnx.edit.slots import TOKEN, up_to_cursor
from opgraph.text.spans import Span

# How many characters before a cursor outside the nodes are looked at.
_SIGHT = 20_000


class Surroundings(NamedTuple):
    span: Span
    """The word at the cursor."""
    previous: str
    """The token before it."""
    bracket: str
    """The innermost one that is open, or empty if none was opened within sight."""
    before_bracket: str
    words: set[str]
    """Those within that bracket so far."""


def surroundings_at(text: str, offset: int) -> Surroundings | None:
    """Gives None in a comment."""
    start = text.rfind("\n", 0, max(offset - _SIGHT, 0)) + 1
    if (found := up_to_cursor(TOKEN.finditer(text, max(start, offset - 2 * _SIGHT)), offset)) is None:
        return None
    tokens, span = found
    levels, previous = [Surroundings(span, "", "", "", set())], ""
    for token in tokens:
        if token["word"]:
            levels[-1].words.add(token[0].partition(":")[0])
        elif token[0] in "(<[{":
            levels.append(Surroundings(span, "", token[0], previous, set()))
        elif token[0] in ")>]}" and len(levels) > 1:
            levels.pop()
        if token[0] != "\N{BYTE ORDER MARK}":
            previous = token[0]
    return levels[-1]._replace(previous=previous)
