"""Sparse tensors, which travel as three: indices [count, rank], values [count] and the dense shape [rank]."""

from __future__ import annotations

from opgraph.formats.tensorflow.operators import define
from opgraph.formats.tensorflow.operators.reading import shaped, sizes_in
from opgraph.graph.dimensions import Dim
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.context import RuleContext
from opgraph.operators.costs import uncountable
from opgraph.shapes.creation import shape_of
from opgraph.shapes.errors import known
from opgraph.shapes.reshaping import reshape
from opgraph.shapes.tensors import dims_of, like


def _sparse(count: Dim, rank: Dim) -> list[TensorType]:
    return [shaped(count, rank), shaped(count), shaped(rank)]


@define("StringSplit StringSplitV2 SparseCross SparseCrossV2 SparseCrossHashed")
def rows_of_any_length(ctx: RuleContext) -> list[TensorType]:
    return _sparse(ctx.fresh("count"), 2)


@define("CTCGreedyDecoder")
def decoded(ctx: RuleContext) -> list[TensorType]:
    return [*_sparse(ctx.fresh("count"), 2), shaped(ctx.with_rank(0, 3)[1], 1)]


@define("SparseSlice SparseConcat SparseAdd")
def with_other_elements(ctx: RuleContext) -> list[TensorType]:
    return _sparse(ctx.fresh("count"), ctx.with_rank(0, 2)[1])


@define("SparseReorder")
def reordered(ctx: RuleContext) -> list[TensorType]:
    return _sparse(*ctx.with_rank(0, 2))


@define("SparseReshape")
def reshaped(ctx: RuleContext) -> list[TensorType]:
    dense = reshape(TensorType(None, dims_of(ctx.input(1))), known(dims_of(ctx.input(2))))
    return [shaped(ctx.with_rank(0, 2)[0], dense.rank), shape_of(dense)]


@define("SparseFillEmptyRows")
def with_rows_filled(ctx: RuleContext) -> list[TensorType]:
    indices, values, _ = _sparse(ctx.fresh("count"), ctx.with_rank(0, 2)[1])
    return [indices, values, shaped(*(dims_of(ctx.input(2)) or (None,))[:1]), like(ctx.input(1))]


@define("SparseTensorDenseMatMul", cost=uncountable)
def product(ctx: RuleContext) -> TensorType:
    rows = sizes_in(ctx, 2, 2)[1 if ctx.attribute("adjoint_a") else 0]
    return shaped(rows, ctx.with_rank(3, 2)[0 if ctx.attribute("adjoint_b") else 1])


@define("ParseExample ParseExampleV2")
def parsed_examples(ctx: RuleContext) -> list[TensorType]:
    """The results are all sparse features' indices, their values, their shapes, then the dense and ragged features."""
    batch = ctx.with_rank(0, 1) if ctx.name == "ParseExample" else ctx.input(0).shape
    parts = _sparse(None, None if batch is None else len(batch) + 1)
    results = [part for part in parts for _ in ctx.attribute("sparse_types")]
    for each in ctx.attribute("dense_shapes"):
        results.append(UNKNOWN if batch is None or each.shape is None else shaped(*batch, *each.shape))
    return results + [shaped(None)] * (ctx.output_count - len(results))
