"""Whether an operator exists in the operator sets that a graph imports and, if not, where it is to be had."""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.formats.onnx.operators import OPERATORS
from opgraph.formats.onnx.schemas import STANDARD_DOMAINS, history, later_versions, operators_at, show_opset
from opgraph.graph.operations import Operation, qualified_name
from opgraph.operators.schema import Schema
from opgraph.text.names import quoted
from opgraph.text.wording import did_you_mean, nearest_name

# onnxruntime runs these in the default domain, at any opset.
_RUNTIME_EXTRAS = {"SimplifiedLayerNormalization", "MemcpyFromHost", "MemcpyToHost"}
# It had these before the standard did.
_RUNTIME_EARLY = {"LayerNormalization", "MeanVarianceNormalization", "ThresholdedRelu"}
# Once experimental: onnx's checker and onnxruntime still take them below opset 10.
_EXPERIMENTAL = {
    *("Affine", "ATen", "ConstantFill", "Crop", "DynamicSlice", "GivenTensorFill", "GRUUnit", "ImageScaler"),
    *("ParametricSoftplus", "Scale", "ScaledTanh"),
}
_EXPERIMENTS_END = 10


def missing_import(domain: str, importer: str, severity: Severity) -> Problem:
    subject = f"the domain {quoted(domain)}" if domain else "the default domain"
    message = f"The {importer} imports no opset for {subject}. Add one to its opset_import."
    return Problem(codes.MISSING_OPSET, message, severity=severity, group=f"{importer} {domain}")


def unknown_operator(operation: Operation, version: int) -> Problem:
    """Reports an operator that a standard domain's operator set does not have."""
    name, domain = operation.name, operation.domain
    opset, severity = show_opset(domain, version), Severity.ERROR
    versions = history(domain, name)
    homes = [each for each in sorted(STANDARD_DOMAINS) if history(each, name)]
    if version < 1:
        return Problem(codes.UNKNOWN_OP, f"There is no {opset}, which is imported here: they start at 1.", group=opset)
    meant = ""
    if versions:
        first = next((schema for schema in versions if not schema.is_deprecated), versions[0])
        message = f"{name} is not in {opset}, which is imported here. It needs opset {first.since} or later."
        if name in _RUNTIME_EARLY:
            message, severity = f"{message} onnxruntime runs it all the same.", Severity.WARNING
    elif not domain and name in _RUNTIME_EXTRAS:
        message, severity = f"{name} is no standard operator: only onnxruntime has it.", Severity.WARNING
    elif not domain and name.endswith("_TRT"):
        message, severity = f"{quoted(name)} is no standard operator: it needs a TensorRT plugin.", Severity.WARNING
    elif not domain and name in _EXPERIMENTAL:
        message = f"{name} was experimental, and is no longer a standard operator."
        severity = Severity.WARNING if version < _EXPERIMENTS_END else severity
    elif homes:
        home = f"the domain {quoted(homes[0])}" if homes[0] else "the default domain"
        message = f"{name} is not in {opset}. It belongs to {home}: use {quoted(qualified_name(homes[0], name))}."
    else:
        meant = nearest_name(name, (schema.name for schema in operators_at(domain, version)))
        advice = did_you_mean(meant) or " A custom operator needs a domain of its own."
        message = f"There is no operator {quoted(name)} in {opset}.{advice}"
    return Problem(codes.UNKNOWN_OP, message, severity=severity, group=qualified_name(domain, name), suggestion=meant)


def deprecation(schema: Schema) -> Problem:
    later = [each.since for each in later_versions(schema)]
    message = f"{schema.name} is deprecated from {show_opset(schema.domain, schema.since)}."
    if later:
        message = f"{schema.name} is deprecated in opsets {schema.since} to {later[0] - 1}. Use opset {later[0]}."
    elif successor := OPERATORS.find(schema.name, schema.domain).successor:
        message += f" Use {successor}."
    # onnxruntime still runs the versions that were withdrawn only to be redefined.
    severity = Severity.WARNING if later else Severity.ERROR
    return Problem(codes.UNKNOWN_OP, message, severity=severity, group=qualified_name(schema.domain, schema.name))
