"""`--dynamic`: making fixed axes of the inputs dynamic."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from onnx import ValueInfoProto

from opgraph.analysis.conditions.clauses import changed
from opgraph.analysis.conditions.collecting import ModelConditions, conditions_of
from opgraph.analysis.conditions.printing import show_clause
from opgraph.analysis.conditions.solving import Need
from opgraph.analysis.inputs import may_be_batch
from opgraph.checks.report import report
from opgraph.diagnostics import codes
from opgraph.errors import RefusalError
from opgraph.formats.base.rewriting import DynamicAxis
from opgraph.formats.onnx.rewrite.batching.freeing import free_batch
from opgraph.formats.onnx.rewrite.declarations import declared_axes
from opgraph.formats.onnx.rewrite.draft import Draft, FreedAxis, refusal_at
from opgraph.formats.onnx.rewrite.fixing import set_input_sizes
from opgraph.formats.onnx.rewrite.folding import fold_shape_arithmetic
from opgraph.formats.onnx.rewrite.inlining import inline_functions
from opgraph.formats.onnx.rewrite.stretching import free_extents
from opgraph.formats.onnx.rewrite.wiring import prune
from opgraph.graph.dimensions import Dim, Expr, substitute, symbol
from opgraph.text.names import counted, printable, quoted
from opgraph.text.wording import listed, suggestion

_MOST_INPUTS_LISTED = 4


def free_axes(draft: Draft, axes: Sequence[DynamicAxis]) -> None:
    """Frees the batches first, since they are followed most surely while the other sizes are numbers."""
    by_name: dict[str, dict[str, int]] = {}
    for axis in axes:
        by_name.setdefault(axis.name, {}).update(_positions(draft, axis))
    places = Counter(place for inputs in by_name.values() for place in inputs.items())
    for name, position in (place for place, count in places.items() if count > 1):
        raise RefusalError(f"Axis {position} of {quoted(name)} is given two names.")
    by_name = {name: inputs for name, inputs in by_name.items() if not _only_named(draft, name, inputs)}
    if by_name:
        inline_functions(draft, "each call may have the axis in another place")
        if unused := prune(draft.model.graph):
            draft.changes.append(f"Removed {counted(unused, 'node')} that no output needs.")
    is_batch = {name: may_be_batch(name, min(inputs.values())) for name, inputs in by_name.items()}
    for name in (name for name in by_name if is_batch[name]):
        _free_batch(draft, name, by_name[name])
    if extents := {name: inputs for name, inputs in by_name.items() if not is_batch[name]}:
        _free_extents(draft, extents)


def _fed_inputs(draft: Draft) -> dict[str, ValueInfoProto]:
    graph = draft.model.graph
    weights = {tensor.name for tensor in graph.initializer}
    return {each.name: each for each in graph.input if each.name not in weights}


def _size(declaration: ValueInfoProto, position: int) -> int | str | None:
    axis = declared_axes(declaration)[position]
    return axis.dim_value if axis.dim_value > 0 else axis.dim_param or None


def _positions(draft: Draft, axis: DynamicAxis) -> dict[str, int]:
    inputs = _fed_inputs(draft)
    name = next(iter(inputs), None) if axis.input is None else axis.input
    if name is None:
        raise RefusalError("The model has no inputs.")
    if name not in inputs:
        raise RefusalError(f"The model has no input named {quoted(name)}.{suggestion(name, inputs)}")
    rank = len(declared_axes(inputs[name]))
    if not -rank <= axis.axis < rank:
        raise RefusalError(f"{quoted(name)} declares {counted(rank, 'dimension')}, so it has no axis {axis.axis}.")
    if axis.input is not None:
        return {name: axis.axis % rank}
    size = _size(inputs[name], 0)
    return {other: 0 for other, each in inputs.items() if declared_axes(each) and _size(each, 0) == size}


def _only_named(draft: Draft, name: str, inputs: Mapping[str, int]) -> bool:
    """Gives the name to an axis that is dynamic already, unless a constant has an example's size in its place."""
    declarations = _fed_inputs(draft)
    sizes = {_size(declarations[each], position) for each, position in inputs.items()}
    if any(isinstance(size, int) for size in sizes):
        return False
    if any(finding.code == codes.FIXED_DYNAMIC_AXIS for finding in report(draft.analyse()).findings):
        return False
    old_names = [size for size in sizes if isinstance(size, str)]
    places = [f"{each}.shape[{position}]" for each, position in inputs.items()]
    set_input_sizes(draft, dict.fromkeys([*old_names, *places], symbol(name)))
    renamed = "" if sizes == {name} else ", and has only been named"
    draft.changes.append(f"The axis {_show_axis(name, inputs)} was dynamic already{renamed}.")
    return True


def _free_batch(draft: Draft, name: str, inputs: Mapping[str, int]) -> None:
    inputs, samples = _fixed_again(draft, name, inputs)
    folded = fold_shape_arithmetic(draft)
    mended, outputs = free_batch(draft, name, inputs, samples)
    prune(draft.model.graph)
    draft.freed_axes.append(FreedAxis(name, samples, inputs, outputs))
    draft.changes.append(f"Made {_show_axis(name, inputs)} dynamic. It was {samples}.")
    _report_mended(draft, mended, folded)
    if shared := [quoted(each.name) for each in draft.model.graph.output if each.name not in outputs]:
        draft.notes.append(f"These outputs do not depend on the samples, and get no batch: {listed(shared, 'and')}.")
    for condition in conditions_of(draft.analyse()).stated:
        if condition.axes == {symbol(name)}:
            raise RefusalError(f"The result would run only where {printable(condition.text)}, so nothing was written.")


def _fixed_again(draft: Draft, name: str, inputs: Mapping[str, int]) -> tuple[dict[str, int], int]:
    """Gives all the inputs that have the batch, and its size. One that is dynamic in name only is fixed again."""
    declarations = _fed_inputs(draft)
    sizes = {_size(declarations[each], position) for each, position in inputs.items()}
    labels, numbers = (
        {name, *(size for size in sizes if isinstance(size, str))},
        {size for size in sizes if isinstance(size, int)},
    )
    if len(numbers) > 1:
        raise RefusalError(
            f"The axes that would be {quoted(name)} differ in size: {listed([*map(str, sorted(numbers))], 'and')}."
        )
    found = dict(inputs)
    for each, declaration in declarations.items():
        for position, axis in enumerate(declared_axes(declaration)):
            if axis.dim_param in labels and found.setdefault(each, position) != position:
                raise RefusalError(f"{quoted(each)} would have {quoted(name)} on two axes, and so mix its samples.")
    samples = numbers.pop() if numbers else _baked_size(draft, found)
    set_input_sizes(
        draft, dict.fromkeys([*labels, *(f"{each}.shape[{axis}]" for each, axis in found.items())], samples)
    )
    return found, samples


def _baked_size(draft: Draft, inputs: Mapping[str, int]) -> int:
    """Gives the size of the example that a model was traced with, as far as its conditions tell it."""
    analysis = draft.analyse()
    name, position = next(iter(inputs.items()))
    value = analysis.find_value(name)
    axis: Dim = (analysis.type_of(value).shape or ())[position] if value else None
    allowed = conditions_of(analysis).everywhere.allowed.get(axis) if isinstance(axis, Expr) else None
    return max(allowed.least, 1) if allowed else 1


def _free_extents(draft: Draft, axes: Mapping[str, Mapping[str, int]]) -> None:
    declarations, sizes = _fed_inputs(draft), {}
    for name, inputs in axes.items():
        found = {_size(declarations[each], position) for each, position in inputs.items()}
        size = found.pop()
        if found or not isinstance(size, int):
            raise RefusalError(f"The axes that would be {quoted(name)} must all be fixed, and at the same size.")
        if size == 1:
            raise RefusalError(
                f"{quoted(name)} has size 1, so it cannot be told from the model's other axes of size 1. That is "
                "possible only for a batch: if it is one, give it a name that says so."
            )
        sizes[name] = size
    mended = free_extents(draft, axes, sizes)
    prune(draft.model.graph)
    for name, inputs in axes.items():
        draft.freed_axes.append(FreedAxis(name, sizes[name], inputs, None))
        draft.changes.append(f"Made {_show_axis(name, inputs)} dynamic. It was {sizes[name]}.")
    _report_mended(draft, mended, 0)
    conditions = conditions_of(draft.analyse())
    _refuse_if_pinned(draft, sizes, conditions)
    symbols = set(map(symbol, axes))
    if needs := [printable(each.text) for each in conditions.stated if each.axes & symbols]:
        draft.notes.append(f"The model needs {listed(needs, 'and')}.")
    draft.notes.append(
        "A number that the exporter computed from the old sizes, such as a padding, looks like any other. "
        "Compare the result with your framework's at another size."
    )


def _refuse_if_pinned(draft: Draft, sizes: Mapping[str, int], conditions: ModelConditions) -> None:
    """Refuses axes that can be neither halved nor doubled, since a weight or a constant then fixes one of them."""
    needs = conditions.everywhere.essential_needs()

    def broken_by(resize: Callable[[int], int]) -> Need | None:
        at_trial = partial(substitute, sizes={symbol(name): resize(size) for name, size in sizes.items()})
        return next((need for need in needs if frozenset() in changed(need.clause, at_trial)), None)

    # A size of 1 would fit by broadcasting.
    halved = broken_by(lambda size: size // 2 if size > 3 else size + 1)
    if halved and (need := broken_by(lambda size: 2 * size)):
        node = draft.model.graph.node[need.top_node.graph.nodes.index(need.top_node)]
        opening = f"Cannot follow {listed([*map(quoted, sizes)], 'and')} through"
        raise refusal_at(node, opening, f"it needs {show_clause(need.clause)}")


def _show_axis(name: str, inputs: Mapping[str, int]) -> str:
    if len(set(inputs.values())) == 1:
        opening, places = f"axis {min(inputs.values())} of ", list(map(quoted, inputs))
    else:
        opening, places = "", [f"axis {position} of {quoted(each)}" for each, position in inputs.items()]
    if len(places) > _MOST_INPUTS_LISTED:
        places[_MOST_INPUTS_LISTED - 1 :] = [f"{len(places) - _MOST_INPUTS_LISTED + 1} more"]
    return f"{quoted(name)} ({opening}{listed(places, 'and')})"


def _report_mended(draft: Draft, operators: Sequence[str], folded: int) -> None:
    if operators:
        counts = [f"{count} {printable(name)}" for name, count in Counter(operators).most_common()]
        draft.changes.append(
            f"Mended the sizes or constants of {counted(len(operators), 'node')}: {listed(counts, 'and')}."
        )
    if folded > 0:
        draft.changes.append(f"Folded away {counted(folded, 'node')} of arithmetic on the fixed shapes.")
