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
    interleave: Pair = (1, 1)
    """How many batch entries are woven back into each axis, before `padding` applies: the undoing of a stride."""

    # The rest is for operators that do not know which axes are the spatial ones.
    permutation: tuple[int, ...] | None = None
    """For each axis of the result, the input's axis that it is."""
    offsets: tuple[int | None, ...] | None = None
    """For each axis, how many elements are put before the first; negative if they are cut off."""
    along: tuple[int, ...] = ()
    """The axes, counted from 0, that it mixes, joins or picks from. If one is spatial, the field is unknown."""

    def carried(self, axes: Pair, input_rank: int | None, result_rank: int | None) -> Pair | None:
        """Where an input's height and width are in the result. Broadcasting adds axes in front."""
        added = 0 if input_rank is None or result_rank is None else result_rank - input_rank
        if self.permutation is not None:
            found = set(axes) <= set(self.permutation)
            return (self.permutation.index(axes[0]), self.permutation.index(axes[1])) if found else None
        if added < 0 or (added and (self.axes or self.along)):
            return None
        return axes[0] + added, axes[1] + added


POINTWISE = Geometry()
