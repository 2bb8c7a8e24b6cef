"""A schema's type constraints: they judge a node's operands, and tell what a rule leaves unknown of its results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, operand
from opgraph.formats.onnx.schemas import Element, Formal, Schema, element_of, later_versions, show_element, show_opset
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.text.names import quoted
from opgraph.text.wording import listed

_MOST_TYPES_LISTED = 6


def operand_problem(schema: Schema, version: int, inputs: Sequence[TensorType | None]) -> Problem | None:
    """The first one: the others most often have the same cause."""
    first: dict[str, tuple[int, Element]] = {}
    for index, type_ in enumerate(inputs):
        if type_ is None or type_.dtype is None:
            continue
        formal, element = schema.input(index), element_of(type_)
        if element not in formal.allowed:
            later = (
                other for other in later_versions(schema) if other.inputs and element in other.input(index).allowed
            )
            message = (
                f"{operand(index)} is {show_element(element)}, which {schema.name} in "
                f"{show_opset(schema.domain, version)} does not take as its input {quoted(formal.name)}."
            )
            return Problem(codes.TYPE_MISMATCH, message + _advice(formal, element, later), Part("input", index))
        if formal.variable:
            other, expected = first.setdefault(formal.variable, (index, element))
            if element != expected:
                message = (
                    f"{schema.name} needs {operand(other)} and {operand(index)} to have one type, but they are "
                    f"{show_element(expected)} and {show_element(element)}. Cast one of them."
                )
                return Problem(codes.TYPE_MISMATCH, message, Part("input", index))
    return None


def result_problem(
    schema: Schema, version: int, results: Sequence[TensorType], named: Sequence[bool]
) -> Problem | None:
    for index, (type_, present) in enumerate(zip(results, named, strict=False)):
        formal, element = schema.output(index), element_of(type_)
        if present and type_.dtype is not None and element not in formal.allowed:
            later = (other for other in later_versions(schema) if element in other.output(index).allowed)
            message = f"{schema.name} in {show_opset(schema.domain, version)} cannot give {show_element(element)}."
            return Problem(codes.TYPE_MISMATCH, message + _advice(formal, element, later))
    return None


def bound_variables(schema: Schema, inputs: Sequence[TensorType | None]) -> dict[str, Element]:
    known = ((schema.input(i).variable, element_of(each)) for i, each in enumerate(inputs) if each and each.dtype)
    return {variable: element for variable, element in known if variable}


def completed(
    schema: Schema, inputs: Sequence[TensorType | None], results: Sequence[TensorType], count: int
) -> Sequence[TensorType]:
    """`count` results, with the element types that the constraints settle."""
    if len(results) >= count and all(result.dtype for result in results):
        return results
    bound = bound_variables(schema, inputs)

    def complete(result: TensorType, formal: Formal) -> TensorType:
        element = formal.allowed[0] if len(formal.allowed) == 1 else bound.get(formal.variable)
        return result if result.dtype or element is None else result.replace(container=element[0], dtype=element[1])

    return [complete(results[i] if i < len(results) else UNKNOWN, schema.output(i)) for i in range(count)]


def _advice(formal: Formal, element: Element, accepting: Iterator[Schema]) -> str:
    if (later := next(accepting, None)) is not None:
        return f" It does from opset {later.since}."
    alike = [each for each in formal.allowed if each[0] == element[0]]
    if not alike:
        wrapper = formal.allowed[0][0][0].partition(":")[0] if formal.allowed[0][0] else "tensor"
        return f" It must be {'an' if wrapper == 'optional' else 'a'} {wrapper.replace('seq', 'sequence')}."
    shown = [show_element(each) for each in alike]
    if len(shown) > _MOST_TYPES_LISTED:
        shown[_MOST_TYPES_LISTED - 1 :] = [f"one of {len(shown) - _MOST_TYPES_LISTED + 1} other types"]
    return f" It must be {listed(shown)}."
