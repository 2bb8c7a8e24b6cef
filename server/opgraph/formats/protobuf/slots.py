"""Finds where a cursor is in a textproto or JSON message that may be half typed."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from opgraph.formats.base.completion import Completer, Slot, statement_before
from opgraph.graph.operations import Operation
from opgraph.interruption import interruptible
from opgraph.text.spans import Span

# A quote that a word follows opens the next string, and shows that the one before it was left open.
_TOKEN = re.compile(
    r"""(?P<comment>(?:#|//)[^\r\n]*+)|(?P<open>[{<\[])|(?P<close>[}>\]])|(?P<colon>:)"""
    r"""|(?P<word>[\w.+-]++|"(?>[^"\\\r\n]++|\\.)*+"(?![\w/])|'(?>[^'\\\r\n]++|\\.)*+'|["'][^\s"',}\]]*+)"""
)
_IS_KEY = re.compile(r"[ \t]*+[:{<\[]")
_CAPITAL = re.compile("[A-Z]")


class Spot(NamedTuple):
    """The place of a value or, in JSON, of a key."""

    path: tuple[str, ...]
    """These field names lead from the statement down to it. They have underscores, even if the text has camel case."""
    span: Span
    position: int
    """This many values of that field come before it."""
    known: dict[tuple[str, ...], str]
    """For each path, this has the last string or word before the cursor."""
    is_key: bool = False
    outer_position: int | None = None
    """In a list within a list, this is the inner list's position."""


@dataclass(slots=True)
class _Level:
    path: tuple[str, ...]
    is_list: bool
    key: str = ""
    """This key has been read, and its value has not."""
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def value_path(self) -> tuple[str, ...]:
        return self.path if self.is_list else (*self.path, self.key)


def spot_at(text: str, start: int, offset: int) -> Spot | None:
    """Finds the cursor's place in the message that begins at `start`, with or without a key."""
    levels: list[_Level] = []
    known: dict[tuple[str, ...], str] = {}
    span = Span(offset, offset)
    for token in interruptible(_TOKEN.finditer(text, start)):
        if token.start() > offset or (token.start() == offset and not token["word"]):
            break
        if token.end() >= offset and token["comment"]:
            return None
        if token["open"]:
            levels.append(_Level(levels[-1].value_path if levels else (), token[0] == "["))
        elif token["close"] and levels:
            levels.pop()
            if not levels:
                return None
            _finish_value(levels[-1])
        elif token["word"] and levels:
            level, word = levels[-1], token[0].strip("\"'")
            if token.end() >= offset:
                span = Span(*token.span())
                break
            if not level.is_list and (not level.key or _IS_KEY.match(text, token.end())):
                level.key = _CAPITAL.sub(r"_\g<0>", word).lower()
            else:
                known[level.value_path] = word
                _finish_value(level)
    if not levels:
        return None
    level = levels[-1]
    if not level.is_list and not level.key:
        return Spot(level.path, span, 0, known, is_key=True)
    is_nested = len(levels) > 1 and level.is_list and levels[-2].is_list
    outer_position = levels[-2].counts[""] if is_nested else None
    return Spot(level.value_path, span, level.counts[level.key], known, outer_position=outer_position)


def _finish_value(level: _Level) -> None:
    level.counts[level.key] += 1
    level.key = ""


class MessageCompleter(Completer):
    def slot_at(self, offset: int) -> Slot | None:
        graph = self.analysis.graph_at(offset)
        statement = statement_before(graph, offset)
        spot = None if statement is None else spot_at(self.text, statement.start, offset)
        return None if spot is None or statement is None else self.slot_of(spot, statement.operation)

    @abstractmethod
    def slot_of(self, spot: Spot, operation: Operation) -> Slot | None:
        """Tells what is wanted at a place. `operation` is as much of the statement as could be read."""
