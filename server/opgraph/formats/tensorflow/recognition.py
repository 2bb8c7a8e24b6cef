"""Tells TensorFlow's three containers from each other and from the many other protobufs with the same suffixes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from opgraph.formats.format import Bytes
from opgraph.syntax import wire

GRAPH, META_GRAPH, SAVED_MODEL = "GraphDef", "MetaGraphDef", "SavedModel"

_BLANK = r"\s*+(?>(?:#|//).*+\s*+)*+"
_OPEN = rf"{_BLANK}:?{_BLANK}(?:\[{_BLANK})?[{{<]{_BLANK}"
_FIRST_KEY = re.compile(rf"\ufeff?{_BLANK}([a-z_]++)(?:{_OPEN}|\s*+:\s*+\d)")
_CONTAINERS = {
    **dict.fromkeys(("node", "library", "versions", "version", "debug_info"), GRAPH),
    **dict.fromkeys(("meta_info_def", "graph_def", "saver_def", "collection_def", "signature_def"), META_GRAPH),
    **dict.fromkeys(("saved_model_schema_version", "meta_graphs"), SAVED_MODEL),
}
_SIGN = re.compile(rf"""\b(?:op\s*+:\s*+["']|stripped_op_list{_OPEN}|function{_OPEN}signature{_OPEN})""")
# A graph whose first key is mistyped.
_TOP_LEVEL_NODE = re.compile(r'^node \{\s++name: "[^"\n]*+"\s++op: "', re.MULTILINE)
_MEDIAPIPE = re.compile(r"""\bcalculator\s*+:\s*+["']""")
_WINDOW = 65_536


def text_container(text: str) -> str | None:
    first = _FIRST_KEY.match(text)
    if first is None:
        return None
    start, end = first.start(1), first.end() + _WINDOW
    container = _CONTAINERS.get(first[1])
    if container is None:
        return GRAPH if _TOP_LEVEL_NODE.search(text, start, start + 4096) else None
    sign = _SIGN.search(text, start, end)
    return container if sign and not _MEDIAPIPE.search(text, start, sign.start()) else None


_IDENTIFIER = re.compile(rb"[A-Za-z_][\w.>-]{0,200}")
_NAME, _OP, _ATTR, _LAST_NODE_FIELD = 1, 2, 5, 7
_NODES, _LIBRARY, _LAST_GRAPH_FIELD = 1, 2, 5
_META_INFO, _GRAPH_DEF, _LAST_META_FIELD = 1, 2, 7
_OP_LIST = 2
_SCHEMA_VERSION, _META_GRAPHS = 1, 2
_FIELDS_TRIED = 64


def binary_container(data: Bytes) -> str | None:
    """Looks only at how the file begins, so that one cut short or damaged further on gets a message."""
    whole = wire.Record(0, wire.DELIMITED, len(data), 0, 0, len(data))
    tests = ((GRAPH, _is_graph), (META_GRAPH, _is_meta_graph), (SAVED_MODEL, _is_saved_model))
    return next((container for container, test in tests if test(data, whole)), None)


def _fields(data: Bytes, message: wire.Record) -> Iterator[wire.Record]:
    """The first few, as far as they are sound."""
    position, end = message.value_start, min(message.end, len(data))
    for _ in range(_FIELDS_TRIED if message.wire_type == wire.DELIMITED else 0):
        try:
            record = wire.read_record(data, position, end) if position < end else None
        except wire.WireError:
            return
        if record is None or len(data) > message.end < record.end:
            return
        yield record
        position = record.end


def _first(data: Bytes, message: wire.Record | None, number: int) -> wire.Record | None:
    return message and next((field for field in _fields(data, message) if field.number == number), None)


def _is_identifier(data: Bytes, field: wire.Record | None) -> bool:
    if field is None or field.wire_type != wire.DELIMITED or field.value > 200:
        return False
    return _IDENTIFIER.fullmatch(data[field.value_start : field.end]) is not None


def _is_node(data: Bytes, node: wire.Record) -> bool:
    fields = list(_fields(data, node))
    if any(field.wire_type != wire.DELIMITED or field.number > _LAST_NODE_FIELD for field in fields):
        return False
    numbers = [field.number for field in fields]
    return numbers.count(_NAME) == numbers.count(_OP) == 1 and _is_identifier(data, fields[numbers.index(_OP)])


def _has_attribute(data: Bytes, node: wire.Record) -> bool:
    entry = _first(data, node, _ATTR)
    return _is_identifier(data, _first(data, entry, 1)) and _first(data, entry, 2) is not None


def _is_graph(data: Bytes, graph: wire.Record) -> bool:
    fields = list(_fields(data, graph))
    if not fields or fields[0].number > _LAST_GRAPH_FIELD:
        return False
    nodes = [field for field in fields if field.number == _NODES]
    if not nodes:
        signature = _first(data, _first(data, _first(data, graph, _LIBRARY), 1), 1)
        return _is_identifier(data, _first(data, signature, 1)) and _is_argument(data, _first(data, signature, 3))
    # Any list of pairs of strings looks like nodes; attributes do not come by chance.
    return _is_node(data, nodes[0]) and any(_is_node(data, node) and _has_attribute(data, node) for node in nodes)


def _is_argument(data: Bytes, argument: wire.Record | None) -> bool:
    dtype = _first(data, argument, 3)
    return _is_identifier(data, _first(data, argument, 1)) and dtype is not None and dtype.wire_type == wire.VARINT


def _is_meta_graph(data: Bytes, meta: wire.Record) -> bool:
    for field in _fields(data, meta):
        if field.number > _LAST_META_FIELD or field.wire_type != wire.DELIMITED:
            return False
        if field.number == _GRAPH_DEF:
            return _is_graph(data, field)
        if field.number == _META_INFO and field.end >= len(data):
            operator = _first(data, _first(data, field, _OP_LIST), 1)
            return _is_identifier(data, _first(data, operator, 1)) and _is_identifier(
                data, _first(data, _first(data, operator, 2) or _first(data, operator, 3), 1)
            )
    return False


def _is_saved_model(data: Bytes, model: wire.Record) -> bool:
    fields = [field for field in islice(_fields(data, model), 2) if field[:2] != (_SCHEMA_VERSION, wire.VARINT)]
    return bool(fields) and fields[0].number == _META_GRAPHS and _is_meta_graph(data, fields[0])
