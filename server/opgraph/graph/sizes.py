"""How many bytes a tensor takes."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from opgraph.graph.dimensions import substitute, symbols_of
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.types import TensorType


class Size(NamedTuple):
    bytes: int
    exact: bool
    """False if a dynamic axis was counted as 1."""


def size_of(type_: TensorType) -> Size | None:
    dtype = DTYPES.get(type_.dtype or "")
    if dtype is None or type_.shape is None or "seq" in type_.container:
        return None
    dims = [substitute(dim, dict.fromkeys(symbols_of(dim), 1)) for dim in type_.shape]
    numbers = [max(dim, 0) for dim in dims if isinstance(dim, int)]
    return Size(dtype.byte_count(prod(numbers)), dims == list(type_.shape)) if len(numbers) == len(dims) else None


def show_bytes(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 4)
    return f"{count / 1024**power:,.1f} {'KMGT'[power - 1]}iB" if power else f"{count} B"
