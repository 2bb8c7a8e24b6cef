"""Tells ONNX binaries from other files by their first fields."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import islice, takewhile

from opgraph.formats.base import damage
from opgraph.formats.base.format import Bytes
from opgraph.syntax import wire

_MODEL_FIELDS = {1: wire.VARINT, 5: wire.VARINT} | dict.fromkeys((2, 3, 4, 6, 7, 8, 14, 20, 25, 26), wire.DELIMITED)
_GRAPH_FIELDS = frozenset((1, 2, 5, 10, 11, 12, 13, 14, 15, 16))
_IR_VERSION, _PRODUCER, _GRAPH, _IMPORT = 1, 2, 7, 8
_NODE, _OUTPUT, _OP_TYPE, _LAST_NODE_FIELD = 1, 2, 4, 10
_FIELDS_TRIED = 64
_EXPORTER = re.compile(rb"pytorch|[\w-]*onnx[\w-]*", re.IGNORECASE)
_LONGEST_EXPORTER = 40
# A node's tag, then its length and the tag of its first input or output.
_NODE_BEGINNING = re.compile(rb"\x0a(?=[\x80-\xff]{0,4}[\0-\x7f][\x0a\x12])")
_OPERATOR = re.compile(rb"[A-Z]\w{0,100}")
_DAMAGE_REACH = 4096


def is_binary_model(data: Bytes) -> bool:
    return _begins_model(data) or _is_model_despite_damage(data)


def _begins_model(data: Bytes) -> bool:
    """Looks for a ModelProto's fields, leading to a graph that begins as one does. A tensor saved alone has none."""
    fields = _first_fields(data)
    if any(field.number == _GRAPH and _begins_graph(data, field) for field in takewhile(_is_model_field, fields)):
        return True
    known = {field.number: field for field in fields if _is_model_field(field)}
    if _IR_VERSION not in known:
        return False
    signs = [
        _GRAPH in known and (known[_GRAPH].value == 0 or _begins_graph(data, known[_GRAPH])),
        _IMPORT in known and _is_import(data, known[_IMPORT]),
        _PRODUCER in known and _is_exporter(data, known[_PRODUCER]),
    ]
    # Runtimes pass over fields that they do not know, but such a file needs more to show that it is a model.
    needed = 1 if all(map(_is_model_field, fields)) else 2
    return signs.count(True) >= needed


def _first_fields(data: Bytes) -> list[wire.Record]:
    """Stops at damage. The last field may claim more bytes than the file has."""
    fields: list[wire.Record] = []
    position = 0
    with suppress(wire.WireError):
        while position < len(data) and len(fields) < _FIELDS_TRIED:
            fields.append(wire.read_record(data, position, len(data)))
            position = fields[-1].end
    return fields


def _is_model_field(field: wire.Record) -> bool:
    if field.number == _IR_VERSION and field.value > 0xFF:
        return False
    return _MODEL_FIELDS.get(field.number) == field.wire_type


def _is_exporter(data: Bytes, producer: wire.Record) -> bool:
    if producer.value > _LONGEST_EXPORTER:
        return False
    return _EXPORTER.fullmatch(data[producer.value_start : producer.end]) is not None


def _is_model_despite_damage(data: Bytes) -> bool:
    node = damage.find_node(data, _NODE_BEGINNING, _DAMAGE_REACH, _is_node)
    if node is None or damage.path_to(data, node) not in (None, (_GRAPH, _NODE)):
        return False
    return any(field[:2] == (_IMPORT, wire.DELIMITED) and _is_import(data, field) for field in wire.walk(data, node))


def _is_node(data: Bytes, node: wire.Record) -> bool:
    fields = {field.number: field for field in wire.walk(data, node.value_start, node.end)}
    if any(field.wire_type != wire.DELIMITED or number > _LAST_NODE_FIELD for number, field in fields.items()):
        return False
    if _OUTPUT not in fields or _OP_TYPE not in fields:
        return False
    return _OPERATOR.fullmatch(data[fields[_OP_TYPE].value_start : fields[_OP_TYPE].end]) is not None


def _is_import(data: Bytes, record: wire.Record) -> bool:
    try:
        fields = [field[:2] for field in islice(wire.walk(data, record.value_start, min(record.end, len(data))), 3)]
    except wire.WireError:
        return False
    return sorted(fields) in ([(1, wire.DELIMITED), (2, wire.VARINT)], [(2, wire.VARINT)])


def _begins_graph(data: Bytes, graph: wire.Record) -> bool:
    """Checks only the first field, and the first of that, so that damage further on gets a message."""
    end = min(graph.end, len(data))
    if graph.value_start >= end:
        return False
    try:
        first = wire.read_record(data, graph.value_start, end)
        if first.number not in _GRAPH_FIELDS or first.wire_type != wire.DELIMITED or first.end > graph.end:
            return False
        if first.number != _NODE or first.value_start >= min(first.end, end):
            return True
        inner = wire.read_record(data, first.value_start, end)
    except wire.WireError:
        return False
    return inner.number <= _LAST_NODE_FIELD and inner.wire_type == wire.DELIMITED and inner.end <= first.end
