"""The operators of `ai.onnx.ml` that onnx infers nothing for."""

from __future__ import annotations

from opgraph.formats.onnx.rules.reading import Results, integer, integers
from opgraph.graph.dimensions import Dim, add
from opgraph.graph.types import TensorType
from opgraph.shapes.application import Application, Rule
from opgraph.shapes.arithmetic.tensors import like


def _table(app: Application, columns: Dim) -> Results:
    """One row for each example. A vector is a single example."""
    shape = app.input(0).shape
    rows = None if not shape else 1 if len(shape) == 1 else shape[0]
    return [TensorType("float32", (rows, columns))]


def _feature_vectorizer(app: Application) -> Results:
    widths = integers(app, "inputdimensions")
    return _table(app, add(*widths) if widths else None)


RULES: dict[str, Rule] = {
    **dict.fromkeys(("Normalizer", "Scaler"), lambda app: [like(app.input(0), "float32")]),
    "FeatureVectorizer": _feature_vectorizer,
    "Imputer": lambda app: [like(app.input(0))],
    "LinearRegressor": lambda app: _table(app, integer(app, "targets", 1)),
    "SVMRegressor": lambda app: _table(app, 1),
}
