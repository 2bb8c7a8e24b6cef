"""onnxruntime's attention operators."""

from __future__ import annotations

from opgraph.formats.onnx.operators import MICROSOFT, define
from opgraph.formats.onnx.operators.attention import Heads, heads_of, rotary_embedding, tokens, with_cache
from opgraph.graph.dimensions import Dim, add, floor_divide, maximum, multiply
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.shapes.axes import resized, same_size, with_rank
from opgraph.shapes.tensors import as_dim, like, scalar_of


def _self_attention(ctx: RuleContext, dtype: str | None, past: int) -> Results:
    """One weight projects the input to query, key and value; one cache holds both keys and values."""
    batch, length, _ = ctx.with_rank(0, 3)
    _, projected = ctx.with_rank(1, 2)
    same_size(ctx.input(0), 2, ctx.input(1), 0)
    widths = ctx.integers("qkv_hidden_sizes")
    width = widths[-1] if widths else floor_divide(projected, 3)
    count = ctx.positive("num_heads")
    total = length
    if ctx.has_input(past):
        cached = ctx.with_rank(past, 5)[3]
        total = cached if ctx.attribute("past_present_share_buffer") else add(cached, length)
    present = TensorType(dtype, (2, batch, count, total, floor_divide(width, count)))
    return [tokens(dtype, batch, length, width), present]


@define("MultiHeadAttention", domain=MICROSOFT)
def _multi_head_attention(ctx: RuleContext) -> Results:
    dtype, packed = ctx.input(0).dtype, ctx.input(0).shape
    if packed is not None and len(packed) == 5:
        query = key = value = Heads(packed[0], packed[2], packed[1], packed[4])
    else:
        query, packed = heads_of(ctx, 0, "num_heads"), ctx.input(1).shape
        if packed is not None and len(packed) == 5:
            key = value = Heads(packed[0], packed[2], packed[1], packed[4])
        else:
            key, value = heads_of(ctx, 1, "num_heads"), heads_of(ctx, 2, "num_heads")
    if ctx.has_input(8):
        # The cache is a buffer of fixed length, written in place.
        return [query._replace(width=value.width).merged(dtype), like(ctx.input(6)), like(ctx.input(7))]
    keys, values = with_cache(ctx, key, 6), with_cache(ctx, value, 7)
    scores = TensorType(dtype, (*query[:3], keys.length))
    return [query._replace(width=value.width).merged(dtype), keys.split(dtype), values.split(dtype), scores]


@define("GroupQueryAttention", domain=MICROSOFT)
def _group_query_attention(ctx: RuleContext) -> Results:
    dtype, (batch, length, hidden) = ctx.input(0).dtype, ctx.with_rank(0, 3)
    count, shared = ctx.positive("num_heads"), ctx.positive("kv_num_heads")
    width = floor_divide(hidden, count if ctx.has_input(1) else count + 2 * shared)
    total = as_dim(scalar_of(ctx.input(6)))
    presents = []
    for past in (3, 4):
        cache = ctx.input(past)
        if cache.rank != 4:
            cache = Heads(batch, shared, None if ctx.has_input(past) else 0, width).split(dtype)
        presents.append(resized(cache, {2: _present_length(ctx, with_rank(cache, 4)[2], total)}))
    return [tokens(dtype, batch, length, multiply(width, count)), *presents]


def _present_length(ctx: RuleContext, past: Dim, total: Dim) -> Dim:
    """A cache that is already longer than the total length is a buffer, and keeps its size."""
    if ctx.attribute("sliding_window_cache"):
        return past
    return ctx.fresh("length") if total is None and ctx.input(6).shape is not None else maximum(past, total)


define("Attention", lambda ctx: _self_attention(ctx, ctx.input(0).dtype, 4), domain=MICROSOFT)
define("LongformerAttention", lambda ctx: like(ctx.input(0)), domain=MICROSOFT)
define("QAttention", lambda ctx: _self_attention(ctx, ctx.input(2).dtype, 8), domain=MICROSOFT)
define("RotaryEmbedding", rotary_embedding, domain=MICROSOFT)
