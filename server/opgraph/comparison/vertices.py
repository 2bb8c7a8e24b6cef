"""The graph that is compared: one vertex for each statement and each block, linked without any names."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from opgraph.comparison.tensors import Tensor
from opgraph.formats.base.comparing import Meaning
from opgraph.graph.model import Graph, Node

CONTROL = -1
"""The slot of a control input. Unlike operands, these have no order."""
NO_MEANING = Meaning("", {})
_CERTAIN = 4


class Role(Enum):
    NODE = "node"
    STORED = "weight"
    """A weight or a constant, however the file holds it."""
    INPUT = "input"
    """An input of the model, or a placeholder of a block."""
    OUTPUT = "output"
    BLOCK = "block"
    """The top-level graph, a body or a function."""


@dataclass(slots=True, eq=False, repr=False)
class Vertex:
    role: Role
    graph: Graph
    node: Node | None = None
    """It is None for a block, and for a name that nothing defines."""
    meaning: Meaning = NO_MEANING
    """Its attributes lack those that have their default, and those in `tensors`."""
    tensors: Mapping[str, Tensor] | None = None
    """A node's tensor attributes."""
    tensor: Tensor | None = None
    """The value of a stored vertex."""
    name: str = ""
    """For an input or output of the model, what callers call it."""
    position: Hashable = None
    """For a placeholder or an output of a block, what binds it."""

    operands: Sequence[Vertex | None] = ()
    """An omitted one is None."""
    ports: Sequence[Hashable] = ()
    """Which result of each operand is meant."""
    controls: Sequence[Vertex] = ()
    blocks: Sequence[Vertex] = ()
    """Its bodies, and the functions that it calls."""
    users: list[tuple[Vertex, int]] = field(default_factory=list)
    """Each vertex that reads it, with the slot."""
    block: Vertex | None = None
    """The block that it stands in. For a body, that is the block of its node."""
    members: Sequence[Vertex] = ()
    """A block's statements, in compute order."""

    label: int = 0
    """Two vertices have the same label if they have the same operator and attributes."""
    token: int = 0
    """This adds its constants, the shapes of its weights, and the operators in its blocks."""
    form: int = 0
    """This adds the form of all that it is computed from."""
    is_fixed: bool = False
    """It is stored, or is computed from stored values alone."""
    partner: Vertex | None = None
    """The vertex of the other model that it is matched with."""
    pair: int = 0
    """A number that it shares with its partner alone."""

    @property
    def operator(self) -> str:
        return self.meaning.operator

    @property
    def is_body(self) -> bool:
        return self.graph.owner is not None

    def stored_operands(self) -> Iterator[tuple[Vertex, Tensor]]:
        for operand in self.operands:
            if operand is not None and operand.tensor is not None:
                yield operand, operand.tensor

    def sources(self) -> list[Vertex]:
        """Gives its operands and its control inputs."""
        return [*filter(None, self.operands), *self.controls]

    def inner_vertices(self) -> Iterator[Vertex]:
        """Yields the statements of a node's bodies, at every depth."""
        for block in self.blocks:
            if block.is_body:
                for member in block.members:
                    yield from member.inner_vertices()
                    yield member


def are_crossed(old: Vertex, new: Vertex) -> bool:
    """Tells whether two matched nodes seem to have their two operands the other way round, as exporters differ in."""
    if len(old.operands) != 2 or len(new.operands) != 2:
        return False
    (first, second), (third, fourth) = old.operands, new.operands
    straight = _likeness(first, third) + _likeness(second, fourth)
    return straight < 2 * _CERTAIN and _likeness(first, fourth) + _likeness(second, third) > straight


def _likeness(old: Vertex | None, new: Vertex | None) -> int:
    if old is None or new is None:
        return _CERTAIN if old is new else -_CERTAIN
    if old.tensor is not None and new.tensor is not None:
        return _CERTAIN if old.partner is new or old.tensor.equals(new.tensor) else 1 + (old.token == new.token)
    if old.partner is new:
        return _CERTAIN
    if old.is_fixed != new.is_fixed:
        return -_CERTAIN
    if old.partner or new.partner:
        return 0
    return _CERTAIN if old.form == new.form else (old.token == new.token) + (old.operator == new.operator)


def facing_operands(old: Vertex, new: Vertex) -> Iterator[tuple[Vertex, Vertex]]:
    """Yields each operand of a node with the one that stands in its place in the node's partner."""
    others = new.operands[::-1] if are_crossed(old, new) else new.operands
    for before, after in zip(old.operands, others, strict=False):
        if before is not None and after is not None:
            yield before, after


def depth_first(vertices: Sequence[Vertex], roots: Iterable[Vertex]) -> list[Vertex]:
    """Puts each of `vertices` after its operands, in an order that depends only on the wiring and on `roots`.

    Those that the roots do not reach come last.
    """
    waiting, order = set(vertices), []
    for root in (*roots, *reversed(vertices)):
        if root not in waiting:
            continue
        waiting.remove(root)
        stack = [(root, iter(root.sources()))]
        while stack:
            source = next((each for each in stack[-1][1] if each in waiting), None)
            if source is None:
                order.append(stack.pop()[0])
            else:
                waiting.remove(source)
                stack.append((source, iter(source.sources())))
    return order
