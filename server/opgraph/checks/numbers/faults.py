"""Turns a scan into `bad-value` problems, one for each cause."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.numerics import HALF_OVERFLOW, HALF_UNDERFLOW
from opgraph.checks.findings import MOST_RELATED, Place, PlacedProblem
from opgraph.checks.numbers.stored import StoredTensor, running_graphs
from opgraph.checks.numbers.tracing import Carried, Fault, Harm, first_fault
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem
from opgraph.graph.model import Node, Value
from opgraph.graph.tensors.census import Census
from opgraph.interruption import interruptible
from opgraph.text.names import counted, quoted

_CONSEQUENCES = {
    Harm.COMPUTED_WITH: "{operator} computes with it",
    Harm.TIMES_ZERO: "{operator} gives NaN wherever its other factor is 0",
    Harm.RETURNED: "it reaches the model's results",
    Harm.NO_GUARD: "it cannot keep 0 from {operator}, which then gives NaN or infinity",
    Harm.DIVIDED_BY: "{operator} gives NaN or infinity for it",
    Harm.SCALED_BY: "{operator} uses it as a quantisation scale",
}
_ADVICE = {
    "weights": "Training may have diverged, or a conversion overflowed.",
    "overflow": "float16 ends at 65504: use a number within that range, or compute this part in float32.",
    "underflow": "float16 has nothing between 0 and 6e-08: use an epsilon such as 1e-4, or float32 here.",
    "scale": "A scale must be finite and not 0. Calibrate the model again, on data that varies.",
    "constant": "To mask values, choose between them, or use a large finite number.",
}


class _Found(NamedTuple):
    cause: str
    """A key of `_ADVICE`."""
    place: Place
    sentence: str
    link: tuple[str, Place] | None = None


def bad_values(analysis: Analysis, tensors: Sequence[StoredTensor]) -> list[PlacedProblem]:
    """Judges the tensors of a scan. The analysis must be complete."""
    found = [each for tensor in interruptible(tensors) if (each := _judged(analysis, tensor))]
    by_cause: dict[str, list[_Found]] = {}
    for each in sorted([*found, *_vanishing_attributes(analysis)], key=lambda each: each.place.rough_offset):
        by_cause.setdefault(each.cause, []).append(each)
    return [_mark(*alike) for alike in by_cause.values()]


def _mark(first: _Found, *others: _Found) -> PlacedProblem:
    sentences = [first.sentence, _ADVICE[first.cause]]
    if others:
        sentences.append(f"Likewise in {counted(len(others), 'more place')}.")
    links = [first.link] if first.link else []
    links += [(other.sentence, other.place) for other in others[: MOST_RELATED - 1]]
    return PlacedProblem(first.place.node, Problem(codes.BAD_VALUE, " ".join(sentences), first.place.where), links)


def _special_numbers(census: Census, is_half: bool) -> Iterator[tuple[Carried, int]]:
    """Yields each number that is worth following, and how many elements have it, or 0 if that is not known."""
    elements = census.elements
    is_mask = not census.nans and census.zeros + census.non_finite == elements
    counts = ((math.nan, census.nans), (math.inf, census.plus_infinities), (-math.inf, census.minus_infinities))
    for number, count in counts:
        if count:
            yield Carried(number, count == elements, is_mask or elements == 1, is_half), count
    if census.zeros:
        yield Carried(0.0, census.zeros == elements, elements == 1, is_half), census.zeros
    is_uniform = census.least == census.greatest and not census.non_finite
    for number in dict.fromkeys((census.least, census.greatest)):
        if HALF_OVERFLOW <= abs(number) < math.inf or (is_uniform and 0 < number <= HALF_UNDERFLOW):
            is_deliberate = is_uniform or 0 in (census.least, census.greatest)
            yield Carried(number, is_uniform, is_deliberate), elements if is_uniform else 0


def _judged(analysis: Analysis, tensor: StoredTensor) -> _Found | None:
    assert tensor.census is not None
    source = Value(tensor.node, 0)
    for carried, count in _special_numbers(tensor.census, tensor.dtype == "float16"):
        if fault := first_fault(analysis, source, carried):
            name = quoted(analysis.conventions.value_name(source))
            consequence = _CONSEQUENCES[fault.harm].format(operator=quoted(fault.node.operation.name)[1:-1])
            sentence = f"{name} {_holding(carried.number, count, tensor.census.elements, fault)}, and {consequence}."
            link = f"{name} does harm here.", Place(fault.node, Part("input", fault.position))
            return _Found(_cause(carried, fault), Place(tensor.node, Part("output")), sentence, link)
    return None


def _holding(number: float, count: int, elements: int, fault: Fault) -> str:
    """Gives words such as "holds NaN in 2 of its 4 elements"."""
    shown = _shown(number)
    if elements == 1:
        words = f"is {shown}"
    elif count:
        words = f"holds {shown} in {count:,} of its {elements:,} elements"
    else:
        words = f"holds {shown}"
    if math.isfinite(number) and number != fault.carried.number:
        return f"{words}, which a cast to float16 makes {'0' if fault.carried.number == 0 else 'infinite'}"
    return words


def _shown(number: float) -> str:
    if math.isnan(number):
        return "NaN"
    if math.isinf(number):
        return "infinity" if number > 0 else "minus infinity"
    return f"{number:.6g}"


def _cause(stored: Carried, fault: Fault) -> str:
    if fault.harm is Harm.SCALED_BY:
        return "scale"
    if fault.harm in (Harm.NO_GUARD, Harm.DIVIDED_BY):
        return "underflow"
    if math.isfinite(stored.number):
        return "overflow"
    if math.isnan(stored.number) or not stored.is_deliberate:
        return "weights"
    return "overflow" if stored.is_rounded else "constant"


def _vanishing_attributes(analysis: Analysis) -> Iterator[_Found]:
    numerics = analysis.validation.numerics
    for graph in running_graphs(analysis):
        nodes: list[Node] = [node for node in interruptible(graph.statements) if "epsilon" in node.operation.by_name]
        for node in nodes:
            epsilon = numerics.half_epsilon(node)
            if epsilon is not None and 0 < epsilon <= HALF_UNDERFLOW:
                sentence = f"The epsilon {_shown(epsilon)} is 0 in float16, in which this node is told to compute."
                yield _Found("underflow", Place(node, Part("attribute", "epsilon")), sentence)
