"""What can be folded: graphs, and statements of several lines."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from opgraph.graph.model import START, Kind, Model
from opgraph.interruption import interruptible
from opgraph.text.document import TextDocument

_FEWEST_FOLDED = 10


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


def weight_list(model: Model, text: TextDocument) -> tuple[int, int] | None:
    """Gives the first and last lines of a listing's list of weights, if it is long enough to push the nodes away."""
    weights = model.main.of_kind(Kind.WEIGHT) if model.is_binary else ()
    listed = [*weights, *model.main.of_kind(Kind.DECLARATION)] if weights else ()
    if len(listed) < _FEWEST_FOLDED:
        return None
    # The line before the first has the opening bracket.
    return text.line_of(min(map(START, listed))) - 1, text.line_of(max(listed, key=START).span.end - 1)
