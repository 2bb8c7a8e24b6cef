"""Where the elements of a weight or a constant are. `reading.read_values` follows these references.

A statement holds them, and the interned types and operations do not: two constants of one type are one operation,
whatever their data.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from opgraph.graph.tensors.dtypes import DType
from opgraph.syntax.file_bytes import FileBytes
from opgraph.text.spans import Span

Chunk: TypeAlias = bytes | Sequence[int | float]
"""A part of a tensor as it is stored: little-endian bytes, or the numbers that `decoding.listed_dtype` describes."""

# A multiple of 3 and of 16, so that a chunk never ends inside a 6-bit or a 128-bit element.
# Larger chunks are slower: their memory goes back to the system after each tensor, and has to be mapped again.
CHUNK_BYTES = 3 * 2**17
CHUNK_NUMBERS = 2**16


def raw_chunks(data: bytes | FileBytes, start: int, end: int) -> Iterator[Chunk]:
    for offset in range(start, end, CHUNK_BYTES):
        yield data[offset : min(offset + CHUNK_BYTES, end)]


class PackedIntegers(Sequence[int]):
    """A chunk of protobuf's variable-length integers. Decoding them is slow, so it waits until they are asked for."""

    def __init__(self, packed: bytes, decode: Callable[[bytes], Sequence[int]]) -> None:
        self.packed = packed
        self._decode = decode

    @cached_property
    def _numbers(self) -> Sequence[int]:
        return self._decode(self.packed)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        return self._numbers[index]

    def __iter__(self) -> Iterator[int]:
        return iter(self._numbers)


class InFile(NamedTuple):
    """A byte range of a file."""

    start: int
    end: int
    location: str = ""
    """The path of a data file, from the model's folder. It is empty for the model's own binary."""
    chunks: Callable[[FileBytes, int, int], Iterator[Chunk]] = raw_chunks


class InText(NamedTuple):
    """A part of the statement's own text, so the reference stays true when an edit moves the statement."""

    chunks: Callable[[str, int, int], Iterator[Chunk]]
    span: Span | None = None
    """Counted from the statement's start. If it is None, `chunks` finds the data in the whole statement."""


class TensorData(NamedTuple):
    dtype: DType
    elements: int
    place: InFile | InText
    attribute: str = ""
    """The attribute that holds the tensor. It is empty for a weight."""
    repeats_last: bool = False
    """Whether fewer elements may be stored. The last of them, or else zero, then stands for the rest."""
    is_sparse: bool = False
    """Whether these are only the elements of a sparse tensor that are not zero, without their places."""

    def moved(self, distance: int) -> TensorData:
        """Gives the reference for a statement that has the same text `distance` further from its start."""
        if isinstance(self.place, InText) and self.place.span is not None:
            place = InText(self.place.chunks, self.place.span.moved(distance))
            return TensorData(self.dtype, self.elements, place, self.attribute, self.repeats_last, self.is_sparse)
        return self
