"""What is under an offset."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics.problems import DECLARED, LABEL, OPERATOR, STATEMENT, Part
from opgraph.graph.model import START, Graph, Model, Node, Value
from opgraph.text.spans import Span


class Cursor(NamedTuple):
    graph: Graph
    span: Span
    node: Node | None = None
    """None on the graph's name."""
    part: Part = STATEMENT
    name: str = ""
    """On an input, a control input or an output, the name that stands there."""
    definer: Node | None = None
    """The statement that defines that name; None if none does."""
    value: Value | None = None
    """None also for a control input, and for a result that the definer does not have."""


def cursor_at(analysis: Analysis, offset: int) -> Cursor | None:
    """Gives None between the parts of a statement, and outside statements and the names of graphs."""
    graph = analysis.graph_at(offset)
    if graph.name_span is not None and graph.name_span.touches(offset):
        return Cursor(graph, graph.name_span)
    touched = [
        (node, part, span)
        for node in _statements_touching(graph, offset)
        for part, span in parts_of(analysis.model, node)
        if span.touches(offset)
    ]
    mentions = analysis.conventions.mentions_in(graph)
    touched += [(node, part, span) for span, node, part in mentions if span.touches(offset)]
    if not touched:
        return None
    # The narrowest part, but one that the cursor is merely after gives way to one that it is in.
    node, part, span = min(touched, key=lambda found: (found[2].end == offset, found[2].end - found[2].start))
    graph = node.graph
    cursor = Cursor(graph, span, node, part)
    index = part.key if isinstance(part.key, int) else 0
    if part.kind == "output":
        return cursor._replace(name=node.outputs[index], definer=node, value=Value(node, index))
    if part.kind in ("input", "control"):
        name = (node.inputs if part.kind == "input" else node.controls)[index]
        value = analysis.operand(node, index) if part.kind == "input" else None
        return cursor._replace(name=name, definer=analysis.scope(graph).producer(name, node), value=value)
    return cursor


def parts_of(model: Model, node: Node) -> Iterator[tuple[Part, Span]]:
    """Yields the parts that the text of a statement has, without omitted inputs and outputs."""
    layout = model.layout(node)
    for names, spans, part in (
        (node.outputs, layout.outputs, Part("output")),
        (node.inputs, layout.inputs, Part("input")),
        (node.controls, layout.controls, Part("control")),
    ):
        for index, (name, span) in enumerate(zip(names, spans, strict=False)):
            if name and span is not None and span.end > span.start:
                yield Part(part.kind, index), span.moved(node.start)
    attributes = ((Part("attribute", name), span) for name, span in layout.attributes.items())
    for part, found in ((OPERATOR, layout.operator), (LABEL, layout.label), (DECLARED, layout.declared), *attributes):
        if found is not None:
            yield part, found.moved(node.start)


def statements_within(graph: Graph, span: Span) -> Iterator[Node]:
    """Yields the statements that overlap a span, at every depth, each before those of its bodies."""
    statements = graph.statements
    first = max(bisect_right(statements, span.start, key=START) - 1, 0)
    if statements:
        first = bisect_left(statements, statements[first].start, key=START)
    for index in range(first, bisect_right(statements, span.end, key=START)):
        node = statements[index]
        if node.start + node.length >= span.start:
            yield node
            for body in node.bodies:
                yield from statements_within(body, span)


def _statements_touching(graph: Graph, offset: int) -> list[Node]:
    """One piece of text may give rise to several."""
    return [node for node in statements_within(graph, Span(offset, offset)) if node.graph is graph]


def name_span(model: Model, node: Node, name: str = "") -> Span:
    """Gives the place where a statement defines a name, by default its first."""
    return model.span_of(node, Part("output", node.outputs.index(name) if name else 0))


def title_span(graph: Graph) -> Span:
    """Gives a graph's name or, if it has none, its start."""
    return graph.name_span or Span(graph.span.start, graph.span.start)
