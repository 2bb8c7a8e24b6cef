"""Builds each kind of statement from its message."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial
from sys import intern
from typing import Any

from opgraph.diagnostics.problems import DECLARED, OPERATOR, Part, Problem
from opgraph.formats.onnx.read.messages.complaints import Complaints
from opgraph.formats.onnx.read.messages.layouts import name_layout, node_layout
from opgraph.formats.onnx.read.messages.provenance import modules_in_label, read_module, read_notes
from opgraph.formats.onnx.read.messages.tensors import read_sparse_tensor, read_tensor
from opgraph.formats.onnx.read.messages.types import read_type
from opgraph.formats.onnx.read.value_names import nameless, subject_of
from opgraph.formats.protobuf.graphs import Builders, Source
from opgraph.formats.protobuf.tensors import TensorPath
from opgraph.graph.model import Graph, Kind, Node, Note, Storage
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import UNKNOWN
from opgraph.syntax.descriptors import load_schemas
from opgraph.syntax.tree import Field, Message
from opgraph.text.names import quoted

_KIND_OF_FIELD = {
    "f": "float", "i": "int", "s": "string", "t": "tensor", "g": "graph", "tp": "type_proto",
    "sparse_tensor": "sparse_tensor",
}  # fmt: skip
_KIND_OF_FIELD |= {kind + "s": kind + "s" for kind in _KIND_OF_FIELD.values()}
_FIELD_OF_KIND = {kind: name for name, kind in _KIND_OF_FIELD.items()}
_DEFAULTS: dict[str, Hashable] = {"float": 0.0, "int": 0, "string": ""}


def domain_of(message: Message) -> str:
    domain: str = message.get("domain", "")
    return "" if domain == "ai.onnx" else domain


def metadata_of(message: Message) -> dict[str, str]:
    return {entry.get("key", ""): entry.get("value", "") for entry in message.values("metadata_props")}


def notes_of(message: Message) -> tuple[Note, ...]:
    return read_notes(message.get("doc_string", ""), metadata_of(message))


@dataclass(slots=True)
class Extras:
    """What a node's attributes give it besides their values."""

    problems: list[Problem] = field(default_factory=list)
    bodies: list[Graph] = field(default_factory=list)
    storage: list[Storage] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Statements:
    """Holds all that a statement depends on besides its own text."""

    ir_version: int
    in_function: bool = False

    def graph_builders(self) -> Builders:
        return {
            "node": self.node,
            "initializer": self.weight,
            "sparse_initializer": self.weight,
            "input": partial(self.value_info, Kind.INPUT),
            "output": partial(self.value_info, Kind.OUTPUT),
            "value_info": partial(self.value_info, Kind.DECLARATION),
        }

    def function_builders(self) -> Builders:
        return {
            "node": self.node,
            "input": partial(self.bare_name, Kind.INPUT),
            "output": partial(self.bare_name, Kind.OUTPUT),
            "value_info": partial(self.value_info, Kind.DECLARATION),
        }

    def node(self, source: Source, statement: Field) -> Node:
        message: Message = statement.value
        inputs, outputs, label, operator, is_plain = [], [], "", "", not message.faulty
        for each in message.fields:
            name, value = each.name, each.value
            if type(value) is not str:
                is_plain = False
            elif name == "input":
                inputs.append(intern(value))
            elif name == "output":
                outputs.append(intern(value))
            elif name == "op_type":
                operator = value
            elif name == "name":
                label = value
            elif value:
                is_plain = False
        if is_plain and operator and outputs:
            module = modules_in_label(label)
            return Node(Kind.NODE, Operation(operator), tuple(inputs), tuple(outputs), label=label, module=module)
        return self._elaborate_node(source, statement, operator, label)

    def _elaborate_node(self, source: Source, statement: Field, operator: str, label: str) -> Node:
        message: Message = statement.value
        repeated: dict[str, list[Any]] = {"input": [], "output": [], "attribute": [], "metadata_props": []}
        for each in message.entries():
            if each.name in repeated:
                repeated[each.name].append(each.loaded)
        extras = Extras()
        attributes = tuple(
            source.memo.get(each) or self.attribute(source, each, extras) for each in repeated["attribute"]
        )
        if not (extras.problems or extras.bodies or extras.storage or any(each.reference for each in attributes)):
            source.memo.update(zip(repeated["attribute"], attributes, strict=True))
        metadata = {entry.get("key", ""): entry.get("value", "") for entry in repeated["metadata_props"]}
        complain = Complaints(extras.problems, "This node", OPERATOR)
        if not operator:
            complain.error("has no 'op_type'")
        elif not repeated["input"] and not repeated["output"]:
            complain.warning("has neither inputs nor outputs")
        # Finding the layout later would parse all its bodies again.
        needs_layout = message.faulty or (bool(extras.bodies) and not source.is_binary)
        return Node(
            Kind.NODE,
            Operation(operator, attributes, domain_of(message), message.get("overload", "")),
            tuple(map(intern, repeated["input"])),
            tuple(map(intern, repeated["output"])),
            label=label,
            bodies=tuple(extras.bodies),
            module=read_module(label, metadata),
            notes=read_notes(message.get("doc_string", ""), metadata),
            storage=tuple(extras.storage),
            data=tuple([source.tensor_data[each] for each in repeated["attribute"] if each in source.tensor_data]),
            problems=tuple(extras.problems),
            broken=not operator or any(not (each.name and (each.kind or each.reference)) for each in attributes),
            layout=node_layout(statement) if needs_layout else None,
        )

    def attribute(self, source: Source, message: Message, extras: Extras) -> Attribute:
        name, reference = message.get("name", ""), message.get("ref_attr_name", "")
        subject = f"Attribute {quoted(name)}" if name else "This attribute"
        complain = Complaints(extras.problems, subject, Part("attribute", name))
        kind = str(message.get("type", "UNDEFINED")).lower()
        kind = kind if kind in _FIELD_OF_KIND else ""
        used = list(dict.fromkeys(each.name for each in message.entries() if each.name in _KIND_OF_FIELD))
        if not name:
            complain.error("has no 'name'")
        if reference:
            if used:
                complain.warning("has both a value and a 'ref_attr_name'")
            if self.in_function or not used:
                return Attribute(name, kind, None, reference)
        if len(used) > 1:
            complain.error(f"has more than one value: {', '.join(map(quoted, used))}")
            return Attribute(name, "", None)
        held = _KIND_OF_FIELD[used[0]] if used else kind
        if not kind and (self.ir_version != 1 or not held):
            advice = f": add 'type: {held.upper()}'" if held else ""
            complain.error(f"has no 'type'{advice}", "attribute type")
        elif kind and held != kind:
            wanted = _FIELD_OF_KIND[kind]
            complain.error(f"has type {kind.upper()}, so its value belongs in '{wanted}', not in '{used[0]}'")
            return Attribute(name, "", None)
        if not held:
            return Attribute(name, "", None)
        single = held.removesuffix("s")
        if single in _DEFAULTS:
            values = message.values(_FIELD_OF_KIND[held])
            if single == "string":
                values = [value.decode(errors="replace") for value in values]
        else:
            fields = message.all(_FIELD_OF_KIND[held])
            values = [self._structure(source, message, single, each, extras, complain) for each in fields]
        if held != single:
            return Attribute(name, held, tuple(values))
        if not values and single not in _DEFAULTS:
            complain.error(f"has type {held.upper()} but no '{_FIELD_OF_KIND[held]}'")
            return Attribute(name, "", None)
        return Attribute(name, held, values[-1] if values else _DEFAULTS[held])

    def _structure(
        self, source: Source, attribute: Message, kind: str, value: Field, extras: Extras, complain: Complaints
    ) -> Hashable:
        slot = attribute.get("name", "")
        if kind == "type_proto":
            return read_type(value.value, complain) or UNKNOWN
        if kind == "graph":
            body = source.skipped_graph(value)
            if body is None:
                body = named_graph(value.value, captures=True)
                source.fill(body, value, self.graph_builders())
            body.slot = slot
            extras.bodies.append(body)
            return None
        if kind == "tensor":
            path = TensorPath(source.syntax, load_schemas("onnx.binpb")["onnx.NodeProto"], partial(_tensor_in, slot))
            tensor = read_tensor(value.value, complain, path)
        else:
            tensor = read_sparse_tensor(value.value, complain)
        if tensor.data and value.name == "t":
            source.tensor_data[attribute] = tensor.data._replace(attribute=slot)
        extras.storage += tensor.storage
        return tensor.type

    def weight(self, source: Source, statement: Field) -> Node:
        message: Message = statement.value
        is_sparse = statement.name == "sparse_initializer"
        named = message.child("values") if is_sparse else message
        node, complain = self._named(Kind.WEIGHT, source, statement, named, None)
        complain = complain._replace(where=Part("output"))
        if is_sparse:
            path = TensorPath(source.syntax, message.schema, lambda sparse: sparse.child("values"))
            tensor = read_sparse_tensor(message, complain, path)
        else:
            tensor = read_tensor(message, complain, TensorPath(source.syntax, message.schema))
        node.data = (tensor.data,) if tensor.data else ()
        node.declared, node.storage, node.problems = (tensor.type,), tensor.storage, tuple(complain.problems)
        return node

    def value_info(self, kind: Kind, source: Source, statement: Field) -> Node:
        message: Message = statement.value
        node, complain = self._named(kind, source, statement, message, message.field("type"))
        declared = read_type(message.child("type"), complain)
        node.declared, node.problems = (None if message.faulty else declared,), tuple(complain.problems)
        return node

    def bare_name(self, kind: Kind, source: Source, statement: Field) -> Node:
        node = _naming(kind, statement.loaded)
        if not statement.loaded:
            node.problems = (nameless(kind),)
        if not source.is_binary:
            node.layout = name_layout(statement, statement, None, defines=kind is Kind.INPUT)
        return node

    def _named(
        self, kind: Kind, source: Source, statement: Field, named: Message, declared: Field | None
    ) -> tuple[Node, Complaints]:
        name = named.get("name", "")
        node = _naming(kind, name)
        node.notes = notes_of(named)
        if not source.is_binary:
            node.layout = name_layout(statement, named.field("name"), declared, defines=bool(node.outputs))
        subject = subject_of(kind, name)
        problems = [] if name else [nameless(kind)]
        return node, Complaints(problems, subject, DECLARED)


def _tensor_in(name: str, node: Message) -> Message:
    attributes: list[Message] = [each for each in node.values("attribute") if each.get("name", "") == name]
    return attributes[-1].child("t")


def _naming(kind: Kind, name: str) -> Node:
    names = (intern(name),)
    return Node(kind, outputs=names) if kind in (Kind.INPUT, Kind.WEIGHT) else Node(kind, inputs=names)


def named_graph(message: Message, **properties: Any) -> Graph:
    """Gives a graph or function that has no statements yet."""
    graph = Graph(message.get("name", ""), notes=notes_of(message), **properties)
    if name := message.field("name"):
        graph.name_span = name.value_span
    return graph
