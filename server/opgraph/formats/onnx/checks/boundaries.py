"""ONNX's rules for the inputs, outputs and weights of a graph, a body or a function."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import DECLARED, Part, Problem, Severity
from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.graph.model import START, Graph, Kind, Node
from opgraph.graph.scope import Scope
from opgraph.shapes.declarations import contradiction
from opgraph.text.names import quoted

Found: TypeAlias = Iterator[tuple[Node, Problem]]

_DEFINED, _READ = Part("output", 0), Part("input", 0)
_FIRST_IR_WITH_CONSTANT_WEIGHTS = 4
# By the element type's number.
FIRST_IR_VERSIONS = {16: 4, 17: 9, 18: 9, 19: 9, 20: 9, 21: 10, 22: 10, 23: 11, 24: 12, 25: 13, 26: 13, 27: 14, 28: 14}


def boundary_problems(scope: Scope, ir_version: int) -> Found:
    """An `ir_version` of 0 is unknown."""
    if not scope.graph.damaged:
        yield from scope.lasting(_listed_problems, ir_version)
        if scope.graph.owner is not None:
            yield from _outer_values_returned(scope)


def _listed_problems(scope: Scope, ir_version: int) -> list[tuple[Node, Problem]]:
    return list(_own_problems(scope, ir_version))


def _own_problems(scope: Scope, ir_version: int) -> Found:
    graph = scope.graph
    listed = graph.inputs + graph.outputs + graph.of_kind(Kind.WEIGHT)
    values = [node for node in sorted(listed, key=START) if not node.broken]
    inputs = {name: node for node in values if node.kind is Kind.INPUT for name in node.outputs}
    weights = {name: node for node in values if node.kind is Kind.WEIGHT for name in node.outputs}
    outputs = [node for node in values if node.kind is Kind.OUTPUT]
    for name in filter(weights.__contains__, inputs):
        yield from _default_problems(name, inputs[name], weights[name])
        if graph.owner is not None and ir_version >= _FIRST_IR_WITH_CONSTANT_WEIGHTS:
            message = f"In a body, {quoted(name)} cannot be both an input and an initializer."
            yield weights[name], _warning(message, _DEFINED, group="defaults in bodies")
    if ir_version > 0:
        yield from _types_too_new(values, ir_version)
    if graph.is_block and graph.owner is None:
        yield from _function_outputs(graph, inputs, outputs)
    elif not graph.is_block:
        for node in (*inputs.values(), *outputs):
            if not node.problems:
                yield from _type_problems(node, has_default=_name(node) in weights)
        if 0 < ir_version < _FIRST_IR_WITH_CONSTANT_WEIGHTS:
            yield from (_no_input(weight, ir_version) for name, weight in weights.items() if name not in inputs)
        elif ir_version and (defaulted := [node for name, node in inputs.items() if name in weights]):
            yield _weights_as_inputs(defaulted)


def _name(node: Node) -> str:
    return "".join(node.outputs or node.inputs)


def _warning(message: str, where: Part, group: str = "") -> Problem:
    return Problem(codes.INVALID_FIELD, message, where, Severity.WARNING, group)


def _default_problems(name: str, input_: Node, weight: Node) -> Found:
    declared, stored = input_.declared_type, weight.declared_type
    differs = (declared.dtype, declared.shape) != (stored.dtype, stored.shape)
    if differs and (problem := contradiction("", declared, stored)):
        message = f"The input {quoted(name)} is declared as {declared}, but its initializer is {stored}."
        yield input_, problem._replace(message=message, severity=Severity.ERROR, group="defaults")


def _types_too_new(values: Sequence[Node], ir_version: int) -> Found:
    needs = {
        dtype: needed
        for dtype, element in BY_DTYPE.items()
        if (needed := FIRST_IR_VERSIONS.get(element.number, 0)) > ir_version
    }
    for node in values:
        if (dtype := node.declared_type.dtype) in needs:
            message = f"{quoted(_name(node))} is {dtype}, which needs ir_version {needs[dtype]}"
            yield node, _warning(f"{message}, but the model has {ir_version}.", DECLARED, f"ir_version {needs[dtype]}")


def _outer_values_returned(body: Scope) -> Found:
    if any(node.broken for node in body.noted):
        return
    for node in body.graph.outputs:
        # A name that nothing defines is another check's to report.
        if _name(node) in body.unresolved and body.producer(_name(node), node) is not None:
            message = f"The body gives {quoted(_name(node))} straight from an outer graph. Copy it with Identity."
            yield node, Problem(codes.INVALID_FIELD, message, _READ, group="outer values returned")


def _function_outputs(function: Graph, inputs: Mapping[str, Node], outputs: Sequence[Node]) -> Found:
    returned: set[str] = set()
    for node in outputs:
        name = _name(node)
        if name in returned or name in inputs:
            what = f"{quoted(name)} twice" if name in returned else f"its own input {quoted(name)}"
            message = f"The function {quoted(function.name)} gives {what}. Copy it with Identity."
            yield node, Problem(codes.INVALID_FIELD, message, _READ)
        returned.add(name)


def _no_input(weight: Node, ir_version: int) -> tuple[Node, Problem]:
    message = (
        f"In IR version {ir_version} the weight {quoted(_name(weight))} must also be an input of the graph. "
        f"Set ir_version to {_FIRST_IR_WITH_CONSTANT_WEIGHTS} or later."
    )
    return weight, _warning(message, _DEFINED, group="weights as inputs")


def _weights_as_inputs(inputs: Sequence[Node]) -> tuple[Node, Problem]:
    subject = f"The initializer {quoted(_name(inputs[0]))}"
    if len(inputs) == 1:
        message = f"{subject} is also an input, so runtimes cannot treat it as a constant."
    else:
        message = f"{subject} and {len(inputs) - 1:,} more are also inputs, so runtimes cannot treat them as constants."
    return inputs[0], Problem(codes.WEIGHT_AS_INPUT, message, _DEFINED)


def _type_problems(node: Node, *, has_default: bool) -> Found:
    declared, is_input = node.declared_type, node.kind is Kind.INPUT
    if declared.container or (declared.dtype is not None and declared.shape is not None):
        return
    subject, where = f"The {node.kind.value} {quoted(_name(node))}", _DEFINED if is_input else _READ
    if declared.dtype is None and is_input and not has_default:
        yield node, Problem(codes.INVALID_FIELD, f"{subject} needs a type.", where)
    else:
        lacking = "shape" if declared.dtype else "type"
        message = f"{subject} declares no {lacking}. onnxruntime allows that, but onnx's checker does not."
        yield node, _warning(message, where, group=f"boundary without {lacking}")
