"""A text that is being edited, with its lines, and positions as editors count them."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate, count
from operator import add
from typing import Literal, NamedTuple, TypeAlias

from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Edit, Span

Encoding: TypeAlias = Literal["utf-8", "utf-16", "utf-32"]
"""What a column counts: bytes, UTF-16 units or code points."""

# The only line ends that editors know. `str.splitlines` also splits at form feeds and the like.
_LINE_END = re.compile(r"\r\n?|\n")
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}


def has_only_carriage_returns(text: str) -> bool:
    """Tells whether the text has several lines, and each ends with a carriage return alone."""
    return "\n" not in text and "\r" in text


def with_line_feeds(text: str) -> str:
    """Gives the text for code that finds lines by their line feeds. No offset changes."""
    return text.replace("\r", "\n") if has_only_carriage_returns(text) else text


def _line_starts(text: str) -> list[int]:
    if "\r" in text:
        return [0, *(found.end() for found in _LINE_END.finditer(text))]
    # This is several times as fast as the pattern.
    lengths = map(len, text.split("\n")[:-1])
    return list(map(add, accumulate(lengths, initial=0), count()))


class Position(NamedTuple):
    """The line and the column both count from 0."""

    line: int
    column: int


class TextDocument:
    def __init__(self, text: str, encoding: Encoding = "utf-32") -> None:
        self.content = PieceTable(text)
        """Each edit gives it a new value."""
        self.encoding = encoding
        self._starts = _line_starts(text)
        # The entries from `_stale_from` on are short by `_lag`, so an edit updates only the lines since the last one.
        self._stale_from = len(self._starts)
        self._lag = 0
        self._last_measured = (0, 0, 0)

    @property
    def text(self) -> str:
        """Gives the whole text, which after an edit takes a copy of it."""
        return str(self.content)

    @property
    def line_count(self) -> int:
        return len(self._starts)

    def line_start(self, line: int) -> int:
        return self._starts[line] + (self._lag if line >= self._stale_from else 0)

    def line_of(self, offset: int) -> int:
        if self._stale_from < self.line_count and offset >= self.line_start(self._stale_from):
            return bisect_right(self._starts, offset - self._lag, lo=self._stale_from) - 1
        return bisect_right(self._starts, offset, hi=self._stale_from) - 1

    def line_span(self, line: int) -> Span:
        """Gives a line's span, without its line end."""
        start = self.line_start(line)
        if line + 1 == self.line_count:
            return Span(start, len(self.content))
        end = self.line_start(line + 1)
        return Span(start, end - (2 if self.content.between(max(start, end - 2), end) == "\r\n" else 1))

    def offset(self, line: int, column: int) -> int:
        """A position past the end of its line, or of the text, means that end."""
        if line >= self.line_count:
            return len(self.content)
        start, end = self.line_span(line)
        end = min(end, start + column)
        if self.encoding == "utf-32" or self.content.is_ascii:
            return end
        # Each character takes at least one unit, so the answer is at most `column` characters in.
        return start + bisect_right(range(start, end + 1), column, key=lambda stop: self._width(start, stop)) - 1

    def position(self, offset: int) -> Position:
        offset = min(offset, len(self.content))
        line = self.line_of(offset)
        start = self.line_start(line)
        if self.encoding == "utf-32" or self.content.is_ascii:
            return Position(line, offset - start)
        # Positions come in runs along one line, and a minified file is one line: count on from the last.
        measured_line, measured, column = self._last_measured
        if measured_line != line:
            measured, column = start, 0
        column += self._width(measured, offset) - self._width(offset, measured)
        self._last_measured = (line, offset, column)
        return Position(line, column)

    def _width(self, start: int, end: int) -> int:
        codec, size = _UNITS[self.encoding]
        return len(self.content.between(start, end).encode(codec, "surrogatepass")) // size

    def apply(self, edit: Edit) -> None:
        # One character more on each side, since an edit can join or part a CR and its LF.
        first, last = self.line_of(max(edit.start - 1, 0)) + 1, self.line_of(edit.end) + 1
        scan_from, scan_to = max(edit.start - 1, 0), edit.start + len(edit.text)
        self._move_lag(last)
        self.content = self.content.edited(edit)
        ends = _line_starts(self.content.between(scan_from, scan_to + 1))[1:]
        fresh = [scan_from + end for end in ends if scan_from + end <= scan_to]
        self._starts[first:last] = fresh
        self._stale_from = first + len(fresh)
        self._lag += edit.growth
        self._last_measured = (0, 0, 0)

    def _move_lag(self, line: int) -> None:
        low, high = sorted((line, self._stale_from))
        if self._lag:
            by = self._lag if line > self._stale_from else -self._lag
            self._starts[low:high] = [start + by for start in self._starts[low:high]]
        self._stale_from = line
