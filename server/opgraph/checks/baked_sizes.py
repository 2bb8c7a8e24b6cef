"""Confirms what a rule suspects of one node: that tracing wrote an example's size in place of a dynamic axis.

Such a model often runs, and gives wrong results. The same nodes also have sound uses, so the check follows their
results to see which it is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import batch_axes
from opgraph.checks.findings import MOST_RELATED
from opgraph.diagnostics.problems import Problem, Suspicion
from opgraph.graph.dimensions import Dim, Expr, multiply, symbols_of
from opgraph.graph.model import Kind, Node
from opgraph.graph.types import UNKNOWN, Shape, TensorType
from opgraph.inference.results import FrameResults
from opgraph.shapes.tensors import scalar_of

# A result is followed through this many nodes. Sound uses are undone within a few.
_MOST_STEPS = 2_000


class Suspect(NamedTuple):
    node: Node
    frame: FrameResults
    problem: Problem

    @property
    def axis(self) -> Expr | None:
        """Gives the input's axis that the problem is about, or None if an edit has since changed the node's operand."""
        shape = (self.frame.input_type(self.node, 0) or UNKNOWN).shape or ()
        return next((size for size in shape if isinstance(size, Expr) and size.key == self.problem.group), None)


class _Step(NamedTuple):
    """A node that reads a value which is being followed."""

    node: Node
    frame: FrameResults
    operand: TensorType

    @property
    def result(self) -> TensorType:
        return self.frame.result(self.node).type(0)


def confirmed(analysis: Analysis, suspects: Sequence[Suspect]) -> Iterator[Suspect]:
    """Yields the suspects that are faults."""
    by_kind: dict[tuple[Suspicion | None, Expr], list[Suspect]] = {}
    for suspect in suspects:
        if (axis := suspect.axis) is not None:
            by_kind.setdefault((suspect.problem.suspicion, axis), []).append(suspect)
    for (suspicion, axis), alike in by_kind.items():
        is_batch = axis in batch_axes(analysis)
        if suspicion is Suspicion.FOLDED_AXIS:
            yield from islice((each for each in alike if _folding_harms(analysis, each, axis, is_batch)), MOST_RELATED)
        elif is_batch and _is_unrolled(analysis, alike, axis):
            yield from alike


def _folding_harms(analysis: Analysis, suspect: Suspect, axis: Expr, is_batch: bool) -> bool:
    """A fold is sound if it is undone with the elements in their order, as around a convolution with a group each."""
    frame = suspect.frame
    before, after = frame.input_type(suspect.node, 0) or UNKNOWN, frame.result(suspect.node).type(0)

    def judge(step: _Step) -> bool | None:
        problems = step.frame.result(step.node).problems
        if any(each.group == suspect.problem.group and not each.suspicion for each in problems):
            return True
        if step.node.kind is Kind.OUTPUT:
            return is_batch
        shape = step.result.shape
        if shape is None or None in shape or step.result.values:
            return False
        position = _position_of(axis, shape)
        if position is None:
            return is_batch
        if shape[position] != axis and position > 0:
            return None
        keeps_elements = multiply(*shape) == multiply(*step.operand.shape or ())
        undone = multiply(_elements_before(axis, step.operand), _elements_before(axis, before))
        done = multiply(_elements_before(axis, step.result), _elements_before(axis, after))
        return is_batch and keeps_elements and undone != done

    return _follow(analysis, suspect, judge)


def _is_unrolled(analysis: Analysis, picks: Sequence[Suspect], axis: Expr) -> bool:
    """The first sample alone is also picked for what all samples share, so it counts only if it stands for them."""
    positions = {scalar_of(each.frame.input_type(each.node, 1) or UNKNOWN) for each in picks}
    if positions != {0}:
        return positions >= {0, 1}

    def judge(step: _Step) -> bool | None:
        if step.node.kind is Kind.OUTPUT:
            return any(axis in (declared.shape or ()) for declared in step.node.declared if declared)
        shape = step.result.shape
        if shape is None or step.result.values or _position_of(axis, shape) is not None:
            return False
        is_stack_of_one = step.node.operation.name in ("Concat", "Pack") and len(step.node.inputs) == 1
        return True if is_stack_of_one else None

    return any(_follow(analysis, each, judge) for each in picks[:MOST_RELATED])


def _follow(analysis: Analysis, suspect: Suspect, judge: Callable[[_Step], bool | None]) -> bool:
    """Goes downstream, and tells whether any step is judged True. It goes on past a step that is judged None."""
    queue, seen = [(suspect.node, suspect.frame)], set()
    for producer, frame in islice(queue, _MOST_STEPS):
        for name in filter(None, producer.outputs):
            for reader in frame.scope.users.get(name, ()):
                if (reader, frame) in seen or name not in reader.inputs or reader.kind is Kind.DECLARATION:
                    continue
                seen.add((reader, frame))
                if reader.kind is Kind.OUTPUT and reader.graph.is_block:
                    queue += [(each.call, each.caller) for each in analysis.visits(reader.graph) if each.frame is frame]
                    continue
                verdict = judge(_Step(reader, frame, frame.input_type(reader, reader.inputs.index(name)) or UNKNOWN))
                if verdict:
                    return True
                if verdict is None:
                    queue.append((reader, frame))
    return False


def _position_of(axis: Expr, shape: Shape) -> int | None:
    """Gives the position of the first size that depends on an input's axis."""
    return next((position for position, size in enumerate(shape) if axis in symbols_of(size)), None)


def _elements_before(axis: Expr, type_: TensorType) -> Dim:
    shape = type_.shape or ()
    return multiply(*shape[: _position_of(axis, shape)])
