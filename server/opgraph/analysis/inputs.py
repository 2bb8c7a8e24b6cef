"""What a model's user must supply."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Kind, Node, Value


def model_inputs(analysis: Analysis) -> list[Value]:
    """In some formats they are nodes."""
    return analysis.derived(_inputs)


def _inputs(analysis: Analysis) -> list[Value]:
    stated = Kind.INPUT
    sources = (node for node in analysis.model.main.statements if node.role or node.kind is stated)
    return [Value(node, 0) for node in sources if node.outputs and node.value_role == "input"]


def is_fed(node: Node) -> bool:
    """Tells whether the graph's user or caller supplies its value. In some formats that is an ordinary node."""
    return not node.inputs and node.value_role in ("input", "placeholder")
