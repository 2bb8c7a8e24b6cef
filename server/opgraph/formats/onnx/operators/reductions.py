"""Reductions, arg-extrema and losses."""

from __future__ import annotations

from opgraph.formats.onnx.operators.reading import Results, integer, is_given, listed, numbers, tolerated
from opgraph.graph.types import TensorType
from opgraph.operators.context import Application, Rule
from opgraph.shapes import elements
from opgraph.shapes.axes import described, require_rank, with_shape
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.reductions import Combine, reduce, reduce_unknown_axes
from opgraph.shapes.tensors import like


def _reducing(combine: Combine | None = None) -> Rule:
    def rule(app: Application) -> Results:
        tensor, keep, given = app.input(0), integer(app, "keepdims", 1) == 1, listed(app, "axes", 1)
        if not is_given(app, "axes", 1) or given == ():
            return [reduce(tensor, () if app.attribute("noop_with_empty_axes") == 1 else None, keep, combine)]
        axes = numbers(given)
        if axes is None:
            return [reduce_unknown_axes(tensor, None if given is None else len(given), keep)]
        # onnxruntime lets a scalar be reduced over axis 0 or -1, as PyTorch does.
        result = reduce(tensor, () if tensor.rank == 0 and axes in ([0], [-1]) else axes, keep, combine)
        if keep and tensor.rank:
            app.geometry = Geometry(inputs=(0,), along=tuple(axis % tensor.rank for axis in axes))
        return [result]

    return rule


def _arg_extreme(app: Application) -> Results:
    return [like(reduce(app.input(0), [integer(app, "axis", 0)], integer(app, "keepdims", 1) == 1), "int64")]


def _loss(app: Application) -> Results:
    scores, shape = app.input(0), app.input(1).shape
    require_rank(scores, 2)
    if scores.shape:
        reason = f"to go with the scores {described(0, scores)}"
        with tolerated(app):
            shape = with_shape(app.input(1), (scores.shape[0], *scores.shape[2:]), 1, reason)
    return [TensorType(scores.dtype, shape if app.attribute("reduction") == "none" else ()), like(scores)]


RULES: dict[str, Rule] = {
    **{f"Reduce{kind}": _reducing() for kind in ("L1", "L2", "LogSum", "LogSumExp", "Mean", "SumSquare")},
    "ArgMax": _arg_extreme,
    "ArgMin": _arg_extreme,
    "NegativeLogLikelihoodLoss": _loss,
    "ReduceMax": _reducing(elements.maximum),
    "ReduceMin": _reducing(elements.minimum),
    "ReduceProd": _reducing(elements.multiply),
    "ReduceSum": _reducing(elements.add),
    "SoftmaxCrossEntropyLoss": _loss,
}
