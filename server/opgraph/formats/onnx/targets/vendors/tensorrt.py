"""The target `tensorrt`. It is known only from its maker's table of operators, so every finding is a warning.

For each release, the table has the range of `opsets` and the `operators` that are listed as supported. Each has its
`types`, the trait that they are the values of, and `rules` for those of its restrictions that traits can express. Its
`bounds` are inputs, each with the number that it must stay below, and `one_rank` says that its branches must agree.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opgraph.analysis.targets import NodeInFrame, Support, Target
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Part, Problem, Severity, operand
from opgraph.formats.onnx.checks.header import landmark
from opgraph.formats.onnx.targets.remedies import has_equivalent, rewrite_advice, substitutions
from opgraph.formats.onnx.targets.tables import read_table
from opgraph.formats.onnx.targets.vendors.branches import (
    TWO_RANKS,
    TWO_RANKS_ADVICE,
    gives_two_ranks,
    may_give_two_ranks,
)
from opgraph.formats.onnx.targets.vendors.neighbours import is_dead
from opgraph.formats.onnx.targets.vendors.rules import candidates, read_rules, sources_fit
from opgraph.formats.onnx.targets.vendors.traits import Application
from opgraph.formats.onnx.versions import IMPORT
from opgraph.graph.model import Model
from opgraph.graph.operations import Operation
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.verdicts import Verdict
from opgraph.text.names import quoted
from opgraph.text.spans import Span
from opgraph.text.wording import listed


class TensorRt(Target):
    def __init__(self, name: str, version: str) -> None:
        super().__init__(name, version)
        release = read_table(name)[version]
        self._first_opset, self._last_opset = release["opsets"]
        self._operators = release["operators"]
        self._rules = {name: read_rules(entry["rules"]) for name, entry in self._operators.items()}

    def _warning(self, predicate: str, where: Part | Span = OPERATOR, group: str = "") -> Problem:
        message = f"According to onnx-tensorrt's table of operators, {self.label} {predicate}"
        return Problem(codes.UNSUPPORTED_BY_TARGET, message, where, Severity.WARNING, group)

    def header_problems(self, model: Model) -> Iterator[Problem]:
        opset = model.main.imports.get("")
        if opset is not None and not self._first_opset <= opset <= self._last_opset:
            predicate = (
                f"takes opsets {self._first_opset} to {self._last_opset}; this is {opset}. {rewrite_advice(self)}"
            )
            nearest = min(max(opset, self._first_opset), self._last_opset)
            problem = self._warning(predicate, landmark(model, "opset_import"))
            yield problem._replace(subject=IMPORT, suggestion=str(nearest))

    def verdicts(self, ctx: RuleContext, results: Results, model: Model) -> Iterator[Verdict]:
        operator = str(ctx.operation)
        if ctx.is_call or _is_its_own(ctx.operation):
            return
        if operator not in self._operators:
            # The table has no domains, so it does not speak against another domain's operator of a listed name.
            if ctx.operation.name not in self._operators:
                predicate = f"has no operator {quoted(operator)}. Write it with other operators, or provide a plugin."
                if has_equivalent(ctx.operation):
                    predicate += f" {rewrite_advice(self)}"
                yield Verdict(self._warning(predicate))
            return
        application = Application(ctx.operation, ctx.signature.schema, ctx.inputs, results, ctx.outputs)
        yield from self._type_verdicts(application)
        for position, rule, pattern in candidates(self._rules[operator], application):
            predicate = f"does not take {operator}{rule.when(application)}.{rule.advice(application)}"
            if has_equivalent(ctx.operation):
                predicate += f" {rewrite_advice(self)}"
            problem = self._warning(predicate, rule.where(application), f"{operator} {position}")
            yield Verdict(problem, pattern=pattern)
        yield from self._bound_verdicts(ctx)
        if self._operators[operator]["one_rank"] and may_give_two_ranks(ctx, results):
            predicate = f"does not take an If whose branches give different ranks. {TWO_RANKS_ADVICE}"
            yield Verdict(self._warning(predicate), pattern=TWO_RANKS)

    def _bound_verdicts(self, ctx: RuleContext) -> Iterator[Verdict]:
        for index, bound in self._operators[str(ctx.operation)]["bounds"]:
            type_ = ctx.inputs[index] if index < len(ctx.inputs) else None
            values = () if type_ is None else type_.values or ()
            if any(isinstance(value, int) and value >= bound for value in values):
                predicate = f"takes {ctx.operation} only if {operand(index)} is less than {bound}."
                yield Verdict(self._warning(predicate, Part("input", index)))

    def _type_verdicts(self, application: Application) -> Iterator[Verdict]:
        entry = self._operators[str(application.operation)]
        dtype = application.value(tuple(entry["typed"])) if entry["typed"] else None
        if dtype is None or dtype in entry["types"]:
            return
        if dtype == "float64" and "float32" in entry["types"]:
            predicate = "computes float64 as float32. Export the model in float32 to see what it will give."
        else:
            predicate = f"does not take {application.operation} on {dtype}. It takes {listed(entry['types'])}."
            if any(change.new in entry["types"] for change in substitutions(str(application.operation), [dtype])):
                predicate += f" {rewrite_advice(self)}"
        yield Verdict(self._warning(predicate, group=dtype), dtype)

    def review(self, verdict: Verdict, judged: NodeInFrame) -> Verdict | None:
        holds = gives_two_ranks(judged) if verdict.pattern == TWO_RANKS else sources_fit(verdict.pattern, judged)
        return verdict if holds and not is_dead(judged) else None

    def support(self, operation: Operation) -> Sequence[Support]:
        entry = self._operators.get(str(operation))
        if entry is None:
            return []
        return [Support(f"opsets {self._first_opset} to {self._last_opset}", ", ".join(entry["types"]))]


def _is_its_own(operation: Operation) -> bool:
    """The table leaves out TensorRT's own operators and plugins, whose names tell them."""
    return operation.domain == "trt" or operation.name.startswith("TRT_") or operation.name.endswith("_TRT")


def versions(name: str) -> Sequence[str]:
    return list(read_table(name))


def target(name: str, version: str) -> Target:
    return TensorRt(name, version)
