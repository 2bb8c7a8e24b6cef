"""Reads a shape, a resolution or an axis's size as the user types it, in a flag or in Set Input Shape."""

from __future__ import annotations

import re

from opgraph import limits
from opgraph.formats.base.rewriting import DynamicAxis
from opgraph.inference.overrides import Overrides, to_shape
from opgraph.text.names import quoted

_SIZE = re.compile(r"[0-9]{1,18}")
_AXIS = re.compile(r"\s*([0-9]{1,18})\s*(?:\.\.\s*([0-9]{1,18})\s*)?")
_RESOLUTION = re.compile(r"\s*([0-9]{1,9})\s*[x\u00d7]\s*([0-9]{1,9})\s*", re.IGNORECASE)


def parse_input(text: str) -> Overrides:
    """`NAME=1,3,height,224`; `?` or -1 is an unknown size, and nothing after `=` a scalar."""
    name, equals, sizes = text.rpartition("=")
    sizes = sizes.strip().strip("[]()")
    words = [word.strip() for word in sizes.split(",")] if sizes else []
    if not (name and equals) or len(words) > limits.RANK:
        raise ValueError(f"{quoted(text)} is not of the form NAME=1,3,224,224.")
    dims: list[int | str | None] = []
    for word in words:
        if _SIZE.fullmatch(word):
            dims.append(int(word))
        elif word.isidentifier():
            dims.append(word)
        elif word in ("?", "-1"):
            dims.append(None)
        else:
            raise ValueError(f"{quoted(word)} is no size: write NAME=1,3,224,224, with a word for a dynamic axis.")
    return Overrides(inputs={name.strip(): to_shape(dims)})


def parse_resolution(text: str) -> Overrides:
    """`NAME=224x224`, height first."""
    name, _, size = text.rpartition("=")
    match = _RESOLUTION.fullmatch(size)
    if not (name and match):
        raise ValueError(f"{quoted(text)} is not of the form NAME=224x224.")
    return Overrides(resolutions={name.strip(): (int(match[1]), int(match[2]))})


def parse_axis(text: str) -> Overrides:
    """Reads `NAME=128` or `NAME=1..4096`."""
    name, _, sizes = text.rpartition("=")
    match = _AXIS.fullmatch(sizes)
    if not (name.strip() and match):
        raise ValueError(f"{quoted(text)} is not of the form NAME=128 or NAME=1..4096.")
    if match[2] is None:
        return Overrides(axes={name.strip(): int(match[1])})
    if int(match[1]) > int(match[2]):
        raise ValueError(f"The range {quoted(text)} is empty. Write the smaller size first.")
    return Overrides(ranges={name.strip(): (int(match[1]), int(match[2]))})


def parse_dynamic(text: str) -> DynamicAxis:
    """Reads `NAME` or `INPUT:AXIS=NAME`. The input's own name may have colons."""
    place, equals, name = (part.strip() for part in text.rpartition("="))
    input_, _, axis = (part.strip() for part in place.rpartition(":"))
    if not name or name.isdecimal() or (equals and not (input_ and re.fullmatch("-?[0-9]{1,3}", axis))):
        raise ValueError(f"{quoted(text)} is not of the form batch or pixels:0=batch.")
    return DynamicAxis(name, input_, int(axis)) if equals else DynamicAxis(name)


def parse_override(text: str) -> Overrides:
    """Reads a shape, a resolution or a range. One number is read as the shape of a vector."""
    sizes = text.rpartition("=")[2]
    if ".." in sizes:
        return parse_axis(text)
    return parse_resolution(text) if _RESOLUTION.fullmatch(sizes) else parse_input(text)
