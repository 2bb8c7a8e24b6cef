"""Casts around a node, so that it computes in another type."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.rewrite.draft import NodeWriter
from opgraph.formats.onnx.rewrite.replacing.site import CannotRewriteError, Site
from opgraph.formats.onnx.runtime_schemas import runtime_schemas
from opgraph.formats.onnx.schemas import schema_at
from opgraph.formats.onnx.targets.remedies import Substitution, substitutions
from opgraph.operators.schema import Schema, parameter_at

# For each block that is being written, these are the values that exist in another type, by their name and that type.
_COUNTERPARTS: WeakKeyDictionary[NodeWriter, dict[tuple[str, str], str]] = WeakKeyDictionary()


def substitutions_at(site: Site) -> list[Substitution]:
    """Gives those that the node's schema allows."""
    dtypes = [site.type(index).dtype for index in range(len(site.original.input))]
    return [each for each in substitutions(str(site.statement.operation), dtypes) if _cast_inputs(site, each)]


def _schema(site: Site) -> Schema | None:
    """An operator of onnxruntime's own has the schema of the newest release."""
    domain, name = site.statement.operation.domain, site.operator
    imports = {**site.statement.graph.root.imports, "": site.opset}
    standard = schema_at(domain, name, imports.get(domain, 0))
    return standard or next(iter(runtime_schemas(domain, name, imports)), None)


def _cast_inputs(site: Site, change: Substitution) -> list[int]:
    """Gives the positions of the inputs that have the old type and may have the new one."""
    schema = _schema(site)
    types = [*map(site.type, range(len(site.original.input)))]
    has_container = any(each.container for each in (*types, site.output_type(0)))
    # Before opset 6, Cast is written in another way.
    if schema is None or not schema.inputs or has_container or site.opset < 6:
        return []
    return [
        index
        for index, type_ in enumerate(types)
        if type_.dtype == change.old and ((), change.new) in parameter_at(schema.inputs, index).allowed
    ]


def _cast_outputs(site: Site, change: Substitution, inputs: Sequence[int]) -> list[int]:
    """Gives the positions of the outputs whose type follows that of the inputs that are cast."""
    schema = _schema(site)
    assert schema is not None
    variables = {parameter_at(schema.inputs, index).type_variable for index in inputs} - {""}
    found = []
    for index in filter(site.output, range(len(site.original.output))):
        formal, dtype = parameter_at(schema.outputs, index), site.output_type(index).dtype
        if formal.type_variable in variables:
            found.append(index)
        elif len(formal.allowed) > 1 and dtype in (change.old, None):
            raise CannotRewriteError("the type of its result might change")
    return found


def surround_with_casts(site: Site, change: Substitution) -> None:
    positions = _cast_inputs(site, change)
    if not positions:
        raise CannotRewriteError(f"it does not take {change.new}")
    known = _COUNTERPARTS.setdefault(site.writer, {})
    for index in positions:
        key = site.input(index), change.new
        if key not in known:
            known[key] = site.cast(site.input(index), change.old, change.new)
        site.set_input(index, known[key])
    outputs = _cast_outputs(site, change, positions)
    for index in outputs:
        site.node.output[index] = site.fresh_name(change.new)
    site.writer.nodes.append(site.node)
    for index in outputs:
        site.writer.add("Cast", site.node.output[index], output=site.output(index), to=BY_DTYPE[change.old].number)
        # The next node can do without a cast there and back. Integers need it, since it wraps them.
        if "float" in change.old:
            known[site.output(index), change.new] = site.node.output[index]
    site.is_replaced = True
