"""The costs that stand above the top-level graph and each function."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.costs.multiply_adds import work_of
from opgraph.analysis.costs.parameters import weights_of
from opgraph.analysis.costs.printing import show_rounded
from opgraph.graph.model import Graph
from opgraph.ide.hover.costs import show_work
from opgraph.interruption import interruptible
from opgraph.text.names import counted
from opgraph.text.spans import Span

_LONGEST_EXPRESSION = 90


class Lens(NamedTuple):
    span: Span
    title: str


def lenses(analysis: Analysis) -> Iterator[Lens]:
    """The analysis must be complete."""
    for graph in interruptible(analysis.model.roots):
        if graph.statements:
            parts = _of_function(analysis, graph) if graph.is_block else _of_model(analysis)
            nodes = counted(sum(len(each.nodes) for each in graph.walk()), "node")
            yield Lens(graph.name_span or Span(graph.span.start, graph.span.start), " · ".join((nodes, *parts)))


def _of_model(analysis: Analysis) -> Iterator[str]:
    weights = weights_of(analysis)
    count = sum(weight.parameters for weight in weights.counted)
    yield f"{'at least ' if weights.unsized else ''}{show_rounded(count)} {'parameter' if count == 1 else 'parameters'}"
    yield show_work(analysis, work_of(analysis, analysis.main_frame), _LONGEST_EXPRESSION)


def _of_function(analysis: Analysis, function: Graph) -> Iterator[str]:
    visits = analysis.visits(function)
    yield counted(len(analysis.index.calls.get(function, ())), "call")
    works = [work_of(analysis, frame) for frame in dict.fromkeys(visit.frame for visit in visits)]
    if works:
        which = "each call" if len({work.total for work in works}) == 1 else "the first call"
        yield f"{show_work(analysis, works[0], _LONGEST_EXPRESSION)} in {which}"
