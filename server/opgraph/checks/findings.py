"""What a check finds: first tied to statements, as a Draft, then to the text, as a Finding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from opgraph.diagnostics.problems import Part, Problem, Severity
from opgraph.graph.model import Node, Value
from opgraph.graph.scope import Use
from opgraph.text.spans import Span

MOST_RELATED = 20


class Place(NamedTuple):
    """Finding a part's span costs a parse of its statement, so it is left until the mark is sure to be shown."""

    node: Node | None
    where: Part | Span
    """Without a node, a span that counts from the start of the text."""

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


class Draft(NamedTuple):
    code: str
    message: str
    place: Place
    related: Sequence[tuple[str, Place]] = ()
    severity: Severity | None = None
    group: str = ""
    subject: str = ""
    suggestion: str = ""
    likely_cause: str = ""


def draft_of(node: Node | None, problem: Problem) -> Draft:
    place = Place(node, problem.where)
    return Draft(
        problem.code, problem.message, place, (), problem.severity, problem.group, likely_cause=problem.likely_cause
    )


class Related(NamedTuple):
    message: str
    span: Span


class Finding(NamedTuple):
    code: str
    severity: Severity
    message: str
    span: Span
    related: tuple[Related, ...] = ()
    node: Node | None = None
    subject: str = ""
    """The name that it is about, for a fix to act on."""
    suggestion: str = ""
    """The name that was probably meant."""
