"""A model's text with the inferred types in comments. No line is added, and nothing moves within its line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics.problems import Part
from opgraph.graph.model import Kind, Node, Value
from opgraph.ide.hover.phrases import show_values
from opgraph.ide.inlay_hints import is_news
from opgraph.text.names import printable

# A string may have a line break, and a comment there would become part of the string.
_REST_OF_LINE = re.compile(r'(?:[^"#\r\n]++|"(?:[^"\\]++|\\.)*+"|#[^\r\n]*+|")*+', re.DOTALL)
_MOST_ELEMENTS = 8


class CommentedText(NamedTuple):
    text: str
    most_on_a_line: int
    """The largest number of statements that share one comment."""


def with_shape_comments(analysis: Analysis) -> CommentedText:
    """The analysis must be complete."""
    text = analysis.model.text
    by_line_end: dict[int, list[Node]] = {}
    end = -1
    for offset, node in sorted(_places(analysis), key=lambda place: place[0]):
        if offset > end and (rest := _REST_OF_LINE.match(text, offset)):
            end = rest.end()
        by_line_end.setdefault(end, []).append(node)
    pieces, start = [], 0
    for end, nodes in by_line_end.items():
        pieces += [text[start:end], "  # ", printable(_comment(analysis, nodes))]
        start = end
    return CommentedText("".join([*pieces, text[start:]]), max(map(len, by_line_end.values()), default=0))


def _places(analysis: Analysis) -> Iterator[tuple[int, Node]]:
    """Yields each node, and each input or weight whose type the text does not give, with a place on its name's line."""
    model = analysis.model
    for graph in model.graphs():
        for node in graph.statements:
            results = [] if node.broken else analysis.results(node)
            if any(node.kind is Kind.NODE or is_news(analysis, value) for value in results):
                is_one_line = "\n" not in model.content.between(*node.span)
                yield node.start if is_one_line else model.span_of(node, Part("output")).start, node


def _comment(analysis: Analysis, nodes: list[Node]) -> str:
    """Each type has its value's name, unless the line defines only one."""
    values = [value for node in nodes for value in analysis.results(node)]
    if len(values) == 1:
        return _described(analysis, values[0])
    return "; ".join(f"{analysis.conventions.value_name(value)}: {_described(analysis, value)}" for value in values)


def _described(analysis: Analysis, value: Value) -> str:
    """A few integers that a node computes are most likely a shape, so they are shown too."""
    type_ = analysis.type_of(value)
    shown = analysis.notation.show_type(type_)
    is_short_list = type_.dtype in ("int32", "int64") and len(type_.values or ()) <= _MOST_ELEMENTS
    if value.node.inputs and is_short_list and (elements := show_values(type_)):
        return f"{shown} = {elements}"
    return shown
