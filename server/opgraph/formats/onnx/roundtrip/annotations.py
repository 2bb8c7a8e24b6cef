"""Fields that the textual syntax has no place for. They stay in the original, and are copied back by name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, ValueInfoProto

from opgraph.formats.onnx.dtypes import BY_NUMBER
from opgraph.formats.onnx.roundtrip.literals import tensor_data_text, type_text
from opgraph.formats.onnx.roundtrip.numbers import restore_attribute_nans, restore_tensor_nans
from opgraph.formats.onnx.roundtrip.strings import set_strings
from opgraph.formats.onnx.roundtrip.traversal import Block, messages_in

_PROSE = ("doc_string", "metadata_props")
_UNWRITTEN = {
    "ModelProto": ("training_info", "configuration"),
    "GraphProto": (*_PROSE, "quantization_annotation"),
    "FunctionProto": ("metadata_props",),
    "NodeProto": (*_PROSE, "device_configurations"),
    "ValueInfoProto": _PROSE,
    "TensorProto": _PROSE,
    "AttributeProto": ("doc_string",),
    "TypeProto": ("denotation",),
    "Dimension": ("denotation",),
}


def strip_annotations(model: ModelProto) -> Counter[str]:
    """Gives how many messages had each field."""
    counts: Counter[str] = Counter()
    for message in messages_in(model):
        for name in _UNWRITTEN.get(message.DESCRIPTOR.name, ()):
            if getattr(message, name):
                counts[name] += 1
                message.ClearField(name)
        if isinstance(message, ValueInfoProto) and message.type.WhichOneof("value") and not type_text(message.type):
            counts["type"] += 1
            message.ClearField("type")
    return counts


def discard_unknown_fields(model: ModelProto) -> int:
    """Gives the number of bytes that they took."""
    size = model.ByteSize()
    model.DiscardUnknownFields()
    return size - model.ByteSize()


def list_counts(counts: Counter[str]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in sorted(counts.items()) if count)


def restore_annotations(model: ModelProto, original: ModelProto) -> None:
    _copy(model, original)
    _restore_block(model.graph, original.graph)
    for function, twin in _pairs(model.functions, original.functions, lambda f: [(f.domain, f.name, f.overload)]):
        _restore_block(function, twin)


def _pairs(new: Iterable[Any], old: Iterable[Any], keys: Callable[[Any], list[Hashable]]) -> Iterator[tuple[Any, Any]]:
    """Pairs each new message with the old one that has the first of its keys. Keys that several have are unused."""
    known: dict[Hashable, Any] = {}
    for message in old:
        for key in set(keys(message)):
            known[key] = None if key in known else message
    for message in new:
        twin = next((known[key] for key in keys(message) if known.get(key) is not None), None)
        if twin is not None:
            yield message, twin


def _by_name(message: Any) -> list[Hashable]:
    return [message.name]


def _tensor_keys(tensor: TensorProto) -> list[Hashable]:
    """A tensor with a NaN is known by its data too, so that the NaN keeps its payload when the tensor is renamed."""
    data = tensor_data_text(tensor) if tensor.data_type in BY_NUMBER else None
    return [tensor.name, (tensor.data_type, data)] if data and "nan" in data else [tensor.name]


def _node_keys(node: NodeProto) -> list[Hashable]:
    """A node that was renamed is still known by its outputs, and one whose outputs were by its name."""
    keys = [("name", node.name), *(("output", name) for name in node.output)]
    return [*(key for key in keys if key[1]), (node.op_type, tuple(node.input))]


def _copy(message: Any, original: Any) -> None:
    for name in _UNWRITTEN[message.DESCRIPTOR.name]:
        if value := getattr(original, name):
            if isinstance(value, str | bytes):
                set_strings(message, name, [value])
            else:
                getattr(message, name).extend(value)


def _restore_block(block: Block, original: Block) -> None:
    _copy(block, original)
    values = [(block.value_info, original.value_info)]
    if isinstance(block, GraphProto) and isinstance(original, GraphProto):
        values += [(block.input, original.input), (block.output, original.output)]
        for tensor, twin in _pairs(block.initializer, original.initializer, _tensor_keys):
            _restore_tensor(tensor, twin)
    elif isinstance(block, FunctionProto) and isinstance(original, FunctionProto):
        _restore_attributes(block.attribute_proto, original.attribute_proto)
    for new, old in values:
        for value, twin in _pairs(new, old, _by_name):
            _copy(value, twin)
            _restore_type(value.type, twin.type)
    for node, twin in _pairs(block.node, original.node, _node_keys):
        _copy(node, twin)
        _restore_attributes(node.attribute, twin.attribute)


def _restore_attributes(attributes: Iterable[Any], originals: Iterable[Any]) -> None:
    for attribute, twin in _pairs(attributes, originals, _by_name):
        if attribute == twin:
            continue
        _copy(attribute, twin)
        restore_attribute_nans(attribute, twin)
        if attribute.HasField("g"):
            _restore_block(attribute.g, twin.g)
        elif attribute.HasField("t"):
            _restore_tensor(attribute.t, twin.t)
        elif attribute.HasField("tp"):
            _restore_type(attribute.tp, twin.tp)


def _restore_type(type_: TypeProto, original: TypeProto) -> None:
    if original.WhichOneof("value") and type_text(type_) == type_text(original):
        type_.CopyFrom(original)


def _restore_tensor(tensor: TensorProto, original: TensorProto) -> None:
    """A tensor that reads the same gets back its very bytes, in the field that they were in."""
    alike = tensor.data_type == original.data_type and tensor.data_type in BY_NUMBER and tensor.dims == original.dims
    if tensor == original:
        return
    if alike and not original.string_data and tensor_data_text(tensor) == tensor_data_text(original):
        name = tensor.name
        tensor.CopyFrom(original)
        if name and name != original.name:
            set_strings(tensor, "name", [name])
    else:
        _copy(tensor, original)
        restore_tensor_nans(tensor, original)
