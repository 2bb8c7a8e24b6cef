"""Statements that compute nothing: inputs, and stored data, which can be written into the boxes of its users."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Kind, Node


def is_stored(node: Node) -> bool:
    """Tells whether it is drawn as stored data: it reads nothing, and is a weight or has its value in an attribute."""
    if node.inputs or node.controls or node.bodies:
        return False
    if node.is_weight:
        return True
    return node.kind is Kind.NODE and any(attribute.name.startswith("value") for attribute in node.operation.attributes)


def stored_behind(analysis: Analysis, node: Node) -> Node | None:
    """Gives the weight that a statement is, or merely passes on, as exporters do with every shared weight."""
    if node.operation.name == "Identity" and len(node.inputs) == 1 and not node.controls:
        value = analysis.operand(node, 0)
        return value.node if value is not None and is_stored(value.node) else None
    return node if is_stored(node) else None
