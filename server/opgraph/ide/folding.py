"""What can be folded: graphs, and statements of several lines."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from opgraph.graph.model import Model
from opgraph.text.document import TextDocument


def folds(model: Model, text: TextDocument) -> Iterator[tuple[int, int] | None]:
    """First and last lines, graphs before statements; None for each that is too short. Closing brackets stay shown."""
    graphs = list(model.graphs())
    starts = set()
    for start, end in chain((graph.span for graph in graphs), (n.span for graph in graphs for n in graph.statements)):
        fold = None
        if model.text.find("\n", start, end) >= 0:
            first, last = text.line_of(start), text.line_of(end - 1)
            last -= not model.text[text.line_start(last) : end].strip(" \t\r\n,;)]}>")
            if first < last and first not in starts:
                starts.add(first)
                fold = first, last
        yield fold
