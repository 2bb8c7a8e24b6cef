"""All of a model's findings: each cause once, as the user's settings want them, in the order of the text."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple, TypeAlias

from opgraph.analysis.analysis import Analysis
from opgraph.checks.duplicates import duplicate_names, shadowed_names
from opgraph.checks.findings import MOST_RELATED, Draft, Finding, Place, Related, draft_of
from opgraph.checks.flow import cycles, early_uses, recursive_blocks
from opgraph.checks.inferred import inferred_problems
from opgraph.checks.silencing import Silencer
from opgraph.checks.storage import missing_data
from opgraph.checks.undefined import undefined_names
from opgraph.checks.unused import unused
from opgraph.diagnostics import codes
from opgraph.diagnostics.catalogue import SEVERITIES
from opgraph.diagnostics.problems import Severity, internal_error
from opgraph.graph.model import Model
from opgraph.text.names import counted, quoted
from opgraph.text.spans import Span

logger = logging.getLogger(__name__)

Check: TypeAlias = Callable[[Analysis], Iterable[Draft]]
Severities: TypeAlias = Mapping[str, Severity | None]
"""The user's choices by code; None turns a rule off."""

_SEVERITY_RANK = {severity: rank for rank, severity in enumerate(Severity)}
_NEVER_SOFTENED = (codes.SYNTAX, codes.RECURSIVE_BLOCK, codes.INTERNAL_ERROR)


class Report(NamedTuple):
    findings: list[Finding]
    left_out: int = 0


def report(analysis: Analysis, severities: Severities | None = None, limit: int | None = None) -> Report:
    """What has been found so far: all of it once the analysis is complete. Past the limit, the gravest are kept."""
    chosen = severities or {}
    drafts = [*analysis.derived(_drafts_from_names), *_run(analysis, (inferred_problems, missing_data))]
    drafts = [_softened(analysis, draft) for draft in drafts if chosen.get(draft.code, True) is not None]

    def severity_of(draft: Draft) -> Severity:
        return chosen.get(draft.code) or draft.severity or SEVERITIES[draft.code]

    drafts.sort(key=lambda draft: (draft.place.rough_offset, draft.code, draft.message))
    drafts = sorted(_merged(drafts), key=lambda draft: _SEVERITY_RANK[severity_of(draft)])
    model, silencer = analysis.model, Silencer(analysis.model.text)
    findings = []
    for draft in drafts[:limit]:
        span = _span(model, draft.place)
        if not silencer.silences(draft.code, span.start):
            related = tuple(Related(message, _span(model, place)) for message, place in draft.related)
            details = (related, draft.place.node, draft.subject, draft.suggestion)
            findings.append(Finding(draft.code, severity_of(draft), draft.message, span, *details))
    findings.sort(key=lambda finding: (finding.span, finding.code, finding.message))
    return Report(findings, 0 if limit is None else max(len(drafts) - limit, 0))


def refusal(code: str, message: str, severities: Severities | None = None) -> Report:
    """The report on a file from which no graph could be read."""
    severity = (severities or {}).get(code, SEVERITIES[code])
    return Report([Finding(code, severity, message, Span(0, 0))] if severity else [])


def failure(activity: str, error: Exception, severities: Severities | None = None) -> Report:
    """The report on a file whose check ended in an exception of opgraph's own."""
    problem = internal_error(activity, error)
    return refusal(problem.code, problem.message, severities)


def _read_problems(analysis: Analysis) -> Iterator[Draft]:
    yield from (draft_of(None, problem) for problem in analysis.model.problems)
    for scope in analysis.index.scopes():
        for node in scope.noted:
            for problem in node.problems:
                harmless = problem.only_if_used and scope.users.keys().isdisjoint(node.outputs)
                yield draft_of(node, problem._replace(severity=Severity.WARNING) if harmless else problem)


def _format_problems(analysis: Analysis) -> Iterator[Draft]:
    conventions = analysis.conventions
    found = chain(conventions.model_problems(), *map(conventions.scope_problems, analysis.index.scopes()))
    return (draft_of(node, problem) for node, problem in found)


def _drafts_from_names(analysis: Analysis) -> list[Draft]:
    """All that needs no types."""
    checks = (undefined_names, duplicate_names, shadowed_names, early_uses, cycles, recursive_blocks, unused)
    return _run(analysis, (_read_problems, _format_problems, *checks))


def _run(analysis: Analysis, checks: Iterable[Check]) -> list[Draft]:
    drafts: list[Draft] = []
    for check in checks:
        try:
            drafts += check(analysis)
        except Exception as error:
            logger.exception("The check %s failed on %s", check.__name__, analysis.model.path)
            drafts.append(draft_of(None, internal_error(f"running its check {quoted(check.__name__)}", error)))
    return drafts


def _softened(analysis: Analysis, draft: Draft) -> Draft:
    """A model runs whatever is wrong in a function that nothing calls, as long as it parses."""
    node = draft.place.node
    if node is None or (root := node.graph.root) is analysis.model.main or draft.code in _NEVER_SOFTENED:
        return draft
    if (draft.severity or SEVERITIES[draft.code]) is not Severity.ERROR or root in analysis.index.reachable:
        return draft
    return draft._replace(severity=Severity.WARNING)


def _merged(drafts: list[Draft]) -> Iterator[Draft]:
    causes = [draft.likely_cause or (draft.group and (draft.code, draft.group)) for draft in drafts]
    groups: dict[object, list[Draft]] = {}
    for draft, cause in zip(drafts, causes, strict=True):
        groups.setdefault(cause, []).append(draft)
    for draft, cause in zip(drafts, causes, strict=True):
        members = groups[cause] if cause else [draft]
        if len(members) == 1:
            yield draft
        elif draft is members[0]:
            others = [
                ("Also here." if other.message == draft.message else other.message, other.place)
                for other in members[1 : 1 + MOST_RELATED]
            ]
            severity = min(
                (member.severity or SEVERITIES[member.code] for member in members), key=_SEVERITY_RANK.__getitem__
            )
            message = (
                f"{draft.message} Likewise in {counted(len(members) - 1, 'more place')}. {draft.likely_cause}".rstrip()
            )
            yield draft._replace(message=message, related=[*draft.related, *others], severity=severity)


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
