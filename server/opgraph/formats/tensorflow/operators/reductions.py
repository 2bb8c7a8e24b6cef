"""Reductions, segments, sorting and counting."""

from __future__ import annotations

from opgraph.formats.tensorflow.operators.site import Rules, Site, known, shaped
from opgraph.graph.dimensions import less, show_dim
from opgraph.graph.types import TensorType
from opgraph.shapes import elements
from opgraph.shapes.axes import described, mismatch, require_rank, resized
from opgraph.shapes.creation import vector
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.reductions import Combine, reduce, reduce_unknown_axes
from opgraph.shapes.tensors import dims_of, ints_of, like

rule = Rules()

_FOLDS: dict[str, Combine] = {
    "Sum": elements.add, "Prod": elements.multiply, "Max": elements.maximum, "Min": elements.minimum,
    "All": elements.logical_and, "Any": elements.logical_or,
}  # fmt: skip


@rule("Sum Prod Max Min Mean All Any EuclideanNorm ReduceJoin ArgMax ArgMin")
def reduction(site: Site) -> TensorType:
    tensor, axes, keep = site[0], ints_of(site[1]), site.option("keep_dims", False)
    if axes is None:
        # Several unknown axes may be one and the same.
        count = len(dims_of(site[1]) or ())
        return reduce_unknown_axes(tensor, 1 if count == 1 else None, keep)
    if site.name.startswith("Arg") and tensor.rank == 0:
        return shaped()
    result = reduce(tensor, axes, keep, _FOLDS.get(site.name))
    if keep and tensor.rank:
        site.app.geometry = Geometry(inputs=(0,), along=tuple(axis % tensor.rank for axis in axes))
    return result


@rule("TopK TopKV2")
def top(site: Site) -> list[TensorType]:
    require_rank(site[0], 1)
    shape, count = known(site[0].shape), site.attribute("k") if site.name == "TopK" else site.size(1)
    if less(shape[-1], count):
        raise mismatch(f"The last axis of {described(0, site[0])} has fewer than the {show_dim(count)} asked for.", 0)
    return [resized(site[0], {len(shape) - 1: count})] * 2


@rule("InTopK InTopKV2")
def in_top(site: Site) -> TensorType:
    return shaped(site.ranked(0, 2)[0] or site.ranked(1, 1)[0])


@rule("Where")
def where(site: Site) -> TensorType:
    values = ints_of(site[0])
    count = site.app.fresh("count") if values is None else sum(map(bool, values))
    return shaped(count, site[0].rank)


@rule("Unique UniqueWithCounts")
def unique(site: Site) -> list[TensorType]:
    distinct = shaped(site.app.fresh("count"))
    return [distinct, shaped(*site.ranked(0, 1)), distinct]


@rule("ListDiff")
def difference(site: Site) -> list[TensorType]:
    first, second = ints_of(site[0]), ints_of(site[1])
    if first is None or second is None:
        return [shaped(site.app.fresh("count"))] * 2
    kept = [index for index, element in enumerate(first) if element not in second]
    return [vector([first[index] for index in kept], known(site.dtype)), vector(kept, site.attribute("out_idx"))]


@rule("""SegmentSum SegmentMean SegmentProd SegmentMax SegmentMin SparseSegmentSum SparseSegmentMean
    SparseSegmentSqrtN""")
def segments(site: Site) -> TensorType:
    require_rank(site[0], 1)
    return shaped(site.app.fresh("segments"), *known(site[0].shape)[1:])


@rule("""SegmentSumV2 SegmentProdV2 SegmentMaxV2 SegmentMinV2 SparseSegmentSumWithNumSegments
    SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments""")
def counted_segments(site: Site) -> TensorType:
    return shaped(site.size(site.place("num_segments")), *known(site[0].shape)[1:])


@rule("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin")
def unsorted_segments(site: Site) -> TensorType:
    return shaped(site.size(2), *known(site[0].shape)[known(site[1].rank) :])


@rule("LowerBound UpperBound")
def bounds(site: Site) -> TensorType:
    return like(site[1])


@rule("Bincount")
def counts(site: Site) -> TensorType:
    return shaped(site.size(1))


@rule("HistogramFixedWidth")
def histogram(site: Site) -> TensorType:
    return shaped(site.size(2))


@rule("DenseBincount")
def dense_counts(site: Site) -> TensorType:
    return shaped(*known(site[0].shape)[:-1], site.size(1))
