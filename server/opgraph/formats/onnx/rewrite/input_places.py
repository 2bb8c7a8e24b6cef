"""Finding the inputs, and the positions in them, that `--dynamic` names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from onnx import ValueInfoProto

from opgraph.errors import RefusalError
from opgraph.formats.base.rewriting import DynamicAxis
from opgraph.formats.onnx.rewrite.declarations import declared_axes, declared_size
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.text.names import counted, quoted
from opgraph.text.wording import suggestion


def places_by_name(draft: Draft, axes: Sequence[DynamicAxis]) -> dict[str, dict[str, int]]:
    """Gives, for each new name of an axis, its position in each input that is to have it."""
    by_name: dict[str, dict[str, int]] = {}
    for axis in axes:
        places = by_name.setdefault(axis.name, {})
        for name, position in _positions(draft, axis).items():
            if places.setdefault(name, position) != position:
                raise RefusalError(
                    f"{quoted(axis.name)} is given to two axes of {quoted(name)}. Give each its own name."
                )
    for (name, position), count in Counter(place for inputs in by_name.values() for place in inputs.items()).items():
        if count > 1:
            raise RefusalError(f"Axis {position} of {quoted(name)} is given two names.")
    return by_name


def fed_declarations(draft: Draft) -> dict[str, ValueInfoProto]:
    """Gives the inputs that have no default, by their names."""
    graph = draft.model.graph
    weights = {tensor.name for tensor in graph.initializer}
    return {each.name: each for each in graph.input if each.name not in weights}


def declared_sizes(draft: Draft, places: Mapping[str, int]) -> set[int | str | None]:
    inputs = fed_declarations(draft)
    return {declared_size(declared_axes(inputs[name])[position]) for name, position in places.items()}


def _positions(draft: Draft, axis: DynamicAxis) -> dict[str, int]:
    shapes = {name: list(map(declared_size, declared_axes(each))) for name, each in fed_declarations(draft).items()}
    name = next(iter(shapes), None) if axis.input is None else axis.input
    if name is None:
        raise RefusalError("The model has no inputs.")
    if name not in shapes:
        raise RefusalError(f"The model has no input named {quoted(name)}.{suggestion(name, shapes)}")
    rank = len(shapes[name])
    if not -rank <= axis.axis < rank:
        raise RefusalError(f"{quoted(name)} declares {counted(rank, 'dimension')}, so it has no axis {axis.axis}.")
    if axis.input is not None:
        return {name: axis.axis % rank}
    return {other: 0 for other, shape in shapes.items() if shape[:1] == shapes[name][:1]}
