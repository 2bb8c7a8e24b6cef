"""What an operator's rule sees of a node, and how it answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, TypeAlias

from opgraph.diagnostics.problems import OPERATOR, Part, Problem, Severity
from opgraph.graph.dimensions import Expr
from opgraph.graph.model import Graph, Node
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.shapes.errors import UndecidedError
from opgraph.shapes.geometry import Geometry


class Reach(IntEnum):
    """Whether a block runs when its node does. A mismatch in a branch that may never run is no error."""

    NEVER = 0
    MAYBE = 1
    ALWAYS = 2


class BlockResult(NamedTuple):
    outputs: tuple[TensorType, ...]
    inputs: tuple[TensorType, ...]
    """The placeholders' types, with whatever the block implied of them."""
    faulty: bool = False
    """A mismatch was found in it. A loop that ran it again with unknown types would hide that."""


class EngineAccess(Protocol):
    """The engine's side of an Application. Using any of it makes the result this node's alone."""

    def node(self) -> Node: ...

    def fresh(self, hint: str) -> Expr: ...

    def run(
        self, block: Graph, arguments: Sequence[TensorType | None], attributes: Mapping[str, Attribute], reach: Reach
    ) -> BlockResult: ...


@dataclass(slots=True)
class Application:
    """One operation on inputs of given types. Results are remembered under exactly that, so rules must be pure."""

    operation: Operation
    inputs: tuple[TensorType | None, ...]
    """None is an omitted input."""
    outputs: tuple[bool, ...]
    """For each name in the node's `outputs`, whether it is there."""
    imports: Mapping[str, int]
    engine: EngineAccess
    expected: Mapping[int, TensorType] = field(default_factory=dict)
    """By result, what its readers have implied of it."""
    problems: list[Problem] = field(default_factory=list)
    implied: dict[int, TensorType] = field(default_factory=dict)
    """For frameworks that infer backwards: what an input must be. It fills in what is unknown of that value."""
    geometry: Geometry | None = None
    """Left None, the receptive field is unknown from here on."""
    trusts_declared: bool = False
    """Set where there is no rule for the shapes: the file's declarations then fill in what is unknown."""
    has_rule: bool = True
    """Cleared where nothing checks the operator's shapes, so that the report can say so."""

    def input(self, index: int) -> TensorType:
        """Unknown if omitted."""
        return (self.inputs[index] if index < len(self.inputs) else None) or UNKNOWN

    def has_input(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    def attribute(self, name: str, default: Any = None) -> Any:
        found = self.operation.by_name.get(name)
        if found is None:
            return default
        if found.reference:
            raise UndecidedError
        return found.value

    def report(
        self, code: str, message: str, where: Part = OPERATOR, severity: Severity | None = None, group: str = ""
    ) -> None:
        """A fault that leaves the results knowable."""
        self.problems.append(Problem(code, message, where, severity, group))

    def fresh(self, hint: str = "size") -> Expr:
        """A new symbol for a size that depends on the data."""
        return self.engine.fresh(hint)

    @property
    def node(self) -> Node:
        """For operators with blocks. Any other rule that asks gives up sharing its result."""
        return self.engine.node()

    def run(
        self,
        block: Graph,
        arguments: Sequence[TensorType | None],
        attributes: Mapping[str, Attribute] | None = None,
        reach: Reach = Reach.ALWAYS,
    ) -> BlockResult:
        """Infer a body or a function. A placeholder given None has its declared type; in a function, it is omitted.

        A loop may run its body until the types settle: only the last run of each block is shown and reported.
        A body that its node's rule never runs is still checked, with its declared types.
        """
        return self.engine.run(block, arguments, attributes or {}, reach)


Rule: TypeAlias = Callable[[Application], Sequence[TensorType]]
"""Gives the results' types. Those that it leaves off the end are unknown."""
