"""onnxruntime's own operators, held against what it computes at two sizes."""

import numpy as np
import onnx.parser
import pytest

from tests.formats.onnx.operators.oracle import analyse_model, errors_of, feeds_for, inferred_types, runner, verdict

SIZES = [{"n": 1, "s": 5, "p": 3, "t": 8}, {"n": 1, "s": 9, "p": 2, "t": 11}]
X = "float[n, s, 16] x"
Q = "uint8[n, 4, s, t] q, float scale, uint8 zero"
CACHE = "float[n, 2, p, 8] k, float[n, 2, p, 8] v"
TOTAL = """
    past = Shape<start = 2, end = 3>(k) new = Shape<start = 1, end = 2>(x) sum = Add(past, new)
    one = Constant<value = int32 {1}>() total = Cast<to = 6>(sum) last = Sub(total, one)
"""

CASES = {
    "Attention": (
        f"{X}, float[16, 48] w, float[48] b, float[2, n, 2, p, 8] past",
        'y, present = MS.Attention<num_heads = 2, unidirectional = 1>(x, w, b, "", past)',
    ),
    "Attention with unequal widths": (
        f"{X}, float[16, 20] w, float[20] b",
        "y = MS.Attention<num_heads = 2, qkv_hidden_sizes = [8, 8, 4]>(x, w, b)",
    ),
    "QAttention": (
        "uint8[n, s, 16] x, int8[16, 48] w, float[48] b, float scale",
        "y = MS.QAttention<num_heads = 2>(x, w, b, scale, scale)",
    ),
    "MultiHeadAttention": (
        f"{X}, {CACHE}",
        'y, keys, values = MS.MultiHeadAttention<num_heads = 2>(x, x, x, "", "", "", k, v)',
    ),
    "MultiHeadAttention across": (f"{X}, {CACHE}", "y = MS.MultiHeadAttention<num_heads = 2>(x, k, v)"),
    "GroupQueryAttention": (
        f"float[n, s, 32] x, float[n, s, 16] kv, {CACHE}",
        TOTAL
        + "y, keys, values = MS.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(x, kv, kv, k, v, last, total)",
    ),
    "GroupQueryAttention packed": (
        f"float[n, s, 64] x, {CACHE}",
        TOTAL
        + 'y, keys, values = MS.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(x, "", "", k, v, last, total)',
    ),
    "RotaryEmbedding": (
        f"{X}, int64[n, s] at, float[32, 4] table",
        "y = MS.RotaryEmbedding(x, at, table, table)",
    ),
    "EmbedLayerNormalization": (
        "int32[n, s] ids, float[32, 16] table, float[16] g",
        'y, mask, sum = MS.EmbedLayerNormalization(ids, "", table, table, "", g, g, ids)',
    ),
    "normalisations": (
        f"{X}, float[16] g",
        'a, "", "", b = MS.SkipLayerNormalization(x, x, g, g, g) c = MS.SkipSimplifiedLayerNormalization(x, x, g) '
        "d, e = SimplifiedLayerNormalization<axis = -1>(x, g)",
    ),
    "activations": (
        f"{X}, float[16] g",
        "a = MS.BiasGelu(x, g) b = MS.FastGelu(x, g) c = MS.Gelu(x) d = MS.QuickGelu(x)",
    ),
    "MatMulNBits": (
        f"{X}, uint8[6, 1, 8] w, float[6] scales",
        "y = MS.MatMulNBits<K = 16, N = 6, bits = 4, block_size = 16>(x, w, scales)",
    ),
    "GatherBlockQuantized": (
        "uint8[10, 16] table, int64[n, s] ids, float[10, 2] scales",
        "y = MS.GatherBlockQuantized<bits = 4, block_size = 16>(table, ids, scales)",
    ),
    "quantised products": (
        f"{X}, uint8[s, 16] a, uint8[16, 6] w, float scale, uint8 zero",
        "y = MS.DynamicQuantizeMatMul(x, w, scale) z = MS.MatMulIntegerToFloat(a, w, scale, scale) "
        "real = MS.QGemm(a, scale, zero, w, scale, zero) "
        'whole = MS.QGemm(a, scale, zero, w, scale, zero, "", scale, zero)',
    ),
    "FusedMatMul": (
        f"{X}, float[t, n, 16] z",
        "a = MS.FusedMatMul<transB = 1>(x, x) b = MS.FusedMatMul<transA = 1>(x, x) "
        "c = MS.FusedMatMul<transBatchB = 1, transB = 1>(x, z)",
    ),
    "FusedGemm": ("float[s, 4] x, float[6, 4] w", 'y = MS.FusedGemm<transB = 1, activation = "Relu">(x, w)'),
    "FusedConv": (
        "float[n, 3, s, t] x, float[4, 3, 3, 3] w, float[4] b",
        'y = MS.FusedConv<activation = "Relu", strides = [2, 2]>(x, w, b)',
    ),
    "quantised elementwise": (
        f"{Q}, bool[t] c",
        "a = MS.QLinearAdd(q, scale, zero, q, scale, zero, scale, zero) "
        "b = MS.QLinearSigmoid(q, scale, zero, scale, zero) "
        "d = MS.QLinearSoftmax<opset = 13>(q, scale, zero, scale, zero) "
        "e = MS.QLinearConcat<axis = 2>(scale, zero, q, scale, zero, q, scale, zero) "
        "f = MS.QLinearWhere(c, q, scale, zero, q, scale, zero, scale, zero) "
        "g = MS.DequantizeLinear(q, scale, zero) h = MS.QuantizeLinear(g, scale, zero)",
    ),
    "quantised windows": (
        f"{Q}, uint8[n, s, t, 4] last, uint8[6, 4, 3, 3] w",
        "a = MS.QLinearAveragePool<kernel_shape = [2, 2], strides = [2, 2]>(q, scale, zero, scale, zero) "
        "b = MS.QLinearGlobalAveragePool<channels_last = 1>(last, scale, zero, scale, zero) "
        "c = MS.QLinearConv<channels_last = 1>(last, scale, zero, w, scale, zero, scale, zero) "
        "d = MS.NhwcMaxPool<kernel_shape = [2, 2]>(last)",
    ),
    "DynamicQuantizeLSTM": (
        "float[s, n, 16] x, uint8[1, 16, 12] w, uint8[1, 3, 12] r, float[1] scale, uint8[1] zero",
        'y, h, c = MS.DynamicQuantizeLSTM<hidden_size = 3>(x, w, r, "", "", "", "", "", scale, zero, scale, zero)',
    ),
}


def model_of(inputs, body):
    header = '<ir_version: 10, opset_import: ["" : 17, "com.microsoft" : 1]>'
    return onnx.parser.parse_model(f"{header} main ({inputs}) => () {{ {body.replace('MS.', 'com.microsoft.')} }}")


@pytest.mark.parametrize("name", CASES)
def test_every_result_is_known_and_right(name):
    model = model_of(*CASES[name])
    analysis = analyse_model(model)
    assert errors_of(analysis) == []
    types, run = inferred_types(analysis), runner(model)
    for sizes in SIZES:
        for value, truth in run(feeds_for(model, sizes)).items():
            assert isinstance(truth, np.ndarray)
            assert (value, verdict(types[value], truth, sizes)) == (value, "known")
            assert types[value].dtype == truth.dtype.name
