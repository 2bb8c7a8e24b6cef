"""A node's signature, with its attributes parsed, and the check that MXNet's loader makes against it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem
from opgraph.formats.mxnet import literals
from opgraph.formats.mxnet.schemas import registry
from opgraph.graph.operations import Attribute, Operation
from opgraph.operators.context import RuleContext
from opgraph.operators.schema import AttributeSpec, Parameter, Schema, Signature, allowed_counts, as_written
from opgraph.operators.signature_check import SignatureCheck
from opgraph.operators.table import Operator
from opgraph.text.names import counted, quoted
from opgraph.text.wording import listed

# Before these were written as __lr_mult__, they stood bare or after an input's name. The loader still takes them.
_USER_KEYS = ("ctx_group", "lr_mult", "wd_mult", "force_mirroring", "mirror_stage", "profiler_scope")
# For files older than this, the loader makes up the variables that a node lacks.
_FIRST_WITH_ALL_INPUTS = 900
_STATISTICS = ["moving_mean", "moving_var"]
_VISIBLE, _HIDDEN = Parameter("output"), Parameter("output", optional=True)


def is_user_key(key: str) -> bool:
    return (len(key) > 4 and key.startswith("__") and key.endswith("__")) or key.endswith(_USER_KEYS)


@lru_cache(maxsize=8192)
def signature_of(operation: Operation) -> Signature:
    """The optional outputs are those that MXNet hides, such as BatchNorm's mean. An entry may still refer to them."""
    schema = registry().find(operation.name)
    if schema is None:
        return as_written(None, operation)
    values: dict[str, Any] = {}
    for name, spec in schema.attributes.items():
        if name in operation.by_name:
            with suppress(ValueError):
                values[name] = _parse(spec, str(operation.by_name[name].value))
        elif not spec.required:
            values[name] = None
            with suppress(ValueError):
                values[name] = spec.default and _parse(spec, str(spec.default.value))
    if undecided := schema.attributes.keys() - values.keys():
        return Signature(schema, None, None, values, undecided)
    return Signature(schema, *_inputs_and_outputs(schema, values), values)


def visible_outputs(signature: Signature) -> int | None:
    return None if signature.outputs is None else allowed_counts(signature.outputs).start


def _parse(spec: AttributeSpec, text: str) -> Any:
    if spec.nullable and text.strip().lower() == "none":
        return None
    value = literals.parse(spec.kind, text)
    if spec.choices and value not in spec.choices:
        raise ValueError(listed([*map(quoted, spec.choices)]))
    return value


def _inputs_and_outputs(
    schema: Schema, values: Mapping[str, Any]
) -> tuple[list[Parameter] | None, list[Parameter] | None]:
    def is_chosen(switch: str, option: str) -> bool:
        spec = schema.attributes[switch]
        if spec.kind == "bool" or spec.choices:
            return bool(values[switch] == _parse(spec, option))
        return (values[switch] is None) is (option == "None")

    arities, inputs, outputs = registry().arities(schema), None, None
    chosen = (case for options, case in arities.cases if all(map(is_chosen, arities.switches, options)))
    if case := next(chosen, None):
        names, visible, total = case
        inputs = None if arities.variadic else [*map(Parameter, names)]
        outputs = [_VISIBLE] * visible + [_HIDDEN] * (total - visible)
    count = values.get("num_outputs")
    if schema.name == "_split_v2":
        count = values["sections"] or len(values["indices"])
    if count is None:
        return (None, None) if arities.counted else (inputs, outputs)
    return (inputs, [_VISIBLE] * count) if 0 < count <= limits.RESULTS else (None, None)


class MxnetCheck(SignatureCheck):
    def __init__(self, ctx: RuleContext, operator: Operator, version: int | None, is_newer: bool, bodies: int) -> None:
        """`is_newer` says that the file comes from a later release. `bodies` is the operator's number of subgraphs."""
        signature = ctx.signature
        if signature.attributes.get("sample_type") == "bilinear":
            signature = signature._replace(inputs=[Parameter("data"), Parameter("weight")])
        super().__init__(signature, operator, ctx.operation, ctx.inputs, ctx.outputs)
        self._version = version
        self._is_newer = is_newer
        self._bodies = bodies

    def attribute_problems(self) -> Iterator[Problem]:
        return (problem._replace(group=problem.message) for problem in super().attribute_problems())

    def unknown_attribute(self, name: str) -> Problem | None:
        return None if self._is_newer or is_user_key(name) else super().unknown_attribute(name)

    def attribute_advice(self, unknown: str) -> str:
        return f" If it is your own, write it as {quoted(f'__{unknown}__')}."

    def kind_problem(self, attribute: Attribute, spec: AttributeSpec) -> Problem | None:
        """Every value is a string, so parsing it is the check of both its kind and its value."""
        try:
            _parse(spec, str(attribute.value))
        except ValueError as expected:
            return self.refuse(attribute, f"must be {expected}, not {quoted(str(attribute.value))}")
        return None

    def value_problem(self, attribute: Attribute, spec: AttributeSpec) -> Problem | None:
        return None

    def arity_problems(self) -> Iterator[Problem]:
        stated, given = self.signature.attributes.get("num_args"), len(self.inputs)
        if stated is None or self.signature.inputs is not None or not registry().arities(self.schema).variadic:
            yield from (problem._replace(group=problem.message) for problem in super().arity_problems())
        elif stated != given + self._bodies:
            has = counted(given, "input")
            if self._bodies:
                has += f" and {counted(self._bodies, 'subgraph')}"
            message = f"'num_args' is {stated}, but this {self.subject} has {has}."
            yield Problem(codes.BAD_ARITY, message, Part("attribute", "num_args"))
        elif stated == 0:
            yield Problem(codes.BAD_ARITY, f"{self.subject} needs at least one input.")

    def excuses_input_count(self) -> bool:
        missing = [parameter.name for parameter in (self.signature.inputs or ())[len(self.inputs) :]]
        if not missing or not self.inputs:
            return False
        # A dump does not tell how old its symbol is.
        return missing == _STATISTICS if self._version is None else self._version < _FIRST_WITH_ALL_INPUTS

    def input_advice(self) -> str:
        arities = registry().arities(self.schema)
        if len(arities.switches) != 1 or len({len(case[0]) for _, case in arities.cases if case}) < 2:
            return ""
        switch = arities.switches[0]
        return f" The number depends on {quoted(switch)}, which is {self.signature.attributes[switch]}."
