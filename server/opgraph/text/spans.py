"""Stretches of text, and changes to them. Offsets count code points."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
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
    """Replace `start:end` by `text`."""

    start: int
    end: int
    text: str

    @property
    def growth(self) -> int:
        return len(self.text) - (self.end - self.start)

    def carry(self, span: Span) -> Span:
        """Where a span is after the edit, if it lies before the edit, after it or around it."""
        if span.start >= self.end:
            return span.moved(self.growth)
        return Span(span.start, span.end + self.growth) if span.end > self.start else span


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits that do not overlap and all count from the same text. Insertions at one place keep their order."""
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join([*pieces, text[done:]])


def covering_edit(edits: Sequence[Edit], result: str) -> Edit:
    """One edit that does what a series did, each to the outcome of the one before. `result` is their outcome."""
    start, end, growth = edits[0].start, edits[0].start, 0
    for edit in edits:
        start, end, growth = min(start, edit.start), max(end, edit.end) + edit.growth, growth + edit.growth
    return Edit(start, end - growth, result[start:end])


def minimal_edit(text: str, edit: Edit) -> Edit:
    """The same change, less what it leaves as it was at either end. Some editors send the whole text each time."""
    old, new = text[edit.start : edit.end], edit.text
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    return Edit(edit.start + head, edit.end - tail, new[head : len(new) - tail])


def _common_length(first: str, second: str) -> int:
    return bisect_left(range(1, min(len(first), len(second)) + 1), True, key=lambda n: first[:n] != second[:n])
