"""Shapes that the user gives in place of the file's: `--input`, `--resolution` and their settings."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from opgraph import limits
from opgraph.graph.dimensions import symbol
from opgraph.graph.types import Shape
from opgraph.text.names import quoted

_SIZE = re.compile(r"[0-9]{1,18}")
_RESOLUTION = re.compile(r"\s*([0-9]{1,9})\s*[x\u00d7]\s*([0-9]{1,9})\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Overrides:
    """By the id of a value or of a node."""

    inputs: Mapping[str, Shape] = field(default_factory=dict)
    resolutions: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    order: tuple[str, ...] = field(default=(), compare=False)
    """The names in the order in which they were given, if they come from several sources."""

    def __bool__(self) -> bool:
        return bool(self.inputs or self.resolutions)

    def __or__(self, other: Overrides) -> Overrides:
        """The later one wins: its shape replaces an earlier resolution, and its resolution changes an earlier shape."""
        kept = {name: size for name, size in self.resolutions.items() if name not in other.inputs}
        later = other._names()
        earlier = [name for name in self._names() if name not in later]
        return Overrides({**self.inputs, **other.inputs}, {**kept, **other.resolutions}, (*earlier, *later))

    def precedence(self, name: str) -> int:
        """Ranks a name. If two names mean one value, such as `x` and `x:0`, the higher one wins."""
        return self._names().index(name)

    def _names(self) -> tuple[str, ...]:
        return self.order or tuple({**self.inputs, **self.resolutions})


def to_shape(dims: Sequence[int | str | None]) -> Shape:
    """A word is a dynamic axis, and -1, like None, is an unknown size."""
    sizes = (None if dim == -1 else dim for dim in dims)
    return tuple(symbol(size) if isinstance(size, str) else size for size in sizes)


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


def parse_override(text: str) -> Overrides:
    """Reads a shape or a resolution."""
    return parse_resolution(text) if _RESOLUTION.fullmatch(text.rpartition("=")[2]) else parse_input(text)
