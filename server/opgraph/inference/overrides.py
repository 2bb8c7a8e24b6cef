"""What the user adds to a file: shapes and sizes in place of its own, and deployment targets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from opgraph.graph.dimensions import symbol
from opgraph.graph.types import Shape


class FedArray(NamedTuple):
    """What is known of an array that the user's program passes."""

    dtype: str | None
    shape: tuple[int, ...]
    elements: tuple[int | float, ...] | None = None
    """They are in row-major order, and are kept for more integers than floats."""
    extremes: tuple[int, ...] = ()
    """The least and the greatest element of an array of integers."""


@dataclass(frozen=True)
class Overrides:
    """Shapes are given by the id of a value or of a node. It is true if it changes any value's shape."""

    inputs: Mapping[str, Shape] = field(default_factory=dict)
    resolutions: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    order: tuple[str, ...] = field(default=(), compare=False)
    """The names in the order in which they were given, if they come from several sources."""
    targets: tuple[str, ...] = ()
    """Each is `NAME` or `NAME@VERSION`. Later ones replace all earlier ones."""
    axes: Mapping[str, int] = field(default_factory=dict)
    """The sizes of the inputs' dynamic axes, by the axes' names."""
    ranges: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """The least and the greatest size at which the model must run, by axis. These axes stay dynamic."""
    feed: Mapping[str, FedArray] | None = None
    """What the user's program passes, by name. A check holds it against the model, and inference does not use it."""
    elements: Mapping[str, tuple[int | float, ...]] = field(default_factory=dict)
    """The elements of some of the `inputs`. Only the check of a feed gives any."""

    def __bool__(self) -> bool:
        return bool(self.inputs or self.resolutions or self.axes)

    def __or__(self, other: Overrides) -> Overrides:
        """The later one wins: its shape replaces an earlier resolution, and its resolution changes an earlier shape."""
        kept = {name: size for name, size in self.resolutions.items() if name not in other.inputs}
        later = other._names()
        earlier = [name for name in self._names() if name not in later]
        inputs, resolutions = {**self.inputs, **other.inputs}, {**kept, **other.resolutions}
        axes = {name: size for name, size in self.axes.items() if name not in other.ranges} | dict(other.axes)
        ranges = {name: ends for name, ends in self.ranges.items() if name not in other.axes} | dict(other.ranges)
        feed = self.feed if other.feed is None else other.feed
        return Overrides(inputs, resolutions, (*earlier, *later), other.targets or self.targets, axes, ranges, feed)

    @property
    def axis_names(self) -> list[str]:
        return [*self.axes, *self.ranges]

    def precedence(self, name: str) -> int:
        """Ranks a name. If two names mean one value, such as `x` and `x:0`, the higher one wins."""
        return self._names().index(name)

    def _names(self) -> tuple[str, ...]:
        return self.order or tuple({**self.inputs, **self.resolutions})


def to_shape(dims: Sequence[int | str | None]) -> Shape:
    """A word is a dynamic axis, and -1, like None, is an unknown size."""
    sizes = (None if dim == -1 else dim for dim in dims)
    return tuple(symbol(size) if isinstance(size, str) else size for size in sizes)
