"""Compares the types of values. What either model leaves unknown is no difference."""

from __future__ import annotations

from collections.abc import Mapping

from opgraph.graph.dimensions import Dim, Expr, substitute, symbols_of
from opgraph.graph.types import TensorType


def differ_in_kind(old: TensorType, new: TensorType) -> bool:
    """Tells whether they differ in anything but the sizes of their axes."""
    if old.dtype and new.dtype and (old.dtype, old.container) != (new.dtype, new.container):
        return True
    return old.rank is not None and new.rank is not None and old.rank != new.rank


class Axes:
    """The dynamic axes of the two models' inputs, through which their sizes can be compared."""

    def __init__(self, old_axes: set[Expr], meanings: Mapping[Expr, Dim]) -> None:
        """`meanings` has, for each of the new model's axes, the size that a caller of the old model gave it."""
        self._old_axes, self._meanings = old_axes, meanings
        self._known: dict[tuple[TensorType, TensorType], bool] = {}

    def differ(self, old: TensorType, new: TensorType) -> bool:
        """Tells whether a value has another type in the new model, for the inputs that the old one took."""
        if (old, new) not in self._known:
            sizes = zip(old.shape or (), new.shape or (), strict=False)
            self._known[old, new] = differ_in_kind(old, new) or any(self._sizes_differ(*pair) for pair in sizes)
        return self._known[old, new]

    def _sizes_differ(self, old: Dim, new: Dim) -> bool:
        if not (symbols_of(old) <= self._old_axes and symbols_of(new) <= self._meanings.keys()):
            return False
        new = substitute(new, self._meanings)
        return old is not None and new is not None and old != new
