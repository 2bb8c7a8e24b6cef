"""What the named deployment targets refuse, and `training-mode`, with one mark for each cause.

Inference has judged each node already. Thousands may share a cause, so only those that the mark links are looked at.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.targets import NodeInFrame, Target, frame_of
from opgraph.checks.findings import MOST_RELATED, Place, PlacedProblem, place_of_value
from opgraph.checks.registry import check
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Severity, name_operands
from opgraph.graph.model import Graph, Kind, Node, Value
from opgraph.inference.objections import OrderedNodes
from opgraph.inference.results import FrameResults
from opgraph.operators.context import Reach
from opgraph.operators.verdicts import INSIDE, Verdict
from opgraph.text.names import counted, quoted

# The search for where a type enters gives up after so many nodes, since it is repeated on each keystroke.
_LONGEST_TRACE = 200
# These are the marks that each analysis last gave, by their cause.
_LAST_MARKS: WeakKeyDictionary[Analysis, dict[str, PlacedProblem]] = WeakKeyDictionary()


class _Nodes(NamedTuple):
    """The nodes of one frame that have one cause."""

    nodes: OrderedNodes
    frame: FrameResults
    reach: Reach


@check
def target_problems(analysis: Analysis) -> Iterator[PlacedProblem]:
    for target in analysis.targets:
        yield from (PlacedProblem(None, problem) for problem in target.header_problems(analysis.model))
        yield from (PlacedProblem(*placed) for placed in target.boundary_problems(analysis.main_frame))
    # `training-mode` is a verdict too, so there may be marks without any target.
    yield from _steady_marks(analysis)


def refuses(analysis: Analysis, target: Target) -> bool:
    """Tells whether one of a complete analysis's targets gives an error."""
    own = (each for each in _objections(analysis).items() if each[0].startswith(f"{target.label} "))
    marks = chain(
        (PlacedProblem(None, problem) for problem in target.header_problems(analysis.model)),
        (PlacedProblem(*placed) for placed in target.boundary_problems(analysis.main_frame)),
        (_mark(analysis, cause, groups) for cause, groups in own),
    )
    return any(placed and placed.severity is Severity.ERROR for placed in marks)


def _steady_marks(analysis: Analysis) -> Iterator[PlacedProblem]:
    """Leaves each mark where it is until inference is complete.

    Half-way, a cause has only those nodes that a change has yet to reach, so its mark would wander down the text.
    """
    holds = analysis.model.holds
    last = {} if analysis.complete else _LAST_MARKS.get(analysis, {})
    shown = {
        cause: placed._replace(related=[link for link in placed.related if link[1].node and holds(link[1].node)])
        for cause, placed in last.items()
        if placed.node and holds(placed.node)
    }
    for cause, groups in _objections(analysis).items():
        placed = None if cause in shown else _mark(analysis, cause, groups)
        # A mark whose statement has been edited goes to the new statement, or else waits.
        if placed and (cause not in last or _marked_names(placed) == _marked_names(last[cause])):
            shown[cause] = placed
    _LAST_MARKS[analysis] = last | shown
    yield from shown.values()


def _marked_names(placed: PlacedProblem) -> Sequence[str]:
    return placed.node.outputs if placed.node else ()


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


def refused_nodes(analysis: Analysis) -> dict[Node, Verdict]:
    """Gives every node that a target refuses, with the first verdict on it. A report shows only a few of them."""
    targets = {target.label: target for target in analysis.targets}
    refused: dict[Node, Verdict] = {}
    for cause, groups in _objections(analysis).items():
        for nodes, frame, reach in groups:
            for node in nodes:
                verdict = next(each for each in frame.results[node].verdicts if each.cause == cause)
                if verdict.problem.code != codes.UNSUPPORTED_BY_TARGET or (verdict.when_run and reach is Reach.NEVER):
                    continue
                if upheld := targets[verdict.target].review(verdict, NodeInFrame(node, frame, reach)):
                    refused.setdefault(node, upheld)
    return refused


def _cause(placed: PlacedProblem) -> tuple[str, str | Node | None]:
    return placed.problem.code, placed.problem.group or placed.node


def _objections(analysis: Analysis) -> dict[str, list[_Nodes]]:
    """Collects the objections in the top-level graph and all that it runs. A function that nothing calls has none."""
    found: dict[str, list[_Nodes]] = {}
    queue = [(analysis.main_frame, Reach.ALWAYS)]
    seen = set(queue)
    for frame, reach in queue:
        for cause, nodes in frame.objections.by_cause.items():
            found.setdefault(cause, []).append(_Nodes(nodes, frame, reach))
        callers = frame.objections.by_cause.get(INSIDE.cause, ())
        blocks = [block for node in callers for block in frame.result(node).blocks]
        # An objection at the top of a long body shows before the node that holds the body has a result.
        if (in_progress := frame.blocks_in_progress()) is not None:
            blocks += in_progress[1]
        for block, block_reach in blocks:
            if (inner := (block, min(reach, block_reach))) not in seen:
                seen.add(inner)
                queue.append(inner)
    found.pop(INSIDE.cause, None)
    return found


def _mark(analysis: Analysis, cause: str, groups: Sequence[_Nodes]) -> PlacedProblem | None:
    dropped: set[Node] = set()
    # Nodes that are sure to run come first, since the first gives the mark its severity.
    groups = sorted(groups, key=lambda group: -group.reach)
    shown = list(islice(_upheld(analysis, cause, groups, dropped), MOST_RELATED + 1))
    if not shown:
        return None
    judged, verdict = shown[0]
    problem = _worded(judged, verdict)
    links = [_link(each.node, its.problem) for each, its in shown]
    others = len(shown) - 1
    if len(shown) > MOST_RELATED and not verdict.pattern:
        others = max(others, _node_count(groups) - len(dropped) - 1)
    likewise = f" Likewise in {counted(others, 'more place')}." if others else ""
    problem = problem._replace(message=problem.message + likewise, group="")

    entry = _entry(judged, verdict.dtype) if verdict.dtype else None
    if entry is None:
        return PlacedProblem(judged.node, problem, [*_blamed_input(judged, problem), *links[1:]][:MOST_RELATED])
    enters = f"{quoted(analysis.conventions.value_name(entry))} brings {verdict.dtype} into the graph."
    if not others:
        return PlacedProblem(judged.node, problem, [(enters, place_of_value(entry))])
    problem = problem._replace(message=f"{enters} {problem.message}", where=place_of_value(entry).where)
    return PlacedProblem(entry.node, problem, links[:MOST_RELATED])


def _node_count(groups: Sequence[_Nodes]) -> int:
    """A function's nodes are in the frame of each of its calls, and count once."""
    by_graph: dict[Graph, list[set[Node]]] = {}
    for nodes, frame, _ in groups:
        by_graph.setdefault(frame.scope.graph, []).append(nodes.members)
    return sum(len(first.union(*more) if more else first) for first, *more in by_graph.values())


def _upheld(
    analysis: Analysis, cause: str, groups: Sequence[_Nodes], dropped: set[Node]
) -> Iterator[tuple[NodeInFrame, Verdict]]:
    """Yields each node once whose verdict stands, and adds those that it passes over to `dropped`."""
    targets = {target.label: target for target in analysis.targets}
    seen: set[Node] = set()
    is_complete = analysis.complete
    for nodes, frame, reach in groups:
        for node in nodes:
            # A block that waits to be inferred again may hold statements that an edit has removed.
            if node in seen or (not is_complete and not analysis.model.holds(node)):
                continue
            judged = NodeInFrame(node, frame, reach)
            verdict = next(each for each in frame.results[node].verdicts if each.cause == cause)
            if verdict.when_run and reach is Reach.NEVER:
                upheld = None
            elif seen and not verdict.pattern and len(nodes.members) > MOST_RELATED:
                # Once the mark is sure, a few exceptions among so many links are not worth the time.
                upheld = verdict
            elif not verdict.target:
                upheld = None if analysis.validation.is_meant_to_train(judged) else verdict
            else:
                upheld = targets[verdict.target].review(verdict, judged)
            if upheld is None:
                dropped.add(node)
            else:
                seen.add(node)
                yield judged, upheld


def _worded(judged: NodeInFrame, verdict: Verdict) -> Problem:
    problem = verdict.problem._replace(message=_with_names(verdict.problem.message, judged.node))
    if (
        verdict.when_run
        and judged.reach is Reach.MAYBE
        and PlacedProblem(judged.node, problem).severity is Severity.ERROR
    ):
        return problem._replace(message=f"{problem.message} It fails if this block runs.", severity=Severity.WARNING)
    return problem


def _link(node: Node, problem: Problem) -> tuple[str, Place]:
    """Keeps the message's first sentence, since the mark itself gives the way out."""
    sentence = problem.message.partition(". ")[0].removesuffix(".") + "."
    return _with_names(sentence, node), Place(node, problem.where)


def _with_names(message: str, node: Node) -> str:
    return name_operands(message, lambda index: quoted(node.inputs[index]))


def _blamed_input(judged: NodeInFrame, problem: Problem) -> list[tuple[str, Place]]:
    """Links the definition of the input that a mark stands on."""
    where = problem.where
    if not isinstance(where, Part) or where.kind != "input":
        return []
    index = int(where.key)
    value = judged.frame.scope.operand(judged.node, index)
    return [(f"{quoted(judged.node.inputs[index])} comes from here.", place_of_value(value))] if value else []


def _entry(judged: NodeInFrame, dtype: str) -> Value | None:
    """Follows a type upstream from a node, to the input, weight or node that first has it."""
    entry = None
    node, frame = judged.node, judged.frame
    for _ in range(_LONGEST_TRACE):
        source = _source(node, frame, dtype)
        if source is None:
            return entry
        entry, node, frame = source, source.node, frame_of(source.node, frame)
        if node.kind is not Kind.NODE:
            return entry
    return None


def _source(node: Node, frame: FrameResults, dtype: str) -> Value | None:
    """Gives an operand of this type. A constant comes last, since it has its type only to match the others."""
    weight = None
    for index, name in enumerate(node.inputs):
        type_ = frame.input_type(node, index) if name else None
        if type_ is not None and type_.dtype == dtype and (value := frame.scope.operand(node, index)):
            if value.node.inputs or value.node.kind is Kind.INPUT:
                return value
            weight = weight or value
    return weight
