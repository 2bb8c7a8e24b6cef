"""CNTK's `Dictionary` message as Python values. Arrays are stepped over, so weights stay on disk."""

from __future__ import annotations

import struct
from typing import NamedTuple, TypeAlias

from opgraph import limits
from opgraph.syntax.wire import DELIMITED, FIXED32, FIXED64, VARINT, Data, Record, WireError, read_varint, signed, walk


class Sizes(NamedTuple):
    """An `NDShape`, in stored order."""

    dims: tuple[int, ...]


class Axis(NamedTuple):
    number: int
    name: str


class Array(NamedTuple):
    only_element: float | None


Dictionary: TypeAlias = "dict[str, Stored]"
Stored: TypeAlias = "int | float | str | Sizes | Axis | Array | list[Stored] | Dictionary | None"

_BOOL, _INT, _SIZE, _FLOAT, _DOUBLE, _STRING, _SHAPE, _AXIS, _VECTOR, _DICTIONARY, _ARRAY = range(3, 14)
_ELEMENT_FORMATS = {4: "<f", 5: "<d"}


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
        return float(struct.unpack("<f" if wire_type == FIXED32 else "<d", data[payload.value_start : payload.end])[0])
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


def _array(data: Data, record: Record) -> Array:
    for part in _parts(data, record):
        code = _ELEMENT_FORMATS.get(part.number)
        # One element comes after a tag and a length.
        if code and part.wire_type == DELIMITED and part.value == 2 + struct.calcsize(code):
            return Array(struct.unpack(code, data[part.value_start + 2 : part.end])[0])
    return Array(None)
