"""Moves, adds and removes the members of a list in a text, keeping its commas, comments, indentation and line ends."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from opgraph.interruption import interruptible
from opgraph.text.spans import Edit, Span

_COMMENT = r"(?:#|//)[^\r\n]*+"
BLANK = rf"\s*+(?>{_COMMENT}\s*+)*+"
_COMMA = re.compile(rf"{BLANK},")
_TAIL = re.compile(rf"(?P<separator>[ \t]*+[,;])?(?P<comment>[ \t]*+(?:{_COMMENT})?)(?P<end>\r\n?|\n|\Z)?")
_COMMENT_LINE = re.compile(rf"[ \t]*+{_COMMENT}(?:\r\n?|\n)")
_LINE_END = re.compile(r"\r\n?|\n")


class Piece(NamedTuple):
    """A member that is to be inserted into a list."""

    text: str
    above: str = ""
    """These whole lines of comment go above it."""
    after: str = ""
    """This is the rest of its line."""
    indent: str | None = None
    """If this is None, it takes its neighbour's indentation."""


def line_ending(text: str) -> str:
    found = _LINE_END.search(text)
    return found[0] if found else "\n"


def indentation(text: str, offset: int) -> str | None:
    """Gives the blanks before an offset on its line, or None if anything else is there."""
    start = _blanks_before(text, offset)
    return text[start:offset] if not start or text[start - 1] in "\r\n\ufeff" else None


def _blanks_before(text: str, offset: int) -> int:
    while offset and text[offset - 1] in " \t":
        offset -= 1
    return offset


def comma_after(text: str, offset: int) -> int | None:
    found = _COMMA.match(text, offset)
    return found.end() - 1 if found else None


def merged(edits: Iterable[Edit]) -> list[Edit]:
    """Sorts edits by position, and merges those that touch. Only deletions may overlap others."""
    result: list[Edit] = []
    texts: list[list[str]] = []
    for edit in interruptible(sorted(edits, key=lambda edit: edit[:2])):
        if result and edit.start <= result[-1].end:
            result[-1] = result[-1]._replace(end=max(edit.end, result[-1].end))
            texts[-1].append(edit.text)
        else:
            result.append(edit)
            texts.append([edit.text])
    return [Edit(start, end, "".join(parts)) for (start, end, _), parts in zip(result, texts, strict=True)]


def longest_rise(numbers: Sequence[int]) -> set[int]:
    """Gives a longest increasing subsequence of distinct numbers."""
    ends: list[int] = []
    before: dict[int, int | None] = {}
    for number in interruptible(numbers):
        length = bisect_left(ends, number)
        before[number] = ends[length - 1] if length else None
        ends[length : length + 1] = [number]
    rise, last = set(), ends[-1] if ends else None
    while last is not None:
        rise.add(last)
        last = before[last]
    return rise


class TextList:
    """A list's members, in the order of the text. With `commas`, there is one between members, but not at the end."""

    def __init__(self, text: str, members: Sequence[Span], commas: bool) -> None:
        self.text = text
        self.members = members
        self.commas = commas
        self._comma = "," if commas else ""
        self._newline = line_ending(text)

    def rewrite(self, sequence: Sequence[int | Piece], keep_comments: bool = True) -> list[Edit]:
        """Turns the list into `sequence`, in which a number is an existing member. It touches as few as possible.

        With `keep_comments`, the lines of comment above a member that is removed stay.
        """
        present = [entry for entry in sequence if isinstance(entry, int)]
        staying, moving = longest_rise(present), set(present)
        last = max(staying, default=0)
        edits = [
            edit
            for index in interruptible(range(len(self.members)))
            if index not in staying
            for edit in self._remove(index, index in moving or not keep_comments, last)
        ]
        anchor: int | None = None
        pieces: list[Piece] = []
        for entry in interruptible((*sequence, None)):
            if entry is None or (isinstance(entry, int) and entry in staying):
                if anchor is None:
                    edits += self._prepend(pieces, is_last=entry is None)
                elif pieces or entry is None:
                    edits += self._append(anchor, pieces, is_last=entry is None)
                anchor, pieces = entry, []
            else:
                pieces.append(self.piece(entry) if isinstance(entry, int) else entry)
        return merged(edits)

    def piece(self, index: int) -> Piece:
        start, end = self.members[index]
        indent, tail = indentation(self.text, start), self._tail(index)
        above = "" if indent is None else self.text[self._comments_start(index) : start - len(indent)]
        separator = "" if self.commas else tail["separator"] or ""
        after = "" if tail["end"] is None else tail["comment"]
        return Piece(self.text[start:end] + separator, above, after, indent)

    def _tail(self, index: int) -> re.Match[str]:
        tail = _TAIL.match(self.text, self.members[index].end)
        assert tail is not None
        return tail

    def _comments_start(self, index: int) -> int:
        """Gives the start of the comments directly above a member. The member must begin its line."""
        text, floor = self.text, self.members[index - 1].end if index else 0
        top = own = _blanks_before(text, self.members[index].start)
        while top > floor:
            end = top - (2 if text.endswith("\r\n", 0, top) else 1)
            start = text.rfind(self._newline[-1], floor, end) + 1
            if start < floor or not _COMMENT_LINE.fullmatch(text, start, top):
                break
            top = start
        # Comments that open the file are about the file.
        return top or own

    def _remove(self, index: int, with_comments: bool, last_staying: int) -> Iterator[Edit]:
        text, (start, end) = self.text, self.members[index]
        indent, tail = indentation(text, start), self._tail(index)
        if self.commas and not tail["separator"] and (comma := comma_after(text, end)) is not None:
            yield Edit(comma, comma + 1, "")
        if indent is not None:
            top, line = self._comments_start(index), start - len(indent)
            # A directive that was left behind would silence the next member.
            if with_comments or "opgraph:" in text[top:line]:
                yield Edit(top, line, "")
            if tail["end"] is not None:
                yield Edit(line, tail.end(), "")
                return
        if tail["end"] is not None:
            yield Edit(_blanks_before(text, start), tail.start("end"), "")
        elif index > last_staying:
            yield Edit(_blanks_before(text, start), tail.start("comment"), "")
        else:
            yield Edit(start, tail.end() if index < last_staying else tail.start("comment"), "")

    def _separator(self, index: int) -> str:
        """Gives the separator to write between a member and a new one beside it."""
        if (indent := indentation(self.text, self.members[index].start)) is not None:
            return self._comma + self._newline + indent
        is_minified = len(self.members) > 1 and self.members[1].start - self.members[0].end <= len(self._comma)
        return self._comma if is_minified else self._comma + " "

    def _inline(self, piece: Piece) -> str:
        after = piece.after + self._newline if piece.after.strip() else ""
        before = self._newline + piece.above + (piece.indent or "") if piece.above else ""
        return before + piece.text + after

    def _lines(self, pieces: Sequence[Piece], indent: str, is_last: bool) -> Iterator[str]:
        for count, piece in enumerate(pieces, 1):
            comma = "" if is_last and count == len(pieces) else self._comma
            yield f"{piece.above}{indent if piece.indent is None else piece.indent}{piece.text}{comma}{piece.after}"

    def _prepend(self, pieces: Sequence[Piece], is_last: bool) -> list[Edit]:
        if not pieces:
            return []
        start = self.members[0].start
        if (indent := indentation(self.text, start)) is not None:
            lines = "".join(line + self._newline for line in self._lines(pieces, indent, is_last))
            return [Edit(self._comments_start(0), self._comments_start(0), lines)]
        gap = self._separator(0)
        added = gap.join(map(self._inline, pieces))
        return [Edit(start, start, added if is_last else added + gap)]

    def _append(self, anchor: int, pieces: Sequence[Piece], is_last: bool) -> Iterator[Edit]:
        (start, end), tail = self.members[anchor], self._tail(anchor)
        indent = indentation(self.text, start)
        comma = comma_after(self.text, end) if self.commas else None
        as_lines = indent is not None and tail["end"] is not None and (comma is None or bool(tail["separator"]))
        needs_comma = not is_last or (as_lines and bool(pieces))
        if indent is not None and as_lines:
            if self.commas and comma is None and needs_comma:
                yield Edit(end, end, ",")
            if pieces:
                added = "".join(self._newline + line for line in self._lines(pieces, indent, is_last))
                yield Edit(tail.start("end"), tail.start("end"), added)
        elif pieces:
            at = end if self.commas else tail.start("comment")
            gap = self._separator(anchor)
            yield Edit(at, at, "".join(gap + self._inline(piece) for piece in pieces))
        if comma is not None and not needs_comma:
            yield Edit(comma, comma + 1, "")
