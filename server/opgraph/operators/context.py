"""What an operator's rule sees of a node, and how it answers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, TypeAlias

from opgraph.diagnostics.codes import Code
from opgraph.diagnostics.problems import OPERATOR, Part, Problem, Severity
from opgraph.graph.dimensions import Dim, Expr
from opgraph.graph.model import Graph, Node
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import UNKNOWN, Shape, TensorType, show_shape
from opgraph.operators.schema import Signature
from opgraph.operators.verdicts import Verdict
from opgraph.shapes.axes import with_rank
from opgraph.shapes.declarations import filled
from opgraph.shapes.errors import ShapeError, UndecidedError, bad_attribute, known
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.requirements import not_required
from opgraph.text.names import counted

_UNBOUND = Signature(None, None, None, {})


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
    """The engine's side of a context. Once a rule has used any of it, other nodes cannot share the result."""

    def node(self) -> Node: ...

    def fresh(self, hint: str) -> Expr: ...

    def run(
        self, block: Graph, arguments: Sequence[TensorType | None], attributes: Mapping[str, Attribute], reach: Reach
    ) -> BlockResult: ...


@dataclass(slots=True)
class RuleContext:
    """One operation on inputs of given types. Results are remembered under exactly that, so rules must be pure."""

    # The engine gives these.
    operation: Operation
    inputs: tuple[TensorType | None, ...]
    """None is an omitted input."""
    outputs: tuple[bool, ...]
    """For each name in the node's `outputs`, whether it is there."""
    imports: Mapping[str, int]
    engine: EngineAccess
    expected: Mapping[int, TensorType] = field(default_factory=dict)
    """By result, what its readers have implied of it."""

    # The driver adds these.
    signature: Signature = _UNBOUND
    version: int = 0
    """The version of the operator set or the framework that the node is written for, or 0 if the file has none."""
    header: Mapping[str, str] = field(default_factory=dict)
    """What holds for the whole model: its `properties`, and whatever the driver adds to them."""

    # The rule answers in these, and by what it returns.
    problems: list[Problem] = field(default_factory=list)
    suspected: list[Problem] = field(default_factory=list)
    """These have a `suspicion`. They are kept apart, since a node that has only such problems may be sound."""
    implied: dict[int, TensorType] = field(default_factory=dict)
    """For frameworks that infer backwards: what an input must be. It fills in what is unknown of that value."""
    geometry: Geometry | None = None
    """If it stays None, the receptive field is unknown from here on."""
    trusts_declared: bool = False
    """If it is set, the file's declarations fill in what is unknown of the results."""
    has_rule: bool = True
    """It is cleared where nothing checks the operator's shapes, so that the report can say so."""
    is_call: bool = False
    """The node calls one of the model's own functions. A format that has deployment targets sets it."""
    verdicts: tuple[Verdict, ...] = ()
    """What the deployment targets say of the node, once the rule has run."""

    @property
    def name(self) -> str:
        """Gives the operator's main name, which differs from the written one if that is an alias."""
        return (self.signature.schema or self.operation).name

    # Inputs

    def input(self, index: int) -> TensorType:
        """Gives an input's type. That of an omitted input is unknown."""
        return (self.inputs[index] if index < len(self.inputs) else None) or UNKNOWN

    def has_input(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    @property
    def operands(self) -> list[TensorType]:
        return [type_ or UNKNOWN for type_ in self.inputs]

    def shape(self, index: int) -> Shape:
        """Gives an input's shape. The rule ends here if not even its rank is known."""
        return known(self.input(index).shape)

    def with_rank(self, index: int, rank: int) -> Shape:
        """Gives the shape of an input that must have this many axes."""
        return with_rank(self.input(index), rank, index)

    def imply(self, index: int, shape: Sequence[Dim] | None) -> None:
        """Fills in what is unknown of an input's shape."""
        if shape is not None and index < len(self.inputs):
            better = filled(self.input(index), TensorType(None, tuple(shape)))
            if better is not self.input(index):
                self.implied[index] = TensorType(None, better.shape)

    # Attributes

    def attribute(self, name: str, default: Any = None) -> Any:
        """Gives an attribute's value, or else the schema's default, or else `default`."""
        if name in self.signature.undecided:
            raise UndecidedError
        return self.signature.attributes.get(name, default)

    def integer(self, name: str, default: int | None = None) -> int:
        value = self.attribute(name, default)
        if not isinstance(value, int):
            raise UndecidedError
        return value

    def positive(self, name: str, default: int | None = None) -> int:
        value = self.integer(name, default)
        if value < 1:
            raise bad_attribute(name, f"must be at least 1, not {value}")
        return value

    def integers(self, name: str) -> tuple[int, ...] | None:
        """Gives a list of integers, or None if the node has no such attribute."""
        value = self.attribute(name)
        if value is None or (isinstance(value, tuple) and all(isinstance(each, int) for each in value)):
            return value
        raise UndecidedError

    def per_axis(self, name: str, count: int, least: int) -> tuple[int, ...]:
        """Gives a list of `count` integers, such as strides. They default to `least`, and none may be smaller."""
        given = self.integers(name) or (least,) * count
        if len(given) != count:
            raise bad_attribute(name, f"has {counted(len(given), 'number')}, but {count} are needed for this kernel")
        if min(given, default=least) < least:
            raise bad_attribute(name, f"is {show_shape(given)}, but none may be below {least}")
        return given

    # Results

    @property
    def output_count(self) -> int:
        """Gives the number of results, in a format where the signature decides it."""
        return len(known(self.signature.outputs))

    @property
    def result_dtype(self) -> str | None:
        """Gives the element type of the first result, if the signature gives it."""
        outputs = self.signature.outputs
        return outputs[0].dtype if outputs and outputs[0].dtype else None

    def expected_shape(self, port: int = 0) -> Shape | None:
        """Gives what the readers of a result have implied of its shape."""
        return self.expected.get(port, UNKNOWN).shape

    def as_declared(self) -> TensorType:
        """Gives a result of which only the file's declarations say anything."""
        self.trusts_declared = True
        return UNKNOWN

    def fresh(self, hint: str = "size") -> Expr:
        """Gives a new symbol for a size that depends on the data."""
        return self.engine.fresh(hint)

    # Problems

    def report(
        self,
        code: Code,
        message: str,
        where: Part = OPERATOR,
        severity: Severity | None = None,
        group: str = "",
        suggestion: str = "",
    ) -> None:
        """Reports a fault that leaves the results knowable. For any other, raise ShapeError."""
        self.problems.append(Problem(code, message, where, severity, group, suggestion=suggestion))

    def tolerate(self, error: ShapeError) -> None:
        """Reports a fault as a warning, for a rule of the specification that some runtime does not enforce.

        A node gets one such warning of each code, since further ones most often have the same cause.
        """
        if not any(each.code == error.problem.code for each in self.problems):
            self.problems.append(error.problem._replace(severity=Severity.WARNING))

    @contextmanager
    def tolerated(self, when: bool = True) -> Iterator[None]:
        """Applies `tolerate` to a ShapeError in the block. What the block requires is no condition on sizes."""
        try:
            with not_required() if when else nullcontext():
                yield
        except ShapeError as error:
            if not when:
                raise
            self.tolerate(error)

    # Blocks

    @property
    def node(self) -> Node:
        """Gives the node, for operators with blocks. Any other rule that asks gives up sharing its result."""
        return self.engine.node()

    def run(
        self,
        block: Graph,
        arguments: Sequence[TensorType | None],
        attributes: Mapping[str, Attribute] | None = None,
        reach: Reach = Reach.ALWAYS,
    ) -> BlockResult:
        """Infers a body or a function. A placeholder given None has its declared type; in a function, it is omitted.

        A loop may run its body until the types settle: only the last run of each block is shown and reported.
        A body that its node's rule never runs is still checked, with its declared types.
        """
        return self.engine.run(block, arguments, attributes or {}, reach)


Results: TypeAlias = Sequence[TensorType]
"""The types of a node's results. Those that are left off the end are unknown."""

Rule: TypeAlias = Callable[[RuleContext], TensorType | Results]
"""Infers a node's one result, or all of them. It raises ShapeError for a fault, and UndecidedError to give up."""
