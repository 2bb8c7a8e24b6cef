"""Where the parts of a statement are, in textproto and JSON."""

from __future__ import annotations

from opgraph.formats.protobuf.graphs import value_span, value_spans
from opgraph.graph.model import Layout
from opgraph.syntax.tree import Field, Message


def node_layout(statement: Field) -> Layout:
    message: Message = statement.value
    attributes = {field.value.get("name", ""): field.span.moved(-statement.start) for field in message.all("attribute")}
    return Layout(
        label=value_span(message.field("name"), statement),
        operator=value_span(message.field("op_type"), statement),
        inputs=value_spans(message.all("input"), statement),
        outputs=value_spans(message.all("output"), statement),
        attributes=attributes,
    )


def name_layout(statement: Field, name: Field | None, declared: Field | None, *, defines: bool) -> Layout:
    """Gives the layout of a statement that defines or reads one name."""
    spans = value_spans([name] if name else [], statement)
    layout = Layout(outputs=spans) if defines else Layout(inputs=spans)
    layout.declared = None if declared is None else declared.span.moved(-statement.start)
    return layout
