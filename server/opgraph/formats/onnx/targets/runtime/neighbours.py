"""Looks at the nodes around a node, as onnxruntime's optimiser does."""

from __future__ import annotations

from opgraph.graph.model import Kind, Node
from opgraph.graph.scope import Scope


def operator_of(node: Node | None) -> str:
    """Gives a node's operator with its domain. It is empty for any other statement."""
    return str(node.operation) if node is not None and node.kind is Kind.NODE else ""


def is_stored(node: Node | None) -> bool:
    """Tells whether a statement is a weight or a Constant, which onnxruntime makes a weight."""
    return node is not None and (node.is_weight or operator_of(node) == "Constant")


def producer(scope: Scope, node: Node, index: int) -> Node | None:
    """Gives the statement of the same graph that defines an input."""
    return scope.local_producer(node.inputs[index], node) if index < len(node.inputs) else None


def readers(scope: Scope, node: Node) -> list[Node]:
    """Gives the nodes and graph outputs that read a node's results, once for each mention."""
    return [user for name in node.outputs if name for user in scope.users.get(name, ())]


def sole_reader(scope: Scope, node: Node) -> Node | None:
    found = readers(scope, node)
    return found[0] if len(found) == 1 else None
