"""The heads, caches and masks of onnxruntime's attention operators, and the layers around them."""

import pytest

from tests.formats.onnx.operators.twins import ERROR, WARNING, assert_twins, faults, model_text

X = "float[2, 3, 8] x"
PROJECTED = f"{X}, float[8, 24] w, float[24] b"
CACHED = 'y, p = MS.Attention<num_heads = 2>(x, w, b, "", c)'
MULTI = "y = MS.MultiHeadAttention<num_heads = 2>"
LENGTHS = "int32[1] l = {5}, int32 t = {6}"
GROUPS = f"float[1, 1, 64] q, float[1, 1, 32] k, float[1, 2, 5, 16] c, {LENGTHS}"
ROTATED = "y = MS.RotaryEmbedding(x, i, c, c)"


def grouped(operands, heads=4, rotary=0):
    return f"y, a, b = MS.GroupQueryAttention<num_heads = {heads}, kv_num_heads = 2, do_rotary = {rotary}>({operands})"


@pytest.mark.parametrize(
    ("inputs", "body", "words"),
    [
        (PROJECTED, "y = MS.Attention<num_heads = «3¦2»>(x, w, b)", "a key and a value of 3 heads each"),
        (f"{X}, float[8, 24] w, float[«8¦24»] b", "y = MS.Attention<num_heads = 2>(x, w, b)", "shape [24]"),
        (PROJECTED, "y = MS.Attention<num_heads = 2, qkv_hidden_sizes = [«6, 10¦8, 8», 8]>(x, w, b)", "are equal"),
        (PROJECTED, "y = MS.Attention<num_heads = 2, qkv_hidden_sizes = [8, 8, «4¦8»]>(x, w, b)", "shape [?, 20]"),
        (f"{PROJECTED}, float[2, 2, «4, 5, 2¦2, 5, 4»] c", CACHED, "the cache of 2 heads of size 4"),
        (f"{PROJECTED}, float[2, 2, 2, 5, 4] c", CACHED.replace(", p", "«¦, p»"), "needs its output 'present'"),
        (f"{PROJECTED}, int32[2, «4¦3»] m", "y = MS.Attention<num_heads = 2>(x, w, b, m)", "shape [2, 3], [2, 1]"),
        (f"{X}, float[2, 5, «12¦8»] k", f"{MULTI}(x, k, k)", "has 2 heads of size 4, but 'k' [2, 5, 12] has 2"),
        (f"{X}, float[2, «4¦2», 5, 4] k", f"{MULTI}(x, k, k)", "has 4 heads of size 4"),
        (f"{X}, float[«3¦2», 5, 8] k", f"{MULTI}(x, k, k)", "3 on axis 0"),
        (f"{X}, float[2, «5¦3», 8] v", f"{MULTI}(x, x, v)", "5 on axis 1"),
        (X, f"{MULTI}(x, x«¦, x»)", "to pack 2 tensors"),
        (f"{X}, float[«8¦24»] b", f"{MULTI}(x, x, x, b)", "shape [24]"),
        (f"{X}, int32[«3, 2¦2, 3»] m", f'{MULTI}(x, x, x, "", m)', "to be a mask"),
        (f"{X}, float[1, «3¦2», 3, 3] b", f'{MULTI}(x, x, x, "", "", b)', "to be added to the attention scores"),
        (f"{X}, float[2, 2, 5, 4] c", f'{MULTI}(x, x, x, "", "", "", c«¦, c»)', "'past_key' and 'past_value' together"),
        (
            "float[2, 1, 8] x, float[2, «1¦2», 5, 4] c, int32[1] n",
            "y, a, b = MS.DecoderMaskedMultiHeadAttention<num_heads = 2, past_present_share_buffer = 1>"
            '(x, x, x, "", "", c, c, n)',
            "the cache of 2 heads of size 4",
        ),
        (GROUPS, grouped("q, k, k, c, c, l, t", "«5¦4»"), "a multiple of 'kv_num_heads'"),
        (GROUPS, grouped("q, «q¦k», k, c, c, l, t"), "shape [1, ?, 32] for 2 heads of size 16"),
        (GROUPS, grouped('q, k, «""¦k», c, c, l, t'), "'key' and 'value' together"),
        (f"{GROUPS}, float[1, 1, «100¦128»] p", grouped('p, "", "", c, c, l, t'), "does not divide into 8 heads"),
        (f"{GROUPS}, float[1, «4¦2», 5, 16] d", grouped("q, k, k, d, d, l, t"), "the cache of 2 heads of size 16"),
        (f"{GROUPS}, float[1, 2, «4¦5», 16] d", grouped("q, k, k, c, d, l, t"), "shape [1, 2, 5, 16]"),
        (f"{GROUPS}, float[9, «16¦8»] r", grouped("q, k, k, c, c, l, t, r, r", rotary=1), "rotates 32 channels"),
        (f"{GROUPS}, float[«2¦4»] s", grouped('q, k, k, c, c, l, t, "", "", "", "", s'), "a sink for each head"),
        (f"{X}, int64[2, «4¦3»] i, float[9, 2] c", ROTATED, "to give the positions"),
        (f"{X}, int64[2, 3] i, float[9, «3¦2»] c", ROTATED, "cannot rotate the heads"),
        (
            f"{X}, int64[1] i, float[9, 1] c",
            "y = MS.RotaryEmbedding<rotary_embedding_dim = 2«¦, num_heads = 2»>(x, i, c, c)",
            "only together with 'num_heads'",
        ),
        (f"{X}, float[8] g, float[2, «1¦3», 8] s", "y = MS.SkipLayerNormalization(x, s, g)", "to be added to 'x'"),
        ("float[1, «2¦1»] x", "y = MS.Inverse(x)", "must be equal"),
        (f"{X}, float[«1, ¦»8] g", "y = MS.BiasGelu(x, g)", "shape [8] for the last axis"),
        (
            "int32[2, 3] i, float[9, 4] e, float[7, «8¦4»] p, float[4] g",
            'y, m = MS.EmbedLayerNormalization(i, "", e, p, "", g, g)',
            "shape [?, 4] to go with 'e'",
        ),
    ],
)
def test_faults(inputs, body, words):
    assert_twins(inputs, body, ERROR, words)


def test_a_head_size_that_the_kernels_lack_is_a_warning():
    inputs = f"float[1, 1, «16¦32»] q, float[1, 1, «8¦16»] k, float[1, 2, 5, «4¦8»] c, {LENGTHS}"
    assert_twins(inputs, grouped("q, k, k, c, c, l, t"), WARNING, "a multiple of 8")


def test_the_residual_of_a_convolution_has_the_shape_of_its_result():
    inputs = "float[1, 2, 5, 5] x, float[4, 2, 3, 3] w, float[1, 4, «5, 5¦3, 3»] z"
    assert_twins(inputs, 'y = MS.FusedConv(x, w, "", z)', WARNING, "shape [1, 4, 3, 3]")


def test_a_bias_of_any_shape_runs_where_fast_gelu_has_no_kernel():
    assert_twins("double[3, 3] x, double[3«, 3¦»] b", "y = MS.FastGelu(x, b)", WARNING, "shape [3] for the last axis")


def test_a_split_gelu_needs_two_halves():
    (finding,) = faults(model_text("float[1, 2, 7] x, float[7] b", "y = MS.BiasSplitGelu(x, b)"))
    assert finding.message == "The last axis of 'x' [1, 2, 7] does not divide into two halves."


def test_a_mask_over_the_cache_may_have_the_axis_name_of_the_new_tokens():
    inputs = "float[n, s, 8] x, float[n, 2, 5, 4] c, int32[n, s] m"
    assert faults(model_text(inputs, f'{MULTI}(x, x, x, "", m, "", c, c)')) == []
