"""While a node is typed, its operator's inputs or attributes, with the one at the cursor picked out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.edits.writers import completer_of
from opgraph.formats.base.completion import Wanted
from opgraph.formats.registry import docs_of
from opgraph.ide.labels import attribute_label, parameter_label
from opgraph.operators.schema import Schema
from opgraph.text.names import printable
from opgraph.text.spans import Span


class Help(NamedTuple):
    label: str
    summary: str
    parameters: list[tuple[Span, str]]
    """Each one's place in the label, and its description."""
    active: int | None = None


def signature_help_at(analysis: Analysis, offset: int) -> Help | None:
    completer = completer_of(analysis)
    slot = None if completer is None else completer.slot_at(offset)
    if slot is None or slot.wanted is Wanted.OPERATOR:
        return None
    schema = docs_of(analysis).schema(slot.operation, analysis.graph_at(offset))
    if schema is None:
        return None
    if slot.wanted is Wanted.INPUT:
        # What follows a list of inputs has no fixed position.
        listed = next((i for i, each in enumerate(schema.inputs) if each.variadic), slot.position)
        active = min(slot.position, listed)
        return call_help(schema)._replace(active=active if active < len(schema.inputs) else None)
    names = list(schema.attributes)
    name = slot.attribute or analysis.model.text[slice(*slot.span)].strip("\"'")
    labels = [(attribute_label(*each), each[1].description) for each in schema.attributes.items()]
    return _help(schema, labels, " <", ">")._replace(active=names.index(name) if name in names else None)


def call_help(schema: Schema) -> Help:
    outputs = ", ".join(map(parameter_label, schema.outputs))
    labels = [(parameter_label(each), each.description) for each in schema.inputs]
    return _help(schema, labels, " (", f") -> {outputs}" if outputs else ")")


def _help(schema: Schema, labels: Sequence[tuple[str, str]], opener: str, closer: str) -> Help:
    """`labels` has each parameter's label and description."""
    text, places = printable(schema.name) + opener, list[tuple[Span, str]]()
    for label, description in labels:
        if places:
            text += ", "
        places.append((Span(len(text), len(text) + len(label)), description))
        text += label
    return Help(text + closer, schema.summary, places)
