"""Sparse tensors, which travel as three: indices [count, rank], values [count] and the dense shape [rank]."""

from __future__ import annotations

from opgraph.formats.tensorflow.operators.site import Rules, Site, known, shaped
from opgraph.graph.dimensions import Dim
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.shapes.creation import shape_of
from opgraph.shapes.reshaping import reshape
from opgraph.shapes.tensors import dims_of, like

rule = Rules()


def _sparse(count: Dim, rank: Dim) -> list[TensorType]:
    return [shaped(count, rank), shaped(count), shaped(rank)]


@rule("StringSplit StringSplitV2 SparseCross SparseCrossV2 SparseCrossHashed")
def rows_of_any_length(site: Site) -> list[TensorType]:
    return _sparse(site.app.fresh("count"), 2)


@rule("CTCGreedyDecoder")
def decoded(site: Site) -> list[TensorType]:
    return [*_sparse(site.app.fresh("count"), 2), shaped(site.ranked(0, 3)[1], 1)]


@rule("SparseSlice SparseConcat SparseAdd")
def with_other_elements(site: Site) -> list[TensorType]:
    return _sparse(site.app.fresh("count"), site.ranked(0, 2)[1])


@rule("SparseReorder")
def reordered(site: Site) -> list[TensorType]:
    return _sparse(*site.ranked(0, 2))


@rule("SparseReshape")
def reshaped(site: Site) -> list[TensorType]:
    dense = reshape(TensorType(None, dims_of(site[1])), known(dims_of(site[2])))
    return [shaped(site.ranked(0, 2)[0], dense.rank), shape_of(dense)]


@rule("SparseFillEmptyRows")
def with_rows_filled(site: Site) -> list[TensorType]:
    indices, values, _ = _sparse(site.app.fresh("count"), site.ranked(0, 2)[1])
    return [indices, values, shaped(*(dims_of(site[2]) or (None,))[:1]), like(site[1])]


@rule("SparseTensorDenseMatMul")
def product(site: Site) -> TensorType:
    rows = site.sizes(2, 2)[site.attribute("adjoint_a")]
    return shaped(rows, site.ranked(3, 2)[not site.attribute("adjoint_b")])


@rule("ParseExample ParseExampleV2")
def parsed_examples(site: Site) -> list[TensorType]:
    """All the sparse features' indices, then their values and their shapes; then the dense and the ragged ones."""
    batch = site.ranked(0, 1) if site.name == "ParseExample" else site[0].shape
    parts = _sparse(None, None if batch is None else len(batch) + 1)
    results = [part for part in parts for _ in site.attribute("sparse_types")]
    for each in site.attribute("dense_shapes"):
        results.append(UNKNOWN if batch is None or each.shape is None else shaped(*batch, *each.shape))
    return results + [shaped(None)] * (site.output_count - len(results))
