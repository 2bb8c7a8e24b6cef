"""Compares stored tensors, and never holds more than a chunk of one in memory."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from opgraph import limits
from opgraph.errors import RefusalError
from opgraph.formats.base.comparing import Comparing
from opgraph.graph.model import Node
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.tensors.reading import TensorReader
from opgraph.graph.tensors.references import TensorData
from opgraph.graph.types import TensorType

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Up to these sizes, a tensor is a setting of the node that reads it, such as a factor or a shape, and is not learnt.
_LONGEST_CONSTANT = 4
_LONGEST_LIST_OF_INDICES = 16
_INDEX_TYPES = ("int32", "int64", "bool")


class Tensor:
    """The value of a weight, of a constant or of a tensor attribute."""

    __slots__ = ("_data", "_node", "_reader", "digest", "elements", "printed", "type", "unread", "values")

    def __init__(
        self, comparing: Comparing, reader: TensorReader, node: Node, type_: TensorType, data: TensorData | None
    ) -> None:
        self._reader, self._node, self._data = reader, node, data
        self.type = TensorType(type_.dtype, type_.shape)
        sizes = [size for size in type_.shape or () if isinstance(size, int)]
        self.elements = math.prod(sizes) if len(sizes) == type_.rank else None
        self.values = type_.values if type_.values is not None and len(type_.values) == self.elements else None
        self.printed = comparing.printed_value(node)
        self.unread = ""
        """A clause that says why the elements cannot be read."""
        self.digest: Hashable = None
        """Two tensors with the same digest are equal. It is None if the elements cannot be read."""
        if self.printed:
            self.digest = self.printed
        elif self.values is None and self.elements == 0:
            self.digest = self.type
        elif self.values is None and data is None:
            is_strings = type_.dtype == "string"
            self.unread = "opgraph does not read tensors of strings" if is_strings else comparing.why_no_data(node)
        elif data is not None and data.repeats_last and data.elements > limits.REPEATED_ELEMENTS:
            self.unread = f"one value fills more than {limits.REPEATED_ELEMENTS:,} elements"
        else:
            try:
                self.digest = self._digest()
            except (OSError, RefusalError) as error:
                self.unread = clause_of(error)

    def _digest(self) -> Hashable:
        if self.elements is not None and self.elements <= limits.TRACKED_ELEMENTS:
            if self.values is None:
                self.values = tuple(value for array in self.arrays() for value in array.tolist())
            return self.type, comparable(self.values)
        hasher = hashlib.sha256()
        for array in self.arrays():
            hasher.update(array.view("uint8").data)
        return self.type, hasher.digest()

    def arrays(self) -> Iterator[NDArray[Any]]:
        """Raises OSError or RefusalError."""
        if self._data is not None:
            return self._reader.values(self._node, self._data)
        import numpy as np

        # The numbers of an attribute have no reference, and must give the digest of a weight that holds them.
        return iter([np.array(self.values, np.float32 if self.type.dtype == "float32" else None)])

    @property
    def is_constant(self) -> bool:
        """Tells whether it is so small that people think of it as a part of the node that reads it."""
        if self.elements is None:
            return bool(self.printed)
        return self.elements <= (_LONGEST_LIST_OF_INDICES if self.type.dtype in _INDEX_TYPES else _LONGEST_CONSTANT)

    def equals(self, other: Tensor) -> bool:
        """Tells whether both are known to have the same type and the same elements."""
        return self.digest is not None and self.digest == other.digest


class Difference(NamedTuple):
    elements: int
    """How many elements differ."""
    largest: float
    """It is infinite if a number has become infinite or NaN, or the reverse."""


def difference(old: Tensor, new: Tensor) -> Difference:
    """Compares tensors of one shape. A NaN equals a NaN. Raises OSError or RefusalError."""
    import numpy as np

    count, largest = 0, 0.0
    for before, after in _in_step(old.arrays(), new.arrays()):
        wide = np.complex128 if np.iscomplexobj(before) or np.iscomplexobj(after) else np.float64
        with np.errstate(all="ignore"):
            if before.dtype != after.dtype:
                before, after = before.astype(wide), after.astype(wide)
            differs = (before != after) & ((before == before) | (after == after))
            before, after = before[differs], after[differs]
            if before.dtype.kind in "iu":
                # A float64 cannot tell large integers apart.
                gaps = np.maximum(before, after).astype(np.uint64) - np.minimum(before, after).astype(np.uint64)
            else:
                gaps = np.abs(before.astype(wide) - after.astype(wide))
        if gaps.size:
            count += gaps.size
            largest = max(largest, math.inf if np.isnan(gaps).any() else float(gaps.max()))
    return Difference(count, largest)


def _in_step(
    first: Iterable[NDArray[Any]], second: Iterator[NDArray[Any]]
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Cuts two streams of equal length into parts of equal length, since each source has its own size of chunk."""
    waiting = None
    for array in first:
        while len(array):
            if waiting is None or not len(waiting):
                waiting = next(second, None)
            if waiting is None:
                raise RefusalError("The two tensors do not have the same number of elements.")
            length = min(len(array), len(waiting))
            yield array[:length], waiting[:length]
            array, waiting = array[length:], waiting[length:]
    # A reader reports damaged data only after its last array.
    next(second, None)


def comparable(value: Hashable) -> Hashable:
    """Gives a value in which every NaN is one object, so that it equals its twin."""
    if isinstance(value, float):
        return math.nan if math.isnan(value) else value
    if type(value) is tuple and any(item != item for item in value):
        return tuple(map(comparable, value))
    return value


def is_float(type_: TensorType) -> bool:
    """Tells whether it has floats of 16 bits or more. Narrower ones mean nothing without their scale."""
    dtype = DTYPES.get(type_.dtype or "")
    return dtype is not None and dtype.kind == "float" and dtype.bits >= 16


def is_quantised(type_: TensorType) -> bool:
    dtype = DTYPES.get(type_.dtype or "")
    return dtype is not None and dtype.kind != "bool" and dtype.bits <= 8


def clause_of(error: OSError | RefusalError) -> str:
    sentence = f"The data cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
    return (sentence[:1].lower() + sentence[1:]).removesuffix(".")
