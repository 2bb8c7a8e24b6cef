"""What a node costs, as its hover shows it."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.costs.multiply_adds import NO_RULE, Work, work_of_nodes
from opgraph.analysis.costs.parameters import parameters_read_by
from opgraph.analysis.costs.printing import show_cost, show_rounded, show_sizes
from opgraph.graph.dimensions import symbols_of
from opgraph.graph.model import Node
from opgraph.ide.markup import InlineCode, Line
from opgraph.text.names import counted

_LONGEST_EXPRESSION = 300


def cost_lines(analysis: Analysis, node: Node) -> list[Line]:
    if not analysis.complete:
        return []
    frames = list(dict.fromkeys(visit.frame for visit in analysis.visits(node.graph)))
    work = work_of_nodes(analysis, [node], analysis.any_frame(node.graph))
    lines: list[Line] = []
    if work.total:
        differs = any(work_of_nodes(analysis, [node], frame).total != work.total for frame in frames[1:])
        shown = InlineCode(show_cost(work.total))
        if len(shown.text) > _LONGEST_EXPRESSION:
            shown = InlineCode(_at_example(analysis, work))
        provisos = [
            proviso
            for proviso, applies in (
                (", or more", work.uncounted),
                (", in the costliest branch", work.branching),
                (", in the first call", differs),
            )
            if applies
        ]
        lines.append(["Multiply-adds: ", shown, *provisos])
    elif work.uncounted.get(node, NO_RULE) != NO_RULE:
        lines.append([f"Multiply-adds are not counted, since {work.uncounted[node]}"])
    if parameters := parameters_read_by(analysis, node):
        lines.append([f"Reads {counted(parameters, 'parameter')}"])
    return lines


def show_work(analysis: Analysis, work: Work, longest: int) -> str:
    """Gives words such as `batch * 1200 multiply-adds`. In place of a longer expression, it gives an example."""
    total, least = work.total, "at least " if work.uncounted else ""
    if isinstance(total, int):
        return f"{least}{show_rounded(total)} {'multiply-add' if total == 1 else 'multiply-adds'}"
    if len(show_cost(total)) <= longest:
        return f"{least}{show_cost(total)} multiply-adds"
    return least + _at_example(analysis, work, " multiply-adds")


def _at_example(analysis: Analysis, work: Work, unit: str = "") -> str:
    # This brings NumPy, which most models do without.
    from opgraph.analysis.costs.examples import cost_at, example_sizes

    sizes = example_sizes(analysis, symbols_of(work.total))
    return f"{show_rounded(cost_at(work.total, sizes))}{unit} at {show_sizes(sizes)}"
