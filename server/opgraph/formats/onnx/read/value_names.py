"""How messages speak of a graph's inputs, outputs, initializers and declarations, in every syntax."""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import DECLARED, Problem, Severity
from opgraph.graph.model import Kind
from opgraph.text.names import quoted

_NOUNS = {Kind.INPUT: "Input", Kind.OUTPUT: "Output", Kind.DECLARATION: "The value_info", Kind.WEIGHT: "Initializer"}


def subject_of(kind: Kind, name: str) -> str:
    noun = _NOUNS[kind]
    return f"{noun} {quoted(name)}" if name else f"This {noun.lower().removeprefix('the ')}"


def nameless(kind: Kind) -> Problem:
    """onnxruntime can be fed an input whose name is empty, but nothing can compute such an output."""
    severity = Severity.ERROR if kind is Kind.OUTPUT else Severity.WARNING
    return Problem(codes.INVALID_FIELD, f"{subject_of(kind, '')} has no 'name'.", DECLARED, severity)
