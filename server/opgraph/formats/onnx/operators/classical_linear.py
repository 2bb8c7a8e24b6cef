"""Linear models and support vector machines."""

from __future__ import annotations

from math import comb

from opgraph.formats.onnx.operators import CLASSICAL, define
from opgraph.formats.onnx.operators.classical_reading import (
    given_length,
    labels_of,
    length_of,
    list_of,
    require_length,
    samples_of,
    wrong_length,
)
from opgraph.graph.dimensions import Dim, differ, less, multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.shapes.axes import described, mismatch
from opgraph.shapes.errors import UndecidedError, bad_attribute
from opgraph.shapes.requirements import Equal, can_hold
from opgraph.text.names import counted, quoted

_KERNEL_PARAMETERS = 3


def _require_matrix(ctx: RuleContext, name: str, rows: int, what: str, *, ignores_surplus: bool) -> None:
    """Checks a list that holds `rows` rows, each with a value for every feature of the input.

    `what` names the rows in a message. If runtimes ignore a surplus of values, it is only a warning.
    """
    (_, features), length = samples_of(ctx), given_length(ctx, name)
    width, left_over = divmod(length, rows)
    if not left_over and can_hold(Equal(features, width)):
        return
    is_enough = not (less(width, features) if ignores_surplus else differ(width, features))
    with ctx.tolerated(is_enough):
        if left_over:
            raise bad_attribute(name, f"has {counted(length, 'value')}, which do not divide among {what}")
        held = f"{quoted(name)} has {width:,} for each of {what}" if rows > 1 else f"{quoted(name)} has {width:,}"
        raise mismatch(f"{described(0, ctx.input(0))} has {show_dim(features)} features, but {held}.", 0)


def _cost(ctx: RuleContext, result: TensorType) -> Dim:
    return multiply(samples_of(ctx)[0], length_of(ctx, "coefficients") + length_of(ctx, "support_vectors"))


def _classified(ctx: RuleContext, dtype: str, scores: Dim) -> Results:
    samples, _ = samples_of(ctx)
    return [TensorType(dtype, (samples,)), TensorType("float32", (samples, scores))]


@define("LinearRegressor", domain=CLASSICAL, cost=_cost)
def _linear_regressor(ctx: RuleContext) -> TensorType:
    targets, reported = ctx.positive("targets", 1), len(ctx.problems)
    what = counted(targets, "target")
    _require_matrix(ctx, "coefficients", targets, what, ignores_surplus=True)
    intercepts = list_of(ctx, "intercepts")
    if any(intercepts) and len(intercepts) != targets and len(ctx.problems) == reported:
        # onnxruntime then leaves the intercepts out, which is right for the single zero that skl2onnx may write.
        ctx.tolerate(wrong_length(ctx, "intercepts", targets, f"for {what}"))
    return TensorType("float32", (samples_of(ctx)[0], targets))


@define("LinearClassifier", domain=CLASSICAL, cost=_cost)
def _linear_classifier(ctx: RuleContext) -> Results:
    """Each intercept stands for a class, except that a single one may decide between two."""
    rows = given_length(ctx, "intercepts")
    if rows == 1 and not (length_of(ctx, "classlabels_ints") or length_of(ctx, "classlabels_strings")):
        _require_matrix(ctx, "coefficients", 1, "1 class", ignores_surplus=True)
        return _classified(ctx, "int64", None)
    labels = labels_of(ctx, "classlabels_ints")
    if labels.classes == rows or (labels.classes, rows) == (2, 1):
        _require_matrix(ctx, "coefficients", rows, f"{rows:,} classes", ignores_surplus=True)
        return _classified(ctx, labels.dtype, labels.classes)
    with ctx.tolerated(labels.classes > rows):
        raise wrong_length(ctx, "intercepts", labels.classes, f"to go with {quoted(labels.attribute)}")
    return _classified(ctx, labels.dtype, None)


def _check_machine(ctx: RuleContext) -> None:
    """Checks what support vector machines share. It ends the rule if the input has more than two axes."""
    if (ctx.input(0).rank or 0) > 2:
        # Older versions of onnxruntime take the further axes for features.
        with ctx.tolerated():
            samples_of(ctx)
        raise UndecidedError
    given_length(ctx, "rho")
    if length_of(ctx, "kernel_params") or "kernel_params" not in ctx.operation.by_name:
        require_length(ctx, "kernel_params", _KERNEL_PARAMETERS, "for gamma, coef0 and the degree")


@define("SVMRegressor", domain=CLASSICAL, cost=_cost)
def _svm_regressor(ctx: RuleContext) -> TensorType:
    """Without support vectors, the coefficients are those of a linear model."""
    _check_machine(ctx)
    vectors = ctx.integer("n_supports", 0)
    if vectors > 0:
        what = counted(vectors, "support vector")
        _require_matrix(ctx, "support_vectors", vectors, what, ignores_surplus=False)
        require_length(ctx, "coefficients", vectors, f"for {what}")
    else:
        _require_matrix(ctx, "coefficients", 1, "1 target", ignores_surplus=False)
    return TensorType("float32", (samples_of(ctx)[0], 1))


@define("SVMClassifier", domain=CLASSICAL, cost=_cost)
def _svm_classifier(ctx: RuleContext) -> Results:
    """With support vectors, there is a decision for each pair of classes. Without them, it is a linear model."""
    _check_machine(ctx)
    labels, per_class = labels_of(ctx, "classlabels_ints"), list_of(ctx, "vectors_per_class")
    classes, pairs = f"{labels.classes:,} classes", comb(labels.classes, 2)
    if length_of(ctx, "prob_a") != length_of(ctx, "prob_b"):
        name = "prob_b" if length_of(ctx, "prob_a") == pairs else "prob_a"
        raise wrong_length(ctx, name, pairs, f"for the pairs of {classes}")
    if min(per_class, default=0) < 0:
        raise bad_attribute("vectors_per_class", f"has the negative count {min(per_class)}")
    if not (vectors := sum(per_class)):
        _require_matrix(ctx, "coefficients", labels.classes, classes, ignores_surplus=False)
        return _classified(ctx, labels.dtype, labels.classes)
    if len(per_class) != labels.classes:
        require_length(ctx, "vectors_per_class", labels.classes, f"for {classes}")
        return _classified(ctx, labels.dtype, None)

    what = counted(vectors, "support vector")
    _require_matrix(ctx, "support_vectors", vectors, what, ignores_surplus=False)
    # A model of one class has no pairs, and its lists are never read.
    if pairs:
        require_length(ctx, "coefficients", vectors * (labels.classes - 1), f"for {what} and {classes}")
        require_length(ctx, "rho", pairs, f"for the pairs of {classes}")
    if length_of(ctx, "prob_a"):
        require_length(ctx, "prob_a", pairs, f"for the pairs of {classes}")
        return _classified(ctx, labels.dtype, labels.classes)
    # onnxruntime scores each pair, where the specification and files' declarations score each class.
    return _classified(ctx, labels.dtype, labels.classes if labels.classes in (2, 3) else None)
