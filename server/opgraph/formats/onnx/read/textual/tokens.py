"""The words of the textual syntax, and a cursor that steps over them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem
from opgraph.graph.model import Node
from opgraph.incremental.regions import ParseRecord
from opgraph.text.names import quoted
from opgraph.text.spans import Span

# Possessive groups are written (?>...)*+, since before Python 3.11.5 (?:...)*+ keeps part of a failed repeat.
COMMENT = r"(?:#|//)[^\r\n]*+"
SPACE = rf"[ \t-\r\ufeff]*+(?>{COMMENT}[ \t-\r]*+)*+"
WORD = r"[A-Za-z_][A-Za-z0-9_]*+"
LINE_STRING = r'(?<!\\)"[^"\\\r\n]*+(?>\\[^\r\n][^"\\\r\n]*+)*+"'
PLAIN_NAME = rf'(?:{WORD}|"[^"\\\r\n]*+")'
"""The names that fast paths take: nothing in them needs decoding."""

_SPACE = re.compile(SPACE)
_SPACE_STARTS = frozenset(" \t\n\v\f\r\ufeff#/")
_WORD = re.compile(WORD)
STRING = re.compile(r'"[^"\\]*+(?>\\.[^"\\]*+)*+"', re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_FOUND = re.compile(r'"[^"\r\n]{0,30}"?|[\w.+-]{1,30}|=>|.', re.DOTALL)
_LINE_END = re.compile(r"[\r\n]")


class ParseError(Exception):
    def __init__(self, message: str, span: Span, code: str = codes.SYNTAX, group: str = "", wanted: str = "") -> None:
        super().__init__(message)
        self.message, self.span, self.code, self.group = message, span, code, group
        self.wanted = wanted
        """What the grammar needs here, if the error is only that another token was found."""

    def problem(self, origin: int = 0) -> Problem:
        return Problem(self.code, self.message, self.span.moved(-origin), group=self.group)


def unquote(token: str) -> str:
    if not token.startswith('"'):
        return token
    return _ESCAPE.sub(r"\1", token[1:-1]) if "\\" in token else token[1:-1]


def line_end(text: str, offset: int, end: int) -> int:
    found = _LINE_END.search(text, offset, end)
    return found.start() if found else end


def indent_at(text: str, offset: int) -> int | None:
    """Gives the line's indentation, or None unless only blanks stand before the offset."""
    start = offset
    while start and text[start - 1] in " \t":
        start -= 1
    return len(text[start:offset].expandtabs(4)) if start and text[start - 1] in "\r\n" else None


class Scanner:
    """Always rests on the start of a token, or on `end`."""

    def __init__(self, text: str, start: int = 0) -> None:
        self.text = text
        self.end = len(text)
        """Recovery moves it, to read a faulty statement without its neighbours."""
        self.position = start
        self.last = start
        """The end of the token before."""
        self.furthest = 0
        """How far attempts that were given up have looked."""
        self.record = ParseRecord()
        self.depth = 0
        self._known_line = Span(0, -1)
        self.move(start)

    def move(self, offset: int) -> None:
        self.last = self.position = offset
        if self.text[offset : offset + 1] in _SPACE_STARTS and (space := _SPACE.match(self.text, offset, self.end)):
            self.position = space.end()

    def note_lookahead(self, statement: Node, start: int) -> None:
        if self.furthest > start:
            self.record.lookaheads[statement] = self.furthest - start

    def looked_at(self, offset: int) -> None:
        """Counts as the rest of that line, which is searched for once: a minified text is all one line."""
        known = self._known_line
        if offset > known.end:
            known = self._known_line = Span(offset, line_end(self.text, offset, len(self.text)))
        elif offset < known.start and (end := line_end(self.text, offset, known.start)) < known.start:
            known = Span(offset, end)
        self.furthest = max(self.furthest, known.end)

    @property
    def at_end(self) -> bool:
        return self.position >= self.end

    @property
    def on_new_line(self) -> bool:
        gap = self.text[self.last : self.position]
        return "\n" in gap or "\r" in gap

    def at(self, tokens: str | tuple[str, ...]) -> bool:
        return self.text.startswith(tokens, self.position, self.end)

    def sees(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.text, self.position, self.end)

    def take(self, token: str) -> bool:
        if not self.text.startswith(token, self.position, self.end):
            return False
        self.move(self.position + len(token))
        return True

    def take_match(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.position, self.end)
        if not found:
            return ""
        self.move(found.end())
        return found[0]

    def expect(self, token: str, wanted: str = "") -> None:
        if not self.take(token):
            raise self.expected(wanted or f"'{token}'")

    def peek_word(self) -> str:
        found = self.sees(_WORD)
        return found[0] if found else ""

    def word(self, wanted: str) -> str:
        if word := self.take_match(_WORD):
            return word
        raise self.expected(wanted)

    def string(self, wanted: str = "a string in double quotes") -> str:
        if token := self.take_match(STRING):
            return unquote(token)
        if not self.at('"'):
            raise self.expected(wanted)
        self.looked_at(self.end)
        stop = line_end(self.text, self.position, self.end)
        raise ParseError("This quote is never closed.", Span(self.position, stop))

    def optional_name(self) -> str | None:
        return self.string() if self.at('"') else self.take_match(_WORD) or None

    def name(self, wanted: str) -> str:
        name = self.optional_name()
        if name is None:
            raise self.expected(wanted)
        return name

    def since(self, start: int) -> Span:
        return Span(start, max(start, self.last))

    def expected(self, wanted: str) -> ParseError:
        found = self.sees(_FOUND)
        if found is None:
            return self.missing(wanted)
        return ParseError(f"Expected {wanted}, but found {quoted(found[0])}.", Span(*found.span()), wanted=wanted)

    def missing(self, wanted: str) -> ParseError:
        return ParseError(f"Expected {wanted} after this.", Span(max(self.last - 1, 0), self.last))

    @contextmanager
    def nested(self, levels: int = 1) -> Iterator[None]:
        if self.depth + levels > limits.NESTING:
            message = f"Brackets are nested more than {limits.NESTING} deep here, so the rest of this is not read."
            raise ParseError(message, Span(self.position, min(self.position + 1, self.end)), codes.TOO_LARGE)
        self.depth += levels
        try:
            yield
        finally:
            self.depth -= levels

    @contextmanager
    def confined(self, start: int, end: int) -> Iterator[None]:
        """Read from `start` as if the text stopped at `end`."""
        outer, self.end = self.end, min(end, self.end)
        self.move(start)
        try:
            yield
        finally:
            self.end = outer
            self.move(self.last)
