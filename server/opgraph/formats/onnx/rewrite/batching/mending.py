"""Changing one node, and the constants that it reads, to suit a dynamic batch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto

from opgraph.formats.onnx.operators.reading import numbers
from opgraph.formats.onnx.rewrite.constants import Constants, NotConstantError
from opgraph.formats.onnx.rewrite.draft import NodeWriter
from opgraph.formats.onnx.rewrite.sizes import CannotMendError, SizeWriter
from opgraph.graph.dimensions import Dim, Expr, floor_divide, multiply
from opgraph.graph.types import Shape
from opgraph.shapes.errors import known
from opgraph.text.names import quoted

# A larger constant is not read to see whether it is the same for every sample.
_LARGEST_CONSTANT = 2**24
_FIRST_WITH_EXPAND = 8
_FIRST_WITH_RANGE = 11


class BatchPlace(NamedTuple):
    """Where a tensor has its batch. The axis may be a product, as in `[outer * batch * inner, ...]`."""

    axis: int
    outer: Dim = 1

    def elements_before(self, shape: Shape) -> Dim:
        return multiply(*shape[: self.axis], self.outer)


class Batch:
    """The batch of a graph that is being rewritten, and the values that are computed from its size."""

    def __init__(self, symbol: Expr, samples: int, writer: NodeWriter, sizes: SizeWriter, constants: Constants) -> None:
        self.symbol = symbol
        self.samples = samples
        """This is the fixed size that it had."""
        self.writer = writer
        self.sizes = sizes
        self._constants = constants
        self._numbers = ""

    def scaled(self, size: Dim) -> Dim:
        """Gives what becomes of a size that has the batch as a factor."""
        return multiply(floor_divide(size, self.samples), self.symbol)

    def shape(self, fixed: Shape, place: BatchPlace) -> Shape:
        return replaced(fixed, place.axis, self.scaled(fixed[place.axis]))

    def constant(self, name: str, shape: Shape) -> NDArray[Any]:
        count = multiply(*shape)
        try:
            if isinstance(count, int) and count <= _LARGEST_CONSTANT:
                return self._constants.value(name)
        except NotConstantError:
            pass
        raise CannotMendError(f"it is not known whether {quoted(name)} is the same for every sample")

    def one_sample(self, name: str, array: NDArray[Any], place: BatchPlace) -> str:
        """Stores a constant's part for the first sample, if every sample has the same."""
        before, size, after = array.shape[: place.axis], array.shape[place.axis], array.shape[place.axis + 1 :]
        (outer,) = known(numbers([place.outer]))
        by_sample = array.reshape(*before, outer, self.samples, size // (outer * self.samples), *after)
        first = by_sample.take([0], place.axis + 1)
        if not np.array_equal(by_sample, np.broadcast_to(first, by_sample.shape), equal_nan=array.dtype.kind == "f"):
            raise CannotMendError(f"{quoted(name)} has other values for each sample, so it has none for further ones")
        part = first.reshape(*before, size // self.samples, *after)
        return self.writer.constant(part, f"{name}_of_one_sample", array.dtype)

    def repeated(self, name: str, fixed: Shape, place: BatchPlace, *, broadcasts: bool) -> str:
        """Gives a value that holds no samples the shape of one that does."""
        if self.samples > 1:
            name = self.one_sample(name, self.constant(name, fixed), place)
        single = replaced(fixed, place.axis, floor_divide(fixed[place.axis], self.samples))
        times = replaced([1] * len(fixed), place.axis, self.symbol)
        if single[place.axis] == 1 and broadcasts:
            return name
        if single[place.axis] == 1 and self.writer.draft.opset >= _FIRST_WITH_EXPAND:
            return self.writer.add("Expand", name, self.sizes.vector(times))
        if place.outer == 1:
            return self.writer.add("Tile", name, self.sizes.vector(times))
        before = place.elements_before(single)
        after = floor_divide(multiply(*single), before)
        rows = self.reshaped(name, single, (before, after))
        tiled = self.writer.add("Tile", rows, self.sizes.vector([1, self.symbol]))
        return self.reshaped(tiled, (before, multiply(self.symbol, after)), self.shape(fixed, place))

    def reshaped(self, name: str, before: Shape, after: Shape) -> str:
        return self.writer.add("Reshape", name, self.sizes.target(before, after))

    def sample_numbers(self, rank: int, axis: int) -> str:
        """Gives 0, 1, 2 and so on for the samples, along one axis of a tensor of this rank."""
        writer = self.writer
        if writer.draft.opset < _FIRST_WITH_RANGE:
            raise CannotMendError("this opset has no Range to count the samples. Convert it with --opset 13 first")
        if not self._numbers:
            zero, one = writer.constant(0, "zero"), writer.constant(1, "one")
            count = writer.add("Gather", self.sizes.size(self.symbol), zero, hint="sample_count")
            self._numbers = writer.add("Range", zero, count, one, hint="sample_numbers")
        return self.reshaped(self._numbers, (self.symbol,), replaced([1] * rank, axis, self.symbol))


class Mender(NamedTuple):
    """What a rule's `mend` works on. It changes `node`, and whatever it writes comes before that."""

    node: NodeProto
    batch: Batch
    operands: Mapping[int, BatchPlace]
    results: Sequence[BatchPlace]

    def set_sizes(self, index: int, sizes: Sequence[Dim]) -> None:
        """Gives the node a new list of sizes as an input."""
        if index >= len(self.node.input):
            raise CannotMendError("at this opset, its sizes are attributes. Convert it with --opset 13 first")
        self.node.input[index] = self.batch.sizes.vector(sizes)


def replaced(sizes: Sequence[Dim], axis: int, size: Dim) -> Shape:
    return (*sizes[:axis], size, *sizes[axis + 1 :])
