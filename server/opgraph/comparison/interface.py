"""Compares what two models take and give, and tells which changes break a program that calls the old one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

from opgraph.analysis.inputs import declared_input
from opgraph.comparison.changes import Change
from opgraph.comparison.structure import Structure
from opgraph.comparison.types import Axes, differ_in_kind
from opgraph.comparison.vertices import Role, Vertex
from opgraph.graph.dimensions import Dim, Expr, dim_json, symbols_of
from opgraph.graph.model import Value
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.shapes.declarations import filled
from opgraph.text.names import quoted


class Interface:
    def __init__(self, old: Structure, new: Structure) -> None:
        self._old, self._new = old, new
        self._inputs, self._outputs = _pairs(old.inputs, new.inputs), _pairs(old.outputs, new.outputs)
        self._meanings: dict[Expr, Dim] = {}
        self._narrowed = {after for after, before in self._inputs.items() if not self._bind_axes(before, after)}
        old_sizes = (size for each in old.inputs for size in interface_type(old, each).shape or ())
        self.axes = Axes({axis for size in old_sizes for axis in symbols_of(size)}, self._meanings)

    def _bind_axes(self, old: Vertex, new: Vertex) -> bool:
        """Notes what the axes of a new input stand for, and tells whether it takes every shape that the old took."""
        before, after = interface_type(self._old, old).shape, interface_type(self._new, new).shape
        if after is None or before is None or len(before) != len(after):
            return after is None
        fits = True
        for size, wanted in zip(before, after, strict=True):
            if isinstance(wanted, Expr) and wanted.origin:
                fits &= self._meanings.setdefault(wanted, size) == size
            elif isinstance(wanted, int):
                fits &= wanted == size
        return fits

    def changes(self) -> Iterator[Change]:
        old, new = self._old, self._new
        yield from self._membership("input", old.inputs, new.inputs, self._inputs)
        for after, before in self._inputs.items():
            yield from self._input_changes(before, after)
        if old.comparing.orders_inputs:
            required = ([each for each in side.inputs if not _is_optional(each)] for side in (old, new))
            yield from self._order("input", *required, pairs=self._inputs)
        yield from self._membership("output", old.outputs, new.outputs, self._outputs)
        for after, before in self._outputs.items():
            yield from self._output_changes(before, after)
        if old.comparing.orders_outputs:
            yield from self._order("output", old.outputs, new.outputs, pairs=self._outputs)

    def _membership(
        self, subject: Literal["input", "output"], old: list[Vertex], new: list[Vertex], pairs: dict[Vertex, Vertex]
    ) -> Iterator[Change]:
        kept = set(pairs.values())
        for vertex in old:
            if vertex not in kept:
                title = _title(self._old, vertex)
                pattern = "An input that had a default was removed" if _is_optional(vertex) else ""
                yield Change(subject, f"{title} was removed", [vertex], [], pattern, breaks_callers=True)
        for vertex in new:
            title, before = _title(self._new, vertex), pairs.get(vertex)
            if before is None:
                is_required = subject == "input" and not _is_optional(vertex)
                message = f"{title} was added, as {_shown(self._new, vertex)}"
                pattern = "An input with a default was added" if _is_optional(vertex) else ""
                yield Change(subject, message, [], [vertex], pattern, breaks_callers=is_required)
            elif before.name != vertex.name:
                message = f"{_title(self._old, before)} was renamed to {quoted(vertex.name)}"
                yield Change(subject, message, [before], [vertex], breaks_callers=bool(before.name))

    def _input_changes(self, old: Vertex, new: Vertex) -> Iterator[Change]:
        before, after = interface_type(self._old, old), interface_type(self._new, new)
        if _is_optional(old) != _is_optional(new):
            message = f"{_title(self._new, new)} {'now has a' if _is_optional(new) else 'no longer has a'} default"
            yield Change("input", message, [old], [new], breaks_callers=_is_optional(old))
        axes = [len(each.dynamic_axes or ()) for each in (before, after)]
        if _outline(before) != _outline(after) or new in self._narrowed or axes[0] != axes[1]:
            is_retyped = after.dtype is not None and (before.dtype, before.container) != (after.dtype, after.container)
            yield self._retyping("input", old, new, is_retyped or new in self._narrowed or axes[0] != axes[1])

    def _output_changes(self, old: Vertex, new: Vertex) -> Iterator[Change]:
        if self.axes.differ(interface_type(self._old, old), interface_type(self._new, new)):
            yield self._retyping("output", old, new, breaks_callers=True)
            return
        before, after = (each.node.declared_type if each.node else UNKNOWN for each in (old, new))
        if differ_in_kind(before, after) or self.axes.differ(before, after):
            message = f"{_title(self._new, new)} was declared as {before}, and is now declared as {after}"
            yield Change("output", message, [old], [new], breaks_callers=True)
        elif self._has_followed_inputs(old, new):
            yield self._retyping("output", old, new, breaks_callers=False)

    def _has_followed_inputs(self, old: Vertex, new: Vertex) -> bool:
        """Tells whether a size of an output has changed along with an axis of the inputs."""
        before, after = interface_type(self._old, old).shape, interface_type(self._new, new).shape
        return any(
            isinstance(second, Expr)
            and symbols_of(second) <= self._meanings.keys()
            and first is not None
            and dim_json(first) != dim_json(second)
            for first, second in zip(before or (), after or (), strict=False)
        ) and any(dim_json(axis) != dim_json(size) for axis, size in self._meanings.items())

    def _retyping(self, subject: Literal["input", "output"], old: Vertex, new: Vertex, breaks_callers: bool) -> Change:
        before, after = _shown(self._old, old), _shown(self._new, new)
        message = f"{_title(self._new, new)} was {before}, and is now {after}"
        if before == after:
            message = f"{_title(self._new, new)} is still {after}, but its axes now stand for other axes of the inputs"
        pattern = f"An {subject} that was {before} is now {after}"
        return Change(subject, message, [old], [new], pattern, breaks_callers=breaks_callers)

    def _order(
        self, subject: Literal["input", "output"], *sides: list[Vertex], pairs: dict[Vertex, Vertex]
    ) -> Iterator[Change]:
        """Reports the first one that has moved. After a removal, which is reported itself, only the order counts."""
        old, new = sides
        kept = [pairs[vertex] for vertex in new if vertex in pairs]
        staying = set(kept).intersection(old)
        if len(staying) < len(old) or subject == "input":
            old = [vertex for vertex in old if vertex in staying]
            new = [vertex for vertex in new if pairs.get(vertex) in staying]
        places = {pairs.get(vertex): vertex for vertex in new}
        for before, after in zip(old, new, strict=False):
            if pairs.get(after) is not before:
                positions = sides[0].index(before), sides[1].index(places[before])
                message = f"{_title(self._old, before)} has moved from position {positions[0]} to {positions[1]}"
                yield Change(subject, message, [before], [places[before]], breaks_callers=True)
                return


def _pairs(old: Sequence[Vertex], new: Sequence[Vertex]) -> dict[Vertex, Vertex]:
    """Gives the old one of each new input or output: the one of its name, or else the one that it is matched with."""
    by_name = {vertex.name: vertex for vertex in old if vertex.name}
    pairs = {}
    for vertex in new:
        before = by_name.get(vertex.name) or (None if vertex.role is Role.STORED else vertex.partner)
        if before is not None:
            pairs[vertex] = before
    by_matching = {before for after, before in pairs.items() if before.name == after.name}
    return {after: before for after, before in pairs.items() if before.name == after.name or before not in by_matching}


def interface_type(structure: Structure, vertex: Vertex) -> TensorType:
    if vertex.node is None:
        return structure.type_of(vertex)
    if vertex.role is Role.INPUT:
        return declared_input(structure.analysis, Value(vertex.node, 0))
    return filled(structure.type_of(vertex), vertex.node.declared_type)


def _outline(type_: TensorType) -> object:
    sizes = None if type_.shape is None else tuple(map(dim_json, type_.shape))
    return type_.dtype, type_.container, sizes


def _is_optional(vertex: Vertex) -> bool:
    return vertex.role is Role.STORED or (vertex.role is Role.INPUT and bool(vertex.operands))


def _shown(structure: Structure, vertex: Vertex) -> str:
    return structure.analysis.notation.show_type(interface_type(structure, vertex))


def _title(structure: Structure, vertex: Vertex) -> str:
    noun = "output" if vertex.role is Role.OUTPUT else "input"
    return f"The {noun} {quoted(structure.name_of(vertex))}"
