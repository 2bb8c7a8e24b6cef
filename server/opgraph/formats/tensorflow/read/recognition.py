"""Tells TensorFlow's three containers from each other and from the many other protobufs with the same suffixes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from opgraph.formats.base import damage
from opgraph.formats.base.damage import BLANK
from opgraph.formats.base.format import Bytes
from opgraph.syntax import wire

GRAPH, META_GRAPH, SAVED_MODEL = "GraphDef", "MetaGraphDef", "SavedModel"
DAMAGED = "damaged"
"""A binary that holds nodes, but begins with so much damage that its container cannot be told."""

_OPEN = rf"{BLANK}:?{BLANK}(?:\[{BLANK})?[{{<]{BLANK}"
_FIRST_KEY = re.compile(rf"\ufeff?{BLANK}([a-z_]++)(?:{_OPEN}|\s*+:\s*+\d)")
_CONTAINERS = {
    **dict.fromkeys(("node", "library", "versions", "version", "debug_info"), GRAPH),
    **dict.fromkeys(("meta_info_def", "graph_def", "saver_def", "collection_def", "signature_def"), META_GRAPH),
    **dict.fromkeys(("saved_model_schema_version", "meta_graphs"), SAVED_MODEL),
}
_SIGN = re.compile(
    rf"""\b(?:op\s*+:\s*+["']|type\s*+:\s*+DT_[A-Z]|tensorflow_version\s*+:"""
    rf"""|stripped_op_list{_OPEN}|function{_OPEN}signature{_OPEN})"""
)
_NAME_AND_OP = r"""name\s*+:\s*+["'][^"'\r\n]*+["']\s*+op\s*+:\s*+["']"""
_TOP_LEVEL_NODE = re.compile(rf"(?<![^\r\n])node \{{\s++{_NAME_AND_OP}")
_NODE = re.compile(rf"\bnode{_OPEN}{_NAME_AND_OP}")
# These come early in each container, and outlast damage to its very first words. The groups are named for containers.
_EARLY_SIGN = re.compile(
    r"(?P<SavedModel>saved_model_schema_version|meta_graphs\b)"
    r"|(?P<MetaGraphDef>meta_info_def|meta_graph_version|stripped_op_list)"
    r"""|(?P<GraphDef>\bop\s*+:\s*+["'][A-Z])"""
)
_FIELD = re.compile(r"\w*+\s*+[:{}]|node")
_MEDIAPIPE = re.compile(r"""\bcalculator\s*+:\s*+["']""")
_WINDOW = 65_536
_SHORT_WINDOW = 4096


def text_container(text: str) -> str | None:
    first = _FIRST_KEY.match(text)
    if first is None or first[1] not in _CONTAINERS:
        return _container_despite_damage(text)
    container = _CONTAINERS[first[1]]
    # No other message has such a field, so it needs no graph to be known.
    if first[1] in ("saved_model_schema_version", "meta_info_def"):
        return container
    start, end = first.start(1), first.end() + _WINDOW
    # Many settings files begin with a version too, and some of those name TensorFlow's types.
    sign = (_NODE if first[1] == "version" else _SIGN).search(text, start, end)
    return container if sign and not _MEDIAPIPE.search(text, start, sign.start()) else None


def _container_despite_damage(text: str) -> str | None:
    start = damage.start_of(text)
    if damage.begins_as_json(text, start):
        return None
    if container := _container_by_early_sign(text, start):
        return container
    return GRAPH if _has_top_level_node(text, start) else None


def _container_by_early_sign(text: str, start: int) -> str | None:
    sign = _EARLY_SIGN.search(text, start, start + damage.REACH)
    if sign is None:
        return None
    before, end = text[start : sign.start()], start + _WINDOW
    if damage.is_nested(before, _CONTAINERS) or not damage.stands_alone(text, before):
        return None
    container = sign.lastgroup
    if container != GRAPH:
        return container if _SIGN.search(text, start, end) else None
    # Other messages have a field called 'op' too.
    first_word = re.split(r"\W", before, maxsplit=1)[0]
    return GRAPH if damage.resembles(first_word, ["node"]) or _NODE.search(text, start, end) else None


def _has_top_level_node(text: str, start: int) -> bool:
    # Only a text that begins somewhat as textproto does is searched far.
    begins_with_field = _FIELD.match(text, start) is not None
    node = _TOP_LEVEL_NODE.search(text, start, start + (_WINDOW if begins_with_field else _SHORT_WINDOW))
    if node is None:
        return False
    before = text[start : node.start()]
    if begins_with_field:
        # The rest of a damaged first node may hold any string, which is no sign of a quotation.
        before = before[: damage.REACH]
    return _FIRST_KEY.match(text) is not None or damage.stands_alone(text, before)


_IDENTIFIER = re.compile(rb"[A-Za-z_][\w.>-]{0,200}")
_NAME, _OP, _ATTR, _LAST_NODE_FIELD = 1, 2, 5, 7
_NODES, _LIBRARY, _LAST_GRAPH_FIELD = 1, 2, 5
_META_INFO, _GRAPH_DEF, _LAST_META_FIELD = 1, 2, 7
_OP_LIST = 2
_SCHEMA_VERSION, _META_GRAPHS = 1, 2
_FIELDS_TRIED = 64
_DEVICE = 4
_NODE_BEGINNING = re.compile(
    rb"\x0a(?=[\x80-\xff]{0,4}[\0-\x7f]"  # the node's tag and length
    rb"\x0a[\x01-\x7f][ -~]{1,127}"  # its name
    rb"\x12[\x01-\x7f][A-Z]\w*+[\x1a\x22\x2a])"  # its operator, and the next tag
)
_DAMAGE_REACH = 2**18
_PATHS_TO_NODES = {(_NODES,): GRAPH, (_GRAPH_DEF, _NODES): META_GRAPH, (_META_GRAPHS, _GRAPH_DEF, _NODES): SAVED_MODEL}


def binary_container(data: Bytes) -> str | None:
    """Looks only at how the file begins, so that one cut short or damaged further on gets a message."""
    whole = wire.Record(0, wire.DELIMITED, len(data), 0, 0, len(data))
    tests = ((GRAPH, _is_graph), (META_GRAPH, _is_meta_graph), (SAVED_MODEL, _is_saved_model))
    return next((container for container, test in tests if test(data, whole)), None) or _container_by_node(data)


def _container_by_node(data: Bytes) -> str | None:
    """Recognises a file that begins with damage, or with fields that this TensorFlow does not know."""
    node = damage.find_node(data, _NODE_BEGINNING, _DAMAGE_REACH, _is_surely_node)
    if node is None:
        return None
    path = damage.path_to(data, node)
    return DAMAGED if path is None else _PATHS_TO_NODES.get(path)


def _is_surely_node(data: Bytes, node: wire.Record) -> bool:
    """An ONNX node has much the same fields, with its operator where this has its device."""
    device = _first(data, node, _DEVICE)
    is_placed_well = device is None or data[device.value_start : device.end][:1] in (b"", b"/")
    return is_placed_well and _is_node(data, node) and _has_attribute(data, node)


def _fields(data: Bytes, message: wire.Record) -> Iterator[wire.Record]:
    """Gives the first few fields, as far as they are sound."""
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
