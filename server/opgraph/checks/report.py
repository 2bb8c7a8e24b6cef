"""All of a model's findings: each cause once, as the user's settings want them, in the order of the text."""

from __future__ import annotations

import logging
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import MOST_RELATED, Finding, Place, PlacedProblem, Related
from opgraph.checks.registry import CHECKS, STRUCTURAL_CHECKS, Check, load_checks
from opgraph.checks.silencing import Silencer
from opgraph.checks.targets import reconsidered
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity, internal_error
from opgraph.graph.model import Model
from opgraph.interruption import interruptible
from opgraph.text.names import counted, quoted
from opgraph.text.spans import Span

logger = logging.getLogger(__name__)

Severities: TypeAlias = Mapping[str, Severity | None]
"""The user's choices by code; None turns a rule off."""

_SEVERITY_RANK = {severity: rank for rank, severity in enumerate(Severity)}

load_checks()


class Report(NamedTuple):
    findings: list[Finding]
    left_out: int = 0


def report(
    analysis: Analysis,
    severities: Severities | None = None,
    limit: int | None = None,
    numbers: Iterable[PlacedProblem] = (),
) -> Report:
    """Gives the findings so far, which are all once the analysis is complete. A limit keeps the most severe.

    `numbers` are the problems that a scan of the stored numbers has found. That takes too long to be done here.
    """
    chosen = severities or {}
    found = [*every_problem(analysis), *(_softened(analysis, placed) for placed in numbers)]
    found = [placed for placed in found if chosen.get(placed.problem.code, True) is not None]
    if analysis.targets:
        found = reconsidered(analysis, found)

    def severity_of(placed: PlacedProblem) -> Severity:
        return chosen.get(placed.problem.code) or placed.severity

    found.sort(key=lambda placed: (placed.place.rough_offset, placed.problem.code, placed.problem.message))
    found = sorted(_merged(found), key=lambda placed: _SEVERITY_RANK[severity_of(placed)])
    model, silencer = analysis.model, Silencer(analysis.model.content)
    findings = []
    for placed in found[:limit]:
        problem, span = placed.problem, _span(model, placed.place)
        if not silencer.silences(problem.code, span.start):
            related = tuple(Related(message, _span(model, place)) for message, place in placed.related)
            details = (related, placed.node, problem.where, problem.subject, problem.suggestion)
            findings.append(Finding(placed.code, severity_of(placed), problem.message, span, *details))
    findings.sort(key=lambda finding: (finding.span, finding.code, finding.message))
    return Report(findings, 0 if limit is None else max(len(found) - limit, 0))


def every_problem(analysis: Analysis) -> list[PlacedProblem]:
    """Gives each problem in each of its places, where a report merges those of one cause and leaves some out."""
    found = [*analysis.derived(_structural_problems), *_run(analysis, CHECKS)]
    return [_softened(analysis, placed) for placed in found]


def refusal(code: str, message: str, severities: Severities | None = None) -> Report:
    """Gives the report on a file from which no graph could be read."""
    declared = codes.ALL[code]
    severity = (severities or {}).get(code, declared.severity)
    return Report([Finding(declared, severity, message, Span(0, 0))] if severity else [])


def failure(activity: str, error: Exception, severities: Severities | None = None) -> Report:
    """Gives the report on a file whose check ended in an exception of opgraph's own."""
    problem = internal_error(activity, error)
    return refusal(problem.code, problem.message, severities)


def _structural_problems(analysis: Analysis) -> list[PlacedProblem]:
    return _run(analysis, STRUCTURAL_CHECKS)


def _run(analysis: Analysis, checks: Iterable[Check]) -> list[PlacedProblem]:
    found: list[PlacedProblem] = []
    # Checks register in the order of imports, on which the report must not depend.
    for check in sorted(checks, key=lambda check: check.__name__):
        try:
            found += interruptible(check(analysis))
        except Exception as error:
            logger.exception("The check %s failed on %s", check.__name__, analysis.model.path)
            found.append(PlacedProblem(None, internal_error(f"running its check {quoted(check.__name__)}", error)))
    return found


def _softened(analysis: Analysis, placed: PlacedProblem) -> PlacedProblem:
    """Makes an error a warning in a function that nothing calls, since the model runs as long as that parses."""
    if placed.node is None or (root := placed.node.graph.root) is analysis.model.main:
        return placed
    if placed.severity is not Severity.ERROR or placed.code.is_error_in_unused_function:
        return placed
    return placed if root in analysis.index.reachable else placed.changed(severity=Severity.WARNING)


def _merged(found: list[PlacedProblem]) -> Iterator[PlacedProblem]:
    """Keeps the first of the problems that have one cause, with links to the others."""
    by_cause: dict[Hashable, list[PlacedProblem]] = {}
    for position, placed in enumerate(found):
        by_cause.setdefault(_cause(placed.problem) or position, []).append(placed)
    for first, *others in by_cause.values():
        if not others:
            yield first
            continue
        message, cause = first.problem.message, first.problem.likely_cause
        links = [
            ("Also here." if other.problem.message == message else other.problem.message, other.place)
            for other in others[:MOST_RELATED]
        ]
        severity = min((placed.severity for placed in (first, *others)), key=_SEVERITY_RANK.__getitem__)
        message = f"{message} Likewise in {counted(len(others), 'more place')}. {cause}".rstrip()
        yield first.changed(message=message, severity=severity)._replace(related=[*first.related, *links])


def _cause(problem: Problem) -> Hashable | None:
    if problem.likely_cause:
        return problem.likely_cause
    return (problem.code, problem.group) if problem.group else None


def _span(model: Model, place: Place) -> Span:
    if place.node is not None:
        try:
            return model.span_of(place.node, place.where)
        except Exception:
            # The finding holds all the same, so it is marked on the whole statement.
            logger.exception("Locating %r in %r failed", place.where, place.node)
            return place.node.span
    if isinstance(place.where, Span):
        return place.where
    return model.main.name_span or Span(model.main.span.start, model.main.span.start + 1)
