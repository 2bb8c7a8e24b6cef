"""Strings, numbers and enums as textproto and JSON write them. A ValueError's text says what was expected."""

from __future__ import annotations

import base64
import codecs
import json
import math
import re
import struct
from typing import Any

from opgraph.syntax.schema import FieldType

_INTEGER_RANGES = {
    f"{family}{bits}": range(2**bits) if family in ("uint", "fixed") else range(-(2 ** (bits - 1)), 2 ** (bits - 1))
    for family in ("int", "sint", "sfixed", "uint", "fixed")
    for bits in (32, 64)
}
_INTEGER = re.compile(r"-?(?:(0|[1-9][0-9]{0,30})|(0[xX][0-9a-fA-F]{1,30})|(0[0-7]{1,30}))")
_FLOAT = re.compile(r"-?(?:(?:(?:0|[1-9][0-9]*+)(?:\.[0-9]*+)?|\.[0-9]++)(?:e[+-]?[0-9]++)?f?|inf(?:inity)?|nan)", re.I)
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?|-?Infinity|NaN")
_BOOLEANS = {"true": True, "True": True, "t": True, "1": True, "false": False, "False": False, "f": False, "0": False}
_JSON_WORDS = {"true": True, "false": False, "null": None}
_STRING_PIECE = re.compile(r""""([^"\\]*+(?>\\.[^"\\]*+)*+)"|'([^'\\]*+(?>\\.[^'\\]*+)*+)'|(?:#|//)[^\r\n]*""")
_COMMON_ESCAPES = re.compile(r"""[^\\]*+(?>\\(?:[0-3]|[abfnrtv\\'"]|x[0-9a-fA-F]{2})[^\\]*+)*+""")
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|[xX]([0-9a-fA-F]{1,2})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(.))")
_SINGLE_ESCAPES = dict(zip(b"abfnrtv\\'\"?", b"\a\b\f\n\r\t\v\\'\"?", strict=True))
_FLOAT32 = struct.Struct("<f")
_MOST_MEMBERS_LISTED = 16


def expected(spec: FieldType) -> str:
    if spec.kind == "enum":
        names = [spec.members[number] for number in sorted(spec.members)]
        shown = f"one of {', '.join(names[:_MOST_MEMBERS_LISTED])}"
        return f"{shown}, and so on" if len(names) > _MOST_MEMBERS_LISTED else shown
    if spec.kind in _INTEGER_RANGES:
        return f"an integer ({spec.kind})"
    words = {"message": "fields in braces", "bool": "true or false", "float": "a number", "double": "a number"}
    return words.get(spec.kind, "a quoted string")


def textproto_word(word: str, spec: FieldType | None) -> Any:
    """Without a spec, a word that is no number stays a str."""
    if word[0] == "-":
        word = "-" + word[1:].lstrip()
    # The specification has no plus sign, but protobuf's Python parser takes one.
    word = word.removeprefix("+")
    if spec is not None and spec.kind == "bool" and word in _BOOLEANS:
        return _BOOLEANS[word]
    value: Any = word
    if match := _INTEGER.fullmatch(word):
        # Python spells decimal and hexadecimal numbers as textproto does, but not octal ones.
        value = int(word, 0 if match[1] or match[2] else 8)
    elif _FLOAT.fullmatch(word):
        value = float(word if word.lower().endswith("inf") else word.rstrip("fF"))
    return value if spec is None else _typed(value, spec)


def textproto_string(source: str, spec: FieldType | None) -> Any:
    """`source` is one or more quoted pieces."""
    if spec is not None and spec.kind not in ("string", "bytes"):
        raise ValueError(expected(spec))
    data = b"".join(_unescape(double or single) for double, single in _STRING_PIECE.findall(source))
    return data if spec is not None and spec.kind == "bytes" else data.decode(errors="surrogateescape")


def _unescape(piece: str) -> bytes:
    data = piece.encode(errors="surrogateescape")
    if _COMMON_ESCAPES.fullmatch(piece):
        return codecs.escape_decode(data)[0]  # type: ignore[return-value, unused-ignore]
    return _ESCAPE.sub(_escaped, data)


def _escaped(match: re.Match[bytes]) -> bytes:
    octal, hexadecimal, code_point, single = match.groups()
    if single and single[0] in _SINGLE_ESCAPES:
        return bytes([_SINGLE_ESCAPES[single[0]]])
    if code_point and int(code_point[1:], 16) <= 0x10FFFF:
        return chr(int(code_point[1:], 16)).encode(errors="replace")
    if octal or hexadecimal:
        return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF])
    # protobuf's Python parser keeps an unknown escape as it stands, so such files load.
    return match[0]


def json_word(word: str, spec: FieldType | None) -> Any:
    if word in _JSON_WORDS:
        value = _JSON_WORDS[word]
        if spec is not None and value is not None and spec.kind != "bool":
            raise ValueError(expected(spec))
        return value
    if not _JSON_NUMBER.fullmatch(word):
        raise ValueError("a number, a quoted string, true, false or null" if spec is None else _in_json(spec))
    number = int(word) if len(word) < 32 and word.lstrip("-").isdigit() else float(word)
    if spec is None:
        return number
    if spec.kind in ("float", "double") and not word.endswith("Infinity") and math.isinf(_typed(number, spec)):
        raise ValueError(f'a number within the range of a {spec.kind}, or "Infinity"')
    is_whole = isinstance(number, float) and number.is_integer() and spec.kind not in ("float", "double")
    return _typed(int(number) if is_whole else number, spec)


def _in_json(spec: FieldType) -> str:
    return f"{expected(spec)}, in quotes" if spec.kind == "enum" else expected(spec)


def json_string(source: str, spec: FieldType | None) -> Any:
    try:
        text = json.loads(source, strict=False) if "\\" in source else source[1:-1]
    except ValueError:
        raise ValueError("a string with JSON's escapes; write a backslash as \\\\") from None
    if spec is None or spec.kind == "string":
        return text
    if spec.kind == "bytes":
        try:
            return base64.urlsafe_b64decode(text + "==")
        except ValueError:
            raise ValueError("a string in base64") from None
    return json_word(text, spec) if _JSON_NUMBER.fullmatch(text) else _typed(text, spec)


def _typed(value: int | float | str, spec: FieldType) -> Any:
    kind = spec.kind
    if type(value) is int and value in _INTEGER_RANGES.get(kind, ()):
        return value
    if kind in ("float", "double") and not isinstance(value, str):
        return float(value) if kind == "double" else _rounded(value)
    if kind == "enum":
        if value in spec.members.values():
            return value
        if isinstance(value, int) and (spec.open_enum or value in spec.members):
            return spec.members.get(value, value)
    raise ValueError(expected(spec))


def _rounded(value: float) -> float:
    try:
        return float(_FLOAT32.unpack(_FLOAT32.pack(float(value)))[0])
    except OverflowError:
        return math.copysign(math.inf, value)
