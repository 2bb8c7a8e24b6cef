"""Which ONNX nodes draw random numbers, and how each takes a seed."""

from __future__ import annotations

from collections.abc import Callable

from opgraph.analysis.analysis import Analysis
from opgraph.formats.base.seeding import Seeder
from opgraph.formats.onnx.schemas import schema_in
from opgraph.formats.onnx.training_mode import DROPOUT_SWITCHES
from opgraph.graph.model import Node
from opgraph.text.spans import Edit


class OnnxSeeder(Seeder):
    def __init__(self, analysis: Analysis, add_attribute: Callable[[Node, str, float], list[Edit]]) -> None:
        self._analysis = analysis
        self._add_attribute = add_attribute

    def lacks_seed(self, node: Node) -> bool:
        return "seed" not in node.operation.by_name and bool(seed_kind(self._analysis, node))

    def add_seed(self, node: Node, seed: int) -> list[Edit]:
        return self._add_attribute(node, "seed", seed if seed_kind(self._analysis, node) == "int" else float(seed))


def seed_kind(analysis: Analysis, node: Node) -> str:
    """Gives the kind of the attribute `seed`, or nothing for a node that draws no numbers."""
    operation = node.operation
    switch = DROPOUT_SWITCHES.get((operation.domain, operation.name))
    if switch is not None:
        return "int" if _may_train(analysis, node, switch) else ""
    schema = schema_in(node.graph, operation)
    if schema is None:
        return ""
    return schema.attributes["seed"].kind if "seed" in schema.attributes else ""


def _may_train(analysis: Analysis, node: Node, position: int) -> bool:
    given = position < len(node.inputs) and bool(node.inputs[position])
    return given and all(analysis.input_type(node, i).values != (0,) for i in (position - 1, position))
