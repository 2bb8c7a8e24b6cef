"""Casts around a node, so that it computes in another type."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.rewrite.draft import NodeWriter
from opgraph.formats.onnx.rewrite.replacing.rewriter import CannotRewriteError, NodeRewriter
from opgraph.formats.onnx.runtime_schemas import runtime_schemas
from opgraph.formats.onnx.schemas import schema_at
from opgraph.formats.onnx.targets.remedies import Substitution, substitutions
from opgraph.operators.schema import Schema, parameter_at

# For each block that is being written, these are the values that exist in another type, by their name and that type.
_COUNTERPARTS: WeakKeyDictionary[NodeWriter, dict[tuple[str, str], str]] = WeakKeyDictionary()


def substitutions_at(rewriter: NodeRewriter) -> list[Substitution]:
    """Gives those that the node's schema allows."""
    dtypes = [rewriter.type(index).dtype for index in range(len(rewriter.original.input))]
    return [each for each in substitutions(str(rewriter.statement.operation), dtypes) if _cast_inputs(rewriter, each)]


def _schema(rewriter: NodeRewriter) -> Schema | None:
    """An operator of onnxruntime's own has the schema of the newest release."""
    domain, name = rewriter.statement.operation.domain, rewriter.operator
    imports = {**rewriter.statement.graph.root.imports, "": rewriter.opset}
    standard = schema_at(domain, name, imports.get(domain, 0))
    return standard or next(iter(runtime_schemas(domain, name, imports)), None)


def _cast_inputs(rewriter: NodeRewriter, change: Substitution) -> list[int]:
    """Gives the positions of the inputs that have the old type and may have the new one."""
    schema = _schema(rewriter)
    types = [*map(rewriter.type, range(len(rewriter.original.input)))]
    has_container = any(each.container for each in (*types, rewriter.output_type(0)))
    # Before opset 6, Cast is written in another way.
    if schema is None or not schema.inputs or has_container or rewriter.opset < 6:
        return []
    return [
        index
        for index, type_ in enumerate(types)
        if type_.dtype == change.old and ((), change.new) in parameter_at(schema.inputs, index).allowed
    ]


def _cast_outputs(rewriter: NodeRewriter, change: Substitution, inputs: Sequence[int]) -> list[int]:
    """Gives the positions of the outputs whose type follows that of the inputs that are cast."""
    schema = _schema(rewriter)
    assert schema is not None
    variables = {parameter_at(schema.inputs, index).type_variable for index in inputs} - {""}
    found = []
    for index in filter(rewriter.output, range(len(rewriter.original.output))):
        formal, dtype = parameter_at(schema.outputs, index), rewriter.output_type(index).dtype
        if formal.type_variable in variables:
            found.append(index)
        elif len(formal.allowed) > 1 and dtype in (change.old, None):
            raise CannotRewriteError("the type of its result might change")
    return found


def surround_with_casts(rewriter: NodeRewriter, change: Substitution) -> None:
    positions = _cast_inputs(rewriter, change)
    if not positions:
        raise CannotRewriteError(f"it does not take {change.new}")
    known = _COUNTERPARTS.setdefault(rewriter.writer, {})
    for index in positions:
        key = rewriter.input(index), change.new
        if key not in known:
            known[key] = rewriter.cast(rewriter.input(index), change.old, change.new)
        rewriter.set_input(index, known[key])
    outputs = _cast_outputs(rewriter, change, positions)
    for index in outputs:
        rewriter.node.output[index] = rewriter.fresh_name(change.new)
    rewriter.writer.nodes.append(rewriter.node)
    for index in outputs:
        rewriter.writer.add(
            "Cast", rewriter.node.output[index], output=rewriter.output(index), to=BY_DTYPE[change.old].number
        )
        # The next node can do without a cast there and back. Integers need it, since it wraps them.
        if "float" in change.old:
            known[rewriter.output(index), change.new] = rewriter.node.output[index]
    rewriter.is_replaced = True
