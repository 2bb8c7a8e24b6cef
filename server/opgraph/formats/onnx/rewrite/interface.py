"""`--add-output VALUE` and `--rename OLD=NEW`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from onnx import TypeProto

from opgraph.analysis.analysis import Analysis
from opgraph.errors import RefusalError
from opgraph.formats.onnx.edit.common import stated_type
from opgraph.formats.onnx.edit.messages import type_fields
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.rewrite.wiring import all_blocks, names_defined, rename_values, with_bodies
from opgraph.formats.onnx.roundtrip.literals import type_text
from opgraph.formats.onnx.roundtrip.traversal import Block
from opgraph.graph.model import Value
from opgraph.text.names import counted, quoted
from opgraph.text.wording import listed, suggestion

_MOST_LISTED = 4
_WHERE_NAMES_ARE = " `opgraph dump` lists the names."


def add_outputs(draft: Draft, analysis: Analysis, names: Sequence[str]) -> list[str]:
    """Gives the values that it added. A node's name means its first result. `analysis` is of the draft as it stands."""
    graph, added = draft.model.graph, []
    for value in dict.fromkeys(_top_level_value(draft, analysis, name) for name in names):
        name, type_ = value.node.outputs[value.port], stated_type(analysis, value)
        if any(output.name == name for output in graph.output):
            draft.notes.append(f"{quoted(name)} is an output already.")
            continue
        output = graph.output.add(name=name)
        added.append(name)
        if type_.dtype:
            output.type.CopyFrom(TypeProto(**type_fields(type_)))
        if not type_.dtype or (type_.shape is None and not type_.container):
            unknown = "rank" if type_.dtype else "type"
            draft.notes.append(f"The {unknown} of {quoted(name)} is unknown, and onnx's checker asks for an output's.")
    return added


def report_added(draft: Draft, names: Sequence[str]) -> None:
    """It comes after the other changes, which may give the new outputs other shapes."""
    if names:
        types = {output.name: type_text(output.type) for output in draft.model.graph.output}
        shown = [f"{quoted(name)} ({types.get(name) or 'no type'})" for name in names]
        draft.changes.append(f"Added the {'outputs' if len(names) > 1 else 'output'} {_few(shown)}.")


def _top_level_value(draft: Draft, analysis: Analysis, name: str) -> Value:
    if (value := analysis.find_value(name)) is not None:
        return value
    if any(name in names_defined(block) for block in all_blocks(draft.model)):
        raise RefusalError(f"{quoted(name)} is inside a body or a function, so it cannot be an output of the model.")
    advice = suggestion(name, names_defined(draft.model.graph)) or _WHERE_NAMES_ARE
    raise RefusalError(f"No value is named {quoted(name)}.{advice}")


def check_renames(draft: Draft, names: Mapping[str, str]) -> None:
    """Refuses names that mean nothing or would clash. All are changed at once, so two may be exchanged."""
    if not names:
        return
    if draft.model.training_info:
        raise RefusalError("The model has training graphs, which refer to its values by name, so none can be renamed.")
    defined = set[str]().union(*map(names_defined, all_blocks(draft.model))) - {""}
    for old, new in names.items():
        if old not in defined:
            raise RefusalError(f"No value is named {quoted(old)}.{suggestion(old, defined) or _WHERE_NAMES_ARE}")
        if not new or new.encode(errors="replace").decode() != new:
            raise RefusalError(f"The new name of {quoted(old)} must be UTF-8 text, and not empty.")
    for root, own in _renames_by_root(draft, names):
        taken = set[str]().union(*map(_names_in, with_bodies(root))) - own.keys()
        for old, new in own.items():
            if new in taken:
                raise RefusalError(f"{quoted(old)} cannot be renamed to {quoted(new)}, since that name is taken.")
            taken.add(new)


def rename(draft: Draft, names: Mapping[str, str]) -> None:
    if not names:
        return
    defined = set[str]().union(*map(names_defined, all_blocks(draft.model)))
    if gone := [old for old in names if old not in defined]:
        raise RefusalError(f"{quoted(gone[0])} cannot be renamed, since the other changes remove it.")
    # The other changes may have added names.
    check_renames(draft, names)
    for root, own in _renames_by_root(draft, names):
        _rename_in(root, own)
    draft.changes.append(f"Renamed {_few([f'{quoted(old)} to {quoted(new)}' for old, new in names.items()])}.")


def _renames_by_root(draft: Draft, names: Mapping[str, str]) -> list[tuple[Block, dict[str, str]]]:
    """A name means a value of the graph or its bodies. Only if there is none, it means those of the functions."""
    in_graph = set[str]().union(*map(names_defined, with_bodies(draft.model.graph)))
    found: list[tuple[Block, dict[str, str]]] = [
        (draft.model.graph, {old: new for old, new in names.items() if old in in_graph})
    ]
    for function in draft.model.functions:
        own = set[str]().union(*map(names_defined, with_bodies(function))) - in_graph
        found.append((function, {old: new for old, new in names.items() if old in own}))
    return found


def _rename_in(root: Block, names: Mapping[str, str]) -> None:
    blocks = with_bodies(root)
    outermost = names_defined(root)
    # Each block renames what it defines. A body's value that has the name of one of the root's is another, and stays.
    plans = [
        {old: new for old, new in names.items() if old in own and (block is root or old not in outermost)}
        for block, own in zip(blocks, map(names_defined, blocks), strict=True)
    ]
    # Passing through names that nothing has lets two be exchanged between a body and the graph around it.
    for block, plan in zip(blocks, plans, strict=True):
        if plan:
            rename_values(block, {old: f"\0{old}" for old in plan})
    for block, plan in zip(blocks, plans, strict=True):
        if plan:
            rename_values(block, {f"\0{old}": new for old, new in plan.items()})
    for node in (node for block in blocks for node in block.node):
        for sharding in (each for device in node.device_configurations for each in device.sharding_spec):
            sharding.tensor_name = names.get(sharding.tensor_name, sharding.tensor_name)


def _names_in(block: Block) -> set[str]:
    """A name that is only read or declared is taken too, since the renamed value would be mistaken for it."""
    read = (name for node in block.node for name in node.input)
    outputs = (each if isinstance(each, str) else each.name for each in block.output)
    return {*names_defined(block), *read, *outputs, *(each.name for each in block.value_info)}


def _few(items: Sequence[str]) -> str:
    if len(items) > _MOST_LISTED + 1:
        items = [*items[:_MOST_LISTED], counted(len(items) - _MOST_LISTED, "other")]
    return listed(items, "and")
