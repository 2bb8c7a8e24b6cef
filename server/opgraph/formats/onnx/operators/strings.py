"""Operators on text."""

from __future__ import annotations

from itertools import pairwise

from opgraph.diagnostics import codes
from opgraph.formats.onnx.operators import define
from opgraph.graph.types import TensorType, show_shape
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.table import one_of
from opgraph.shapes.axes import described, mismatch
from opgraph.shapes.errors import ShapeError, bad_attribute
from opgraph.shapes.requirements import Equal, can_hold
from opgraph.shapes.tensors import like, tensor_of
from opgraph.text.names import counted


@define("RegexFullMatch")
def _match(ctx: RuleContext) -> Results:
    if "pattern" not in ctx.operation.by_name:
        raise ShapeError("RegexFullMatch needs the attribute 'pattern'.", codes.BAD_ATTRIBUTE)
    return [like(ctx.input(0), "bool")]


@define("StringNormalizer", choices={"case_change_action": one_of("LOWER UPPER NONE")})
def _normalise(ctx: RuleContext) -> Results:
    shape = ctx.input(0).shape
    if shape is None:
        return []
    if len(shape) not in (1, 2) or not can_hold(*(Equal(size, 1) for size in shape[:-1])):
        ctx.tolerate(mismatch(f"{described(0, ctx.input(0))} must be a vector of words, or one row of them.", 0))
        return []
    return [TensorType("string", (1, None) if len(shape) == 2 else (None,))]


@define("StringSplit")
def _split(ctx: RuleContext) -> Results:
    shape = ctx.input(0).shape
    return [] if shape is None else [tensor_of("string", (*shape, None)), TensorType("int64", shape)]


@define("TfIdfVectorizer", choices={"mode": one_of("TF IDF TFIDF")})
def _tf_idf(ctx: RuleContext) -> Results:
    tensor, columns = ctx.input(0), ctx.integers("ngram_indexes")
    if not columns or min(columns) < 0:
        ctx.tolerate(bad_attribute("ngram_indexes", "must list at least one column, and none below 0"))
        return []
    if not ctx.operation.by_name.keys() & {"pool_int64s", "pool_strings"}:
        raise ShapeError("TfIdfVectorizer needs 'pool_strings' or 'pool_int64s'.", codes.BAD_ATTRIBUTE)
    with ctx.tolerated():
        _check_ngrams(ctx, len(columns))
    if tensor.shape is None:
        return []
    if len(tensor.shape) not in (1, 2):
        ctx.tolerate(mismatch(f"{described(0, tensor)} must be a vector of tokens, or a batch of them.", 0))
        return []
    return [TensorType("float32", (*tensor.shape[:-1], max(columns) + 1))]


def _check_ngrams(ctx: RuleContext, columns: int) -> None:
    """The pool lists the 1-grams, then the 2-grams and so on. `ngram_counts` says where each kind starts."""
    shortest, starts = ctx.positive("min_gram_length"), ctx.integers("ngram_counts") or ()
    if not shortest <= ctx.integer("max_gram_length") <= len(starts):
        fault = f"must be from 'min_gram_length', {shortest}, to the length of 'ngram_counts', {len(starts)}"
        raise bad_attribute("max_gram_length", fault)
    if ctx.integer("max_skip_count") < 0:
        raise bad_attribute("max_skip_count", "cannot be negative")
    if (weights := ctx.attribute("weights")) and len(weights) != columns:
        raise bad_attribute("weights", f"has {counted(len(weights), 'number')}, but 'ngram_indexes' has {columns}")
    if pool := ctx.attribute("pool_strings") or ctx.attribute("pool_int64s"):
        for length, (start, end) in enumerate(pairwise((*starts, len(pool))), 1):
            if not 0 <= start <= end or (end - start) % length:
                fault = f"is {show_shape(starts)}, which does not cut the pool of {len(pool)} into whole {length}-grams"
                raise bad_attribute("ngram_counts", fault)
