"""What the user adds to a file: shapes in place of its own, and deployment targets. A change to them infers again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from opgraph.graph.dimensions import symbol
from opgraph.graph.types import Shape


@dataclass(frozen=True)
class Overrides:
    """Shapes are given by the id of a value or of a node. It is true if there are any."""

    inputs: Mapping[str, Shape] = field(default_factory=dict)
    resolutions: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    order: tuple[str, ...] = field(default=(), compare=False)
    """The names in the order in which they were given, if they come from several sources."""
    targets: tuple[str, ...] = ()
    """Each is `NAME` or `NAME@VERSION`. Later ones replace all earlier ones."""

    def __bool__(self) -> bool:
        return bool(self.inputs or self.resolutions)

    def __or__(self, other: Overrides) -> Overrides:
        """The later one wins: its shape replaces an earlier resolution, and its resolution changes an earlier shape."""
        kept = {name: size for name, size in self.resolutions.items() if name not in other.inputs}
        later = other._names()
        earlier = [name for name in self._names() if name not in later]
        inputs, resolutions = {**self.inputs, **other.inputs}, {**kept, **other.resolutions}
        return Overrides(inputs, resolutions, (*earlier, *later), other.targets or self.targets)

    def precedence(self, name: str) -> int:
        """Ranks a name. If two names mean one value, such as `x` and `x:0`, the higher one wins."""
        return self._names().index(name)

    def _names(self) -> tuple[str, ...]:
        return self.order or tuple({**self.inputs, **self.resolutions})


def to_shape(dims: Sequence[int | str | None]) -> Shape:
    """A word is a dynamic axis, and -1, like None, is an unknown size."""
    sizes = (None if dim == -1 else dim for dim in dims)
    return tuple(symbol(size) if isinstance(size, str) else size for size in sizes)
