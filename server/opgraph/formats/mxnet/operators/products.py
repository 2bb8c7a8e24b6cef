"""Matrix products, and the fused ones of attention."""

from __future__ import annotations

from opgraph.formats.mxnet.operators import define
from opgraph.formats.mxnet.operators.reading import common_dtype, without_scalars
from opgraph.graph.dimensions import Dim, floor_divide, multiply
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.operators.costs import einsum_cost, product_cost, weighted_cost
from opgraph.shapes.axes import described, require_rank, same_size, with_rank, with_shape
from opgraph.shapes.products import einsum, matmul
from opgraph.shapes.tensors import element_count


def _dot_cost(ctx: RuleContext, result: TensorType) -> Dim:
    if not ctx.shape(0) or not ctx.shape(1):
        return 0
    return multiply(element_count(result), ctx.shape(0)[0 if ctx.attribute("transpose_a") else -1])


def _scores_cost(ctx: RuleContext, result: TensorType) -> Dim:
    """In self-attention, the queries stand beside the keys and the values."""
    parts = 3 if "selfatt" in ctx.name else 1
    return multiply(element_count(result), floor_divide(ctx.with_rank(0, 3)[2], parts * ctx.positive("heads")))


@define("dot _np_dot", cost=_dot_cost)
def dot(ctx: RuleContext) -> TensorType:
    """Transposing moves the summed axis to the other end."""
    left, right = ctx.shape(0), ctx.shape(1)
    if not left or not right:
        return TensorType(ctx.input(0).dtype, left or right)
    first = 0 if ctx.attribute("transpose_a") else len(left) - 1
    second = max(len(right) - 2, 0) if ctx.name == "_np_dot" else 0
    if ctx.attribute("transpose_b"):
        second = len(right) - 1
    same_size(ctx.input(0), first, ctx.input(1), second)
    shape = (*left[:first], *left[first + 1 :], *right[:second], *right[second + 1 :])
    return without_scalars(ctx, TensorType(common_dtype(ctx), shape))


@define("batch_dot _linalg_gemm2 _linalg_gemm", cost=product_cost(transposes=("transpose_a", "transpose_b")))
def batched(ctx: RuleContext) -> TensorType:
    """The leading axes do not broadcast."""
    if ctx.attribute("axis", -2) != -2:
        return TensorType(ctx.input(0).dtype)
    rank = ctx.input(0).rank or len(ctx.shape(1))
    left, right = (ctx.input(at).replace(shape=with_rank(ctx.input(at), rank, at)) for at in (0, 1))
    require_rank(left, 3 if ctx.name == "batch_dot" else 2)
    for axis in range(rank - 2):
        same_size(left, axis, right, axis)
    return matmul(left, right, (ctx.attribute("transpose_a"), ctx.attribute("transpose_b")))


@define("_npi_matmul", cost=product_cost())
def numpy_matmul(ctx: RuleContext) -> TensorType:
    return matmul(ctx.input(0), ctx.input(1))


@define("_npi_einsum", cost=einsum_cost("subscripts"))
def numpy_einsum(ctx: RuleContext) -> TensorType:
    return einsum(ctx.attribute("subscripts"), ctx.operands)


@define("_contrib_interleaved_matmul_selfatt_qk _contrib_interleaved_matmul_encdec_qk", cost=_scores_cost)
def attention_scores(ctx: RuleContext) -> TensorType:
    queries, batch, _ = with_rank(ctx.input(0), 3)
    keys = with_rank(ctx.operands[-1], 3, len(ctx.inputs) - 1)[0]
    same_size(ctx.input(0), 1, ctx.operands[-1], 1)
    return TensorType(ctx.input(0).dtype, (multiply(batch, ctx.positive("heads")), queries, keys))


@define(
    "_contrib_interleaved_matmul_selfatt_valatt _contrib_interleaved_matmul_encdec_valatt",
    cost=weighted_cost(0, slice(1)),
)
def attended_values(ctx: RuleContext) -> TensorType:
    """The first input has each head's projections side by side."""
    keys, batch, width = with_rank(ctx.input(0), 3)
    is_self_attention = "selfatt" in ctx.name
    needed = (multiply(batch, ctx.positive("heads")), keys if is_self_attention else None, keys)
    _, queries, _ = with_shape(ctx.input(1), needed, 1, f"as scores for {described(0, ctx.input(0))}")
    return TensorType(ctx.input(0).dtype, (queries, batch, floor_divide(width, 3 if is_self_attention else 2)))
