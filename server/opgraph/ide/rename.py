"""Rename what is under the cursor: a value, a node's label or a function."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics.problems import LABEL, OPERATOR
from opgraph.edits.names import has_own_label
from opgraph.edits.renaming import rename_function, rename_label, rename_result, rename_value
from opgraph.edits.writers import require_writer
from opgraph.errors import RefusalError
from opgraph.formats.base.writing import Writer
from opgraph.graph.model import Graph, Kind
from opgraph.ide.cursor import Cursor, cursor_at
from opgraph.text.names import quoted
from opgraph.text.spans import Edit, Span


class Renamable(NamedTuple):
    span: Span
    name: str
    """Without quotes, ports or a domain."""
    edits: Callable[[str], list[Edit]]

    def rename(self, typed: str) -> list[Edit]:
        """Quotes around what was typed are not part of the name."""
        typed = typed.strip()
        return self.edits(typed[1:-1] if len(typed) > 1 and typed[0] == typed[-1] == '"' else typed)


def renamable_at(analysis: Analysis, offset: int) -> Renamable | None:
    """Raises RefusalError where the user deserves a reason."""
    cursor = cursor_at(analysis, offset)
    if cursor is None:
        return None
    writer, node, definer = require_writer(analysis), cursor.node, cursor.definer
    for function, span in _functions_named(writer, cursor):
        if span.touches(offset):
            return Renamable(span, function.name, partial(rename_function, analysis, function))
    if node is None:
        return None
    if cursor.part == LABEL and node.kind is Kind.OUTPUT and node.graph.is_block:
        return Renamable(cursor.span, node.label, partial(rename_result, analysis, node))
    if cursor.part == LABEL and node.kind is not Kind.OUTPUT and node.outputs and has_own_label(analysis, node):
        return Renamable(cursor.span, node.label, partial(rename_label, analysis, node))
    if definer is None:
        if cursor.name:
            raise RefusalError(f"{quoted(cursor.name)} is not defined, so there is nothing to rename.")
        return None
    if not writer.refers_by_name:
        return Renamable(cursor.span, definer.label, partial(rename_label, analysis, definer))
    port = int(cursor.part.key) if cursor.part.kind == "output" else definer.outputs.index(cursor.name)
    return Renamable(cursor.span, cursor.name, partial(rename_value, analysis, definer, port))


def _functions_named(writer: Writer, cursor: Cursor) -> Iterator[tuple[Graph, Span]]:
    """Yields the functions that the cursor names, in a definition, an operator or an attribute."""
    if cursor.node is None:
        if cursor.graph in writer.model.functions:
            yield cursor.graph, cursor.span
        return
    for function in writer.analysis.conventions.callees(cursor.node.operation):
        spelt = writer.spell(function.name)
        if function.name == cursor.node.operation.name:
            if cursor.part == OPERATOR:
                yield function, cursor.span
        elif cursor.part.kind == "attribute" and (start := writer.text.find(spelt, *cursor.span)) >= 0:
            yield function, Span(start, start + len(spelt))
