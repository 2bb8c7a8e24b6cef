"""Follows the least and the greatest value of each fed array to the tables that it indexes.

Inference itself follows the values of small arrays. Where `whole_arrays` ends, only samples are followed: values that
are known to occur in a tensor. A bound would not do, since an error must be sure.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from typing import NamedTuple, TypeAlias

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.bindings import bindings_of_call
from opgraph.analysis.trials import operand_types, try_rule
from opgraph.checks.findings import PlacedProblem
from opgraph.checks.inferred import named_operands
from opgraph.diagnostics.problems import Severity
from opgraph.graph.dimensions import multiply
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.types import UNKNOWN, Element, TensorType
from opgraph.inference.overrides import FedArray
from opgraph.inference.results import FrameResults
from opgraph.interruption import interruptible
from opgraph.operators.context import Reach
from opgraph.shapes.geometry import POINTWISE
from opgraph.shapes.progressions import uniform_element, with_progression


class _Samples(NamedTuple):
    elements: tuple[Element, ...]
    layout: Value
    """Two tensors' samples lie at the same positions if this is the same for both."""


_Known: TypeAlias = MutableMapping[Value, _Samples]


def indices_out_of_range(fed: Analysis, arrays: Mapping[Value, FedArray]) -> list[PlacedProblem]:
    """`fed` has been inferred with the arrays' shapes."""
    extremes = {value: array.extremes for value, array in arrays.items() if array.extremes}
    if not extremes:
        return []
    # A feed of shapes alone needs no NumPy.
    from opgraph.checks.feeding.whole_arrays import computed_extremes

    extremes |= computed_extremes(fed, arrays)
    follower = _Follower(fed)
    follower.follow(fed.main_frame, {value: _Samples(ends, value) for value, ends in extremes.items()}, Reach.ALWAYS)
    return list(follower.problems.values())


class _Follower:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self.problems: dict[Value, PlacedProblem] = {}
        """Indices that are past several tables are one fault, so the key is their value."""
        self._entered: dict[object, _Known] = {}
        """Calls with the same frame and samples are followed once."""

    def follow(self, frame: FrameResults, known: _Known, reach: Reach) -> None:
        analysis = self._analysis
        for node in interruptible(analysis.index.ordering(frame.scope).statements()):
            result = frame.result(node)
            if node.kind is not Kind.NODE or result.problems or Value(node, 0) in known:
                continue
            for block, block_reach in result.blocks:
                if block_reach is not Reach.NEVER:
                    self._enter(node, frame, block, known, min(reach, block_reach))
            samples = [known.get(value) if value else None for value in analysis.operands(node)]
            if result.blocks or not any(samples) or not _count(result.type(0)):
                continue
            if str(node.operation) in analysis.conventions.lookup_operators:
                self._check_lookup(node, frame, samples, reach)
            elif passed := self._passed_on(node, frame, samples):
                known[Value(node, 0)] = passed

    def _enter(self, call: Node, frame: FrameResults, block: FrameResults, known: _Known, reach: Reach) -> None:
        analysis, graph = self._analysis, block.scope.graph
        if graph.owner is not None:
            # What a loop passes to its body changes from turn to turn, so only captured values are followed.
            self.follow(block, ChainMap({}, known), reach)
            return
        arguments = {
            Value(binding.placeholder, 0): known[binding.argument]
            for binding in bindings_of_call(analysis, call, graph)
            if binding.argument and binding.argument in known
        }
        if not arguments:
            return
        key = (block, reach, tuple((value, samples.elements) for value, samples in arguments.items()))
        if key not in self._entered:
            self._entered[key] = {value: _Samples(samples.elements, value) for value, samples in arguments.items()}
            self.follow(block, self._entered[key], reach)
        for output, port in analysis.conventions.result_links(call, graph):
            if (returned := analysis.operand(output, 0)) and returned in self._entered[key]:
                known[Value(call, port)] = _Samples(self._entered[key][returned].elements, Value(call, port))

    def _passed_on(self, node: Node, frame: FrameResults, samples: Sequence[_Samples | None]) -> _Samples | None:
        result, operands = frame.result(node), operand_types(frame, node)
        kept = samples[: self._kept_operands(node, frame)]
        if elements := [element for each in kept if each for element in each.elements if isinstance(element, int)]:
            return _Samples((min(elements), max(elements)), Value(node, 0))
        present = [each for each in samples if each]
        if result.geometry != POINTWISE or len({each.layout for each in present}) > 1:
            return None
        # The rule computes the samples of the result, given those of its operands in place of the tensors.
        shape = (len(present[0].elements),)
        for index, (type_, each) in enumerate(zip(operands, samples, strict=True)):
            if type_ is not None and each is not None:
                operands[index] = TensorType(type_.dtype, shape, each.elements)
            elif type_ is not None:
                operands[index] = TensorType(type_.dtype, (), (uniform_element(type_),))
        computed = try_rule(self._analysis, node, operands).type(0)
        return _Samples(computed.values, present[0].layout) if computed.shape == shape and computed.values else None

    def _kept_operands(self, node: Node, frame: FrameResults) -> int:
        """Tells how many of a node's operands, from the first on, have all their elements in its result."""
        conventions, operator = self._analysis.conventions, str(node.operation)
        if operator in conventions.joining_operators:
            return len(node.inputs)
        if operator in conventions.slicing_operators:
            return int(_count(frame.result(node).type(0)) == _count(frame.input_type(node, 0) or UNKNOWN))
        return int(operator in conventions.rearranging_operators)

    def _check_lookup(self, node: Node, frame: FrameResults, samples: Sequence[_Samples | None], reach: Reach) -> None:
        index, placed = next(self._lookup_problems(node, frame, samples), (0, None))
        indices = self._analysis.operand(node, index)
        if placed is None or indices is None:
            return
        if reach is Reach.MAYBE:
            message = f"{placed.problem.message} It fails if this block runs."
            placed = placed.changed(message=message, severity=Severity.WARNING)
        if indices not in self.problems or self.problems[indices].severity is not Severity.ERROR:
            self.problems[indices] = placed

    def _lookup_problems(
        self, node: Node, frame: FrameResults, samples: Sequence[_Samples | None]
    ) -> Iterator[tuple[int, PlacedProblem]]:
        """Tries the rule on indices that all have one sample's value. Each index is checked alone, so that is fair."""
        for index, each in enumerate(samples):
            for element in reversed(each.elements) if each else ():
                operands = operand_types(frame, node)
                operands[index] = with_progression((operands[index] or UNKNOWN).replace(values=None), element)
                for problem in try_rule(self._analysis, node, operands).problems:
                    yield index, named_operands(self._analysis, node, problem, frame)


def _count(type_: TensorType) -> int:
    """Gives the number of a tensor's elements, or 0 if that is not known."""
    count = None if type_.shape is None else multiply(*type_.shape)
    return count if isinstance(count, int) else 0
