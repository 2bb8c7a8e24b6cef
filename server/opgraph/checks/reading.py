"""The problems that a format found itself: in reading a statement, or in checking its own rules."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import PlacedProblem
from opgraph.checks.registry import structural_check
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.graph.model import Node
from opgraph.graph.scope import Scope


@structural_check
def read_problems(analysis: Analysis) -> Iterator[PlacedProblem]:
    yield from (PlacedProblem(None, problem) for problem in analysis.model.problems)
    yield from analysis.in_each_scope(_read_problems_in)


def _read_problems_in(analysis: Analysis, scope: Scope) -> Iterator[PlacedProblem]:
    for node in scope.noted:
        for problem in node.problems:
            if problem.only_if_used and scope.users.keys().isdisjoint(node.outputs):
                problem = problem._replace(severity=Severity.WARNING)
            yield PlacedProblem(node, problem)


@structural_check
def format_problems(analysis: Analysis) -> Iterator[PlacedProblem]:
    found = chain(analysis.validation.model_problems(), analysis.in_each_scope(_format_problems_in))
    return (PlacedProblem(node, problem) for node, problem in found)


def _format_problems_in(analysis: Analysis, scope: Scope) -> Iterable[tuple[Node | None, Problem]]:
    return analysis.validation.scope_problems(scope)
