"""The most bytes of activations that are alive at once, when the nodes run in the file's order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.costs.examples import cost_at
from opgraph.analysis.costs.multiply_adds import total_of
from opgraph.analysis.inputs import is_fed
from opgraph.analysis.memory import values_read_by
from opgraph.graph.dimensions import Expr, ceil_divide, multiply, symbols_of
from opgraph.graph.dimensions.terms import Known
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.tensors.dtypes import bits_of
from opgraph.graph.types import TensorType
from opgraph.inference.results import FrameResults
from opgraph.interruption import interruptible
from opgraph.operators.context import Reach
from opgraph.shapes.tensors import element_count

# The peak is sought with each axis, and with all of them, at these multiples of its example size.
_SCALES = (1 / 4, 4, 32)


class Moment(NamedTuple):
    """The bytes that are alive while one node runs."""

    bytes: Known
    node: Node


class Peak(NamedTuple):
    moments: list[Moment]
    """The peak is the greatest of these. The first is the greatest at the example sizes."""
    unsized: set[Value]
    """These values count as empty, since their size is unknown."""


class _Lifetime(NamedTuple):
    first: int
    last: int
    bytes: Known


def peak_activations(analysis: Analysis, example: Mapping[Expr, int]) -> Peak:
    """`example` has a size for each axis that counts. A value whose size depends on another axis is unsized."""
    trials = [dict(example)]
    for scale in _SCALES if example else ():
        scaled = {axis: max(int(size * scale), 1) for axis, size in example.items()}
        trials += [scaled, *({**example, axis: size} for axis, size in scaled.items())]
    search = _Search(analysis, trials)
    moments = {moment.bytes: moment for moment in reversed(search.peaks(analysis.main_frame))}
    return Peak(sorted(moments.values(), key=lambda moment: -cost_at(moment.bytes, example)), search.unsized)


class _Search:
    def __init__(self, analysis: Analysis, trials: Sequence[Mapping[Expr, int]]) -> None:
        self._analysis = analysis
        self._trials = trials
        self.unsized: set[Value] = set()
        self.peaks = cache(self._peaks)
        self._in_trials = cache(lambda size: [float(cost_at(size, sizes)) for sizes in trials])
        self._bytes = cache(self._bytes_of)

    def _peaks(self, frame: FrameResults) -> list[Moment]:
        """Gives the peak of one run of a graph in each trial, or nothing if the graph has no nodes."""
        statements = self._analysis.index.ordering(frame.scope).statements()
        nodes = [node for node in statements if node.kind is Kind.NODE]
        if not nodes:
            return []
        lifetimes = self._lifetimes(frame, statements, nodes)
        inner = {
            step: peaks for step, node in enumerate(nodes) if (peaks := self._inner_peaks(frame.result(node).blocks))
        }
        # One more step follows the last node, for the outputs that its block has made.
        nodes.append(nodes[-1])
        first, last = (np.array([each[end] for each in lifetimes], np.intp) for end in (0, 1))
        sizes = np.array([self._in_trials(each.bytes) for each in lifetimes]).reshape(len(lifetimes), len(self._trials))
        alive_at = cache(lambda step: total_of(each.bytes for each in lifetimes if each.first <= step <= each.last))
        moments = []
        for trial, column in enumerate(sizes.T):
            made, freed = (np.bincount(steps, column, len(nodes) + 1) for steps in (first, last + 1))
            alive = np.cumsum(made - freed, dtype=float)[:-1]
            for step, peaks in inner.items():
                alive[step] += self._in_trials(peaks[trial].bytes)[trial]
            step = int(alive.argmax())
            inside = inner[step][trial] if step in inner else Moment(0, nodes[step])
            moments.append(Moment(total_of([alive_at(step), inside.bytes]), inside.node))
        return moments

    def _inner_peaks(self, blocks: Sequence[tuple[FrameResults, Reach]]) -> list[Moment]:
        """A node's blocks run one at a time."""
        by_block = [peaks for block, reach in blocks if reach is not Reach.NEVER and (peaks := self.peaks(block))]
        return [
            max(moments, key=lambda moment: self._in_trials(moment.bytes)[trial])
            for trial, moments in enumerate(zip(*by_block, strict=True))
        ]

    def _lifetimes(self, frame: FrameResults, statements: Sequence[Node], nodes: Sequence[Node]) -> list[_Lifetime]:
        analysis, steps = self._analysis, {node: step for step, node in enumerate(nodes)}
        first: dict[Value, int] = {}
        last: dict[Value, int] = {}
        varying: set[Node] = set()
        for node in interruptible(statements):
            read = values_read_by(analysis, node)
            last |= dict.fromkeys(read, steps.get(node, len(nodes)))
            from_outside = (value.node for value in read if value.node.graph is not node.graph)
            # What is computed from weights alone is folded into a weight when the model is loaded.
            if (
                is_fed(node)
                or any(value.node in varying for value in read)
                or any(not each.is_weight for each in from_outside)
            ):
                varying.add(node)
            # A placeholder is the caller's value, and a block's own peak includes the results of its node.
            if node in varying and not (node.graph.is_block and is_fed(node)):
                born = steps.get(node, 0) + bool(frame.result(node).blocks)
                first |= dict.fromkeys(analysis.results(node), born)
        lifetimes = []
        for value, step in first.items():
            size = self._bytes(analysis.type_of(value, frame))
            # An unread result of unknown size is most often a kernel's workspace for training.
            if size is None and (value in last or value.port == 0):
                self.unsized.add(value)
            elif size:
                lifetimes.append(_Lifetime(step, max(last.get(value, step), step), size))
        return lifetimes

    def _bytes_of(self, type_: TensorType) -> Known | None:
        if type_.values is not None:
            # It is arithmetic on shapes, whose few bytes would only clutter the expression.
            return 0
        count = multiply(element_count(type_), type_.length if "seq" in type_.container else 1)
        size = ceil_divide(multiply(count, bits_of(type_.dtype) or None), 8)
        return size if symbols_of(size) <= self._trials[0].keys() else None
