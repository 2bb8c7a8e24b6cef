"""Takes tensors' bytes out of a serialised model, and puts them back, at the level of the wire format."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import BinaryIO, TypeAlias

from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto

from opgraph import limits
from opgraph.errors import RefusalError
from opgraph.formats.onnx.read.tensor_data import ENCODING, PROTOBUF
from opgraph.formats.onnx.roundtrip.strings import text_of
from opgraph.formats.onnx.roundtrip.traversal import messages_in
from opgraph.graph.tensors.sources import ByteRange
from opgraph.syntax.descriptors import load_schemas
from opgraph.syntax.file_bytes import FileBytes
from opgraph.syntax.schema import MessageType
from opgraph.syntax.wire import DELIMITED, Data, Record, WireError, delimited_header, walk

Piece: TypeAlias = bytes | ByteRange

_LARGEST_INLINE = 8 * limits.TRACKED_ELEMENTS
# Other tools can load numbers written in the text, but not a `protobuf` reference, so those wait for larger tensors.
_LARGEST_INLINE_ENCODED = 2**16
_DATA_FIELDS = frozenset({4, 5, 6, 7, 9, 10, 11})
_RAW_DATA = TensorProto.RAW_DATA_FIELD_NUMBER
# Packed floats are laid out as raw data is.
_RAW_LIKE = {4: (TensorProto.FLOAT, TensorProto.COMPLEX64), 10: (TensorProto.DOUBLE, TensorProto.COMPLEX128)}


def size_of(pieces: list[Piece]) -> int:
    return sum(len(piece) if isinstance(piece, bytes) else piece.length for piece in pieces)


def _delimited(number: int, pieces: list[Piece]) -> list[Piece]:
    return [delimited_header(number, size_of(pieces)), *pieces]


def _rewrite(data: Data, wanted: Callable[[Record], bool], tensor: Callable[[Record], list[Piece]]) -> list[Piece]:
    """Gives the model, with each tensor replaced that is `wanted` and lies within messages that are."""

    def message(schema: MessageType, start: int, end: int, depth: int) -> list[Piece]:
        if depth > limits.NESTING:
            raise WireError("messages are nested too deep", start)
        pieces: list[Piece] = []
        for record in walk(data, start, end):
            spec = schema.by_number.get(record.number)
            if record.wire_type != DELIMITED or spec is None or spec.message is None or not wanted(record):
                continue
            if spec.message is schemas["onnx.TensorProto"]:
                inner = tensor(record)
            else:
                inner = message(spec.message, record.value_start, record.end, depth + 1)
            pieces += [data[start : record.start], *_delimited(record.number, inner)]
            start = record.end
        return [*pieces, data[start:end]]

    schemas = load_schemas("onnx.binpb")
    return message(schemas["onnx.ModelProto"], 0, len(data), 0)


def load_without_weights(file: BinaryIO, location: str) -> ModelProto:
    """Large tensors become references to their bytes in the file, under the name `location`."""
    data = FileBytes(file)
    if not data:
        raise RefusalError("The model's file is empty.")
    try:
        pieces = _rewrite(data, lambda record: record.value > _LARGEST_INLINE, lambda r: _refer(data, r, location))
        return ModelProto.FromString(b"".join(piece for piece in pieces if isinstance(piece, bytes)))
    except (WireError, DecodeError) as error:
        raise RefusalError(f"The model is damaged or incomplete: {error}.") from None


def _refer(data: Data, tensor: Record, location: str) -> list[Piece]:
    first = last = None
    others: list[Record] = []
    for record in walk(data, tensor.value_start, tensor.end):
        if record.number in _DATA_FIELDS:
            first, last = first or record, record
        else:
            others.append(record)
    proto = TensorProto.FromString(b"".join(data[record.start : record.end] for record in others))
    interleaved = first and last and any(first.start < record.start < last.start for record in others)
    if first and last and not interleaved and proto.data_location != TensorProto.EXTERNAL:
        raw = first.number == _RAW_DATA or proto.data_type in _RAW_LIKE.get(first.number, ())
        if first is last and first.wire_type == DELIMITED and raw:
            if first.value > _LARGEST_INLINE:
                set_reference(proto, location, first.value_start, first.value)
                return [proto.SerializeToString()]
        elif last.end - first.start > _LARGEST_INLINE_ENCODED:
            set_reference(proto, location, first.start, last.end - first.start)
            proto.external_data.add(key=ENCODING, value=PROTOBUF)
            return [proto.SerializeToString()]
    return [data[tensor.value_start : tensor.end]]


def reference_of(tensor: TensorProto) -> dict[str, str]:
    return {text_of(entry.key): text_of(entry.value) for entry in tensor.external_data}


def encoded_tensors(model: ModelProto) -> Iterator[TensorProto]:
    for message in messages_in(model):
        if isinstance(message, TensorProto) and reference_of(message).get(ENCODING) == PROTOBUF:
            yield message


def data_locations(model: ModelProto, besides: str) -> list[str]:
    """Gives the files that the tensors refer to, in a fixed order."""
    tensors = (message for message in messages_in(model) if isinstance(message, TensorProto))
    external = (tensor for tensor in tensors if tensor.data_location == TensorProto.EXTERNAL)
    return sorted({reference_of(tensor).get("location", "") for tensor in external} - {besides})


def set_reference(tensor: TensorProto, location: str, offset: int, length: int) -> None:
    del tensor.external_data[:]
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in (("location", location), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))


def with_weights(serialised: bytes, find: Callable[[TensorProto], ByteRange | None]) -> list[Piece]:
    """Gives the model with the bytes that `find` gives in place of each external tensor's reference."""

    def inline(record: Record) -> list[Piece]:
        tensor = TensorProto.FromString(serialised[record.value_start : record.end])
        byte_range = find(tensor) if tensor.data_location == TensorProto.EXTERNAL else None
        if byte_range is None:
            return [serialised[record.value_start : record.end]]
        data = [byte_range] if ENCODING in reference_of(tensor) else _delimited(_RAW_DATA, [byte_range])
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
        return [tensor.SerializeToString(), *data]

    return _rewrite(
        serialised, lambda record: serialised.find(b"location", record.value_start, record.end) >= 0, inline
    )
