"""A text that can be edited without being copied."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from opgraph.text.spans import Edit

# Every operation goes through the pieces, so with more than this they are joined.
_MOST_PIECES = 200
# Typed text is added to the piece before it while that is shorter than this, so typing makes few pieces.
_SHORT_PIECE = 1000


class _Piece(NamedTuple):
    """A part of a string, by reference."""

    source: str
    start: int
    end: int


class PieceTable:
    """An immutable text, made of parts of other strings. Only `str` of it takes time in proportion to its length."""

    def __init__(self, text: str = "") -> None:
        self._pieces = [_Piece(text, 0, len(text))]
        self._length = len(text)
        self.is_ascii = text.isascii()
        """It may stay false after the last other character has been deleted."""

    def __len__(self) -> int:
        return self._length

    def __str__(self) -> str:
        text = self.between(0, self._length)
        self._pieces = [_Piece(text, 0, len(text))]
        return text

    def between(self, start: int, end: int) -> str:
        return "".join([source[low:high] for source, low, high in self._cut(start, end)])

    def edited(self, edit: Edit) -> PieceTable:
        if len(self._pieces) > _MOST_PIECES:
            str(self)
        before, typed = list(self._cut(0, edit.start)), edit.text
        if before and before[-1].end - before[-1].start < _SHORT_PIECE:
            source, start, end = before.pop()
            typed = source[start:end] + typed
        result = PieceTable()
        result._pieces = [*before, _Piece(typed, 0, len(typed)), *self._cut(edit.end, self._length)]
        result._length = self._length + edit.growth
        result.is_ascii = self.is_ascii and edit.text.isascii()
        return result

    def find(self, character: str, start: int = 0) -> int:
        """Gives the first offset of a character from `start` on, or -1."""
        for source, low, high in self._cut(start, self._length):
            if (found := source.find(character, low, high)) >= 0:
                return start + found - low
            start += high - low
        return -1

    def rfind(self, character: str, end: int) -> int:
        """Gives the last offset of a character before `end`, or -1."""
        end = min(end, self._length)
        for source, low, high in reversed(list(self._cut(0, end))):
            if (found := source.rfind(character, low, high)) >= 0:
                return end - (high - found)
            end -= high - low
        return -1

    def _cut(self, start: int, end: int) -> Iterator[_Piece]:
        """Yields the parts of the pieces that lie between two offsets."""
        offset = 0
        for source, low, high in self._pieces:
            first, last = max(start - offset, 0), min(end - offset, high - low)
            if first < last:
                yield _Piece(source, low + first, low + last)
            offset += high - low
            if offset >= end:
                break
