"""Tells ONNX texts from others by their content. Asked of every file in a workspace, so unrelated ones cost little."""

from __future__ import annotations

import json
import re

from opgraph.formats.base import damage
from opgraph.formats.base.damage import BLANK
from opgraph.formats.onnx.dtypes import BY_KEYWORD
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
