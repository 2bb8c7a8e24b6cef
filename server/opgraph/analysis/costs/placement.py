"""The module that a statement's costs are put down to."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.modules import Module, modules_from_weights, modules_of
from opgraph.graph.model import Graph, Node


def module_of(analysis: Analysis, node: Node) -> Module:
    """Gives the module within the top-level graph or the function. A node without one has that of its body's node."""
    graph, by_graph = node.graph, analysis.derived(_modules_by_graph)
    if graph not in by_graph:
        scope = analysis.scope(graph)
        statements = analysis.index.ordering(scope).statements()
        by_graph[graph] = modules_of(scope, statements) or modules_from_weights(scope, statements)
    module = by_graph[graph].get(node, ())
    return module_of(analysis, graph.owner) if graph.owner and not module else module


def module_of_block(analysis: Analysis, call: Node, block: Graph) -> Module:
    """Gives what goes before the modules in a block. Those in a body are whole already."""
    if block.owner is not None:
        return ()
    return call.module or (*module_of(analysis, call), block.name)


def _modules_by_graph(analysis: Analysis) -> dict[Graph, dict[Node, Module]]:
    return {}
