"""onnxruntime's providers for GPUs, as their lists of kernels describe them.

A provider hands each node that it has no kernel for to the CPU. Every such node gets a verdict, though one mark stands
for many, so the nodes whose `target-fallback` verdicts `review` upholds are where the provider cuts the graph.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf

from opgraph.analysis.targets import NodeInFrame, Support, Target
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.onnx.dtypes import BY_DTYPE
from opgraph.formats.onnx.targets.runtime.cpu import OnnxRuntime
from opgraph.formats.onnx.targets.runtime.kernels import binding, misfits, shown
from opgraph.formats.onnx.targets.runtime.releases import Kernel
from opgraph.formats.onnx.targets.runtime.removal import is_removed
from opgraph.formats.onnx.targets.runtime.support import by_opset, listed_types
from opgraph.formats.onnx.targets.tables import read_table
from opgraph.formats.onnx.targets.vendors.neighbours import is_folded
from opgraph.graph.model import Model
from opgraph.graph.operations import Operation
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.verdicts import Verdict

# onnxruntime takes these out of the graph before it chooses providers.
_REMOVED = ("Constant", "Identity", "Dropout")


class Provider(OnnxRuntime):
    """The header and the schemas are those of the same release on the CPU."""

    is_provider = True

    def __init__(self, name: str, version: str) -> None:
        super().__init__(name, version)
        self._kernels = {key: [Kernel(*row) for row in rows] for key, rows in read_table(name)[version].items()}

    def _serving(self, operator: str, since: int) -> list[Kernel]:
        return [kernel for kernel in self._kernels.get(operator, ()) if kernel.serves(since)]

    def verdicts(self, ctx: RuleContext, results: Results, model: Model) -> Iterator[Verdict]:
        operator = str(ctx.operation)
        # An opset that is too new has its mark in the header.
        if ctx.is_call or operator in _REMOVED or ctx.version > self.release.opsets.get(ctx.operation.domain, inf):
            return
        schema = self.release.schema(operator, ctx.version)
        if schema is None:
            yield from super().verdicts(ctx, results, model)
            return
        bound = binding(schema, ctx.inputs, results)
        lacking = min((misfits(each, bound) for each in self._serving(operator, schema.since)), key=len, default=None)
        if lacking == []:
            return
        # The verdicts that have a pattern are about what the CPU's optimiser fuses.
        if refusals := [each for each in super().verdicts(ctx, results, model) if not each.pattern]:
            yield from map(_from_a_table, refusals)
            return
        # A node that the CPU has no kernel for either is replaced by its function's body.
        is_on_cpu = any(kernel.serves(schema.since) for kernel in self.release.kernels(operator))
        # Arithmetic on shapes is left on the CPU by design, and copies no tensor.
        is_shape_arithmetic = bool(ctx.inputs) and all(each is None or each.values for each in ctx.inputs)
        if is_on_cpu and not is_shape_arithmetic:
            yield self._fallback(operator, schema.since, shown(bound[lacking[0]]) if lacking else "")

    def _fallback(self, operator: str, since: int, blamed_type: str) -> Verdict:
        """A type is to blame only if there is a kernel for this version of the operator."""
        kernel, advice = f"kernel for {operator}", ""
        if blamed_type:
            kernel = f"{blamed_type} {kernel}"
        elif firsts := [each.first for each in self._kernels.get(operator, ())]:
            kernel = f"kernel for the version of {operator} from opset {since}"
            nearest = min(firsts, key=lambda first: abs(first - since))
            advice = f" It has one for the version from opset {nearest}."
        message = f"{self.label} lists no {kernel}, so it runs on the CPU.{advice}"
        dtype = blamed_type if blamed_type in BY_DTYPE else ""
        return Verdict(Problem(codes.TARGET_FALLBACK, message, group=dtype), dtype, when_run=True)

    def review(self, verdict: Verdict, judged: NodeInFrame) -> Verdict | None:
        if verdict.problem.code != codes.TARGET_FALLBACK:
            return super().review(verdict, judged)
        return None if is_folded(judged) or is_removed(self.release, judged) else verdict

    def support(self, operation: Operation) -> Sequence[Support]:
        if str(operation) in _REMOVED:
            return super().support(operation)
        newest = self.release.opsets.get(operation.domain, 0)
        return by_opset(newest, lambda opset: self._types(str(operation), opset))

    def _types(self, operator: str, opset: int) -> str | None:
        schema = self.release.schema(operator, opset)
        kernels = [] if schema is None else self._serving(operator, schema.since)
        if not kernels:
            return None
        return "; ".join(
            f"{variable}: {listed_types(set(types))}" for kernel in kernels for variable, types in kernel.types.items()
        )


def _from_a_table(verdict: Verdict) -> Verdict:
    """The CPU surely refuses the node, but that the provider cannot take it either is known only from a document."""
    message = f"{verdict.problem.message} This holds for the CPU, and the provider lists no kernel for the node."
    return verdict._replace(problem=verdict.problem._replace(message=message, severity=Severity.WARNING))


def versions(name: str) -> Sequence[str]:
    return list(read_table(name))


def target(name: str, version: str) -> Target:
    return Provider(name, version)
