"""What a shape rule sees of a node.

MXNet infers in both directions: a weight's shape follows from the data's, and an unknown size from what reads it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Severity, operand
from opgraph.formats.mxnet.signatures import Meaning
from opgraph.formats.mxnet.symbols import SymbolModel
from opgraph.graph.dimensions import Dim
from opgraph.graph.types import UNKNOWN, Shape, TensorType
from opgraph.operators.context import Application
from opgraph.operators.table import RuleTable
from opgraph.shapes.axes import with_shape
from opgraph.shapes.declarations import filled
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.text.names import quoted


class Site:
    """A node that fits its signature."""

    def __init__(self, app: Application, meaning: Meaning, model: SymbolModel) -> None:
        self.app = app
        self.model = model
        self.name = meaning.operator.name
        self.inputs = [type_ or UNKNOWN for type_ in app.inputs]
        self.output_count = meaning.arity.total or 0
        self._settings = meaning.settings

    def __getitem__(self, index: int) -> TensorType:
        return self.app.input(index)

    def attribute(self, name: str, default: Any = None) -> Any:
        """`default` is for the operators of a rule that lack the attribute."""
        return self._settings.get(name, default)

    def numbers(self, name: str) -> tuple[int, ...]:
        """A tuple; empty if it is left out."""
        numbers: tuple[int, ...] = self.attribute(name) or ()
        if None in numbers or len(numbers) > 2 * limits.RANK:
            raise UndecidedError
        return numbers

    def refusal(self, name: str, fault: str) -> ShapeError:
        return ShapeError(f"{quoted(name)} {fault}.", codes.BAD_ATTRIBUTE, Part("attribute", name))

    def positive(self, name: str) -> int:
        number: int = self.attribute(name)
        if number < 1:
            raise self.refusal(name, f"must be at least 1, not {number}")
        return number

    def shape(self, index: int) -> Shape:
        if (shape := self[index].shape) is None:
            raise UndecidedError
        return shape

    def expected(self, port: int = 0) -> Shape | None:
        """What the readers of a result have implied of it."""
        return self.app.expected.get(port, UNKNOWN).shape

    def imply(self, index: int, shape: Sequence[Dim] | None) -> None:
        """Fill in what is unknown of an input."""
        if shape is not None and index < len(self.inputs):
            better = filled(self[index], TensorType(None, tuple(shape)))
            if better is not self[index]:
                self.app.implied[index] = TensorType(None, better.shape)

    def require(self, index: int, shape: Sequence[Dim], reason: str) -> Shape:
        """An input, if the node has it, must have this shape."""
        found = with_shape(self[index], shape, index, reason)
        self.imply(index, found)
        return found

    def common_dtype(self, indices: Iterable[int] | None = None) -> str | None:
        """Of inputs that must agree. What a variable declares is only a default, so a clash may still bind."""
        typed = [index for index in indices or range(len(self.inputs)) if self[index].dtype]
        if other := next((index for index in typed if self[index].dtype != self[typed[0]].dtype), None):
            first, second = self[typed[0]].dtype, self[other].dtype
            message = f"{operand(typed[0])} is {first}, but {operand(other)} is {second}; they must have one type."
            self.app.report(codes.TYPE_MISMATCH, message, Part("input", other), Severity.WARNING, f"{first} {second}")
            return None
        return self[typed[0]].dtype if typed else None

    def without_scalars(self, tensor: TensorType) -> TensorType:
        """Classic operators give [1] for no axes. Under NumPy's conventions, only some of them do."""
        if tensor.shape != () or self.name.startswith("_np"):
            return tensor
        return TensorType(tensor.dtype, None if self.model.has_numpy_shapes else (1,))


Rules: TypeAlias = RuleTable[Site]
