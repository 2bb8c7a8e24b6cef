"""The text that a box stands for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from operator import attrgetter

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics.problems import OPERATOR, Part
from opgraph.graph.model import Kind, Node
from opgraph.interruption import interruptible
from opgraph.picture.items import Item
from opgraph.text.spans import Span

_SEPARATORS = re.compile(r"[\s,]*")
_START_AND_LENGTH = attrgetter("start", "length")


def place_of(analysis: Analysis, item: Item) -> Span:
    if item.kind == "body":
        graph = item.instance.graph
        return graph.name_span or Span(graph.span.start, graph.span.start)
    node = item.nodes[0]
    part = {Kind.NODE: OPERATOR, Kind.OUTPUT: Part("input")}.get(node.kind, Part("output"))
    return analysis.model.span_of(node, part)


def extent_of(analysis: Analysis, item: Item) -> list[Span]:
    if item.is_open and item.kind != "block":
        return []
    merged = _joined_spans(analysis.model.text, item.nodes)
    callees = analysis.conventions.callees(item.nodes[0].operation) if item.kind == "block" else ()
    return [*merged, *(callee.span for callee in callees)]


def _joined_spans(text: str, nodes: Sequence[Node]) -> list[Span]:
    """Gives one span for each run of statements that have only separators between them."""
    starts: list[int] = []
    ends: list[int] = []
    for start, length in interruptible(sorted(map(_START_AND_LENGTH, nodes))):
        if ends and _SEPARATORS.fullmatch(text, ends[-1], start):
            ends[-1] = start + length
        else:
            starts.append(start)
            ends.append(start + length)
    return list(map(Span, starts, ends))
