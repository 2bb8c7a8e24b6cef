"""onnxruntime's fused and quantised operators, apart from attention."""

from __future__ import annotations

from opgraph.formats.onnx.operators import (
    MICROSOFT,
    assembling,
    creation,
    define,
    indexing,
    quantized,
    resampling,
    reshaping,
    windows,
)
from opgraph.formats.onnx.operators.attention import tokens
from opgraph.formats.onnx.operators.elementwise import broadcast_inputs, retyped, same_shape
from opgraph.formats.onnx.operators.products import gemm, matrix_product
from opgraph.formats.onnx.operators.recurrent import recurrence
from opgraph.graph.dimensions import floor_divide, multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.shapes import products
from opgraph.shapes.axes import described, mismatch, require_rank, resized, roles_of, with_shape
from opgraph.shapes.errors import UndecidedError
from opgraph.shapes.indexing import gather
from opgraph.shapes.requirements import Equal, require
from opgraph.shapes.reshaping import transpose
from opgraph.shapes.tensors import like


def _check_features(ctx: RuleContext, *vectors: int) -> None:
    tensor = ctx.input(0)
    for index in vectors:
        if tensor.shape and ctx.input(index).rank == 1:
            with_shape(ctx.input(index), tensor.shape[-1:], index, f"for the last axis of {described(0, tensor)}")


@define("BiasGelu FastGelu", domain=MICROSOFT)
def _biased(ctx: RuleContext) -> Results:
    _check_features(ctx, 1)
    return same_shape(ctx)


@define("SkipLayerNormalization SkipSimplifiedLayerNormalization", domain=MICROSOFT)
def _skip_layer_normalization(ctx: RuleContext) -> Results:
    _check_features(ctx, 2, 3, 4)
    tensor = ctx.input(0)
    statistics = TensorType("float32", (*tensor.shape[:-1], 1) if tensor.shape else tensor.shape)
    return [*same_shape(ctx), statistics, statistics, like(tensor)]


def _embed_layer_normalization(ctx: RuleContext, dtype: str | None) -> Results:
    batch, length = ctx.with_rank(0, 2)
    result = tokens(dtype, batch, length, ctx.with_rank(2, 2)[1])
    return [result, TensorType("int32", (batch,)), result]


@define("BiasSplitGelu", domain=MICROSOFT)
def _split_gelu(ctx: RuleContext) -> Results:
    _check_features(ctx, 1)
    tensor = ctx.input(0)
    return [resized(tensor, {len(tensor.shape) - 1: floor_divide(tensor.shape[-1], 2)} if tensor.shape else {})]


@define("FusedMatMul FusedMatMulActivation TransposeMatMul GemmFastGelu", domain=MICROSOFT)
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


@define("MatMulNBits MatMulBnb4", domain=MICROSOFT)
def _packed_matmul(ctx: RuleContext) -> Results:
    """The weight is a blob; attributes give its shape."""
    tensor, inner, outer = ctx.input(0), ctx.positive("K"), ctx.positive("N")
    if not ctx.integer("transB", 1):
        inner, outer = outer, inner
    require_rank(tensor, 1)
    if tensor.shape is None:
        return [TensorType(tensor.dtype)]
    if not require(Equal(tensor.shape[-1], inner)):
        last = show_dim(tensor.shape[-1])
        raise mismatch(f"The last axis of {described(0, tensor)} is {last}, but the packed weight takes {inner}.", 0)
    return [TensorType(tensor.dtype, (*tensor.shape[:-1], outer), roles=(*roles_of(tensor)[:-1], None))]


@define("GatherBlockQuantized", domain=MICROSOFT)
def _gather_block_quantized(ctx: RuleContext) -> Results:
    table = ctx.input(0)
    if table.dtype is None:
        raise UndecidedError
    if table.dtype == "uint8" and table.shape:
        table = resized(table, {len(table.shape) - 1: multiply(table.shape[-1], 8 // ctx.positive("bits", 4))})
    return [like(gather(table, ctx.input(1), ctx.integer("gather_axis", 0))).replace(dtype=ctx.input(2).dtype)]


@define("QGemm", domain=MICROSOFT)
def _quantized_gemm(ctx: RuleContext) -> Results:
    dtype = ctx.input(8).dtype if ctx.has_input(8) else "float32"
    return [gemm(ctx, at=(0, 3, 6))[0].replace(dtype=dtype)]


@define("FusedConv", domain=MICROSOFT)
def fused_convolution(ctx: RuleContext) -> Results:
    result = windows.convolution(ctx)
    if ctx.has_input(3):
        # The residual that it adds has a receptive field of its own, which one window cannot describe.
        ctx.geometry = None
    return [result]


def is_channels_last(ctx: RuleContext) -> bool:
    return bool(ctx.attribute("channels_last"))


define("BiasSoftmax QLinearSoftmax Inverse GroupNorm MoE QMoE", lambda ctx: like(ctx.input(0)), domain=MICROSOFT)
define("QLinearAdd QLinearMul", lambda ctx: broadcast_inputs(ctx, (0, 3)), domain=MICROSOFT)
define("BiasDropout", lambda ctx: [*same_shape(ctx), retyped(ctx, "bool")], domain=MICROSOFT)
define("DynamicQuantizeLSTM", lambda ctx: recurrence(ctx, None), domain=MICROSOFT)
define("DynamicQuantizeMatMul", lambda ctx: matrix_product(ctx, "float32"), domain=MICROSOFT)
define("EmbedLayerNormalization", lambda ctx: _embed_layer_normalization(ctx, ctx.input(2).dtype), domain=MICROSOFT)
define("ExpandDims", reshaping.unsqueeze, domain=MICROSOFT)
define("FusedGemm", gemm, domain=MICROSOFT)
define("GatherND", indexing.gather_nd, domain=MICROSOFT)
define("GridSample", resampling.grid_sample, domain=MICROSOFT)
define("MatMulInteger16", lambda ctx: matrix_product(ctx).replace(dtype=None), domain=MICROSOFT)
define("MatMulIntegerToFloat", lambda ctx: matrix_product(ctx).replace(dtype=ctx.input(2).dtype), domain=MICROSOFT)
define("NhwcMaxPool", lambda ctx: windows.pool(ctx, channels_last=True), domain=MICROSOFT)
define("Pad", assembling.pad, domain=MICROSOFT)
define("QEmbedLayerNormalization", lambda ctx: _embed_layer_normalization(ctx, "float32"), domain=MICROSOFT)
define("QLinearAveragePool", lambda ctx: windows.pool(ctx, is_channels_last(ctx)), domain=MICROSOFT)
define(
    "QLinearConcat",
    lambda ctx: like(assembling.concatenated(ctx, range(2, max(len(ctx.inputs), 3), 3))),
    domain=MICROSOFT,
)
define("QLinearConv", quantized.quantized_convolution, domain=MICROSOFT)
define("QLinearGlobalAveragePool", lambda ctx: windows.global_pool(ctx, is_channels_last(ctx)), domain=MICROSOFT)
define("QLinearWhere", lambda ctx: broadcast_inputs(ctx, (1, 4, 0)), domain=MICROSOFT)
define("Range", creation.arange, domain=MICROSOFT)
define("SkipGroupNorm", lambda ctx: [like(ctx.input(0))] * 2, domain=MICROSOFT)
define("Trilu", indexing.matrices, domain=MICROSOFT)
