"""onnxruntime's attention operators."""

from __future__ import annotations

from opgraph.formats.onnx.operators.attention import Heads, appended, heads_of, rotary_embedding, tokens
from opgraph.formats.onnx.operators.reading import Results, integers, positive
from opgraph.graph.dimensions import Dim, add, floor_divide, maximum, multiply
from opgraph.graph.types import TensorType
from opgraph.operators.context import Application, Rule
from opgraph.shapes.axes import resized, same_size, with_rank
from opgraph.shapes.tensors import as_dim, like, scalar_of


def _self_attention(app: Application, dtype: str | None, past: int) -> Results:
    """One weight projects the input to query, key and value; one cache holds both keys and values."""
    batch, length, _ = with_rank(app.input(0), 3)
    _, projected = with_rank(app.input(1), 2, 1)
    same_size(app.input(0), 2, app.input(1), 0)
    widths = integers(app, "qkv_hidden_sizes")
    width = widths[-1] if widths else floor_divide(projected, 3)
    count = positive(app, "num_heads")
    total = length
    if app.has_input(past):
        cached = with_rank(app.input(past), 5, past)[3]
        total = cached if app.attribute("past_present_share_buffer") else add(cached, length)
    present = TensorType(dtype, (2, batch, count, total, floor_divide(width, count)))
    return [tokens(dtype, batch, length, width), present]


def _multi_head_attention(app: Application) -> Results:
    dtype, packed = app.input(0).dtype, app.input(0).shape
    if packed is not None and len(packed) == 5:
        query = key = value = Heads(packed[0], packed[2], packed[1], packed[4])
    else:
        query, packed = heads_of(app, 0, "num_heads"), app.input(1).shape
        if packed is not None and len(packed) == 5:
            key = value = Heads(packed[0], packed[2], packed[1], packed[4])
        else:
            key, value = heads_of(app, 1, "num_heads"), heads_of(app, 2, "num_heads")
    if app.has_input(8):
        # The cache is a buffer of fixed length, written in place.
        return [query._replace(width=value.width).merged(dtype), like(app.input(6)), like(app.input(7))]
    keys, values = appended(app, key, 6), appended(app, value, 7)
    scores = TensorType(dtype, (*query[:3], keys.length))
    return [query._replace(width=value.width).merged(dtype), keys.split(dtype), values.split(dtype), scores]


def _group_query_attention(app: Application) -> Results:
    dtype, (batch, length, hidden) = app.input(0).dtype, with_rank(app.input(0), 3)
    count, shared = positive(app, "num_heads"), positive(app, "kv_num_heads")
    width = floor_divide(hidden, count if app.has_input(1) else count + 2 * shared)
    total = as_dim(scalar_of(app.input(6)))
    presents = []
    for past in (3, 4):
        cache = app.input(past)
        if cache.rank != 4:
            cache = Heads(batch, shared, None if app.has_input(past) else 0, width).split(dtype)
        presents.append(resized(cache, {2: _present_length(app, with_rank(cache, 4)[2], total)}))
    return [tokens(dtype, batch, length, multiply(width, count)), *presents]


def _present_length(app: Application, past: Dim, total: Dim) -> Dim:
    """A cache that is already longer than the total length is a buffer, and keeps its size."""
    if app.attribute("sliding_window_cache"):
        return past
    return app.fresh("length") if total is None and app.input(6).shape is not None else maximum(past, total)


RULES: dict[str, Rule] = {
    "Attention": lambda app: _self_attention(app, app.input(0).dtype, 4),
    "GroupQueryAttention": _group_query_attention,
    "LongformerAttention": lambda app: [like(app.input(0))],
    "MultiHeadAttention": _multi_head_attention,
    "QAttention": lambda app: _self_attention(app, app.input(2).dtype, 8),
    "RotaryEmbedding": rotary_embedding,
}
