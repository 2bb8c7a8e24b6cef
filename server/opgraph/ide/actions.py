"""The code actions for a selection. Editors ask at every move of the cursor, so listing them must be quick."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import partial
from itertools import islice
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Finding
from opgraph.checks.report import Severities
from opgraph.diagnostics import codes
from opgraph.edits import ordering
from opgraph.edits.copying import duplicate
from opgraph.edits.element_types import fixes_on_cast
from opgraph.edits.fix import Fix, with_trial
from opgraph.edits.fix_all import SAFE_CODES, fix_all
from opgraph.edits.quick_fixes import determinism, fixes_for
from opgraph.edits.soundness import is_sound
from opgraph.edits.writers import writer_of
from opgraph.graph.model import Kind, Node
from opgraph.ide.cursor import statements_within
from opgraph.text.names import printable
from opgraph.text.spans import Span

_MOST_FINDINGS = 10
_MOST_SELECTED = 1_000
_SCHEDULES = {
    "memory": "for the least memory",
    "depth": "by depth",
    "name": "by name",
    "op": "by operator",
}


class ActionKind(StrEnum):
    QUICK_FIX = "quickfix"
    DUPLICATE = "refactor.duplicate"
    REWRITE = "refactor.rewrite"
    FIX_ALL = "source.fixAll.opgraph"
    SORT = "source.sort"
    SCHEDULE = "source.schedule"
    DETERMINISM = "source.determinism"


class Action(NamedTuple):
    kind: ActionKind
    fix: Fix
    finding: Finding | None = None


class Request(NamedTuple):
    selection: Span
    only: Sequence[str] = ()
    """Kinds, each with those below it. Empty for all."""
    severities: Severities | None = None

    def wants(self, kind: ActionKind) -> bool:
        return not self.only or any(not each or f"{kind}.".startswith(f"{each}.") for each in self.only)


def actions_at(analysis: Analysis, findings: Sequence[Finding], request: Request) -> list[Action]:
    """No two have one title."""
    found: dict[str, Action] = {}
    for action in _actions(analysis, findings, request) if writer_of(analysis) else ():
        if request.wants(action.kind):
            found.setdefault(action.fix.title, action)
    return list(found.values())


def findings_at(findings: Sequence[Finding], selection: Span) -> Iterator[Finding]:
    """Yields the first few findings that touch a selection."""
    touched = (each for each in findings if each.span.start <= selection.end and selection.start <= each.span.end)
    return islice(touched, _MOST_FINDINGS)


def _actions(analysis: Analysis, findings: Sequence[Finding], request: Request) -> Iterator[Action]:
    for finding in findings_at(findings, request.selection) if request.wants(ActionKind.QUICK_FIX) else ():
        yield from (Action(ActionKind.QUICK_FIX, fix, finding) for fix in fixes_for(analysis, finding))
    if not is_sound(analysis):
        return
    if nodes := _selected_nodes(analysis, request.selection):
        if request.wants(ActionKind.QUICK_FIX):
            tried = (with_trial(analysis, fix) for fix in fixes_on_cast(analysis, nodes[0]))
            yield from (Action(ActionKind.QUICK_FIX, fix) for fix in tried if fix is not None)
        for share, how in ((True, "sharing"), (False, "copying")):
            edits = partial(duplicate, analysis, nodes, share=share)
            yield Action(ActionKind.DUPLICATE, Fix(f"Duplicate up to here, {how} the inputs and weights", edits))
    reported = {finding.code for finding in findings}
    if reported & SAFE_CODES:
        fix = Fix("Fix all that cannot change results", lambda: fix_all(analysis, request.severities).edits)
        yield Action(ActionKind.FIX_ALL, fix)
    if request.wants(ActionKind.DETERMINISM) and (codes.UNSEEDED_RANDOM in reported or request.only):
        yield from (Action(ActionKind.DETERMINISM, fix._replace(is_preferred=False)) for fix in determinism(analysis))
    yield from _orders(analysis, request.selection.start, nodes)


def _orders(analysis: Analysis, offset: int, selected: Sequence[Node]) -> Iterator[Action]:
    graph = analysis.graph_at(offset)
    if ordering.obstacle(analysis, graph):
        return
    if not ordering.is_sorted(analysis, graph):
        yield Action(ActionKind.SORT, Fix("Sort the graph", partial(ordering.sort_graph, analysis, graph)))
    firsts = {f"op:{node.operation}": f"with {node.operation} first" for node in selected[:1]}
    for preference, how in (_SCHEDULES | firsts).items():
        edits = partial(ordering.schedule_graph, analysis, graph, [preference])
        yield Action(ActionKind.SCHEDULE, Fix(printable(f"Schedule the nodes {how}"), edits))


def _selected_nodes(analysis: Analysis, selection: Span) -> list[Node]:
    graph = analysis.graph_at(selection.start)
    nodes = (node for node in statements_within(graph, selection) if node.graph is graph and node.kind is Kind.NODE)
    return list(islice(nodes, _MOST_SELECTED))
