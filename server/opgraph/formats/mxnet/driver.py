"""How an MXNet node finds its operator, and which of its faults stop MXNet."""

from __future__ import annotations

from collections.abc import Iterable

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Severity
from opgraph.formats.mxnet.operators import OPERATORS
from opgraph.formats.mxnet.operators.randomness import is_for_training, report_sampling
from opgraph.formats.mxnet.schemas import registry
from opgraph.formats.mxnet.signatures import MxnetCheck, signature_of
from opgraph.formats.mxnet.subgraphs import SLOTS
from opgraph.formats.mxnet.symbols import TABLE_VERSION, Symbol, SymbolModel
from opgraph.graph.model import Model
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.driver import Driver
from opgraph.operators.schema import Signature
from opgraph.operators.table import Operator
from opgraph.operators.training import report_dropout
from opgraph.text.names import quoted
from opgraph.text.wording import did_you_mean, nearest_name


class MxnetDriver(Driver):
    table = OPERATORS

    def __init__(self, model: Model) -> None:
        assert isinstance(model, SymbolModel)
        super().__init__(model)
        self.header = {**model.properties, "purpose": "training" if is_for_training(model) else "inference"}
        self._version = model.version
        self._is_foreign = model.is_foreign
        self._is_newer = (model.version or 0) > TABLE_VERSION

    def __call__(self, ctx: RuleContext) -> Results:
        if self._is_foreign:
            ctx.has_rule = False
            return ()
        results = super().__call__(ctx)
        # An unknown operator keeps the file from loading wherever it stands.
        if ctx.problems and ctx.signature.schema and isinstance(ctx.node, Symbol) and not ctx.node.is_live:
            ctx.problems = [_harmless(problem) for problem in ctx.problems if problem.code != codes.UNSEEDED_RANDOM]
        return results

    def version(self, ctx: RuleContext) -> int:
        return self._version or 0

    def bind(self, ctx: RuleContext) -> Signature:
        return signature_of(ctx.operation)

    def find(self, ctx: RuleContext) -> Operator:
        return super().find(ctx) if ctx.signature.schema else Operator()

    def training_mode(self, ctx: RuleContext) -> None:
        """The program that runs a symbol chooses the mode, except for a Dropout that is always on."""
        settings = ctx.signature.attributes
        is_always_on = ctx.name == "Dropout" and settings.get("mode") == "always" and settings.get("p") != 0
        if is_always_on and self.header["purpose"] == "inference":
            report_dropout(ctx, Part("attribute", "mode"))

    def unknown_operator(self, ctx: RuleContext) -> list[Problem]:
        name = ctx.name
        ctx.has_rule = False
        if name in registry().unsigned:
            return []
        release = f"{registry().release} or 2" if self._is_newer else registry().release
        meant = nearest_name(name, registry().names)
        advice = did_you_mean(meant) or " Only a build or a library that registers it can load this file."
        message = f"{quoted(name)} is not an operator of MXNet {release}.{advice}"
        severity = Severity.WARNING if self._is_newer else None
        return [Problem(codes.UNKNOWN_OP, message, severity=severity, group=name, suggestion=meant)]

    def check(self, ctx: RuleContext, operator: Operator) -> list[Problem]:
        return MxnetCheck(ctx, operator, self._version, self._is_newer, len(SLOTS.get(ctx.name, ()))).problems()

    def as_runtime_judges(self, ctx: RuleContext, problems: list[Problem]) -> Iterable[Problem]:
        # A later release may have attributes and inputs that the table lacks.
        if self._is_newer and ctx.signature.schema:
            return ()
        # The operators with subgraphs run whatever 'num_args' says.
        if ctx.name in SLOTS and problems[0].code == codes.BAD_ARITY:
            return [problem._replace(severity=Severity.WARNING) for problem in problems]
        return problems

    def randomness(self, ctx: RuleContext) -> None:
        report_sampling(ctx)


def _harmless(problem: Problem) -> Problem:
    message = f"{problem.message} No head depends on this node, so MXNet passes over it."
    return problem._replace(message=message, severity=Severity.WARNING, group="")
