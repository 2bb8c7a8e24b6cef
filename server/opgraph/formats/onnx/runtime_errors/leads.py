"""Follows the clues of an error text to the model's statements."""

from __future__ import annotations

import re
from collections.abc import Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.formats.base.leads import Lead
from opgraph.formats.onnx.runtime_errors.nodes import NodeSearch
from opgraph.formats.onnx.runtime_errors.optimisers import is_operator
from opgraph.formats.onnx.runtime_errors.wordings import Clue, Subject, clues_in
from opgraph.graph.model import Kind, Node
from opgraph.interruption import interruptible
from opgraph.text.names import quoted
from opgraph.text.wording import listed, nearest_name

_MOST_ERRORS = 20
_MOST_INPUTS = 10
_OPERATOR = re.compile(r"[A-Za-z_][\w.:]*")
# The element types that onnxruntime spells differently.
_DTYPES = {"float": "float32", "double": "float64"}


def leads_in(analysis: Analysis, message: str) -> list[Lead]:
    """Gives a lead for each error in the most telling wording that leads anywhere, and none if none is known."""
    search = NodeSearch(analysis)
    best: list[Lead] = []
    for clues in clues_in(message):
        leads = [lead for clue in clues[:_MOST_ERRORS] for lead in _follow(analysis, search, clue)]
        if any(lead.statements and not lead.is_doubtful for lead in leads):
            return leads
        best = best or leads
        # A name that the model lacks casts doubt on all that is less telling, such as a position.
        if any(lead.is_doubtful for lead in leads):
            break
    return best


def _follow(analysis: Analysis, search: NodeSearch, clue: Clue) -> Iterator[Lead]:
    match clue.subject:
        case Subject.NODE | Subject.LAYER | Subject.RESULT if clue.name or not clue.number:
            yield search.named(clue)
        case Subject.NODE | Subject.OPERATOR if clue.number:
            yield _by_position(analysis, search, clue)
        case Subject.OPERATOR:
            yield search.by_operator(clue, "The message names no node, only the runtime's code for a layer.")
        case Subject.REFUSED_OPERATOR:
            yield from (_refused(search, operator) for operator in _OPERATOR.findall(clue.operator))
        case Subject.OPERAND:
            yield _readers(search, clue)
        case Subject.SPAN:
            yield _span(search, clue)
        case Subject.INPUT | Subject.FED:
            yield _input(analysis, clue)
        case Subject.OUTPUT:
            found = [node for node in analysis.model.main.outputs if clue.name in node.inputs]
            yield Lead(found, "" if found else f"The model has no output {quoted(clue.name)}.", is_sure=True)
        case Subject.HEADER:
            reason = "It is about the versions in the model's header."
            yield Lead([], f"{reason} `opgraph check --target` marks what a runtime refuses.", is_sure=True)


def _by_position(analysis: Analysis, search: NodeSearch, clue: Clue) -> Lead:
    nodes, position = analysis.model.main.nodes, int(clue.number)
    if position < len(nodes) and (not clue.operator or is_operator(nodes[position], clue.operator)):
        return Lead([nodes[position]], f"It is node number {position}, though the runtime may count in another order.")
    return search.by_operator(clue, f"This model's node number {position} does not fit the message.")


def _refused(search: NodeSearch, operator: str) -> Lead:
    found = [node for node in search.nodes if is_operator(node, operator)]
    if not found:
        return Lead([], f"This model has no node of the operator {quoted(operator)}.")
    others = f" This is the first of its {len(found):,} nodes." if len(found) > 1 else ""
    return Lead(found[:1], f"The runtime does not know the operator {quoted(operator)}.{others}", is_sure=True)


def _readers(search: NodeSearch, clue: Clue) -> Lead:
    readers = [node for node in interruptible(search.nodes) if clue.name in node.inputs]
    found = [node for node in readers if not clue.operator or is_operator(node, clue.operator)]
    if not found:
        return Lead([], f"No node in this model reads {quoted(clue.name)}.", is_doubtful=True)
    return Lead(found, f"The message is about a node that reads {quoted(clue.name)}.", is_sure=True)


def _span(search: NodeSearch, clue: Clue) -> Lead:
    ends = list(dict.fromkeys([*search.called(clue.name), *search.called(clue.last)]))
    reason = (
        f"TensorRT compiles the nodes from {quoted(clue.name)} to {quoted(clue.last)} as one, "
        "and does not say which of them failed."
    )
    return Lead(ends, f"{reason} Those at the ends are shown." if ends else reason, is_doubtful=True)


def _input(analysis: Analysis, clue: Clue) -> Lead:
    main = analysis.model.main
    inputs = {name: node for node in main.inputs for name in node.outputs}
    if clue.name in inputs:
        return Lead([inputs[clue.name]], "", is_sure=True)
    stored = {name for node in main.of_kind(Kind.WEIGHT) for name in node.outputs}
    required = [node for name, node in inputs.items() if name not in stored]
    if clue.dtype:
        found = [node for node in required if _has_dtype(node, _DTYPES.get(clue.dtype, clue.dtype))]
        reason = f"The message gives no name. It means an input of type {clue.dtype}"
        return Lead(found, f"{reason}." if found else f"{reason}, and this model has none.", is_sure=True)
    if clue.number:
        position = int(clue.number)
        reason = f"The message gives no name, only the number {position}."
        return Lead(required[position : position + 1], reason, is_sure=len(required) == 1)
    reason = f"The model has no input {quoted(clue.name)}."
    if meant := nearest_name(clue.name, inputs):
        return Lead([inputs[meant]], f"{reason} This one is spelt most like it.")
    names = listed([quoted(node.outputs[0]) for node in required[:_MOST_INPUTS]], "and")
    return Lead([], f"{reason} Its inputs include {names}." if names else f"{reason} It needs none.", is_sure=True)


def _has_dtype(node: Node, dtype: str) -> bool:
    return any(type_ is not None and type_.dtype == dtype for type_ in node.declared)
