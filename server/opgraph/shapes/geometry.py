"""Describes which pixels of its image inputs a node's result depends on. The receptive field is computed from this."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

Pair: TypeAlias = tuple[int, int]


class Geometry(NamedTuple):
    """Pairs are height and width. The default is an operator that works point by point."""

    kernel: Pair = (1, 1)
    """The size includes the dilation."""
    stride: Pair = (1, 1)
    padding: tuple[int | None, int | None] = (0, 0)
    """This comes before the first row and column. It is None where it depends on a size that is not known."""
    inputs: tuple[int, ...] | None = None
    """These inputs carry the image. None means all of them."""
    axes: Pair | None = None
    """These are the height and width axes of those inputs and of the result, if the operator fixes them."""
    interleave: Pair = (1, 1)
    """This many batch entries are interleaved into each axis, before `padding` applies. It undoes a stride."""

    # The rest is for operators that do not know which axes are the spatial ones.
    permutation: tuple[int, ...] | None = None
    """For each axis of the result, this gives the input's axis that it comes from."""
    offsets: tuple[int | None, ...] | None = None
    """For each axis, this many elements are put before the first. A negative number means that they are cut off."""
    along: tuple[int, ...] = ()
    """The operator mixes, joins or picks along these non-negative axes. If one is spatial, the field is unknown."""

    def carried(self, axes: Pair, input_rank: int | None, result_rank: int | None) -> Pair | None:
        """Gives the result's axes that hold an input's height and width. Broadcasting adds axes in front."""
        added = 0 if input_rank is None or result_rank is None else result_rank - input_rank
        if self.permutation is not None:
            found = set(axes) <= set(self.permutation)
            return (self.permutation.index(axes[0]), self.permutation.index(axes[1])) if found else None
        if added < 0 or (added and (self.axes or self.along)):
            return None
        return axes[0] + added, axes[1] + added


POINTWISE = Geometry()
