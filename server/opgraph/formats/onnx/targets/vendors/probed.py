"""The targets `openvino` and `opencv`, whose tables were learnt by giving generated models to the real runtimes.

A table has an entry for each release. Its `operators` are those that the runtime knows, each with its `rules` and the
`types` that ran. Its other keys are named in `scripts/vendor_targets/habits.py`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opgraph.analysis.targets import NodeInFrame, Support, Target
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import DECLARED, Part, Problem, Severity, operand
from opgraph.formats.onnx.schemas import history
from opgraph.formats.onnx.targets.remedies import has_equivalent, rewrite_advice, substitutions
from opgraph.formats.onnx.targets.tables import read_table
from opgraph.formats.onnx.targets.vendors.branches import (
    TWO_RANKS,
    TWO_RANKS_ADVICE,
    gives_two_ranks,
    may_give_two_ranks,
)
from opgraph.formats.onnx.targets.vendors.neighbours import is_dead, is_known
from opgraph.formats.onnx.targets.vendors.rules import Rule, RuleMatch, candidates, read_rules, sources_fit
from opgraph.formats.onnx.targets.vendors.traits import Application
from opgraph.graph.model import Kind, Model, Node
from opgraph.graph.operations import Operation
from opgraph.inference.results import FrameResults
from opgraph.operators.context import Reach, Results, RuleContext
from opgraph.operators.verdicts import Verdict
from opgraph.text.names import quoted

_INT32 = range(-(2**31), 2**31)
# Exporters write these for "no bound", which they still mean when they are cut to 32 bits.
_NO_BOUND = (-(2**63), 1 - 2**63, 2**63 - 1)
# What fails at the first run also depends on sizes and values, which the rules do not see, so it is the least certain.
_SEVERITIES = {"load": Severity.ERROR, "run": Severity.INFORMATION, "wrong": Severity.WARNING}


class ProbedRuntime(Target):
    def __init__(self, name: str, version: str) -> None:
        super().__init__(name, version)
        self._table = read_table(name)[version]
        self.calls_functions = self._table["calls_functions"]
        self._rules = {name: read_rules(entry.get("rules", ())) for name, entry in self._table["operators"].items()}

    def boundary_problems(self, frame: FrameResults) -> Iterator[tuple[Node, Problem]]:
        for node in frame.scope.graph.inputs + frame.scope.graph.outputs:
            if predicate := self._refused_end(node, frame):
                message = f"{self.label} {predicate}"
                yield node, Problem(codes.UNSUPPORTED_BY_TARGET, message, DECLARED, group=message)

    def _refused_end(self, node: Node, frame: FrameResults) -> str:
        """A shape that the user gives counts as declared, since their program can set it before it compiles."""
        type_ = frame.result(node).type(0)
        if type_.container[:1] == ("seq",) and self._table["refuses_sequence_ends"]:
            is_used = node.kind is Kind.OUTPUT or any(name in frame.scope.users for name in node.outputs)
            return "takes no sequence as an input or output of the model." if is_used else ""
        lacks_rank = type_.dtype is not None and type_.shape is None and not type_.container
        if node.kind is not Kind.INPUT or not lacks_rank or self._table["takes_inputs_without_rank"]:
            return ""
        # An input that has a weight of its name need not be fed.
        if any(name in frame.scope.definitions.duplicates for name in node.outputs):
            return ""
        return "needs the rank of each input. Declare a shape, whose sizes may be dynamic."

    def verdicts(self, ctx: RuleContext, results: Results, model: Model) -> Iterator[Verdict]:
        operation = ctx.operation
        if not self._knows(operation):
            if not (ctx.is_call and self.calls_functions):
                yield self._lacking(ctx)
            return
        application = Application(operation, ctx.signature.schema, ctx.inputs, results, ctx.outputs)
        for candidate in candidates(self._rules.get(str(operation), ()), application):
            yield self._failure(candidate, application)
        if str(operation) in self._table["narrows_int64"]:
            yield from self._narrowed(ctx)
        if not self._table["takes_branches_of_two_ranks"] and may_give_two_ranks(ctx, results):
            message = f"{self.label} needs the rank of every value, and the branches of this If give different ranks."
            yield Verdict(Problem(codes.UNSUPPORTED_BY_TARGET, f"{message} {TWO_RANKS_ADVICE}"), pattern=TWO_RANKS)

    def _knows(self, operation: Operation) -> bool:
        return str(operation) in self._rules or operation.name in self._table["in_any_domain"]

    def _lacking(self, ctx: RuleContext) -> Verdict:
        name = quoted(str(ctx.operation))
        if ctx.is_call:
            message = f"{self.label} cannot call the model's own functions, such as {name}. {rewrite_advice(self)}"
            return Verdict(Problem(codes.UNSUPPORTED_BY_TARGET, message, group="calls"))
        message = f"{self.label} has no operator {name}. Write it with other operators, or register your own."
        if has_equivalent(ctx.operation):
            message += f" {rewrite_advice(self)}"
        return Verdict(Problem(codes.UNSUPPORTED_BY_TARGET, message))

    def _failure(self, candidate: RuleMatch, application: Application) -> Verdict:
        rule, operator = candidate.rule, application.operation
        what = {
            "load": f"refuses {operator}",
            "run": f"loads the model, but is likely to fail at the first run, on {operator}",
            "wrong": f"computes {operator} wrongly",
        }[rule.stage]
        message = f"{self.label} {what}{rule.when(application)}.{rule.advice(application)}"
        dtype = rule.dtype(application)
        if rule.other_opset or self._has_remedy(rule, application):
            message += f" {rewrite_advice(self)}"
        group = f"{dtype} {rule.sources}" if dtype else f"{operator} {candidate.position}"
        problem = Problem(codes.UNSUPPORTED_BY_TARGET, message, rule.where(application), _SEVERITIES[rule.stage], group)
        return Verdict(
            problem, dtype, when_run=rule.stage != "load", pattern=candidate.pattern, other_version=rule.other_opset
        )

    def _has_remedy(self, rule: Rule, application: Application) -> bool:
        operator = str(application.operation)
        blamed = [application.value((each.kind, each.subject)) for each in rule.conditions if each.kind == "type"]
        ran = {name for names in self._table["operators"][operator].get("types", {}).values() for name in names}
        can_be_cast = any(change.new in ran for change in substitutions(operator, blamed))
        return can_be_cast or has_equivalent(application.operation)

    def _narrowed(self, ctx: RuleContext) -> Iterator[Verdict]:
        """A node whose inputs are all known is folded at full width."""
        if all(map(is_known, ctx.inputs)):
            return
        for index, type_ in enumerate(ctx.operands):
            values = type_.values if type_.dtype == "int64" else None
            if too_wide := list(filter(_is_too_wide, values or ())):
                message = (
                    f"{self.label} computes int64 in 32 bits, and {operand(index)} holds {too_wide[0]}. "
                    f"The model loads, but {ctx.operation} can give wrong results."
                )
                problem = Problem(codes.UNSUPPORTED_BY_TARGET, message, Part("input", index), Severity.WARNING, "int64")
                yield Verdict(problem, when_run=True)

    def review(self, verdict: Verdict, judged: NodeInFrame) -> Verdict | None:
        # An operator is looked up even in a branch that is never taken, but such a branch is not compiled.
        if judged.reach is Reach.NEVER and self._knows(judged.node.operation):
            return None
        if (self._table["drops_dead_nodes"] or verdict.when_run) and is_dead(judged):
            return None
        holds = gives_two_ranks(judged) if verdict.pattern == TWO_RANKS else sources_fit(verdict.pattern, judged)
        return verdict if holds else None

    def puts_up_with(self, problem: Problem, node: Node | None) -> bool:
        if problem.code == codes.UNKNOWN_OP:
            return node is not None and str(node.operation) in self._rules
        return problem.code == codes.OUT_OF_ORDER and self._table["sorts_nodes"]

    def support(self, operation: Operation) -> Sequence[Support]:
        if not self._knows(operation):
            return []
        refused = {
            version
            for rule in self._rules.get(str(operation), ())
            if [each.kind for each in rule.conditions] == ["version"]
            for version in rule.conditions[0].values
        }
        versions = "every opset"
        if refused:
            taken = [str(each.since) for each in history(operation.domain, operation.name)]
            versions = f"the versions from opsets {', '.join(each for each in taken if each not in refused)}"
        types = self._table["operators"].get(str(operation), {}).get("types", {})
        return [Support(versions, "; ".join(f"{variable}: {', '.join(names)}" for variable, names in types.items()))]


def _is_too_wide(value: object) -> bool:
    return isinstance(value, int) and value not in _INT32 and value not in _NO_BOUND


def versions(name: str) -> Sequence[str]:
    return list(read_table(name))


def target(name: str, version: str) -> Target:
    return ProbedRuntime(name, version)
