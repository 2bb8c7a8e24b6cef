"""The problems that operators' rules found, tied to their nodes, operands and calls."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import batch_axes, given_another_rank, model_inputs
from opgraph.checks.baked_sizes import Suspect, confirmed
from opgraph.checks.findings import MOST_RELATED, Place, PlacedProblem, place_of_value
from opgraph.checks.registry import check
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import DECLARED, OPERATOR, Problem, Severity, name_operands, operands_in
from opgraph.graph.dimensions import Expr
from opgraph.graph.model import START, Kind, Node, Value
from opgraph.inference.results import FrameResults
from opgraph.operators.context import Reach
from opgraph.text.names import printable, quoted

# With more alike than this, they have one cause: a shared operand, or a change that outdated the declarations.
_MOST_ALIKE = 3


class _Occurrence(NamedTuple):
    problem: Problem
    frame: FrameResults
    reach: Reach
    calls: tuple[Node, ...]
    """The function calls that lead to it, outermost first."""


@check
def inferred_problems(analysis: Analysis) -> Iterator[PlacedProblem]:
    found = _problems_in(analysis)
    # Numbers in place of named axes hide some faults, such as a dynamic axis that a constant fixes.
    if analysis.as_declared is not analysis and not analysis.suspended_checks():
        marked = {placed.node for placed in found}
        found += [placed for placed in _problems_in(analysis.as_declared) if placed.node not in marked]
    if any(given_another_rank(analysis)):
        # The axes no longer line up with those of the other inputs, so advice on them would mislead.
        found = [placed for placed in found if placed.code != codes.FIXED_DYNAMIC_AXIS]
    if analysis.validation.can_free_batch:
        found = _with_rewrite_advice(analysis.as_declared, found)
    return _grouped(_without_rare_causes(found))


def _with_rewrite_advice(analysis: Analysis, found: list[PlacedProblem]) -> list[PlacedProblem]:
    """Names the command that mends a batch which a constant has fixed."""
    fixed = [placed.problem for placed in found if placed.problem.code == codes.FIXED_DYNAMIC_AXIS]
    if not fixed:
        return found
    beyond_mending = {problem.group for problem in fixed if not problem.suggestion}
    batches = {axis.key: axis for axis in batch_axes(analysis) if axis.key not in beyond_mending}

    def advised(placed: PlacedProblem) -> PlacedProblem:
        if placed.problem.code != codes.FIXED_DYNAMIC_AXIS:
            return placed
        axis = batches.get(placed.problem.group)
        if axis is None or (asked := _as_dynamic_flag(analysis, axis)) is None:
            return placed.changed(suggestion="")
        message = f"{placed.problem.message} Try `opgraph rewrite --dynamic {printable(shlex.quote(asked))}`."
        return placed.changed(message=message, suggestion=asked)

    return [*map(advised, found)]


def _as_dynamic_flag(analysis: Analysis, axis: Expr) -> str | None:
    name = axis.name if axis.origin == "named" else "batch"
    for index, value in enumerate(model_inputs(analysis)):
        shape = analysis.type_of(value).shape or ()
        if axis in shape and "=" not in name:
            position = shape.index(axis)
            return name if index == position == 0 else f"{analysis.conventions.value_name(value)}:{position}={name}"
    return None


def _problems_in(analysis: Analysis) -> list[PlacedProblem]:
    occurrences: dict[tuple[Node, str, object], list[_Occurrence]] = defaultdict(list)
    found = list(_occurrences(analysis))
    suspects = [Suspect(node, each.frame, each.problem) for node, each in found if each.problem.suspicion]
    faults = set(confirmed(analysis, suspects))
    for node, occurrence in found:
        if not occurrence.problem.suspicion or Suspect(node, occurrence.frame, occurrence.problem) in faults:
            occurrences[node, occurrence.problem.code, occurrence.problem.where].append(occurrence)
    return [placed for (node, *_), alike in occurrences.items() for placed in _placed(analysis, node, alike)]


def _applies(code: codes.Code, reach: Reach) -> bool:
    """Tells whether a problem matters in a block that runs always, maybe or never."""
    if code.only_when_always_run:
        return reach is Reach.ALWAYS
    return reach is not Reach.NEVER or not code.only_when_run


def _occurrences(analysis: Analysis) -> Iterator[tuple[Node, _Occurrence]]:
    queue: list[tuple[FrameResults, Reach, tuple[Node, ...]]]
    queue = [(frame, Reach.ALWAYS, ()) for frame in analysis.root_frames if _may_have_problems(frame)]
    seen = set()
    for frame, reach, calls in queue:
        callers: list[tuple[Node, Sequence[tuple[FrameResults, Reach]]]] = []
        for node in sorted(frame.nodes_with_problems, key=START):
            result = frame.results[node]
            for problem in result.problems:
                if _applies(codes.ALL[problem.code], reach):
                    yield node, _Occurrence(problem, frame, reach, calls)
            callers.append((node, result.blocks))
        # A fault at the top of a long body shows before the node that holds the body has a result.
        if (in_progress := frame.blocks_in_progress()) is not None:
            callers.append(in_progress)
        for node, blocks in callers:
            for block, block_reach in blocks:
                inner_reach = min(reach, block_reach)
                if _may_have_problems(block) and (block, inner_reach) not in seen and _is_current(analysis, block):
                    seen.add((block, inner_reach))
                    queue.append((block, inner_reach, calls if block.scope.graph.owner else (*calls, node)))


def _may_have_problems(frame: FrameResults) -> bool:
    return bool(frame.nodes_with_problems) or frame.blocks_in_progress() is not None


def _is_current(analysis: Analysis, frame: FrameResults) -> bool:
    """A result that waits to be checked again may hold statements that an edit has since removed."""
    return analysis.complete or all(map(analysis.model.holds, frame.nodes_with_problems))


def _placed(analysis: Analysis, node: Node, occurrences: Sequence[_Occurrence]) -> Iterator[PlacedProblem]:
    """Seen without any call, a problem is the node's own. Otherwise it belongs to the calls that cause it."""
    own = [occurrence for occurrence in occurrences if not occurrence.calls]
    for occurrence in own or [max(occurrences, key=lambda occurrence: occurrence.reach)]:
        placed = named_operands(analysis, node, occurrence.problem, occurrence.frame)
        if occurrence.reach is Reach.MAYBE and placed.code.only_when_run and placed.code.severity is Severity.ERROR:
            message = f"{placed.problem.message} It fails if this block runs."
            placed = placed.changed(message=message, severity=Severity.WARNING)
        yield placed if own else _with_calls(analysis, placed, occurrence.calls, occurrences)


def named_operands(analysis: Analysis, node: Node, problem: Problem, frame: FrameResults) -> PlacedProblem:
    """Puts the operands' names into a rule's message, and links their definitions."""
    values = {index: analysis.operand(node, index) for index in operands_in(problem.message)}

    def name_of(index: int) -> str:
        if (value := values[index]) is not None:
            return quoted(analysis.conventions.value_name(value))
        return quoted(node.inputs[index]) if index < len(node.inputs) and node.inputs[index] else f"input {index}"

    related = []
    for index, value in values.items():
        if value is not None:
            shown = analysis.notation.show_type(frame.input_type(node, index) or analysis.type_of(value))
            related.append((f"{name_of(index)} is {shown}, from here.", place_of_value(value)))
            if codes.ALL[problem.code].links_constants:
                related += _constant_parts(analysis, value)[:MOST_RELATED]
    return PlacedProblem(node, problem._replace(message=name_operands(problem.message, name_of)), related)


def _constant_parts(analysis: Analysis, whole: Value) -> list[tuple[str, Place]]:
    """Finds where the numbers in a list of sizes were written, if it was put together from parts."""
    sizes, parts = analysis.type_of(whole).values or (), []
    for index in range(len(whole.node.inputs)):
        part = analysis.operand(whole.node, index)
        numbers = () if part is None else analysis.type_of(part).values or ()
        if part is not None and numbers and all(isinstance(each, int) and each in sizes for each in numbers):
            # Exporters write a scalar, and give it an axis.
            source = analysis.operand(part.node, 0) if part.node.inputs else None
            part = source if source is not None and analysis.type_of(source).values == numbers else part
            name = quoted(analysis.conventions.value_name(part))
            parts.append((f"{name} gives it {list(numbers)}.", place_of_value(part)))
    return parts


def _with_calls(
    analysis: Analysis, placed: PlacedProblem, calls: Sequence[Node], occurrences: Sequence[_Occurrence]
) -> PlacedProblem:
    def name(call: Node) -> str:
        return quoted(analysis.conventions.node_name(call))

    related = [(f"Through the call {name(call)}.", Place(call, OPERATOR)) for call in calls]
    others = dict.fromkeys(other.calls[0] for other in occurrences if other.calls[0] is not calls[0])
    related += [(f"Also through the call {name(call)}.", Place(call, OPERATOR)) for call in others]
    path = " -> ".join(map(name, calls))
    function = quoted(occurrences[0].frame.scope.graph.root.qualified_name)
    message = f"{placed.problem.message} It happens when {function} is called by {path}."
    return placed.changed(message=message)._replace(related=[*related[:MOST_RELATED], *placed.related])


def _without_rare_causes(found: list[PlacedProblem]) -> Iterator[PlacedProblem]:
    """Clears each `likely_cause` that explains only a few marks."""
    marks: dict[str, set[object]] = defaultdict(set)
    for placed in found:
        marks[placed.problem.likely_cause].add(placed.problem.group or placed.place)
    for placed in found:
        cause = placed.problem.likely_cause
        yield placed.changed(likely_cause="") if cause and len(marks[cause]) <= _MOST_ALIKE else placed


def _grouped(problems: Iterable[PlacedProblem]) -> Iterator[PlacedProblem]:
    """Puts problems in one group if many of them may have the same cause."""
    found = [(placed, _possible_causes(placed)) for placed in problems]
    counts: Counter[object] = Counter(cause for _, causes in found for cause in causes)
    for placed, causes in found:
        cause = max(causes, key=counts.__getitem__, default=None)
        yield placed.changed(group=repr(cause)) if counts[cause] > _MOST_ALIKE else placed


def _possible_causes(placed: PlacedProblem) -> list[object]:
    node, problem, related = placed
    if problem.group:
        return []
    if problem.where == DECLARED:
        return [(problem.code, "declarations")]
    if node is None or node.kind is not Kind.NODE:
        return []
    return [*dict.fromkeys((problem.code, place) for _, place in related), (problem.code, problem.message)]
