"""A schema's type constraints: they judge a node's operands, and tell what a rule leaves unknown of its results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, operand
from opgraph.formats.onnx.schemas import bare_type, later_versions, show_bare_type, show_opset
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.schema import BareType, Parameter, Schema, parameter_at
from opgraph.text.names import quoted
from opgraph.text.wording import listed

_MOST_TYPES_LISTED = 6


def operand_problem(schema: Schema, version: int, inputs: Sequence[TensorType | None]) -> Problem | None:
    """Gives the first problem only, since the others most often have the same cause."""
    first: dict[str, tuple[int, BareType]] = {}
    for index, type_ in enumerate(inputs):
        if type_ is None or type_.dtype is None:
            continue
        parameter, bare = parameter_at(schema.inputs, index), bare_type(type_)
        if bare not in parameter.allowed:
            later = (
                other
                for other in later_versions(schema)
                if other.inputs and bare in parameter_at(other.inputs, index).allowed
            )
            message = (
                f"{operand(index)} is {show_bare_type(bare)}, which {schema.name} in "
                f"{show_opset(schema.domain, version)} does not take as its input {quoted(parameter.name)}."
            )
            return Problem(codes.TYPE_MISMATCH, message + _advice(parameter, bare, later), Part("input", index))
        if parameter.type_variable:
            other, expected = first.setdefault(parameter.type_variable, (index, bare))
            if bare != expected:
                message = (
                    f"{schema.name} needs {operand(other)} and {operand(index)} to have one type, but they are "
                    f"{show_bare_type(expected)} and {show_bare_type(bare)}. Cast one of them."
                )
                return Problem(codes.TYPE_MISMATCH, message, Part("input", index))
    return None


def result_problem(
    schema: Schema, version: int, results: Sequence[TensorType], named: Sequence[bool]
) -> Problem | None:
    for index, (type_, present) in enumerate(zip(results, named, strict=False)):
        parameter, bare = parameter_at(schema.outputs, index), bare_type(type_)
        if present and type_.dtype is not None and bare not in parameter.allowed:
            later = (other for other in later_versions(schema) if bare in parameter_at(other.outputs, index).allowed)
            message = f"{schema.name} in {show_opset(schema.domain, version)} cannot give {show_bare_type(bare)}."
            return Problem(codes.TYPE_MISMATCH, message + _advice(parameter, bare, later))
    return None


def bound_variables(schema: Schema, inputs: Sequence[TensorType | None]) -> dict[str, BareType]:
    known = (
        (parameter_at(schema.inputs, i).type_variable, bare_type(each))
        for i, each in enumerate(inputs)
        if each and each.dtype
    )
    return {variable: bare for variable, bare in known if variable}


def completed(
    schema: Schema, inputs: Sequence[TensorType | None], results: Sequence[TensorType], count: int
) -> Sequence[TensorType]:
    """`count` results, with the element types that the constraints settle."""
    if len(results) >= count and all(result.dtype for result in results):
        return results
    bound = bound_variables(schema, inputs)

    def complete(result: TensorType, parameter: Parameter) -> TensorType:
        bare = parameter.allowed[0] if len(parameter.allowed) == 1 else bound.get(parameter.type_variable)
        return result if result.dtype or bare is None else result.replace(container=bare[0], dtype=bare[1])

    return [
        complete(results[i] if i < len(results) else UNKNOWN, parameter_at(schema.outputs, i)) for i in range(count)
    ]


def _advice(parameter: Parameter, bare: BareType, accepting: Iterator[Schema]) -> str:
    if (later := next(accepting, None)) is not None:
        return f" It does from opset {later.since}."
    alike = [each for each in parameter.allowed if each[0] == bare[0]]
    if not alike:
        wrapper = parameter.allowed[0][0][0].partition(":")[0] if parameter.allowed[0][0] else "tensor"
        return f" It must be {'an' if wrapper == 'optional' else 'a'} {wrapper.replace('seq', 'sequence')}."
    shown = [show_bare_type(each) for each in alike]
    if len(shown) > _MOST_TYPES_LISTED:
        shown[_MOST_TYPES_LISTED - 1 :] = [f"one of {len(shown) - _MOST_TYPES_LISTED + 1} other types"]
    return f" It must be {listed(shown)}."
