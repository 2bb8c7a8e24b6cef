"""Guards onnx's native inference, which loops, allocates and divides by numbers that a file states."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph import limits
from opgraph.graph.dimensions import Dim
from opgraph.graph.operations import Attribute
from opgraph.graph.types import TensorType

_LARGEST = 2**24
# onnx only counts these, or never reads them.
_INERT_ATTRIBUTES = ("seed", "keys_", "values_", "default_", "cats_", "classlabels_", "pool_", "int64_vocabulary")


def is_safe_number(number: object) -> bool:
    """Tells whether a value is a number small enough to pass to onnx. NaN is not."""
    return isinstance(number, int | float) and abs(number) <= _LARGEST


def are_safe(attributes: Sequence[Attribute]) -> bool:
    return all(
        all(map(is_safe_number, each.value if isinstance(each.value, tuple) else [each.value]))
        for each in attributes
        if each.kind in ("int", "ints") and not each.name.startswith(_INERT_ATTRIBUTES)
    )


def is_safe_size(type_: TensorType, size: Dim) -> bool:
    """Tells whether onnx may see a size as a number. It gives a result one axis for each element of a shape vector."""
    most = limits.RANK if type_.rank == 1 and type_.dtype in ("int32", "int64") else _LARGEST
    return isinstance(size, int) and 0 <= size <= most
