"""How an MXNet symbol hangs together, and how its nodes are named to the user."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from opgraph.analysis.notation import Notation
from opgraph.formats.mxnet import subgraphs
from opgraph.formats.mxnet.literals import DTYPES
from opgraph.formats.mxnet.read.recognition import JSON
from opgraph.formats.mxnet.signatures import signature_of
from opgraph.formats.mxnet.symbols import VARIABLE, SymbolGraph, SymbolModel
from opgraph.graph.conventions import Conventions, PlaceholderLink
from opgraph.graph.model import Graph, Kind, Model, Node, Value
from opgraph.graph.operations import Operation
from opgraph.graph.types import TensorType, show_shape
from opgraph.operators.schema import allowed_counts

_TYPE_FLAGS: Mapping[Hashable, str] = {str(flag): dtype for flag, dtype in enumerate(DTYPES)}


class MxnetConventions(Conventions):
    addresses_by_node = True
    has_unique_names = True
    reshaping_operators = ("Reshape", "reshape", "_npx_reshape", "_np_reshape")
    size_operators = ("shape_array", "size_array")
    shape_operators = (*size_operators, "zeros_like", "ones_like")

    def __init__(self, model: Model) -> None:
        assert isinstance(model, SymbolModel)
        super().__init__(model)
        self._is_foreign = model.is_foreign
        self._ports_in_use: dict[Node | None, set[int]] = {}
        for graph in model.graphs():
            assert isinstance(graph, SymbolGraph)
            for node in graph.statements:
                for name, port in zip(node.inputs, node.ports, strict=True):
                    if port:
                        self._ports_in_use.setdefault(graph.by_id.get(name), set()).add(int(port))

    def node_id(self, node: Node) -> str:
        return node.label or "".join(f"node{name}" for name in node.outputs)

    def value_id(self, value: Value) -> str:
        return f"{self.node_id(value.node)}:{value.port}"

    def value_name(self, value: Value) -> str:
        return self.value_id(value) if value.port else self.node_id(value.node)

    def output_count(self, node: Node) -> int | None:
        """Hidden outputs count once something reads them."""
        if node.kind is not Kind.NODE:
            return len(node.outputs)
        signature = signature_of(node.operation)
        if node.broken or self._is_foreign or signature.outputs is None:
            return None
        visible, total = allowed_counts(signature.outputs).start, len(signature.outputs)
        if total == visible:
            return visible
        return max([visible, *(port + 1 for port in self._ports_in_use.get(node, ()) if port < total)])

    def unique_name(self, node: Node) -> str:
        return node.label if node.operation.name == VARIABLE else ""

    def closes_loop(self, producer: Node, consumer: Node) -> bool:
        """Which loops another framework allows cannot be told from its dump."""
        return self._is_foreign and producer.start >= consumer.start

    def links(self, call: Node, block: Graph) -> Sequence[PlaceholderLink]:
        return subgraphs.links(call, block)

    def result_links(self, call: Node, block: Graph) -> Sequence[tuple[Node, int]]:
        return [] if block.slot == "cond" else super().result_links(call, block)

    def spatial_axes(self, type_: TensorType, readers: Sequence[Node]) -> tuple[int, int] | None:
        layouts = (found.value for node in readers if (found := node.operation.by_name.get("layout")))
        return (1, 2) if type_.rank in (4, None) and "NHWC" in layouts else super().spatial_axes(type_, readers)


class MxnetNotation(Notation):
    shape_hint = (
        "Give it one with `--input NAME=1,3,224,224`, with the `inputs` setting, or in the variable's attributes as "
        '`"__shape__": "(1, 3, 224, 224)"`. The shapes of the weights follow from it.'
    )

    def __init__(self, conventions: Conventions) -> None:
        self._conventions = conventions

    def reference_hint(self, value: Value) -> str:
        return self._conventions.value_name(value) if self._conventions.model.syntax == JSON else ""

    def type_numbering(self, operation: Operation, attribute: str) -> Mapping[Hashable, str]:
        """Other operators take a type by its name."""
        holds_flag = attribute == "__dtype__" or (operation.name, attribute) == ("_zeros_without_dtype", "dtype")
        return _TYPE_FLAGS if holds_flag else {}

    def show_type(self, type_: TensorType) -> str:
        """Most symbols leave the element type to whoever binds them."""
        return str(type_) if type_.dtype or type_.shape is None else show_shape(type_.shape)
