"""CNTK's `Dictionary` message as Python values. Arrays are stepped over, so weights stay on disk."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from opgraph import limits
from opgraph.graph.tensors.decoding import decode_small
from opgraph.graph.tensors.dtypes import DTYPES, DType
from opgraph.graph.tensors.references import InFile, TensorData
from opgraph.syntax.wire import (
    DELIMITED,
    FIXED32,
    FIXED64,
    VARINT,
    Data,
    Record,
    WireError,
    read_record,
    read_varint,
    signed,
    walk,
)


class Sizes(NamedTuple):
    """An `NDShape`, in stored order."""

    dims: tuple[int, ...]


class Axis(NamedTuple):
    number: int
    name: str


class Array(NamedTuple):
    only_element: float | None = None
    data: TensorData | None = None


Dictionary: TypeAlias = "dict[str, Stored]"
Stored: TypeAlias = "int | float | str | Sizes | Axis | Array | list[Stored] | Dictionary | None"

_BOOL, _INT, _SIZE, _FLOAT, _DOUBLE, _STRING, _SHAPE, _AXIS, _VECTOR, _DICTIONARY, _ARRAY = range(3, 14)
# The fields of an array that hold its elements. CNTK stores float16 as float32.
_ELEMENT_FIELDS = {4: DTYPES["float32"], 5: DTYPES["float64"]}


def read_dictionary(data: Data, start: int, end: int, depth: int = 0) -> Dictionary:
    """Raises WireError."""
    entries: Dictionary = {}
    for entry in walk(data, start, end):
        if entry.number == 2 and entry.wire_type == DELIMITED:
            key, value = "", None
            for part in walk(data, entry.value_start, entry.end):
                if part.number == 1:
                    key = _text(data, part)
                elif part.number == 2:
                    value = _value(data, part, depth + 1)
            entries[key] = value
    return entries


def _parts(data: Data, record: Record) -> list[Record]:
    return list(walk(data, record.value_start, record.end)) if record.wire_type == DELIMITED else []


def _text(data: Data, record: Record) -> str:
    return data[record.value_start : record.end].decode(errors="surrogateescape")


def _value(data: Data, record: Record, depth: int) -> Stored:
    if depth > limits.NESTING:
        raise WireError(f"values are nested more than {limits.NESTING} deep", record.start, too_deep=True)
    parts = _parts(data, record)
    payload = next((part for part in parts if part.number >= _BOOL), None)
    if payload is None:
        return None
    number, wire_type = payload.number, payload.wire_type
    if wire_type == VARINT:
        return signed(payload.value)
    if wire_type in (FIXED32, FIXED64):
        return _float(data, payload, DTYPES["float32" if wire_type == FIXED32 else "float64"])
    if number == _STRING:
        return _text(data, payload)
    if number == _VECTOR:
        return [_value(data, item, depth + 1) for item in _parts(data, payload)]
    if number == _DICTIONARY:
        return read_dictionary(data, payload.value_start, payload.end, depth)
    if number == _SHAPE:
        return _sizes(data, payload)
    if number == _AXIS:
        fields = {part.number: part for part in _parts(data, payload)}
        return Axis(signed(fields[1].value) if 1 in fields else 0, _text(data, fields[2]) if 2 in fields else "")
    return _array(data, payload) if number == _ARRAY else None


def _sizes(data: Data, record: Record) -> Sizes:
    dims = []
    for part in _parts(data, record):
        position = part.value_start
        while position < part.end:
            dim, position = read_varint(data, position, part.end)
            dims.append(signed(dim))
            if len(dims) > limits.RANK:
                raise WireError(f"a shape has more than {limits.RANK} axes", record.start)
    return Sizes(tuple(dims))


def _float(data: Data, record: Record, dtype: DType) -> float:
    (value,) = decode_small(data[record.value_start : record.end], dtype) or ()
    return value


def _array(data: Data, record: Record) -> Array:
    for part in _parts(data, record):
        dtype = _ELEMENT_FIELDS.get(part.number)
        if dtype is None or part.wire_type != DELIMITED or not part.value:
            continue
        # CNTK writes the elements as one packed field. Damage among them does not keep the graph from being read.
        try:
            packed = read_record(data, part.value_start, part.end)
        except WireError:
            continue
        count, odd_bytes = divmod(packed.value, dtype.byte_count(1))
        if packed.wire_type == DELIMITED and packed.end == part.end and not odd_bytes:
            only_element = _float(data, packed, dtype) if count == 1 else None
            return Array(only_element, TensorData(dtype, count, InFile(packed.value_start, packed.end)))
    return Array()
