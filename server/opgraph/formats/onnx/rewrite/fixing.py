"""`--axis NAME=N`: giving dynamic axes their sizes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from onnx import NodeProto, ValueInfoProto

from opgraph.analysis.inputs import dynamic_axes, why_no_axis
from opgraph.errors import RefusalError
from opgraph.formats.onnx.rewrite.declarations import declarations_in, declare_known_sizes, declared_axes, set_size
from opgraph.formats.onnx.rewrite.defaults import fix_defaults_of_shapes
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.rewrite.folding import MEASURING, fold_shape_arithmetic
from opgraph.formats.onnx.rewrite.inlining import inline_functions
from opgraph.formats.onnx.rewrite.wiring import with_bodies
from opgraph.formats.onnx.roundtrip.traversal import messages_in
from opgraph.graph.dimensions import Dim
from opgraph.text.names import counted, printable, quoted
from opgraph.text.wording import listed

_MOST_LISTED = 5


def fix_axes(draft: Draft, sizes: Mapping[str, int]) -> None:
    """An axis without a name is known as `x.shape[0]`."""
    axes = dynamic_axes(draft.analyse())
    for name in sizes:
        if name not in axes:
            raise RefusalError(why_no_axis(name, axes))
    inside = (message for function in draft.model.functions for message in messages_in(function))
    if any(isinstance(message, NodeProto) and message.op_type in MEASURING for message in inside):
        inline_functions(draft, "their arithmetic on shapes may differ between calls")
    set_input_sizes(draft, sizes)
    fix_defaults_of_shapes(draft)
    folded = fold_shape_arithmetic(draft)
    declare_known_sizes(draft)

    fixed = listed([f"{printable(name)} = {size}" for name, size in sizes.items()], "and")
    saving = f", and folded away {counted(folded, 'node')}" if folded > 0 else ""
    draft.changes.append(f"Fixed {fixed}{saving}.")
    graph = draft.model.graph
    if inputs := _dynamic_among(graph.input):
        draft.notes.append(f"These inputs still have a dynamic axis: {inputs}.")
    elif outputs := _dynamic_among(graph.output):
        draft.notes.append(
            f"A size of these outputs depends on the data or is unknown, so it stays dynamic: {outputs}."
        )


def set_input_sizes(draft: Draft, sizes: Mapping[str, Dim]) -> None:
    """Changes only declarations: those of the inputs, and all others that have the axes' names."""
    for declaration in draft.model.graph.input:
        for position, axis in enumerate(declared_axes(declaration)):
            if (size := sizes.get(f"{declaration.name}.shape[{position}]")) is not None:
                set_size(axis, size)
    # In a function, the same name may mean another axis.
    for block in with_bodies(draft.model.graph):
        for axis in (axis for declaration in declarations_in(block) for axis in declared_axes(declaration)):
            if axis.dim_param in sizes:
                set_size(axis, sizes[axis.dim_param])


def _dynamic_among(declarations: Iterable[ValueInfoProto]) -> str:
    names = [
        quoted(each.name)
        for each in declarations
        if not all(axis.HasField("dim_value") and axis.dim_value >= 0 for axis in declared_axes(each))
    ]
    return ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
