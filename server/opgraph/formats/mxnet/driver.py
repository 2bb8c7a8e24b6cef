"""The rule for any node: check it against its operator's signature, then infer its results."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Part, Problem, Severity
from opgraph.formats.mxnet.operators import RULES
from opgraph.formats.mxnet.operators.randomness import is_for_training, report_randomness
from opgraph.formats.mxnet.operators.site import Site
from opgraph.formats.mxnet.schemas import registry
from opgraph.formats.mxnet.signatures import Meaning, meaning_of
from opgraph.formats.mxnet.subgraphs import SLOTS
from opgraph.formats.mxnet.symbols import TABLE_VERSION, Symbol, SymbolModel
from opgraph.graph.model import Model
from opgraph.graph.types import TensorType
from opgraph.operators.context import Application
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.text.names import counted, quoted
from opgraph.text.wording import listed, suggestion

# For files older than this, the loader makes up the variables that a node lacks.
_FIRST_WITH_ALL_INPUTS = 900
_STATISTICS = ["moving_mean", "moving_var"]


class MxnetOperators:
    def __init__(self, model: Model) -> None:
        assert isinstance(model, SymbolModel)
        self._model = model
        self._is_newer = (model.version or 0) > TABLE_VERSION
        self._is_for_training = is_for_training(model)

    def __call__(self, app: Application) -> Sequence[TensorType]:
        if self._model.is_foreign:
            app.has_rule = False
            return ()
        meaning = meaning_of(app.operation)
        if meaning is None:
            app.has_rule = False
            self._report_unknown(app)
            report_randomness(app, app.operation.name, {}, self._is_for_training)
            return ()
        try:
            results = self._infer(app, meaning)
        except ShapeError as error:
            app.problems.append(error.problem)
            results = ()
        if app.problems and isinstance(app.node, Symbol) and not app.node.is_live:
            app.problems[:] = [_harmless(problem) for problem in app.problems if problem.code != codes.UNSEEDED_RANDOM]
        return results

    def _infer(self, app: Application, meaning: Meaning) -> Sequence[TensorType]:
        # A later release may have attributes and inputs that the table lacks.
        if meaning.problems and not self._is_newer:
            app.problems += meaning.problems
            return ()
        if not meaning.is_complete:
            return ()
        if problem := self._arity_problem(app, meaning):
            app.problems += [] if self._is_newer else [problem]
            return ()
        report_randomness(app, meaning.operator.name, meaning.settings, self._is_for_training)
        rule = RULES.get(meaning.operator.name)
        app.has_rule = rule is not None
        try:
            results = rule(Site(app, meaning, self._model)) if rule else ()
        except UndecidedError:
            return ()
        return [results] if isinstance(results, TensorType) else results

    def _arity_problem(self, app: Application, meaning: Meaning) -> Problem | None:
        name, given, wanted = app.operation.name, len(app.inputs), meaning.arity.inputs
        if meaning.settings.get("sample_type") == "bilinear":
            wanted = ("data", "weight")
        elif meaning.operator.variadic and (stated := meaning.settings.get("num_args")) is not None:
            bodies = len(SLOTS.get(meaning.operator.name, ()))
            if stated == given + bodies:
                return None if given or bodies else Problem(codes.BAD_ARITY, f"{name} needs at least one input.")
            has = counted(given, "input") + f" and {counted(bodies, 'subgraph')}" * bool(bodies)
            message = f"'num_args' is {stated}, but this {name} has {has}."
            # The operators with subgraphs run whatever it says.
            return Problem(
                codes.BAD_ARITY, message, Part("attribute", "num_args"), Severity.WARNING if bodies else None
            )
        if wanted is None or given == len(wanted) or (0 < given < len(wanted) and self._invents(wanted[given:])):
            return None
        names = f" ({listed(wanted, 'and')})" if wanted else ""
        switch = _input_switch(meaning)
        because = f" when {quoted(switch)} is {meaning.settings[switch]}" if switch else ""
        message = f"{name} takes {counted(len(wanted), 'input')}{names}{because}, but has {given}."
        return Problem(
            codes.BAD_ARITY, message, Part("input", len(wanted)) if given > len(wanted) else OPERATOR, group=message
        )

    def _invents(self, missing: Sequence[str]) -> bool:
        version = self._model.version
        # A dump does not tell how old its symbol is.
        return list(missing) == _STATISTICS if version is None else version < _FIRST_WITH_ALL_INPUTS

    def _report_unknown(self, app: Application) -> None:
        name, known = app.operation.name, registry()
        if name not in known.unsigned:
            advice = suggestion(name, known.names) or " Only a build or a library that registers it can load this file."
            message = f"{quoted(name)} is not an operator of MXNet {known.release}{' or 2' * self._is_newer}.{advice}"
            app.report(codes.UNKNOWN_OP, message, severity=Severity.WARNING if self._is_newer else None, group=name)


def _input_switch(meaning: Meaning) -> str:
    """The one attribute that decides how many inputs the operator has, or empty."""
    counts = {len(arity[0]) for _, arity in meaning.operator.arities if arity}
    return meaning.operator.switches[0] if len(meaning.operator.switches) == 1 and len(counts) > 1 else ""


def _harmless(problem: Problem) -> Problem:
    message = f"{problem.message} No head depends on this node, so MXNet passes over it."
    return problem._replace(message=message, severity=Severity.WARNING, group="")
