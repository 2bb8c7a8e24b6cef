"""Tells ONNX files from others by their content. Asked of every file in a workspace, so unrelated ones cost little."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from itertools import islice, takewhile

from opgraph.formats.base import damage
from opgraph.formats.base.damage import BLANK
from opgraph.formats.base.format import Bytes
from opgraph.formats.onnx.dtypes import BY_KEYWORD
from opgraph.syntax import wire
from opgraph.text.document import with_line_feeds

_STRING = r'"[^"\\\n]*+(?>\\.[^"\\\n]*+)*+"'
_NAME = rf"(?:[A-Za-z_]\w*+|{_STRING})"
# How much of a text is searched for signs, at each end: fields may come in any order.
_WINDOW = 65_536
_SIGNATURE_REACH = 1000

_HEADER_KEYS = "ir_version|opset_import|producer_name|producer_version|model_version|metadata_props"
_TEXT_HEADER = re.compile(
    rf"<{BLANK}(?:\w++{BLANK}:?{BLANK}(?:{_STRING})?{BLANK},?{BLANK}){{0,4}}?(?:{_HEADER_KEYS})\b"
)
_TYPE = rf"(?:{'|'.join(BY_KEYWORD)})(?:\s*+\[[^\]\n]*+\]\s*+|\s++)[\w\"]|(?:seq|map|optional|sparse_tensor)\s*+\("
_ARROW = rf"\){BLANK}=>{BLANK}\("
_TEXT_GRAPH = re.compile(
    rf"(?:<[^<>]{{0,2000}}+>{BLANK})?{_NAME}{BLANK}\({BLANK}(?:(?={_TYPE})|{_ARROW}{BLANK}(?:{_TYPE}))"
)
_TEXT_SIGNATURE = re.compile(rf"{_ARROW}{BLANK}(?:{_TYPE})")
_TEXT_HEADER_BEGUN = re.compile(rf"<{BLANK}(?:ir(?:_[a-z]*+)?|opset(?:_[a-z]*+)?)[ \t]*+:?[ \t]*+(?:[\r\n]|\Z)")
_TEXT_ARROW = re.compile(_ARROW)
_TEXT_IMPORT = re.compile(r'\bopset_import\s*+:\s*+\[\s*+"[^"\n]*+"\s*+:')

_MODEL_KEYS = rf"{_HEADER_KEYS}|domain|doc_string|graph|functions|training_info|configuration"
_MODEL_KEY_NAMES = _MODEL_KEYS.split("|")
_PROTO_FIRST = re.compile(rf"(?:(?P<slip>[^\r\n]{{0,40}})[\r\n]{BLANK})??(?:{_MODEL_KEYS}){BLANK}[:{{<\[]")
_PROTO_SIGN = re.compile(
    r"""\b(?:ir_version\s*+:\s*+\d|opset_import\s*+:?\s*+[{<\[]|op_type\s*+:\s*+["'][A-Z]|tensor_type\s*+:?\s*+[{<]\s*+elem_type)"""
)

_PROTO_KEY = re.compile(rf"\b(?:{_MODEL_KEYS}){BLANK}[:{{<\[]")
_PROTO_IMPORT = re.compile(r"\bopset_import\s*+:?\s*+[{<\[]")
_PROTO_NODE = re.compile(r"""\bop_type\s*+:\s*+["']""")


def _json_keys(keys: str) -> str:
    return re.sub(r"_(\w)", lambda match: f"(?:_{match[1]}|{match[1].upper()})", keys)


_JSON_FIRST = re.compile(rf'\{{{BLANK}(?:[^\r\n{{\[]{{0,40}}[\r\n]{BLANK})??"(?:{_json_keys(_MODEL_KEYS)})"')
_JSON_GRAPH = re.compile(
    r'"graph"\s*+:?\s*+\{\s*+(?:\}|"(?:node|name|input|output|initializer|doc|value|sparse|metadata))'
)
_JSON_SIGN = re.compile(
    _json_keys(
        r'"(?:ir_version"\s*+:\s*+"?\d|opset_import"\s*+:\s*+\[|op_type"\s*+:\s*+"[A-Z]|tensor_type"\s*+:\s*+\{)'
    )
)
_JSON_STRUCTURE = re.compile(_json_keys(r'"(?:node"\s*+:\s*+\[|tensor_type"\s*+:\s*+\{)'))

_JSON_KEY = re.compile(rf'"(?:{_json_keys(_MODEL_KEYS)})"')
_JSON_IR_VERSION = re.compile(_json_keys(r'"ir_version"\s*+:'))
_JSON_IMPORT = re.compile(_json_keys(r'"opset_import"\s*+:\s*+\[\s*+\{'))


def text_syntax(text: str) -> str | None:
    start = damage.start_of(text)
    return _syntax_by_beginning(text, start) or _syntax_despite_damage(text, start)


def _syntax_by_beginning(text: str, start: int) -> str | None:
    if text.startswith("{", start):
        return "json" if _is_json_model(text, start) else None
    head = text[start : start + _WINDOW]
    if _TEXT_HEADER.match(head) or _TEXT_HEADER_BEGUN.match(head):
        return "text"
    if _TEXT_GRAPH.match(head) and _TEXT_ARROW.search(head):
        return "text"
    first = _PROTO_FIRST.match(head)
    if first is None:
        return "text" if head.startswith("<") and _TEXT_IMPORT.search(head, 0, 400) else None
    slip = first["slip"] or ""
    if damage.is_quotation(slip) or damage.is_nested(slip, _MODEL_KEY_NAMES):
        return None
    if _TEXT_IMPORT.search(head, 0, 400):
        return "text"
    return "textproto" if _has(_PROTO_SIGN, text) and not _is_yaml(head) else None


def _syntax_despite_damage(text: str, start: int) -> str | None:
    reach = start + damage.REACH
    sign = _TEXT_IMPORT.search(text, start, reach) or _TEXT_SIGNATURE.search(text, start, start + _SIGNATURE_REACH)
    if sign:
        is_model = not damage.begins_as_json(text, start) and damage.stands_alone(text, text[start : sign.start()])
        return "text" if is_model else None
    key = _JSON_KEY.search(text, start, reach) or _PROTO_KEY.search(text, start, reach)
    if key is None:
        return None
    before, is_json = text[start : key.start()], key[0].startswith('"')
    if damage.is_nested(before, _MODEL_KEY_NAMES, is_json=is_json) or not damage.stands_alone(text, before):
        return None
    if is_json:
        has_header = _has(_JSON_IMPORT, text) or _has(_JSON_IR_VERSION, text)
        return "json" if has_header and _has(_JSON_STRUCTURE, text) else None
    return "textproto" if _has(_PROTO_NODE, text) and _has(_PROTO_IMPORT, text) else None


def _has(sign: re.Pattern[str], text: str) -> bool:
    return bool(sign.search(text, 0, _WINDOW) or sign.search(text, max(_WINDOW, len(text) - _WINDOW)))


def _is_json_model(text: str, start: int) -> bool:
    if not _JSON_FIRST.match(text, start) or not _has(_JSON_SIGN, text):
        return False
    # Reports about a model have its header's keys too, but not its graph.
    return _has(_JSON_GRAPH, text) or _has(_JSON_STRUCTURE, text) or _is_json_header(text[start:_WINDOW])


def _is_json_header(text: str) -> bool:
    """Tells a model without a graph from a report about a model, which has keys of its own."""
    has_imports = _JSON_IMPORT.search(text) is not None
    try:
        keys = json.loads(text)
    except (ValueError, RecursionError):
        # A report would have been written whole.
        return has_imports or text.lstrip("{ \t\r\n").startswith('"irVersion"')
    if not has_imports and "irVersion" not in keys:
        return False
    return all(_JSON_KEY.fullmatch(f'"{key}"') or damage.resembles(key, ["graph"]) for key in keys)


def _is_yaml(head: str) -> bool:
    return re.search(r"^(?:graph|opset_import):\s*\n\s*(?:-|\w+:)", with_line_feeds(head), re.MULTILINE) is not None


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
