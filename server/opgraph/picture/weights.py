"""Which statements only hold stored data, and so can be written into the boxes of the nodes that use them."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Kind, Node


def is_stored(node: Node) -> bool:
    if node.inputs or node.controls or node.bodies:
        return False
    if node.kind is Kind.WEIGHT or node.role in ("parameter", "constant"):
        return True
    return node.kind is Kind.NODE and any(attribute.name.startswith("value") for attribute in node.operation.attributes)


def stored_behind(analysis: Analysis, node: Node) -> Node | None:
    """The weight that a statement is, or merely passes on. Exporters put such a node before every shared weight."""
    if node.operation.name == "Identity" and len(node.inputs) == 1 and not node.controls:
        value = analysis.operand(node, 0)
        return value.node if value is not None and is_stored(value.node) else None
    return node if is_stored(node) else None
