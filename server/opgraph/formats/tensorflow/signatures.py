"""A node's signature, and the check that TensorFlow's importer makes against it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Severity, operand
from opgraph.formats.tensorflow.dtypes import as_reference, type_named
from opgraph.formats.tensorflow.read.attributes import EMPTY_LIST, show_value
from opgraph.graph.operations import Attribute, Operation
from opgraph.operators.context import RuleContext
from opgraph.operators.schema import AttributeSpec, Parameter, Schema, Signature
from opgraph.operators.signature_check import SignatureCheck, items_of
from opgraph.operators.table import Operator
from opgraph.text.names import quoted
from opgraph.text.wording import did_you_mean, nearest_name

# An input or output of more tensors than this is not followed.
_LONGEST_LIST = 16_384


def bind(schema: Schema, operation: Operation) -> Signature:
    """Gives a signature with one parameter for each tensor, and in it the dtype that the attributes give."""
    values = {}
    for name, spec in schema.attributes.items():
        attribute = operation.by_name.get(name, spec.default)
        if attribute is not None and not attribute.reference and _has_kind(attribute, spec):
            values[name] = () if attribute.value is None else attribute.value
    undecided = schema.attributes.keys() - values.keys()
    return Signature(schema, _tensors(schema.inputs, values), _tensors(schema.outputs, values), values, undecided)


def _has_kind(attribute: Attribute, spec: AttributeSpec) -> bool:
    return attribute.kind == spec.kind or (attribute.kind in ("", EMPTY_LIST) and spec.kind.endswith("s"))


def _tensors(parameters: Sequence[Parameter], values: Mapping[str, Any]) -> list[Parameter] | None:
    """Gives None if an attribute that decides their number has no value."""
    tensors = []
    for parameter in parameters:
        count = values.get(parameter.count_attribute) if parameter.variadic else 1
        if isinstance(count, tuple):
            dtypes = count
        elif count is not None and 0 <= count <= _LONGEST_LIST:
            dtypes = (parameter.dtype or values.get(parameter.type_variable, ""),) * count
        else:
            return None
        for dtype in dtypes:
            tensors.append(
                parameter._replace(variadic=False, dtype=as_reference(dtype) if parameter.is_reference else dtype)
            )
    return tensors


def port_names(tensors: Sequence[Parameter]) -> list[str]:
    """Gives each result's name as a function's nodes write it, such as `output:0`."""
    seen = Counter[str]()
    names = []
    for tensor in tensors:
        names.append(f"{tensor.name}:{seen[tensor.name]}")
        seen[tensor.name] += 1
    return names


class TensorFlowCheck(SignatureCheck):
    def __init__(
        self, ctx: RuleContext, operator: Operator, is_newer: bool, may_take_lists: Callable[[], bool]
    ) -> None:
        """`is_newer` says that the graph comes from a later release, whose operators may allow more."""
        super().__init__(ctx.signature, operator, ctx.operation, ctx.inputs, ctx.outputs)
        self._is_newer = is_newer
        self._may_take_lists = may_take_lists

    def unknown_attribute(self, name: str) -> Problem | None:
        """TensorFlow passes over an attribute that it does not know, so only a likely typo is marked."""
        absent = self.absent_attributes()
        if name.startswith("_") or len(name) < 2 or self._is_newer:
            return None
        if any(self.schema.attributes[other].required for other in absent) or not (meant := nearest_name(name, absent)):
            return None
        message = f"{self.subject} has no attribute {quoted(name)}, so it is ignored.{did_you_mean(meant)}"
        return Problem(
            codes.BAD_ATTRIBUTE,
            message,
            Part("attribute", name),
            Severity.WARNING,
            f"{self.subject} {name}",
            suggestion=meant,
        )

    def missing_attributes(self, names: Sequence[str]) -> Problem:
        problem = super().missing_attributes(names)
        return problem._replace(group=problem.message)

    def has_kind(self, attribute: Attribute, spec: AttributeSpec) -> bool:
        return bool(attribute.reference) or _has_kind(attribute, spec)

    def value_problem(self, attribute: Attribute, spec: AttributeSpec) -> Problem | None:
        is_type = spec.kind.startswith("type")
        problem = super().value_problem(attribute, spec)
        if is_type and not attribute.reference:
            for dtype in items_of(attribute):
                if not dtype or type_named(dtype).container:
                    fault = f"cannot be {dtype or 'DT_INVALID'}: it takes the type of a tensor's elements"
                    problem = self.refuse(attribute, fault)
                    break
        if problem and is_type and attribute.value:
            problem = problem._replace(code=codes.TYPE_MISMATCH)
        return problem._replace(severity=Severity.WARNING) if problem and self._is_newer else problem

    def show_value(self, value: Any, spec: AttributeSpec) -> str:
        return quoted(value) if spec.kind.startswith("string") else show_value(value)

    def excuses_input_count(self) -> bool:
        return self._may_take_lists()

    def type_problems(self) -> Iterator[Problem]:
        tensors, name = self.signature.inputs, self.subject
        if tensors is None or len(tensors) != len(self.inputs):
            return
        for index, (tensor, actual) in enumerate(zip(tensors, self.inputs, strict=True)):
            expected, where = type_named(tensor.dtype), Part("input", index)
            if actual is None:
                yield Problem(codes.UNDEFINED_NAME, f"The input '{tensor.name}' of {name} is an empty string.", where)
            elif actual.dtype and expected.dtype and actual.dtype != expected.dtype:
                reason = f", as its attribute '{tensor.type_variable}' says" if tensor.type_variable else ""
                wanted = f"the input '{tensor.name}' of {name} is {expected.dtype}{reason}"
                yield Problem(codes.TYPE_MISMATCH, f"{operand(index)} is {actual.dtype}, but {wanted}.", where)
                return
            elif actual.dtype and expected.container and "ref" not in actual.container:
                message = (
                    f"{name} needs a reference to a variable ({tensor.dtype}) as '{tensor.name}', "
                    f"but {operand(index)} is a plain {actual.dtype} tensor. If the graph was frozen, remove this node."
                )
                yield Problem(codes.TYPE_MISMATCH, message, where)
