"""Where one sample's result depends on the other samples in its batch.

The batch is followed by its symbol. A node mixes samples if its rule combines elements along an axis whose size has
that symbol, or if its result has the symbol twice or not at all.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import batch_axes, is_fed, model_inputs
from opgraph.analysis.memory import values_read_by
from opgraph.diagnostics import codes
from opgraph.graph.dimensions import Dim, Expr, modulo, multiply, symbol, symbols_of
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.types import UNKNOWN, Shape, TensorType
from opgraph.inference.overrides import Overrides
from opgraph.inference.results import FrameResults
from opgraph.interruption import interruptible
from opgraph.operators.context import Reach


class Mixing(NamedTuple):
    axis: str
    """This names the batch axis. It is empty if the inputs' first axis is fixed, and so may be no batch at all."""
    nodes: list[Node]
    """These mix samples, and an output depends on them."""
    unfollowed: list[Node]
    """Past these, it is not known where the batch is."""


def sample_mixing(analysis: Analysis) -> Mixing | None:
    """Gives None for a model without a batch of several samples. The analysis must be complete."""
    declared = analysis.as_declared
    inputs = [declared.type_of(value) for value in model_inputs(declared)]
    if not inputs or any(type_.dynamic_axes for type_ in inputs):
        return None
    # Exporters may give each input's batch a name of its own.
    called_so = {axis for axis in batch_axes(declared) if "batch" in axis.name.lower()}
    batches, name = called_so or batch_axes(declared).intersection(inputs[0].shape or ()), ""
    if batches:
        name = min(axis.name for axis in batches)
    elif shapes := _with_dynamic_batch(declared, batch := symbol("batch.fixed")):
        batches, declared = {batch}, declared.with_overrides(Overrides(shapes))
        declared.advance()
    else:
        return None
    search = _Search(declared, batches, is_fixed=not name)
    frame = declared.main_frame
    search.follow(frame, [value.node for value in model_inputs(declared) if search.axes(declared.type_of(value))])
    return Mixing(name, list(search.mixing), list(search.unfollowed))


def _with_dynamic_batch(analysis: Analysis, batch: Expr) -> dict[str, Shape]:
    """Gives new shapes for the inputs that have the same first size as the first input, if that is above 1."""
    shapes = {analysis.conventions.value_id(value): analysis.type_of(value).shape for value in model_inputs(analysis)}
    first = next(iter(shapes.values()), None) or ()
    if len(first) < 2 or not isinstance(first[0], int) or first[0] < 2:
        return {}
    return {name: (batch, *shape[1:]) for name, shape in shapes.items() if shape and shape[0] == first[0]}


class _Search:
    def __init__(self, analysis: Analysis, batches: set[Expr], is_fixed: bool) -> None:
        self._analysis = analysis
        self._batches = batches
        self._is_fixed = is_fixed
        self._seen: set[FrameResults] = set()
        self._carriers: set[tuple[FrameResults, Node]] = set()
        """The results of these statements hold samples, each in its own place along the batch axis."""
        self.mixing: dict[Node, None] = {}
        self.unfollowed: dict[Node, None] = {}

    def axes(self, type_: TensorType) -> list[int]:
        return [axis for axis, size in enumerate(type_.shape or ()) if self._has_batch(size)]

    def _has_batch(self, size: Dim) -> bool:
        return not self._batches.isdisjoint(symbols_of(size))

    def follow(self, frame: FrameResults, sources: Iterable[Node]) -> None:
        self._seen.add(frame)
        self._carriers.update((frame, node) for node in sources)
        for node in interruptible(self._computing_outputs(frame)):
            if not any(self._carries(frame, value) for value in values_read_by(self._analysis, node)):
                continue
            result = frame.result(node)
            for block, reach in result.blocks:
                if reach is not Reach.NEVER and block not in self._seen:
                    self.follow(block, self._given_samples(frame, node, block))
            types = [result.type(value.port) for value in self._analysis.results(node)]
            if self._mixes(frame, node, types):
                self.mixing[node] = None
            elif not result.has_rule or not any(map(self._is_followed, types)) or self._fixes_batch(frame, node):
                self.unfollowed[node] = None
                continue
            self._carriers.add((frame, node))

    def _carries(self, frame: FrameResults, value: Value) -> bool:
        while frame.scope.graph is not value.node.graph and frame.outer is not None:
            frame = frame.outer
        return (frame, value.node) in self._carriers and bool(self.axes(self._analysis.type_of(value, frame)))

    def _given_samples(self, frame: FrameResults, call: Node, block: FrameResults) -> Iterator[Node]:
        for link in self._analysis.conventions.links(call, block.scope.graph):
            argument = None if link.argument is None else self._analysis.operand(call, link.argument)
            if argument is not None and self._carries(frame, argument):
                yield link.placeholder

    def _computing_outputs(self, frame: FrameResults) -> list[Node]:
        """Gives, in order, the nodes whose elements an output depends on."""
        scope, measuring = frame.scope, self._analysis.conventions.shape_operators
        statements = self._analysis.index.ordering(scope).statements()
        needed = set(scope.graph.outputs or statements)
        for node in interruptible(reversed(statements)):
            if node.operation.name in measuring or (
                frame.result(node).type(0).values is not None and node.kind is Kind.NODE
            ):
                needed.discard(node)
            elif node in needed:
                needed.update(scope.producers(node))
        return [node for node in statements if node in needed and node.kind is Kind.NODE and not is_fed(node)]

    def _mixes(self, frame: FrameResults, node: Node, types: list[TensorType]) -> bool:
        result = frame.result(node)
        if result.record and any(map(self._has_batch, result.record.combined)):
            return True
        if result.blocks or not types or self._fixes_batch(frame, node):
            return False
        if len(self.axes(types[0])) > 1:
            return all(len(self.axes(frame.input_type(node, at) or UNKNOWN)) < 2 for at in range(len(node.inputs)))
        if node.operation.name in self._analysis.conventions.reshaping_operators:
            return self._moves_batch(frame.input_type(node, 0) or UNKNOWN, types[0])
        # A fixed size may hide the symbol, as when a constant of that size is added.
        return not self._is_fixed and result.has_rule and _is_known(types[0]) and not self.axes(types[0])

    def _moves_batch(self, before: TensorType, after: TensorType) -> bool:
        """A reshape in place of a transpose deals each sample's elements out among all the samples."""
        leads = []
        for type_ in (before, after):
            axes = self.axes(type_)
            if not axes or not type_.shape or type_.shape[axes[0]] not in self._batches or not _is_known(type_):
                return False
            leads.append(multiply(*type_.shape[: axes[0]]))
        return leads[0] != leads[1]

    def _is_followed(self, type_: TensorType) -> bool:
        """A part of the batch, such as `batch - 1`, no longer has each sample in its place."""
        sizes = [size for size in type_.shape or () if self._has_batch(size)]
        return bool(sizes) and any(modulo(sizes[0], batch) == 0 for batch in self._batches)

    def _fixes_batch(self, frame: FrameResults, node: Node) -> bool:
        result = frame.result(node)
        is_marked = any(problem.code == codes.FIXED_DYNAMIC_AXIS for problem in result.problems)
        return is_marked and not self.axes(result.type(0))


def _is_known(type_: TensorType) -> bool:
    """Tells whether a tensor's shape follows from the inputs' shapes."""
    sizes = type_.shape
    if sizes is None or None in sizes or type_.container or type_.dtype not in (None, *DTYPES):
        return False
    return all(each.origin != "data" for size in sizes for each in symbols_of(size))
