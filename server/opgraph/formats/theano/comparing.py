"""Which parts of a dump carry meaning, for `opgraph diff`."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from opgraph.formats.base.comparing import Comparing, Meaning
from opgraph.formats.theano.read.labels import inner_input_number
from opgraph.graph.model import Graph, Node
from opgraph.graph.operations import Operation


class TheanoComparing(Comparing):
    def meaning(self, operation: Operation, root: Graph) -> Meaning:
        """An operator's parameters are part of its name. Its one attribute holds an id, which means nothing."""
        return Meaning(operation.name, {})

    def printed_value(self, node: Node) -> str:
        return "" if ".." in node.label else node.label

    def why_no_data(self, node: Node) -> str:
        return "the dump shows only a part of a long constant"

    def input_name(self, node: Node) -> str:
        """An unnamed input is labelled with its type."""
        return "" if node.label.startswith("<") else node.label

    def output_name(self, node: Node) -> str:
        return ""

    def placeholders(self, block: Graph) -> Mapping[Node, Hashable]:
        """Older dumps do not number the inputs of a Scan, but point to the values that they are bound to."""
        calls = self.analysis.index.calls.get(block, ())
        links = self.analysis.conventions.links(calls[0], block) if calls else ()
        arguments = {link.placeholder: link.argument for link in links}
        numbers = {node: inner_input_number(node.label) for node in block.inputs}
        return {node: arguments.get(node) if number is None else number for node, number in numbers.items()}

    def unread_parts(self) -> list[str]:
        if any(not node.inputs for graph in self.analysis.model.graphs() for node in graph.nodes):
            return ["the dump does not show the inputs of every node"]
        return []
