"""Complete operators at the model's version, attributes and their few values, values in scope, and constructs."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum
from itertools import chain, islice
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.edits.writers import completer_of
from opgraph.formats.base.completion import Completer, Slot, Template, Wanted
from opgraph.formats.registry import docs_of, formats
from opgraph.graph.model import START, Graph, Kind, Node, Value
from opgraph.graph.types import UNKNOWN
from opgraph.ide.labels import attribute_label
from opgraph.ide.signature_help import call_help
from opgraph.interruption import interruptible
from opgraph.text.spans import Span

# Past this many, the editor asks again as more is typed.
_MOST_DESCRIBED = 300
_ONE_WORD = re.compile(r"\ufeff?\s*+(\w*+)\s*+")


class Category(Enum):
    OPERATOR = "operator"
    BLOCK = "block"
    VALUE = "value"
    WEIGHT = "weight"
    ATTRIBUTE = "attribute"
    CHOICE = "choice"
    KEYWORD = "keyword"
    CONSTRUCT = "construct"


class Proposal(NamedTuple):
    category: Category
    label: str
    text: str
    """As it is written here."""
    detail: str = ""
    description: str = ""
    snippet: str = ""
    """The text with blanks to fill in, if it has any."""


class Completion(NamedTuple):
    span: Span
    """What a candidate replaces."""
    candidates: list[Proposal]
    """The likeliest first."""
    is_partial: bool


def completion_at(analysis: Analysis, offset: int) -> Completion | None:
    if (completer := completer_of(analysis)) is None:
        return None
    if (slot := completer.slot_at(offset)) is None:
        outside = completer.templates_at(offset)
        return outside and Completion(outside[0], list(map(_proposal, outside[1])), False)
    graph = analysis.graph_at(offset)
    found = _words(completer, slot, graph, completer.text[slot.span.start : offset].strip("\"'^").lower())
    schema = docs_of(analysis).schema(slot.operation, graph) if slot.wanted is not Wanted.INPUT else None
    constructs = {template.label: _proposal(template) for template in completer.templates_in(slot, schema)}
    candidates = [constructs.pop(candidate.label, candidate) for candidate in found.candidates]
    return found._replace(candidates=[*candidates, *constructs.values()])


def skeleton_for(text: str, offset: int, suffix: str) -> Completion | None:
    """Offers a whole model in a file that holds no more than the word that is being typed."""
    if (word := _ONE_WORD.fullmatch(text)) is None:
        return None
    found = [_proposal(template) for format_ in formats() if (template := format_.skeleton(suffix.lower()))]
    span = Span(*word.span(1)) if word[1] else Span(offset, offset)
    return Completion(span, found, False) if found else None


def _proposal(template: Template) -> Proposal:
    text = template.plain_text
    category = Category.CONSTRUCT if "\n" in text else Category.KEYWORD
    snippet = "" if text == template.snippet else template.snippet
    return Proposal(category, template.label, text, description=template.description, snippet=snippet)


def _words(completer: Completer, slot: Slot, graph: Graph, typed: str) -> Completion:
    if slot.wanted is Wanted.OPERATOR:
        return _operators(completer, slot, graph, typed)
    if slot.wanted is Wanted.INPUT:
        return _values(completer, slot, graph, typed)
    found = _attributes(completer, slot, graph) if slot.wanted is Wanted.ATTRIBUTE else _choices(completer, slot, graph)
    return Completion(slot.span, list(found), False)


def _operators(completer: Completer, slot: Slot, graph: Graph, typed: str) -> Completion:
    conventions = completer.analysis.conventions
    docs = docs_of(completer.analysis)
    operations = docs.operators(graph)
    is_partial = len(operations) > _MOST_DESCRIBED
    candidates = []
    for operation in operations:
        category = Category.BLOCK if conventions.callees(operation) else Category.OPERATOR
        candidate = Proposal(category, str(operation), completer.spell_in(slot, str(operation)))
        is_likely = not is_partial or (typed and candidate.label.lower().startswith(typed))
        if is_likely and (schema := docs.schema(operation, graph)) is not None:
            candidate = candidate._replace(detail=call_help(schema).label, description=schema.summary)
        if candidate.text:
            candidates.append(candidate)
    return Completion(slot.span, sorted(candidates, key=lambda each: each.label.lower()), is_partial)


def _attributes(completer: Completer, slot: Slot, graph: Graph) -> Iterator[Proposal]:
    schema = docs_of(completer.analysis).schema(slot.operation, graph)
    present = slot.operation.by_name.keys() - {completer.text[slice(*slot.span)].strip("\"'")}
    for name, spec in sorted(schema.attributes.items() if schema else (), key=lambda each: not each[1].required):
        if name not in present:
            text = completer.spell_in(slot, name)
            yield Proposal(Category.ATTRIBUTE, name, text, attribute_label(name, spec), spec.description)


def _choices(completer: Completer, slot: Slot, graph: Graph) -> Iterator[Proposal]:
    for choice, meaning in docs_of(completer.analysis).choices(slot.operation, slot.attribute, graph):
        yield Proposal(Category.CHOICE, meaning or choice, completer.spell_in(slot, choice), choice if meaning else "")


def _values(completer: Completer, slot: Slot, graph: Graph, typed: str) -> Completion:
    analysis, conventions = completer.analysis, completer.analysis.conventions
    is_small = sum(len(scope.graph.statements) for scope in analysis.scope(graph.root).walk()) <= _MOST_DESCRIBED
    nodes: Iterator[Node] = interruptible(_definers_in_scope(analysis, graph, slot.span.start))
    if typed and not is_small:
        nodes = (node for node in nodes if typed in node.label.lower() or typed in " ".join(node.outputs).lower())
    candidates: dict[str, Proposal] = {}
    for node in islice(nodes, _MOST_DESCRIBED):
        for value in [Value(node, 0)] if slot.is_control else analysis.results(node)[:_MOST_DESCRIBED]:
            name = conventions.value_name(value)
            type_ = analysis.type_of(value) if analysis.is_settled(node) else UNKNOWN
            category = Category.WEIGHT if node.is_weight else Category.VALUE
            detail = "" if type_ is UNKNOWN else analysis.notation.show_type(type_)
            candidates.setdefault(name, Proposal(category, name, completer.reference(value, slot), detail))
    return Completion(slot.span, list(candidates.values()), not is_small)


def _definers_in_scope(analysis: Analysis, graph: Graph, offset: int) -> Iterator[Node]:
    """Yields the nearest above first. Nodes below are in scope only where the format does not mind order."""
    is_ordered = analysis.validation.out_of_order is not None
    while True:
        statements = graph.statements
        here = bisect_right(statements, offset, key=START)
        for index in chain(reversed(range(here)), range(here, len(statements))):
            node = statements[index]
            if node.kind is Kind.NODE and (node.span.touches(offset) or (is_ordered and index >= here)):
                continue
            if node.outputs and not (node.broken and index == here - 1):
                yield node
        if not graph.captures or graph.owner is None:
            return
        graph = graph.owner.graph
