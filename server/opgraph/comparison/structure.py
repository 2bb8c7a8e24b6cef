"""Turns an analysed model into vertices."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence

from opgraph.analysis.analysis import Analysis
from opgraph.comparison.tensors import Tensor, comparable
from opgraph.comparison.vertices import CONTROL, Role, Vertex
from opgraph.formats.base.comparing import CALL, Comparing, Meaning
from opgraph.graph.model import Graph, Kind, Node, Value
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.scope import Scope
from opgraph.graph.tensors.reading import TensorReader
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.text.names import quoted

RESULT_COUNT = "number of outputs"
"""A Split of two outputs is not a Split of three, so the count is compared like an attribute."""
_TENSOR_KINDS = ("tensor", "sparse_tensor")
_PLAIN = {role: Meaning(role.value, {}) for role in Role}


class Structure:
    """One of the two models."""

    def __init__(self, comparing: Comparing, reader: TensorReader, fetched: Collection[str]) -> None:
        """`fetched` has the names of the nodes that count as outputs, in a file that names none."""
        self.comparing, self._reader = comparing, reader
        self.analysis: Analysis = comparing.analysis
        self.vertices: list[Vertex] = []
        """Every vertex but the blocks. The statements of a body come before its node."""
        self.blocks: dict[Graph, Vertex] = {}
        self.inputs: list[Vertex] = []
        """An input whose default is a weight is a stored vertex."""
        self.outputs: list[Vertex] = []
        self.cut: set[tuple[Vertex, Vertex]] = set()
        """The edges that close loops, each as the operand and its user."""
        self._vertex_of: dict[Node, Vertex] = {}
        self._meanings: dict[tuple[Operation, Graph, int], Meaning] = {}
        self._undefined: dict[tuple[Vertex, str], Vertex] = {}

        model = self.analysis.model
        self.main, *self.functions = [self._block(root, None) for root in model.roots]
        for graph, block in self.blocks.items():
            self._connect(block, self.analysis.scope(graph))
        self._find_interface(fetched)

    def _block(self, graph: Graph, outer: Vertex | None) -> Vertex:
        parameters = {name: _plain(each or Attribute(name, "", None)) for name, each in graph.parameters.items()}
        meaning = Meaning(Role.BLOCK.value, parameters, unread=_unread_part(parameters))
        block = self.blocks[graph] = Vertex(Role.BLOCK, graph, meaning=meaning, block=outer)
        scope, root = self.analysis.scope(graph), graph.root
        positions = {**self.comparing.placeholders(graph), **self.comparing.results(graph)} if graph.is_block else {}
        members = []
        for node in self.analysis.index.ordering(scope).statements():
            if node.kind in (Kind.DECLARATION, Kind.UNREADABLE) or self._is_default_input(node, scope):
                continue
            vertex = self._vertex_of[node] = self._vertex(node, root)
            vertex.block, vertex.position = block, positions.get(node)
            if node.bodies:
                vertex.blocks = [self._block(body, block) for body in sorted(node.bodies, key=lambda body: body.slot)]
            members.append(vertex)
            self.vertices.append(vertex)
        block.members = members
        return block

    @staticmethod
    def _is_default_input(node: Node, scope: Scope) -> bool:
        if node.kind is not Kind.INPUT or not node.outputs or node.graph.is_block:
            return False
        return node not in scope.distinct_definitions(node.outputs[0])

    def _vertex(self, node: Node, root: Graph) -> Vertex:
        graph = node.graph
        if node.kind is Kind.OUTPUT:
            return Vertex(Role.OUTPUT, graph, node, _PLAIN[Role.OUTPUT])
        if node.kind is Kind.INPUT or (node.role == "input" and not graph.is_block):
            return Vertex(Role.INPUT, graph, node, _PLAIN[Role.INPUT])
        if not node.controls and (type_ := self.comparing.constant(node)) is not None:
            tensor = Tensor(self.comparing, self._reader, node, type_, next(iter(node.data), None))
            return Vertex(Role.STORED, graph, node, _PLAIN[Role.STORED], tensor=tensor)
        vertex = Vertex(Role.NODE, graph, node, self._meaning(node, root))
        for name, kind, value, _ in node.operation.attributes:
            if kind in _TENSOR_KINDS and isinstance(value, TensorType):
                data = next((each for each in node.data if each.attribute == name), None)
                tensor = Tensor(self.comparing, self._reader, node, value, data)
                vertex.tensors = {**(vertex.tensors or {}), name: tensor}
        return vertex

    def _meaning(self, node: Node, root: Graph) -> Meaning:
        results = 1 if self.analysis.conventions.addresses_by_node else len(_without_omitted_end(node.outputs))
        key = (node.operation, root, results)
        if key not in self._meanings:
            operator, written, defaults, unread = self.comparing.meaning(node.operation, root)
            defaults = {name: _plain(attribute) for name, attribute in defaults.items()}
            defaults[RESULT_COUNT] = Attribute(RESULT_COUNT, "int", 1)
            attributes = {}
            for name, attribute in sorted({**written, RESULT_COUNT: Attribute(RESULT_COUNT, "int", results)}.items()):
                is_held_apart = attribute.kind in (*_TENSOR_KINDS, "graph", "graphs") and not attribute.reference
                if not is_held_apart and (plain := _plain(attribute)) != defaults.get(name):
                    attributes[name] = plain
            self._meanings[key] = Meaning(operator, attributes, defaults, unread or _unread_part(attributes))
        return self._meanings[key]

    def _connect(self, block: Vertex, scope: Scope) -> None:
        vertex_of, callees = self._vertex_of, self.analysis.conventions.callees
        for vertex in block.members:
            node = vertex.node
            assert node is not None
            if node.inputs:
                operands: list[Vertex | None] = []
                ports: list[Hashable] = []
                for slot, name in enumerate(_without_omitted_end(node.inputs)):
                    producer = scope.producer(name, node)
                    if producer is None:
                        operands.append(self._undefined_name(block, name) if name else None)
                        ports.append(0)
                    else:
                        port = scope.port(node, slot, producer)
                        operands.append(vertex_of[producer])
                        ports.append(node.ports[slot] if port is None else port)
                vertex.operands, vertex.ports = operands, ports
            if node.controls:
                producers = ((name, scope.producer(name, node)) for name in dict.fromkeys(node.controls))
                vertex.controls = [
                    vertex_of[producer] if producer else self._undefined_name(block, name)
                    for name, producer in producers
                ]
            if node in scope.callers:
                vertex.blocks = [*vertex.blocks, *(self.blocks[callee] for callee in callees(node.operation))]
            _note_uses(vertex)
        undefined = [vertex for (home, _), vertex in self._undefined.items() if home is block]
        block.members = [*undefined, *block.members]
        self.vertices[:0] = undefined
        self.cut.update((vertex_of[first], vertex_of[then]) for first, then in self.analysis.index.ordering(scope).cut)

    def _undefined_name(self, block: Vertex, name: str) -> Vertex:
        if (block, name) not in self._undefined:
            meaning = Meaning(f"the undefined name {quoted(name)}", {})
            self._undefined[block, name] = Vertex(Role.NODE, block.graph, None, meaning, name=name, block=block)
        return self._undefined[block, name]

    def _find_interface(self, fetched: Collection[str]) -> None:
        comparing, scope = self.comparing, self.analysis.scope(self.main.graph)
        for node in self.main.graph.statements:
            vertex = self._vertex_of.get(node)
            if vertex is None and node.kind is Kind.INPUT and comparing.has_default(node):
                vertex = self._vertex_of[scope.distinct_definitions(node.outputs[0])[0]]
            elif vertex is None or vertex.role not in (Role.INPUT, Role.OUTPUT):
                continue
            if vertex.role is Role.OUTPUT:
                vertex.name = comparing.output_name(node)
                self.outputs.append(vertex)
            else:
                vertex.name = comparing.input_name(node) if node.outputs else ""
                self.inputs.append(vertex)
        if fetched and not self.outputs:
            self._add_unstated_outputs(fetched)
        _number_repeats(self.inputs)
        _number_repeats(self.outputs)

    def _add_unstated_outputs(self, fetched: Collection[str]) -> None:
        for vertex in self.main.members:
            if vertex.node is not None and (name := self.comparing.output_name(vertex.node)) in fetched:
                output = Vertex(Role.OUTPUT, vertex.graph, None, _PLAIN[Role.OUTPUT], name=name, block=self.main)
                output.operands, output.ports = [vertex], [0]
                _note_uses(output)
                self.outputs.append(output)
        self.main.members = [*self.main.members, *self.outputs]
        self.vertices += self.outputs

    def id_of(self, vertex: Vertex) -> str:
        """Gives what JSON calls a vertex: the id of its first result."""
        if vertex.role is Role.BLOCK:
            return vertex.graph.qualified_name
        if vertex.role is Role.OUTPUT and not vertex.name:
            return self.id_of(vertex.sources()[0]) if vertex.sources() else ""
        if vertex.node is None or vertex.role is Role.OUTPUT:
            return vertex.name
        value, conventions = _first_result(vertex.node), self.analysis.conventions
        return conventions.node_id(vertex.node) if value is None else conventions.value_id(value)

    def name_of(self, vertex: Vertex, port: Hashable = None) -> str:
        """Gives what messages call a vertex, or one of its results."""
        if vertex.name:
            return vertex.name
        if vertex.role is Role.OUTPUT and vertex.operands and vertex.operands[0]:
            return self.name_of(vertex.operands[0], vertex.ports[0])
        if vertex.node is None or (value := _first_result(vertex.node)) is None:
            return self.id_of(vertex)
        return self.analysis.conventions.value_name(Value(vertex.node, port) if isinstance(port, int) else value)

    def type_of(self, vertex: Vertex, port: Hashable = 0) -> TensorType:
        if vertex.role is Role.OUTPUT:
            source = next(iter(vertex.operands), None)
            return UNKNOWN if source is None else self.type_of(source, vertex.ports[0])
        if vertex.node is None or not isinstance(port, int):
            return UNKNOWN
        return self.analysis.type_of(Value(vertex.node, port))

    def shown_type(self, vertex: Vertex, port: Hashable = 0) -> str:
        return self.analysis.notation.show_type(self.type_of(vertex, port))


def operator_name(vertex: Vertex) -> str:
    """Gives a node's operator as messages show it: without its domain, and for a call the function's name."""
    if vertex.node is None or (vertex.role is not Role.NODE):
        return vertex.operator
    if vertex.operator == CALL or vertex.node.operation.domain:
        return vertex.node.operation.name
    return vertex.operator


def _first_result(node: Node) -> Value | None:
    return next((Value(node, port) for port, name in enumerate(node.outputs) if name), None)


def _without_omitted_end(names: Sequence[str]) -> Sequence[str]:
    length = len(names)
    while length and not names[length - 1]:
        length -= 1
    return names[:length]


def _note_uses(vertex: Vertex) -> None:
    for slot, operand in enumerate(vertex.operands):
        if operand is not None:
            operand.users.append((vertex, slot))
    for control in vertex.controls:
        control.users.append((vertex, CONTROL))
    for slot, block in enumerate(vertex.blocks):
        block.users.append((vertex, slot))


def _number_repeats(vertices: Sequence[Vertex]) -> None:
    seen = Counter[str]()
    for vertex in vertices:
        seen[vertex.name] += 1
        if vertex.name and seen[vertex.name] > 1:
            vertex.name += f" ({seen[vertex.name]})"


def _plain(attribute: Attribute) -> Attribute:
    """An empty list has a kind in some syntaxes only, and so has a reference."""
    name, kind, value, reference = attribute
    return Attribute(name, "" if reference or value == () else kind, comparable(value), reference)


def _unread_part(attributes: Mapping[str, Attribute]) -> str:
    for _, kind, value, _ in attributes.values():
        items = value if isinstance(value, tuple) else (value,)
        if kind.removesuffix("s") == "graph":
            return "opgraph does not read a graph that is the default of an attribute"
        if kind.removesuffix("s") in _TENSOR_KINDS and any(getattr(item, "values", None) is None for item in items):
            return "opgraph does not read the large tensors in a list, or in the default of an attribute"
        if kind.removesuffix("s") == "string" and any("\ufffd" in str(item) for item in items):
            return "an attribute holds bytes that are not text"
    return ""
