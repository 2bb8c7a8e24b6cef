"""The targets `openvino` and `opencv`, whose tables were learnt by giving generated models to the real runtimes.

A table has an entry for each release. Its `operators` are those that the runtime knows, each with its `rules` and the
`types` that ran. Its other keys are named in `scripts/vendor_targets/habits.py`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opgraph.analysis.targets import Site, Support, Target
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import DECLARED, Part, Problem, Severity, operand
from opgraph.formats.onnx.schemas import history
from opgraph.formats.onnx.targets.tables import read_table
from opgraph.formats.onnx.targets.vendors.neighbours import is_dead, is_known
from opgraph.formats.onnx.targets.vendors.rules import Candidate, candidates, read_rules, sources_fit
from opgraph.formats.onnx.targets.vendors.traits import Application
from opgraph.graph.model import Kind, Model, Node
from opgraph.graph.operations import Operation
from opgraph.inference.results import FrameResults
from opgraph.operators.context import Reach, Results, RuleContext
from opgraph.operators.verdicts import Verdict
from opgraph.text.names import quoted

_INT32 = range(-(2**31), 2**31)
_TWO_RANKS = "two ranks"
# What fails at the first run also depends on sizes and values, which the rules do not see, so it is the least certain.
_SEVERITIES = {"load": Severity.ERROR, "run": Severity.INFORMATION, "wrong": Severity.WARNING}


class ProbedRuntime(Target):
    def __init__(self, name: str, version: str) -> None:
        super().__init__(name, version)
        self._table = read_table(name)[version]
        self._rules = {name: read_rules(entry.get("rules", ())) for name, entry in self._table["operators"].items()}

    def boundary_problems(self, frame: FrameResults) -> Iterator[tuple[Node, Problem]]:
        for node in frame.scope.graph.inputs + frame.scope.graph.outputs:
            if predicate := self._refused_end(node, frame):
                message = f"{self.label} {predicate}"
                yield node, Problem(codes.UNSUPPORTED_BY_TARGET, message, DECLARED, group=message)

    def _refused_end(self, node: Node, frame: FrameResults) -> str:
        """A shape that the user gives counts as declared, since their program can set it before it compiles."""
        type_ = frame.result(node).type(0)
        if type_.container[:1] == ("seq",) and not self._table["takes_sequence_results"]:
            return "takes no sequence as an input or output of the model."
        if node.kind is not Kind.INPUT or type_.container or self._table["takes_inputs_without_rank"]:
            return ""
        # An input that has a weight of its name need not be fed.
        scope = frame.scope
        is_fed = any(name in scope.users and name not in scope.definitions.duplicates for name in node.outputs)
        if is_fed and type_.dtype is not None and type_.shape is None:
            return "needs the rank of each input. Declare a shape, whose sizes may be dynamic."
        return ""

    def verdicts(self, ctx: RuleContext, results: Results, model: Model) -> Iterator[Verdict]:
        operation = ctx.operation
        if not self._knows(operation):
            if not (ctx.is_call and self._table["calls_functions"]):
                yield self._lacking(ctx)
            return
        application = Application(operation, ctx.signature.schema, ctx.inputs, results, ctx.outputs)
        for candidate in candidates(self._rules.get(str(operation), ()), application):
            yield self._failure(candidate, application)
        if str(operation) in self._table["narrows_int64"]:
            yield from self._narrowed(ctx)
        if str(operation) == "If" and not self._table["takes_branches_of_two_ranks"]:
            yield from self._two_ranks(ctx, results)

    def _knows(self, operation: Operation) -> bool:
        return str(operation) in self._rules or operation.name in self._table["in_any_domain"]

    def _lacking(self, ctx: RuleContext) -> Verdict:
        name = quoted(str(ctx.operation))
        if ctx.is_call:
            message = (
                f"{self.label} cannot call the model's own functions, such as {name}. Inline them with onnx.inliner."
            )
            return Verdict(Problem(codes.UNSUPPORTED_BY_TARGET, message, group="calls"))
        message = f"{self.label} has no operator {name}. Write it with other operators, or register an extension."
        return Verdict(Problem(codes.UNSUPPORTED_BY_TARGET, message))

    def _failure(self, candidate: Candidate, application: Application) -> Verdict:
        rule, operator = candidate.rule, application.operation
        what = {
            "load": f"refuses {operator}",
            "run": f"loads the model, but is likely to fail at the first run, on {operator}",
            "wrong": f"computes {operator} wrongly",
        }[rule.stage]
        message = f"{self.label} {what}{rule.when(application)}.{rule.advice(application)}"
        dtype = rule.dtype(application)
        group = f"{dtype} {rule.sources}" if dtype else f"{operator} {candidate.position}"
        problem = Problem(codes.UNSUPPORTED_BY_TARGET, message, rule.where(application), _SEVERITIES[rule.stage], group)
        return Verdict(problem, dtype, when_run=rule.stage != "load", pattern=candidate.pattern)

    def _narrowed(self, ctx: RuleContext) -> Iterator[Verdict]:
        """A node whose inputs are all known is folded at full width."""
        if all(map(is_known, ctx.inputs)):
            return
        for index, type_ in enumerate(ctx.operands):
            values = type_.values if type_.dtype == "int64" else None
            if too_wide := [value for value in values or () if isinstance(value, int) and value not in _INT32]:
                message = (
                    f"{self.label} computes int64 in 32 bits, and {operand(index)} holds {too_wide[0]}. "
                    f"The model loads, but {ctx.operation} gives wrong results."
                )
                problem = Problem(codes.UNSUPPORTED_BY_TARGET, message, Part("input", index), Severity.WARNING, "int64")
                yield Verdict(problem, when_run=True)

    def _two_ranks(self, ctx: RuleContext, results: Results) -> Iterator[Verdict]:
        if not is_known(ctx.input(0)) and any(result.shape is None for result in results):
            message = (
                f"{self.label} needs the rank of every value, and the branches of this If give different ranks. "
                "PyTorch writes such an If for a squeeze of a dynamic axis: fix that size, or reshape instead."
            )
            yield Verdict(Problem(codes.UNSUPPORTED_BY_TARGET, message), pattern=_TWO_RANKS)

    def review(self, verdict: Verdict, site: Site) -> Verdict | None:
        if verdict.pattern == _TWO_RANKS:
            holds = site.reach is not Reach.NEVER and _gives_two_ranks(site)
        else:
            holds = sources_fit(verdict.pattern, site)
        may_be_dropped = self._table["drops_dead_nodes"] or verdict.when_run
        return verdict if holds and not (may_be_dropped and is_dead(site)) else None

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


def _gives_two_ranks(site: Site) -> bool:
    ranks = []
    for branch, _ in site.frame.result(site.node).blocks:
        types = (branch.input_type(output, 0) for output in branch.scope.graph.outputs)
        ranks.append([None if type_ is None else type_.rank for type_ in types])
    return any(None not in pair and len(set(pair)) > 1 for pair in zip(*ranks, strict=False))


def versions(name: str) -> Sequence[str]:
    return list(read_table(name))


def target(name: str, version: str) -> Target:
    return ProbedRuntime(name, version)
