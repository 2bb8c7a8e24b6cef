"""onnxruntime's fused and quantised operators, apart from attention."""

from __future__ import annotations

from opgraph.formats.onnx.operators import assembling, creation, elementwise, indexing, resampling, reshaping, windows
from opgraph.formats.onnx.operators.attention import tokens
from opgraph.formats.onnx.operators.elementwise import combined, retyped, same_shape
from opgraph.formats.onnx.operators.products import gemm, multiplied
from opgraph.formats.onnx.operators.reading import Results, integer, positive
from opgraph.formats.onnx.operators.recurrent import recurrence
from opgraph.graph.dimensions import differ, floor_divide, multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import Application, Rule
from opgraph.shapes import products
from opgraph.shapes.axes import described, mismatch, require_rank, resized, roles_of, with_rank, with_shape
from opgraph.shapes.errors import UndecidedError
from opgraph.shapes.indexing import gather
from opgraph.shapes.reshaping import transpose
from opgraph.shapes.tensors import like


def _check_features(app: Application, *vectors: int) -> None:
    tensor = app.input(0)
    for index in vectors:
        if tensor.shape and app.input(index).rank == 1:
            with_shape(app.input(index), tensor.shape[-1:], index, f"for the last axis of {described(0, tensor)}")


def _biased(app: Application) -> Results:
    _check_features(app, 1)
    return same_shape(app)


def _skip_layer_normalization(app: Application) -> Results:
    _check_features(app, 2, 3, 4)
    tensor = app.input(0)
    statistics = TensorType("float32", tensor.shape and (*tensor.shape[:-1], 1))
    return [*same_shape(app), statistics, statistics, like(tensor)]


def _embed_layer_normalization(app: Application, dtype: str | None) -> Results:
    batch, length = with_rank(app.input(0), 2)
    result = tokens(dtype, batch, length, with_rank(app.input(2), 2, 2)[1])
    return [result, TensorType("int32", (batch,)), result]


def _split_gelu(app: Application) -> Results:
    _check_features(app, 1)
    tensor = app.input(0)
    return [resized(tensor, {len(tensor.shape) - 1: floor_divide(tensor.shape[-1], 2)} if tensor.shape else {})]


def _fused_matmul(app: Application) -> Results:
    if not (app.attribute("transBatchA") or app.attribute("transBatchB")):
        return [multiplied(app)]
    factors = []
    for index, name in enumerate(("transBatchA", "transBatchB")):
        factor = app.input(index)
        if app.attribute(name) and factor.rank and factor.rank > 2:
            factor = transpose(factor, [*range(1, factor.rank - 1), 0, factor.rank - 1])
        factors.append(factor)
    return [products.matmul(factors[0], factors[1], (bool(app.attribute("transA")), bool(app.attribute("transB"))))]


def _packed_matmul(app: Application) -> Results:
    """The weight is a blob; attributes give its shape."""
    tensor, inner, outer = app.input(0), positive(app, "K"), positive(app, "N")
    if not integer(app, "transB", 1):
        inner, outer = outer, inner
    require_rank(tensor, 1)
    if tensor.shape is None:
        return [TensorType(tensor.dtype)]
    if differ(tensor.shape[-1], inner):
        last = show_dim(tensor.shape[-1])
        raise mismatch(f"The last axis of {described(0, tensor)} is {last}, but the packed weight takes {inner}.", 0)
    return [TensorType(tensor.dtype, (*tensor.shape[:-1], outer), roles=(*roles_of(tensor)[:-1], None))]


def _gather_block_quantized(app: Application) -> Results:
    table = app.input(0)
    if table.dtype is None:
        raise UndecidedError
    if table.dtype == "uint8" and table.shape:
        table = resized(table, {len(table.shape) - 1: multiply(table.shape[-1], 8 // positive(app, "bits", 4))})
    return [like(gather(table, app.input(1), integer(app, "gather_axis", 0))).replace(dtype=app.input(2).dtype)]


def _quantized_gemm(app: Application) -> Results:
    dtype = app.input(8).dtype if app.has_input(8) else "float32"
    return [gemm(app, at=(0, 3, 6))[0].replace(dtype=dtype)]


def fused_convolution(app: Application) -> Results:
    result = windows.convolution(app)
    if app.has_input(3):
        # The residual that it adds has a receptive field of its own, which one window cannot describe.
        app.geometry = None
    return [result]


def is_channels_last(app: Application) -> bool:
    return bool(app.attribute("channels_last"))


_SAME_SHAPE = "Gelu QuickGelu QLinearLeakyRelu QLinearSigmoid BiasAdd"

RULES: dict[str, Rule] = {
    **dict.fromkeys(_SAME_SHAPE.split(), same_shape),
    **dict.fromkeys(
        ("BiasSoftmax", "QLinearSoftmax", "Inverse", "GroupNorm", "MoE", "QMoE"), lambda app: [like(app.input(0))]
    ),
    **dict.fromkeys(("BiasGelu", "FastGelu"), _biased),
    **dict.fromkeys(("FusedMatMul", "FusedMatMulActivation", "TransposeMatMul", "GemmFastGelu"), _fused_matmul),
    **dict.fromkeys(("MatMulNBits", "MatMulBnb4"), _packed_matmul),
    **dict.fromkeys(("QLinearAdd", "QLinearMul"), lambda app: [combined(app, (0, 3))]),
    **dict.fromkeys(("SkipLayerNormalization", "SkipSimplifiedLayerNormalization"), _skip_layer_normalization),
    **{name: elementwise.RULES[name] for name in ("QuantizeLinear", "DequantizeLinear")},
    "BiasDropout": lambda app: [*same_shape(app), retyped(app, "bool")],
    "BiasSplitGelu": _split_gelu,
    "DynamicQuantizeLSTM": lambda app: recurrence(app, None),
    "DynamicQuantizeMatMul": lambda app: [multiplied(app, "float32")],
    "EmbedLayerNormalization": lambda app: _embed_layer_normalization(app, app.input(2).dtype),
    "ExpandDims": reshaping.unsqueeze,
    "FusedConv": fused_convolution,
    "FusedGemm": gemm,
    "GatherBlockQuantized": _gather_block_quantized,
    "GatherND": indexing.gather_nd,
    "GridSample": resampling.grid_sample,
    "MatMulInteger16": lambda app: [multiplied(app).replace(dtype=None)],
    "MatMulIntegerToFloat": lambda app: [multiplied(app).replace(dtype=app.input(2).dtype)],
    "NhwcMaxPool": lambda app: windows.pool(app, channels_last=True),
    "Pad": assembling.pad,
    "QEmbedLayerNormalization": lambda app: _embed_layer_normalization(app, "float32"),
    "QGemm": _quantized_gemm,
    "QLinearAveragePool": lambda app: windows.pool(app, is_channels_last(app)),
    "QLinearConcat": lambda app: [like(assembling.concatenated(app, range(2, max(len(app.inputs), 3), 3)))],
    "QLinearConv": windows.quantized_convolution,
    "QLinearGlobalAveragePool": lambda app: windows.global_pool(app, is_channels_last(app)),
    "QLinearWhere": lambda app: [combined(app, (1, 4, 0))],
    "Range": creation.arange,
    "SkipGroupNorm": lambda app: [like(app.input(0))] * 2,
    "Trilu": indexing.matrices,
}
