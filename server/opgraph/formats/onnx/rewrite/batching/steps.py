"""What a batching rule sees of a node, and how it answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from onnx import NodeProto

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.trials import definition_of
from opgraph.formats.onnx.operators import MICROSOFT, MICROSOFT_BLOCKED
from opgraph.formats.onnx.operators.reading import attribute_or_input, numbers
from opgraph.formats.onnx.rewrite.batching.mending import BatchPlace, Mender
from opgraph.formats.onnx.rewrite.folding import MEASURING
from opgraph.formats.onnx.rewrite.sizes import CannotMendError
from opgraph.graph.model import Node, Value
from opgraph.graph.types import Shape
from opgraph.shapes.axes import normal_axis


class Freedom(IntEnum):
    """How far a Reshape may move a batch of 1. Optimisers drop a Transpose that moves only axes of size 1."""

    NONE = 0
    PERMUTATIONS = 1
    """A Reshape that only reorders axes may have been a Transpose."""
    SPLITS = 2
    """So may one that splits an axis, as into heads, or whose result starts with a 1, have followed one."""
    ANY = 3


class Choice(NamedTuple):
    """One way in which a node can treat every sample by itself."""

    operands: Mapping[int, BatchPlace]
    """An operand that holds no samples is repeated for each of them, unless it is in `broadcast`."""
    results: Sequence[BatchPlace]
    mend: Callable[[Mender], None] | None = None
    broadcast: Sequence[int] = ()
    """The node broadcasts these operands, so a size of 1 will do for them."""


class Step:
    """A node that reads samples, with its shapes as they are at the fixed batch size."""

    def __init__(self, analysis: Analysis, message: NodeProto, node: Node, samples: int) -> None:
        self.message = message
        self.samples = samples
        """This is the fixed batch size."""
        self.ctx, _ = definition_of(analysis, node, analysis.main_frame)
        self._result = analysis.main_frame.result(node)
        readers = (use.node for value in analysis.operands(node)[:1] if value for use in analysis.consumers(value))
        self.first_readers = {str(reader.operation) for reader in readers} - set(MEASURING)
        """These are the operators that read the elements of its first operand."""
        self.uses_later_results = any(analysis.consumers(Value(node, port)) for port in range(1, len(node.outputs)))
        self.places: dict[int, Sequence[BatchPlace]] = {}
        """For each operand that holds samples, these are the places that its batch may have."""
        self.freedom = Freedom.NONE

    @property
    def given(self) -> list[int]:
        return [index for index, name in enumerate(self.message.input) if name]

    def shape(self, index: int = 0) -> Shape:
        return _known(self.ctx.input(index).shape)

    def result_shape(self, port: int = 0) -> Shape:
        return _known(self._result.type(port).shape)

    def axis(self, default: int, name: str = "axis") -> int:
        return normal_axis(self.ctx.integer(name, default), self.ctx.input(0))

    def listed(self, name: str, index: int) -> list[int] | None:
        """Reads numbers from an attribute or a constant input. It gives None if the node has neither."""
        if not self.ctx.has_input(index) and name not in self.ctx.operation.by_name:
            return None
        found = numbers(attribute_or_input(self.ctx, name, index))
        if found is None:
            raise CannotMendError(f"its {name} are not constant")
        return found

    def along(
        self,
        operands: Mapping[int, int],
        results: int | Sequence[int],
        mend: Callable[[Mender], None] | None = None,
        broadcast: Sequence[int] = (),
    ) -> Iterator[Choice]:
        """Yields the choices for axes along which the node works position by position, and which it keeps whole.

        `results` has the axis of each result, or one for all of them. An operand in `broadcast` may lack its axis.
        """
        result_axes = [results] * len(self.message.output) if isinstance(results, int) else results
        present = {index: axis for index, axis in operands.items() if index in self.given}
        sizes = {
            index: self.shape(index)[axis] for index, axis in present.items() if 0 <= axis < len(self.shape(index))
        }
        first = min(self.places)
        if first not in sizes:
            return
        axes = {index: present[index] for index, size in sizes.items() if size == sizes[first]}
        if any(index not in broadcast or sizes.get(index, 1) != 1 for index in present.keys() - axes.keys()):
            return
        if self.places.keys() <= axes.keys():
            for outer in (place.outer for place in self.places[first] if place.axis == axes[first]):
                places = {index: BatchPlace(axis, outer) for index, axis in axes.items()}
                yield Choice(places, [BatchPlace(axis, outer) for axis in result_axes], mend, broadcast)

    def along_each(self, axes: Sequence[int], operands: Sequence[int] = (0,)) -> Iterator[Choice]:
        """Works like `along`, for axes that have the same position in these operands and in the results."""
        for axis in axes:
            yield from self.along(dict.fromkeys(operands, axis), axis)

    def broadcasting(self, operands: Sequence[int], core_axes: int = 0) -> Iterator[Choice]:
        """Yields the choices of a node that broadcasts these operands, apart from some axes at their ends."""
        rank, first = len(self.result_shape()), min(self.places)
        for axis in range(rank - core_axes):
            axes = {index: axis - rank + len(self.shape(index)) for index in operands if index in self.given}
            for choice in self.along(axes, axis, broadcast=operands):
                if self.shape(first)[axes[first]] == self.result_shape()[axis]:
                    yield choice

    def require_shared(self, indices: Iterable[int], role: str) -> None:
        """Refuses the node if one of these operands, of which it takes one for the whole batch, holds samples."""
        if not self.places.keys().isdisjoint(indices):
            raise CannotMendError(f"it takes one {role} for the whole batch, but that depends on the samples")

    def other_axes(self, *excluded: int) -> list[int]:
        return [axis for axis in range(len(self.shape())) if axis not in excluded]


def without_broadcast(choices: Iterable[Choice], *repeated: int) -> Iterator[Choice]:
    """Has these operands repeated for each sample, where the node would not broadcast them along the batch."""
    for choice in choices:
        yield choice._replace(broadcast=[index for index in choice.broadcast if index not in repeated])


def _known(shape: Shape | None) -> Shape:
    if shape is None:
        raise CannotMendError("the rank of one of its values is not known")
    return shape


Rule: TypeAlias = Callable[[Step], Iterable[Choice]]
"""It yields the plainest choice first, and none if the node mixes samples."""


class Rules(dict[str, Rule]):
    """A family's rules, by the operators' qualified names."""

    def of(self, standard: str = "", microsoft: str = "", blocked: str = "") -> Callable[[Rule], Rule]:
        """Makes a function the rule of these operators. Each argument has one domain's names, separated by spaces."""
        names = standard.split()
        names += [f"{MICROSOFT}.{name}" for name in microsoft.split()]
        names += [f"{MICROSOFT_BLOCKED}.{name}" for name in blocked.split()]

        def register(rule: Rule) -> Rule:
            self.update(dict.fromkeys(names, rule))
            return rule

        return register
