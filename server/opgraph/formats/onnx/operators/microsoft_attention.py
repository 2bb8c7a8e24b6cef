"""onnxruntime's attention operators."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.diagnostics import codes
from opgraph.formats.onnx.operators import MICROSOFT, define
from opgraph.formats.onnx.operators.attention import (
    Heads,
    attention_cost,
    heads_of,
    rotary_embedding,
    tokens,
    with_cache,
)
from opgraph.formats.onnx.operators.checking import require_together
from opgraph.formats.onnx.operators.quantized import require_per_channel, require_per_tensor, require_stored
from opgraph.graph.dimensions import Dim, add, differ, floor_divide, less, maximum, multiply, show_dim
from opgraph.graph.types import Shape, TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.costs import Cost, uncountable
from opgraph.shapes.axes import described, mismatch, require_any_shape, resized, same_size, with_rank, with_shape
from opgraph.shapes.errors import ShapeError, bad_attribute
from opgraph.shapes.requirements import AnyOf, AtLeast, Equal, MultipleOf, combines, require
from opgraph.shapes.tensors import as_dim, element_count, like, scalar_of
from opgraph.text.names import counted

_HEAD_ALIGNMENT = 8


def _show_heads(heads: Heads) -> str:
    return f"{show_dim(heads.heads)} heads of size {show_dim(heads.width)}"


def _attended_length(ctx: RuleContext, total: Dim, past: int) -> Dim:
    """Gives the length to hold masks against. With a cache, exporters often name that axis like the new tokens'."""
    return total if isinstance(total, int) or not ctx.has_input(past) else None


def _check_attention_bias(ctx: RuleContext, at: int, query: Heads, total: Dim) -> None:
    shapes = [(batch, heads, query.length, total) for batch in (query.batch, 1) for heads in (query.heads, 1)]
    require_any_shape(ctx.input(at), shapes, at, "to be added to the attention scores")


def _check_mask(ctx: RuleContext, at: int, query: Heads, total: Dim, others: Sequence[Shape]) -> None:
    """A mask gives lengths, or has a flag for each key. `others` are the further shapes that the operator takes."""
    batch = query.batch
    shapes = [(batch,), (add(multiply(batch, 3), 2),), (batch, total), (batch, query.length, total), *others]
    mask = ctx.input(at)
    of_its_rank = [shape for shape in shapes if len(shape) == mask.rank]
    require_any_shape(mask, of_its_rank or shapes, at, f"to be a mask for {described(0, ctx.input(0))}")


# One weight projects the input to query, key and value, and one cache holds both keys and values


def _projected_widths(ctx: RuleContext, heads: int) -> tuple[Dim, Dim]:
    """Checks the weight and its bias, and gives the hidden sizes of the keys and of the values."""
    weight, widths = ctx.input(1), ctx.integers("qkv_hidden_sizes")
    _, projected = ctx.with_rank(1, 2)
    same_size(ctx.input(0), -1, weight, 0)
    if not widths:
        if not require(MultipleOf(projected, 3 * heads)):
            fault = f"does not divide into a query, a key and a value of {counted(heads, 'head')} each"
            raise mismatch(f"The last axis of {described(1, weight)} {fault}.", 1)
    elif len(widths) != 3 or widths[0] != widths[1]:
        raise bad_attribute("qkv_hidden_sizes", "must have 3 sizes, of which the first two are equal")
    elif any(width < 1 or width % heads for width in widths):
        raise bad_attribute("qkv_hidden_sizes", f"must have sizes that divide into {counted(heads, 'head')}")
    else:
        with_shape(weight, (None, sum(widths)), 1, "to go with 'qkv_hidden_sizes'")
    with_shape(ctx.input(2), [projected], 2, f"to be the bias of {described(1, weight)}")
    return (widths[1], widths[2]) if widths else (floor_divide(projected, 3), floor_divide(projected, 3))


def _self_attention(ctx: RuleContext, dtype: str | None, mask: int, past: int, bias: int | None) -> Results:
    (batch, length, _), count = ctx.with_rank(0, 3), ctx.positive("num_heads")
    key_width, value_width = _projected_widths(ctx, count)
    query = Heads(batch, count, length, floor_divide(key_width, count))
    present_length = total = length
    if ctx.has_input(past):
        if not any(ctx.outputs[1:]):
            raise ShapeError(f"{ctx.name} is given a cache, so it needs its output 'present'.", codes.BAD_ARITY)
        reason = f"to be the cache of {_show_heads(query)}"
        cached = with_shape(ctx.input(past), (2, *query._replace(length=None)), past, reason)[3]
        present_length = total = add(cached, length)
        if ctx.attribute("past_present_share_buffer"):
            present_length, total = cached, None
    combines(length)
    total = _attended_length(ctx, total, past)
    _check_mask(ctx, mask, query, total, [(multiply(batch, 2),), (batch, 1), (1, 1), (batch, 1, None, None)])
    if bias is not None:
        _check_attention_bias(ctx, bias, query, total)
    present = TensorType(dtype, (2, batch, count, present_length, floor_divide(value_width, count)))
    return [tokens(dtype, batch, length, value_width), present]


def _self_attention_cost(past: int) -> Cost:
    def cost(ctx: RuleContext, result: TensorType) -> Dim:
        (batch, length, _), count = ctx.with_rank(0, 3), ctx.positive("num_heads")
        key_width, value_width = _projected_widths(ctx, count)
        # How much of a shared buffer is in use depends on the data.
        if ctx.attribute("past_present_share_buffer"):
            return None
        total = add(length, ctx.with_rank(past, 5)[3] if ctx.has_input(past) else 0)
        projection = multiply(batch, length, element_count(ctx.input(1)))
        return add(projection, attention_cost(Heads(batch, 1, length, key_width), total, value_width))

    return cost


@define("QAttention", domain=MICROSOFT, cost=_self_attention_cost(past=8))
def _quantized_attention(ctx: RuleContext) -> Results:
    results = _self_attention(ctx, ctx.input(2).dtype, mask=5, past=8, bias=None)
    require_per_tensor(ctx, (3, 6))
    columns = ctx.with_rank(1, 2)[1]
    for at in (4, 7):
        # Older releases look only at the number of elements.
        count = multiply(*ctx.input(at).shape or ())
        with ctx.tolerated(count == 1 or not less(count, columns)):
            require_per_channel(ctx, [at], columns, 1)
    return results


@define("PackedAttention", domain=MICROSOFT, cost=uncountable)
def _packed_attention(ctx: RuleContext) -> TensorType:
    """The tokens of all sequences are in one list, without padding."""
    count, _ = ctx.with_rank(0, 2)
    return TensorType(ctx.input(0).dtype, (count, _projected_widths(ctx, ctx.positive("num_heads"))[1]))


# The query, the key and the value are given


def _packed_heads(ctx: RuleContext, at: int, parts: int) -> Heads:
    shape = (None, None, ctx.positive("num_heads"), parts, None)
    batch, length, count, _, width = with_shape(ctx.input(at), shape, at, f"to pack {parts} tensors")
    return Heads(batch, count, length, width)


def _query_key_and_value(ctx: RuleContext) -> tuple[Heads, Heads, Heads]:
    """Each may be packed with those after it, which are then left out."""
    if not ctx.has_input(1):
        require_together(ctx, 1, 2)
        if ctx.input(0).rank == 5:
            packed = _packed_heads(ctx, 0, 3)
        elif ctx.name == "DecoderMaskedMultiHeadAttention":
            packed = heads_of(ctx, 0, "num_heads")
            packed = packed._replace(width=floor_divide(packed.width, 3))
        else:
            ctx.with_rank(0, 5)
            packed = Heads(None, None, None, None)
        return packed, packed, packed
    ctx.with_rank(0, 3)
    query = heads_of(ctx, 0, "num_heads")
    if ctx.has_input(2):
        if rank := ctx.input(1).rank:
            ctx.with_rank(2, rank)
        key, value = heads_of(ctx, 1, "num_heads"), heads_of(ctx, 2, "num_heads")
        same_size(ctx.input(1), -2, ctx.input(2), -2, (1, 2))
    else:
        key = value = _packed_heads(ctx, 1, 2)
    for at, other, width in ((1, key, key.width), (2, value, None)):
        if not require(Equal(other.heads, query.heads), Equal(width, query.width)):
            first, second = described(0, ctx.input(0)), described(at, ctx.input(at))
            raise mismatch(f"{first} has {_show_heads(query)}, but {second} has {_show_heads(other)}.", at)
    return query, key, value


def _multi_head_attention(ctx: RuleContext, bias: int, mask: int, scores_bias: int, past: int) -> Results:
    """The arguments are positions of inputs. The two caches are followed by their length, if they are buffers."""
    dtype, (query, key, value) = ctx.input(0).dtype, _query_key_and_value(ctx)
    result = query._replace(width=value.width).merged(dtype)
    combines(key.length)
    # In a beam search, the beams of one example share its keys.
    if not any(ctx.has_input(at) for at in range(past + 3, 10)):
        for at in (1, 2):
            same_size(ctx.input(0), 0, ctx.input(at), 0, (0, at))
    hidden = multiply(query.heads, add(query.width, key.width, value.width))
    with_shape(ctx.input(bias), [hidden], bias, "to be the bias of the query, the key and the value")

    require_together(ctx, past, past + 1)
    keys = with_cache(ctx, key, past)
    # Where values are wider or narrower than keys, onnxruntime holds their cache against the keys.
    values = value._replace(length=None)
    with ctx.tolerated(differ(value.width, key.width)):
        values = with_cache(ctx, value, past + 1)
    same_size(ctx.input(past), -2, ctx.input(past + 1), -2, (past, past + 1))
    if ctx.has_input(past + 2):
        # The cache is a buffer of fixed length, written in place.
        return [result, like(ctx.input(past)), like(ctx.input(past + 1))]

    total = _attended_length(ctx, keys.length, past)
    _check_mask(ctx, mask, query, total, [])
    _check_attention_bias(ctx, scores_bias, query, total)
    return [result, keys.split(dtype), values.split(dtype), TensorType(dtype, (*query[:3], keys.length))]


def _multi_head_cost(past: int) -> Cost:
    def cost(ctx: RuleContext, result: TensorType) -> Dim:
        query, key, value = _query_key_and_value(ctx)
        is_buffer = ctx.has_input(past + 2)
        return None if is_buffer else attention_cost(query, with_cache(ctx, key, past).length, value.width)

    return cost


# Several heads of the query share each head of the key and the value


def _grouped_heads(ctx: RuleContext) -> tuple[Heads, Heads]:
    """Gives the heads of the query, and those of the key and the value, which may be packed into the query."""
    (batch, length, hidden), first = ctx.with_rank(0, 3), described(0, ctx.input(0))
    count, shared = ctx.positive("num_heads"), ctx.positive("kv_num_heads")
    if count % shared:
        raise bad_attribute("num_heads", f"is {count}, but must be a multiple of 'kv_num_heads', which is {shared}")
    require_together(ctx, 1, 2)
    packed = count if ctx.has_input(1) else count + 2 * shared
    if not require(MultipleOf(hidden, packed)):
        raise mismatch(f"The last axis of {first} does not divide into {counted(packed, 'head')}.", 0)
    width = floor_divide(hidden, packed)
    key = Heads(batch, shared, None, width)
    shape: Shape = (batch, None, multiply(shared, width))
    for at in (1, 2):
        shape = with_shape(ctx.input(at), shape, at, f"for {_show_heads(key)}, to go with {first}")
    # A layer that shares the cache of another is given no new keys.
    if not require(AnyOf([Equal(shape[1], length), Equal(shape[1], 0)])):
        with ctx.tolerated():
            same_size(ctx.input(0), 1, ctx.input(1), 1)
    return Heads(batch, count, length, width), key


def _check_grouped_caches(ctx: RuleContext, key: Heads) -> None:
    require_together(ctx, 3, 4)
    reason = f"to be the cache of {_show_heads(key)}"
    # A cache of 4 bits packs two values into each element.
    shape: Shape = key._replace(width=None) if ctx.attribute("kv_cache_bit_width") == 4 else key
    for at in (3, 4):
        shape = with_shape(ctx.input(at), shape, at, reason)


def _check_rotary_tables(ctx: RuleContext, at: int, width: Dim) -> None:
    """The tables of cosines and sines have a column for each pair of channels that is rotated."""
    require_together(ctx, at, at + 1)
    columns = ctx.with_rank(at, 2)[1]
    if not require(AtLeast(width, multiply(columns, 2))):
        fault = f"rotates {show_dim(multiply(columns, 2))} channels, but a head has {show_dim(width)}"
        raise mismatch(f"{described(at, ctx.input(at))} {fault}.", at)
    with_shape(ctx.input(at + 1), (None, columns), at + 1, f"to go with {described(at, ctx.input(at))}")
    with ctx.tolerated():
        same_size(ctx.input(at), 0, ctx.input(at + 1), 0, (at, at + 1))


def _grouped_cost(ctx: RuleContext, result: TensorType) -> Dim:
    """The cache may be a longer buffer, so only the stated total length tells how many keys there are."""
    query, _ = _grouped_heads(ctx)
    total = as_dim(scalar_of(ctx.input(6))) if ctx.has_input(3) else query.length
    return attention_cost(query, total, query.width)


@define("GroupQueryAttention", domain=MICROSOFT, cost=_grouped_cost)
def _group_query_attention(ctx: RuleContext) -> Results:
    dtype, (query, key) = ctx.input(0).dtype, _grouped_heads(ctx)
    _check_grouped_caches(ctx, key)
    combines(query.length)
    require_stored(ctx, 5, [(query.batch,), (query.batch, 1), (1, query.batch)], "to give a length for each example")
    require_per_tensor(ctx, [6])
    total = as_dim(scalar_of(ctx.input(6)))
    with ctx.tolerated(not ctx.attribute("do_rotary")):
        _check_rotary_tables(ctx, 7, query.width)
        if not ctx.has_input(9) and not require(AtLeast(ctx.with_rank(7, 2)[0], total)):
            raise mismatch(f"{described(7, ctx.input(7))} has too few rows for {show_dim(total)} tokens in all.", 7)
    _check_attention_bias(ctx, 10, query, None)
    with_shape(ctx.input(11), [query.heads], 11, "to give a sink for each head")
    if not require(MultipleOf(query.width, _HEAD_ALIGNMENT)):
        fault = f"has {_show_heads(query)}, but onnxruntime's kernels need a multiple of {_HEAD_ALIGNMENT}"
        ctx.tolerate(mismatch(f"{described(0, ctx.input(0))} {fault}.", 0))

    presents = []
    for past in (3, 4):
        cache = ctx.input(past)
        if cache.rank != 4:
            cache = key._replace(length=None if ctx.has_input(past) else 0).split(cache.dtype or dtype)
        presents.append(resized(cache, {2: _present_length(ctx, with_rank(cache, 4)[2], total)}))
    return [query.merged(dtype), *presents]


def _present_length(ctx: RuleContext, past: Dim, total: Dim) -> Dim:
    """A cache that is already longer than the total length is a buffer, and keeps its size."""
    if ctx.attribute("sliding_window_cache"):
        return past
    return ctx.fresh("length") if total is None and ctx.input(6).shape is not None else maximum(past, total)


@define("SparseAttention", domain=MICROSOFT, cost=uncountable)
def _sparse_attention(ctx: RuleContext) -> Results:
    """Its caches are always buffers, and keep their size."""
    query, key = _grouped_heads(ctx)
    _check_grouped_caches(ctx, key)
    return [query.merged(ctx.input(0).dtype), like(ctx.input(3)), like(ctx.input(4))]


@define("RotaryEmbedding", domain=MICROSOFT)
def _rotary_embedding(ctx: RuleContext) -> Results:
    """Unless the node says otherwise, whole heads are rotated, and the tables give their size."""
    tensor, rotated = ctx.input(0), ctx.integer("rotary_embedding_dim", 0)
    if rotated > 0 and not ctx.integer("num_heads", 0):
        raise bad_attribute("rotary_embedding_dim", "can be given only together with 'num_heads'")
    heads = Heads(None, None, None, None)
    if tensor.rank == 4 or rotated > 0:
        heads = heads_of(ctx, 0, "num_heads")
    elif tensor.shape is not None:
        batch, length, hidden = ctx.with_rank(0, 3)
        heads = Heads(batch, None, length, hidden)
    _check_rotary_tables(ctx, 2, None if rotated > 0 else heads.width)
    _, pairs = ctx.with_rank(2, 2)
    if rotated > 0:
        widths = [Equal(pairs, floor_divide(width, 2)) for width in (rotated, heads.width)]
        fits = require(AtLeast(heads.width, rotated), AnyOf(widths))
    elif tensor.rank == 4:
        fits = require(Equal(pairs, floor_divide(heads.width, 2)))
    else:
        fits = require(MultipleOf(heads.width, multiply(pairs, 2)))
    if not fits:
        what = f"{rotated} channels in each head" if rotated > 0 else "the heads"
        raise mismatch(f"{described(2, ctx.input(2))} cannot rotate {what} of {described(0, tensor)}.", 2)
    if not ctx.attribute("is_packed_batching"):
        shapes = [(), (1,), (heads.batch, heads.length)]
        require_any_shape(ctx.input(1), shapes, 1, f"to give the positions of {described(0, tensor)}")
    return rotary_embedding(ctx)


define(
    "Attention DecoderMaskedSelfAttention",
    lambda ctx: _self_attention(ctx, ctx.input(0).dtype, mask=3, past=4, bias=5),
    domain=MICROSOFT,
    cost=_self_attention_cost(past=4),
)
define(
    "DecoderMaskedMultiHeadAttention",
    lambda ctx: _multi_head_attention(ctx, bias=10, mask=3, scores_bias=4, past=5),
    domain=MICROSOFT,
    cost=_multi_head_cost(past=5),
)
define("LongformerAttention", lambda ctx: like(ctx.input(0)), domain=MICROSOFT, cost=uncountable)
define(
    "MultiHeadAttention",
    lambda ctx: _multi_head_attention(ctx, bias=3, mask=4, scores_bias=5, past=6),
    domain=MICROSOFT,
    cost=_multi_head_cost(past=6),
)
