"""How a node's result looks at its image inputs: what the receptive field is computed from."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

Pair: TypeAlias = tuple[int, int]


class Geometry(NamedTuple):
    """Pairs are height and width. The default is an operator that works point by point."""

    kernel: Pair = (1, 1)
    """With dilation applied."""
    stride: Pair = (1, 1)
    padding: tuple[int | None, int | None] = (0, 0)
    """Before the first row and column. None where it depends on a size that is not known."""
    inputs: tuple[int, ...] | None = None
    """The inputs that carry the image; None for all."""
    axes: Pair | None = None
    """Where height and width are in those inputs and in the result, if the operator fixes that."""


POINTWISE = Geometry()
