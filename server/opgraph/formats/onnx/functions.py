"""The model's local functions: which one a node calls, and what the call gives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Severity
from opgraph.formats.onnx.schemas import history
from opgraph.formats.onnx.signatures.check import repeated_attributes
from opgraph.graph.model import FunctionName, Graph, Model
from opgraph.graph.operations import Operation
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.text.names import counted, quoted
from opgraph.text.wording import did_you_mean, listed, nearest_name


class LocalFunctions:
    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def _functions(self) -> Mapping[FunctionName, Sequence[Graph]]:
        return self._model.functions_by_name

    def callees(self, operation: Operation) -> Sequence[Graph]:
        """Several only where a definition is repeated. A standard operator wins over a function of its name."""
        found = self._functions.get((operation.domain, operation.name, operation.overload), ())
        return () if found and history(operation.domain, operation.name) else found

    def near_miss(self, operation: Operation) -> Problem | None:
        """An operator of a custom domain is no fault, unless it looks like a typo for one of the functions."""
        if not self._functions:
            return None
        firsts = [found[0] for found in self._functions.values()]
        if namesakes := [each for each in firsts if (each.domain, each.name) == (operation.domain, operation.name)]:
            meant = namesakes[0].qualified_name
        else:
            meant = nearest_name(operation.name, (each.name for each in firsts if each.domain == operation.domain))
        if not meant:
            return None
        message = f"The model defines no function {quoted(str(operation))}.{did_you_mean(meant)}"
        return Problem(codes.UNKNOWN_OP, message, severity=Severity.WARNING, group=str(operation), suggestion=meant)

    def misplaced(self, operation: Operation) -> Problem | None:
        """Reports an operator that its domain lacks, if another domain has a function of that name."""
        for domain, name, overload in self._functions:
            if (name, overload) == (operation.name, operation.overload):
                meant = self._functions[domain, name, overload][0].qualified_name
                message = f"There is no operator {quoted(str(operation))}.{did_you_mean(meant)}"
                return Problem(codes.UNKNOWN_OP, message, group=str(operation), suggestion=meant)
        return None


def call(ctx: RuleContext, function: Graph) -> Sequence[TensorType]:
    name = quoted(function.name)
    ctx.problems.extend(repeated_attributes(ctx.operation))
    supplied = {key: default for key, default in function.parameters.items() if default is not None}
    for key, attribute in ctx.operation.by_name.items():
        supplied[key] = attribute
        if key not in function.parameters and not (key.startswith("__") or function.damaged):
            known = listed([*map(quoted, list(function.parameters)[:10])], "and") or "none"
            meant = nearest_name(key, function.parameters)
            advice = did_you_mean(meant) or f" It takes {known}."
            message = f"The function {name} has no attribute {quoted(key)}.{advice}"
            ctx.report(codes.BAD_ATTRIBUTE, message, Part("attribute", key), Severity.WARNING, suggestion=meant)
    if function.damaged:
        # Its parameters may be among what is lost, and would then be taken for omitted.
        ctx.run(function, [TensorType()] * len(function.inputs), supplied)
        return ()

    inputs, outputs = len(function.inputs), len(function.outputs)
    if len(ctx.inputs) > inputs:
        message = f"The function {name} takes {counted(inputs, 'input')}, but is given {len(ctx.inputs)}."
        ctx.report(codes.BAD_ARITY, message, Part("input", inputs))
        return ()
    if len(ctx.outputs) != outputs:
        message = f"The function {name} gives {counted(outputs, 'output')}, but the call has {len(ctx.outputs)}."
        # The format lets a call leave trailing outputs off, though onnx's inference and onnxruntime stumble on it.
        severity = Severity.WARNING if len(ctx.outputs) < outputs else None
        ctx.report(codes.BAD_ARITY, message, Part("output", outputs), severity)
    return ctx.run(function, ctx.inputs, supplied).outputs
