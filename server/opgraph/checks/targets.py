"""What the named deployment targets refuse, with one mark for each cause.

Inference has judged each node already. Thousands may share a cause, so only those that the mark links are looked at.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.targets import Site, Target, frame_of
from opgraph.checks.findings import MOST_RELATED, Place, PlacedProblem, place_of_value
from opgraph.checks.registry import check
from opgraph.diagnostics.problems import Problem, Severity, name_operands
from opgraph.graph.model import START, Kind, Node, Value
from opgraph.inference.results import FrameResults
from opgraph.operators.context import Reach
from opgraph.operators.verdicts import Cause, Verdict
from opgraph.text.names import counted, quoted

# The search for where a type enters gives up after so many nodes, since it is repeated on each keystroke.
_LONGEST_TRACE = 200


class _Nodes(NamedTuple):
    """The nodes of one frame that have one cause."""

    nodes: Sequence[Node]
    frame: FrameResults
    reach: Reach


@check
def target_problems(analysis: Analysis) -> Iterator[PlacedProblem]:
    targets = {target.label: target for target in analysis.targets}
    if not targets:
        return
    for target in targets.values():
        yield from (PlacedProblem(None, problem) for problem in target.header_problems(analysis.model))
        yield from (PlacedProblem(*placed) for placed in target.boundary_problems(analysis.main_frame))
    for cause, groups in _objections(analysis).items():
        if placed := _mark(analysis, targets[cause[0]], cause, groups):
            yield placed


def reconsidered(analysis: Analysis, found: list[PlacedProblem]) -> list[PlacedProblem]:
    """Drops each warning that a target's mark says better, and makes a hint of one that all the targets put up with."""
    superseded = {
        (node, placed.problem.supersedes)
        for placed in found
        if placed.problem.supersedes
        for node in (placed.node, *(place.node for _, place in placed.related))
    }
    warnings = [placed for placed in found if placed.severity is Severity.WARNING]
    causes = {_cause(placed) for placed in warnings if (placed.node, placed.problem.code) in superseded}
    kept = [placed for placed in found if placed.severity is not Severity.WARNING]
    for placed in warnings:
        if _cause(placed) not in causes:
            is_harmless = all(target.puts_up_with(placed.problem, placed.node) for target in analysis.targets)
            kept.append(placed.changed(severity=Severity.HINT) if is_harmless else placed)
    return kept


def _cause(placed: PlacedProblem) -> tuple[str, str | Node | None]:
    return placed.problem.code, placed.problem.group or placed.node


def _objections(analysis: Analysis) -> dict[Cause, list[_Nodes]]:
    """Collects the objections in the top-level graph and all that it runs. A function that nothing calls has none."""
    found: dict[Cause, list[_Nodes]] = {}
    queue = [(analysis.main_frame, Reach.ALWAYS)]
    seen = set(queue)
    for frame, reach in queue:
        for cause, nodes in frame.objections.by_cause.items():
            found.setdefault(cause, []).append(_Nodes(nodes, frame, reach))
        # A block whose node waits to be inferred again may hold statements that an edit has removed.
        settled = [node for node in frame.scope.callers if analysis.complete or analysis.is_settled(node)]
        for node in sorted(settled, key=START):
            for block, block_reach in frame.result(node).blocks:
                if (inner := (block, min(reach, block_reach))) not in seen:
                    seen.add(inner)
                    queue.append(inner)
    return found


def _mark(analysis: Analysis, target: Target, cause: Cause, groups: Sequence[_Nodes]) -> PlacedProblem | None:
    dropped: set[Node] = set()
    # Nodes that are sure to run come first, since the first gives the mark its severity.
    groups = sorted(groups, key=lambda group: -group.reach)
    shown = list(islice(_upheld(target, cause, groups, dropped), MOST_RELATED + 1))
    if not shown:
        return None
    site, verdict = shown[0]
    problem = _worded(site, verdict)
    links = [(_worded(each, its).message, Place(each.node, its.problem.where)) for each, its in shown]
    others = len(shown) - 1
    if len(shown) > MOST_RELATED and not verdict.pattern:
        # A function's nodes are in the frame of each of its calls.
        nodes = groups[0].nodes if len(groups) == 1 else {node for group in groups for node in group.nodes}
        others = max(others, len(nodes) - len(dropped) - 1)
    likewise = f" Likewise in {counted(others, 'more place')}." if others else ""
    problem = problem._replace(message=problem.message + likewise, group="")

    entry = _entry(site, verdict.dtype) if verdict.dtype else None
    if entry is None:
        return PlacedProblem(site.node, problem, _briefly(links)[1:])
    enters = f"{quoted(analysis.conventions.value_name(entry))} brings {verdict.dtype} into the graph."
    if not others:
        return PlacedProblem(site.node, problem, [(enters, place_of_value(entry))])
    problem = problem._replace(message=f"{enters} {problem.message}", where=place_of_value(entry).where)
    return PlacedProblem(entry.node, problem, _briefly(links)[:MOST_RELATED])


def _upheld(
    target: Target, cause: Cause, groups: Sequence[_Nodes], dropped: set[Node]
) -> Iterator[tuple[Site, Verdict]]:
    """Yields each node once whose verdict stands, and adds those that it passes over to `dropped`."""
    seen = set()
    for nodes, frame, reach in groups:
        for node in nodes:
            if node in seen:
                continue
            site = Site(node, frame, reach)
            verdict = next(each for each in frame.results[node].verdicts if each.cause == cause)
            upheld = None if verdict.when_run and reach is Reach.NEVER else target.review(verdict, site)
            if upheld is None:
                dropped.add(node)
            else:
                seen.add(node)
                yield site, upheld


def _worded(site: Site, verdict: Verdict) -> Problem:
    def name_of(index: int) -> str:
        return quoted(site.node.inputs[index])

    placed = PlacedProblem(site.node, verdict.problem).changed(message=name_operands(verdict.problem.message, name_of))
    if verdict.when_run and site.reach is Reach.MAYBE and placed.severity is Severity.ERROR:
        placed = placed.changed(
            message=f"{placed.problem.message} It fails if this block runs.", severity=Severity.WARNING
        )
    return placed.problem


def _briefly(links: Sequence[tuple[str, Place]]) -> list[tuple[str, Place]]:
    """Keeps the first sentence of each link, since the mark itself gives the way out."""
    return [(message.partition(". ")[0].removesuffix(".") + ".", place) for message, place in links]


def _entry(site: Site, dtype: str) -> Value | None:
    """Follows a type upstream from a node, to the input, weight or node that first has it."""
    entry = None
    node, frame = site.node, site.frame
    for _ in range(_LONGEST_TRACE):
        source = _source(node, frame, dtype)
        if source is None:
            return entry
        entry, node, frame = source, source.node, frame_of(source.node, frame)
        if node.kind is not Kind.NODE:
            return entry
    return None


def _source(node: Node, frame: FrameResults, dtype: str) -> Value | None:
    """Gives an operand of this type. A weight comes last, since it has its type only to match the others."""
    weight = None
    for index, name in enumerate(node.inputs):
        type_ = frame.input_type(node, index) if name else None
        if type_ is not None and type_.dtype == dtype and (value := frame.scope.operand(node, index)):
            if not value.node.is_weight:
                return value
            weight = weight or value
    return weight
