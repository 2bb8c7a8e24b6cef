"""What a rule states besides its results, above all what it requires of sizes. It is recorded for `analysis`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeAlias

from opgraph.graph.dimensions import Dim, Expr, at_least, differ, less, modulo, never_negative, subtract
from opgraph.graph.model import Graph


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


class Requirement(NamedTuple):
    """Relations that all hold wherever a node runs."""

    relations: Sequence[Relation]
    unless_empty: Sequence[Dim]
    """The relations need not hold if one of these sizes is 0."""


class Guard(NamedTuple):
    """It says when one of a node's blocks runs."""

    block: Graph
    skipped_if: Relation | None
    """The block runs wherever this is false. It is None for a branch that the data chooses."""
    last_turn: Mapping[Expr, Dim]
    """For a loop's body, it has the symbol that counts the turns, with its last value."""


class Record:
    """What one run of a rule has stated."""

    __slots__ = ("assumed", "combined", "guards", "least_sizes", "required", "turns")

    def __init__(self, least_sizes: Mapping[Expr, int] | None = None) -> None:
        """With `least_sizes`, which bound the inputs' axes, the rule may assume only what follows from them."""
        self.least_sizes = least_sizes
        self.required: list[Requirement] = []
        self.assumed: list[Dim] = []
        """Each of these was taken not to be negative."""
        self.guards: list[Guard] = []
        self.combined: list[Expr] = []
        """Elements are combined along axes of these sizes."""
        self.turns: dict[Graph, Dim] = {}
        """For each block of a loop, this is how often it runs."""

    def __bool__(self) -> bool:
        return bool(self.required or self.assumed or self.guards or self.combined or self.turns)


CURRENT_RECORD: ContextVar[Record | None] = ContextVar("record", default=None)
"""The engine sets it around each rule, so that the shape functions need no context passed to them."""


def broadcastable(first: Dim, second: Dim) -> AnyOf:
    return AnyOf([Equal(first, second), Equal(first, 1), Equal(second, 1)])


def can_hold(*relations: Relation) -> bool:
    """Tells whether some sizes may make the relations hold. Unlike `require`, it states nothing."""
    return not any(relation.is_refuted() for relation in relations)


def require(*relations: Relation, unless_empty: Sequence[Dim] = ()) -> bool:
    """States that the node runs only where all the relations hold. Returns False if no sizes can make them hold.

    The caller then raises a ShapeError in its own words. A relation that depends on the sizes of the model's inputs
    becomes a condition on them, except where one of the sizes in `unless_empty` is 0.
    """
    add_condition(*relations, unless_empty=unless_empty)
    return can_hold(*relations)


def add_condition(*relations: Relation, unless_empty: Sequence[Dim] = ()) -> None:
    """Works like `require`, for relations whose failure at all sizes is reported elsewhere or not at all."""
    if (record := CURRENT_RECORD.get()) is not None:
        record.required.append(Requirement(relations, unless_empty))


@contextmanager
def not_required() -> Iterator[None]:
    """Makes no conditions of what is required in the block, since some runtime runs the node without it."""
    token = CURRENT_RECORD.set(None)
    try:
        yield
    finally:
        CURRENT_RECORD.reset(token)


def assume(size: Dim, least: Dim) -> bool:
    """Tells whether a rule may take `size >= least` for granted, to give a shorter expression.

    For the shapes that the user sees, it may. Conditions must be right at the other sizes too, so where it matters the
    model is inferred again, and the answer is then False. The rule gives an exact size in that case, or an unknown one.
    """
    record = CURRENT_RECORD.get()
    if record is None:
        return True
    if record.least_sizes is not None:
        return never_negative(subtract(size, least), record.least_sizes)
    record.assumed.append(subtract(size, least))
    return True


def guard(block: Graph, skipped_if: Relation | None, last_turn: Mapping[Expr, Dim] | None = None) -> None:
    """States when a block runs that may or may not. One of a node's blocks without `skipped_if` always runs."""
    if (record := CURRENT_RECORD.get()) is not None:
        record.guards.append(Guard(block, skipped_if, last_turn or {}))


def combines(*sizes: Dim) -> None:
    """States that an element of the result depends on other places along axes of these sizes, as in a sum or a flip."""
    if (record := CURRENT_RECORD.get()) is not None:
        record.combined += [size for size in sizes if isinstance(size, Expr)]


def repeats(block: Graph, turns: Dim) -> None:
    """States how often a loop runs one of its blocks. None is an unknown number."""
    if (record := CURRENT_RECORD.get()) is not None:
        record.turns[block] = turns
