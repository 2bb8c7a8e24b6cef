"""Telling MXNet's files from other JSON and other text, by their beginning."""

from __future__ import annotations

import re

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
_FIRST_NODE = re.compile(r"\ufeff?(?>\s*+#.*+)*+\s*+node[ \t]++[0-9]++[ \t]++\S")
_DUMP_LINE = re.compile(
    r"^[ \t]*+(?:node[ \t]++[0-9]++[ \t].*\(var\)|inp[ \t]++[0-9]++[ \t].*[ \t][0-9]++[ \t]++[0-9]++)[ \t\r]*+$",
    re.MULTILINE,
)


def syntax_of(text: str) -> str | None:
    if _FIRST_KEY.match(text, 0, _HEAD):
        # TVM may list thousands of variables before its first operator.
        return JSON if _is_symbol(text[:_HEAD]) and not _COMPILED.search(text, 0, _LONG_HEAD) else None
    return DUMP if _FIRST_NODE.match(text, 0, _HEAD) and _DUMP_LINE.search(text, 0, _HEAD) else None


def _is_symbol(head: str) -> bool:
    if _VERSION.search(head) or ('"arg_nodes"' in head and '"heads"' in head):
        return True
    # What follows the nodes may be out of sight, or not typed yet.
    is_begun = _VARIABLE.search(head) or (len(head) == _HEAD and _OPERATOR.search(head))
    return bool('"nodes"' in head and is_begun and _ENTRIES.search(head))
