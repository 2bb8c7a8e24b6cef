"""Telling MXNet's files from other JSON and other text, by their beginning."""

from __future__ import annotations

import re

from opgraph.formats.base import damage
from opgraph.text.document import with_line_feeds

JSON = "json"
DUMP = "dump"

_HEAD = 64 * 1024
_LONG_HEAD = 2**20
_FIRST_KEY = re.compile(r'\ufeff?\s*\{\s*"(?:nodes|arg_nodes|node_row_ptr|heads|attrs)"\s*:')
_VERSION = re.compile(r'"mxnet_version"\s*:\s*\[\s*"int"')
_VARIABLE = re.compile(r'"op"\s*:\s*"null"')
_OPERATOR = re.compile(r'"op"\s*:\s*"\w+",\s*"name"[^\[]{0,1000}+\[\s*\[\s*[0-9]+,\s*[0-9]+,\s*[0-9]+\s*\]')
_ENTRIES = re.compile(r'"inputs"\s*:\s*\[\s*(?:\]|\[\s*[0-9])')
# TVM took over the layout, with operators and tables of its own.
_COMPILED = re.compile(r'"op"\s*:\s*"(?:[ct]vm_op|kernel|input)"|"(?:dltype|storage_id)"\s*:\s*\[')
_EARLY_KEYS = ("nodes", "arg_nodes", "node_row_ptr", "heads", "op")
_EARLY_KEY = re.compile(rf'"(?:{"|".join(_EARLY_KEYS)})"\s*+:')
_FIRST_NODE = re.compile(r"node[ \t]++[0-9]++[ \t]++\S")
_LATER_LINES = re.compile(r"(?>\s*+(?:#|(?:node|inp|dep)[ \t]++[0-9]|attr |sub )[^\r\n]*+){3}")
_DUMP_LINE = re.compile(
    r"^[ \t]*+(?:node[ \t]++[0-9]++[ \t].*\(var\)|inp[ \t]++[0-9]++[ \t].*[ \t][0-9]++[ \t]++[0-9]++)[ \t\r]*+$",
    re.MULTILINE,
)


def syntax_of(text: str) -> str | None:
    start = damage.start_of(text)
    if _FIRST_KEY.match(text, 0, _HEAD) or _is_damaged_json(text, start):
        # TVM may list thousands of variables before its first operator.
        return JSON if _is_symbol(text[:_HEAD]) and not _COMPILED.search(text, 0, _LONG_HEAD) else None
    if not _FIRST_NODE.match(text, start) and not _is_damaged_dump(text, start):
        return None
    return DUMP if _DUMP_LINE.search(with_line_feeds(text[:_HEAD])) else None


def _is_damaged_json(text: str, start: int) -> bool:
    key = _EARLY_KEY.search(text, start, start + damage.REACH)
    if key is None:
        return False
    before = text[start : key.start()]
    return not damage.is_nested(before, _EARLY_KEYS, is_json=True) and damage.stands_alone(text, before)


def _is_damaged_dump(text: str, start: int) -> bool:
    """Tells whether the lines after the first are a dump's."""
    first, _, rest = with_line_feeds(text[start : start + 10 * damage.REACH]).partition("\n")
    return not damage.is_quotation(first) and _LATER_LINES.match(rest) is not None


def _is_symbol(head: str) -> bool:
    if _VERSION.search(head) or ('"arg_nodes"' in head and '"heads"' in head):
        return True
    # In a long file the nodes themselves must tell, since their key may be damaged and the other keys out of sight.
    if '"nodes"' not in head and len(head) < _HEAD:
        return False
    # What follows the nodes may be out of sight, or not typed yet.
    is_begun = _VARIABLE.search(head) or (len(head) == _HEAD and _OPERATOR.search(head))
    return bool(is_begun and _ENTRIES.search(head))
