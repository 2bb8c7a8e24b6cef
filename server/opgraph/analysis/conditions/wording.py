"""Saying which node needs a condition, and of what."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Node
from opgraph.graph.types import show_shape
from opgraph.text.names import quoted
from opgraph.text.wording import listed

_MOST_OPERANDS = 3


def show_application(analysis: Analysis, node: Node) -> str:
    """Gives words such as `Add of 'x' [batch, seq, 8] and 'table' [1, 512, 8]`."""
    operands = []
    for value in filter(None, analysis.operands(node)):
        type_, name = analysis.type_of(value), quoted(analysis.conventions.value_name(value))
        sizes = [each for each in type_.values or () if not isinstance(each, float)]
        if type_.dtype == "int64" and type_.rank in (0, 1) and sizes:
            operands.append(f"{name} = {show_shape(tuple(sizes)).strip('' if type_.rank else '[]')}")
        else:
            operands.append(f"{name} {show_shape(type_.shape)}")
    return f"{node.operation.name} of {listed(operands[:_MOST_OPERANDS], 'and')}" if operands else node.operation.name
