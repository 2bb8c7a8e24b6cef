"""What an operator requires of sizes. Every rule states it through `require`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from opgraph.graph.dimensions import Dim, at_least, differ, less, modulo


class Equal(NamedTuple):
    first: Dim
    second: Dim

    def is_refuted(self) -> bool:
        return differ(self.first, self.second)


class AtLeast(NamedTuple):
    size: Dim
    least: Dim

    def is_refuted(self) -> bool:
        return bool(less(self.size, self.least))


class MultipleOf(NamedTuple):
    size: Dim
    divisor: Dim

    def is_refuted(self) -> bool:
        return at_least(modulo(self.size, self.divisor), 1)


class SameShape(NamedTuple):
    first: Sequence[Dim]
    second: Sequence[Dim]

    def is_refuted(self) -> bool:
        return len(self.first) != len(self.second) or any(map(differ, self.first, self.second))


class AnyOf(NamedTuple):
    alternatives: Sequence[Relation]

    def is_refuted(self) -> bool:
        return all(alternative.is_refuted() for alternative in self.alternatives)


Relation: TypeAlias = Equal | AtLeast | MultipleOf | SameShape | AnyOf


def broadcastable(first: Dim, second: Dim) -> AnyOf:
    return AnyOf([Equal(first, second), Equal(first, 1), Equal(second, 1)])


def require(*relations: Relation) -> bool:
    """States that the node runs only where all the relations hold. Returns False if no sizes can make them hold.

    The caller then raises a ShapeError in its own words. A relation that depends on the sizes of the model's inputs is
    assumed to hold. To ask about a size without requiring anything, use the functions of `graph.dimensions`.
    """
    return not any(relation.is_refuted() for relation in relations)
