"""Holds a node against onnxruntime's own schemas. What any known release takes is no error."""

from __future__ import annotations

import re

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.onnx.runtime_schemas import (
    RuntimeSchema,
    known_releases,
    runtime_operators,
    runtime_schemas,
    show_releases,
)
from opgraph.formats.onnx.schemas import history, show_opset
from opgraph.formats.onnx.signatures.check import OnnxCheck
from opgraph.graph.operations import Operation
from opgraph.operators.context import RuleContext
from opgraph.operators.signature_check import has_error
from opgraph.text.names import quoted
from opgraph.text.wording import did_you_mean, nearest_name

# The builds for training and for several GPUs have further operators, and do not list their schemas.
_OF_OTHER_BUILDS = re.compile(
    r"Grad|Optimizer|Accumulator|Training$|Internal$|^YieldOp|^PythonOp"
    r"|^Nccl|^Distributed|^Sharded|^All(Reduce|Gather|ToAll)$"
)


def _schemas_for(ctx: RuleContext) -> list[RuntimeSchema]:
    return runtime_schemas(ctx.operation.domain, ctx.operation.name, ctx.imports)


def _problems_under(schema: RuntimeSchema, ctx: RuleContext) -> list[Problem]:
    return OnnxCheck(schema, ctx.version, ctx.operation, ctx.inputs, ctx.outputs).problems()


def fitting_schema(ctx: RuleContext) -> RuntimeSchema | None:
    """Gives the schema of the newest release that takes the node or, if none does, of the newest that has it."""
    schemas = _schemas_for(ctx)
    fitting = (schema for schema in schemas if not has_error(_problems_under(schema, ctx)))
    return next(fitting, schemas[0]) if schemas else None


def runtime_problems(schema: RuntimeSchema, ctx: RuleContext) -> list[Problem]:
    """Gives the node's problems under its fitting schema. If only older releases take it, those are warnings."""
    if schema.is_current:
        return _problems_under(schema, ctx)
    newest = _schemas_for(ctx)[0]
    excuse = f"It fits {schema.name} as it was until {show_releases(schema.releases[-1:])}."
    if schema is newest:
        outdated = Problem(codes.UNKNOWN_OP, f"{excuse} Later releases lack it.", severity=Severity.WARNING)
        return _problems_under(schema, ctx) or [outdated._replace(group=str(ctx.operation))]
    refusal = _problems_under(newest, ctx)[0]
    return [refusal._replace(message=f"{refusal.message} {excuse}", severity=Severity.WARNING, group=schema.name)]


def unknown_runtime_operator(operation: Operation, version: int) -> Problem:
    """Reports an operator that no release has in one of onnxruntime's domains, at this opset."""
    name, domain, meant, severity = operation.name, operation.domain, "", Severity.ERROR
    message = f"There is no operator {quoted(str(operation))} in {show_releases(known_releases())}."
    if name in runtime_operators(domain):
        message = f"{name} is not in {show_opset(domain, version)}, which is imported here."
    elif history("", name):
        message += f" {name} belongs to the default domain."
    elif _OF_OTHER_BUILDS.search(name):
        message, severity = f"{message} A build for training or for several GPUs may have it.", Severity.WARNING
    else:
        meant = nearest_name(name, runtime_operators(domain))
        message += did_you_mean(meant)
    return Problem(codes.UNKNOWN_OP, message, severity=severity, group=str(operation), suggestion=meant)
