"""How a TensorFlow graph hangs together: ports, legal loops and calls."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence

from opgraph.analysis.notation import Notation
from opgraph.diagnostics.problems import LABEL
from opgraph.formats.tensorflow import dtypes
from opgraph.formats.tensorflow.calls import WHILES, passed_inputs, passes_results
from opgraph.formats.tensorflow.library import Function, Library
from opgraph.formats.tensorflow.read.attributes import show_value
from opgraph.formats.tensorflow.read.references import is_index
from opgraph.formats.tensorflow.signatures import port_names
from opgraph.graph.conventions import Conventions, Mention, PlaceholderLink
from opgraph.graph.model import Graph, Kind, Model, Node, Value
from opgraph.graph.operations import Operation
from opgraph.graph.types import TensorType
from opgraph.operators.schema import Parameter
from opgraph.text.names import counted, quoted

_MOST_CHOICES_SHOWN = 8
_NHWC, _NCHW = (1, 2), (2, 3)
_CHANNEL_AXES = {_NHWC: 3, _NCHW: 1}


class TensorFlowConventions(Conventions):
    addresses_by_node = True
    reshaping_operators = ("Reshape",)
    size_operators = ("Shape", "ShapeN", "Size", "Rank")
    shape_operators = (*size_operators, "ZerosLike", "OnesLike")
    rearranging_operators = ("Identity", "StopGradient", "Reshape", "Squeeze", "ExpandDims", "Transpose", "Tile")
    joining_operators = ("Pack",)
    slicing_operators = ("Slice", "StridedSlice")
    lookup_operators = ("Gather", "GatherV2", "ResourceGather")

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.library = Library(model)

    def value_id(self, value: Value) -> str:
        return f"{value.node.label}:{value.port}"

    def value_name(self, value: Value) -> str:
        return self.value_id(value) if value.port else value.node.label

    def mentions_in(self, graph: Graph) -> Iterator[Mention]:
        if isinstance(graph, Function):
            yield from (Mention(span, node, LABEL) for node in graph.outputs if (span := graph.declaration_of(node)))

    def _output_ports(self, node: Node) -> Sequence[Parameter] | None:
        return None if node.broken else self.library.signature(node.operation).outputs

    def output_count(self, node: Node) -> int | None:
        if node.kind is not Kind.NODE:
            return None if _is_list_argument(node) else len(node.outputs)
        ports = self._output_ports(node)
        return None if ports is None else len(ports)

    def port_number(self, producer: Node, port: str) -> int | None:
        if producer.kind is not Kind.NODE:
            return int(port or 0) if not port or is_index(port) else None
        name, _, member = port.partition(":")
        if member and not is_index(member):
            return None
        ports = self._output_ports(producer)
        if ports is None:
            # Without a signature the named output's place is a guess, which must not pick among declared shapes.
            return int(member or 0) if len(producer.declared) < 2 else None
        members = [index for index, each in enumerate(ports) if each.name == name]
        return members[int(member or 0)] if int(member or 0) < len(members) else None

    def missing_port(self, producer: Node, port: int | str) -> str:
        ports, name = self._output_ports(producer), producer.label
        if isinstance(port, int) and ports is not None and not ports:
            return f"{quoted(name)} has no outputs. To wait for it, write {quoted('^' + name)}."
        if isinstance(port, int) or not ports:
            return super().missing_port(producer, port)
        spellings = [quoted(f"{name}:{each}") for each in port_names(ports[:_MOST_CHOICES_SHOWN])]
        written = quoted(f"{name}:{port}".removesuffix(":"))
        has = f"{quoted(name)} has {counted(len(ports), 'output')}"
        return f"{written} names no output. In a function, {has}: {', '.join(spellings)}."

    def closes_loop(self, producer: Node, consumer: Node) -> bool:
        return producer.operation.name.endswith("NextIteration") and consumer.operation.name.endswith("Merge")

    def callees(self, operation: Operation) -> Sequence[Graph]:
        return self.library.callees(operation)

    def links(self, call: Node, block: Graph) -> Sequence[PlaceholderLink]:
        assert isinstance(block, Function)
        inputs = passed_inputs(self.library, call.operation, len(call.inputs), block)
        feedback: dict[int, Node] = {}
        for body in self.library.callees(call.operation) if call.operation.name in WHILES else ():
            feedback |= {index: node for node, index in self.result_links(call, body)}
        return [
            PlaceholderLink(node, index, feedback.get(i))
            for i, (node, index) in enumerate(zip(block.inputs, inputs, strict=False))
        ]

    def result_links(self, call: Node, block: Graph) -> Sequence[tuple[Node, int]]:
        if not isinstance(block, Function) or not passes_results(self.library, call.operation, block):
            return []
        returned = block.returned()
        return [(returned[each.name], i) for i, each in enumerate(block.signature.outputs) if each.name in returned]

    def spatial_axes(self, type_: TensorType, readers: Sequence[Node]) -> tuple[int, int] | None:
        """As its readers' `data_format` says; else by where it has 1 or 3 channels; else as the first convolution."""
        if type_.rank not in (4, None):
            return None
        if stated := next(filter(None, map(self._image_axes, readers)), None):
            return stated
        fitting = [axes for axes, channel in _CHANNEL_AXES.items() if type_.shape and type_.shape[channel] in (1, 3)]
        if len(fitting) == 1:
            return fitting[0]
        convolutions = (
            node for graph in self.model.roots for node in graph.statements if "Conv" in node.operation.name
        )
        first = next(filter(None, map(self._image_axes, convolutions)), _NHWC)
        is_transposed = any(reader.operation.name == "Transpose" for reader in readers)
        return _NHWC if (first == _NHWC) != is_transposed else _NCHW

    def _image_axes(self, node: Node) -> tuple[int, int] | None:
        signature = self.library.signature(node.operation)
        layout = signature.attributes.get("data_format", "") if signature.schema else ""
        return {"NHWC": _NHWC, "NCHW": _NCHW}.get(layout)


def _is_list_argument(node: Node) -> bool:
    arguments = node.graph.signature.inputs if isinstance(node.graph, Function) else ()
    return any(argument.variadic and argument.name == node.label for argument in arguments)


class TensorFlowNotation(Notation):
    def show_type(self, type_: TensorType) -> str:
        return dtypes.show_type(type_)

    def type_numbering(self, operation: Operation, attribute: str) -> Mapping[Hashable, str]:
        """The reader has put names in place of the numbers already."""
        given = operation.by_name.get(attribute)
        if given is None or given.kind not in ("type", "types") or not given.value:
            return {}
        return {given.value: show_value(given.value)}
