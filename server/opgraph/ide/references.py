"""Every mention of a name or of a function. An argument's include the placeholders that it is bound to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.bindings import bindings_of_call
from opgraph.diagnostics.problems import OPERATOR, Part
from opgraph.graph.model import Graph, Kind, Node
from opgraph.graph.scope import Use
from opgraph.ide.cursor import Cursor, name_span, title_span
from opgraph.ide.definition import call_span
from opgraph.text.spans import Span


class Reference(NamedTuple):
    span: Span
    defines: bool = False


def references(analysis: Analysis, cursor: Cursor) -> Iterator[Reference]:
    """Definitions first."""
    seen = set()
    for found in _references(analysis, cursor):
        if found.span not in seen:
            seen.add(found.span)
            yield found


def _references(analysis: Analysis, cursor: Cursor) -> Iterator[Reference]:
    if cursor.node is None:
        yield from _to_block(analysis, cursor.graph)
    elif cursor.part == OPERATOR:
        for function in analysis.conventions.callees(cursor.node.operation):
            yield from _to_block(analysis, function)
    elif cursor.definer is not None:
        yield from _to_name(analysis, cursor.definer, cursor.name)
    elif cursor.name:
        # Nothing defines it, and these are the places to mend.
        yield from (Reference(analysis.model.span_of(*use)) for use in analysis.scope(cursor.graph).uses(cursor.name))


def _to_block(analysis: Analysis, block: Graph) -> Iterator[Reference]:
    yield Reference(title_span(block), defines=True)
    yield from (Reference(call_span(analysis.model, call, block)) for call in analysis.index.calls.get(block, ()))


def _to_name(analysis: Analysis, definer: Node, name: str) -> Iterator[Reference]:
    model, scope = analysis.model, analysis.scope(definer.graph)
    # An input and the weight that is its default are one value.
    one_value = len(scope.distinct_definitions(name)) == 1
    for holder in scope.definitions.holders(name) if one_value else [definer]:
        yield Reference(name_span(model, holder, name), defines=True)
    for declaration in scope.declarations.get(name, ()):
        yield Reference(model.span_of(declaration, Part("input")))
    placeholders: dict[Node, None] = {}
    for use in scope.uses(name):
        if one_value or analysis.scope(use.node.graph).producer(name, use.node) is definer:
            yield Reference(model.span_of(*use))
            placeholders.update(dict.fromkeys(_placeholders_bound_to(analysis, use)))
    yield from (Reference(name_span(model, placeholder)) for placeholder in placeholders)


def _placeholders_bound_to(analysis: Analysis, use: Use) -> Iterator[Node]:
    call = use.node
    if use.part.kind == "input" and call.kind is Kind.NODE and call in analysis.scope(call.graph).callers:
        for block in analysis.index.blocks(call):
            bindings = bindings_of_call(analysis, call, block)
            yield from (binding.placeholder for binding in bindings if binding.position == use.part.key)
