"""Tells ONNX files from others by their content. Asked of every file in a workspace, so unrelated ones cost little."""

from __future__ import annotations

import re
from itertools import islice

from opgraph.formats.format import Bytes
from opgraph.formats.onnx.dtypes import BY_KEYWORD
from opgraph.syntax import wire

_BLANK = r"\s*+(?>(?:#|//).*+\s*+)*+"
_START = re.compile(rf"\ufeff?{_BLANK}")
_STRING = r'"[^"\\\n]*+(?>\\.[^"\\\n]*+)*+"'
_NAME = rf"(?:[A-Za-z_]\w*+|{_STRING})"
# How much of a text is searched for signs, at each end: fields may come in any order.
_WINDOW = 65_536

_HEADER_KEYS = "ir_version|opset_import|producer_name|producer_version|model_version|metadata_props"
_TEXT_HEADER = re.compile(
    rf"<{_BLANK}(?:\w++{_BLANK}:?{_BLANK}(?:{_STRING})?{_BLANK},?{_BLANK}){{0,4}}?(?:{_HEADER_KEYS})\b"
)
_TYPE = rf"(?:{'|'.join(BY_KEYWORD)})(?:\s*+\[[^\]\n]*+\]\s*+|\s++)[\w\"]|(?:seq|map|optional|sparse_tensor)\s*+\("
_ARROW = rf"\){_BLANK}=>{_BLANK}\("
_TEXT_GRAPH = re.compile(
    rf"(?:<[^<>]{{0,2000}}+>{_BLANK})?{_NAME}{_BLANK}\({_BLANK}(?:(?={_TYPE})|{_ARROW}{_BLANK}(?:{_TYPE}))"
)
_TEXT_ARROW = re.compile(_ARROW)
_TEXT_IMPORT = re.compile(r'\bopset_import\s*+:\s*+\[\s*+"[^"\n]*+"\s*+:')

_MODEL_KEYS = rf"{_HEADER_KEYS}|domain|doc_string|graph|functions|training_info|configuration"
_PROTO_FIRST = re.compile(rf"(?:[^\n]{{0,40}}\n{_BLANK})??(?:{_MODEL_KEYS}){_BLANK}[:{{<\[]")
_PROTO_SIGN = re.compile(
    r"""\b(?:ir_version\s*+:\s*+\d|opset_import\s*+:?\s*+[{<\[]|op_type\s*+:\s*+["'][A-Z]|tensor_type\s*+:?\s*+[{<]\s*+elem_type)"""
)


def _json_keys(keys: str) -> str:
    return re.sub(r"_(\w)", lambda match: f"(?:_{match[1]}|{match[1].upper()})", keys)


_JSON_FIRST = re.compile(rf'\{{{_BLANK}(?:[^\n{{\[]{{0,40}}\n{_BLANK})??"(?:{_json_keys(_MODEL_KEYS)})"')
_JSON_GRAPH = re.compile(
    r'"graph"\s*+:?\s*+\{\s*+(?:\}|"(?:node|name|input|output|initializer|doc|value|sparse|metadata))'
)
_JSON_SIGN = re.compile(
    _json_keys(
        r'"(?:ir_version"\s*+:\s*+"?\d|opset_import"\s*+:\s*+\[|op_type"\s*+:\s*+"[A-Z]|tensor_type"\s*+:\s*+\{)'
    )
)
_JSON_STRUCTURE = re.compile(_json_keys(r'"(?:node"\s*+:\s*+\[|tensor_type"\s*+:\s*+\{)'))


def text_syntax(text: str) -> str | None:
    match = _START.match(text)
    start = match.end() if match else 0
    if text.startswith("{", start):
        return "json" if _is_json_model(text, start) else None
    head = text[start : start + _WINDOW]
    if _TEXT_HEADER.match(head) or (_TEXT_GRAPH.match(head) and _TEXT_ARROW.search(head)):
        return "text"
    if not _PROTO_FIRST.match(head):
        return "text" if head.startswith("<") and _TEXT_IMPORT.search(head, 0, 400) else None
    if _TEXT_IMPORT.search(head, 0, 400):
        return "text"
    return "textproto" if _has(_PROTO_SIGN, text) and not _is_yaml(head) else None


def _has(sign: re.Pattern[str], text: str) -> bool:
    return bool(sign.search(text, 0, _WINDOW) or sign.search(text, max(_WINDOW, len(text) - _WINDOW)))


def _is_json_model(text: str, start: int) -> bool:
    if not _JSON_FIRST.match(text, start) or not _has(_JSON_SIGN, text):
        return False
    # Reports about a model have its header's keys too, but not its graph.
    return _has(_JSON_GRAPH, text) or _has(_JSON_STRUCTURE, text)


def _is_yaml(head: str) -> bool:
    return re.search(r"^(?:graph|opset_import):\s*\n\s*(?:-|\w+:)", head, re.MULTILINE) is not None


_MODEL_FIELDS = {1: wire.VARINT, 5: wire.VARINT} | dict.fromkeys((2, 3, 4, 6, 7, 8, 14, 20, 25, 26), wire.DELIMITED)
_GRAPH_FIELDS = frozenset((1, 2, 5, 10, 11, 12, 13, 14, 15, 16))
_IR_VERSION, _GRAPH, _IMPORT = 1, 7, 8
_FIELDS_TRIED = 64


def is_binary_model(data: Bytes) -> bool:
    """A ModelProto's fields, leading to a graph that begins as one does. Tensors saved alone have no such graph."""
    seen: set[int] = set()
    position = 0
    try:
        for _ in range(_FIELDS_TRIED):
            if position >= len(data):
                break
            record = wire.read_record(data, position, len(data))
            if _MODEL_FIELDS.get(record.number) != record.wire_type:
                return False
            if record.number == _IR_VERSION and (record.number in seen or record.value > 0xFF):
                return False
            if record.number == _GRAPH:
                return _begins_graph(data, record) or (record.value == 0 and _IR_VERSION in seen)
            if record.number == _IMPORT and not _is_import(data, record):
                return False
            seen.add(record.number)
            position = record.end
    except wire.WireError:
        return False
    return {_IR_VERSION, _IMPORT} <= seen


def _is_import(data: Bytes, record: wire.Record) -> bool:
    fields = [field[:2] for field in islice(wire.walk(data, record.value_start, min(record.end, len(data))), 3)]
    return sorted(fields) in ([(1, wire.DELIMITED), (2, wire.VARINT)], [(2, wire.VARINT)])


def _begins_graph(data: Bytes, graph: wire.Record) -> bool:
    """Checks only the first field, and the first of that, so that damage further on gets a message."""
    end = min(graph.end, len(data))
    if graph.value_start >= end:
        return False
    first = wire.read_record(data, graph.value_start, end)
    if first.number not in _GRAPH_FIELDS or first.wire_type != wire.DELIMITED or first.end > graph.end:
        return False
    if first.number != 1 or first.value_start >= min(first.end, end):
        return True
    inner = wire.read_record(data, first.value_start, end)
    return inner.number <= 10 and inner.wire_type == wire.DELIMITED and inner.end <= first.end
