"""Operators whose results differ between runs. A symbol holds no seeds: the program that runs it sets one for all."""

from __future__ import annotations

import re

from opgraph.diagnostics import codes
from opgraph.graph.model import Model
from opgraph.operators.context import RuleContext

_RANDOM = re.compile(
    r"(?:_npx_)?_(?:image_)?random_(?!pdf_)\w+|_sample_\w+|_shuffle|_contrib_dgl_csr_neighbor_\w+|_npx_\w+_poisson"
    r"|_npi_(?:(?:uniform|normal)(?:_n)?|bernoulli|choice|exponential|gamma|gumbel|laplace|logistic|multinomial|pareto"
    r"|powerd|rayleigh|weibull)"
)
_LOSSES = frozenset(
    {"SoftmaxOutput", "Softmax", "SVMOutput", "MakeLoss", "make_loss"}
    | {f"{kind}RegressionOutput" for kind in ("Linear", "Logistic", "MAE")}
)
_ADVICE = "A symbol cannot hold a seed: call mx.random.seed before running it."


def is_for_training(model: Model) -> bool:
    """Whether to train is decided when a symbol is run, and only one with a loss can be trained as it is."""
    return any(node.operation.name in _LOSSES for node in model.main.statements)


def report_sampling(ctx: RuleContext) -> None:
    """Reports the samplers, which are known by their names. Those of MXNet 2 have no schemas here."""
    if _RANDOM.fullmatch(ctx.name):
        report_random(ctx, f"{ctx.operation.name} draws random numbers, so its results will differ between runs.")


def report_random_in_training(ctx: RuleContext) -> None:
    if ctx.header.get("purpose") == "training":
        report_random(ctx, f"In training, the results of {ctx.operation.name} will differ between runs.", "training")


def report_random(ctx: RuleContext, message: str, group: str = "") -> None:
    ctx.report(codes.UNSEEDED_RANDOM, f"{message} {_ADVICE}", group=group)
