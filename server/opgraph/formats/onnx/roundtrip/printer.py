"""A ModelProto as text, one value or node a line. onnx's own printer loses data and puts all weights on one line."""

from __future__ import annotations

from collections.abc import Iterable

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto

from opgraph.formats.base.listing.literals import imports, name, number, string, string_pairs
from opgraph.formats.onnx.roundtrip.literals import tensor_data_text, tensor_type_text, type_text
from opgraph.graph.operations import qualified_name

_STEP = "  "


def model_text(model: ModelProto) -> str:
    """The model must have been through `disguise`."""
    fields = {"ir_version": str(model.ir_version)} if model.HasField("ir_version") else {}
    fields |= _header_fields(model, ("producer_name", "producer_version", "domain", "doc_string"))
    if model.HasField("model_version"):
        fields["model_version"] = str(model.model_version)
    if model.metadata_props:
        fields["metadata_props"] = string_pairs((entry.key, entry.value) for entry in model.metadata_props)
    return "\n\n".join([_header(fields) + _graph(model.graph, ""), *map(_function, model.functions)]) + "\n"


def _header_fields(owner: ModelProto | FunctionProto, strings: tuple[str, ...]) -> dict[str, str]:
    fields = {"opset_import": imports((entry.domain, entry.version) for entry in owner.opset_import)}
    return fields | {key: string(getattr(owner, key)) for key in strings if owner.HasField(key)}


def _header(fields: dict[str, str]) -> str:
    return _lines("<", [f"{key}: {value}" for key, value in fields.items()], ">", "") + "\n"


def _lines(opener: str, items: list[str], closer: str, indent: str, separator: str = ",") -> str:
    if not items:
        return opener + closer
    inner = f"\n{indent}{_STEP}"
    return f"{opener}{inner}{(separator + inner).join(items)}\n{indent}{closer}"


def _block(inputs: list[str], outputs: list[str], others: list[str], nodes: Iterable[NodeProto], indent: str) -> str:
    signature = f" {_lines('(', inputs, ')', indent)} => {_lines('(', outputs, ')', indent)}"
    declarations = f"\n{indent}{_lines('<', others, '>', indent)}\n{indent}" if others else " "
    return signature + declarations + _lines("{", [node_text(node, indent + _STEP) for node in nodes], "}", indent, "")


def _graph(graph: GraphProto, indent: str) -> str:
    inputs, outputs, infos = ([*map(value_text, values)] for values in (graph.input, graph.output, graph.value_info))
    weights = [*map(weight_text, graph.initializer)]
    return name(graph.name) + _block(inputs, outputs, weights + infos, graph.node, indent)


def _function(function: FunctionProto) -> str:
    parameters = [*map(name, function.attribute), *(_attribute(each, "") for each in function.attribute_proto)]
    inputs, outputs = [*map(name, function.input)], [*map(name, function.output)]
    return (
        _header(_header_fields(function, ("domain", "overload", "doc_string")))
        + name(function.name)
        + (f" <{', '.join(parameters)}>" if parameters else "")
        + _block(inputs, outputs, [*map(value_text, function.value_info)], function.node, "")
    )


def weight_text(tensor: TensorProto) -> str:
    return f"{tensor_type_text(tensor)} {name(tensor.name)} = {tensor_data_text(tensor)}"


def value_text(value: ValueInfoProto) -> str:
    type_ = type_text(value.type)
    return f"{type_} {name(value.name)}" if type_ else name(value.name)


def node_text(node: NodeProto, indent: str) -> str:
    label = f"[{name(node.name)}] " if node.name else ""
    outputs = ", ".join(map(name, node.output)) + " " if node.output else ""
    head = f"{label}{outputs}= {qualified_name(node.domain, node.op_type, node.overload)}"
    inputs = f"({', '.join(map(name, node.input))})"
    attributes = [_attribute(attribute, indent + _STEP) for attribute in node.attribute]
    if any(attribute.HasField("g") for attribute in node.attribute):
        return f"{head} {inputs} {_lines('<', attributes, '>', indent)}"
    return f"{head} <{', '.join(attributes)}> {inputs}" if attributes else f"{head} {inputs}"


def _attribute(attribute: AttributeProto, indent: str) -> str:
    kind = AttributeProto.AttributeType.Name(attribute.type).lower()
    value = f"@{name(attribute.ref_attr_name)}" if attribute.ref_attr_name else _attribute_value(attribute, indent)
    evident = attribute.type == AttributeProto.UNDEFINED or (not attribute.ref_attr_name and value != "[]")
    return f"{attribute.name} = {value}" if evident and kind != "graph" else f"{attribute.name}: {kind} = {value}"


def _attribute_value(attribute: AttributeProto, indent: str) -> str | None:
    match attribute.type:
        case AttributeProto.INT:
            return str(attribute.i)
        case AttributeProto.FLOAT:
            return number(attribute.f)
        case AttributeProto.STRING:
            return string(attribute.s.decode())
        case AttributeProto.TENSOR:
            return _tensor(attribute.t)
        case AttributeProto.GRAPH:
            return _graph(attribute.g, indent)
        case AttributeProto.TYPE_PROTO:
            return type_text(attribute.tp)
    numbers = map(number, [*attribute.ints, *attribute.floats])
    return "[" + ", ".join([*numbers, *(string(item.decode()) for item in attribute.strings)]) + "]"


def _tensor(tensor: TensorProto) -> str:
    joint = " = " if tensor.data_location == TensorProto.EXTERNAL else " "
    return f"{tensor_type_text(tensor)}{joint}{tensor_data_text(tensor)}"
