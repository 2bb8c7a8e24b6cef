"""The target `onnxruntime`: a session on the CPU, with default options."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from opgraph.analysis.targets import NodeInFrame, Support, Target
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import DECLARED, Problem, Severity
from opgraph.formats.onnx.targets.remedies import rewrite_advice
from opgraph.formats.onnx.targets.runtime import fusions, inferring
from opgraph.formats.onnx.targets.runtime.header import header_problems
from opgraph.formats.onnx.targets.runtime.refusals import (
    COMPLEX,
    Question,
    Refusal,
    complex_refusal,
    has_remedy,
    own_fault,
    question_about,
    refusal,
)
from opgraph.formats.onnx.targets.runtime.releases import Release, releases
from opgraph.formats.onnx.targets.runtime.removal import is_removed
from opgraph.formats.onnx.targets.runtime.support import support
from opgraph.graph.model import Model, Node
from opgraph.graph.operations import Operation, qualified_name
from opgraph.graph.scope import Scope
from opgraph.inference.results import FrameResults
from opgraph.operators.context import Reach, Results, RuleContext
from opgraph.operators.verdicts import Verdict

_FAILS_INFERENCE, _PLACEHOLDERS = "fails-inference", "placeholders"
_FLOAT64_FUSIONS = ("fused-sigmoid", "fused-gemm")
# With no target, these codes are warnings just where onnxruntime runs the model as it is meant.
_PUT_UP_WITH = (codes.OUT_OF_ORDER, codes.MISSING_OPSET, codes.DUPLICATE_NODE_NAME, codes.INVALID_FIELD)


class OnnxRuntime(Target):
    def __init__(self, name: str, version: str) -> None:
        super().__init__(name, version)
        self.release = releases()[version]

    def header_problems(self, model: Model) -> Iterator[Problem]:
        return header_problems(self.release, self, model)

    def boundary_problems(self, frame: FrameResults) -> Iterable[tuple[Node, Problem]]:
        for node, dtype in frame.scope.lasting(_complex_ends):
            # Any node that reads it has a verdict, which leads here.
            if not any(name in frame.scope.users for name in node.outputs):
                yield node, self._problem(complex_refusal(dtype)._replace(where=DECLARED))

    def verdicts(self, ctx: RuleContext, results: Results, model: Model) -> Iterator[Verdict]:
        question = _question(self.release, ctx, results, model)
        if question is None:
            return
        if found := refusal(self.release, question, ctx):
            later = (each for each in self.release.later() if not refusal(each, question, ctx))
            problem = self._problem(found, next(later, None), has_remedy(self.release, question, found, ctx))
            yield Verdict(problem, found.dtype, found.when_run, other_version=found.other_opset)
        elif faults := list(self.fault_verdicts(ctx, model)):
            yield from faults
        elif question.operator in ("Scan", "SequenceMap"):
            yield Verdict(Problem(codes.UNSUPPORTED_BY_TARGET, _PLACEHOLDERS), pattern=_PLACEHOLDERS)
        elif pattern := fusions.possible_fusion(self.release, ctx):
            yield Verdict(Problem(codes.UNSUPPORTED_BY_TARGET, pattern), pattern=pattern)

    def fault_verdicts(self, ctx: RuleContext, model: Model) -> Iterator[Verdict]:
        fault = own_fault(ctx)
        if fault and _question(self.release, ctx, (), model) and inferring.fails_inference(ctx, fault):
            message = f"{self.label} checks each node as it loads, in branches too, and refuses this. {fault.message}"
            problem = Problem(codes.UNSUPPORTED_BY_TARGET, message, fault.where, supersedes=fault.code)
            yield Verdict(problem, pattern=_FAILS_INFERENCE)

    def review(self, verdict: Verdict, judged: NodeInFrame) -> Verdict | None:
        if verdict.pattern == _FAILS_INFERENCE:
            # Where the node is sure to run, its fault may be an error already.
            severities = (each.severity for each in judged.frame.result(judged.node).problems if not each.suspicion)
            is_marked = judged.reach is Reach.ALWAYS and any(each is not Severity.WARNING for each in severities)
            return verdict if not is_marked and inferring.sees_same_shapes(judged.node, judged.frame) else None
        if verdict.pattern == _PLACEHOLDERS:
            return self._misdeclared(verdict, judged)
        if verdict.pattern:
            return self._fused(verdict, judged)
        # Operators and types are looked up before anything is removed.
        if is_removed(self.release, judged) and verdict.dtype not in COMPLEX and self._has_schema(judged.node):
            return None
        return verdict

    def _misdeclared(self, verdict: Verdict, judged: NodeInFrame) -> Verdict | None:
        fault = inferring.misdeclared_placeholder(judged)
        if not fault or not inferring.sees_same_shapes(judged.node, judged.frame):
            return None
        return verdict._replace(problem=self._problem(Refusal("holds a body to its inputs' declarations", fault)))

    def _fused(self, verdict: Verdict, judged: NodeInFrame) -> Verdict | None:
        fusion = fusions.fusion_at(verdict.pattern, judged)
        if fusion is None or fusion.limitation not in self.release.limitations or judged.reach is Reach.NEVER:
            return None
        when_run = self.release.limitations[fusion.limitation] == "run"
        later = (each for each in self.release.later() if fusion.limitation not in each.limitations)
        found = Refusal(fusion.what, fusion.way_out, when_run=when_run)
        problem = self._problem(found, next(later, None), may_be_mended=fusion.limitation in _FLOAT64_FUSIONS)
        return verdict._replace(problem=problem, when_run=when_run)

    def _problem(self, found: Refusal, later: Release | None = None, may_be_mended: bool = False) -> Problem:
        sentences = [f"{self.label} {found.what}."]
        if found.when_run:
            sentences.append("The model loads, and fails at its first run.")
        if found.way_out:
            sentences.append(found.way_out)
        if later is not None:
            sentences.append(f"Version {later.version} takes this node.")
        if may_be_mended:
            sentences.append(rewrite_advice(self))
        message = " ".join(sentences)
        return Problem(
            codes.UNSUPPORTED_BY_TARGET, message, found.where, group=found.group, supersedes=found.supersedes
        )

    def _has_schema(self, node: Node) -> bool:
        return bool(self.release.schemas(qualified_name(node.operation.domain, node.operation.name)))

    def puts_up_with(self, problem: Problem, node: Node | None) -> bool:
        if problem.code == codes.UNKNOWN_OP:
            return node is not None and self._has_schema(node)
        return problem.code in _PUT_UP_WITH

    def support(self, operation: Operation) -> Sequence[Support]:
        return support(self.release, operation)


def _question(release: Release, ctx: RuleContext, results: Results, model: Model) -> Question | None:
    """Gives None for a node that is not onnxruntime's to judge, or whose opset has been refused in the header."""
    domain = ctx.operation.domain
    if ctx.is_call:
        return None
    # A function's nodes run at the model's opset. A domain that is not imported is taken at its newest.
    opset = model.main.imports.get(domain) or ctx.imports.get(domain) or release.opsets.get(domain, 1)
    return question_about(ctx, results, opset) if opset <= release.opsets.get(domain, opset) else None


def _complex_ends(scope: Scope) -> list[tuple[Node, str]]:
    inputs = scope.graph.inputs
    return [(node, type_.dtype) for node in inputs for type_ in node.declared if type_ and type_.dtype in COMPLEX]


def versions(name: str) -> Sequence[str]:
    return list(releases())


def target(name: str, version: str) -> Target:
    return OnnxRuntime(name, version)
