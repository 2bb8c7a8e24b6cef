"""Reports the nodes that behave as they do in training.

They get a verdict and not a problem, since a model has one in every layer, and a keystroke must not visit them all.
"""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem
from opgraph.operators.context import RuleContext
from opgraph.operators.verdicts import Verdict


def report_dropout(ctx: RuleContext, where: Part) -> None:
    _report(ctx, "This dropout is in training mode, so it zeroes values at random.", where)


def report_batch_statistics(ctx: RuleContext, where: Part) -> None:
    effect = "so it uses the statistics of each batch, and not those that it learnt"
    _report(ctx, f"{ctx.operation.name} is in training mode, {effect}.", where)


def _report(ctx: RuleContext, sentence: str, where: Part) -> None:
    problem = Problem(codes.TRAINING_MODE, f"{sentence} Export the model in evaluation mode.", where, group="training")
    ctx.verdicts += (Verdict(problem, when_run=True).signed(""),)
