"""Protobuf's wire format. Large payloads are located and never touched, so a large file stays on disk.

Bytes of a string that are not UTF-8 become lone surrogates, as in Python's file names, so that names stay distinct.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from opgraph import limits
from opgraph.syntax.file_bytes import FileBytes
from opgraph.syntax.schema import FieldType, MessageType
from opgraph.syntax.tree import Field, Message, Skipped
from opgraph.text.names import counted

Data: TypeAlias = bytes | FileBytes
_Known: TypeAlias = dict[tuple[FieldType, bytes], Message]

VARINT, FIXED64, DELIMITED, GROUP, _END_GROUP, FIXED32 = range(6)
_FIXED_SIZES = {FIXED64: 8, FIXED32: 4}
_FIXED_FORMATS = {"float": "f", "double": "d", "fixed32": "I", "sfixed32": "i", "fixed64": "Q", "sfixed64": "q"}
_WIRE_TYPES = {"message": DELIMITED, "string": DELIMITED, "bytes": DELIMITED} | {
    kind: FIXED32 if code in "fIi" else FIXED64 for kind, code in _FIXED_FORMATS.items()
}
# Room for the most elements that a tensor keeps, at the widest.
LARGE_PAYLOAD = 16 * limits.TRACKED_ELEMENTS
_HUGE_STRING = 2**20
_RUN_CHUNK_BYTES = 2**20
_MOST_STEPS_SHOWN = 6
_DEEPEST_GROUP = 8
_LONGEST_SHARED = 256
_LONG_RUN = 2 * limits.TRACKED_ELEMENTS


class WireError(Exception):
    def __init__(self, problem: str, offset: int, *, truncated: bool = False, too_deep: bool = False) -> None:
        super().__init__(f"{problem} at byte {offset:,}")
        self.offset = offset
        self.truncated = truncated
        """The data ends before a field does."""
        self.too_deep = too_deep
        self.partial = Message([])
        """What `decode` had read."""

    def place(self) -> str:
        """Gives the fields that `decode` was inside, such as `graph.node[12]`, or empty at the top."""
        steps, message = [], self.partial
        while message.fields and message.schema is not None:
            last = message.fields[-1]
            if type(last.value) is not Message or last.end <= self.offset:
                break
            is_repeated = message.schema.by_name[last.name].repeated
            steps.append(f"{last.name}[{len(message.all(last.name)) - 1}]" if is_repeated else last.name)
            message = last.value
        return ".".join(steps[:_MOST_STEPS_SHOWN])


class Record(NamedTuple):
    number: int
    wire_type: int
    value: int
    """A varint, unsigned; for the other types, the payload's length."""
    start: int
    value_start: int
    end: int


def read_varint(data: Data, position: int, end: int) -> tuple[int, int]:
    """Gives the unsigned value, and the offset after it."""
    value = 0
    for index in range(position, min(position + 10, end)):
        byte = data[index]
        value |= (byte & 0x7F) << 7 * (index - position)
        if byte < 0x80:
            return value & 0xFFFF_FFFF_FFFF_FFFF, index + 1
    raise WireError("a number has no end", position, truncated=position + 10 > end == len(data))


def write_varint(number: int) -> bytes:
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def delimited_header(number: int, length: int) -> bytes:
    """Gives what comes before the payload of a string or a message."""
    return write_varint(number << 3 | DELIMITED) + write_varint(length)


def signed(value: int) -> int:
    """Reads a varint as an int32 or int64."""
    return value - (1 << 64) if value >> 63 else value


def read_record(data: Data, start: int, end: int, depth: int = 0) -> Record:
    """Reads one field's header. Its `end` is what the field claims, which may be beyond the data."""
    tag, position = data[start], start + 1
    if tag > 0x7F:
        tag, position = read_varint(data, start, end)
    wire_type = tag & 7
    if not 8 <= tag < 1 << 32 or wire_type not in (VARINT, DELIMITED, FIXED32, FIXED64):
        if 8 <= tag < 1 << 32 and wire_type == GROUP and depth < _DEEPEST_GROUP:
            return _read_group(data, tag >> 3, start, position, end, depth)
        raise WireError("no field can begin", start)
    if wire_type in _FIXED_SIZES:
        size = _FIXED_SIZES[wire_type]
        return Record(tag >> 3, wire_type, size, start, position, position + size)
    value, after = data[position] if position < end else 0x80, position + 1
    if value > 0x7F:
        value, after = read_varint(data, position, end)
    if wire_type == VARINT:
        return Record(tag >> 3, VARINT, value, start, position, after)
    return Record(tag >> 3, DELIMITED, value, start, after, after + value)


def _read_group(data: Data, number: int, start: int, value_start: int, end: int, depth: int) -> Record:
    """No schema of ours has a group, but protobuf passes over one as it does any unknown field."""
    closer, position = write_varint(number << 3 | _END_GROUP), value_start
    while position < end:
        if data[position : position + len(closer)] == closer:
            return Record(number, GROUP, position - value_start, start, value_start, position + len(closer))
        position = read_record(data, position, end, depth + 1).end
    raise WireError("no field can begin", start)


def walk(data: Data, start: int = 0, end: int | None = None) -> Iterator[Record]:
    """Yields the fields of one message, without a schema. Raises WireError on reaching damage."""
    end = len(data) if end is None else end
    while start < end:
        record = read_record(data, start, end)
        if record.end > end:
            raise _overrun(data, record, end)
        yield record
        start = record.end


def _overrun(data: Data, record: Record, end: int) -> WireError:
    if end >= len(data):
        missing = counted(record.end - len(data), "byte")
        return WireError(f"it lacks at least {missing}, having stopped", len(data), truncated=True)
    return WireError("a field is longer than the message that holds it", record.start)


def decode(data: Data, schema: MessageType, start: int = 0, end: int | None = None) -> Message:
    """Gives a message's tree, without its unknown fields. Raises WireError, with the tree so far."""
    root = Message([], schema)
    try:
        _decode(data, root, start, len(data) if end is None else end, 0, {})
    except WireError as error:
        error.partial = root
        raise
    return root


def _decode(
    data: Data, message: Message, position: int, end: int, depth: int, known: _Known, without_spans: bool = False
) -> None:
    if depth > limits.NESTING:
        raise WireError(f"messages are nested more than {limits.NESTING} deep", position, too_deep=True)
    assert message.schema is not None
    specs, fields, seen = message.schema.by_number, message.fields, 0
    while position < end:
        tag, start = data[position], position
        spec = specs.get(tag >> 3)
        # Most fields are short strings.
        if spec is not None and tag & 0x87 == DELIMITED and spec.kind in ("string", "bytes") and start + 1 < end:
            position = start + 2 + data[start + 1]
            if position - start < 0x82 and position <= end:
                payload = data[start + 2 : position]
                value = payload if spec.kind == "bytes" else payload.decode(errors="surrogateescape")
                fields.append(Field(spec.name, value, start, start + 2, position))
                continue
        record = read_record(data, start, end)
        number, wire_type, size, _, value_start, position = record
        spec = specs.get(number)
        if spec is not None and spec.message is not None and wire_type == DELIMITED:
            if without_spans and spec.repeated and size <= _LONGEST_SHARED and position <= end:
                key = (spec, data[value_start:position])
                if key not in known:
                    known[key] = Message([], spec.message)
                    _decode(data, known[key], value_start, position, depth + 1, known)
                fields.append(Field(spec.name, known[key], start, value_start, position))
                continue
            # Protobuf merges the occurrences of a singular message.
            child = message.get(spec.name) if seen & spec.bit else None
            if child is None:
                child = Message([], spec.message)
                fields.append(Field(spec.name, child, start, value_start, position))
            seen |= spec.bit
            if position <= end or end >= len(data):
                try:
                    _decode(data, child, value_start, min(position, end), depth + 1, known, spec.without_spans)
                except WireError as error:
                    if position <= end or not error.truncated:
                        raise
        if position > end:
            raise _overrun(data, record, end)
        if spec is None or spec.kind == "message":
            continue
        if wire_type != DELIMITED and spec.repeated and len(fields) > _LONG_RUN and number < 16:
            if wire_type == _WIRE_TYPES.get(spec.kind, VARINT):
                fields.append(_unpacked_run(data, record, end, spec))
                position = fields[-1].end
        elif wire_type == _WIRE_TYPES.get(spec.kind, VARINT):
            if wire_type == VARINT:
                fields.append(Field(spec.name, _from_varint(size, spec), start, value_start, position))
            else:
                fields.append(Field(spec.name, _payload(data, record, spec), start, value_start, position))
        elif wire_type == DELIMITED and spec.repeated:
            fields.append(Field(spec.name, _packed(data, record, spec), start, value_start, position))


def _payload(data: Data, record: Record, spec: FieldType) -> Any:
    if record.wire_type != DELIMITED:
        return struct.unpack("<" + _FIXED_FORMATS[spec.kind], data[record.value_start : record.end])[0]
    if record.value > (LARGE_PAYLOAD if spec.kind == "bytes" else _HUGE_STRING):
        return Skipped(record.value, partial(_string, data, record, spec))
    return _string(data, record, spec)


def _string(data: Data, record: Record, spec: FieldType) -> str | bytes:
    payload = data[record.value_start : record.end]
    return payload if spec.kind == "bytes" else payload.decode(errors="surrogateescape")


def _from_varint(value: int, spec: FieldType) -> Any:
    kind = spec.kind
    if kind == "int64":
        return signed(value)
    if kind in ("int32", "enum"):
        value = (value & 0x7FFF_FFFF) - (value & 0x8000_0000)
        return spec.members.get(value, value)
    if kind.startswith("sint"):
        return (value >> 1) ^ -(value & 1)
    return bool(value) if kind == "bool" else value


def _unpacked_run(data: Data, first: Record, end: int, spec: FieldType) -> Field:
    """Numbers that repeat one single-byte tag, as proto2 writes them."""
    size = _FIXED_SIZES.get(first.wire_type)
    value = b".{%d}" % size if size else rb"[\x80-\xff]{0,9}+[\x00-\x7f]"
    run = re.compile(b"(?>%s%s)*+" % (re.escape(data[first.start : first.start + 1]), value), re.DOTALL)
    # The chunks grow, so that a short run costs little and a long one is never in memory whole.
    stop, chunk_bytes = first.end, 1024
    while (match := run.match(data[stop : min(stop + chunk_bytes, end)])) and match.end():
        stop += match.end()
        chunk_bytes = min(2 * chunk_bytes, _RUN_CHUNK_BYTES)

    def load() -> list[Any]:
        payload = data[first.start : stop]
        if size:
            return [number for (number,) in struct.iter_unpack("<x" + _FIXED_FORMATS[spec.kind], payload)]
        # A forest's lists have millions of numbers, but few distinct ones.
        varints = re.findall(b".(%s)" % value, payload, re.DOTALL)
        decoded = {each: _from_varint(read_varint(each, 0, len(each))[0], spec) for each in set(varints)}
        return [decoded[each] for each in varints]

    count = (stop - first.start) // (size + 1) if size else None
    return Field(spec.name, Skipped(count, load, is_run=True), first.start, first.value_start, stop)


def _packed(data: Data, record: Record, spec: FieldType) -> Skipped:
    """Packed numbers have no places of their own, so they are one run however few."""
    code = _FIXED_FORMATS.get(spec.kind)
    if code is not None and record.value % struct.calcsize(code):
        raise WireError("packed numbers end in the middle of one", record.start)
    load = partial(_unpack, data, record, spec)
    if code is not None:
        return Skipped(record.value // struct.calcsize(code), load, is_run=True)
    if record.value > LARGE_PAYLOAD:
        return Skipped(None, load, is_run=True)
    values = load()
    return Skipped(len(values), values.copy, is_run=True)


def _unpack(data: Data, record: Record, spec: FieldType) -> list[Any]:
    if code := _FIXED_FORMATS.get(spec.kind):
        count = record.value // struct.calcsize(code)
        return list(struct.unpack(f"<{count}{code}", data[record.value_start : record.end]))
    values, value, shift = [], 0, 0
    for byte in data[record.value_start : record.end]:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            values.append(_from_varint(value & 0xFFFF_FFFF_FFFF_FFFF, spec))
            value, shift = 0, 0
        elif shift == 70:
            break
    if shift:
        raise WireError("a packed number has no end", record.start)
    return values
