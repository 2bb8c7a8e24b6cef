"""Which graphs run which blocks: functions, and the bodies of loops and branches."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics.problems import OPERATOR
from opgraph.graph.model import START, Graph
from opgraph.ide.cursor import cursor_at
from opgraph.ide.definition import call_span
from opgraph.interruption import interruptible
from opgraph.text.spans import Span


def blocks_at(analysis: Analysis, offset: int) -> list[Graph]:
    """Gives the blocks that a call runs or, anywhere else, the graph around the offset."""
    cursor = cursor_at(analysis, offset)
    called = analysis.index.blocks(cursor.node) if cursor and cursor.node and cursor.part == OPERATOR else ()
    return list(called) or [analysis.graph_at(offset)]


def callers_of(analysis: Analysis, block: Graph) -> dict[Graph, list[Span]]:
    """Gives each graph that runs a block, with its calls."""
    found: dict[Graph, list[Span]] = {}
    for call in interruptible(analysis.index.calls.get(block, ())):
        found.setdefault(call.graph, []).append(call_span(analysis.model, call, block))
    return found


def callees_of(analysis: Analysis, graph: Graph) -> dict[Graph, list[Span]]:
    """Gives each block that a graph runs, with the calls."""
    found: dict[Graph, list[Span]] = {}
    for call in interruptible(sorted(analysis.scope(graph).callers, key=START)):
        for block in analysis.index.blocks(call):
            found.setdefault(block, []).append(call_span(analysis.model, call, block))
    return found
