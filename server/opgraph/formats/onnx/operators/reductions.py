"""Reductions, arg-extrema and losses."""

from __future__ import annotations

from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.checking import require_vector
from opgraph.formats.onnx.operators.reading import attribute_or_input, is_given, numbers, opset
from opgraph.graph.dimensions import differ, multiply
from opgraph.graph.types import Shape, TensorType
from opgraph.operators.context import Results, Rule, RuleContext
from opgraph.operators.table import one_of
from opgraph.shapes import elements
from opgraph.shapes.axes import described, mismatch, normal_axes, require_rank, with_shape
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.indexing import require_indices
from opgraph.shapes.progressions import extremes
from opgraph.shapes.reductions import Combine, reduce, reduce_unknown_axes
from opgraph.shapes.requirements import AtLeast, require
from opgraph.shapes.tensors import like


def _reducing(combine: Combine | None = None) -> Rule:
    def rule(ctx: RuleContext) -> Results:
        tensor, keep, given = ctx.input(0), ctx.integer("keepdims", 1) == 1, attribute_or_input(ctx, "axes", 1)
        with ctx.tolerated():
            require_vector(ctx, 1, "axes")
        if not is_given(ctx, "axes", 1) or given == ():
            return [reduce(tensor, () if ctx.attribute("noop_with_empty_axes") == 1 else None, keep, combine)]
        axes = numbers(given)
        if axes is None:
            return [reduce_unknown_axes(tensor, None if given is None else len(given), keep)]
        result = reduce(tensor, _axes_to_reduce(ctx, axes), keep, combine)
        if keep and tensor.rank:
            ctx.geometry = Geometry(inputs=(0,), along=tuple(axis % tensor.rank for axis in axes))
        return [result]

    return rule


def _axes_to_reduce(ctx: RuleContext, axes: list[int]) -> list[int]:
    """onnxruntime's kernels reduce a scalar over any axis. PyTorch's older exports do so over axis 0 or -1."""
    if ctx.input(0).rank != 0:
        return axes
    if opset(ctx) >= 11 or axes not in ([0], [-1]):
        with ctx.tolerated():
            normal_axes(axes, ctx.input(0))
    return []


@define("ArgMax ArgMin")
def _arg_extreme(ctx: RuleContext) -> Results:
    tensor, axes = ctx.input(0), _axes_to_reduce(ctx, [ctx.integer("axis", 0)])
    result = reduce(tensor, axes, ctx.integer("keepdims", 1) == 1)
    if tensor.shape and not require(AtLeast(tensor.shape[axes[0]], 1)):
        raise mismatch(f"Axis {axes[0]} of {described(0, tensor)} is empty, so {ctx.name} has nothing to pick.", 0)
    return [like(result, "int64")]


@define(
    "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", choices={"reduction": one_of("none sum mean", enforced=False)}
)
def _loss(ctx: RuleContext) -> Results:
    scores, shape = ctx.input(0), ctx.input(1).shape
    require_rank(scores, 2)
    if scores.shape:
        reason = f"to go with the scores {described(0, scores)}"
        needed = (scores.shape[0], *scores.shape[2:])
        with ctx.tolerated(when=_may_take_labels(ctx, needed)):
            shape = with_shape(ctx.input(1), needed, 1, reason)
        with ctx.tolerated():
            with_shape(ctx.input(2), scores.shape[1:2], 2, reason)
        labels = [label for label in extremes(ctx.input(1)) if label != ctx.attribute("ignore_index")]
        require_indices(scores, 1, labels, shape)
    return [TensorType(scores.dtype, shape if ctx.attribute("reduction") == "none" else ()), like(scores)]


def _may_take_labels(ctx: RuleContext, needed: Shape) -> bool:
    """onnxruntime and onnx's reference each run a loss on some labels of the wrong shape."""
    shape = ctx.input(1).shape or ()
    has_count = not differ(multiply(*shape), multiply(*needed))
    return ctx.name == "NegativeLogLikelihoodLoss" or has_count or len(shape) == len(needed) > 1


define("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare", _reducing())
define("ReduceMax", _reducing(elements.maximum))
define("ReduceMin", _reducing(elements.minimum))
define("ReduceProd", _reducing(elements.multiply))
define("ReduceSum", _reducing(elements.add))
