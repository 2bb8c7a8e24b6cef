"""Statements: nodes, a function's arguments and results, and the tensors that a SignatureDef names."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping
from typing import NamedTuple

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import LABEL, Part, Problem
from opgraph.formats.protobuf.graphs import Source, value_span, value_spans
from opgraph.formats.tensorflow.dtypes import dtype_named, handle, type_named
from opgraph.formats.tensorflow.read.attributes import AttributeReader
from opgraph.formats.tensorflow.read.references import parse_reference
from opgraph.formats.tensorflow.read.tensors import read_shape, tensor_data
from opgraph.formats.tensorflow.schemas import message_type, read_parameter
from opgraph.graph.model import Kind, Layout, Node, Note
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.tensors.references import TensorData
from opgraph.graph.types import Shape, TensorType
from opgraph.syntax.tree import Field, Message
from opgraph.text.names import quoted

COLOCATION = "Colocated with"
OUTPUT_SHAPES = "_output_shapes"
ROLES = {
    **dict.fromkeys(("Placeholder", "PlaceholderV2", "PlaceholderWithDefault", "_Arg"), "input"),
    **dict.fromkeys(("Variable", "VariableV2", "VarHandleOp"), "parameter"),
    **dict.fromkeys(("Const", "HostConst"), "constant"),
}
NODE_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_./>-]*")


class _Entry(NamedTuple):
    """What one entry of `attr` gives a node. Those that differ between like nodes stay out of the operation."""

    attribute: Attribute | None = None
    declared: tuple[TensorType, ...] = ()
    notes: tuple[Note, ...] = ()
    problems: tuple[Problem, ...] = ()
    data: TensorData | None = None


class NodeBuilder:
    def __init__(self, library: str, functions: Container[str], in_function: bool) -> None:
        self._library = library
        self._functions = functions
        self._in_function = in_function

    def __call__(self, source: Source, field: Field) -> Node:
        message: Message = field.value
        # Entries with the same text are one message, though in different meta graphs they name different functions.
        known: dict[Message, _Entry] = {} if self._library else source.memo
        node = Node(Kind.NODE)
        operator, mentions, attributes = "", [], {}
        for each in message.entries():
            if each.name == "attr":
                entry = known.get(each.value) or known.setdefault(each.value, self._entry(source, each.value))
                if entry.attribute:
                    attributes[entry.attribute.name] = entry.attribute
                if entry.data:
                    node.data += (entry.data,)
                node.declared = entry.declared or node.declared
                node.notes += entry.notes
                node.problems += entry.problems
            elif type(each.value) is not str:
                continue
            elif each.name == "input":
                mentions.append(each.value)
            elif each.name == "name":
                node.label = each.value
            elif each.name == "op":
                operator = each.value
            elif each.name == "device" and each.value:
                node.notes += (Note("Device", each.value),)
        domain = self._library if operator in self._functions else ""
        node.operation = Operation(operator, tuple([attributes[name] for name in sorted(attributes)]), domain)
        node.outputs = (node.label,) if node.label else ()
        node.role = ROLES.get(operator, "")
        node.module = tuple(node.label.split("/")[:-1])
        if mentions:
            self._connect(node, mentions)
        if not operator or not NODE_NAME.fullmatch(node.label):
            node.problems += self._naming_problems(node)
        if message.faulty:
            node.layout = node_layout(field)
        return node

    def _entry(self, source: Source, message: Message) -> _Entry:
        reader = AttributeReader(self._library)
        attribute = reader.entry(message)
        name, kind, value, _ = attribute
        if name == OUTPUT_SHAPES and kind in ("shapes", "list") and isinstance(value, tuple):
            return _Entry(declared=value)
        if name == "_class":
            if kind not in ("strings", "list") or not isinstance(value, tuple):
                fault = """The attribute '_class' must be a list of strings, such as "loc:@weights"."""
                return _Entry(problems=(Problem(codes.BAD_ATTRIBUTE, fault, Part("attribute", name)),))
            return _Entry(notes=tuple(Note(COLOCATION, each[5:]) for each in value if each.startswith("loc:@")))
        if reader.complaints:
            fault = f"The tensor in {quoted(name)} {reader.complaints[0]}."
            return _Entry(attribute, problems=(Problem(codes.BAD_ATTRIBUTE, fault, Part("attribute", name)),))
        if kind == "tensor" and isinstance(value, TensorType):
            return _Entry(attribute, data=tensor_data(message, value, source.syntax, message_type("NodeDef")))
        return _Entry(attribute)

    def _connect(self, node: Node, mentions: list[str]) -> None:
        inputs, ports, controls = [], [], []
        is_misplaced = False
        for mention in mentions:
            if mention.startswith("^"):
                controls.append(mention[1:])
                continue
            is_misplaced |= bool(controls)
            name, port = parse_reference(mention, self._in_function)
            inputs.append(name)
            ports.append(port)
        if is_misplaced:
            message = (
                f"The control input {quoted('^' + controls[0])} comes before a data input. Move it after them all."
            )
            node.problems += (Problem(codes.INVALID_FIELD, message, Part("control")),)
        for index, control in enumerate(controls):
            if ":" in control or not control:
                controls[index] = name = control.partition(":")[0]
                message = (
                    f"A control input names a node, not one of its outputs: write {quoted('^' + (name or 'node'))}."
                )
                node.problems += (Problem(codes.INVALID_FIELD, message, Part("control", index)),)
        node.inputs, node.ports, node.controls = tuple(inputs), tuple(ports), tuple(controls)

    def _naming_problems(self, node: Node) -> tuple[Problem, ...]:
        if not node.operation.name:
            return (Problem(codes.INVALID_FIELD, "This node has no 'op'.", LABEL),)
        if not node.label:
            return (Problem(codes.INVALID_FIELD, "This node has no 'name'."),)
        if self._in_function:
            return ()
        if node.label.startswith("_"):
            reason = "names that begin with '_' are kept for nodes that TensorFlow adds"
        else:
            reason = "a name begins with a letter, a digit or '.', and goes on with those and '_', '-', '/' and '>'"
        message = f"TensorFlow refuses the name {quoted(node.label)}: {reason}."
        return (Problem(codes.INVALID_FIELD, message, LABEL, group=reason),)


def node_layout(field: Field) -> Layout:
    """An input's span is its whole string, with any `^` or port."""
    message: Message = field.value
    name = value_span(message.field("name"), field)
    mentions = [each for each in message.all("input") if isinstance(each.value, str)]
    attributes = {each.value.get("key", ""): each.span.moved(-field.start) for each in message.all("attr")}
    return Layout(
        label=name,
        operator=value_span(message.field("op"), field),
        inputs=value_spans((each for each in mentions if not each.value.startswith("^")), field),
        outputs=[name] if name else [],
        controls=value_spans((each for each in mentions if each.value.startswith("^")), field),
        attributes=attributes,
        declared=attributes.get(OUTPUT_SHAPES),
    )


def build_argument(field: Field, shape: TensorType | None) -> Node:
    """`shape` is what the function's attributes say of it."""
    argument = read_parameter(field.value)
    declared = type_named(argument.dtype).replace(shape=shape and shape.shape)
    if declared.dtype == "resource":
        # The shape that exporters give a handle is at times its variable's.
        declared = TensorType("resource")
        for content in field.value.values("handle_data")[:1]:
            declared = handle(TensorType(dtype_named(content.get("dtype", 0)) or None, _shape_in(content, "shape")))
    name = value_span(field.value.field("name"), field)
    return Node(
        Kind.INPUT,
        outputs=(argument.name,) if argument.name else (),
        label=argument.name,
        declared=(declared,),
        layout=Layout(label=name, outputs=[name] if name else []),
    )


def _shape_in(message: Message, name: str) -> Shape | None:
    return read_shape(message.child(name)) if message.field(name) else None


def build_result(source: Source, field: Field, dtypes: Mapping[str, str]) -> Node:
    """Reads an entry of `ret`. `dtypes` has the types of the function's results, by name."""
    key = field.value.get("key", "")
    node = _mention(Kind.OUTPUT, field, key, field.value.field("value"), in_function=True)
    if dtypes.get(key):
        node.declared = (type_named(dtypes[key]),)
    return node


def build_control_result(source: Source, field: Field) -> Node:
    return _mention(Kind.OUTPUT, field, field.value.get("key", ""), field.value.field("value"), is_control=True)


def build_signature_tensor(source: Source, field: Field, signature: str) -> Node:
    """Reads an input or output of a SignatureDef. Without a port, it may name a node that has no result."""
    info = field.value.child("value")
    is_output = field.name == "outputs"
    kind, is_control = Kind.OUTPUT if is_output else Kind.DECLARATION, is_output and ":" not in info.get("name", "")
    node = _mention(kind, field, field.value.get("key", ""), info.field("name"), is_control=is_control)
    node.notes = (Note("Signature", signature),)
    if node.inputs:
        node.declared = (TensorType(None, _shape_in(info, "tensor_shape")),)
    return node


def _mention(
    kind: Kind, field: Field, label: str, target: Field | None, *, in_function: bool = False, is_control: bool = False
) -> Node:
    node = Node(kind, label=label)
    node.layout = Layout(label=value_span(field.value.field("key"), field))
    if target is None or not isinstance(target.value, str) or not target.value:
        return node
    spans = value_spans([target], field)
    if is_control:
        node.controls, node.layout.controls = (target.value,), spans
    else:
        name, port = parse_reference(target.value, in_function)
        node.inputs, node.ports, node.layout.inputs, node.layout.declared = (name,), (port,), spans, spans[0]
    return node
