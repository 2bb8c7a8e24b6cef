"""What a runtime checks before it runs a node: the names, types and shapes of a feed against the declared inputs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import declared_input, given_another_rank, model_inputs
from opgraph.checks.feeding.advice import reshaping_advice, wrong_axes
from opgraph.checks.findings import MOST_RELATED, Place, PlacedProblem, place_of_value
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import STATEMENT, Problem, Severity
from opgraph.graph.model import Kind, Value
from opgraph.graph.types import Shape, TensorType, show_shape
from opgraph.inference.overrides import FedArray
from opgraph.text.names import quoted
from opgraph.text.wording import did_you_mean, listed, nearest_name

_MOST_NAMED = 5
# numpy.savez gives these names to arrays that are passed without one.
_POSITIONAL = re.compile(r"arr_\d+")
_WORD_BREAK = re.compile(r"[_./:]")


class FittedFeed(NamedTuple):
    arrays: dict[Value, FedArray]
    """Those whose names and shapes the inputs take."""
    problems: list[PlacedProblem]


def fit_feed(analysis: Analysis, feed: Mapping[str, FedArray]) -> FittedFeed:
    by_name = _feedable(analysis)
    matched = {by_name[name]: array for name, array in feed.items() if name in by_name}
    unknown = [name for name in feed if name not in by_name]
    unfed = [value for value in model_inputs(analysis) if value not in matched]
    fitted = FittedFeed({}, list(_name_problems(analysis, unknown, unfed)))
    for value, array in matched.items():
        declared = declared_input(analysis, value)
        # A sequence or a map is no array, so nothing more can be said of it.
        if set(declared.container) - {"optional", "ref"}:
            continue
        array = _without_dynamic_axes(declared, array)
        fitted.problems.extend(_type_problems(analysis, value, declared, array))
        if problem := _shape_problem(analysis, value, declared, array.shape):
            fitted.problems.append(problem)
        else:
            fitted.arrays[value] = array
    return fitted


def _feedable(analysis: Analysis) -> dict[str, Value]:
    conventions = analysis.conventions
    others = list(analysis.values(analysis.model.main)) if analysis.validation.feeds_any_value else []
    values = [*others, *model_inputs(analysis)]
    return {name: value for value in values for name in (conventions.value_name(value), conventions.value_id(value))}


def on_input(value: Value, message: str, severity: Severity | None = None, group: str = "") -> PlacedProblem:
    return PlacedProblem(
        value.node, Problem(codes.INPUT_MISMATCH, message, place_of_value(value).where, severity, group)
    )


def name_of(analysis: Analysis, value: Value) -> str:
    return quoted(analysis.conventions.value_name(value))


# Names


def _name_problems(analysis: Analysis, unknown: Sequence[str], unfed: Sequence[Value]) -> Iterator[PlacedProblem]:
    """A misspelt name is one fault, and not both an extra and a missing name."""
    left = {analysis.conventions.value_name(value): value for value in unfed}
    extra = []
    for name in unknown:
        if meant := nearest_name(name, left) or _only_one_containing(name, left):
            yield on_input(left.pop(meant), f"{_not_taken([name])}{did_you_mean(meant)}", group="misspelt")
        else:
            extra.append(name)
    missing = [value for value in left.values() if _is_required(analysis, value)]
    links = [(f"{name_of(analysis, value)} is not fed.", place_of_value(value)) for value in missing[1:MOST_RELATED]]
    lacking = _some([name_of(analysis, value) for value in missing])
    if extra and missing:
        message = f"{_not_taken(extra)} It lacks {lacking}.{_why_extra(analysis, extra)}"
        yield on_input(missing[0], message)._replace(related=links)
    elif extra:
        message = f"{_not_taken(extra)}{_why_extra(analysis, extra) or _inputs_are(analysis)}"
        inputs = model_inputs(analysis)
        place = place_of_value(inputs[0]) if inputs else Place(None, STATEMENT)
        yield PlacedProblem(place.node, Problem(codes.INPUT_MISMATCH, message, place.where))
    elif missing and analysis.validation.needs_every_input:
        yield on_input(missing[0], f"The feed lacks {lacking}.")._replace(related=links)
    elif missing:
        message = f"The feed lacks {lacking}. That fails only if what you compute depends on it."
        yield on_input(missing[0], message, Severity.INFORMATION)._replace(related=links)


def _only_one_containing(name: str, candidates: Iterable[str]) -> str:
    """A program often passes a short form, such as `mask` for `attention_mask`."""
    longer = [each for each in candidates if name.lower() in _WORD_BREAK.split(each.lower())]
    return longer[0] if len(longer) == 1 else ""


def _is_required(analysis: Analysis, value: Value) -> bool:
    holders = analysis.scope(value.node.graph).definitions.holders(value.node.outputs[0])
    has_default = bool(value.node.inputs) or any(holder.kind is Kind.WEIGHT for holder in holders)
    return not has_default and "optional" not in analysis.type_of(value).container[:1]


def _not_taken(names: Sequence[str]) -> str:
    return f"The feed has {_some([quoted(name) for name in names])}, which the model does not take."


def _some(names: Sequence[str]) -> str:
    more = [f"{len(names) - _MOST_NAMED:,} more"] if len(names) > _MOST_NAMED else []
    return listed([*names[:_MOST_NAMED], *more], "and")


def _why_extra(analysis: Analysis, names: Sequence[str]) -> str:
    if any(_POSITIONAL.fullmatch(name) for name in names):
        return " Give the arrays their names, as in numpy.savez(file, **feed)."
    if len(names) == 1 and (value := analysis.find_value(names[0])) is not None:
        return f" In the model, that is {'a stored' if value.node.is_weight else 'a computed'} value."
    return ""


def _inputs_are(analysis: Analysis) -> str:
    names = [name_of(analysis, value) for value in model_inputs(analysis) if _is_required(analysis, value)]
    return f" It takes {_some(names)}." if names else " It needs no input."


# Types and shapes


def _type_problems(analysis: Analysis, value: Value, declared: TensorType, array: FedArray) -> Iterator[PlacedProblem]:
    if analysis.validation.converts_fed_types or None in (declared.dtype, array.dtype):
        return
    if array.dtype != declared.dtype and (array.dtype, declared.dtype) != ("object", "string"):
        message = f"{name_of(analysis, value)} is fed as {array.dtype}, but the model takes {declared.dtype}."
        yield on_input(value, message, group=f"{array.dtype} for {declared.dtype}")


def _without_dynamic_axes(declared: TensorType, array: FedArray) -> FedArray:
    """Where a framework keeps the batch and the sequence outside a shape, an array has them in front."""
    if declared.rank is None or not declared.dynamic_axes:
        return array
    leading = len(array.shape) - declared.rank
    return FedArray(array.dtype, array.shape[leading:]) if 0 < leading <= len(declared.dynamic_axes) else array


def _shape_problem(analysis: Analysis, value: Value, declared: TensorType, given: Shape) -> PlacedProblem | None:
    own = declared.shape
    if own is None:
        return None
    fed = f"{name_of(analysis, value)} is fed with shape {show_shape(given)}, but the model takes {show_shape(own)}"
    if len(own) != len(given):
        difference = f"rank {len(own)}, not {len(given)}"
    elif axes := wrong_axes(own, given):
        difference = listed([f"axis {axis} must be {own[axis]}" for axis in axes], "and")
    else:
        return None
    message = f"{fed}: {difference}.{reshaping_advice(own, given)}"
    if not own and analysis.validation.takes_any_shape_as_scalar:
        return on_input(value, f"{message} Some runtimes let that pass.", Severity.WARNING)
    return on_input(value, message, group=f"{given} for {show_shape(own)}")


def wrong_given_ranks(analysis: Analysis) -> Iterator[PlacedProblem]:
    """`--input` may ask about any shape, but one of another rank is most often a slip."""
    for value, own, given in given_another_rank(analysis):
        message = (
            f"{name_of(analysis, value)} is given the shape {show_shape(given)}, of rank {len(given)}, "
            f"but is declared as {show_shape(own)}, of rank {len(own)}.{reshaping_advice(own, given)} "
            "The rest is checked as if it had the given shape. To test what your program passes, use --feed."
        )
        yield on_input(value, message, Severity.INFORMATION)
