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
from opgraph.diagnostics.codes import FixKind
from opgraph.edits import ordering
from opgraph.edits.copying import duplicate
from opgraph.edits.element_types import fixes_on_cast
from opgraph.edits.fix import Fix, with_trial
from opgraph.edits.fix_all import fix_all
from opgraph.edits.quick_fixes import determinism, fixes_for, producer_of
from opgraph.edits.soundness import is_sound
from opgraph.edits.writers import require_writer, writer_of
from opgraph.errors import RefusalError
from opgraph.graph.model import Graph, Kind, Node
from opgraph.ide.cursor import statements_within
from opgraph.text.names import printable
from opgraph.text.spans import Edit, Span

_MOST_FINDINGS = 10
_MOST_SELECTED = 1_000
_UNREAD = "Part of the text cannot be read. Mend that first."
_MOVING_FIXES = (FixKind.REMOVE_UNUSED, FixKind.SORT_NODES)
SCHEDULE = "Schedule the nodes"
_SCHEDULES = {
    "memory": "for the least memory",
    "depth": "by depth",
    "name": "by name",
    "op": "by operator",
}


class NoChangeError(RefusalError):
    """An action was worked out, and has nothing to change. The user is told, but it is no failure."""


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
    obstacle: str = ""
    """If the action cannot apply, this sentence says why."""


class Request(NamedTuple):
    selection: Span
    only: Sequence[str] = ()
    """Kinds, each with those below it. Empty for all."""
    severities: Severities | None = None
    with_disabled: bool = False
    """Whether the actions that cannot apply are listed too."""

    def wants(self, kind: ActionKind) -> bool:
        return not self.only or any(not each or f"{kind}.".startswith(f"{each}.") for each in self.only)


def actions_at(analysis: Analysis, findings: Sequence[Finding], request: Request) -> list[Action]:
    """No two have one title."""
    found: dict[str, Action] = {}
    for action in _actions(analysis, findings, request) if writer_of(analysis) else ():
        if request.wants(action.kind) and (request.with_disabled or not action.obstacle):
            found.setdefault(action.fix.title, action)
    return list(found.values())


def findings_at(findings: Sequence[Finding], selection: Span) -> Iterator[Finding]:
    """Yields the first few findings that touch a selection."""
    touched = (each for each in findings if each.span.start <= selection.end and selection.start <= each.span.end)
    return islice(touched, _MOST_FINDINGS)


def _actions(analysis: Analysis, findings: Sequence[Finding], request: Request) -> Iterator[Action]:
    for finding in findings_at(findings, request.selection) if request.wants(ActionKind.QUICK_FIX) else ():
        obstacle = _obstacle_to_moving(analysis) if finding.code.fix in _MOVING_FIXES else ""
        for fix in fixes_for(analysis, finding):
            yield Action(ActionKind.QUICK_FIX, fix, finding, "" if fix.is_local else obstacle)
    obstacle = _obstacle_to_moving(analysis)
    if nodes := _selected_nodes(analysis, request.selection):
        if request.wants(ActionKind.QUICK_FIX) and is_sound(analysis):
            tried = (with_trial(analysis, fix) for fix in fixes_on_cast(analysis, nodes[0]))
            yield from (Action(ActionKind.QUICK_FIX, fix) for fix in tried if fix is not None)
        for share, how in ((True, "sharing"), (False, "copying")):
            edits = partial(duplicate, analysis, nodes, share=share)
            fix = Fix(f"Duplicate up to here, {how} the inputs and weights", edits)
            yield Action(ActionKind.DUPLICATE, fix, obstacle=obstacle)
    if request.wants(ActionKind.FIX_ALL):
        fix = Fix("Fix all that cannot change results", partial(_fix_all, analysis, request.severities))
        yield Action(ActionKind.FIX_ALL, fix, obstacle=_obstacle_to_fixing(analysis, findings))
    is_unseeded = any(finding.code == codes.UNSEEDED_RANDOM for finding in findings)
    if request.wants(ActionKind.DETERMINISM) and (is_unseeded or request.only):
        yield from (Action(ActionKind.DETERMINISM, fix._replace(is_preferred=False)) for fix in determinism(analysis))
    yield from _orders(analysis, analysis.graph_at(request.selection.start), nodes, obstacle)


def _obstacle_to_moving(analysis: Analysis) -> str:
    return require_writer(analysis).obstacle_to_moving() if is_sound(analysis) else _UNREAD


def _obstacle_to_fixing(analysis: Analysis, findings: Sequence[Finding]) -> str:
    if not is_sound(analysis):
        return _UNREAD
    safe = (finding for finding in findings if finding.code.fix_is_safe)
    reasons = [_obstacle_to_fix(analysis, finding) for finding in islice(safe, _MOST_FINDINGS + 1)]
    if not reasons:
        return "No fault here has a fix that cannot change results."
    return reasons[0] if all(reasons) and len(reasons) <= _MOST_FINDINGS else ""


def _obstacle_to_fix(analysis: Analysis, finding: Finding) -> str:
    if finding.code.fix is FixKind.SORT_NODES and (producer := producer_of(analysis, finding)):
        return _obstacle_to_moving(analysis) or ordering.obstacle(analysis, producer.graph)
    if finding.code.fix is FixKind.RENAME_LABEL and not require_writer(analysis).labels_are_inert:
        return "Stored parameters may depend on a node's name, so choose yourself which one to rename."
    return ""


def _fix_all(analysis: Analysis, severities: Severities | None) -> list[Edit]:
    edits, notes = fix_all(analysis, severities)
    if not edits:
        raise NoChangeError(" ".join(notes) or "None of the faults could be fixed without changing results.")
    return edits


def _orders(analysis: Analysis, graph: Graph, selected: Sequence[Node], obstacle: str) -> Iterator[Action]:
    obstacle = obstacle or ordering.obstacle(analysis, graph)
    sort = Fix("Sort the graph", partial(ordering.sort_graph, analysis, graph))
    if not obstacle and ordering.is_sorted(analysis, graph):
        yield Action(ActionKind.SORT, sort, obstacle="Each node is below those that it reads already.")
    else:
        yield Action(ActionKind.SORT, sort, obstacle=obstacle)
    firsts = {f"op:{node.operation}": f"with {node.operation} first" for node in selected[:1]}
    for preference, how in (_SCHEDULES | firsts).items():
        edits = partial(_schedule, analysis, graph, preference)
        yield Action(ActionKind.SCHEDULE, Fix(printable(f"{SCHEDULE} {how}"), edits), obstacle=obstacle)


def _schedule(analysis: Analysis, graph: Graph, preference: str) -> list[Edit]:
    """Only working a schedule out shows whether it moves anything, so that cannot be an obstacle."""
    edits = ordering.schedule_graph(analysis, graph, [preference])
    if not edits:
        raise NoChangeError("The nodes are in that order already.")
    return edits


def _selected_nodes(analysis: Analysis, selection: Span) -> list[Node]:
    graph = analysis.graph_at(selection.start)
    nodes = (node for node in statements_within(graph, selection) if node.graph is graph and node.kind is Kind.NODE)
    return list(islice(nodes, _MOST_SELECTED))
