"""Operators' schemas, and the labels that hovers, completion and signature help give their parts."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.formats.registry import format_named
from opgraph.operators.docs import OperatorDocs
from opgraph.operators.schema import AttributeSpec, Parameter
from opgraph.text.names import printable


def docs_of(analysis: Analysis) -> OperatorDocs:
    return analysis.derived(_docs)


def _docs(analysis: Analysis) -> OperatorDocs:
    return format_named(analysis.format_name).operator_docs(analysis.model)


def marked_name(parameter: Parameter) -> str:
    """Gives the name, followed by `...` for a list and by `?` for an optional parameter."""
    if parameter.variadic:
        return f"{parameter.name}..."
    return f"{parameter.name}?" if parameter.optional else parameter.name


def parameter_label(parameter: Parameter) -> str:
    label = marked_name(parameter)
    return printable(f"{label}: {parameter.shown_type}" if parameter.shown_type else label)


def attribute_label(name: str, spec: AttributeSpec) -> str:
    label = name if spec.required or spec.shown_default else f"{name}?"
    if spec.kind:
        label += f": {spec.kind}"
    if spec.shown_default:
        label += f" = {spec.shown_default}"
    return printable(label)
