"""Sizes in the ranges that the user gave at which the model fails."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import dynamic_axes
from opgraph.checks.findings import Place, PlacedProblem, place_of_value
from opgraph.checks.registry import check
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Problem, Severity
from opgraph.graph.dimensions import Expr
from opgraph.graph.model import Node
from opgraph.text.names import printable, quoted

if TYPE_CHECKING:
    from opgraph.analysis.conditions.ranges import Failure


@check
def axis_limits(analysis: Analysis) -> list[PlacedProblem]:
    return analysis.derived(_axis_limits) if analysis.overrides.ranges and analysis.complete else []


def _axis_limits(analysis: Analysis) -> list[PlacedProblem]:
    from opgraph.analysis.conditions.collecting import conditions_of
    from opgraph.analysis.conditions.ranges import failures

    axes, conditions = dynamic_axes(analysis), conditions_of(analysis)
    ranges = {axes[name]: ends for name, ends in analysis.overrides.ranges.items() if name in axes}
    found, marked = [], set[Expr]()
    for solution in (conditions.everywhere, *conditions.in_blocks):
        by_node: dict[Node, list[Failure]] = {}
        for failure in failures(solution, ranges):
            if not marked.issuperset(failure.sizes):
                by_node.setdefault(failure.need.node, []).append(failure)
                marked.update(failure.sizes)
        is_certain = solution is conditions.everywhere
        found += [_placed(analysis, alike, ranges, is_certain) for alike in by_node.values()]
    return found


def _placed(
    analysis: Analysis, alike: list[Failure], ranges: Mapping[Expr, tuple[int, int]], is_certain: bool
) -> PlacedProblem:
    """Makes one mark of a node's failures, such as those of a height and a width."""
    from opgraph.analysis.conditions.wording import show_application

    need = alike[0].need
    sizes = [" with ".join(f"{_name(axis)} = {n}" for axis, n in each.sizes.items()) for each in alike]
    subject = "The model" if is_certain else "If this block runs, the model"
    sentences = [
        f"{subject} fails at {' and at '.join(sizes)}, in {show_application(analysis, need.node)}.",
        *(f"It needs {text}." for each in alike for text in each.conditions),
    ]
    sentences += [sentence for failure in alike for sentence in _fitting_sizes(failure, ranges)]
    problem = Problem(codes.AXIS_LIMIT, " ".join(sentences), OPERATOR, None if is_certain else Severity.WARNING)
    name = analysis.conventions.node_name
    related = [(f"Through {quoted(name(call))}.", Place(call, OPERATOR)) for call in need.calls]
    for value in filter(None, analysis.operands(need.node)[:2]):
        related.append((f"{quoted(analysis.conventions.value_name(value))} comes from here.", place_of_value(value)))
    return PlacedProblem(need.node, problem, related)


def _fitting_sizes(failure: Failure, ranges: Mapping[Expr, tuple[int, int]]) -> Iterator[str]:
    (axis, size), *others = failure.sizes.items()
    low, high = ranges[axis]
    if failure.fitting:
        yield f"Of {_name(axis)} = {low}..{high}, {failure.fitting}."
    elif not others and size > low:
        yield f"Of {_name(axis)} = {low}..{high}, the sizes {low}..{size - 1} can fit."


def _name(axis: Expr) -> str:
    return printable(axis.name)
