"""Where one sample's result depends on the other samples in its batch.

The batch is followed by its symbol. A node mixes samples if its rule combines elements along an axis whose size has
that symbol, or if its result has the symbol twice or not at all.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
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
    # In some formats only the user gives the inputs their shapes.
    shapeless = (value for value in model_inputs(declared) if declared.type_of(value).shape is None)
    if any(analysis.type_of(value).shape is not None for value in shapeless):
        declared = analysis
    inputs = [declared.type_of(value) for value in model_inputs(declared)]
    if not inputs or any(type_.dynamic_axes for type_ in inputs):
        return None
    candidates = batch_axes(declared)
    # Exporters may give each input's batch a name of its own.
    called_so = {axis for axis in candidates if "batch" in axis.name.lower()}
    by_input = (candidates.intersection(type_.shape or ()) for type_ in inputs)
    batches, name = called_so or next(filter(None, by_input), set()), ""
    if batches:
        name = min(axis.name for axis in batches)
    elif shapes := _with_dynamic_batch(declared, batch := symbol("batch.fixed")):
        batches, declared = {batch}, declared.with_overrides(declared.overrides | Overrides(shapes))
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
        # Many nodes have the same types.
        self.axes = cache(self._axes)
        self._place = cache(self._place_in)
        self._is_followed = cache(self._has_samples)
        self._seen: set[FrameResults] = set()
        self._carriers: set[tuple[FrameResults, Node]] = set()
        """The results of these statements hold samples, each in its own place along the batch axis."""
        self._outermost: dict[tuple[FrameResults, Node], bool] = {}
        """For a result whose batch is merged with other axes, this tells whether the batch came first among them."""
        self.mixing: dict[Node, None] = {}
        self.unfollowed: dict[Node, None] = {}

    def _axes(self, type_: TensorType) -> list[int]:
        return [axis for axis, size in enumerate(type_.shape or ()) if self._has_batch(size)]

    def _has_batch(self, size: Dim) -> bool:
        return not self._batches.isdisjoint(symbols_of(size))

    def follow(self, frame: FrameResults, sources: Iterable[Node]) -> None:
        self._seen.add(frame)
        self._carriers.update((frame, node) for node in sources)
        for node in interruptible(self._computing_outputs(frame)):
            if not any(self._carries(frame, value) for value in self._values_read(node)):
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
            if types and (is_outermost := self._merged_order(frame, node, types[0])) is not None:
                self._outermost[frame, node] = is_outermost

    def _values_read(self, node: Node) -> Iterable[Value]:
        if node.operation.name in self._analysis.conventions.type_copying_operators:
            return filter(None, self._analysis.operands(node)[:1])
        return values_read_by(self._analysis, node)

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
            return self._moves_batch(frame, node, types[0])
        # A fixed size may hide the symbol, as when a constant of that size is added.
        return not self._is_fixed and result.has_rule and not self.axes(types[0]) and _is_known(types[0])

    def _moves_batch(self, frame: FrameResults, reshape: Node, after: TensorType) -> bool:
        """A reshape in place of a transpose deals each sample's elements out among all the samples."""
        size, lead = self._place(after)
        if size not in self._batches or lead is None:
            return False
        size_before, lead_before = self._place(frame.input_type(reshape, 0) or UNKNOWN)
        # Where one is a number and the other is not, tracing may only have fixed another axis.
        if size_before in self._batches and lead_before is not None and symbols_of(lead) == symbols_of(lead_before):
            return lead != lead_before
        return self._starts_with_batch(frame, reshape) not in (None, lead == 1)

    def _place_in(self, type_: TensorType) -> tuple[Dim, Dim]:
        """Gives the size of the first axis that has the batch, and the product of the sizes before it."""
        axes = self.axes(type_)
        if not axes or not type_.shape or not _is_known(type_):
            return None, None
        return type_.shape[axes[0]], multiply(*type_.shape[: axes[0]])

    def _starts_with_batch(self, frame: FrameResults, reshape: Node) -> bool | None:
        """Tells whether a reshape's operand has its samples one after another in memory, if that is known."""
        size, lead = self._place(frame.input_type(reshape, 0) or UNKNOWN)
        operand = self._analysis.operand(reshape, 0)
        if lead is None or operand is None:
            return None
        if lead != 1 or size in self._batches:
            return lead == 1
        return self._outermost.get((frame, operand.node))

    def _merged_order(self, frame: FrameResults, node: Node, result: TensorType) -> bool | None:
        """Gives a node's entry for `_outermost`, or None if it has none."""
        size, lead = self._place(result)
        if size is None or size in self._batches:
            return None
        if node.operation.name in self._analysis.conventions.reshaping_operators:
            return self._starts_with_batch(frame, node) if lead == 1 else None
        operands = (value for value in self._analysis.operands(node) if value and self._carries(frame, value))
        orders = {
            self._outermost.get((frame, value.node))
            if self._place(self._analysis.type_of(value, frame))[0] == size
            else None
            for value in operands
        }
        return orders.pop() if len(orders) == 1 else None

    def _has_samples(self, type_: TensorType) -> bool:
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
