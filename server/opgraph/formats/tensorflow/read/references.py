"""How one node names another's result: `node`, `node:1` and `^node`; in a function, `argument` and `node:output:0`."""

from __future__ import annotations

from typing import NamedTuple

_LONGEST_INDEX = 9


class TensorName(NamedTuple):
    name: str
    port: int | str
    """In a function it is all that follows the first colon, which only the producer's signature can resolve."""


def parse_reference(text: str, in_function: bool) -> TensorName:
    """Gives the node and the port that a data input names."""
    if in_function:
        name, _, port = text.partition(":")
        return TensorName(name, port)
    name, _, port = text.rpartition(":")
    return TensorName(name, int(port)) if name and is_index(port) else TensorName(text, 0)


def is_index(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= _LONGEST_INDEX
