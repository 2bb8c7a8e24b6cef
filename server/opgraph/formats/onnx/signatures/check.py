"""Checks a node against an ONNX schema. Most faults come from another opset, so the messages say which."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Part, Problem, Severity
from opgraph.formats.onnx.dtypes import BY_NUMBER
from opgraph.formats.onnx.operators import OPERATORS
from opgraph.formats.onnx.schemas import history, show_opset
from opgraph.formats.onnx.signatures.availability import deprecation
from opgraph.formats.onnx.signatures.choices import ELEMENT_TYPE_ATTRIBUTES, choices_of
from opgraph.formats.onnx.signatures.constraints import operand_problem
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import TensorType
from opgraph.operators.schema import AttributeSpec, Schema, allowed_counts, as_written
from opgraph.operators.signature_check import SignatureCheck
from opgraph.text.names import counted, quoted
from opgraph.text.wording import listed


class OnnxCheck(SignatureCheck):
    allows_gaps = True

    def __init__(
        self,
        schema: Schema,
        version: int,
        operation: Operation,
        inputs: Sequence[TensorType | None],
        outputs: Sequence[bool],
    ) -> None:
        operator = OPERATORS.find(schema.name, schema.domain, version)
        super().__init__(as_written(schema, operation), operator, operation, inputs, outputs)
        self._version = version

    @property
    def subject(self) -> str:
        return f"{self.schema.name} in {show_opset(self.schema.domain, self._version)}"

    @property
    def _history(self) -> Sequence[Schema]:
        return history(self.schema.domain, self.schema.name)

    def problems(self) -> list[Problem]:
        attributes = [*repeated_attributes(self.operation), *self.attribute_problems()]
        arity = list(self.arity_problems())
        # A node written for another opset has an input too many and an attribute too few, or the reverse: one fault.
        if arity and attributes:
            return [problem for problem in attributes if problem.where != OPERATOR and not problem.severity] or arity
        problems = arity or attributes
        if not arity and (mismatch := operand_problem(self.schema, self._version, self.inputs)):
            problems.append(mismatch)
        if self.schema.is_deprecated:
            problems.insert(0, deprecation(self.schema))
        return problems

    def unknown_attribute(self, name: str) -> Problem | None:
        # Names that start with two underscores are reserved for runtimes' own notes.
        problem = None if name.startswith("__") else super().unknown_attribute(name)
        return problem and problem._replace(likely_cause=f"A tool may have put {quoted(name)} on all of these nodes.")

    def attribute_advice(self, unknown: str) -> str:
        having = [other.since for other in self._history if unknown in other.attributes]
        if later := [since for since in having if since > self.schema.since]:
            return f" It exists from opset {later[0]}."
        if having:
            dropped = next(other for other in self._history if other.since > having[-1])
            # Pad's `value` is the only one that changed its name on the way.
            for position, parameter in enumerate(self.schema.inputs, 1):
                if parameter.name in (unknown, f"constant_{unknown}", f"{unknown}s"):
                    return f" It became an input at opset {dropped.since}: pass it as input {position}."
            return f" It was removed at opset {dropped.since}."
        return f" It takes {listed([*map(quoted, self.schema.attributes)], 'and') or 'none'}."

    def attribute_candidates(self, unknown: str) -> list[str]:
        if any(unknown in other.attributes for other in self._history):
            return []
        specs, kind = self.schema.attributes, self.operation.by_name[unknown].kind
        return [name for name in self.absent_attributes() if kind in ("", specs[name].kind)]

    def is_misnamed(self, missing: str, unknown: Sequence[str]) -> bool:
        is_from_other_opset = any(name in other.attributes for name in unknown for other in self._history)
        return is_from_other_opset or super().is_misnamed(missing, unknown)

    def kind_problem(self, attribute: Attribute, spec: AttributeSpec) -> Problem | None:
        problem = super().kind_problem(attribute, spec)
        if problem is None or attribute.reference or attribute.kind != "int" or spec.kind not in ("float", "ints"):
            return problem
        meant = f"{attribute.value}.0" if spec.kind == "float" else f"[{attribute.value}]"
        return problem._replace(message=f"{problem.message} Write {meant}.")

    def value_problem(self, attribute: Attribute, spec: AttributeSpec) -> Problem | None:
        name, value = attribute.name, attribute.value
        if name in ELEMENT_TYPE_ATTRIBUTES and isinstance(value, int) and value not in BY_NUMBER:
            return self.refuse(attribute, f"is {value}, which is no element type: 1 is float32, 7 is int64")
        choices = choices_of(self.schema, name)
        if choices is None or not isinstance(value, str):
            return None
        problem = super().value_problem(attribute, spec._replace(choices=choices.at(self._version)))
        if problem is None:
            return None
        # Runtimes seldom tell one opset's values from another's.
        if (opsets := choices.versions.get(value)) is not None:
            when = f"from opset {opsets.start}" if self._version < opsets.start else f"below opset {opsets.stop}"
            return problem._replace(message=f"{problem.message} That is valid only {when}.", severity=Severity.WARNING)
        # They take an empty auto_pad as the default.
        is_refused = choices.enforced and (value or name != "auto_pad")
        return problem if is_refused else problem._replace(severity=Severity.WARNING)

    def input_advice(self) -> str:
        count, schema = len(self.inputs), self.schema
        fitting = [other for other in self._history if count in allowed_counts(other.inputs)]
        if later := next((other for other in fitting if other.since > schema.since), None):
            moved = [quoted(each.name) for each in later.inputs[:count] if each.name in schema.attributes]
            if moved:
                verb = "is an attribute here, and an input" if len(moved) == 1 else "are attributes here, and inputs"
                return f" {listed(moved, 'and')} {verb} only from opset {later.since}."
            return f" It takes {counted(count, 'input')} from opset {later.since}."
        if fitting:
            return f" It took {counted(count, 'input')} in opset {fitting[-1].since}."
        return ""


def repeated_attributes(operation: Operation) -> Iterator[Problem]:
    if len(operation.by_name) < len(operation.attributes):
        for name, count in Counter(attribute.name for attribute in operation.attributes).items():
            if count > 1:
                message = f"The attribute {quoted(name)} is given {count} times."
                yield Problem(codes.BAD_ATTRIBUTE, message, Part("attribute", name))
