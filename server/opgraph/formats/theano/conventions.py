"""How a dump hangs together: an id names a node, and an inner graph's inputs are bound section by section."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opgraph.analysis.notation import Notation
from opgraph.analysis.validation import Validation
from opgraph.formats.theano.read.reader import INNER_GRAPH, Dump
from opgraph.graph.conventions import Conventions, Mention, PlaceholderLink
from opgraph.graph.model import Graph, Kind, Model, Node, Value
from opgraph.graph.operations import Operation


class TheanoConventions(Conventions):
    addresses_by_node = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._positions = model.positions if isinstance(model, Dump) else {}
        self._functions = {function.name: function for function in reversed(model.functions)}

    def value_id(self, value: Value) -> str:
        return value.node.outputs[0]

    def value_name(self, value: Value) -> str:
        node = value.node
        if len(node.declared) > 1 or value.port:
            return f"{node.outputs[0]}.{value.port}"
        return self.node_name(node)

    def node_id(self, node: Node) -> str:
        return next(iter(node.outputs), "")

    def node_name(self, node: Node) -> str:
        """Prefers the node's own name. An unnamed input's label is its type, and a constant's is its value."""
        is_named = node.label and node.kind is not Kind.WEIGHT and not node.label.startswith("<")
        return node.label if is_named else self.node_id(node)

    def output_count(self, node: Node) -> int | None:
        """Outputs that nothing uses are not printed."""
        return None if node.kind is Kind.NODE else len(node.outputs)

    def mentions_in(self, graph: Graph) -> Iterable[Mention]:
        return self.model.headers.get(graph, ()) if isinstance(self.model, Dump) else ()

    def callees(self, operation: Operation) -> Sequence[Graph]:
        attribute = operation.by_name.get(INNER_GRAPH)
        return [self._functions[str(attribute.value)]] if attribute else []

    def links(self, call: Node, block: Graph) -> Sequence[PlaceholderLink]:
        links = []
        for placeholder in block.inputs:
            positions = [position for position in self._positions.get(placeholder, ()) if position < len(call.inputs)]
            agreed = len({call.inputs[position] for position in positions}) == 1
            links.append(PlaceholderLink(placeholder, positions[0] if agreed else None))
        return links


class TheanoValidation(Validation):
    def same_function(self, first: Graph, second: Graph) -> bool:
        return True


class TheanoNotation(Notation):
    shape_hint = "Print the graph with print_type=True, or give a shape with --input or the `inputs` setting."
