"""An axis that is dynamic only in name: a script has relabelled the inputs of a model that was traced at one size."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import gcd

from onnx import GraphProto

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.conditions.collecting import conditions_of
from opgraph.checks.report import report
from opgraph.diagnostics import codes
from opgraph.errors import RefusalError
from opgraph.formats.onnx.operators.reading import numbers
from opgraph.formats.onnx.rewrite.declarations import declared_axes, declared_size, inferred_shapes
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.rewrite.sizes import input_axes
from opgraph.graph.dimensions import Dim, Expr, show_dim, symbols_of
from opgraph.operators.fixed_axes import folded_axis, forced_size
from opgraph.shapes.tensors import dims_of
from opgraph.text.names import quoted


def is_relabelled(draft: Draft, inputs: Mapping[str, int], is_batch: bool) -> bool:
    """Tells whether the model still has a number in the place of this dynamic axis of the inputs."""
    analysis = draft.analyse()
    axis = _axis_of(analysis, inputs)
    others = {each.name for each in input_axes(analysis) if each != axis}
    findings = report(analysis).findings
    if any(each.code == codes.FIXED_DYNAMIC_AXIS and each.subject not in others for each in findings):
        return True
    graph = draft.model.graph
    return is_batch and (any(_stale_sizes(graph, analysis, axis)) or _has_fixed_outputs(graph, analysis))


def traced_size(draft: Draft, inputs: Mapping[str, int]) -> int:
    """Gives the batch size of the example that the model was traced with."""
    analysis = draft.analyse()
    axis = _axis_of(analysis, inputs)
    allowed = conditions_of(analysis).everywhere.allowed.get(axis) if isinstance(axis, Expr) else None
    if allowed and allowed.least == allowed.greatest:
        return allowed.least
    forced = (forced_size(*pair) for pair in _stale_sizes(draft.model.graph, analysis, axis))
    if len(declared := {size for sizes, size in filter(None, forced) if sizes == axis and size > 0}) == 1:
        return declared.pop()
    # A target's 4 may be a batch of 4, or one of 1 that is merged with 4 heads.
    if (common := gcd(*_numbers_in_targets(analysis, axis))) > 1:
        name = show_dim(axis)
        raise RefusalError(
            f"{quoted(name)} is dynamic only in name, and the model may have been exported with a size of {common} or "
            f"a divisor of that. Fix it at that size with --axis first."
        )
    return 1


def _axis_of(analysis: Analysis, inputs: Mapping[str, int]) -> Dim:
    name, position = next(iter(inputs.items()))
    return inferred_shapes(analysis, analysis.model.main)[name][position]


def _has_fixed_outputs(graph: GraphProto, analysis: Analysis) -> bool:
    shapes = inferred_shapes(analysis, analysis.model.main)
    return all(numbers(shapes.get(output.name)) is not None for output in graph.output)


def _stale_sizes(graph: GraphProto, analysis: Analysis, axis: Dim) -> Iterator[tuple[Dim, int]]:
    """Yields a dynamic size and a number wherever a declaration has the one, and inference finds the other."""
    shapes = inferred_shapes(analysis, analysis.model.main)
    for declaration in (*graph.output, *graph.value_info):
        shape = shapes.get(declaration.name, ())
        for declared, inferred in zip(map(declared_size, declared_axes(declaration)), shape, strict=False):
            if isinstance(declared, int) and axis in symbols_of(inferred):
                yield inferred, declared
            # If another of its sizes is the axis, the name is only in the wrong place.
            elif isinstance(inferred, int) and declared == show_dim(axis) and axis not in shape:
                yield axis, inferred


def _numbers_in_targets(analysis: Analysis, axis: Dim) -> Iterator[int]:
    """Yields the numbers that Reshape nodes have in the axis's place."""
    for node in (node for node in analysis.model.main.nodes if str(node.operation) == "Reshape"):
        before, target = analysis.input_type(node, 0).shape or (), dims_of(analysis.input_type(node, 1)) or ()
        position = folded_axis(before, target)
        if position is not None and before[position] == axis and isinstance(number := target[position], int):
            yield number
