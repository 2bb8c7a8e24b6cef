"""What can be folded: graphs, and statements of several lines."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from opgraph.graph.model import Model
from opgraph.interruption import interruptible
from opgraph.text.document import TextDocument


def folds(model: Model, text: TextDocument) -> Iterator[tuple[int, int]]:
    """Yields first and last lines, of graphs before statements. Closing brackets stay shown."""
    graphs, source = list(model.graphs()), model.text
    spans = chain((graph.span for graph in graphs), (node.span for graph in graphs for node in graph.statements))
    starts = set()
    for start, end in interruptible(spans):
        if source.find("\n", start, end) >= 0:
            first, last = text.line_of(start), text.line_of(end - 1)
            last -= not source[text.line_start(last) : end].strip(" \t\r\n,;)]}>")
            if first < last and first not in starts:
                starts.add(first)
                yield first, last
