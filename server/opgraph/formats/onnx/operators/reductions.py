"""Reductions, arg-extrema and losses."""

from __future__ import annotations

from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.reading import attribute_or_input, is_given, numbers
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, Rule, RuleContext
from opgraph.operators.table import one_of
from opgraph.shapes import elements
from opgraph.shapes.axes import described, require_rank, with_shape
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.reductions import Combine, reduce, reduce_unknown_axes
from opgraph.shapes.tensors import like


def _reducing(combine: Combine | None = None) -> Rule:
    def rule(ctx: RuleContext) -> Results:
        tensor, keep, given = ctx.input(0), ctx.integer("keepdims", 1) == 1, attribute_or_input(ctx, "axes", 1)
        if not is_given(ctx, "axes", 1) or given == ():
            return [reduce(tensor, () if ctx.attribute("noop_with_empty_axes") == 1 else None, keep, combine)]
        axes = numbers(given)
        if axes is None:
            return [reduce_unknown_axes(tensor, None if given is None else len(given), keep)]
        # onnxruntime lets a scalar be reduced over axis 0 or -1, as PyTorch does.
        result = reduce(tensor, () if tensor.rank == 0 and axes in ([0], [-1]) else axes, keep, combine)
        if keep and tensor.rank:
            ctx.geometry = Geometry(inputs=(0,), along=tuple(axis % tensor.rank for axis in axes))
        return [result]

    return rule


@define("ArgMax ArgMin")
def _arg_extreme(ctx: RuleContext) -> Results:
    return [like(reduce(ctx.input(0), [ctx.integer("axis", 0)], ctx.integer("keepdims", 1) == 1), "int64")]


@define(
    "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", choices={"reduction": one_of("none sum mean", enforced=False)}
)
def _loss(ctx: RuleContext) -> Results:
    scores, shape = ctx.input(0), ctx.input(1).shape
    require_rank(scores, 2)
    if scores.shape:
        reason = f"to go with the scores {described(0, scores)}"
        with ctx.tolerated():
            shape = with_shape(ctx.input(1), (scores.shape[0], *scores.shape[2:]), 1, reason)
    return [TensorType(scores.dtype, shape if ctx.attribute("reduction") == "none" else ()), like(scores)]


define("ReduceMean", _reducing(), checked_in_full=True)
define("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare", _reducing())
define("ReduceMax", _reducing(elements.maximum))
define("ReduceMin", _reducing(elements.minimum))
define("ReduceProd", _reducing(elements.multiply))
define("ReduceSum", _reducing(elements.add))
