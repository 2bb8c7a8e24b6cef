"""Hover: what is known of the value, operator, attribute or graph under the cursor."""

from __future__ import annotations

from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Kind, Value
from opgraph.ide.cursor import Cursor, cursor_at
from opgraph.ide.hover.operators import attribute_blocks, graph_blocks, node_blocks, operator_blocks
from opgraph.ide.hover.values import value_blocks
from opgraph.ide.markup import Block
from opgraph.text.spans import Span


class Hover(NamedTuple):
    span: Span
    blocks: list[Block]


def is_hover_ready(analysis: Analysis, offset: int) -> bool:
    """Tells whether `hover_at` has the types that it needs, though inference may run on further down."""
    if (cursor := cursor_at(analysis, offset)) is None:
        return True
    if (subject := cursor.definer or cursor.node) is None:
        return analysis.complete
    return analysis.is_settled(subject)


def hover_at(analysis: Analysis, offset: int) -> Hover | None:
    cursor = cursor_at(analysis, offset)
    blocks = [] if cursor is None else _blocks(analysis, cursor)
    return Hover(cursor.span, blocks) if cursor and blocks else None


def _blocks(analysis: Analysis, cursor: Cursor) -> list[Block]:
    node, kind = cursor.node, cursor.part.kind
    if node is None:
        return graph_blocks(analysis, cursor.graph)
    if kind == "operator":
        return operator_blocks(analysis, node)
    if kind == "attribute" and (node.kind is Kind.NODE or cursor.part.key in node.operation.by_name):
        return attribute_blocks(analysis, node, str(cursor.part.key))
    if kind == "input" and cursor.value is not None:
        return value_blocks(analysis, cursor.value)
    if kind in ("input", "control"):
        return node_blocks(analysis, cursor.definer) if cursor.definer else []
    if node.kind in (Kind.OUTPUT, Kind.DECLARATION):
        value = analysis.operand(node, 0)
        return value_blocks(analysis, value) if value else []
    # Where values are addressed by node, one name stands for all of its results, which may be none.
    results = analysis.results(node)
    if kind == "output" and len(node.outputs) > 1:
        return value_blocks(analysis, Value(node, int(cursor.part.key)))
    if len(results) == 1 and (kind != "label" or node.kind is not Kind.NODE):
        return value_blocks(analysis, results[0])
    return node_blocks(analysis, node)
