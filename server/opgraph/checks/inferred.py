"""The problems that operators' rules found, tied to their nodes, operands and calls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import MOST_RELATED, Draft, Place, draft_of, place_of_value
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import DECLARED, OPERATOR, Problem, Severity, name_operands, operands_in
from opgraph.graph.model import START, Kind, Node, Value
from opgraph.inference.frames import Frame
from opgraph.operators.context import Reach
from opgraph.text.names import quoted

# These matter only if the node runs; the rest keep a model from loading.
_LEAST_REACH = {
    codes.SHAPE_MISMATCH: Reach.MAYBE,
    codes.DECLARED_SHAPE_MISMATCH: Reach.MAYBE,
    codes.UNSEEDED_RANDOM: Reach.MAYBE,
    # A branch may be taken only at the very size that it needs.
    codes.FIXED_DYNAMIC_AXIS: Reach.ALWAYS,
}
# With more alike than this, they have one cause: a shared operand, or a change that outdated the declarations.
_MOST_ALIKE = 3


class _Occurrence(NamedTuple):
    problem: Problem
    frame: Frame
    reach: Reach
    calls: tuple[Node, ...]
    """The function calls that lead to it, outermost first."""


def inferred_problems(analysis: Analysis) -> Iterator[Draft]:
    occurrences: dict[tuple[Node, str, object], list[_Occurrence]] = defaultdict(list)
    for node, occurrence in _occurrences(analysis):
        occurrences[node, occurrence.problem.code, occurrence.problem.where].append(occurrence)
    drafts = [draft for (node, *_), found in occurrences.items() for draft in _drafts(analysis, node, found)]
    return _grouped(_confirmed(drafts))


def _occurrences(analysis: Analysis) -> Iterator[tuple[Node, _Occurrence]]:
    queue: list[tuple[Frame, Reach, tuple[Node, ...]]]
    queue = [(frame, Reach.ALWAYS, ()) for frame in analysis.engine.roots.values()]
    seen = set()
    for frame, reach, calls in queue:
        for node in sorted(frame.nodes_with_problems, key=START):
            result = frame.results[node]
            for problem in result.problems:
                if reach >= _LEAST_REACH.get(problem.code, Reach.NEVER):
                    yield node, _Occurrence(problem, frame, reach, calls)
            for block, block_reach in result.blocks:
                inner_reach = min(reach, block_reach)
                if block.nodes_with_problems and (block, inner_reach) not in seen and _is_current(analysis, block):
                    seen.add((block, inner_reach))
                    queue.append((block, inner_reach, calls if block.scope.graph.owner else (*calls, node)))


def _is_current(analysis: Analysis, frame: Frame) -> bool:
    """A result that waits to be checked again may hold statements that an edit has since removed."""
    return analysis.complete or all(map(analysis.model.holds, frame.nodes_with_problems))


def _drafts(analysis: Analysis, node: Node, occurrences: Sequence[_Occurrence]) -> Iterator[Draft]:
    """Seen without any call, a problem is the node's own. Otherwise it belongs to the calls that cause it."""
    own = [occurrence for occurrence in occurrences if not occurrence.calls]
    for occurrence in own or [max(occurrences, key=lambda occurrence: occurrence.reach)]:
        draft = _with_operands(analysis, node, occurrence)
        if occurrence.reach is Reach.MAYBE and draft.code == codes.SHAPE_MISMATCH:
            draft = draft._replace(message=f"{draft.message} It fails if this block runs.", severity=Severity.WARNING)
        yield draft if own else _with_calls(analysis, draft, occurrence.calls, occurrences)


def _with_operands(analysis: Analysis, node: Node, occurrence: _Occurrence) -> Draft:
    problem = occurrence.problem
    values = {index: analysis.operand(node, index) for index in operands_in(problem.message)}

    def name_of(index: int) -> str:
        if (value := values[index]) is not None:
            return quoted(analysis.conventions.value_name(value))
        return quoted(node.inputs[index]) if index < len(node.inputs) and node.inputs[index] else f"input {index}"

    related = []
    for index, value in values.items():
        if value is not None:
            shown = analysis.conventions.show_type(occurrence.frame.input_type(node, index) or analysis.type_of(value))
            related.append((f"{name_of(index)} is {shown}, from here.", place_of_value(value)))
            if problem.code == codes.FIXED_DYNAMIC_AXIS:
                related += _constant_parts(analysis, value)[:MOST_RELATED]
    return draft_of(node, problem)._replace(message=name_operands(problem.message, name_of), related=related)


def _constant_parts(analysis: Analysis, whole: Value) -> list[tuple[str, Place]]:
    """Where the numbers in a list of sizes were written, if it was put together from parts."""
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


def _with_calls(analysis: Analysis, draft: Draft, calls: Sequence[Node], occurrences: Sequence[_Occurrence]) -> Draft:
    def name(call: Node) -> str:
        return quoted(analysis.conventions.node_name(call))

    related = [(f"Through the call {name(call)}.", Place(call, OPERATOR)) for call in calls]
    others = dict.fromkeys(other.calls[0] for other in occurrences if other.calls[0] is not calls[0])
    related += [(f"Also through the call {name(call)}.", Place(call, OPERATOR)) for call in others]
    path = " -> ".join(map(name, calls))
    function = quoted(occurrences[0].frame.scope.graph.root.qualified_name)
    message = f"{draft.message} It happens when {function} is called by {path}."
    return draft._replace(message=message, related=[*related[:MOST_RELATED], *draft.related])


def _confirmed(drafts: list[Draft]) -> list[Draft]:
    """A likely_cause stands only if it explains a crowd of marks."""
    marks: dict[str, set[object]] = defaultdict(set)
    for draft in drafts:
        marks[draft.likely_cause].add(draft.group or draft.place)
    return [
        draft if len(marks[draft.likely_cause]) > _MOST_ALIKE else draft._replace(likely_cause="") for draft in drafts
    ]


def _grouped(drafts: list[Draft]) -> Iterator[Draft]:
    """Give a group to each crowd of drafts that have one cause."""
    causes = [[] if draft.group else _possible_causes(draft) for draft in drafts]
    crowds: dict[object, int] = defaultdict(int)
    for possible in causes:
        for cause in possible:
            crowds[cause] += 1
    for draft, possible in zip(drafts, causes, strict=True):
        cause = max(possible, key=crowds.__getitem__, default=None)
        yield draft._replace(group=repr(cause)) if crowds[cause] > _MOST_ALIKE else draft


def _possible_causes(draft: Draft) -> list[object]:
    node = draft.place.node
    if draft.place.where == DECLARED:
        return [(draft.code, "declarations")]
    if node is None or node.kind is not Kind.NODE:
        return []
    return [*dict.fromkeys((draft.code, place) for _, place in draft.related), (draft.code, draft.message)]
