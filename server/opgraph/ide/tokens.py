"""Colours for names by what they stand for, which no grammar can tell."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Kind, Node
from opgraph.ide.cursor import parts_of, statements_within
from opgraph.text.spans import Span


class TokenMeaning(Enum):
    INPUT = auto()
    INTERMEDIATE = auto()
    WEIGHT = auto()
    PLACEHOLDER = auto()
    OPERATOR = auto()
    BLOCK = auto()


class Token(NamedTuple):
    span: Span
    meaning: TokenMeaning


_BY_ROLE = {"input": TokenMeaning.INPUT, "placeholder": TokenMeaning.PLACEHOLDER, "output": TokenMeaning.INTERMEDIATE}


def tokens(analysis: Analysis, visible: Span) -> Iterator[Token]:
    """Yields the tokens of the statements that overlap a span, in any order. An undefined name gets none."""
    for root in analysis.model.roots:
        if root.is_block and root.name_span is not None and visible.touches(root.name_span.start):
            yield Token(root.name_span, TokenMeaning.BLOCK)
        for node in statements_within(root, visible):
            yield from _of_statement(analysis, node)


def _of_statement(analysis: Analysis, node: Node) -> Iterator[Token]:
    scope = analysis.scope(node.graph)
    for part, span in parts_of(analysis.model, node):
        if part.kind == "operator":
            yield Token(
                span, TokenMeaning.BLOCK if analysis.conventions.callees(node.operation) else TokenMeaning.OPERATOR
            )
        elif part.kind == "output":
            yield Token(span, _meaning(node))
        elif part.kind in ("input", "control"):
            name = (node.inputs if part.kind == "input" else node.controls)[int(part.key)]
            if (definer := scope.producer(name, node)) is not None:
                yield Token(span, _meaning(definer))


def _meaning(definer: Node) -> TokenMeaning:
    return TokenMeaning.WEIGHT if definer.kind is Kind.WEIGHT else _BY_ROLE.get(definer.value_role, TokenMeaning.WEIGHT)
