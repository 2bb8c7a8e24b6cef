"""A tensor's data: elements in braces, a reference to a file, or `...` where they are left out."""

from __future__ import annotations

import math
import re
import struct

from opgraph import limits
from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.textual.draft import Draft
from opgraph.formats.onnx.textual.numbers import INT32, INT64, UINT64, read_float, read_int, read_many
from opgraph.formats.onnx.textual.tokens import Cursor, ParseError
from opgraph.graph.model import Storage
from opgraph.graph.problems import Problem
from opgraph.graph.types import TensorType
from opgraph.text.names import counted
from opgraph.text.spans import Span

ELIDED = "..."
_WRITTEN_AS_FLOATS = ("float32", "float64", "complex64", "complex128")
_RANGES = {"int64": INT64, "uint32": UINT64, "uint64": UINT64}
_WHOLE_NUMBERS = re.compile(r"[-0-9, \t-\r]*+")
_ANY_NUMBERS = re.compile(r"(?>[-+0-9.eE, \t-\r]++|(?i:infinity|inf|nan))*+")
_NUMBERS_IN_BRACKETS = re.compile(r"\[[ \t]*+[-0-9]")


def read_tensor(cursor: Cursor, draft: Draft, type_: TensorType, type_span: Span) -> TensorType:
    """The type, with its values if they are few."""
    if type_.container or type_.dtype is None:
        if cursor.take(ELIDED):
            return type_
        raise ParseError(f"Only a tensor can be given data, and this is a {type_}.", type_span)
    sizes = [size for size in type_.shape or () if isinstance(size, int)]
    if len(sizes) != type_.rank:
        raise ParseError("A tensor with data needs a number for each dimension; a scalar has no brackets.", type_span)
    if cursor.take(ELIDED):
        return type_
    if cursor.at("["):
        _read_reference(cursor, draft)
        return type_

    elements: list[int | float] = []
    count = 0
    if cursor.take("{"):
        if cursor.take(ELIDED):
            cursor.expect("}")
            return type_
        count = _read_elements(cursor, type_.dtype, elements)
    if min(sizes, default=0) < 0:
        draft.reject_data(f"A tensor with data cannot have a negative size, as {type_} has.", type_span)
        return type_
    needed = _written_count(type_.dtype, math.prod(sizes[: limits.RANK]))
    if count != needed and len(sizes) <= limits.RANK:
        verb = "is" if count == 1 else "are"
        message = f"{type_} needs {counted(needed, 'value')}, but {count:,} {verb} given."
        draft.reject_data(message, type_span, "" if count else "no data")
    elif count == len(elements) <= limits.TRACKED_ELEMENTS:
        return type_.replace(values=_decode(type_.dtype, elements))
    return type_


def read_string_pairs(cursor: Cursor) -> list[tuple[str, str]]:
    cursor.expect("[")
    pairs: list[tuple[str, str]] = []
    while not cursor.take("]"):
        if pairs:
            cursor.expect(",", "',' or ']'")
        key = cursor.string("a key in double quotes")
        cursor.expect(":")
        pairs.append((key, cursor.string("a value in double quotes")))
    return pairs


def _read_reference(cursor: Cursor, draft: Draft) -> None:
    start = cursor.position
    if cursor.sees(_NUMBERS_IN_BRACKETS):
        raise ParseError("A tensor's values go in braces, as in {1, 2}.", Span(start, start + 1))
    fields = dict(read_string_pairs(cursor))
    offset, length = fields.get("offset", "0"), fields.get("length")
    if not fields.get("location"):
        message = 'External data needs a "location": the file that holds it.'
    elif not all(re.fullmatch(r"[0-9]{1,20}", number) for number in (offset, length or "0")):
        message = 'The "offset" and "length" of external data are counts of bytes, such as "16".'
    else:
        draft.storage.append(Storage(fields["location"], int(offset), int(length) if length else None))
        return
    draft.problems.append(Problem("invalid-field", message, draft.relative(cursor.since(start))))


def _read_elements(cursor: Cursor, dtype: str, elements: list[int | float]) -> int:
    """Reads to the closing brace, and counts. Numbers past those worth keeping are only skipped over."""
    if cursor.take("}"):
        return 0
    is_double = dtype in ("float64", "complex128")
    if dtype in _WRITTEN_AS_FLOATS:
        elements += read_many(cursor, "double" if is_double else "float")
    elif dtype != "string":
        elements += read_many(cursor, _RANGES.get(dtype, INT32))
    count = len(elements)
    while True:
        if dtype == "string":
            cursor.string()
        elif count > limits.TRACKED_ELEMENTS:
            count += _skip_numbers(cursor, _ANY_NUMBERS if dtype in _WRITTEN_AS_FLOATS else _WHOLE_NUMBERS)
        elif dtype in _WRITTEN_AS_FLOATS:
            elements.append(read_float(cursor, double=is_double))
        else:
            wanted = f"a whole number (a {dtype} is written as its bits)" if "float" in dtype else "a whole number"
            elements.append(read_int(cursor, wanted, _RANGES.get(dtype, INT32)))
        count += 1
        if not cursor.take(","):
            cursor.expect("}", "',' or '}'")
            return count


def _skip_numbers(cursor: Cursor, numbers: re.Pattern[str]) -> int:
    """Gives the number of commas passed."""
    commas = 0
    while (found := cursor.sees(numbers)) and found.end() > found.start():
        end = found.end()
        commas += cursor.text.count(",", found.start(), end)
        while cursor.text[end - 1].isspace():
            end -= 1
        cursor.move(end)
    if cursor.text[cursor.last - 1] == ",":
        raise cursor.expected("a number")
    return commas


def _written_count(dtype: str, elements: int) -> int:
    bits = BY_DTYPE[dtype].bits
    if bits in (2, 4):
        return -(-elements * bits // 8)
    return 2 * elements if dtype.startswith("complex") else elements


def _decode(dtype: str, elements: list[int | float]) -> tuple[int | float, ...] | None:
    if dtype == "bool":
        return tuple(int(element != 0) for element in elements)
    if dtype in ("float16", "bfloat16"):
        layout, padding = ("<e", b"") if dtype == "float16" else ("<f", b"\0\0")
        numbers = (struct.unpack(layout, padding + (int(bits) & 0xFFFF).to_bytes(2, "little"))[0] for bits in elements)
        return tuple(math.nan if math.isnan(number) else number for number in numbers)
    plain = dtype in ("float32", "float64") or ("int" in dtype and BY_DTYPE[dtype].bits >= 8)
    return tuple(elements) if plain else None
