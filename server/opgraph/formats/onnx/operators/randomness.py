"""Operators whose results differ between runs unless they have a seed."""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.formats.onnx.schemas import Schema
from opgraph.operators.context import Application

_RATIO, _TRAINING_MODE = 1, 2


def report_unseeded(app: Application, schema: Schema) -> None:
    if "seed" not in schema.attributes or "seed" in app.operation.by_name:
        return
    subject = schema.name
    if schema.name == "Dropout":
        if app.input(_TRAINING_MODE).values != (1,) or app.input(_RATIO).values == (0,):
            return
        subject = "Dropout in training mode"
    message = f"{subject} has no seed, so its results will differ between runs. Give it a 'seed' attribute."
    app.report(codes.UNSEEDED_RANDOM, message)
