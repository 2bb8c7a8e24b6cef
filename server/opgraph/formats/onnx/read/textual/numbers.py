"""Number literals, within the ranges that onnx's parser allows."""

from __future__ import annotations

import math
import re
import struct
from array import array
from typing import Literal

from opgraph import limits
from opgraph.formats.onnx.read.textual.tokens import ParseError, Scanner
from opgraph.text.names import quoted

NUMBER = re.compile(r"-?(?:[0-9]++(?>\.[0-9]*+)?+(?>[eE][-+]?[0-9]++)?+|(?i:infinity|inf|nan)(?![A-Za-z0-9]))")
_NEARLY_A_NUMBER = re.compile(r"\+\.?[0-9]|-?\.[0-9]")
_RUN = rf"(?>[ \t-\r]*+-?[0-9]{{1,20}}+%s,){{1,{limits.TRACKED_ELEMENTS + 1}}}+"
_WHOLE_RUN = re.compile(_RUN % "")
_FLOAT_RUN = re.compile(_RUN % r"(?>\.[0-9]*+)?+(?>[eE][-+]?[0-9]++)?+")
# These cannot be too large for a float, so they are sound without being converted.
MODEST_RUN = re.compile(_RUN % r"(?>\.[0-9]*+)?+(?>e-[0-9]++)?+")
_FLOAT32 = struct.Struct("<f")
INT32 = range(-(2**31), 2**31)
INT64 = range(-(2**63), 2**63)
UINT64 = range(2**64)


def is_whole(token: str) -> bool:
    return token.lstrip("-").isdigit()


def _number(cursor: Scanner, wanted: str) -> str:
    if token := cursor.take_match(NUMBER):
        return token
    error = cursor.expected(wanted)
    if cursor.sees(_NEARLY_A_NUMBER):
        raise ParseError("A number begins with a digit or a minus sign, as in 0.5 or -0.5.", error.span)
    raise error


def read_many(cursor: Scanner, kind: range | Literal["float", "double"]) -> list[int] | list[float]:
    """Quickly reads ordinary numbers of a tensor, each with its comma. It reads none if one is out of range."""
    run = cursor.sees(_WHOLE_RUN if isinstance(kind, range) else _FLOAT_RUN)
    if run is None:
        return []
    tokens = run[0].split(",")[:-1]
    numbers: list[int] | list[float]
    if isinstance(kind, range):
        numbers = list(map(int, tokens))
        fits = min(numbers) in kind and max(numbers) in kind
    else:
        numbers = array(kind[0], map(float, tokens)).tolist()
        fits = math.isfinite(sum(numbers))
    if fits:
        cursor.move(run.end())
    return numbers if fits else []


def skip_modest_floats(cursor: Scanner) -> int:
    """Passes over the numbers that `read_many` would read, unless one may be out of range, and counts them."""
    return cursor.take_match(MODEST_RUN).count(",")


def read_int(cursor: Scanner, wanted: str = "a whole number", allowed: range = INT64) -> int:
    start = cursor.position
    token = _number(cursor, wanted)
    if not is_whole(token):
        raise ParseError(f"Expected {wanted}, but found {quoted(token)}.", cursor.since(start), wanted=wanted)
    # Python refuses to convert thousands of digits.
    if len(token) > 100 or int(token) not in allowed:
        message = f"{quoted(token)} is out of range: it must be from {allowed[0]} to {allowed[-1]}."
        raise ParseError(message, cursor.since(start))
    return int(token)


def read_float(cursor: Scanner, *, double: bool = False) -> float:
    start = cursor.position
    token = _number(cursor, "a number")
    value = float(token)
    if math.isnan(value):
        # One object, so that types and operations that hold it are equal.
        return math.nan
    try:
        value = value if double else _FLOAT32.unpack(_FLOAT32.pack(value))[0]
    except OverflowError:
        value = math.inf
    if math.isinf(value) and not token[-1].isalpha():
        message = f"{quoted(token)} is too large for a {'double' if double else 'float'}; infinity is written inf."
        raise ParseError(message, cursor.since(start))
    return value
