"""What a shape rule sees of a node."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

from opgraph.formats.tensorflow.library import Meaning
from opgraph.graph.dimensions import Dim, differ
from opgraph.graph.types import UNKNOWN, Element, Shape, TensorType
from opgraph.operators.context import Application
from opgraph.operators.table import RuleTable, SiteRule
from opgraph.shapes.axes import with_rank
from opgraph.shapes.errors import UndecidedError
from opgraph.shapes.tensors import as_dim, dims_of, scalar_of, tensor_of

SCALAR = TensorType(None, ())
T = TypeVar("T")


class Site:
    """A node that fits its signature."""

    def __init__(self, app: Application, inputs: Sequence[TensorType], meaning: Meaning, producer: int) -> None:
        self.app = app
        self.inputs = inputs
        self.producer = producer
        """The GraphDef version that the graph was written in."""
        self.name = meaning.operator.name
        self._meaning = meaning

    def __getitem__(self, index: int) -> TensorType:
        return self.inputs[index]

    def place(self, argument: str) -> int:
        """The index of the input that the signature calls so."""
        return next(i for i, port in enumerate(self._meaning.inputs or ()) if port.argument.name == argument)

    def attribute(self, name: str) -> Any:
        return known(self._meaning.settings.get(name))

    def option(self, name: str, default: Any = None) -> Any:
        """An attribute that only some of a rule's operators have."""
        return self.attribute(name) if name in self._meaning.operator.attributes else default

    @property
    def output_count(self) -> int:
        return len(known(self._meaning.outputs))

    @property
    def dtype(self) -> str | None:
        """Of the first result."""
        return (self._meaning.outputs and self._meaning.outputs[0].dtype) or None

    @property
    def channels_last(self) -> bool:
        layout: str = self.option("data_format", "NHWC")
        if "VECT" in layout:
            raise UndecidedError
        return not layout.startswith(("NC", "CHANNELS_FIRST"))

    def element(self, index: int) -> Element:
        """Of an input that must have only one."""
        if any(differ(size, 1) for size in self[index].shape or ()):
            self.ranked(index, 0)
        return scalar_of(self[index])

    def size(self, index: int) -> Dim:
        return as_dim(self.element(index))

    def number(self, index: int) -> int | None:
        size = self.size(index)
        return size if isinstance(size, int) else None

    def sizes(self, index: int, count: int) -> Shape:
        """An input that holds so many sizes."""
        sizes = dims_of(self[index])
        return sizes if sizes is not None and len(sizes) == count else (None,) * count

    def listed(self, index: int) -> Shape | None:
        """An input that holds any number of sizes."""
        if self[index].rank:
            self.ranked(index, 1)
        return dims_of(self[index])

    def shape_in(self, index: int) -> Shape | None:
        """An input that holds a shape, in which -1 is an unknown size, and a scalar -1 an unknown rank."""
        sizes = dims_of(self[index]) if self[index].rank == 1 else None
        return sizes and tuple(None if size == -1 else size for size in sizes)

    def ranked(self, index: int, rank: int) -> Shape:
        return with_rank(self[index], rank, index)

    def as_declared(self) -> TensorType:
        """For a result of which the graph says nothing but in `_output_shapes`."""
        self.app.trusts_declared = True
        return UNKNOWN


ShapeRule: TypeAlias = SiteRule[Site]
Rules: TypeAlias = RuleTable[Site]


def known(value: T | None) -> T:
    if value is None:
        raise UndecidedError
    return value


def shaped(*sizes: Dim) -> TensorType:
    return tensor_of(None, sizes)
