"""Tells whether a model's text was understood well enough to be edited."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.errors import RefusalError
from opgraph.graph.model import Kind, Node


def _is_syntax_error(problem: Problem) -> bool:
    return codes.ALL[problem.code].leaves_text_unread and problem.severity in (None, Severity.ERROR)


def is_unread(node: Node) -> bool:
    """Tells whether a statement's text may hold more than was read."""
    return node.broken or node.kind is Kind.UNREADABLE or any(map(_is_syntax_error, node.problems))


def is_sound(analysis: Analysis) -> bool:
    """Tells whether all of the text was understood, so that statements can be moved, copied and removed."""
    model = analysis.model
    if model.damaged or any(map(_is_syntax_error, model.problems)):
        return False
    return not any(scope.graph.damaged or any(map(is_unread, scope.noted)) for scope in analysis.index.scopes())


def require_sound(analysis: Analysis) -> None:
    if not is_sound(analysis):
        raise RefusalError("Part of the text cannot be read. Mend that first: `opgraph check` shows where.")
