"""Stretches of text, and changes to them. Offsets count code points."""

from __future__ import annotations

from collections.abc import Iterable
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
