"""A model's nodes, values and bindings as plain data, as `schemas/dump.schema.json` describes it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.bindings import all_bindings
from opgraph.analysis.order import compute_order
from opgraph.analysis.receptive_field import receptive_fields
from opgraph.analysis.resolution import input_size, output_size
from opgraph.analysis.type_names import type_names
from opgraph.graph.dimensions import dim_json
from opgraph.graph.model import Graph, Node, Value
from opgraph.graph.types import Shape


def describe(analysis: Analysis, chosen: Collection[Node] | None = None) -> dict[str, Any]:
    """Given some statements, it describes only them and the values that they read and give."""
    conventions = analysis.conventions
    return {
        "format": analysis.format_name,
        "graphs": list(_graphs(analysis, chosen)),
        "bindings": [
            {
                "call": conventions.node_id(binding.call),
                "block": binding.block.name,
                "placeholder": conventions.value_id(Value(binding.placeholder, 0)),
                "argument": analysis.input_id(binding.call, binding.position),
            }
            for binding in all_bindings(analysis, chosen)
            if binding.position is not None and binding.placeholder.outputs
        ],
    }


def operator_nodes(graph: Graph) -> list[Node]:
    """In some formats an input or a weight is a node, with an operator of its own."""
    return [node for node in graph.statements if node.operation.name]


def _graphs(analysis: Analysis, chosen: Collection[Node] | None) -> Iterator[dict[str, Any]]:
    read = {value for node in chosen or () for value in analysis.operands(node)}
    for graph in analysis.model.graphs():
        nodes, values = operator_nodes(graph), list(analysis.values(graph))
        if chosen is not None:
            nodes = [node for node in nodes if node in chosen]
            values = [value for value in values if value.node in chosen or value in read]
        if nodes or values or chosen is None or not graph.is_block:
            yield _graph(analysis, graph, nodes, values)


def _graph(analysis: Analysis, graph: Graph, nodes: Iterable[Node], values: Iterable[Value]) -> dict[str, Any]:
    return {
        "name": graph.name,
        "nodes": [_node(analysis, node) for node in nodes],
        "values": [describe_value(analysis, value) for value in values],
    }


def _node(analysis: Analysis, node: Node) -> dict[str, Any]:
    conventions = analysis.conventions
    field = receptive_fields(analysis).get(node)
    outputs = {value.port: conventions.value_id(value) for value in analysis.results(node)}
    return {
        "id": conventions.node_id(node),
        "op": node.operation.name,
        "domain": node.operation.domain,
        "type_attributes": type_names(analysis).of(node.operation),
        "inputs": [analysis.input_id(node, index) for index in range(len(node.inputs))],
        "outputs": [outputs.get(port, "") for port in range(max(outputs, default=-1) + 1)],
        "controls": analysis.control_ids(node),
        "order": compute_order(analysis, node),
        "input_size": _shape(input_size(analysis, node)),
        "output_size": _shape(output_size(analysis, node)),
        "receptive_field": field and {key: list(pair) for key, pair in field._asdict().items()},
    }


def describe_value(analysis: Analysis, value: Value) -> dict[str, Any]:
    type_, declared = analysis.type_of(value), analysis.declared_type(value)
    # A sequence or a map has no shape of its own.
    is_tensor = not any(wrapper.startswith(("seq", "map")) for wrapper in type_.container)
    return {
        "id": analysis.conventions.value_id(value),
        "name": analysis.conventions.value_name(value),
        "kind": value.node.value_role,
        "type": analysis.notation.show_type(type_),
        "dtype": type_.dtype if is_tensor else None,
        "shape": _shape(type_.shape) if is_tensor else None,
        "declared_shape": declared and _shape(declared.shape),
        "dynamic_axes": analysis.notation.dynamic_axes(type_),
    }


def _shape(shape: Shape | None) -> list[int | str | None] | None:
    return None if shape is None else [dim_json(dim) for dim in shape]
