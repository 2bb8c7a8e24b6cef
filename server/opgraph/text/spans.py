"""Ranges of text, and changes to them. Offsets count code points."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    end: int

    def moved(self, by: int) -> Span:
        return Span(self.start + by, self.end + by)

    def touches(self, offset: int) -> bool:
        """A cursor just after a word is still on it."""
        return self.start <= offset <= self.end


class Edit(NamedTuple):
    """An edit replaces `start:end` by `text`."""

    start: int
    end: int
    text: str

    @property
    def growth(self) -> int:
        return len(self.text) - (self.end - self.start)

    def moved(self, by: int) -> Edit:
        return Edit(self.start + by, self.end + by, self.text)

    def carry(self, span: Span) -> Span:
        """Gives a span's position after the edit. The span must lie before the edit, after it or around it."""
        if span.start >= self.end:
            return span.moved(self.growth)
        return Span(span.start, span.end + self.growth) if span.end > self.start else span


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Applies edits that do not overlap and all refer to the same text. Insertions at one place keep their order."""
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join([*pieces, text[done:]])


def covering_edit(edits: Sequence[Edit], result: Callable[[int, int], str]) -> Edit:
    """Merges a series of edits, each made on the result of the one before. `result` gives a part of the final text."""
    start, end, growth = edits[0].start, edits[0].start, 0
    for edit in edits:
        start, end, growth = min(start, edit.start), max(end, edit.end) + edit.growth, growth + edit.growth
    return Edit(start, end - growth, result(start, end))


def minimal_edit(text: str, edit: Edit) -> Edit:
    """Trims the unchanged text from both ends of an edit. Some editors send the whole text each time."""
    old, new = text[edit.start : edit.end], edit.text
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    return Edit(edit.start + head, edit.end - tail, new[head : len(new) - tail])


def _common_length(first: str, second: str) -> int:
    return bisect_left(range(1, min(len(first), len(second)) + 1), True, key=lambda n: first[:n] != second[:n])
