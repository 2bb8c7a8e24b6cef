"""Writing sizes that depend on dynamic axes: as constants where -1 or 0 can stand for them, and else as nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import groupby

from onnx import NodeProto

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import model_inputs
from opgraph.formats.onnx.operators.reading import numbers
from opgraph.formats.onnx.rewrite.draft import NodeWriter
from opgraph.graph.dimensions import Dim, Expr, at_least
from opgraph.graph.dimensions.terms import Atom, of_atom
from opgraph.graph.types import Shape

_OPERATORS = {"//": "Div", "min": "Min", "max": "Max"}


class CannotMendError(Exception):
    """Its message is a clause that says why a node cannot be made to follow an axis."""


class SizeWriter:
    """It computes sizes from the shapes of the model's inputs, and each size only once."""

    def __init__(self, writer: NodeWriter, axes: Mapping[Expr, tuple[str, int]]) -> None:
        """`axes` gives, for each dynamic axis, an input that has it and its position there."""
        self._writer = writer
        self._axes = axes
        self._sizes: dict[Expr, str] = {}
        self._vectors: dict[Shape, str] = {}
        self._shapes: dict[str, str] = {}

    def size(self, size: Dim) -> str:
        """Gives the name of a vector that holds this one size."""
        if isinstance(size, int):
            return self._writer.constant([size], f"size_{size}".replace("-", "minus_"))
        if size is None:
            raise CannotMendError("one of its sizes is not known")
        if size not in self._sizes:
            self._sizes[size] = self._atom(size.atom) if size.atom else self._sum(size)
        return self._sizes[size]

    def vector(self, sizes: Sequence[Dim]) -> str:
        key = tuple(sizes)
        if key not in self._vectors:
            parts = []
            for _, group in groupby(key, key=lambda size: isinstance(size, int)):
                run = list(group)
                fixed = numbers(run)
                parts += list(map(self.size, run)) if fixed is None else [self._writer.constant(fixed, "sizes")]
            parts = parts or [self._writer.constant([], "sizes")]
            self._vectors[key] = self._writer.add("Concat", *parts, hint="shape", axis=0) if parts[1:] else parts[0]
        return self._vectors[key]

    def _sum(self, size: Expr) -> str:
        terms = []
        for factors, n in size.terms.items():
            names = [self.size(of_atom(atom)) for atom in factors]
            terms.append(self._folded("Mul", [*names, self.size(n)] if n != 1 or not names else names))
        return self._folded("Add", terms)

    def _folded(self, operator: str, names: Sequence[str]) -> str:
        return reduce(lambda first, second: self._writer.add(operator, first, second, hint="size"), names)

    def _atom(self, atom: Atom) -> str:
        if atom.kind == "//" and not at_least(atom.arguments[0], 0):
            # Div rounds towards zero, but the expression rounds down.
            whole, part = map(self.size, atom.arguments)
            return self._folded("Div", [self._folded("Sub", [whole, self._folded("Mod", [whole, part])]), part])
        if atom.kind in _OPERATORS:
            return self._folded(_OPERATORS[atom.kind], list(map(self.size, atom.arguments)))
        if of_atom(atom) not in self._axes:
            raise CannotMendError("one of its sizes depends on the data")
        name, position = self._axes[of_atom(atom)]
        if name not in self._shapes:
            self._shapes[name] = self._writer.add("Shape", name)
        return self._writer.add("Gather", self._shapes[name], self.size(position), hint=f"{atom.name}_size")

    def target(self, before: Shape, after: Shape) -> str:
        """Gives the second input of a Reshape that has no `allowzero`."""
        dynamic = [axis for axis, size in enumerate(after) if not isinstance(size, int)]
        copied = [axis for axis in dynamic if after[axis] is not None and before[axis : axis + 1] == (after[axis],)]
        if 0 in after:
            raise CannotMendError("it gives an empty tensor")
        if len(dynamic) == 1:
            copied = []
        if len(dynamic) - len(copied) > 1:
            return self.vector([0 if axis in copied else size for axis, size in enumerate(after)])
        entries = {**dict.fromkeys(dynamic, -1), **dict.fromkeys(copied, 0)}
        return self.vector([entries.get(axis, size) for axis, size in enumerate(after)])

    def retarget(self, reshape: NodeProto, before: Shape, after: Shape) -> None:
        """Makes a node a Reshape between these shapes."""
        reshape.op_type = "Reshape"
        reshape.input[1:] = [self.target(before, after)]
        del reshape.attribute[:]


def input_axes(analysis: Analysis) -> dict[Expr, tuple[str, int]]:
    """Gives, for each dynamic axis, the first input that has it and its position there."""
    axes: dict[Expr, tuple[str, int]] = {}
    for value in model_inputs(analysis):
        for position, size in enumerate(analysis.type_of(value).shape or ()):
            if isinstance(size, Expr):
                axes.setdefault(size, (analysis.conventions.value_id(value), position))
    return axes


def is_right_target(target: Sequence[object] | None, before: Shape, after: Shape, copies: bool) -> bool:
    """Tells whether a Reshape's target gives this result. `copies` is whether a 0 in it keeps the operand's size."""
    if target is None or len(target) != len(after):
        return False
    meant = [before[axis] if size == 0 and copies and axis < len(before) else size for axis, size in enumerate(target)]
    return all(size is not None and size in (-1, wanted) for size, wanted in zip(meant, after, strict=True))
