"""Keeps numbers from changing on their way from a text into a binary."""

from __future__ import annotations

import math
import struct
from typing import NamedTuple

from onnx import AttributeProto, ModelProto, TensorProto

from opgraph.errors import RefusalError
from opgraph.formats.onnx.dtypes import BY_NUMBER
from opgraph.formats.onnx.read.tensor_data import number_out_of_range
from opgraph.formats.onnx.roundtrip.traversal import messages_in
from opgraph.syntax.wire import FIXED32, walk
from opgraph.text.names import quoted

# The fields that list floats, each with its code for `struct`.
_TENSOR_FLOATS = {"float_data": "f", "double_data": "d"}
_ATTRIBUTE_FLOATS = ("f", "floats")


class Overflow(NamedTuple):
    """A tensor that lists a number which its type cannot hold."""

    name: str
    predicate: str
    numbers: tuple[int, ...]


def overflows_in(model: ModelProto) -> list[Overflow]:
    found = []
    for tensor in messages_in(model):
        if isinstance(tensor, TensorProto) and tensor.data_type in BY_NUMBER:
            numbers = tuple(tensor.uint64_data if tensor.data_type == TensorProto.UINT32 else tensor.int32_data)
            if tensor.data_type == TensorProto.BOOL:
                numbers = numbers or tuple(tensor.raw_data)
            if flaw := number_out_of_range(numbers, BY_NUMBER[tensor.data_type], math.prod(tensor.dims)):
                found.append(Overflow(tensor.name, flaw.predicate, numbers))
    return found


def refuse_overflows(model: ModelProto, original: list[Overflow]) -> None:
    """Those that the `original` binary has too are not the text's doing, and are built as they were."""
    known = {(overflow.predicate, overflow.numbers) for overflow in original}
    for overflow in overflows_in(model):
        if (overflow.predicate, overflow.numbers) not in known:
            subject = f"The tensor {quoted(overflow.name)}" if overflow.name else "A constant"
            raise RefusalError(f"{subject} {overflow.predicate}.")


def stored_bytes(message: TensorProto | AttributeProto, name: str) -> bytes:
    """Gives a field's floats as they are stored. Going through Python's floats would alter a signalling NaN."""
    data, number = message.SerializeToString(), message.DESCRIPTOR.fields_by_name[name].number
    return b"".join(data[record.value_start : record.end] for record in walk(data) if record.number == number)


def _with_nans_of(data: bytes, original: bytes, code: str) -> bytes:
    size = struct.calcsize(code)
    restored = bytearray(data)
    for offset in range(0, min(len(data), len(original)) - size + 1, size):
        if all(math.isnan(struct.unpack_from("<" + code, each, offset)[0]) for each in (data, original)):
            restored[offset : offset + size] = original[offset : offset + size]
    return bytes(restored)


def has_nan(tensor: TensorProto) -> bool:
    return any(map(math.isnan, (*tensor.float_data, *tensor.double_data)))


def restore_tensor_nans(tensor: TensorProto, original: TensorProto) -> None:
    """The text writes every NaN as `nan`. One that stands where the original has one gets back its sign and payload."""
    if tensor.data_type != original.data_type or not has_nan(tensor):
        return
    name = "float_data" if tensor.float_data else "double_data"
    stored = original.raw_data or stored_bytes(original, name)
    tensor.raw_data = _with_nans_of(stored_bytes(tensor, name), stored, _TENSOR_FLOATS[name])
    tensor.ClearField(name)


def restore_attribute_nans(attribute: AttributeProto, original: AttributeProto) -> None:
    """Does the same for an attribute that holds a float or a list of them."""
    if not any(map(math.isnan, (attribute.f, *attribute.floats))):
        return
    for name in _ATTRIBUTE_FLOATS:
        data = _with_nans_of(stored_bytes(attribute, name), stored_bytes(original, name), "f")
        tag = bytes([attribute.DESCRIPTOR.fields_by_name[name].number << 3 | FIXED32])
        attribute.ClearField(name)
        attribute.MergeFromString(b"".join(tag + data[offset : offset + 4] for offset in range(0, len(data), 4)))
