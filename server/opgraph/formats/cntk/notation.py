"""Types as CNTK writes them: dynamic axes in brackets, under short names, then the shape as a Python tuple."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from opgraph.analysis.notation import Notation
from opgraph.formats.base.listing import Spelling
from opgraph.formats.cntk.read.records import DTYPES
from opgraph.graph.dimensions import Dim, show_dim
from opgraph.graph.model import Kind, Model, Node
from opgraph.graph.operations import Operation
from opgraph.graph.types import Shape, TensorType
from opgraph.text.names import quoted

BATCH_AXIS = "defaultBatchAxis"
SEQUENCE_AXIS = "defaultDynamicAxis"
_LETTERS = "nopqrstuvwxyz"


class AxisNames:
    """`b*` is the batch axis. Sequence axes are `n*`, `o*`..., in the order in which the listing first has them."""

    def __init__(self, model: Model) -> None:
        self._short = {BATCH_AXIS: "b*"}
        for axis in _mentioned_axes(model):
            self.short(axis)

    def short(self, axis: str) -> str:
        if axis not in self._short:
            lap, letter = divmod(len(self._short) - 1, len(_LETTERS))
            self._short[axis] = f"{_LETTERS[letter]}{lap or ''}*"
        return self._short[axis]

    def sequence_axes(self) -> dict[str, str]:
        return {axis: short for axis, short in self._short.items() if axis != BATCH_AXIS}

    def show(self, axes: tuple[str, ...] | None) -> str:
        if axes is None:
            return "[?]"
        return f"[{','.join(map(self.short, axes))}]" if axes else ""

    def show_type(self, type_: TensorType) -> str:
        sparse = "sparse " if type_.container else ""
        return f"{sparse}{type_.dtype or '?'}{self.show(type_.dynamic_axes)}{show_tuple(type_.shape)}"

    def legend(self, axes: tuple[str, ...] | None) -> list[str]:
        if axes is None:
            return ["?: the dynamic axes are unknown"]
        return [
            f"{self.short(axis)}: the {'batch axis' if axis == BATCH_AXIS else f'sequence axis {quoted(axis)}'}"
            for axis in axes
        ]


def _mentioned_axes(model: Model) -> Iterator[str]:
    for graph in model.graphs():
        for node in graph.statements:
            if node.kind is Kind.INPUT:
                yield from (axis for type_ in node.declared if type_ for axis in type_.dynamic_axes or ())
            elif (new := node.operation.by_name.get("newDynamicAxes")) and isinstance(new.value, tuple):
                yield from map(str, new.value)


def show_tuple(shape: Shape | None, show: Callable[[Dim], str] = show_dim) -> str:
    if shape is None:
        return "(...)"
    return f"({show(shape[0])},)" if len(shape) == 1 else f"({', '.join(map(show, shape))})"


class CntkSpelling(Spelling):
    def __init__(self, model: Model) -> None:
        self._axes = AxisNames(model)

    def label(self, node: Node) -> str:
        return ""

    def declared(self, node: Node) -> str:
        type_ = node.declared[0] if node.declared else None
        return f"{node.value_role} {self._axes.show_type(type_)}" if type_ else ""

    def comment(self, node: Node) -> str:
        type_ = node.declared[0] if node.kind is Kind.INPUT and not node.graph.is_block else None
        axes = type_.dynamic_axes if type_ else None
        named = tuple(axis for axis in axes or () if axis != BATCH_AXIS)
        return "; ".join(self._axes.legend(named))


class CntkNotation(Notation):
    def __init__(self, model: Model) -> None:
        self._axes = AxisNames(model)

    def show_type(self, type_: TensorType) -> str:
        return self._axes.show_type(type_)

    def legend(self, type_: TensorType) -> Sequence[str]:
        return self._axes.legend(type_.dynamic_axes)

    def type_numbering(self, operation: Operation, attribute: str) -> Mapping[Hashable, str]:
        """The reader has put names in place of the numbers already."""
        return {dtype: dtype for dtype in DTYPES.values()} if attribute == "newDataType" else {}

    def dynamic_axes(self, type_: TensorType) -> list[str] | None:
        return None if type_.dynamic_axes is None else list(type_.dynamic_axes)
