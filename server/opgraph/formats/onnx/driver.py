"""The rule for every ONNX node: find its operator, check the node against the schema, then infer its results."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Part, Problem, Severity
from opgraph.formats.onnx.fallback import inference as fallback
from opgraph.formats.onnx.functions import LocalFunctions, call
from opgraph.formats.onnx.operators import classical, control_flow, rule_for
from opgraph.formats.onnx.operators.randomness import report_unseeded
from opgraph.formats.onnx.schemas import (
    STANDARD_DOMAINS,
    Schema,
    history,
    later_versions,
    newest_version,
    schema_at,
)
from opgraph.formats.onnx.signatures.arity import arity_problems
from opgraph.formats.onnx.signatures.attributes import attribute_problems
from opgraph.formats.onnx.signatures.availability import deprecation, missing_import, unknown_operator
from opgraph.formats.onnx.signatures.constraints import completed, operand_problem, result_problem
from opgraph.graph.model import Model
from opgraph.graph.types import TensorType
from opgraph.operators.context import Application
from opgraph.shapes.errors import UndecidedError
from opgraph.text.names import quoted

# Rules leave the rarer faults for onnx to find, but these operators are too common to judge twice.
_CHECKED_IN_FULL = {
    *("Add", "Sub", "Mul", "Div", "Pow", "Neg", "Sqrt", "Erf", "Equal", "Where", "Cast", "Constant", "Identity"),
    *("Concat", "Gather", "Range", "Reshape", "Shape", "Slice", "Squeeze", "Transpose", "Unsqueeze"),
    *("Conv", "MatMul", "ReduceMean", "Relu", "Sigmoid", "Softmax", "Tanh"),
}
_WRITTEN_FOR_LATER = "The graph seems to be written for a later opset than it imports."
_WRITTEN_FOR_EARLIER = "The graph seems to be written for an earlier opset than it imports."


class OnnxOperators:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._library = LocalFunctions(model)

    def __call__(self, app: Application) -> Sequence[TensorType]:
        operation = app.operation
        if not operation.name:
            return ()
        callees = self._library.callees(operation)
        if operation.domain not in app.imports and not self._model.damaged:
            app.problems.append(self._missing_import(app, calls_function=bool(callees)))
        if operation.has_references and not self._report_stray_references(app):
            return ()
        if callees:
            return call(app, callees[0]) if len(callees) == 1 else ()
        if operation.domain in STANDARD_DOMAINS:
            return self._standard(app)
        if not self._model.damaged and (problem := self._library.near_miss(operation)):
            app.problems.append(problem)
        return _without_schema(app, app.imports.get(operation.domain, 1))

    def _missing_import(self, app: Application, *, calls_function: bool) -> Problem:
        """onnxruntime imports for itself every domain that it has operators of, but not on behalf of a function."""
        domain = app.operation.domain
        in_function = app.imports != self._model.main.imports
        refused = not app.imports or in_function or calls_function
        severity = Severity.ERROR if refused else Severity.WARNING
        return missing_import(domain, "function" if in_function else "model", severity)

    def _report_stray_references(self, app: Application) -> bool:
        """False if there are any. References are still open only where no call is known."""
        root = app.node.graph.root
        sound = True
        for attribute in app.operation.attributes:
            if attribute.reference and attribute.reference not in root.parameters and not root.damaged:
                why = "it is in no function" if root is self._model.main else f"{quoted(root.name)} declares none such"
                message = f"{quoted(attribute.name)} refers to the attribute {quoted(attribute.reference)}, but {why}."
                app.report(codes.BAD_ATTRIBUTE, message, Part("attribute", attribute.name), Severity.WARNING)
                sound = False
        return sound

    def _standard(self, app: Application) -> Sequence[TensorType]:
        domain, name = app.operation.domain, app.operation.name
        newest = newest_version(domain)
        version = app.imports.get(domain, newest)
        # Without the import, or past the newest opset that onnx has, the schema is a guess and proves no fault.
        certain = domain in app.imports and version <= newest
        schema = schema_at(domain, name, version)
        faults = _signature_problems(app, schema, version) if schema else [self._unknown(app, version)]
        if faults and self._model.damaged and schema is None:
            certain = False
        if faults and certain:
            if likely_cause := _likely_opset_mistake(app, version):
                faults = [fault._replace(likely_cause=likely_cause) for fault in faults]
            app.problems.extend(self._as_runtimes_judge(app, faults))
        if schema is None:
            return _without_schema(app, version) if not certain or faults[0].severity is Severity.WARNING else ()
        if any(fault.severity is not Severity.WARNING for fault in faults):
            return ()

        report_unseeded(app, schema)
        results = completed(schema, app.inputs, _infer(app, schema, version), len(app.outputs))
        if certain and not faults and (problem := result_problem(schema, version, results, app.outputs)):
            if any(not result_problem(each, version, results, app.outputs) for each in later_versions(schema)):
                problem = problem._replace(likely_cause=_WRITTEN_FOR_LATER)
            app.problems.extend(self._as_runtimes_judge(app, [problem]))
            return results if name == "Constant" else ()
        return results

    def _unknown(self, app: Application, version: int) -> Problem:
        problem = unknown_operator(app.operation, version)
        return (self._library.misplaced(app.operation) if problem.severity is Severity.ERROR else None) or problem

    def _as_runtimes_judge(self, app: Application, faults: Sequence[Problem]) -> Sequence[Problem]:
        """Soften the faults that do not stop onnxruntime."""
        operation = app.operation
        # It turns a Constant into a weight, from the first attribute, without looking at the rest.
        lenient = operation.name == "Constant" and len(app.outputs) == 1 and bool(operation.attributes)
        # It runs a function's nodes at the model's opset, whatever the function imports.
        version = self._model.main.imports.get(operation.domain)
        if version is not None and version != app.imports[operation.domain]:
            schema = schema_at(operation.domain, operation.name, version)
            lenient |= schema is not None and not _signature_problems(app, schema, version)
        return [fault._replace(severity=Severity.WARNING) for fault in faults] if lenient else faults


def _signature_problems(app: Application, schema: Schema, version: int) -> list[Problem]:
    attributes = list(attribute_problems(schema, version, app.operation))
    arity = list(arity_problems(schema, version, [each is not None for each in app.inputs], app.outputs))
    # A node written for another opset has an input too many and an attribute too few, or the reverse: one fault.
    if arity and attributes:
        unknown = [problem for problem in attributes if problem.where != OPERATOR and not problem.severity]
        return unknown or arity
    problems = arity or attributes
    if not arity and (mismatch := operand_problem(schema, version, app.inputs)):
        problems.append(mismatch)
    if schema.native.deprecated:
        problems.insert(0, deprecation(schema))
    return problems


def _likely_opset_mistake(app: Application, version: int) -> str:
    """For a node that does not fit its operator: whether it fits another version of it."""
    for schema in reversed(history(app.operation.domain, app.operation.name)):
        if not _signature_problems(app, schema, schema.since):
            return _WRITTEN_FOR_LATER if schema.since > version else _WRITTEN_FOR_EARLIER
    return ""


def _infer(app: Application, schema: Schema, version: int) -> Sequence[TensorType]:
    own = control_flow.rule_for(schema) or classical.RULES.get(schema.name)
    if rule := own or rule_for(schema.domain, schema.name, version):
        with suppress(UndecidedError):
            reported = len(app.problems)
            results = rule(app)
            if own is None and len(app.problems) == reported and schema.name not in _CHECKED_IN_FULL:
                fallback.infer(app, schema)
            return results
    app.trusts_declared = True
    app.has_rule = rule is not None or fallback.can_infer(schema)
    return fallback.infer(app, schema)


def _without_schema(app: Application, version: int) -> Sequence[TensorType]:
    """An operator of a runtime or of the user."""
    if rule := rule_for(app.operation.domain, app.operation.name, version):
        with suppress(UndecidedError):
            return rule(app)
    app.trusts_declared = True
    app.has_rule = rule is not None
    return ()
