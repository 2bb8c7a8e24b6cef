"""What the textual syntax cannot say gets a stand-in, which `build` exchanges for the original again.

Saved texts hold these stand-ins, so changing how they are made needs a new version in `stamp`.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from onnx import AttributeProto, GraphProto, ModelProto, SparseTensorProto, TensorProto

from opgraph.errors import RefusalError
from opgraph.formats.onnx.dtypes import BY_NUMBER
from opgraph.formats.onnx.read.tensor_data import ENCODING
from opgraph.formats.onnx.read.textual.tokens import WORD
from opgraph.formats.onnx.read.textual.types import TYPE_WORD
from opgraph.formats.onnx.roundtrip.literals import tensor_data_text, type_text
from opgraph.formats.onnx.roundtrip.numbers import Overflow, overflows_in, refuse_overflows
from opgraph.formats.onnx.roundtrip.payloads import reference_of, set_reference
from opgraph.formats.onnx.roundtrip.strings import bytes_of, set_strings, text_of
from opgraph.formats.onnx.roundtrip.traversal import attributes_of, blocks, messages_in
from opgraph.text.names import printable, quoted

_MARK = "__opgraph_"
STAND_IN = re.compile(rf"{_MARK}(?:[0-9a-f]{{12}}|(?:tensor|attribute)_[0-9]++)")
_LONGEST_STRING = 2**16
_WORD = re.compile(WORD)
_DOMAIN = re.compile(rf"(?:{WORD}(?>\.{WORD})*+)?")
_OVERLOAD = re.compile(rf"(?:{WORD})?")
# In an attribute, onnx's parser takes these for the start of a type or a number.
_BODY_NAME = re.compile(rf"(?!{TYPE_WORD}|(?i:infinity|inf|nan)(?![A-Za-z0-9])){WORD}")
_UNQUOTABLE = {
    "onnx.NodeProto.op_type": _WORD, "onnx.FunctionProto.name": _WORD, "onnx.FunctionProto.attribute": _WORD,
    "onnx.AttributeProto.name": _WORD, "onnx.AttributeProto.ref_attr_name": _WORD,
    "onnx.NodeProto.domain": _DOMAIN, "onnx.FunctionProto.domain": _DOMAIN, "onnx.OperatorSetIdProto.domain": _DOMAIN,
    "onnx.NodeProto.overload": _OVERLOAD, "onnx.FunctionProto.overload": _OVERLOAD,
}  # fmt: skip
_PAYLOADS = {
    AttributeProto.INT: "i", AttributeProto.FLOAT: "f", AttributeProto.STRING: "s", AttributeProto.TENSOR: "t",
    AttributeProto.GRAPH: "g", AttributeProto.TYPE_PROTO: "tp",
    AttributeProto.INTS: "ints", AttributeProto.FLOATS: "floats", AttributeProto.STRINGS: "strings",
}  # fmt: skip
_NO_PAYLOAD = ("name", "type", "doc_string")

AnyMessage = TypeVar("AnyMessage", bound=Message)


def copy_of(message: AnyMessage) -> AnyMessage:
    copy = type(message)()
    copy.CopyFrom(message)
    return copy


@dataclass(slots=True)
class Originals:
    """What each stand-in stands for."""

    strings: dict[str, bytes] = field(default_factory=dict)
    tensors: dict[str, TensorProto | SparseTensorProto] = field(default_factory=dict)
    attributes: dict[str, AttributeProto] = field(default_factory=dict)
    overflows: list[Overflow] = field(default_factory=list)
    """The original's tensors with numbers out of range, which the text may keep."""

    def string_for(self, original: bytes) -> str:
        hint = re.sub(rb"\W+", b"_", original[:40]).decode().lstrip("_0123456789")
        if hint and not _BODY_NAME.fullmatch(hint):
            hint = f"_{hint}"
        stand_in = f"{hint}{_MARK}{hashlib.sha256(original).hexdigest()[:12]}"
        self.strings[stand_in] = original
        return stand_in

    def tensor_for(self, original: TensorProto | SparseTensorProto, location: str) -> TensorProto:
        dense = original.values if isinstance(original, SparseTensorProto) else original
        data_type = dense.data_type if dense.data_type in BY_NUMBER else TensorProto.FLOAT
        stand_in, key = TensorProto(name=dense.name, dims=original.dims, data_type=data_type), len(self.tensors)
        set_reference(stand_in, location, 0, 0)
        stand_in.external_data.add(key=ENCODING, value=f"{_MARK}tensor_{key}")
        self.tensors[f"{_MARK}tensor_{key}"] = copy_of(original)
        return stand_in


def disguise(model: ModelProto, location: str) -> Originals:
    """Changes the model into one that the text can carry. `location` is the name of its file."""
    originals = Originals(overflows=overflows_in(model))

    def decodable(field: FieldDescriptor, value: bytes) -> bytes:
        is_sound = field.type == field.TYPE_BYTES or value.decode(errors="replace").encode() == value
        return value if is_sound else originals.string_for(value).encode()

    # Nothing below could copy a name that is not UTF-8.
    _replace_strings(model, decodable)
    for block in blocks(model):
        # A name that is absent needs a stand-in as an empty one does.
        block.name = block.name
        for node in block.node:
            node.op_type = node.op_type
        for attribute in attributes_of(block):
            attribute.name = attribute.name
            _disguise_attribute(attribute, originals, location)
        if isinstance(block, GraphProto):
            for tensor in block.initializer:
                _disguise_tensor(tensor, originals, location)
            block.initializer.extend(originals.tensor_for(sparse, location) for sparse in block.sparse_initializer)
            del block.sparse_initializer[:]
            if block is not model.graph and not _BODY_NAME.fullmatch(block.name):
                block.name = originals.string_for(block.name.encode())

    def carriable(field: FieldDescriptor, value: bytes) -> bytes:
        text, form = text_of(value), _UNQUOTABLE.get(field.full_name)
        fits = form.fullmatch(text) if form else len(text) <= _LONGEST_STRING and printable(text) == text
        return value if fits else originals.string_for(value).encode()

    _replace_strings(model, carriable)
    return originals


def _disguise_tensor(tensor: TensorProto, originals: Originals, location: str) -> None:
    if tensor.data_type not in BY_NUMBER or tensor.HasField("segment") or tensor_data_text(tensor) is None:
        tensor.CopyFrom(originals.tensor_for(tensor, location))


def _disguise_attribute(attribute: AttributeProto, originals: Originals, location: str) -> None:
    payloads = [field.name for field, _ in attribute.ListFields() if field.name not in _NO_PAYLOAD]
    if payloads == ["ref_attr_name"] and attribute.ref_attr_name:
        return
    if payloads == ["sparse_tensor"] and attribute.name == "sparse_value":
        dense = originals.tensor_for(attribute.sparse_tensor, location)
        attribute.CopyFrom(AttributeProto(name="value", type=AttributeProto.TENSOR, t=dense))
        return
    payload = _PAYLOADS.get(attribute.type)
    sound = payloads == [payload] or (not payloads and payload not in (None, "t", "g", "tp"))
    if not sound or (payload == "tp" and type_text(attribute.tp) is None):
        key = f"{_MARK}attribute_{len(originals.attributes)}"
        originals.attributes[key] = copy_of(attribute)
        attribute.CopyFrom(AttributeProto(name=attribute.name, type=attribute.type, ref_attr_name=key))
    elif payload == "t":
        _disguise_tensor(attribute.t, originals, location)


def _replace_strings(model: ModelProto, replace: Callable[[FieldDescriptor, bytes], bytes]) -> None:
    for message in messages_in(model):
        for field_, value in message.ListFields():
            if field_.type not in (field_.TYPE_STRING, field_.TYPE_BYTES) or field_.name == "raw_data":
                continue
            old = [bytes_of(item) for item in (value if field_.is_repeated else [value])]
            new = [replace(field_, item) for item in old]
            if new != old:
                set_strings(message, field_.name, new)


def undisguise(model: ModelProto, originals: Originals) -> None:
    def original(field: FieldDescriptor, value: bytes) -> bytes:
        return originals.strings.get(text_of(value), value)

    for block in blocks(model):
        for attribute in attributes_of(block):
            _restore_attribute(attribute, originals)
        if isinstance(block, GraphProto):
            for index in reversed(range(len(block.initializer))):
                if sparse := _restore_tensor(block.initializer[index], originals):
                    block.sparse_initializer.insert(0, sparse)
                    del block.initializer[index]
    for message in messages_in(model):
        if isinstance(message, TensorProto | AttributeProto):
            _refuse_unknown(message)
    refuse_overflows(model, originals.overflows)
    _replace_strings(model, original)


def _restore_attribute(attribute: AttributeProto, originals: Originals) -> None:
    if original := originals.attributes.get(attribute.ref_attr_name):
        name = attribute.name
        attribute.CopyFrom(original)
        attribute.name = name
    elif attribute.HasField("t") and (sparse := _restore_tensor(attribute.t, originals)):
        attribute.CopyFrom(AttributeProto(name="sparse_value", type=AttributeProto.SPARSE_TENSOR, sparse_tensor=sparse))


def _restore_tensor(tensor: TensorProto, originals: Originals) -> SparseTensorProto | None:
    """A sparse tensor belongs elsewhere, so it is returned."""
    original = originals.tensors.get(reference_of(tensor).get(ENCODING, ""))
    if original is None:
        return None
    restored, name = copy_of(original), tensor.name
    dense = restored.values if isinstance(restored, SparseTensorProto) else restored
    if restored.dims != tensor.dims or (dense.data_type in BY_NUMBER and dense.data_type != tensor.data_type):
        raise RefusalError(f"The tensor {quoted(name)} stands for one in the original, so its type cannot be changed.")
    if name:
        dense.name = name
    if isinstance(restored, SparseTensorProto):
        return restored
    tensor.CopyFrom(restored)
    return None


def _refuse_unknown(message: TensorProto | AttributeProto) -> None:
    key = message.ref_attr_name if isinstance(message, AttributeProto) else reference_of(message).get(ENCODING, "")
    if key.startswith((f"{_MARK}tensor_", f"{_MARK}attribute_")):
        raise RefusalError(f"The original has nothing that {quoted(key)} stands for.")
