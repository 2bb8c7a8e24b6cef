"""While a node is typed, its operator's inputs or attributes, with the one at the cursor picked out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.edits.groundwork import writer_of
from opgraph.formats.base.writing import Wanted
from opgraph.graph.conventions import Parameter, Signature
from opgraph.text.names import printable
from opgraph.text.spans import Span


class Help(NamedTuple):
    label: str
    summary: str
    parameters: list[tuple[Span, str]]
    """Each one's place in the label, and its description."""
    active: int | None = None


def signature_help_at(analysis: Analysis, offset: int) -> Help | None:
    writer = writer_of(analysis)
    slot = None if writer is None else writer.slot_at(offset)
    if slot is None or slot.wanted is Wanted.OPERATOR:
        return None
    signature = analysis.conventions.signature(slot.operation, analysis.graph_at(offset))
    if signature is None:
        return None
    if slot.wanted is Wanted.INPUT:
        # What follows a list of inputs has no fixed position.
        listed = next((i for i, each in enumerate(signature.inputs) if each.variadic), slot.position)
        active = min(slot.position, listed)
        return call_help(signature)._replace(active=active if active < len(signature.inputs) else None)
    names, typed = [each.name for each in signature.attributes], analysis.model.text[slice(*slot.span)].strip("\"'")
    name = slot.attribute or typed
    return _help(signature, signature.attributes, " <", ">")._replace(
        active=names.index(name) if name in names else None
    )


def call_help(signature: Signature) -> Help:
    outputs = ", ".join(map(parameter_label, signature.outputs))
    return _help(signature, signature.inputs, " (", f") -> {outputs}" if outputs else ")")


def _help(signature: Signature, parameters: Sequence[Parameter], opener: str, closer: str) -> Help:
    label, places = printable(signature.name) + opener, list[tuple[Span, str]]()
    for parameter in parameters:
        label += ", " * bool(places)
        shown = parameter_label(parameter)
        places.append((Span(len(label), len(label) + len(shown)), parameter.description))
        label += shown
    return Help(label + closer, signature.summary, places)


def parameter_label(parameter: Parameter) -> str:
    mark = "..." if parameter.variadic else "?" * (parameter.optional and not parameter.default)
    type_, default = f": {parameter.type}" * bool(parameter.type), f" = {parameter.default}" * bool(parameter.default)
    return printable(f"{parameter.name}{mark}{type_}{default}")
