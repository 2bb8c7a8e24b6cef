"""Tells a model whose beginning is damaged from another file that merely holds or quotes a model.

Each format first looks for its usual beginning. Failing that, it finds a sure sign of itself a little further on, and
asks here whether what stands around that sign is damage.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from itertools import islice

from opgraph import limits
from opgraph.formats.base.format import Bytes
from opgraph.syntax import wire
from opgraph.text.wording import nearest_name

BLANK = r"\s*+(?>(?:#|//)[^\r\n]*+\s*+)*+"
"""This pattern matches white space and comments."""
REACH = 200
"""This many characters of damage may come before the sign."""

_START = re.compile(rf"\ufeff?{BLANK}")
_QUOTATION = re.compile(
    r"""\"\"\"|'''|`|R"\w*\(|<<-?[A-Z'"]"""  # a string in a program, or a fence in a page
    r"|[\w\]]\s*=(?![=>])"  # an assignment
    r"|[A-Za-z] [a-z]++ [a-z]++\b|\A[^\r\n]*:[ \t]*[\r\n]"  # a sentence or a label, as in a log
    r"|\\[\"n]"  # escapes, as within a string
    r"|[\0-\x08\x0e-\x1f]"  # a binary
)
_JSON_START = re.compile(r'[{\[][{\[\s]*+"')
_JSON_OPENING = re.compile(r'(\w*+)"\s*+:\s*+[{\[]')
_TEXTPROTO_OPENING = re.compile(r"(\w++)\s*+:?\s*+[{<]")
# The last brace may be followed by the marker that ends a merge conflict.
_ENDING = re.compile(rf"\}}{BLANK}(?:>{{7}}[^\r\n]*+\s*+)?\Z")
# Recognition may be given only the head of a longer text.
_SURELY_WHOLE = 2**15
_ENDING_REACH = 1000
_CANDIDATES_TRIED = 64


def start_of(text: str) -> int:
    """Finds where the text begins, after a byte-order mark, white space and comments."""
    match = _START.match(text)
    return match.end() if match else 0


def begins_as_json(text: str, start: int) -> bool:
    """Tells whether the text is JSON, in which the signs of any other syntax can only be inside strings."""
    return _JSON_START.match(text, start) is not None


def is_quotation(before: str) -> bool:
    """Tells whether the text before a model's sign opens a quotation of it."""
    return _QUOTATION.search(before) is not None


def is_nested(before: str, keys: Collection[str], *, is_json: bool = False) -> bool:
    """Tells whether the text before a model's sign opens a field of another message, rather than one of `keys`."""
    opening = _JSON_OPENING if is_json else _TEXTPROTO_OPENING
    return not all(resembles(key, keys) for key in opening.findall(before))


def stands_alone(text: str, before: str) -> bool:
    """Tells whether a model that ends with a brace is all of the text, but for some damage `before` its sign."""
    if is_quotation(before):
        return False
    return len(text) > _SURELY_WHOLE or _ENDING.search(text[-_ENDING_REACH:]) is not None


def resembles(word: str, keys: Collection[str]) -> bool:
    """Tells whether a word is one of the keys, perhaps misspelt."""
    return bool(nearest_name(word[:40], keys, least_similarity=70, ignore_case=False))


def find_node(
    data: Bytes, beginning: re.Pattern[bytes], reach: int, is_node: Callable[[Bytes, wire.Record], bool]
) -> int | None:
    """Gives the offset of the first node within `reach` bytes, if nothing but sound fields follows it."""
    for match in islice(beginning.finditer(data[:reach]), _CANDIDATES_TRIED):
        offset = match.start()
        try:
            record = wire.read_record(data, offset, len(data))
            if record.end > len(data) or not is_node(data, record):
                continue
        except wire.WireError:
            continue
        return offset if _is_sound(data, offset) else None
    return None


def _is_sound(data: Bytes, start: int) -> bool:
    """An archive or a log that holds a model has more after it, which is no field."""
    try:
        for _ in wire.walk(data, start):
            pass
    except wire.WireError:
        return False
    return True


def path_to(data: Bytes, offset: int) -> tuple[int, ...] | None:
    """Gives the field numbers from the root down to the field at `offset`, or None if damage is in the way."""
    path: list[int] = []
    start, end = 0, len(data)
    while start <= offset and len(path) < limits.NESTING:
        try:
            holder = next(record for record in wire.walk(data, start, end) if record.end > offset)
        except wire.WireError:
            return None
        path.append(holder.number)
        if holder.start == offset:
            return tuple(path)
        start, end = holder.value_start, holder.end
    return None
