"""Follows one size against the flow of data, to the statement where it enters.

Equal numbers may have nothing to do with each other. So at each node, an operand's size that equals the one in question
is replaced by a symbol, and the node's rule shows whether that reaches the result.
"""

from __future__ import annotations

from itertools import count
from typing import Literal, NamedTuple

from opgraph.analysis.analysis import Analysis, Visit
from opgraph.analysis.bindings import bindings_of_call
from opgraph.analysis.trials import operand_types, try_rule
from opgraph.graph.dimensions import symbol
from opgraph.graph.model import Kind, Value
from opgraph.graph.types import Element, TensorType
from opgraph.inference.results import FrameResults
from opgraph.interruption import interruptible

_PROBE = symbol("probed size")
_MOST_PROBED = 16


class Slot(NamedTuple):
    """A place in a type that holds a size: one of its axes or, in a list of sizes, one of its elements."""

    field: Literal["shape", "values"]
    position: int

    def of(self, type_: TensorType) -> Element:
        sizes = type_.shape if self.field == "shape" else type_.values
        return sizes[self.position] if sizes is not None and self.position < len(sizes) else None


class Size(NamedTuple):
    value: Value
    frame: FrameResults
    slot: Slot


def operand_in(frame: FrameResults, value: Value) -> tuple[Value, FrameResults]:
    """Pairs a value that a frame reads with the frame that defines it, which differs if a body captures it."""
    while frame.scope.graph is not value.node.graph and frame.outer is not None:
        frame = frame.outer
    return value, frame


def origin_of(analysis: Analysis, size: Size) -> Size:
    """Gives the earliest place that is known to hand this size on unchanged."""
    seen = {size}
    for _ in interruptible(count()):
        step = _argument(analysis, size) if size.value.node.kind is Kind.INPUT else _operand(analysis, size)
        if step is None or step in seen:
            break
        seen.add(size := step)
    return size


def _argument(analysis: Analysis, size: Size) -> Size | None:
    """Leaves a block through a placeholder that takes its argument as it is."""
    placeholder = size.value.node
    visit = analysis.derived(_visits_by_frame).get(size.frame)
    if visit is None:
        return None
    for binding in bindings_of_call(analysis, visit.call, placeholder.graph):
        if binding.placeholder is placeholder and binding.argument is not None:
            value, frame = operand_in(visit.caller, binding.argument)
            outside, inside = analysis.type_of(value, frame), analysis.type_of(size.value, size.frame)
            if outside.rank == inside.rank and size.slot.of(outside) == size.slot.of(inside):
                return Size(value, frame, size.slot)
    return None


def _visits_by_frame(analysis: Analysis) -> dict[FrameResults, Visit]:
    return {visit.frame: visit for graph in analysis.model.graphs() for visit in reversed(analysis.visits(graph))}


def _operand(analysis: Analysis, size: Size) -> Size | None:
    node = size.value.node
    if node.kind is not Kind.NODE or node.broken:
        return None
    wanted = size.slot.of(analysis.type_of(size.value, size.frame))
    operands = operand_types(size.frame, node)
    equal = [
        (index, slot)
        for index, type_ in enumerate(operands)
        if type_ is not None
        for slot in _slots(type_)
        if slot.of(type_) == wanted
    ][:_MOST_PROBED]

    def reaches(places: list[tuple[int, Slot]]) -> bool:
        results = try_rule(analysis, node, _with_probe(operands, places))
        return size.slot.of(results.type(size.value.port)) == _PROBE

    sources = [place for place in equal if reaches([place])]
    if not sources and len(equal) > 1 and reaches(equal):
        # Sizes that must agree, such as those of a sum, reach the result only together.
        sources = [place for place in equal if not reaches([other for other in equal if other != place])]
    for index, slot in sources:
        if (value := analysis.operand(node, index)) is not None:
            return Size(*operand_in(size.frame, value), slot)
    return None


def _slots(type_: TensorType) -> list[Slot]:
    axes = [Slot("shape", axis) for axis in range(type_.rank or 0)]
    return axes + [Slot("values", position) for position in range(len(listed_sizes(type_)))]


def listed_sizes(type_: TensorType) -> tuple[Element, ...]:
    """Gives the elements of a tensor that may be a list of sizes, such as the target of a reshape."""
    is_list = type_.dtype in ("int32", "int64") and type_.rank in (0, 1)
    return (type_.values or ()) if is_list else ()


def _with_probe(operands: list[TensorType | None], places: list[tuple[int, Slot]]) -> list[TensorType | None]:
    probed = operands.copy()
    # Elements come first, since a type whose shape changes loses them.
    for index, slot in sorted(places, key=lambda place: place[1].field == "shape"):
        type_ = probed[index]
        assert type_ is not None
        sizes = list(getattr(type_, slot.field))
        sizes[slot.position] = _PROBE
        probed[index] = type_.replace(**{"values": None, slot.field: tuple(sizes)})
    return probed
