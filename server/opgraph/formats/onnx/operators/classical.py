"""The operators of classical machine learning. Those that onnx has no inference for have a rule here."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.onnx.operators import CLASSICAL, define
from opgraph.graph.dimensions import Dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.operators.table import one_of


@define("Imputer Scaler", domain=CLASSICAL, checked_in_full=True)
@define("Normalizer", domain=CLASSICAL, choices={"norm": one_of("MAX L1 L2")}, checked_in_full=True)
def _same_shape(ctx: RuleContext) -> Sequence[TensorType]:
    return [TensorType(shape=ctx.input(0).shape)]


def _rows(ctx: RuleContext, columns: Dim) -> Sequence[TensorType]:
    """A vector is one sample."""
    shape = ctx.input(0).shape
    if not shape:
        return [TensorType(shape=(None, columns))]
    return [TensorType(shape=(shape[0] if len(shape) > 1 else 1, columns))]


@define("LinearRegressor SVMRegressor", domain=CLASSICAL, checked_in_full=True)
@define("TreeEnsembleRegressor", domain=CLASSICAL, successor="TreeEnsemble", checked_in_full=True)
def _regressor(ctx: RuleContext) -> Sequence[TensorType]:
    targets = ctx.attribute("targets", ctx.attribute("n_targets", 1))
    return _rows(ctx, targets if targets > 0 else None)


@define("FeatureVectorizer", domain=CLASSICAL, checked_in_full=True)
def _feature_vectorizer(ctx: RuleContext) -> Sequence[TensorType]:
    widths = ctx.attribute("inputdimensions", ())
    return _rows(ctx, sum(widths) if widths and min(widths) >= 0 else None)


define(
    "CastMap",
    domain=CLASSICAL,
    choices={"cast_to": one_of("TO_FLOAT TO_STRING TO_INT64"), "map_form": one_of("DENSE SPARSE")},
)
define("TreeEnsembleClassifier", domain=CLASSICAL, successor="TreeEnsemble")
