"""How an ONNX node finds its operator or function, and which of its faults stop a runtime."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Severity
from opgraph.formats.onnx.fallback import inference as fallback
from opgraph.formats.onnx.functions import LocalFunctions, call
from opgraph.formats.onnx.operators import OPERATORS
from opgraph.formats.onnx.operators.reading import report_unseeded
from opgraph.formats.onnx.runtime_schemas import RUNTIME_DOMAINS, RuntimeSchema
from opgraph.formats.onnx.schemas import (
    STANDARD_DOMAINS,
    bare_type,
    history,
    is_known_opset,
    later_versions,
    newest_version,
    schema_at,
)
from opgraph.formats.onnx.signatures.availability import missing_import, unknown_operator
from opgraph.formats.onnx.signatures.check import OnnxCheck
from opgraph.formats.onnx.signatures.constraints import completed, result_problem
from opgraph.formats.onnx.signatures.runtime import fitting_schema, runtime_problems, unknown_runtime_operator
from opgraph.formats.onnx.training_mode import report_training
from opgraph.graph.model import Model
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.driver import Driver
from opgraph.operators.schema import Schema, Signature, as_written
from opgraph.operators.signature_check import has_error
from opgraph.operators.table import Operator
from opgraph.shapes.errors import UndecidedError, known
from opgraph.text.names import quoted

_MOST_SIGNATURES = 2_000
_WRITTEN_FOR_LATER = "The graph seems to be written for a later opset than it imports."
_WRITTEN_FOR_EARLIER = "The graph seems to be written for an earlier opset than it imports."


class OnnxDriver(Driver):
    table = OPERATORS

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._functions = LocalFunctions(model)
        self._sound_signatures: set[Hashable] = set()

    def version(self, ctx: RuleContext) -> int:
        domain = ctx.operation.domain
        if domain in ctx.imports:
            return ctx.imports[domain]
        return newest_version(domain) if domain in STANDARD_DOMAINS else 1

    def bind(self, ctx: RuleContext) -> Signature:
        operation = ctx.operation
        if not operation.name:
            raise UndecidedError
        if operation.domain not in ctx.imports and not self.model.damaged:
            ctx.problems.append(self._missing_import(ctx))
        if operation.has_references and (stray := list(self._stray_references(ctx))):
            ctx.problems += stray
            raise UndecidedError
        schema = schema_at(operation.domain, operation.name, ctx.version)
        if schema is None and not self._functions.callees(operation):
            schema = fitting_schema(ctx)
        return as_written(schema, operation)

    def _missing_import(self, ctx: RuleContext) -> Problem:
        """onnxruntime imports for itself every domain that it has operators of, but not on behalf of a function."""
        in_function = ctx.imports != self.model.main.imports
        is_refused = not ctx.imports or in_function or self._functions.callees(ctx.operation)
        severity = Severity.ERROR if is_refused else Severity.WARNING
        return missing_import(ctx.operation.domain, "function" if in_function else "model", severity)

    def _stray_references(self, ctx: RuleContext) -> Iterator[Problem]:
        """References are still open only where no call is known."""
        root = ctx.node.graph.root
        for attribute in ctx.operation.attributes:
            if attribute.reference and attribute.reference not in root.parameters and not root.damaged:
                why = "it is in no function" if root is self.model.main else f"{quoted(root.name)} declares none such"
                message = f"{quoted(attribute.name)} refers to the attribute {quoted(attribute.reference)}, but {why}."
                yield Problem(codes.BAD_ATTRIBUTE, message, Part("attribute", attribute.name), Severity.WARNING)

    def find(self, ctx: RuleContext) -> Operator:
        if callees := self._functions.callees(ctx.operation):
            ctx.is_call = True
            # Of several functions with one name, none is known to be the one that is meant.
            return Operator(lambda ctx: call(ctx, callees[0]) if len(callees) == 1 else ())
        # In a damaged file nothing is said of an operator that the opset lacks, and its rule would meet any node.
        if ctx.signature.schema is None and self.model.damaged:
            return Operator()
        return super().find(ctx)

    def unknown_operator(self, ctx: RuleContext) -> list[Problem]:
        operation = ctx.operation
        if self.model.damaged or self._functions.callees(operation):
            return []
        if operation.domain in RUNTIME_DOMAINS:
            problem = unknown_runtime_operator(operation, ctx.version)
            return [self._functions.misplaced(operation) or problem]
        if operation.domain not in STANDARD_DOMAINS:
            near_miss = self._functions.near_miss(operation)
            return [near_miss] if near_miss else []
        if not _is_certain(ctx):
            return []
        problem = unknown_operator(operation, ctx.version)
        if problem.severity is Severity.ERROR:
            problem = self._functions.misplaced(operation) or problem
        return _with_likely_opset([problem], ctx)

    def check(self, ctx: RuleContext, operator: Operator) -> list[Problem]:
        schema = known(ctx.signature.schema)
        if isinstance(schema, RuntimeSchema):
            # In the default domain, it is also said that the operator is not a standard one.
            foreign = [] if schema.domain else self.unknown_operator(ctx)
            return foreign if has_error(foreign) else [*foreign, *runtime_problems(schema, ctx)]
        # Most nodes of an export differ from an earlier one only in their shapes, which a signature ignores.
        key = (ctx.operation, ctx.version, ctx.outputs, *[each and bare_type(each) for each in ctx.inputs])
        if key in self._sound_signatures:
            return []
        if problems := _problems_under(schema, ctx.version, ctx):
            return _with_likely_opset(problems, ctx)
        if len(self._sound_signatures) >= _MOST_SIGNATURES:
            self._sound_signatures.clear()
        self._sound_signatures.add(key)
        return []

    def as_runtime_judges(self, ctx: RuleContext, problems: list[Problem]) -> Iterable[Problem]:
        operation = ctx.operation
        if operation.domain not in STANDARD_DOMAINS:
            return problems
        if not _is_certain(ctx):
            return ()
        # onnxruntime turns a Constant into a weight, from the first attribute, without looking at the rest.
        is_lenient = operation.name == "Constant" and len(ctx.outputs) == 1 and bool(operation.attributes)
        # It runs a function's nodes at the model's opset, whatever the function imports.
        version = self.model.main.imports.get(operation.domain, ctx.version)
        if version != ctx.version and (schema := schema_at(operation.domain, operation.name, version)):
            is_lenient |= not _problems_under(schema, version, ctx)
        return [problem._replace(severity=Severity.WARNING) for problem in problems] if is_lenient else problems

    def randomness(self, ctx: RuleContext) -> None:
        # Among onnxruntime's operators, a seed may be that of a hash.
        if not isinstance(ctx.signature.schema, RuntimeSchema):
            report_unseeded(ctx, ctx.name)

    def training_mode(self, ctx: RuleContext) -> None:
        report_training(ctx)

    def infer(self, ctx: RuleContext, operator: Operator) -> Results:
        schema, reported = ctx.signature.schema, len(ctx.problems)
        results = super().infer(ctx, operator)
        if schema is None:
            return results
        if isinstance(schema, RuntimeSchema):
            return completed(schema, ctx.inputs, results, len(ctx.outputs))
        # `fall_back` has asked onnx already, if it ran.
        if not (operator.checked_in_full or ctx.trusts_declared) and len(ctx.problems) == reported:
            fallback.infer(ctx, schema)
        results = completed(schema, ctx.inputs, results, len(ctx.outputs))
        problem = result_problem(schema, ctx.version, results, ctx.outputs)
        if problem is None or not _is_certain(ctx) or _problems_under(schema, ctx.version, ctx):
            return results
        if any(not result_problem(each, ctx.version, results, ctx.outputs) for each in later_versions(schema)):
            problem = problem._replace(likely_cause=_WRITTEN_FOR_LATER)
        if schema.name == "Cast":
            # Runtimes cast to any type that they know. It is the reader of the result that they refuse.
            problem = problem._replace(severity=Severity.WARNING)
        ctx.problems += self.as_runtime_judges(ctx, [problem])
        return results if schema.name in ("Cast", "Constant") else ()

    def fall_back(self, ctx: RuleContext) -> Results:
        schema = ctx.signature.schema
        ctx.trusts_declared = True
        if schema is None or isinstance(schema, RuntimeSchema) or (ctx.has_rule and self.find(ctx).checked_in_full):
            return ()
        ctx.has_rule = ctx.has_rule or fallback.can_infer(schema)
        return fallback.infer(ctx, schema)


def _is_certain(ctx: RuleContext) -> bool:
    """Without the import, or past the newest opset that onnx has, the schema is a guess and proves no fault."""
    return ctx.operation.domain in ctx.imports and is_known_opset(ctx.operation.domain, ctx.version)


def _problems_under(schema: Schema, version: int, ctx: RuleContext) -> list[Problem]:
    return OnnxCheck(schema, version, ctx.operation, ctx.inputs, ctx.outputs).problems()


def _with_likely_opset(problems: list[Problem], ctx: RuleContext) -> list[Problem]:
    """If the node fits another version of its operator, the problems say that this may be their cause."""
    for schema in reversed(history(ctx.operation.domain, ctx.operation.name)):
        if not _problems_under(schema, schema.since, ctx):
            cause = _WRITTEN_FOR_LATER if schema.since > ctx.version else _WRITTEN_FOR_EARLIER
            return [problem._replace(likely_cause=cause) for problem in problems]
    return problems
