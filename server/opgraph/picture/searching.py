"""Finding statements anywhere in a model, whether or not they are drawn, and the way to each."""

from __future__ import annotations

from collections.abc import Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Graph, Kind, Node
from opgraph.interruption import interruptible

_SEARCHED = (Kind.INPUT, Kind.WEIGHT, Kind.NODE)


def matching(analysis: Analysis, query: str) -> list[Node]:
    """Gives the statements whose operator, name, result or module has the text. Exact matches come first."""
    if not (wanted := query.strip().casefold()):
        return []
    conventions, exact, partial = analysis.conventions, [], []
    for graph in drawn_graphs(analysis):
        for node in interruptible(graph.statements):
            if node.kind not in _SEARCHED or is_default_holder(analysis, node):
                continue
            names = [name.casefold() for name in (node.operation.name, conventions.node_name(node), *node.outputs)]
            if wanted in names:
                exact.append(node)
            elif any(wanted in name for name in (*names, "/".join(node.module).casefold())):
                partial.append(node)
    return [*exact, *partial]


def is_default_holder(analysis: Analysis, node: Node) -> bool:
    """Tells whether a statement is an input with a default, which is drawn as that weight."""
    if node.inputs or node.kind is not Kind.INPUT or not node.outputs:
        return False
    holders = analysis.scope(node.graph).distinct_definitions(node.outputs[0])
    return bool(holders) and node not in holders


def drawn_graphs(analysis: Analysis) -> dict[Graph, Node | None]:
    """Gives the graphs that opening boxes can show, each with the call by which it is soonest reached."""
    return analysis.derived(_drawn_graphs)


def _drawn_graphs(analysis: Analysis) -> dict[Graph, Node | None]:
    calls: dict[Graph, Node | None] = {analysis.model.main: None}
    queue = [analysis.model.main]
    for graph in queue:
        for node in interruptible(graph.nodes):
            for block in analysis.index.blocks(node):
                if block not in calls:
                    calls[block] = node
                    queue.append(block)
    return calls


def calls_leading_to(analysis: Analysis, node: Node) -> list[Node]:
    """Gives the calls that must be open for a statement to show, the outermost first."""
    calls: list[Node] = []
    while call := drawn_graphs(analysis).get(node.graph):
        calls.insert(0, call)
        node = call
    return calls


def calls_above(analysis: Analysis, graph: Graph) -> Iterator[Node]:
    """Yields every call that runs a graph, directly or through other blocks."""
    graphs, seen = [graph], {graph}
    for block in graphs:
        for call in analysis.index.calls.get(block, ()):
            yield call
            if call.graph not in seen:
                seen.add(call.graph)
                graphs.append(call.graph)
