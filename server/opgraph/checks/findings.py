"""What a check finds: a problem is first tied to a statement, and becomes a Finding if it is shown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import STATEMENT, Part, Problem, Severity
from opgraph.graph.model import Node, Value
from opgraph.graph.scope import Use
from opgraph.text.spans import Span

MOST_RELATED = 20


class Place(NamedTuple):
    """Finding a part's span costs a parse of its statement, so it is left until the mark is sure to be shown."""

    node: Node | None
    where: Part | Span
    """Without a node, it is a span that counts from the start of the text."""

    @property
    def rough_offset(self) -> int:
        if self.node is not None:
            return self.node.start
        return self.where.start if isinstance(self.where, Span) else 0


def place_of_use(use: Use) -> Place:
    return Place(use.node, use.part)


def place_of_value(value: Value) -> Place:
    return Place(value.node, Part("output", min(value.port, len(value.node.outputs) - 1)))


def place_of_name(node: Node, name: str) -> Place:
    return Place(node, Part("output", node.outputs.index(name)))


class PlacedProblem(NamedTuple):
    """What a check yields: a problem, the statement that has it, and links to other places."""

    node: Node | None
    problem: Problem
    related: Sequence[tuple[str, Place]] = ()

    @property
    def code(self) -> codes.Code:
        return codes.ALL[self.problem.code]

    @property
    def severity(self) -> Severity:
        return self.problem.severity or self.code.severity

    @property
    def place(self) -> Place:
        return Place(self.node, self.problem.where)

    def changed(self, **fields: Any) -> PlacedProblem:
        """Gives a copy in which these fields of the problem are replaced."""
        return PlacedProblem(self.node, self.problem._replace(**fields), self.related)


class Related(NamedTuple):
    message: str
    span: Span


class Finding(NamedTuple):
    """A problem as the user sees it: with the severity that the settings give it, and with its span in the text."""

    code: codes.Code
    severity: Severity
    message: str
    span: Span
    related: tuple[Related, ...] = ()
    node: Node | None = None
    # Fixes act on these, which come from the Problem.
    where: Part | Span = STATEMENT
    subject: str = ""
    suggestion: str = ""
