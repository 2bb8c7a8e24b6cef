"""The target `onnxruntime`: a session on the CPU, with default options."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opgraph.analysis.targets import Support, Target
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem
from opgraph.formats.onnx.checks.header import ir_version_of, landmark
from opgraph.formats.onnx.dtypes import BY_KEYWORD
from opgraph.formats.onnx.schemas import show_opset
from opgraph.formats.onnx.targets.runtime.kernels import binding, misfits
from opgraph.formats.onnx.targets.runtime.releases import releases
from opgraph.graph.model import Model
from opgraph.graph.operations import Operation
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.verdicts import Verdict


class OnnxRuntime(Target):
    def __init__(self, name: str, version: str) -> None:
        super().__init__(name, version)
        self.release = releases()[version]

    def header_problems(self, model: Model) -> Iterator[Problem]:
        ir_version = ir_version_of(model) or 0
        if ir_version > self.release.ir_version:
            message = f"{self.label} reads IR up to {self.release.ir_version}; this is {ir_version}."
            yield Problem(codes.UNSUPPORTED_BY_TARGET, message, landmark(model, "ir_version"))
        for domain, version in model.main.imports.items():
            if version > (limit := self.release.opsets.get(domain, version)):
                message = f"{self.label} reads up to {show_opset(domain, limit)}; this is {version}."
                yield Problem(codes.UNSUPPORTED_BY_TARGET, message, landmark(model, "opset_import"))

    def verdicts(self, ctx: RuleContext, results: Results, model: Model) -> Iterator[Verdict]:
        operator = str(ctx.operation)
        schema = self.release.schema(operator, ctx.version)
        if schema is None or ctx.is_call or ctx.version > self.release.opsets[ctx.operation.domain]:
            return
        kernels = [kernel for kernel in self.release.kernels(operator) if kernel.serves(schema.since)]
        bound = binding(schema, ctx.inputs, results)
        lacking = min((misfits(kernel, bound) for kernel in kernels), key=len, default=[])
        if lacking and bound[lacking[0]] in BY_KEYWORD and bound[lacking[0]] != "float16":
            dtype = BY_KEYWORD[bound[lacking[0]]].dtype
            message = f"{self.label} has no {dtype} kernel for {operator}."
            yield Verdict(Problem(codes.UNSUPPORTED_BY_TARGET, message, group=dtype), dtype)

    def support(self, operation: Operation) -> Sequence[Support]:
        return [
            Support(f"version {kernel.first}", "; ".join(f"{k}: {', '.join(v)}" for k, v in kernel.types.items()))
            for kernel in self.release.kernels(str(operation))
        ]


def versions(name: str) -> Sequence[str]:
    return list(releases())


def target(name: str, version: str) -> Target:
    return OnnxRuntime(name, version)
