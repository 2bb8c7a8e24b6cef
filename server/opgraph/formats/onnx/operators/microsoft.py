"""onnxruntime's fused operators, apart from attention, and its forms of standard ones."""

from __future__ import annotations

from collections.abc import Iterable

from opgraph.formats.onnx.operators import (
    MICROSOFT,
    assembling,
    creation,
    define,
    indexing,
    resampling,
    reshaping,
    windows,
)
from opgraph.formats.onnx.operators.attention import tokens
from opgraph.formats.onnx.operators.checking import require_together
from opgraph.formats.onnx.operators.elementwise import retyped, same_shape
from opgraph.formats.onnx.operators.products import TRANSPOSES, gemm, matrix_product
from opgraph.graph.dimensions import Dim, add, differ, floor_divide, multiply
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.costs import product_cost, weighted_cost
from opgraph.shapes import products
from opgraph.shapes.axes import (
    described,
    mismatch,
    require_any_shape,
    require_rank,
    resized,
    same_size,
    with_shape,
)
from opgraph.shapes.errors import bad_attribute, known
from opgraph.shapes.indexing import require_indices
from opgraph.shapes.progressions import extremes
from opgraph.shapes.requirements import AtLeast, MultipleOf, require
from opgraph.shapes.reshaping import transpose
from opgraph.shapes.tensors import element_count, like


def _check_features(ctx: RuleContext, *vectors: int) -> None:
    tensor = ctx.input(0)
    require_rank(tensor, 1)
    features = tensor.shape[-1] if tensor.shape else None
    for index in vectors:
        with_shape(ctx.input(index), [features], index, f"for the last axis of {described(0, tensor)}")


@define("BiasGelu FastGelu", domain=MICROSOFT)
def _biased(ctx: RuleContext) -> Results:
    if ctx.has_input(1):
        # For a type that has no kernel, FastGelu is replaced by standard operators, which broadcast the bias.
        with ctx.tolerated(ctx.name == "FastGelu" and ctx.input(0).dtype != "float32"):
            _check_features(ctx, 1)
    return same_shape(ctx)


@define("SkipLayerNormalization SkipSimplifiedLayerNormalization", domain=MICROSOFT)
def _skip_layer_normalization(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    if tensor.rank not in (None, 2):
        ctx.with_rank(0, 3)
    _check_features(ctx, 2, 3, 4)
    if tensor.shape:
        rows, reason = tensor.shape[-2:], f"to be added to {described(0, tensor)}"
        # With any other batch, onnxruntime repeats or cuts the second input.
        skip = ctx.input(1).shape or ()
        with ctx.tolerated(tensor.rank == len(skip) == 3 and not any(map(differ, skip[1:], rows))):
            shapes = [tensor.shape, (1, *rows), rows] if tensor.rank == 3 else [rows]
            require_any_shape(ctx.input(1), shapes, 1, reason)
    statistics = TensorType("float32", (*tensor.shape[:-1], 1) if tensor.shape else tensor.shape)
    return [*same_shape(ctx), statistics, statistics, like(tensor)]


def embed_layer_normalization(ctx: RuleContext, dtype: str | None, has_positions: bool = False) -> Results:
    """Infers the sum of the embeddings of words, positions and segments, normalised.

    Unless an input has the positions, they count from 0.
    """
    (batch, length), (_, hidden) = ctx.with_rank(0, 2), ctx.with_rank(2, 2)
    if ctx.has_input(1):
        require_together(ctx, 1, 4)
    for at in (1, 7):
        with_shape(ctx.input(at), (batch, length), at, f"to go with {described(0, ctx.input(0))}")
    for at, shape in ((3, [None, hidden]), (4, [None, hidden]), (5, [hidden]), (6, [hidden])):
        with_shape(ctx.input(at), shape, at, f"to go with {described(2, ctx.input(2))}")
    for ids, table in ((0, 2), (1, 4)):
        require_indices(ctx.input(table), 0, extremes(ctx.input(ids)), (batch, length), (table, ids))
    if not has_positions and not require(AtLeast(ctx.with_rank(3, 2)[0], length), unless_empty=[batch]):
        raise mismatch(f"{described(3, ctx.input(3))} has too few positions for {described(0, ctx.input(0))}.", 3)
    result = tokens(dtype, batch, length, hidden)
    return [result, TensorType("int32", (batch,)), result]


@define("EmbedLayerNormalization", domain=MICROSOFT)
def _float_embed_layer_normalization(ctx: RuleContext) -> Results:
    results = embed_layer_normalization(ctx, ctx.input(2).dtype, has_positions=ctx.has_input(8))
    require_rank(ctx.input(8), 2, 8)
    same_size(ctx.input(0), 1, ctx.input(8), 1, (0, 8))
    require_indices(ctx.input(3), 0, extremes(ctx.input(8)), ctx.input(8).shape, (3, 8))
    return results


def routed_cost(ctx: RuleContext, weights: Iterable[Dim]) -> Dim:
    """Each token meets `k` of the experts, among which these numbers of weights are shared out."""
    per_expert = floor_divide(add(*weights), ctx.with_rank(1, 2)[1])
    return multiply(*ctx.shape(0)[:-1], ctx.positive("k", 1), per_expert)


def _experts_cost(ctx: RuleContext, result: TensorType) -> Dim:
    return routed_cost(ctx, (element_count(ctx.input(at)) for at in (2, 4, 6) if ctx.has_input(at)))


@define("MoE", domain=MICROSOFT, cost=_experts_cost)
def mixture_of_experts(ctx: RuleContext) -> TensorType:
    """The layouts of weights, scales and zero points differ between releases, but axis 0 is always the expert."""
    tensor, (_, experts) = ctx.input(0), ctx.with_rank(1, 2)
    if tensor.rank not in (None, 2):
        ctx.with_rank(0, 3)
    if tensor.shape:
        with_shape(
            ctx.input(1), (multiply(*tensor.shape[:-1]), None), 1, f"to route each token of {described(0, tensor)}"
        )
    if not require(AtLeast(experts, ctx.positive("k", 1))):
        raise bad_attribute("k", f"chooses more experts than {described(1, ctx.input(1))} has")
    for at, parameter in enumerate(known(ctx.signature.inputs)):
        if parameter.name.endswith(("_experts_weights", "_experts_bias", "_scales", "_zero_points")):
            require_rank(ctx.input(at), 1, at)
            same_size(ctx.input(1), 1, ctx.input(at), 0, (1, at))
    return like(tensor)


@define("BiasSplitGelu", domain=MICROSOFT)
def _split_gelu(ctx: RuleContext) -> Results:
    _check_features(ctx, 1)
    tensor = ctx.input(0)
    if tensor.shape and not require(MultipleOf(tensor.shape[-1], 2)):
        raise mismatch(f"The last axis of {described(0, tensor)} does not divide into two halves.", 0)
    return [resized(tensor, {len(tensor.shape) - 1: floor_divide(tensor.shape[-1], 2)} if tensor.shape else {})]


def _fused_matmul_cost(ctx: RuleContext, result: TensorType) -> Dim:
    """With `transBatchA`, the first factor has its rows on axis 0."""
    shape, rows = ctx.shape(0), 0 if ctx.attribute("transBatchA") else -2
    is_transposed = ctx.attribute("transA") and len(shape) > 1
    return multiply(element_count(result), shape[rows if is_transposed else -1]) if shape else None


@define("FusedMatMul FusedMatMulActivation TransposeMatMul GemmFastGelu", domain=MICROSOFT, cost=_fused_matmul_cost)
def _fused_matmul(ctx: RuleContext) -> Results:
    if not (ctx.attribute("transBatchA") or ctx.attribute("transBatchB")):
        return [matrix_product(ctx)]
    factors = []
    for index, name in enumerate(("transBatchA", "transBatchB")):
        factor = ctx.input(index)
        if ctx.attribute(name) and factor.rank and factor.rank > 2:
            factor = transpose(factor, [*range(1, factor.rank - 1), 0, factor.rank - 1])
        factors.append(factor)
    transposed = bool(ctx.attribute("transA")), bool(ctx.attribute("transB"))
    return [products.matmul(factors[0], factors[1], transposed)]


@define("FusedConv", domain=MICROSOFT, cost=weighted_cost(1, windows.FILTER))
def fused_convolution(ctx: RuleContext) -> Results:
    result = windows.convolution(ctx)
    if ctx.has_input(3):
        # The residual that it adds has a receptive field of its own, which one window cannot describe.
        ctx.geometry = None
        if result.shape is not None:
            # Some providers broadcast it.
            with ctx.tolerated():
                with_shape(ctx.input(3), result.shape, 3, "to be added to the convolution")
    return [result]


@define("Inverse", domain=MICROSOFT)
def _inverse(ctx: RuleContext) -> TensorType:
    tensor = ctx.input(0)
    require_rank(tensor, 2)
    same_size(tensor, -2, tensor, -1, (0, 0))
    return like(tensor)


def is_channels_last(ctx: RuleContext) -> bool:
    return bool(ctx.attribute("channels_last"))


define("BiasSoftmax GroupNorm", lambda ctx: like(ctx.input(0)), domain=MICROSOFT)
define("BiasDropout", lambda ctx: [*same_shape(ctx), retyped(ctx, "bool")], domain=MICROSOFT)
define("ExpandDims", reshaping.unsqueeze, domain=MICROSOFT)
define("FusedGemm", gemm, domain=MICROSOFT, cost=product_cost(transposes=TRANSPOSES))
define("GatherND", indexing.gather_nd, domain=MICROSOFT)
define("GridSample", resampling.grid_sample, domain=MICROSOFT)
define("NhwcMaxPool", lambda ctx: windows.pool(ctx, channels_last=True), domain=MICROSOFT)
define("Pad", assembling.pad, domain=MICROSOFT)
define("Range", creation.arange, domain=MICROSOFT)
define("SkipGroupNorm", lambda ctx: [like(ctx.input(0))] * 2, domain=MICROSOFT)
define("Trilu", indexing.matrices, domain=MICROSOFT)
