"""How a CNTK model hangs together. People see the listing's names; dumps have the stored uids."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.analysis.validation import Validation
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Severity
from opgraph.formats.cntk.loops import loop_edges
from opgraph.formats.cntk.numerics import CntkNumerics
from opgraph.formats.cntk.read.reader import CntkModel
from opgraph.graph.conventions import Conventions, PlaceholderLink
from opgraph.graph.model import Graph, Kind, Model, Node, Value
from opgraph.graph.ordering import Edge
from opgraph.graph.types import TensorType
from opgraph.text.names import quoted


class CntkConventions(Conventions):
    addresses_by_node = True
    has_unique_names = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        assert isinstance(model, CntkModel)
        self._model = model
        self._loop_edges: dict[Graph, set[Edge]] = {}

    def value_id(self, value: Value) -> str:
        return self._model.uids[self.value_name(value)]

    def value_name(self, value: Value) -> str:
        return value.node.outputs[value.port]

    def node_id(self, node: Node) -> str:
        return self._model.function_uids.get(node) or (self.value_id(Value(node, 0)) if node.outputs else "")

    def node_name(self, node: Node) -> str:
        return next(iter(node.outputs), "")

    def unique_name(self, node: Node) -> str:
        return node.label if node.kind is Kind.INPUT and not node.role else ""

    def closes_loop(self, producer: Node, consumer: Node) -> bool:
        if consumer.graph not in self._loop_edges:
            self._loop_edges[consumer.graph] = loop_edges(consumer.graph)
        return (producer, consumer) in self._loop_edges[consumer.graph]

    def links(self, call: Node, block: Graph) -> Sequence[PlaceholderLink]:
        return [PlaceholderLink(placeholder, self._model.positions.get(placeholder)) for placeholder in block.inputs]

    def spatial_axes(self, type_: TensorType, readers: Sequence[Node]) -> tuple[int, int] | None:
        return (type_.rank - 2, type_.rank - 1) if type_.rank in (2, 3) and type_.rank else None


class CntkValidation(Validation):
    numerics = CntkNumerics()

    def name_clash(self, name: str) -> Problem:
        message = f"Another input is also named {quoted(name)}. CNTK loads the model, but cannot feed either by name."
        return Problem(codes.DUPLICATE_NAME, message, Part("output"), Severity.WARNING)
