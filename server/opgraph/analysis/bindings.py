"""Which outer argument each placeholder of a block is bound to, at every depth."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Graph, Node, Value


class Binding(NamedTuple):
    call: Node
    block: Graph
    placeholder: Node
    position: int | None
    """The argument's place among the call's inputs; None if the call supplies the value itself, or omits it."""
    argument: Value | None
    """None also where the call names something undefined."""
    feedback: Node | None
    """In a loop, the OUTPUT whose value the placeholder takes from the second turn on."""


def bindings_of_call(analysis: Analysis, call: Node, block: Graph) -> list[Binding]:
    bindings = []
    for placeholder, index, feedback in analysis.conventions.links(call, block):
        given = index if index is not None and index < len(call.inputs) and call.inputs[index] else None
        argument = None if given is None else analysis.operand(call, given)
        bindings.append(Binding(call, block, placeholder, given, argument, feedback))
    return bindings


def bindings_of_block(analysis: Analysis, block: Graph) -> list[Binding]:
    calls = analysis.index.calls.get(block, ())
    return [binding for call in calls for binding in bindings_of_call(analysis, call, block)]


def bindings_of_placeholder(analysis: Analysis, placeholder: Node) -> list[Binding]:
    """Gives one binding for each call of the placeholder's block."""
    return [binding for binding in bindings_of_block(analysis, placeholder.graph) if binding.placeholder is placeholder]


def all_bindings(analysis: Analysis, chosen: Collection[Node] | None = None) -> list[Binding]:
    """Given some statements, it gives only the bindings whose call or placeholder is among them."""
    return [
        binding
        for block in analysis.model.graphs()
        for binding in bindings_of_block(analysis, block)
        if chosen is None or binding.call in chosen or binding.placeholder in chosen
    ]
