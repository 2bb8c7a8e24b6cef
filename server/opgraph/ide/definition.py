"""Go to definition.

A use leads to its definition, in an outer graph if need be, and a call to its function. A placeholder leads on to the
argument of every call and, in a loop, to the result that it takes from the second turn on.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.bindings import bindings_of_placeholder
from opgraph.diagnostics.problems import OPERATOR, Part
from opgraph.graph.model import Graph, Kind, Model, Node
from opgraph.graph.operations import Attribute
from opgraph.ide.cursor import Cursor, name_span, title_span
from opgraph.text.spans import Span


class Destination(NamedTuple):
    name: Span
    whole: Span
    """The statement or function around it."""


def definitions(analysis: Analysis, cursor: Cursor) -> Iterator[Destination]:
    node, definer = cursor.node, cursor.definer
    if node is None:
        # A graph that is named after the node which runs it has its definition there.
        mentions = analysis.conventions.mentions_in(cursor.graph)
        caller = next((each.node for each in mentions if each.span.touches(cursor.span.start)), None)
        if caller is None:
            yield graph_destination(cursor.graph)
        else:
            yield statement_destination(caller, name_span(analysis.model, caller))
    elif node.kind is Kind.DECLARATION and (restated := analysis.operand(node, 0)) is not None:
        # A line that repeats a placeholder with its binding stands for the line that first had both.
        if restated.node.kind is Kind.INPUT and analysis.model.layout(node).attributes:
            yield from _arguments(analysis, restated.node)
        else:
            yield statement_destination(restated.node, name_span(analysis.model, restated.node, node.inputs[0]))
    elif node.kind is Kind.INPUT and node.graph.is_block:
        yield from _arguments(analysis, node)
    elif cursor.part == OPERATOR:
        yield from map(graph_destination, analysis.index.blocks(node))
    elif cursor.part.kind == "attribute":
        attribute = node.operation.by_name.get(str(cursor.part.key))
        if attribute is not None and attribute.reference:
            yield graph_destination(node.graph.root)
        elif attribute is not None:
            callees = analysis.conventions.callees(node.operation)
            yield from (graph_destination(function) for function in callees if _names(attribute, function))
    elif definer is not None:
        yield statement_destination(definer, name_span(analysis.model, definer, cursor.name))


def _arguments(analysis: Analysis, placeholder: Node) -> Iterator[Destination]:
    model, feedback = analysis.model, []
    for binding in bindings_of_placeholder(analysis, placeholder):
        # What the call supplies itself, such as a loop's turn number, comes from the operator.
        part = OPERATOR if binding.position is None else Part("input", binding.position)
        if binding.position is not None or binding.feedback is None:
            yield statement_destination(binding.call, model.span_of(binding.call, part))
        if binding.feedback is not None and binding.feedback not in feedback:
            feedback.append(binding.feedback)
    for output in feedback:
        yield statement_destination(output, model.span_of(output, Part("input")))


def _names(attribute: Attribute, function: Graph) -> bool:
    value = attribute.value
    return function.name in map(str, value if type(value) is tuple else [value])


def call_span(model: Model, call: Node, block: Graph) -> Span:
    """Gives the place where a node names the block that it runs: in an attribute, or else by its operator."""
    naming = (
        found for found in call.operation.attributes if call.operation.name != block.name and _names(found, block)
    )
    return model.span_of(call, next((Part("attribute", found.name) for found in naming), OPERATOR))


def graph_destination(graph: Graph) -> Destination:
    return _around(title_span(graph), graph.span)


def statement_destination(node: Node, name: Span) -> Destination:
    return _around(name, node.span)


def _around(name: Span, whole: Span) -> Destination:
    return Destination(name, Span(min(name.start, whole.start), max(name.end, whole.end)))
