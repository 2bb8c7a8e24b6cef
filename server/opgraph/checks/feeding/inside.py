"""The nodes that fail with a feed which the inputs take. The model is inferred again, with the feed's shapes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import declared_input
from opgraph.checks.feeding.advice import channel_moves, transpose_of
from opgraph.checks.feeding.indices import indices_out_of_range
from opgraph.checks.feeding.inputs import name_of, on_input
from opgraph.checks.findings import Place, PlacedProblem, place_of_value
from opgraph.checks.inferred import inferred_problems
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Severity
from opgraph.graph.dimensions import Expr
from opgraph.graph.model import Node, Value
from opgraph.graph.types import show_shape
from opgraph.inference.overrides import FedArray, Overrides
from opgraph.interruption import interruptible
from opgraph.shapes.symbols import symbols_in
from opgraph.text.names import quoted

_MOST_LINKED = 3
# Each transpose that is tried infers the model once more.
_MOST_TRANSPOSES = 2


def problems_inside(analysis: Analysis, arrays: Mapping[Value, FedArray]) -> Iterator[PlacedProblem]:
    if not arrays:
        return
    fed = _inferred_with(analysis, arrays)
    failures = _failures(analysis, fed)
    for axis, uses in _axes_with_two_sizes(analysis, arrays).items():
        caused = [failure for failure in failures if _reads_axis(analysis, failure.node, axis)]
        failures = [failure for failure in failures if failure not in caused]
        yield _two_sizes(analysis, axis, uses, caused)
    advice = _transpose_advice(analysis, arrays) if failures else ""
    for failure in (*failures, *indices_out_of_range(fed, arrays)):
        message = f"{_opening(failure)} {failure.problem.message}{advice if failure in failures else ''}"
        links = _feed_links(analysis, failure.node, arrays)
        links += [link for link in failure.related if all(link[1] != place for _, place in links)]
        changed = failure.changed(code=codes.INPUT_MISMATCH, message=message, severity=failure.severity)
        yield changed._replace(related=links)


def _opening(failure: PlacedProblem) -> str:
    return "The feed fails here." if failure.severity is Severity.ERROR else "The feed may fail here."


def _inferred_with(analysis: Analysis, arrays: Mapping[Value, FedArray]) -> Analysis:
    by_id = {analysis.conventions.value_id(value): array for value, array in arrays.items()}
    elements = {
        analysis.conventions.value_id(value): array.elements
        for value, array in arrays.items()
        if array.elements
        and len(array.elements) <= limits.TRACKED_ELEMENTS
        and array.dtype == analysis.type_of(value).dtype
    }
    fed = analysis.with_overrides(Overrides({name: array.shape for name, array in by_id.items()}, elements=elements))
    fed.advance()
    return fed


def _failures(analysis: Analysis, fed: Analysis) -> list[PlacedProblem]:
    """Gives the problems that only the feed brings out. A runtime does not hold a result against its declaration."""
    known = {(placed.node, placed.code, placed.severity) for placed in inferred_problems(analysis)}
    return [
        placed
        for placed in inferred_problems(fed)
        if (placed.node, placed.code, placed.severity) not in known
        and placed.code != codes.DECLARED_SHAPE_MISMATCH
        and (placed.severity is Severity.ERROR or placed.code.is_mismatch)
    ]


def _axes_with_two_sizes(
    analysis: Analysis, arrays: Mapping[Value, FedArray]
) -> dict[Expr, list[tuple[Value, int, int]]]:
    """Gives, for each such name, the first input and axis that have each of its sizes, with that size."""
    uses: dict[Expr, dict[int, tuple[Value, int, int]]] = defaultdict(dict)
    for value in sorted(arrays, key=lambda value: value.node.start):
        for axis, (own, size) in enumerate(
            zip(declared_input(analysis, value).shape or (), arrays[value].shape, strict=False)
        ):
            if isinstance(own, Expr) and own.origin == "named":
                uses[own].setdefault(size, (value, axis, size))
    return {name: list(by_size.values()) for name, by_size in uses.items() if len(by_size) > 1}


def _reads_axis(analysis: Analysis, node: Node | None, axis: Expr) -> bool:
    operands = analysis.operands(node) if node else []
    return any(axis in symbols_in(analysis.type_of(value)) for value in operands if value)


def _two_sizes(
    analysis: Analysis, axis: Expr, uses: Sequence[tuple[Value, int, int]], caused: Sequence[PlacedProblem]
) -> PlacedProblem:
    """onnxruntime does not compare the axes that have one name, so this is an error only if a node then fails."""
    first, second = (f"{size} on axis {position} of {name_of(analysis, value)}" for value, position, size in uses[:2])
    message = f"The feed gives the axis {quoted(axis.name)} two sizes: {first}, and {second}."
    links = [(f"Here it is {uses[0][2]}.", place_of_value(uses[0][0]))]
    links += [(failure.problem.message, failure.place) for failure in caused[:_MOST_LINKED]]
    if any(failure.severity is Severity.ERROR for failure in caused):
        return on_input(uses[1][0], f"{message} The model fails on that.")._replace(related=links)
    message += " The model may still run, but a runtime may rely on their being equal."
    return on_input(uses[1][0], message, Severity.WARNING)._replace(related=links)


def _transpose_advice(analysis: Analysis, arrays: Mapping[Value, FedArray]) -> str:
    """An image with its channels at the wrong end fits an input whose axes are all dynamic."""
    images = [(value, array) for value, array in arrays.items() if len(array.shape) > 3]
    moves = [(value, array, order) for value, array in images for order in channel_moves(array.shape)]
    for value, array, order in moves[:_MOST_TRANSPOSES]:
        shape = tuple(array.shape[axis] for axis in order)
        moved = _inferred_with(analysis, {**arrays, value: FedArray(array.dtype, shape)})
        if not moved.suspended_checks() and not _failures(analysis, moved):
            return f" {name_of(analysis, value)} fits after {transpose_of(order)}, as {show_shape(shape)}."
    return ""


def _feed_links(analysis: Analysis, node: Node | None, arrays: Mapping[Value, FedArray]) -> list[tuple[str, Place]]:
    """Links the nearest of the fed inputs that a node depends on, or that the calls of its block do."""
    waiting = [node] if node else []
    seen = set(waiting)
    for reader in interruptible(waiting):
        callers = analysis.index.calls.get(reader.graph, ())
        for producer in (*analysis.scope(reader.graph).producers(reader), *callers):
            if producer not in seen:
                seen.add(producer)
                waiting.append(producer)
    distance = {reached: position for position, reached in enumerate(waiting)}
    nearest = sorted((value for value in arrays if value.node in distance), key=lambda value: distance[value.node])
    return [(_as_fed(analysis, value, arrays[value]), place_of_value(value)) for value in nearest[:_MOST_LINKED]]


def _as_fed(analysis: Analysis, value: Value, array: FedArray) -> str:
    values = ""
    if array.extremes:
        least, greatest = array.extremes
        values = f" and only the value {least}" if least == greatest else f" and values from {least} to {greatest}"
    return f"{name_of(analysis, value)} is fed with shape {show_shape(array.shape)}{values}."
