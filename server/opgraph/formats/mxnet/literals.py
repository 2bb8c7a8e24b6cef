"""Attribute values. MXNet stores each as a string, which the operator parses when the symbol is loaded."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

# By MXNet's type flag.
DTYPES = (
    "float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool", "int16", "uint16", "uint32", "uint64",
    "bfloat16",
)  # fmt: skip
# Python 2 wrote long integers with an L.
_INTEGER = re.compile(r"([-+]?[0-9]{1,20})L?")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_BRACKETS = ("()", "[]")


def _integer(text: str) -> int:
    if match := _INTEGER.fullmatch(text.strip()):
        return int(match[1])
    raise ValueError


def _boolean(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise ValueError
    return _BOOLEANS[text.lower()]


def _number(text: str) -> float:
    return float(text[:-1] if re.search(r"[0-9.][fF]$", text) else text)


def _items(text: str) -> list[str]:
    """A bare number is a tuple of one."""
    if text[:1] + text[-1:] not in _BRACKETS:
        return [text]
    inside = text[1:-1].strip().removesuffix(",")
    return [item.strip() for item in inside.split(",")] if inside else []


def _shape(text: str) -> tuple[int | None, ...]:
    if text == "None":
        return ()
    return tuple(None if item == "None" else _integer(item) for item in _items(text))


_PARSERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "bool": (_boolean, "True or False"),
    "int": (_integer, "a whole number"),
    "float": (_number, "a number"),
    "shape": (_shape, "whole numbers in brackets, such as (3, 3)"),
    "floats": (lambda text: tuple(map(_number, _items(text))), "numbers in brackets, such as (0.5, 1)"),
}


def parse(kind: str, text: str) -> Any:
    """Parses a value of some kind. If it cannot, it raises a ValueError that says what the kind accepts."""
    if kind not in _PARSERS:
        return text.strip()
    parser, wanted = _PARSERS[kind]
    try:
        return parser(text.strip())
    except ValueError:
        raise ValueError(wanted) from None
