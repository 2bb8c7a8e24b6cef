"""Operators whose results differ between runs. A symbol holds no seeds: the program that runs it sets one for all."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from opgraph.diagnostics import codes
from opgraph.graph.model import Model
from opgraph.operators.context import Application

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


def report_randomness(app: Application, name: str, settings: Mapping[str, Any], is_for_training: bool) -> None:
    written, group = app.operation.name, ""
    drops = name == "Dropout" and settings["p"] > 0
    if _RANDOM.fullmatch(name):
        message = f"{written} draws random numbers, so its results will differ between runs. {_ADVICE}"
    elif drops and settings["mode"] == "always":
        message = f"With 'mode' always, {written} is on in inference too, so its results will differ. {_ADVICE}"
    elif is_for_training and (drops or (name == "LeakyReLU" and settings["act_type"] == "rrelu")):
        message, group = f"In training, the results of {written} will differ between runs. {_ADVICE}", "training"
    elif name == "RNN":
        dropout = f" Its dropout is random in training. {_ADVICE}" * (settings["p"] > 0)
        message = f"On a GPU, {written} runs in cuDNN, whose results may differ between runs.{dropout}"
    else:
        return
    app.report(codes.UNSEEDED_RANDOM, message, group=group)
