"""The conditions on sizes, as the hovers of an input and of a node show them."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.conditions.clauses import required_clauses
from opgraph.graph.dimensions import symbols_of
from opgraph.graph.model import Node, Value
from opgraph.ide.hover.phrases import MOST_LISTED, mention, with_more
from opgraph.ide.markup import InlineCode, Line


def input_conditions(analysis: Analysis, value: Value) -> list[Line]:
    """Lists the conditions on the axes of a model's input, each with the node that needs it."""
    if value.node.graph is not analysis.model.main or value.node.value_role != "input" or not analysis.complete:
        return []
    axes = {axis for size in analysis.type_of(value).shape or () for axis in symbols_of(size)}
    if not axes:
        return []
    # This brings NumPy, which most hovers do without.
    from opgraph.analysis.conditions.collecting import conditions_of

    found = conditions_of(analysis)
    lines: list[Line] = [
        ["Needs ", InlineCode(each.text), " at ", *mention(analysis, each.need.node), proviso]
        for conditions, proviso in ((found.stated, ""), (found.stated_in_blocks, ", if its block runs"))
        for each in conditions
        if each.axes & axes
    ]
    return with_more(lines[:MOST_LISTED], len(lines))


def node_conditions(analysis: Analysis, node: Node) -> list[Line]:
    """Lists the conditions that are first needed at this node, or in a block that it runs."""
    if not analysis.complete or not _may_have_conditions(analysis, node):
        return []
    from opgraph.analysis.conditions.collecting import conditions_of

    found = conditions_of(analysis)
    lines: list[Line] = [
        [opening, InlineCode(each.text)]
        for conditions, opening in ((found.stated, "Needs "), (found.stated_in_blocks, "If its block runs, needs "))
        for each in conditions
        if node is each.need.node or node in each.need.calls
    ]
    return with_more(lines[:MOST_LISTED], len(lines))


def _may_have_conditions(analysis: Analysis, node: Node) -> bool:
    """Tells it from the node alone, since working out the conditions takes a pass over the whole model."""
    frames = [visit.frame for visit in analysis.visits(node.graph)] if node.graph.is_block else [analysis.main_frame]
    results = [frame.result(node) for frame in frames]
    requirements = (each for result in results if result.record for each in result.record.required)
    return any(result.blocks for result in results) or any(map(required_clauses, requirements))
