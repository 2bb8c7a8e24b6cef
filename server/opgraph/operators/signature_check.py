"""Checks a node's attributes, and the number of its inputs and outputs, against its signature."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Part, Problem, Severity
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import TensorType
from opgraph.operators.schema import AttributeSpec, Parameter, Signature, allowed_counts, parameter_at
from opgraph.operators.table import Operator
from opgraph.text.names import counted, quoted
from opgraph.text.wording import did_you_mean, listed, nearest_name

_MOST_CHOICES_LISTED = 12
_KIND_NOUNS = {"int": "integer", "sparse_tensor": "sparse tensor", "type_proto": "type", "func": "function"}


def has_error(problems: Iterable[Problem]) -> bool:
    return any(problem.severity is not Severity.WARNING for problem in problems)


class SignatureCheck:
    """One node against one signature. A format overrides the methods where its runtime judges differently."""

    allows_gaps = False
    """Whether a node names each of its results, and leaves out an optional input or output by an empty name."""

    def __init__(
        self,
        signature: Signature,
        operator: Operator,
        operation: Operation,
        inputs: Sequence[TensorType | None],
        outputs: Sequence[bool],
    ) -> None:
        assert signature.schema is not None
        self.signature = signature
        self.schema = signature.schema
        self.operator = operator
        self.operation = operation
        self.inputs = inputs
        self.outputs = outputs

    @property
    def subject(self) -> str:
        """Gives the operator, as a message names it."""
        return self.operation.name

    def problems(self) -> list[Problem]:
        """Gives the node's problems. Each step depends on the one before, so the first error ends the check."""
        problems: list[Problem] = []
        for step in (self.attribute_problems, self.arity_problems, self.type_problems):
            problems += step()
            if has_error(problems):
                break
        return problems

    def type_problems(self) -> Iterable[Problem]:
        """Checks the inputs' element types, in a format whose schemas give them."""
        return ()

    # Attributes

    def attribute_problems(self) -> Iterator[Problem]:
        unknown, specs = [], self.schema.attributes
        for name, attribute in self.operation.by_name.items():
            if name in specs:
                problem = self.kind_problem(attribute, specs[name]) or self.value_problem(attribute, specs[name])
            else:
                problem = None if self.schema.accepts_any_attribute else self.unknown_attribute(name)
                if problem:
                    unknown.append(name)
            if problem:
                yield problem

        missing = [name for name in self.absent_attributes() if specs[name].required]
        # An attribute under a wrong name is one fault, and not two.
        missing = [name for name in missing if not (unknown and self.is_misnamed(name, unknown))]
        if missing:
            yield self.missing_attributes(missing)
        elif not unknown and self.operator.attribute_check:
            yield from filter(None, [self.operator.attribute_check(self.schema, self.operation)])

    def absent_attributes(self) -> list[str]:
        return [name for name in self.schema.attributes if name not in self.operation.by_name]

    def unknown_attribute(self, name: str) -> Problem | None:
        meant = nearest_name(name, self.attribute_candidates(name))
        message = f"{self.subject} has no attribute {quoted(name)}.{did_you_mean(meant) or self.attribute_advice(name)}"
        severity = Severity.WARNING if self.operator.tolerates_unknown_attributes else None
        return Problem(codes.BAD_ATTRIBUTE, message, Part("attribute", name), severity, suggestion=meant)

    def attribute_candidates(self, unknown: str) -> list[str]:
        """Gives the attributes that an unknown one may be a misspelling of."""
        return self.absent_attributes()

    def attribute_advice(self, unknown: str) -> str:
        """Gives a sentence to append to the message on an unknown attribute that is no misspelling."""
        return ""

    def is_misnamed(self, missing: str, unknown: Sequence[str]) -> bool:
        """Tells whether one of the unknown attributes was meant to be the missing one."""
        return bool(nearest_name(missing, unknown))

    def missing_attributes(self, names: Sequence[str]) -> Problem:
        noun = "attributes" if len(names) > 1 else "attribute"
        return Problem(codes.BAD_ATTRIBUTE, f"{self.subject} needs the {noun} {listed([*map(quoted, names)], 'and')}.")

    def has_kind(self, attribute: Attribute, spec: AttributeSpec) -> bool:
        return attribute.kind in ("", spec.kind)

    def kind_problem(self, attribute: Attribute, spec: AttributeSpec) -> Problem | None:
        if self.has_kind(attribute, spec):
            return None
        return self.refuse(attribute, f"must be {show_kind(spec.kind)}, not {show_kind(attribute.kind)}")

    def value_problem(self, attribute: Attribute, spec: AttributeSpec) -> Problem | None:
        """Checks the value of an attribute whose kind is right."""
        value = attribute.value
        if attribute.reference:
            return None
        items = items_of(attribute)
        if spec.minimum is not None:
            if isinstance(value, int) and value < spec.minimum:
                return self.refuse(attribute, f"must be at least {spec.minimum}, not {value}")
            if spec.kind.endswith("s") and len(items) < spec.minimum:
                return self.refuse(attribute, f"needs at least {counted(spec.minimum, 'element')}, not {len(items)}")
        for item in items:
            if spec.choices and item not in spec.choices:
                shown = self.show_value(item, spec)
                if len(spec.choices) > _MOST_CHOICES_LISTED:
                    return self.refuse(attribute, f"cannot be {shown}")
                choices = listed([self.show_value(choice, spec) for choice in spec.choices])
                return self.refuse(attribute, f"must be {choices}, not {shown}")
        return None

    def show_value(self, value: Any, spec: AttributeSpec) -> str:
        return quoted(str(value))

    def refuse(self, attribute: Attribute, fault: str) -> Problem:
        message = f"{quoted(attribute.name)} of {self.operation.name} {fault}."
        return Problem(codes.BAD_ATTRIBUTE, message, Part("attribute", attribute.name))

    # Inputs and outputs

    def arity_problems(self) -> Iterator[Problem]:
        inputs, outputs = self.signature.inputs, self.signature.outputs
        if inputs is not None:
            yield from self._input_problems(inputs)
        if outputs is not None and self.allows_gaps:
            yield from self._output_problems(outputs)

    def _input_problems(self, parameters: Sequence[Parameter]) -> Iterator[Problem]:
        counts, given = allowed_counts(parameters), len(self.inputs)
        if given not in counts:
            if not self.excuses_input_count():
                expected = _expectation(counts, parameters, "input")
                message = f"{self.subject} takes {expected}, but is given {given}.{self.input_advice()}"
                yield Problem(codes.BAD_ARITY, message, Part("input", counts[-1]) if given > counts[-1] else OPERATOR)
        elif self.allows_gaps:
            for index, type_ in enumerate(self.inputs):
                if type_ is None and not (parameter := parameter_at(parameters, index)).optional:
                    message = f"{self.subject} needs its input {quoted(parameter.name)}, which is left out."
                    yield Problem(codes.BAD_ARITY, message, Part("input", index))
                    return

    def _output_problems(self, parameters: Sequence[Parameter]) -> Iterator[Problem]:
        given = len(self.outputs)
        counts: Sequence[int] = allowed_counts(parameters)
        if self.operator.output_counts:
            counts = self.operator.output_counts(self.schema, len(self.inputs))
        if given not in counts:
            message = f"{self.subject} gives {_expectation(counts, parameters, 'output')}, but the node has {given}."
            yield Problem(codes.BAD_ARITY, message, Part("output", counts[-1]) if given > counts[-1] else OPERATOR)
            return
        for index, is_named in enumerate(self.outputs):
            parameter = parameter_at(parameters, index)
            if not (is_named or parameter.optional or parameter.variadic):
                message = f"{self.subject} needs a name for its output {quoted(parameter.name)}."
                yield Problem(codes.BAD_ARITY, message, Part("output", index))
                return

    def excuses_input_count(self) -> bool:
        """Tells whether the node may be sound although the number of its inputs is not the signature's."""
        return False

    def input_advice(self) -> str:
        """Gives a sentence to append to the message on a wrong number of inputs."""
        return ""


def items_of(attribute: Attribute) -> Sequence[Any]:
    """Gives the members of a list, or a single value as a list of one."""
    if attribute.value is None:
        return ()
    return attribute.value if isinstance(attribute.value, tuple) else (attribute.value,)


def show_kind(kind: str) -> str:
    """Gives the words for an attribute's kind, such as "an integer" or "a list of floats"."""
    if not kind:
        return "empty"
    single = kind.removesuffix("s")
    noun = _KIND_NOUNS.get(single, single)
    if single != kind:
        return f"a list of {noun}s"
    return f"an {noun}" if noun == "integer" else f"a {noun}"


def _expectation(counts: Sequence[int], parameters: Sequence[Parameter], noun: str) -> str:
    if not parameters:
        return f"no {noun}s"
    names = ", ".join(_name_of(parameter, len(list(run))) for parameter, run in groupby(map(_untyped, parameters)))
    if parameters[-1].variadic and len(counts) > 1:
        return f"at least {counted(counts[0], noun)} ({names})"
    if len(counts) == 1:
        return f"{counted(counts[0], noun)} ({names})"
    return f"{counts[0]} {'or' if len(counts) == 2 else 'to'} {counts[-1]} {noun}s ({names})"


def _untyped(parameter: Parameter) -> Parameter:
    """The tensors of one list differ only in their types, so without those they are equal."""
    return parameter._replace(dtype="")


def _name_of(parameter: Parameter, tensors: int) -> str:
    if parameter.count_attribute:
        return f"{parameter.name} x {tensors} as {quoted(parameter.count_attribute)} says"
    return f"{parameter.name}..." if parameter.variadic else parameter.name
