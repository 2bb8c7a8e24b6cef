"""The patch of the input image that one element of each node's result depends on.

Along one axis, element `i` depends on `size` pixels from pixel `i * stride - padding` on. Where paths meet, the field
is the smallest that covers them all. Whatever cannot be put in that form is unknown, and so is all that follows it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import model_inputs
from opgraph.analysis.resolution import given_images, is_broadcast, spatial_axes, spatial_size
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.types import TensorType
from opgraph.inference.results import FrameResults, Result
from opgraph.interruption import interruptible
from opgraph.operators.context import Reach
from opgraph.shapes.geometry import Geometry, Pair

# Strides multiply, so a long chain would otherwise give numbers of any length.
_LARGEST = 2**53


class ReceptiveField(NamedTuple):
    """In pixels of the input image. Pairs are height and width."""

    size: Pair
    stride: Pair
    padding: tuple[int | None, int | None]
    """None where it depends on a size that is not known."""


class _Extent(NamedTuple):
    """A field along one axis."""

    size: int = 1
    stride: int = 1
    padding: int | None = 0

    def through(self, kernel: int, stride: int, padding: int | None, interleave: int) -> _Extent | None:
        step, rest = divmod(self.stride, max(interleave, 1))
        total = None if self.padding is None or padding is None else self.padding + padding * step
        extent = _Extent(self.size + (kernel - 1) * step, step * stride, total)
        return extent if not rest and min(kernel, stride) > 0 and max(extent.size, extent.stride) < _LARGEST else None

    def covering(self, other: _Extent) -> _Extent:
        if self.padding is None or other.padding is None:
            # Their places are not known, so the smaller is taken to lie within the larger.
            return _Extent(max(self.size, other.size), self.stride, None)
        padding = max(self.padding, other.padding)
        return _Extent(max(self.size - self.padding, other.size - other.padding) + padding, self.stride, padding)


class _Trace(NamedTuple):
    """How a value depends on one image."""

    image: int
    axes: Pair
    rows: _Extent = _Extent()
    columns: _Extent = _Extent()

    def field(self) -> ReceptiveField:
        rows, columns = self.rows, self.columns
        return ReceptiveField((rows.size, columns.size), (rows.stride, columns.stride), (rows.padding, columns.padding))


_Traces: TypeAlias = Sequence[_Trace | None]
"""None is a value that depends on an image in an unknown way. One that does not depend on any has no entry."""


def receptive_fields(analysis: Analysis) -> Mapping[Node, ReceptiveField]:
    """Gives the field of each node's first result. A node in a block has one only if all calls agree."""
    return analysis.derived(_fields) if analysis.complete else {}


def _fields(analysis: Analysis) -> dict[Node, ReceptiveField]:
    candidates = given_images(analysis) or model_inputs(analysis)
    images = {value: axes for value in candidates if (axes := spatial_axes(analysis, value))}
    if not images:
        return {}
    walk = _Walk(analysis)
    walk.visit(analysis.main_frame, {value: _Trace(i, axes) for i, (value, axes) in enumerate(images.items())}, 0)
    return {
        node: trace.field()
        for node, trace in walk.seen.items()
        if trace is not None and not (walk.exhausted and node.graph is not analysis.model.main)
    }


class _Walk:
    def __init__(self, analysis: Analysis) -> None:
        self.seen: dict[Node, _Trace | None] = {}
        self.exhausted = False
        """Some call was not followed, so what was seen in blocks may not hold for all of them."""
        self._analysis = analysis
        self._traces: dict[Value, _Trace | None] = {}
        self._steps_left = limits.BLOCK_STEPS + 10 * analysis.index.size

    def visit(self, frame: FrameResults, given: Mapping[Value, _Trace | None], depth: int) -> None:
        ordering = self._analysis.index.ordering(frame.scope)
        self._steps_left -= len(frame.scope.graph.statements)
        for node in interruptible(ordering.statements()):
            result = frame.result(node)
            found = self._results(frame, node, result, depth) if node.kind is Kind.NODE else {}
            for value in self._analysis.results(node):
                source = given if value in given else found
                # What a value's type tells in full, such as the image's shape, is not made of its pixels.
                if value in source and result.type(value.port).values is None:
                    self._traces[value] = source[value]
                else:
                    self._traces.pop(value, None)
            trace = self._traces.get(Value(node, 0))
            self.seen[node] = trace if self.seen.get(node, trace) == trace else None

    def _operand(self, frame: FrameResults, node: Node, index: int) -> _Traces:
        if not node.inputs[index]:
            return ()
        value = frame.scope.operand(node, index)
        if value is None or (value.node, node) in self._analysis.index.ordering(frame.scope).cut:
            return (None,)
        return (self._traces[value],) if value in self._traces else ()

    def _captured(self, frame: FrameResults, node: Node) -> Iterator[Value]:
        for name in frame.scope.captures.get(node, ()):
            if (producer := frame.scope.producer(name, node)) is not None:
                yield Value(producer, producer.outputs.index(name))

    def _results(self, frame: FrameResults, node: Node, result: Result, depth: int) -> dict[Value, _Trace | None]:
        operands = [self._operand(frame, node, index) for index in range(len(node.inputs))]
        if not any(operands) and not any(value in self._traces for value in self._captured(frame, node)):
            return {}
        values, geometry = self._analysis.results(node), result.geometry
        if geometry is None:
            return dict.fromkeys(values) | self._through_blocks(frame, node, result, operands, depth)

        def arriving(index: int, trace: _Trace | None, port: int) -> _Trace | None:
            if trace is None or (geometry.inputs is not None and index not in geometry.inputs):
                return None
            return _step(trace, geometry, frame.input_type(node, index) or TensorType(), result.type(port))

        traced = [(index, trace) for index, traces in enumerate(operands) for trace in traces]
        return {value: _merged([arriving(index, trace, value.port) for index, trace in traced]) for value in values}

    def _through_blocks(
        self, frame: FrameResults, call: Node, result: Result, operands: Sequence[_Traces], depth: int
    ) -> dict[Value, _Trace | None]:
        """Follow a call, or the branches that may run. A loop's field grows with its turns, and is left unknown."""
        conventions = self._analysis.conventions
        blocks = [block for block, reach in result.blocks if reach is not Reach.NEVER]
        bound = [(block, conventions.links(call, block.scope.graph)) for block in blocks]
        if blocks and (self._steps_left < 0 or depth >= limits.CALL_DEPTH):
            self.exhausted = True
            return {}
        if any(link.feedback for _, links in bound for link in links):
            return {}
        leaving: dict[int, list[_Trace | None]] = {}
        for block, links in bound:
            given: dict[Value, _Trace | None] = {}
            for placeholder, index, _ in links:
                if index is not None and operands[index]:
                    outer, inner = frame.input_type(call, index), block.result(placeholder).type(0)
                    given[Value(placeholder, 0)] = operands[index][0] if outer and _is_whole(outer, inner) else None
            self.visit(block, given, depth + 1)
            for end, port in conventions.result_links(call, block.scope.graph):
                whole = _is_whole(result.type(port), block.result(end).type(0))
                leaving.setdefault(port, []).extend(self._operand(block, end, 0) if whole and end.inputs else (None,))
        return {Value(call, port): _merged(traces) for port, traces in leaving.items()}


def _is_whole(outer: TensorType, inner: TensorType) -> bool:
    """Tells whether a block sees all of a value, rather than a slice or a member."""
    return (outer.rank, outer.container) == (inner.rank, inner.container)


def _step(trace: _Trace, geometry: Geometry, operand: TensorType, result: TensorType) -> _Trace | None:
    axes = geometry.carried(trace.axes, operand.rank, result.rank)
    if axes is None or geometry.axes not in (None, trace.axes) or set(trace.axes) & set(geometry.along):
        return None
    padding = geometry.padding
    if geometry.offsets is not None:
        if max(trace.axes) >= len(geometry.offsets):
            return None
        padding = geometry.offsets[trace.axes[0]], geometry.offsets[trace.axes[1]]
    elif geometry.axes is None and is_broadcast(spatial_size(operand, trace.axes), spatial_size(result, axes)):
        # Every element then reads the same patch, which does not slide.
        return None
    rows, columns = (
        extent.through(geometry.kernel[i], geometry.stride[i], padding[i], geometry.interleave[i])
        for i, extent in enumerate((trace.rows, trace.columns))
    )
    return None if rows is None or columns is None else _Trace(trace.image, axes, rows, columns)


def _merged(traces: _Traces) -> _Trace | None:
    """Of several images, the first one counts."""
    known = [trace for trace in traces if trace is not None]
    if not known or len(known) < len(traces):
        return None
    first = min(known, key=lambda trace: trace.image)
    paths = [trace for trace in known if trace.image == first.image]
    if len({(trace.axes, trace.rows.stride, trace.columns.stride) for trace in paths}) > 1:
        return None
    rows, columns = [trace.rows for trace in paths], [trace.columns for trace in paths]
    return first._replace(rows=reduce(_Extent.covering, rows), columns=reduce(_Extent.covering, columns))
