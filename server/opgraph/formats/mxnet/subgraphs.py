"""How a node binds the variables of its subgraphs. It is always by position: inner names mean nothing."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.mxnet.schemas import registry
from opgraph.formats.mxnet.signatures import signature_of
from opgraph.formats.mxnet.symbols import SymbolGraph
from opgraph.graph.conventions import PlaceholderLink
from opgraph.graph.model import Graph, Node

SLOTS = {"_foreach": ("body",), "_while_loop": ("cond", "func"), "_cond": ("cond", "then", "else")}
FOREACH_LOCATIONS = ("in_data_locs", "in_state_locs", "remain_locs")


def slot_of(operator: str, index: int) -> str:
    slots = SLOTS.get(registry().main_name(operator), ())
    return slots[index] if index < len(slots) else "subgraph"


def variables_of(block: Graph) -> Sequence[Node]:
    assert isinstance(block, SymbolGraph)
    return block.variables


def locations(call: Node, attribute: str) -> tuple[int, ...]:
    return tuple(-1 if each is None else each for each in signature_of(call.operation).attributes.get(attribute, ()))


def arguments_of(call: Node, block: Graph) -> dict[int, int]:
    """Maps each variable's position in the block to the index of the input that it takes. Either may be invalid."""
    name = registry().main_name(call.operation.name)
    if name == "_foreach":
        places = [place for attribute in FOREACH_LOCATIONS for place in locations(call, attribute)]
        return {place: index for index, place in enumerate(places)}
    if name in SLOTS:
        return dict(enumerate(locations(call, f"{block.slot}_input_locs")))
    # Fused operators pass their inputs straight on, unless they have added or reordered some.
    is_plain = name.startswith("_CachedOp") and len(variables_of(block)) == len(call.inputs)
    return {index: index for index in range(len(call.inputs))} if is_plain else {}


def carried_inputs(call: Node) -> list[int | None]:
    """Gives the inputs that a loop's states start from, in the order of the outputs that replace them."""
    if registry().main_name(call.operation.name) == "_foreach":
        first = len(locations(call, "in_data_locs"))
        return list(range(first, first + len(locations(call, "in_state_locs"))))
    inputs = dict(enumerate(locations(call, "func_input_locs")))
    return [inputs.get(place) for place in locations(call, "func_var_locs")]


def links(call: Node, block: Graph) -> list[PlaceholderLink]:
    feedback: dict[int | None, Node] = {}
    if carried := carried_inputs(call):
        feedback = dict(zip(carried[::-1], call.bodies[-1].outputs[::-1], strict=False))
    arguments = arguments_of(call, block)
    return [
        PlaceholderLink(variable, index, feedback.get(index))
        for place, variable in enumerate(variables_of(block))
        if 0 <= (index := arguments.get(place, -1)) < len(call.inputs)
    ]
