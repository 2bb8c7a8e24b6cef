"""Counts the special numbers among a tensor's elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

from opgraph.graph.model import Node
from opgraph.graph.tensors.decoding import decode_small, listed_dtype
from opgraph.graph.tensors.dtypes import DType
from opgraph.graph.tensors.reading import TensorReader
from opgraph.graph.tensors.references import Chunk, TensorData
from opgraph.graph.tensors.screening import can_be_non_finite, is_surely_finite

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Up to this many elements are counted in plain Python, in a small part of the time that importing NumPy takes.
_FEW_ELEMENTS = 2**14


class Census(NamedTuple):
    """Each part of a complex number counts as an element."""

    elements: int = 0
    nans: int = 0
    plus_infinities: int = 0
    minus_infinities: int = 0
    zeros: int = 0
    least: float = math.inf
    """The least finite element."""
    greatest: float = -math.inf

    @property
    def non_finite(self) -> int:
        return self.nans + self.plus_infinities + self.minus_infinities

    def joined(self, other: Census, times: int = 1) -> Census:
        """Gives the census of these elements together with so many copies of others."""
        return Census(
            self.elements + times * other.elements,
            self.nans + times * other.nans,
            self.plus_infinities + times * other.plus_infinities,
            self.minus_infinities + times * other.minus_infinities,
            self.zeros + times * other.zeros,
            min(self.least, other.least),
            max(self.greatest, other.greatest),
        )


UNREMARKABLE = Census()
"""Stands for a tensor that is known to be finite, and was not counted."""


def census_of(numbers: Sequence[float]) -> Census:
    finite = numbers if math.isfinite(sum(numbers)) else list(filter(math.isfinite, numbers))
    plus, minus = numbers.count(math.inf), numbers.count(-math.inf)
    nans = len(numbers) - len(finite) - plus - minus
    extremes = min(finite, default=math.inf), max(finite, default=-math.inf)
    return Census(len(numbers), nans, plus, minus, finite.count(0), *extremes)


def is_finite(reader: TensorReader, node: Node, data: TensorData, with_numpy: bool) -> bool:
    """Gives True for nearly every finite tensor, and for no other. Raises what `read_values` does."""
    if not can_be_non_finite(data.dtype):
        return True
    return all(is_surely_finite(chunk, data.dtype, with_numpy) for chunk in reader.chunks(node, data))


def take_census(reader: TensorReader, node: Node, data: TensorData) -> Census:
    """Raises what `read_values` does."""
    if data.repeats_last:
        return _with_repeats(reader, node, data)
    if data.is_sparse:
        shape = node.declared[0].shape if node.declared[0] else None
        zeros = max(math.prod(size for size in shape or () if isinstance(size, int)) - data.elements, 0)
        return take_census(reader, node, data._replace(is_sparse=False)).joined(census_of([0.0]), zeros)
    dtype = data.dtype
    if data.elements <= _FEW_ELEMENTS and dtype.struct_code:
        chunks = [chunk for chunk in reader.chunks(node, data) if chunk]
        if len(chunks) == 1 and _listed_count(chunks[0], dtype) == data.elements:
            return census_of(decode_small(chunks[0], dtype) or ())
    return reduce(Census.joined, map(_census_of_array, reader.values(node, data)), Census())


def _listed_count(chunk: Chunk, dtype: DType) -> float:
    """Gives how many numbers a chunk has. That is a fraction if it is cut off inside one."""
    return len(chunk) * 8 / listed_dtype(dtype).bits if isinstance(chunk, bytes) else len(chunk)


def _with_repeats(reader: TensorReader, node: Node, data: TensorData) -> Census:
    """A few bytes may stand for a tensor of any size, so the repeats are not spelt out."""
    stored = sum(_listed_count(chunk, data.dtype) for chunk in reader.chunks(node, data))
    read = min(int(stored) + 1, data.elements)
    total = last = Census()
    for array in reader.values(node, data._replace(elements=read)):
        total, last = total.joined(_census_of_array(array)), _census_of_array(array[-1:])
    return total.joined(last, data.elements - read)


def _census_of_array(array: NDArray[Any]) -> Census:
    import numpy as np

    if array.dtype.kind == "c":
        array = array.view(array.real.dtype)
    elif array.itemsize < 4:
        # NumPy's arithmetic on narrower floats is many times slower. A signalling NaN sets the invalid flag.
        with np.errstate(invalid="ignore"):
            array = array.astype(np.float32)
    least, greatest = float(array.min(initial=math.inf)), float(array.max(initial=-math.inf))
    if math.isfinite(least) and math.isfinite(greatest):
        return Census(len(array), zeros=int(np.count_nonzero(array == 0)), least=least, greatest=greatest)
    finite = array[np.isfinite(array)]
    plus, minus = (int(np.count_nonzero(array == infinity)) for infinity in (math.inf, -math.inf))
    nans, zeros = len(array) - len(finite) - plus - minus, int(np.count_nonzero(finite == 0))
    extremes = float(finite.min(initial=math.inf)), float(finite.max(initial=-math.inf))
    return Census(len(array), nans, plus, minus, zeros, *extremes)
