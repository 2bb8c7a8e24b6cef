"""Inputs that have a default. Inference takes the default for their value, though a caller may feed another."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.formats.onnx.rewrite.folding import MEASURING
from opgraph.graph.model import Kind, Node, Value

_NOTE = "Some weights were also inputs, and are no longer: their values had to be written into nodes."


def fix_defaults_behind(draft: Draft, analysis: Analysis, value: Value) -> None:
    """Makes constants of the defaults that a value is computed from, so that feeding one fails and is not ignored."""
    defaults = analysis.derived(_defaults) if draft.has_free_initializers else set()
    names = {node.outputs[0] for node in _among_sources(analysis, value, defaults)}
    if not names:
        return
    inputs = draft.model.graph.input
    for index in reversed(range(len(inputs))):
        if inputs[index].name in names:
            del inputs[index]
    if _NOTE not in draft.notes:
        draft.notes.append(_NOTE)


def _defaults(analysis: Analysis) -> set[Node]:
    main = analysis.model.main
    fed = {node.outputs[0] for node in main.inputs}
    return {node for node in main.of_kind(Kind.WEIGHT) if node.outputs[0] in fed}


def _among_sources(analysis: Analysis, value: Value, defaults: set[Node]) -> set[Node]:
    queue, seen = [value.node], {value.node}
    for node in queue if defaults else ():
        if node.bodies or (node.kind is Kind.INPUT and node.graph.is_block):
            # It may come from any default whose elements inference follows.
            return {each for each in defaults if analysis.type_of(Value(each, 0)).values is not None}
        if node.operation.name not in MEASURING:
            sources = {each.node for each in analysis.operands(node) if each} - seen
            seen |= sources
            queue += sources
    return seen & defaults
