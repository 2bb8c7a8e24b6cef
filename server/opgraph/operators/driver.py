"""Applies an operator to a node. Every format takes the same steps, and supplies what is its own in each."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem, Severity
from opgraph.graph.conventions import PlaceholderLink
from opgraph.graph.model import Graph, Model
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.schema import Signature
from opgraph.operators.signature_check import SignatureCheck, has_error
from opgraph.operators.table import Operator, OperatorTable
from opgraph.operators.verdicts import Verdict
from opgraph.shapes.declarations import filled
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.requirements import not_required


class Judge(Protocol):
    """What the driver needs of a deployment target."""

    @property
    def label(self) -> str: ...

    def verdicts(self, ctx: RuleContext, results: Results, model: Model) -> Iterable[Verdict]: ...

    def fault_verdicts(self, ctx: RuleContext, model: Model) -> Iterable[Verdict]: ...


class Driver(ABC):
    """The engine calls it for each node. A step may end the work with a ShapeError, or in silence with UndecidedError.

    An UndecidedError from the rule itself leads to `fall_back`.
    """

    table: OperatorTable
    judges: Sequence[Judge] = ()
    """The deployment targets that the user named."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.header: Mapping[str, str] = model.properties

    def __call__(self, ctx: RuleContext) -> Results:
        results: Results = ()
        try:
            results = self._apply(ctx)
        except ShapeError as error:
            ctx.problems.append(error.problem)
            ctx.trusts_declared = False
        except UndecidedError:
            return ()
        if self.judges:
            with not_required():
                ctx.verdicts += self._judge(ctx, results)
        return results

    def _judge(self, ctx: RuleContext, results: Results) -> tuple[Verdict, ...]:
        errors = [problem for problem in ctx.problems if _is_error(problem)]
        if any(problem.code != codes.SHAPE_MISMATCH for problem in errors):
            return ()
        # The part of a damaged file that was not read may define the operator, or import its domain.
        if self.model.damaged and (ctx.signature.schema is None or ctx.operation.domain not in ctx.imports):
            return ()
        by_cause = {}
        for judge in self.judges:
            verdicts = judge.fault_verdicts(ctx, self.model) if errors else judge.verdicts(ctx, results, self.model)
            for verdict in verdicts:
                signed = verdict.signed(judge.label)
                by_cause[signed.cause] = signed
        return tuple(by_cause.values())

    def prepare(self, ctx: RuleContext) -> Operator:
        """Adds the header, the version and the signature to the context, and gives the operator's definition."""
        ctx.header = self.header
        ctx.version = self.version(ctx)
        ctx.signature = self.bind(ctx)
        return self.find(ctx)

    def _apply(self, ctx: RuleContext) -> Results:
        operator = self.prepare(ctx)
        problems = self.unknown_operator(ctx) if ctx.signature.schema is None else self.check(ctx, operator)
        if problems:
            ctx.problems += self.as_runtime_judges(ctx, problems)
            if has_error(problems):
                return ()

        (operator.randomness or self.randomness)(ctx)
        self.training_mode(ctx)
        ctx.has_rule = operator.rule is not None
        return self.infer(ctx, operator)

    def version(self, ctx: RuleContext) -> int:
        """Gives the version of the operator set or the framework that the node is written for."""
        return 0

    @abstractmethod
    def bind(self, ctx: RuleContext) -> Signature:
        """Looks up the node's schema, and reads its attributes."""

    def find(self, ctx: RuleContext) -> Operator:
        """Gives the operator's definition. For a call, a format makes one whose rule infers the function."""
        return self.table.find(ctx.name, ctx.operation.domain, ctx.version)

    def unknown_operator(self, ctx: RuleContext) -> list[Problem]:
        """Gives the problems of a node that has no schema."""
        return []

    def check(self, ctx: RuleContext, operator: Operator) -> list[Problem]:
        """Gives the problems of a node that has a schema. An error among them keeps the rule from running."""
        return SignatureCheck(ctx.signature, operator, ctx.operation, ctx.inputs, ctx.outputs).problems()

    def as_runtime_judges(self, ctx: RuleContext, problems: list[Problem]) -> Iterable[Problem]:
        """Softens or drops those problems that may not stop the model from running."""
        return problems

    def randomness(self, ctx: RuleContext) -> None:
        """Reports a node whose results differ between runs, by the test that suits most operators of the format."""
        return

    def training_mode(self, ctx: RuleContext) -> None:
        """Reports a node that behaves as it does in training."""
        return

    def infer(self, ctx: RuleContext, operator: Operator) -> Results:
        """Runs the rule. A format extends this to add what its rules leave out, such as the element types."""
        if operator.rule is not None:
            try:
                results = operator.rule(ctx)
            except UndecidedError:
                pass
            else:
                return [results] if isinstance(results, TensorType) else results
        return self.fall_back(ctx)

    def fall_back(self, ctx: RuleContext) -> Results:
        """Gives the results of a node whose rule gave up or, if `ctx.has_rule` is false, that has none."""
        return ()


def _is_error(problem: Problem) -> bool:
    return (problem.severity or codes.ALL[problem.code].severity) is Severity.ERROR


def run_linked_block(ctx: RuleContext, block: Graph, links: Sequence[PlaceholderLink]) -> Results:
    """Infers a block whose placeholders take the node's inputs. What they declare fills in what is unknown."""
    arguments = []
    for link in links:
        argument = UNKNOWN if link.argument is None else ctx.input(link.argument)
        arguments.append(filled(argument, link.placeholder.declared[0]))
    return ctx.run(block, arguments).outputs
