"""`--dynamic`: making fixed axes of the inputs dynamic."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from opgraph.analysis.conditions.collecting import conditions_of
from opgraph.analysis.inputs import may_be_batch
from opgraph.errors import RefusalError
from opgraph.formats.base.rewriting import DynamicAxis
from opgraph.formats.onnx.rewrite.batching.freeing import free_batch
from opgraph.formats.onnx.rewrite.declarations import declared_axes
from opgraph.formats.onnx.rewrite.defaults import fix_defaults_of_shapes
from opgraph.formats.onnx.rewrite.draft import Draft, FreedAxis
from opgraph.formats.onnx.rewrite.fixing import set_input_sizes
from opgraph.formats.onnx.rewrite.folding import MEASURING, fold_shape_arithmetic
from opgraph.formats.onnx.rewrite.inlining import inline_functions
from opgraph.formats.onnx.rewrite.input_places import declared_sizes, fed_declarations, places_by_name
from opgraph.formats.onnx.rewrite.relabelled import is_relabelled, traced_size
from opgraph.formats.onnx.rewrite.stretching.following import free_extents, refuse_if_pinned
from opgraph.formats.onnx.rewrite.wiring import prune, with_bodies
from opgraph.graph.dimensions import Dim, symbol
from opgraph.text.names import counted, printable, quoted
from opgraph.text.wording import listed

_MOST_INPUTS_LISTED = 4


def free_axes(draft: Draft, axes: Sequence[DynamicAxis]) -> None:
    asked = places_by_name(draft, axes)
    fixed = {name: inputs for name, inputs in asked.items() if not _only_named(draft, name, inputs)}
    if not fixed:
        return
    inline_functions(draft, "each call may have the axis in another place")
    if unused := prune(draft.model.graph):
        draft.changes.append(f"Removed {counted(unused, 'node')} that no output needs.")
    fix_defaults_of_shapes(draft)
    batches = {name: inputs for name, inputs in fixed.items() if _is_batch(name, inputs)}
    extents = {name: inputs for name, inputs in fixed.items() if name not in batches}
    # A batch is followed most surely while the other sizes are numbers. But freeing it folds the arithmetic on those,
    # so where the exporter kept any, they go first.
    measures = any(node.op_type in MEASURING for block in with_bodies(draft.model.graph) for node in block.node)
    if extents and measures:
        _free_extents(draft, extents)
    for name, inputs in batches.items():
        _free_batch(draft, name, inputs)
    if extents and not measures:
        _free_extents(draft, extents)


def _only_named(draft: Draft, name: str, inputs: Mapping[str, int]) -> bool:
    """Gives the name to an axis that is dynamic already, unless the model has an example's size in its place."""
    sizes = declared_sizes(draft, inputs)
    if any(isinstance(size, int) for size in sizes) or is_relabelled(draft, inputs, _is_batch(name, inputs)):
        return False
    _set_axis(draft, inputs, [size for size in sizes if isinstance(size, str)], symbol(name))
    renamed = "" if sizes == {name} else ", and has only been named"
    draft.changes.append(f"The axis {_show_axis(name, inputs)} was dynamic already{renamed}.")
    return True


def _is_batch(name: str, inputs: Mapping[str, int]) -> bool:
    return may_be_batch(name, min(inputs.values()))


def _set_axis(draft: Draft, inputs: Mapping[str, int], labels: Iterable[str], size: Dim) -> None:
    """Gives a size to these axes of the inputs, and to each declared axis that has one of the labels as its name."""
    places = [f"{each}.shape[{position}]" for each, position in inputs.items()]
    set_input_sizes(draft, dict.fromkeys([*labels, *places], size))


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
    sizes = declared_sizes(draft, inputs)
    labels = {name, *(size for size in sizes if isinstance(size, str))}
    numbers = sorted(size for size in sizes if isinstance(size, int))
    if len(numbers) > 1:
        differing = listed([*map(str, numbers)], "and")
        raise RefusalError(f"The axes that would be {quoted(name)} differ in size: {differing}.")
    found = dict(inputs)
    for each, declaration in fed_declarations(draft).items():
        for position, axis in enumerate(declared_axes(declaration)):
            if axis.dim_param in labels and found.setdefault(each, position) != position:
                raise RefusalError(f"{quoted(each)} would have {quoted(name)} on two axes, and so mix its samples.")
    samples = numbers[0] if numbers else traced_size(draft, found)
    _set_axis(draft, found, labels, samples)
    return found, samples


def _free_extents(draft: Draft, axes: Mapping[str, Mapping[str, int]]) -> None:
    sizes = {}
    for name, inputs in axes.items():
        found = declared_sizes(draft, inputs)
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
    refuse_if_pinned(draft, sizes, conditions)
    symbols = set(map(symbol, axes))
    if needs := [printable(each.text) for each in conditions.stated if each.axes & symbols]:
        draft.notes.append(f"The model needs {listed(needs, 'and')}.")
    draft.notes.append(
        "A number that the exporter computed from the old sizes, such as a padding, looks like any other. "
        "Compare the result with your framework's at another size."
    )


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
