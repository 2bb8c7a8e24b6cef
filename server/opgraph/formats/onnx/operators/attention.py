"""Attention, and what its variants share."""

from __future__ import annotations

from typing import NamedTuple

from opgraph.formats.onnx.operators import define
from opgraph.graph.dimensions import Dim, add, floor_divide, multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.fixed_axes import report_fixed_shape
from opgraph.operators.table import one_of
from opgraph.shapes.axes import described, mismatch, same_size, with_rank, with_shape
from opgraph.shapes.requirements import Equal, MultipleOf, require


class Heads(NamedTuple):
    """A query, key or value, whichever way it is laid out."""

    batch: Dim
    heads: Dim
    length: Dim
    width: Dim

    def split(self, dtype: str | None) -> TensorType:
        return TensorType(dtype, tuple(self), roles=("batch", None, "sequence", "channel"))

    def merged(self, dtype: str | None) -> TensorType:
        return tokens(dtype, self.batch, self.length, multiply(self.heads, self.width))


def tokens(dtype: str | None, batch: Dim, length: Dim, width: Dim) -> TensorType:
    return TensorType(dtype, (batch, length, width), roles=("batch", "sequence", "channel"))


def heads_of(ctx: RuleContext, at: int, attribute: str) -> Heads:
    """Reads [batch, heads, length, width], or [batch, length, heads * width] with the heads in an attribute."""
    tensor = ctx.input(at)
    if tensor.shape is None:
        return Heads(None, None, None, None)
    if len(tensor.shape) == 4:
        return Heads(*tensor.shape)
    batch, length, hidden = with_rank(tensor, 3, at)
    count = ctx.positive(attribute)
    if not require(MultipleOf(hidden, count)):
        raise mismatch(f"The last axis of {described(at, tensor)} does not divide into {count} heads.", at)
    return Heads(batch, count, length, floor_divide(hidden, count))


def with_cache(ctx: RuleContext, new: Heads, past: int) -> Heads:
    """Gives the keys or values with the cache in input `past` put before them."""
    if not ctx.has_input(past):
        return new
    reason = f"to be the cache of {show_dim(new.heads)} heads of size {show_dim(new.width)}"
    batch, count, length, width = with_shape(ctx.input(past), new._replace(length=None), past, reason)
    return Heads(batch, count, add(length, new.length), width)


@define("Attention")
def _attention(ctx: RuleContext) -> Results:
    first = ctx.input(0)
    query = heads_of(ctx, 0, "q_num_heads")
    key, value = heads_of(ctx, 1, "kv_num_heads"), heads_of(ctx, 2, "kv_num_heads")
    if not require(Equal(query.width, key.width)):
        raise mismatch(
            f"The heads of {described(0, first)} have size {show_dim(query.width)}, but those of "
            f"{described(1, ctx.input(1))} have size {show_dim(key.width)}.",
            1,
        )
    same_size(ctx.input(1), -2, ctx.input(2), -2, (1, 2))
    keys, values = with_cache(ctx, key, 4), with_cache(ctx, value, 5)
    result = query._replace(width=value.width)
    output = result.split(first.dtype) if first.rank == 4 else result.merged(first.dtype)
    return [
        TensorType(first.dtype) if first.rank is None else output,
        keys.split(first.dtype),
        values.split(ctx.input(2).dtype),
        TensorType(first.dtype, (*query[:3], keys.length), roles=("batch", None, "sequence", "sequence")),
    ]


def rotary_embedding(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    roles = {3: ("batch", "sequence", "channel"), 4: ("batch", None, "sequence", "channel")}.get(tensor.rank or 0)
    return [TensorType(tensor.dtype, tensor.shape, roles=roles)]


@define("RotaryEmbedding")
def _standard_rotary_embedding(ctx: RuleContext) -> Results:
    """Without positions, the tables have a row for each token of each batch."""
    shape = ctx.input(0).shape
    if shape and len(shape) > 2 and ctx.input(1).rank == 3 and not ctx.has_input(3):
        report_fixed_shape(ctx, (shape[0], shape[-2]), 0, 1)
    return rotary_embedding(ctx)


define("LinearAttention", choices={"update_rule": one_of("linear gated delta gated_delta")})
