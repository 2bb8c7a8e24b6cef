"""What is wanted in a node of the textual syntax. The brackets before the cursor tell, since it may be incomplete."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from opgraph.formats.base.completion import Slot, Wanted, statement_before
from opgraph.formats.onnx.read.textual.nodes import normal_domain
from opgraph.formats.onnx.read.textual.tokens import COMMENT, LINE_STRING
from opgraph.graph.model import Kind, Node
from opgraph.graph.operations import Attribute, Operation
from opgraph.text.spans import Span

# A quote that a word follows opens the next string, and shows that the one before it was left open.
TOKEN = re.compile(
    rf'(?P<comment>{COMMENT})|(?P<word>(?>[\w.]|(?<=\w):(?=\w))++|{LINE_STRING}(?![\w/])|"[^\s",)>]*+)|=>|\S'
)


@dataclass(slots=True)
class _Level:
    holds: Literal["nodes", "inputs", "attributes", "other"]
    assigning: bool = False
    """After a '=': the operator of a node, or the value of an attribute, comes next."""
    word: str = ""
    """The operator, or the attribute's name."""
    commas: int = 0
    attributes: list[str] = field(default_factory=list)
    """Those that the current node has so far."""


def _tokens_from(text: str, statement: Node, offset: int) -> Iterator[re.Match[str]]:
    """Yields the tokens from a statement's start on, without those of nodes that cannot matter at the offset."""
    start = statement.start
    for passed in _passed_nodes(statement, offset):
        yield from TOKEN.finditer(text, start, passed.start)
        start = passed.end
    yield from TOKEN.finditer(text, start)


def _passed_nodes(owner: Node, offset: int) -> Iterator[Span]:
    """Yields, for each body at any depth, the text of its nodes up to the last that begins before the offset."""
    for body in owner.bodies:
        last = statement_before(body, offset)
        first = next((node for node in body.statements if node.kind is Kind.NODE), None)
        if first is not None and last is not None and first.start <= last.start:
            yield Span(first.start, last.start)
            yield from _passed_nodes(last, offset)


def up_to_cursor(tokens: Iterable[re.Match[str]], offset: int) -> tuple[list[re.Match[str]], Span] | None:
    """Gives the tokens before a cursor, without comments, and the word at the cursor. Gives None in a comment."""
    before: list[re.Match[str]] = []
    for token in tokens:
        if token.start() >= offset + bool(token["word"]):
            break
        if token.end() >= offset and token["comment"]:
            return None
        if token.end() >= offset and token["word"]:
            return before, Span(*token.span())
        if not token["comment"]:
            before.append(token)
    return before, Span(offset, offset)


def slot_at(text: str, statement: Node, offset: int) -> Slot | None:
    """`statement` is the last top-level one that begins before the offset."""
    if (found := up_to_cursor(_tokens_from(text, statement, offset), offset)) is None:
        return None
    tokens, span = found
    levels, previous = [_Level("nodes")], ""
    for token in tokens:
        _step(levels, token[0], bool(token["word"]), previous)
        previous = token[0]
        if not levels:
            return None
    if levels[-1].holds == "attributes" and previous in (">", "]", "}"):
        # The attribute's value is complete, so only a comma or the list's end can follow.
        return None
    return _slot(levels, span)


def _step(levels: list[_Level], token: str, is_word: bool, previous: str) -> None:
    if token == "=" and levels[-1].holds == "inputs":
        # The node above was left open.
        levels.pop()
    level = levels[-1]
    if is_word:
        if level.holds == "nodes" and level.assigning:
            level.word, level.assigning = token, False
        elif level.holds == "attributes" and not level.word:
            level.word = token.partition(":")[0]
            levels[-2].attributes.append(level.word)
    elif token == "=":
        level.assigning = True
        if level.holds == "nodes":
            level.word, level.attributes = "", []
    elif token == ",":
        level.commas += 1
        if level.holds == "attributes":
            level.word, level.assigning = "", False
    elif token in "(<" and level.holds == "nodes" and level.word:
        levels.append(_Level("inputs" if token == "(" else "attributes"))
    elif token in "(<[{":
        levels.append(_Level("nodes" if token == "{" and previous in ")>" else "other"))
    elif token in ")>]}":
        while token == "}" and levels[-1].holds in ("inputs", "attributes"):
            levels.pop()
        levels.pop()


def _slot(levels: list[_Level], span: Span) -> Slot | None:
    level = levels[-1]
    if level.holds == "nodes":
        return Slot(Wanted.OPERATOR, span, Operation("")) if level.assigning else None
    if level.holds == "other":
        return None
    qualified, _, overload = levels[-2].word.partition(":")
    domain, _, name = qualified.rpartition(".")
    attributes = tuple(Attribute(each, "", None) for each in levels[-2].attributes)
    operation = Operation(name, attributes, normal_domain(domain), overload)
    if level.holds == "inputs":
        return Slot(Wanted.INPUT, span, operation, level.commas)
    if level.assigning:
        return Slot(Wanted.ATTRIBUTE_VALUE, span, operation, attribute=level.word)
    return None if level.word else Slot(Wanted.ATTRIBUTE, span, operation)
