"""What `opgraph summary` says of a model, as data."""

from __future__ import annotations

from typing import Any

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.conditions.collecting import conditions_of
from opgraph.analysis.conditions.solving import Condition
from opgraph.analysis.conditions.wording import show_application
from opgraph.analysis.description import describe_value
from opgraph.analysis.inputs import model_inputs
from opgraph.graph.model import Value
from opgraph.text.document import TextDocument

_VALUE_KEYS = ("id", "type", "dtype", "shape")


def summarise(analysis: Analysis) -> dict[str, Any]:
    conditions = conditions_of(analysis)
    document = TextDocument(analysis.model.text)

    def value(each: Value) -> dict[str, Any]:
        described = describe_value(analysis, each)
        return {key: described[key] for key in _VALUE_KEYS}

    def condition(each: Condition) -> dict[str, Any]:
        node = each.need.node
        message = f"It is first needed by {show_application(analysis, node)}."
        return {"holds": each.text, "line": document.line_of(node.start) + 1, "message": message}

    return {
        "format": analysis.format_name,
        "inputs": [value(each) for each in model_inputs(analysis)],
        "outputs": [value(each) for each in _outputs(analysis)],
        "conditions": [condition(each) for each in conditions.stated],
        "block_conditions": [condition(each) for each in conditions.stated_in_blocks],
    }


def _outputs(analysis: Analysis) -> list[Value]:
    """In a format that names no outputs, they are the results of the nodes that nothing uses."""
    main = analysis.model.main
    if main.outputs:
        return [value for node in main.outputs if (value := analysis.operand(node, 0))]
    ends = (node for node in main.nodes if node.inputs and not analysis.uses(node))
    return [value for node in ends for value in analysis.results(node)]
