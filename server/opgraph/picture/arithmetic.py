"""Shape arithmetic: the nodes that compute sizes, and that a picture leaves out unless it is asked for them."""

from __future__ import annotations

import re

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.costs.parameters import parameters_read_by
from opgraph.graph.model import Graph, Kind, Node, Value
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.types import TensorType
from opgraph.interruption import interruptible
from opgraph.picture.sources import stored_behind
from opgraph.shapes.tensors import element_count

# Pads, which are the longest lists of sizes, have two for each axis.
_MOST_SIZES = 32
# These take a shape, and give numbers that are no sizes. The words are alike in all frameworks.
_RANDOM = re.compile(r"random|bernoulli|multinomial|dropout|truncatednormal", re.IGNORECASE)


class ShapeArithmetic:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._by_graph: dict[Graph, set[Node]] = {}

    def __contains__(self, node: Node) -> bool:
        if node.graph not in self._by_graph:
            self._find(node.graph)
        return node in self._by_graph[node.graph]

    def _find(self, graph: Graph) -> None:
        analysis = self._analysis
        found = self._by_graph[graph] = set()
        scope = analysis.scope(graph)
        # A node can only belong if it reads one of these names, which spares looking at most nodes of a large graph.
        sizes = {name for node in interruptible(graph.statements) if not node.inputs for name in node.outputs}
        for node in interruptible(analysis.index.ordering(scope).statements()):
            if node.operation.name in analysis.conventions.size_operators:
                is_found = True
            elif graph.captures or sizes.issuperset(filter(None, node.inputs)):
                is_found = self._computes_sizes(node)
            else:
                continue
            if is_found:
                found.add(node)
            if is_found or stored_behind(analysis, node):
                sizes.update(node.outputs)
        if graph is analysis.model.main:
            self._keep_sources_of_outputs(graph, found)

    def _computes_sizes(self, node: Node) -> bool:
        analysis = self._analysis
        if node.kind is not Kind.NODE or node.controls or analysis.index.blocks(node) or stored_behind(analysis, node):
            return False
        operands = [value for value in analysis.operands(node) if value is not None]
        computed = [value for value in operands if value.node in self]
        if not operands or not all(value in computed or stored_behind(analysis, value.node) for value in operands):
            return False
        type_ = analysis.type_of(Value(node, 0))
        if _RANDOM.search(node.operation.name) or not _may_hold_sizes(type_):
            return False
        count = element_count(type_)
        if not isinstance(count, int):
            # The shape of a tensor whose rank is unknown has no known length, and nor has what is computed from it.
            has_open_length = any(not isinstance(element_count(analysis.type_of(each)), int) for each in computed)
            return has_open_length and (type_.rank or 0) <= 1 and not _is_float(type_)
        if _is_float(type_) and not computed:
            return False
        return count <= _MOST_SIZES and not parameters_read_by(analysis, node)

    def _keep_sources_of_outputs(self, graph: Graph, found: set[Node]) -> None:
        """A size that the model returns is a result like any other."""
        scope, queue = self._analysis.scope(graph), list(graph.outputs)
        for node in queue:
            sources = [producer for producer in scope.producers(node) if producer in found]
            found.difference_update(sources)
            queue += sources


def _may_hold_sizes(type_: TensorType) -> bool:
    """Floats that come from sizes, such as scales, are at most a list. An unknown type may be anything."""
    if _is_float(type_):
        return (type_.rank or 0) <= 1
    return type_.dtype is not None


def _is_float(type_: TensorType) -> bool:
    dtype = DTYPES.get(type_.dtype or "")
    return dtype is not None and dtype.kind == "float"
