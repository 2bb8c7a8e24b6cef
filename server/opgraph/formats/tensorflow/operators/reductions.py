"""Reductions, segments, sorting and counting."""

from __future__ import annotations

from opgraph.formats.tensorflow.operators import define
from opgraph.formats.tensorflow.operators.reading import input_named, shaped, size_in
from opgraph.graph.dimensions import show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes import elements
from opgraph.shapes.axes import described, mismatch, require_rank, resized
from opgraph.shapes.creation import vector
from opgraph.shapes.errors import known
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.reductions import Combine, reduce, reduce_unknown_axes
from opgraph.shapes.requirements import AtLeast, combines, require
from opgraph.shapes.tensors import dims_of, ints_of, like

_FOLDS: dict[str, Combine] = {
    "Sum": elements.add, "Prod": elements.multiply, "Max": elements.maximum, "Min": elements.minimum,
    "All": elements.logical_and, "Any": elements.logical_or,
}  # fmt: skip


@define("Sum Prod Max Min Mean All Any EuclideanNorm ReduceJoin ArgMax ArgMin")
def reduction(ctx: RuleContext) -> TensorType:
    tensor, axes, keep = ctx.input(0), ints_of(ctx.input(1)), ctx.attribute("keep_dims", False)
    if axes is None:
        # Several unknown axes may be one and the same.
        count = len(dims_of(ctx.input(1)) or ())
        return reduce_unknown_axes(tensor, 1 if count == 1 else None, keep)
    if ctx.name.startswith("Arg") and tensor.rank == 0:
        return shaped()
    result = reduce(tensor, axes, keep, _FOLDS.get(ctx.name))
    if keep and tensor.rank:
        ctx.geometry = Geometry(inputs=(0,), along=tuple(axis % tensor.rank for axis in axes))
    return result


@define("TopK TopKV2")
def top(ctx: RuleContext) -> list[TensorType]:
    tensor = ctx.input(0)
    require_rank(tensor, 1)
    shape = ctx.shape(0)
    count = ctx.attribute("k") if ctx.name == "TopK" else size_in(ctx, 1)
    if not require(AtLeast(shape[-1], count)):
        raise mismatch(f"The last axis of {described(0, tensor)} has fewer than the {show_dim(count)} asked for.", 0)
    combines(shape[-1])
    return [resized(tensor, {len(shape) - 1: count})] * 2


@define("InTopK InTopKV2")
def in_top(ctx: RuleContext) -> TensorType:
    return shaped(ctx.with_rank(0, 2)[0] or ctx.with_rank(1, 1)[0])


@define("Where")
def where(ctx: RuleContext) -> TensorType:
    values = ints_of(ctx.input(0))
    count = ctx.fresh("count") if values is None else sum(map(bool, values))
    return shaped(count, ctx.input(0).rank)


@define("Unique UniqueWithCounts")
def unique(ctx: RuleContext) -> list[TensorType]:
    distinct = shaped(ctx.fresh("count"))
    return [distinct, shaped(*ctx.with_rank(0, 1)), distinct]


@define("ListDiff")
def difference(ctx: RuleContext) -> list[TensorType]:
    first, second = ints_of(ctx.input(0)), ints_of(ctx.input(1))
    if first is None or second is None:
        return [shaped(ctx.fresh("count"))] * 2
    kept = [index for index, element in enumerate(first) if element not in second]
    return [vector([first[index] for index in kept], known(ctx.result_dtype)), vector(kept, ctx.attribute("out_idx"))]


@define("""SegmentSum SegmentMean SegmentProd SegmentMax SegmentMin SparseSegmentSum SparseSegmentMean
    SparseSegmentSqrtN""")
def segments(ctx: RuleContext) -> TensorType:
    require_rank(ctx.input(0), 1)
    return shaped(ctx.fresh("segments"), *ctx.shape(0)[1:])


@define("""SegmentSumV2 SegmentProdV2 SegmentMaxV2 SegmentMinV2 SparseSegmentSumWithNumSegments
    SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments""")
def counted_segments(ctx: RuleContext) -> TensorType:
    return shaped(size_in(ctx, input_named(ctx, "num_segments")), *ctx.shape(0)[1:])


@define("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin")
def unsorted_segments(ctx: RuleContext) -> TensorType:
    return shaped(size_in(ctx, 2), *ctx.shape(0)[known(ctx.input(1).rank) :])


@define("LowerBound UpperBound")
def bounds(ctx: RuleContext) -> TensorType:
    return like(ctx.input(1))


@define("Bincount")
def counts(ctx: RuleContext) -> TensorType:
    return shaped(size_in(ctx, 1))


@define("HistogramFixedWidth")
def histogram(ctx: RuleContext) -> TensorType:
    return shaped(size_in(ctx, 2))


@define("DenseBincount")
def dense_counts(ctx: RuleContext) -> TensorType:
    return shaped(*ctx.shape(0)[:-1], size_in(ctx, 1))
