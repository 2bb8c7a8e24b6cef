"""Rules for the operators outside the default domain that onnx has no inference for."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.graph.dimensions import Dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import Application, Rule


def _same_shape(app: Application) -> Sequence[TensorType]:
    return [TensorType(shape=app.input(0).shape)]


def _rows(app: Application, columns: Dim) -> Sequence[TensorType]:
    """A vector is one sample."""
    shape = app.input(0).shape
    return [TensorType(shape=(None if not shape else shape[0] if len(shape) > 1 else 1, columns))]


def _regressor(app: Application) -> Sequence[TensorType]:
    targets = app.attribute("targets", app.attribute("n_targets", 1))
    return _rows(app, targets if targets > 0 else None)


def _feature_vectorizer(app: Application) -> Sequence[TensorType]:
    widths = app.attribute("inputdimensions", ())
    return _rows(app, sum(widths) if widths and min(widths) >= 0 else None)


def _gradient(app: Application) -> Sequence[TensorType]:
    """One result for each of the first inputs, which it differentiates by."""
    return [app.input(index).replace(values=None) for index in range(len(app.outputs))]


RULES: dict[str, Rule] = {
    "FeatureVectorizer": _feature_vectorizer,
    "Gradient": _gradient,
    "Imputer": _same_shape,
    "LinearRegressor": _regressor,
    "Normalizer": _same_shape,
    "Scaler": _same_shape,
    "SVMRegressor": _regressor,
    "TreeEnsembleRegressor": _regressor,
}
