"""The scales and zero points of quantised operators."""

import pytest

from tests.formats.onnx.operators.test_faults import versions
from tests.formats.onnx.operators.twins import ERROR, WARNING, assert_sound, assert_twins, faults, model_text
from tests.formats.onnx.runtime import runs

ONE = "float s, uint8 z"
MATRICES = f"uint8[2, 4] a, uint8[4, 6] b, {ONE}"
IMAGE = f"uint8[1, 2, 5, 5] x, uint8[4, 2, 3, 3] w, {ONE}"
BLOCKED = "y = DequantizeLinear<axis = 1, block_size = 4>(x, s, z)"


@pytest.mark.parametrize(
    ("inputs", "body", "words"),
    [
        (
            "float[2, 4] x, float[«2¦4»] s",
            "y = QuantizeLinear(x, s)",
            "[4] for axis 1 of 'x' [2, 4]. It would fit",
        ),
        ("float[2, 4] x, float[«1, ¦»4] s", "y = MS.QuantizeLinear<axis = 1>(x, s)", "has rank 2"),
        ("float[2, 4] x, float[4] s, int8[«2¦4»] z", "y = QuantizeLinear(x, s, z)", "[4] to go with the scale"),
        (f"float[2] x, {ONE}", "y = QuantizeLinear<output_dtype = «3¦2»>(x, s, z)", "is int8, but the zero point"),
        ("int8[2, 8] x, float[2, 2] s", "y = DequantizeLinear<axis = «0¦1», block_size = 4>(x, s)", "shape [1, 8]"),
        ("int8[2, 9] x, float[2, «2¦3»] s, int8[2, 3] z", BLOCKED, "shape [2, 3] for blocks of 4 along axis 1"),
        ("int8[2, 8] x, float[2, 2] s, int8[2«¦, 2»] z", BLOCKED, "shape [2, 2] to go with the scale"),
        ("int8[2, 8] x, float s", "y = DequantizeLinear<block_size = «-1¦0»>(x, s)", "at least 0"),
        (f"{MATRICES}, uint8[«4¦6»] p", "y = MatMulInteger(a, b, z, p)", "[6] or [1, 6] for the columns of 'b'"),
        (f"{MATRICES}, uint8[«3¦1»] p", "y = MatMulInteger(a, b, p)", "[2] or [2, 1] for the rows of 'a'"),
        (f"{MATRICES}, float[«4¦6»] p", "y = QLinearMatMul(a, s, z, b, p, z, s, z)", "for the columns of 'b'"),
        (f"{MATRICES}, float[«6¦1»] p", "y = QLinearMatMul(a, s, z, b, s, z, p, z)", "takes one number"),
        (f"{IMAGE}, uint8[«2¦1»] p", "y = ConvInteger(x, w, z, p)", "[4] for the output channels of 'w'"),
        (f"{IMAGE}, float[«2¦4»] p", "y = QLinearConv(x, s, z, w, p, z, s, z)", "[4] for the output channels"),
        (f"{IMAGE}, float[«2¦1»] p", "y = QLinearConv(x, p, z, w, s, z, s, z)", "takes one number"),
        (f"{IMAGE}, int32[«2¦4»] p", "y = QLinearConv(x, s, z, w, s, z, s, z, p)", "shape [4] for the output"),
        (f"{MATRICES}, float[6] p, uint8«¦[6]» q", "y = MS.QGemm(a, s, z, b, p, q)", "shape [6] to go with the scale"),
        (f"{MATRICES}, float[«4¦6»] p", "y = MS.MatMulIntegerToFloat(a, b, s, p)", "does not fit the product"),
        (f"{MATRICES}, float[«4¦6»] p", 'y = MS.MatMulIntegerToFloat(a, b, s, s, "", "", p)', "for the columns"),
        (f"{MATRICES}, float[2, 4] x, uint8[«4¦6»] p", "y = MS.DynamicQuantizeMatMul(x, b, s, p)", "for the columns"),
        (f"{MATRICES}, float«[1]¦» p", "y = MS.QLinearAdd(a, p, z, a, s, z, s, z)", "takes a scalar"),
        (MATRICES, 'y = MS.QLinearMul(a, s, «""¦z», a, s, z, s)', "empty name for a zero point"),
        (f"{MATRICES}, float[«4¦1»] p", "y = MS.QLinearSigmoid(a, s, z, p, z)", "takes one number"),
        (MATRICES, "y = MS.QLinearSoftmax<opset = 13, axis = «2¦1»>(a, s, z, s, z)", "Axis 2 is out of range"),
        (f"{IMAGE}, float[«2¦1»] p", "y = MS.QLinearGlobalAveragePool(x, p, z, s, z)", "takes one number"),
        (MATRICES, "y = MS.QLinearConcat<axis = 0>(s, z, a, s, z, a, s«¦, z»)", "It is given 7 inputs"),
        (f"{MATRICES}, «int8¦uint8» p", "y = MS.QLinearConcat<axis = 0>(s, z, a, s, p)", "needs uint8"),
        (
            "float[5, 2, 4] x, uint8[1, 4, 12] w, uint8[1, 3, 12] r, float[1] s, uint8[1] z, float[1«, 3¦»] p",
            'y = MS.DynamicQuantizeLSTM<hidden_size = 3>(x, w, r, "", "", "", "", "", p, z, s, z)',
            "shape [1] or [1, 12]",
        ),
        (
            "uint8[2, 3, 8] x, int8[8, 24] w, float[24] b, float s, float[«8¦24»] p",
            "y = MS.QAttention<num_heads = 2>(x, w, b, s, p)",
            "[24] for the output channels",
        ),
        (
            f"int32[2, 3] i, uint8[9, 4] e, uint8[4] g, {ONE}, float[«4¦1»] p",
            'y, m = MS.QEmbedLayerNormalization(i, "", e, e, "", g, g, "", p, s, "", s, s, z, z, "", z, z)',
            "takes one number",
        ),
    ],
)
def test_scales_and_zero_points(inputs, body, words):
    assert_twins(inputs, body, ERROR, words)


@pytest.mark.parametrize(
    ("inputs", "body", "words"),
    [
        ("float[2, 4] x, float[4] s, int8«¦[4]» z", "y = QuantizeLinear(x, s, z)", "shape [4] to go with the scale"),
        ("uint8[2, 4] x, float s, uint8[«4¦1»] z", "y = DequantizeLinear(x, s, z)", "shape [] or [1]"),
        (f"{MATRICES}, uint8[«2, 4¦1»] p", "y = MatMulInteger(a, b, p)", "for the rows of 'a'"),
    ],
)
def test_what_the_reference_broadcasts_is_a_warning(inputs, body, words):
    assert_twins(inputs, body, WARNING, words)


def n_bits(operands="", bits=4):
    return f"y = MS.MatMulNBits<K = 48, N = 4, bits = {bits}, block_size = 16>(x, w, s{operands})"


N_BITS = "float[2, 48] x, uint8[4, 3, 8] w, float[4, 3] s"
BNB = "y = MS.MatMulBnb4<K = 32, N = 4, block_size = «17¦16», quant_type = 1>(x, w, s)"
GATHER = "y = MS.GatherBlockQuantized<block_size = 16>(w, i, s, z)"
EXPERTS = 'y = MS.QMoE<k = 1, activation_type = "swiglu", swiglu_fusion = 1>(x, r, w, s, "", v, t)'
WEIGHTS = "float[3, 16] x, uint8[2, 64, 8] w, uint8[2, 16, 16] v"


@pytest.mark.parametrize(
    ("inputs", "body", "severity", "words"),
    [
        ("float[2, 48] x, uint8[4, «2¦3», 8] w, float[12] s", n_bits(), ERROR, "shape [4, 3, 8] for K = 48, N = 4"),
        ("float[2, 48] x, uint8[«96¦4, 3, 8»] w, float[12] s", n_bits(), WARNING, "shape [4, 3, 8]"),
        ("float[2, 48] x, uint8[4, 3, 8] w, float[«4¦12»] s", n_bits(), ERROR, "shape [4, 3] or [12]"),
        (f"{N_BITS}, uint8[4, «1¦2»] z", n_bits(", z"), ERROR, "shape [4, 2] or [8]"),
        (f"{N_BITS}, float[4, «2¦3»] z", n_bits(", z"), ERROR, "shape [4, 3] or [12]"),
        (f"{N_BITS}, int32[«3¦48»] g", n_bits(', "", g'), ERROR, "shape [48]"),
        (f"{N_BITS}, float[«48¦4»] b", n_bits(', "", "", b'), ERROR, "shape [4] for N = 4"),
        (N_BITS, n_bits(bits="«5¦4»"), ERROR, "must be 2, 4 or 8"),
        (N_BITS, n_bits().replace("16", "«24¦16»"), ERROR, "a power of 2"),
        (f"{N_BITS}, float[4, 3] z", n_bits(", z").replace("16", "«24¦16»"), WARNING, "a power of 2"),
        (N_BITS, n_bits(bits="«2¦4»"), WARNING, "shape [4, 3, 4]"),
        ("float[2, 32] x, uint8[64] w, float[8] s", BNB, ERROR, "a power of 2"),
        ("float[2, 32] x, uint8[64] w, float[«4¦8»] s", versions(BNB)[1], ERROR, "shape [8]"),
        ("uint8[5, 24] w, int64[2] i, float[5, «2¦3»] s, uint8[5, 2] z", GATHER, ERROR, "[5, 3] for blocks of 16"),
        ("uint8[5, 24] w, int64[2] i, float[5, 3] s, uint8[5, «3¦2»] z", GATHER, ERROR, "[5, 2] to go with the scales"),
        (f"{WEIGHTS}, float[3, 2] r, float[2, «32¦64»] s, float[2, 16] t", EXPERTS, ERROR, "shape [?, 64]"),
        (f"{WEIGHTS}, float[3, 2] r, float[2, 64] s, float[«3¦2», 16] t", EXPERTS, ERROR, "must be equal"),
        (f"{WEIGHTS}, float[«4¦3», 2] r, float[2, 64] s, float[2, 16] t", EXPERTS, ERROR, "to route each token"),
    ],
)
def test_packed_weights(inputs, body, severity, words):
    assert_twins(inputs, body, severity, words)


def test_a_weight_on_the_wrong_axis_is_a_warning_since_fusion_may_rescue_it():
    constants = "float s = {1}, uint8 z = {0}, int8[3, 2, 1, 1] w = {1, 1, 1, 1, 1, 1}, float[3] t = {1, 1, 1}"
    body = """q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) v = DequantizeLinear(w, t, u) c = Conv(d, v)
        r = QuantizeLinear(c, s, z) y = DequantizeLinear(r, s, z)"""
    text = model_text(f"float[1, 2, 5, 5] x, {constants}, int8[3] u = {{0, 0, 0}}", body)
    (finding,) = faults(text)
    assert (finding.severity, finding.message.endswith("It would fit axis 0.")) == (WARNING, True)
    assert runs(text)
    assert_sound(text.replace("DequantizeLinear(w", "DequantizeLinear<axis = 0>(w"))


def test_a_dynamic_axis_may_fit_any_scale():
    assert faults(model_text("int8[n, k] x, float[2, 5] s, int8[m, 5] z", BLOCKED)) == []
