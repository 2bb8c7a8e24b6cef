"""A tensor's data: elements in braces, a reference to a file, or `...` where they are left out."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from typing import cast

from opgraph import limits
from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.read.tensor_data import CHECKED_ELEMENTS, number_out_of_range, read_reference
from opgraph.formats.onnx.read.textual.draft import NodeDraft
from opgraph.formats.onnx.read.textual.numbers import (
    INT32,
    INT64,
    UINT64,
    read_float,
    read_int,
    read_many,
    skip_modest_floats,
)
from opgraph.formats.onnx.read.textual.tokens import ParseError, Scanner
from opgraph.formats.onnx.read.textual.types import as_declared
from opgraph.graph.tensors.decoding import decode_small, listed_count
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.tensors.references import CHUNK_NUMBERS, Chunk, InText, TensorData
from opgraph.graph.types import TensorType
from opgraph.text.names import counted
from opgraph.text.spans import Span

ELIDED = "..."
_WRITTEN_AS_FLOATS = ("float32", "float64", "complex64", "complex128")
_RANGES = {"int64": INT64, "uint32": UINT64, "uint64": UINT64}
_WHOLE_NUMBERS = re.compile(r"[-0-9, \t-\r]*+")
_ANY_NUMBERS = re.compile(r"(?>[-+0-9.eE, \t-\r]++|(?i:infinity|inf|nan))*+")
_NUMBERS_IN_BRACKETS = re.compile(r"\[[ \t]*+[-0-9]")
_PLAIN_PAIR = r'"\w++": "[^"\\]*+"'
_PRINTED_PAIRS = re.compile(rf"\[{_PLAIN_PAIR}(?>, {_PLAIN_PAIR})*+\]")
_ELEMENT_OR_COMMENT = re.compile(r"([^\s,{}#/]++)|(?:#|//)[^\r\n]*+")


def read_tensor(
    cursor: Scanner, draft: NodeDraft, type_: TensorType, type_span: Span, attribute: str = ""
) -> TensorType:
    """Gives the type, with its values if they are few. The draft gets the reference to the data."""
    if type_.container or type_.dtype is None:
        if cursor.take(ELIDED):
            return type_
        raise ParseError(f"Only a tensor can be given data, and this is a {type_}.", type_span)
    sizes = [size for size in type_.shape or () if isinstance(size, int)]
    if len(sizes) != type_.rank:
        raise ParseError("A tensor with data needs a number for each dimension; a scalar has no brackets.", type_span)
    if cursor.take(ELIDED):
        return type_
    element, size = BY_DTYPE[type_.dtype], math.prod(sizes[: limits.RANK])
    elements: list[int | float] = []
    count, reference, start = 0, None, cursor.position
    if cursor.at("["):
        reference = _read_reference(cursor)
    elif cursor.take("{"):
        if cursor.take(ELIDED):
            cursor.expect("}")
            return type_
        is_checked = size <= CHECKED_ELEMENTS and type_.dtype not in _WRITTEN_AS_FLOATS
        kept = CHECKED_ELEMENTS if is_checked else limits.TRACKED_ELEMENTS
        count = _read_elements(cursor, type_.dtype, elements, kept, are_wanted=size <= kept)
    if min(sizes, default=0) < 0:
        draft.reject_data(f"A tensor with data cannot have a negative size, as {type_} has.", type_span)
        return as_declared(type_)
    if len(sizes) > limits.RANK:
        return type_
    if reference is not None:
        external = read_reference(reference, element, size)
        draft.storage += external.storage
        if external.data:
            draft.data.append(external.data._replace(attribute=attribute) if attribute else external.data)
        draft.report_flaw(external.flaw, cursor.since(start))
        return type_

    dtype = DTYPES.get(type_.dtype)
    needed = listed_count(dtype, size) if dtype else size
    if count != needed:
        verb = "is" if count == 1 else "are"
        message = f"{type_} needs {counted(needed, 'value')}, but {count:,} {verb} given."
        draft.reject_data(message, type_span, "wrong count" if count else "no data")
        return type_
    if dtype is None:
        return type_
    if count:
        place = InText(listed_chunks(type_.dtype), draft.relative(cursor.since(start)))
        draft.data.append(TensorData(dtype, size, place, attribute))
    if size <= CHECKED_ELEMENTS:
        draft.report_flaw(number_out_of_range(cast("list[int]", elements), element, size), type_span)
    values = decode_small(elements, dtype) if count == len(elements) <= limits.TRACKED_ELEMENTS else None
    if values is None:
        return type_
    # Every NaN is one object, so that types and operations that hold it are equal.
    if any(map(math.isnan, values)):
        values = tuple(math.nan if math.isnan(value) else value for value in values)
    return TensorType(type_.dtype, type_.shape, values)


@cache
def listed_chunks(dtype: str) -> Callable[[str, int, int], Iterator[Chunk]]:
    """Gives the function that reads the numbers of such a tensor from a part of a text."""
    return partial(_chunks, dtype in _WRITTEN_AS_FLOATS)


def _chunks(are_floats: bool, text: str, start: int, end: int) -> Iterator[Chunk]:
    words = (found[1] for found in _ELEMENT_OR_COMMENT.finditer(text, start, end) if found[1])
    while batch := list(islice(words, CHUNK_NUMBERS)):
        yield list(map(float if are_floats else int, batch))


def read_string_pairs(cursor: Scanner) -> list[tuple[str, str]]:
    cursor.expect("[")
    pairs: list[tuple[str, str]] = []
    while not cursor.take("]"):
        if pairs:
            cursor.expect(",", "',' or ']'")
        key = cursor.string("a key in double quotes")
        cursor.expect(":")
        pairs.append((key, cursor.string("a value in double quotes")))
    return pairs


def _read_reference(cursor: Scanner) -> dict[str, str]:
    if printed := cursor.take_match(_PRINTED_PAIRS):
        words = printed.split('"')
        return dict(zip(words[1::4], words[3::4], strict=True))
    if cursor.sees(_NUMBERS_IN_BRACKETS):
        raise ParseError("A tensor's values go in braces, as in {1, 2}.", Span(cursor.position, cursor.position + 1))
    return dict(read_string_pairs(cursor))


def _read_elements(cursor: Scanner, dtype: str, elements: list[int | float], kept: int, are_wanted: bool) -> int:
    """Reads to the closing brace, and counts. Numbers past those that are `kept` are only skipped over."""
    if cursor.take("}"):
        return 0
    is_double = dtype in ("float64", "complex128")
    skipped = 0
    if dtype in _WRITTEN_AS_FLOATS and not are_wanted:
        skipped = skip_modest_floats(cursor)
    elif dtype in _WRITTEN_AS_FLOATS:
        elements += read_many(cursor, "double" if is_double else "float")
    elif dtype != "string":
        while len(elements) <= kept and (run := read_many(cursor, _RANGES.get(dtype, INT32))):
            elements += run
    count = skipped + len(elements)
    while True:
        if dtype == "string":
            cursor.string()
        elif count > kept:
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


def _skip_numbers(cursor: Scanner, numbers: re.Pattern[str]) -> int:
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
