"""Attention, and what its variants share."""

from __future__ import annotations

from typing import NamedTuple

from opgraph.diagnostics import codes
from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.checking import require_between
from opgraph.formats.onnx.operators.reading import opset
from opgraph.graph.dimensions import Dim, add, floor_divide, multiply, show_dim, subtract
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.costs import uncountable
from opgraph.operators.fixed_axes import report_fixed_shape
from opgraph.operators.table import one_of
from opgraph.shapes.axes import described, mismatch, require_rank, resized, same_size, with_rank, with_shape
from opgraph.shapes.elementwise import require_broadcastable_to
from opgraph.shapes.errors import ShapeError, bad_attribute
from opgraph.shapes.requirements import AtLeast, Equal, MultipleOf, can_hold, combines, require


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


def attention_cost(query: Heads, keys: Dim, value_width: Dim) -> Dim:
    """Counts the scores and the weighted sum in full, though a kernel may skip what a causal mask hides."""
    return multiply(query.batch, query.heads, query.length, keys, add(query.width, value_width))


def _attention_cost(ctx: RuleContext, result: TensorType) -> Dim:
    keys = with_cache(ctx, heads_of(ctx, 1, "kv_num_heads"), 4)
    return attention_cost(heads_of(ctx, 0, "q_num_heads"), keys.length, heads_of(ctx, 2, "kv_num_heads").width)


@define("Attention", cost=_attention_cost)
def _attention(ctx: RuleContext) -> Results:
    first = ctx.input(0)
    _check_attention_operands(ctx)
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
    same_size(ctx.input(4), -2, ctx.input(5), -2, (4, 5))
    _check_heads(ctx, query, key, value)
    combines(keys.length)
    with ctx.tolerated():
        _check_mask(ctx, query, keys.length)
    result = query._replace(width=value.width)
    output = result.split(first.dtype) if first.rank == 4 else result.merged(first.dtype)
    return [
        TensorType(first.dtype) if first.rank is None else output,
        keys.split(first.dtype),
        values.split(ctx.input(2).dtype),
        TensorType(first.dtype, (*query[:3], keys.length), roles=("batch", None, "sequence", "sequence")),
    ]


def _check_attention_operands(ctx: RuleContext) -> None:
    if ctx.has_input(4) != ctx.has_input(5):
        raise ShapeError("Attention takes 'past_key' and 'past_value' together, or neither.", codes.BAD_ARITY)
    presents = sum(ctx.outputs[1:3])
    if opset(ctx) >= 25 and presents == 1:
        raise ShapeError("Attention gives 'present_key' and 'present_value' together, or neither.", codes.BAD_ARITY)
    if ctx.has_input(6) and (ctx.has_input(4) or presents):
        with ctx.tolerated(when=opset(ctx) < 25):
            raise ShapeError("Attention cannot have both 'nonpad_kv_seqlen' and a cache.", codes.BAD_ARITY)
    for name in ("left_window_size", "right_window_size"):
        if ctx.integer(name, -1) < -1:
            raise bad_attribute(name, "must be at least 0, or -1 for no limit")
    if rank := ctx.input(0).rank:
        for index in (1, 2):
            ctx.with_rank(index, rank)
    if rank == 3 and not ctx.operation.by_name.keys() >= {"q_num_heads", "kv_num_heads"}:
        message = "With inputs of rank 3, Attention needs 'q_num_heads' and 'kv_num_heads'."
        raise ShapeError(message, codes.BAD_ATTRIBUTE)


def _check_heads(ctx: RuleContext, query: Heads, key: Heads, value: Heads) -> None:
    if not require(MultipleOf(query.heads, key.heads)):
        # onnx's reference broadcasts a single head, and a single example.
        with ctx.tolerated(when=query.heads == 1):
            fault = f"The {show_dim(query.heads)} heads of {described(0, ctx.input(0))} must be a multiple"
            raise mismatch(f"{fault} of the {show_dim(key.heads)} of {described(1, ctx.input(1))}.", 1)
    for index, other in ((1, key), (2, value)):
        with ctx.tolerated(when=1 in (query.batch, other.batch)):
            same_size(ctx.input(0), 0, ctx.input(index), 0, (0, index))
    if ctx.input(0).rank != 4:
        return
    with ctx.tolerated():
        same_size(ctx.input(1), 1, ctx.input(2), 1, (1, 2))
        for name, heads in (("q_num_heads", query.heads), ("kv_num_heads", key.heads)):
            if name in ctx.operation.by_name and (opset(ctx) >= 25 or not require(Equal(ctx.integer(name), heads))):
                raise bad_attribute(name, "is only for inputs of rank 3. These have their heads on axis 1")


def _check_mask(ctx: RuleContext, query: Heads, total: Dim) -> None:
    """A mask may be shorter than the keys, and is then padded."""
    mask = ctx.input(3)
    require_rank(mask, 1, 3)
    if mask.shape:
        padded = total if can_hold(AtLeast(total, mask.shape[-1])) else mask.shape[-1]
        scores = (*query[:3], total)
        require_broadcastable_to(resized(mask, {len(mask.shape) - 1: padded}), 3, scores, "the scores")
    with_shape(ctx.input(6), [query.batch], 6, "to give a length for each example")
    require_between(ctx, 6, "lengths", 0, total)


def rotary_embedding(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    roles = {3: ("batch", "sequence", "channel"), 4: ("batch", None, "sequence", "channel")}.get(tensor.rank or 0)
    return [TensorType(tensor.dtype, tensor.shape, roles=roles)]


@define("RotaryEmbedding")
def _standard_rotary_embedding(ctx: RuleContext) -> Results:
    """Without positions, the tables have a row for each token of each batch."""
    if ctx.input(0).rank == 3 and "num_heads" not in ctx.operation.by_name:
        raise ShapeError("With an input of rank 3, RotaryEmbedding needs 'num_heads'.", codes.BAD_ATTRIBUTE)
    batch, _, length, width = heads_of(ctx, 0, "num_heads")
    rotated = ctx.integer("rotary_embedding_dim", 0) or width
    if not require(AtLeast(rotated, 0), AtLeast(width, rotated)):
        raise bad_attribute("rotary_embedding_dim", f"must be from 0 to the size of a head, {show_dim(width)}")
    rows = (None,) if ctx.has_input(3) else (batch, length)
    reason = f"to rotate {described(0, ctx.input(0))}"
    with ctx.tolerated():
        table = (*rows, floor_divide(rotated, 2))
        for index in (1, 2):
            table = with_shape(ctx.input(index), table, index, reason)
        if ctx.has_input(3):
            with_shape(ctx.input(3), (batch, length), 3, reason)
            require_between(ctx, 3, "positions", 0, subtract(table[0], 1))
        else:
            report_fixed_shape(ctx, rows, 0, 1)
    return rotary_embedding(ctx)


define("LinearAttention", choices={"update_rule": one_of("linear gated delta gated_delta")}, cost=uncountable)
