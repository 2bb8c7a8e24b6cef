"""The hovers of an operator, a node, an attribute and a graph."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import model_inputs
from opgraph.analysis.type_names import type_names
from opgraph.formats.registry import docs_of
from opgraph.graph.model import Graph, Node, Value
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import TensorType
from opgraph.ide.hover.conditions import node_conditions
from opgraph.ide.hover.costs import cost_lines
from opgraph.ide.hover.images import image_lines
from opgraph.ide.hover.phrases import MOST_LISTED, mention, order_phrase, provenance, show_values, typed_name, with_more
from opgraph.ide.hover.targets import target_blocks
from opgraph.ide.labels import attribute_label, marked_name
from opgraph.ide.markup import Block, Bullets, CodeBlock, InlineCode, Line, Link, Paragraph, listed
from opgraph.inference.results import FrameResults
from opgraph.operators.schema import AttributeSpec, Parameter, Schema
from opgraph.text.names import counted

_MOST_OPERANDS = 12
_MOST_VISITS = 100
_MOST_TABLES = 3
_WIDEST_SIGNATURE = 80


def operator_blocks(analysis: Analysis, node: Node) -> list[Block]:
    schema = docs_of(analysis).schema(node.operation, node.graph)
    if schema is None:
        callee = next(iter(analysis.conventions.callees(node.operation)), None)
        schema = Schema(str(node.operation)) if callee is None else _graph_schema(analysis, callee)
    blocks: list[Block] = [CodeBlock(_signature_lines(analysis, node.operation, schema))]
    if schema.summary:
        blocks.append(Paragraph([" ".join(schema.summary.split())]))
    blocks += _application(analysis, node, schema)
    blocks += target_blocks(analysis, node.operation)
    if source := node.source:
        blocks += provenance(analysis, [source])
    reference: list[Line] = [[schema.release[0].upper() + schema.release[1:]]] if schema.release else []
    reference += [[Link("Documentation", schema.url)]] if schema.url else []
    return [*blocks, Paragraph(listed(reference, " · "))]


def node_blocks(analysis: Analysis, node: Node) -> list[Block]:
    schema = docs_of(analysis).schema(node.operation, node.graph) or Schema("")
    return [
        Paragraph(["Node ", *mention(analysis, node), f"{order_phrase(analysis, node)}."]),
        *_application(analysis, node, schema),
        *provenance(analysis, node.notes, node.module),
    ]


def _signature_lines(analysis: Analysis, operation: Operation, schema: Schema) -> list[str]:
    if not (schema.inputs or schema.outputs):
        return [schema.name]
    inputs, outputs = (", ".join(map(marked_name, side)) for side in (schema.inputs, schema.outputs))
    lines = [f"{schema.name}({inputs}) -> {outputs or '()'}"]
    for name, spec in schema.attributes.items():
        default = _with_type_name(spec.shown_default, type_names(analysis).numbering(operation, name))
        attribute = attribute_label(name, spec._replace(shown_default=default))
        if len(lines) > 1 and len(lines[-1]) + len(attribute) < _WIDEST_SIGNATURE:
            lines[-1] += f", {attribute}"
        else:
            lines.append(f"  {attribute}")
    return lines


def _application(analysis: Analysis, node: Node, schema: Schema) -> list[Block]:
    """This node's operands and results. In a block whose calls give them different types, for each call."""
    visits = analysis.visits(node.graph)[:_MOST_VISITS] if node.graph.is_block else []
    tables: dict[tuple[str, ...], Node] = {}
    for visit in visits:
        tables.setdefault(_table(analysis, node, schema, visit.frame), visit.call)
    blocks: list[Block] = []
    if len(tables) > 1:
        for table, call in list(tables.items())[:_MOST_TABLES]:
            blocks += [Paragraph(["In ", *mention(analysis, call), ":"]), CodeBlock(table)]
        if len(tables) > _MOST_TABLES:
            blocks.append(Paragraph(["Other calls give other types."]))
    elif table := _table(analysis, node, schema, None):
        blocks.append(CodeBlock(table))
    images = [line for value in analysis.results(node)[:1] for line in image_lines(analysis, value)]
    facts = [*_numbered_types(analysis, node.operation), *cost_lines(analysis, node), *node_conditions(analysis, node)]
    return [*blocks, Bullets([*facts, *images])]


def _numbered_types(analysis: Analysis, operation: Operation) -> Iterator[Line]:
    for name, dtype in type_names(analysis).numbers_of(operation).items():
        yield [InlineCode(f"{name} = {operation.by_name[name].value}"), " is ", InlineCode(dtype)]


def _with_type_name(shown: str, numbering: Mapping[Hashable, str]) -> str:
    """Gives "7 (int64)" for the text of a type's number, and any other text as it is."""
    for number, dtype in numbering.items():
        if str(number) == shown != dtype:
            return f"{shown} ({dtype})"
    return shown


def _table(analysis: Analysis, node: Node, schema: Schema, frame: FrameResults | None) -> tuple[str, ...]:
    rows = []
    for index, name in enumerate(node.inputs[:_MOST_OPERANDS]):
        if (value := analysis.operand(node, index)) is not None:
            type_ = analysis.type_of(value) if frame is None else frame.input_type(node, index)
            name = _row(analysis, value, type_) if type_ else ""
        if name:
            rows.append(("in ", _parameter_name(schema.inputs, index), name))
    if len(node.inputs) > _MOST_OPERANDS:
        rows.append(("in ", "", f"and {len(node.inputs) - _MOST_OPERANDS:,} more"))
    results = analysis.results(node)
    for value in results[:MOST_LISTED]:
        shown = _row(analysis, value, analysis.type_of(value, frame))
        rows.append(("out", _parameter_name(schema.outputs, value.port), shown))
    if len(results) > MOST_LISTED:
        rows.append(("out", "", f"and {len(results) - MOST_LISTED:,} more"))
    width = max((len(parameter) for _, parameter, _ in rows), default=0)
    return tuple("  ".join(filter(None, (side, parameter.ljust(width), shown))) for side, parameter, shown in rows)


def _parameter_name(parameters: Sequence[Parameter], index: int) -> str:
    """Past a variadic parameter that is not the last, which one is meant cannot be told."""
    if any(parameter.variadic for parameter in parameters[:-1][: index + 1]):
        return ""
    if index < len(parameters):
        return parameters[index].name
    return parameters[-1].name if parameters and parameters[-1].variadic else ""


def _row(analysis: Analysis, value: Value, type_: TensorType) -> str:
    name, values = typed_name(analysis, value, type_), show_values(type_)
    return f"{name} = {values}" if values else name


def attribute_blocks(analysis: Analysis, node: Node, name: str) -> list[Block]:
    schema = docs_of(analysis).schema(node.operation, node.graph)
    attribute = node.operation.by_name.get(name)
    spec = schema.attributes.get(name) if schema else None
    if spec is None:
        if attribute is None:
            return []
        spec = AttributeSpec(attribute.kind)
    blocks: list[Block] = [CodeBlock([attribute_label(name, AttributeSpec(spec.kind, required=True))])]
    numbering = type_names(analysis).numbering(node.operation, name)
    shown_default = _with_type_name(spec.shown_default, numbering)
    default: Line = [", by default ", InlineCode(shown_default)] if shown_default else []
    blocks.append(Paragraph(["Attribute of ", InlineCode(str(node.operation)), *default, "."]))
    blocks.append(Paragraph([" ".join(spec.description.split())]))
    if attribute is not None and attribute.reference:
        blocks.append(Bullets(_supplied(analysis, node.graph.root, attribute.reference, numbering)))
    elif attribute is not None and isinstance(attribute.value, TensorType):
        blocks.append(Paragraph(["Here: ", InlineCode(_show_attribute(analysis, attribute))]))
    elif attribute is not None and attribute.value in numbering:
        blocks.append(Paragraph(["Here: ", InlineCode(numbering[attribute.value])]))
    return blocks


def _supplied(analysis: Analysis, function: Graph, name: str, numbering: Mapping[Hashable, str]) -> list[Line]:
    calls = analysis.index.calls.get(function, [])

    def lines() -> Iterator[Line]:
        for call in calls[:MOST_LISTED]:
            given = call.operation.by_name.get(name) or function.parameters.get(name)
            yield [
                "In ",
                *mention(analysis, call),
                ": ",
                InlineCode(_with_type_name(_show_attribute(analysis, given), numbering)) if given else "omitted",
            ]

    return with_more(list(lines()), len(calls))


def _show_attribute(analysis: Analysis, attribute: Attribute) -> str:
    value = attribute.value
    if attribute.reference:
        return f"@{attribute.reference}"
    if isinstance(value, TensorType):
        return " = ".join(filter(None, (analysis.notation.show_type(value), show_values(value))))
    if isinstance(value, float):
        return f"{value:.7g}"
    return str(list(value) if isinstance(value, tuple) else value)


def graph_blocks(analysis: Analysis, graph: Graph) -> list[Block]:
    kind = "Graph"
    if graph.is_block:
        kind = "Body" if graph.owner else "Function"
    introduction: Line = [f"{kind} ", InlineCode(graph.qualified_name), f", with {counted(len(graph.nodes), 'node')}."]
    inputs = [Value(node, 0) for node in graph.inputs if node.outputs] if graph.is_block else model_inputs(analysis)
    outputs = [value for node in graph.outputs if (value := analysis.operand(node, 0))]
    rows = []
    for side, values in (("in ", inputs), ("out", outputs)):
        rows += [f"{side}  {typed_name(analysis, value)}" for value in values[:MOST_LISTED]]
        if len(values) > MOST_LISTED:
            rows.append(f"{side}  and {len(values) - MOST_LISTED:,} more")
    blocks: list[Block] = [Paragraph(introduction), *([CodeBlock(rows)] if rows else [])]
    if calls := analysis.index.calls.get(graph):
        callers = with_more([mention(analysis, call) for call in calls[:MOST_LISTED]], len(calls))
        blocks.append(Paragraph(["Called by ", *listed(callers), "."]))
    return [*blocks, *provenance(analysis, graph.notes)]


def _graph_schema(analysis: Analysis, function: Graph) -> Schema:
    inputs = [Parameter(analysis.conventions.node_name(node)) for node in function.inputs]
    outputs = [Parameter(name) for node in function.outputs for name in node.inputs]
    attributes = {
        name: AttributeSpec("", required=True, shown_default=_show_attribute(analysis, given) if given else "")
        for name, given in function.parameters.items()
    }
    return Schema(function.qualified_name, inputs, outputs, attributes)
