"""What the specification requires of operands and attributes. `«a¦b»` is a in the faulty node and b in its sound twin.

A row has the opset, the node, its inputs and words of the message. An input with values is a weight.
"""

import re

import pytest

from opgraph.diagnostics.problems import Severity
from tests.formats.onnx.operators.test_faults import versions
from tests.formats.onnx.runtime import loud, model, runs

IMAGE = "float[1, 1, 4, 4] x"
FILTERED = f"{IMAGE}; float[1, 1, 2, 2] w"
GROUPED = "float[1, 4, 2] x; float[4] s"
HEADS = "float[2, 4, 3, 8] q"
MATRIX = "float[2, 3] x"
STEPS = "float[3, 1, 2] x; float[1, 8, 2] w"
ONE = "int64[1] one = {1}"
COLUMNS = "int64[2] s = {3, 3}; int64[2] b = {2, 2}"
REGIONS = f"{IMAGE}; float[1, 4] r"
UNPOOLED = "float[1, 1, 2] x; int64[1, 1, 2] i"
MEL = "int64 rate = {8192}; float low = {0}; float high = {4096}"


def tf_idf(**changes):
    attributes = {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 0, "ngram_counts": [0, 1]}
    attributes |= {"ngram_indexes": [0, 1], "pool_int64s": [1, 2, 3]} | changes
    return f'y = TfIdfVectorizer <mode = "TF", {", ".join(f"{k} = {v}" for k, v in attributes.items())}> (x)'


# Both onnxruntime's kernel and onnx's reference refuse these.
ERRORS = [
    (20, "y = AffineGrid (t, s)", "float[1, «3¦2», 3] t; int64[4] s = {1, 1, 2, 2}", "must have shape [?, 2, 3]"),
    (20, "y = AffineGrid (t, s)", "float[1, 2, 3] t; int64[«3¦4»] s = {«¦1, »1, 2, 2}", "must list 4 sizes"),
    (13, "y = ArgMax (x)", "float[«0¦2», 3] x", "nothing to pick"),
    (23, "y = Attention (q, k, k)", f"{HEADS}; float[2, «3¦2», 5, 8] k", "4 heads of 'q' [2, 4, 3, 8] must be a"),
    (23, "y = Attention (q, k, k)", f"{HEADS}; float[«3¦2», 4, 5, 8] k", "has 3 on axis 0"),
    (23, "y = Attention (q, k, k)", f"{HEADS}; float[2, «¦4, »5, 8] k", "rank 4 is needed"),
    (23, "y = Attention <q_num_heads = 2«¦, kv_num_heads = 2»> (q, q, q)", "float[1, 3, 8] q", "'kv_num_heads'"),
    (23, "y, k, v = Attention (q, q, q, , q«¦, q»)", HEADS, "'past_key' and 'past_value' together"),
    (23, "y, k, v = Attention (q, q, q, , q, p)", f"{HEADS}; float[2, 4, «5¦3», 8] p", "has 5 on axis 2"),
    (25, "y, k«¦, v» = Attention (q, q, q)", HEADS, "'present_key' and 'present_value' together"),
    (25, "y = Attention <left_window_size = «-2¦2»> (q, q, q)", HEADS, "or -1 for no limit"),
    (15, "y = BatchNormalization <training_mode = «1¦0»> (x, c, c, c, c)", f"{MATRIX}; float[3] c", "3 outputs"),
    (18, "y = CenterCropPad (x, s)", f"{MATRIX}; int64[«1, ¦»2] s = {{2, 2}}", "must be a vector"),
    (18, "y = Col2Im (x, s, b)", f"float[1, «5¦4», 4] x; {COLUMNS}", "does not divide into blocks of [2, 2]"),
    (18, "y = Col2Im (x, s, s)", "float[1, 4, 1] x; int64[2] s = {«0¦2», 2}", "must be at least 1, not 0"),
    (20, "y = ConstantOfShape <value = float[«2¦1»] {1«, 2¦»}> (one)", ONE, "must have shape [1]"),
    (17, "y = DFT (x)", "float[1, 8, «3¦2»] x", "1 for real numbers, or 2 for complex ones"),
    (17, "y = DFT <axis = «2¦1»> (x)", "float[1, 8, 2] x", "holds the parts of a number"),
    (17, "y = DFT (x, n)", "float[1, 8, 2] x; int64 n = {«0¦8»}", "must be at least 1, not 0"),
    (13, 'y = Einsum <equation = "ij->i«i¦j»"> (x)', MATRIX, "has 'i' twice in its result"),
    (
        13,
        "r = Range (a, b, c) y = Gather (x, r)",
        "float[512] x; int64 a = {0}; int64 b = {«600¦512»}; int64 c = {1}",
        "Index 599",
    ),
    (13, "y = GatherElements (x, i)", f"{MATRIX}; int64[1, 2] i = {{0, «2¦-2»}}", "Index 2 in 'i' is out of range"),
    (13, "y = GatherND (x, i)", f"{MATRIX}; int64[1, 2] i = {{1, «3¦2»}}", "out of range for axis 1"),
    (13, "y = Gemm <transB = 1> (x, x, c)", f"{MATRIX}; float[«1, ¦»2, 2] c", "more axes than the product"),
    (21, "y = GroupNormalization <num_groups = 2> (x, s, b)", f"{GROUPED}; float[«3¦4»] b", "for each channel"),
    (17, "y = HannWindow (n)", "int64«[2]¦» n = {4«, 4¦»}", "must have one element"),
    (13, "y = LRN <size = 3> (x)", "float[«¦1, 2, 2, »2] x", "at least 2 is needed"),
    (22, "y = MaxPool <kernel_shape = [«0¦2», 2]> (x)", IMAGE, "a size of at least 1 for each axis"),
    (13, "y = MaxRoiPool <pooled_shape = [2«¦, 2»]> (x, r)", f"{IMAGE}; float[1, 5] r = {{0, 0, 0, 2, 2}}", "a height"),
    (22, "y = MaxUnpool <kernel_shape = [2]> (x, i)", "float[1, 1, 2] x; int64[1, 1, «3¦2»] i", "shape [1, 1, 2]"),
    (22, "y = MaxUnpool <kernel_shape = [2]> (x, i, s)", f"{UNPOOLED}; int64[«1¦3»] s = {{«¦1, 1, »3}}", "shape [3]"),
    (13, "y = Multinomial <sample_size = «0¦1», seed = 1.0> (x)", MATRIX, "must be at least 1, not 0"),
    (11, "y = OneHot (one, d, v)", f"{ONE}; int64 d = {{3}}; float[«3¦2»] v", "must have shape [2] (off, on)"),
    (11, "y = OneHot (one, d, v)", f"{ONE}; int64[«2¦1»] d; float[2] v", "must have one element"),
    (18, "y = Pad (x, p, , a)", f"{MATRIX}; int64[2] p = {{1, 1}}; int64[«1, ¦»1] a = {{0}}", "must be a vector"),
    (11, "y = Range (a, b, b)", "int64«[2]¦» a; int64 b", "must have one element"),
    (20, 'y = RegexFullMatch «¦<pattern = "a">» (x)', 'string[1] x = {"a"}', "needs the attribute 'pattern'"),
    (23, "y = RotaryEmbedding «¦<num_heads = 2>» (x, c, c)", "float[1, 3, 8] x; float[1, 3, 2] c", "needs 'num_heads'"),
    (23, "y = RotaryEmbedding <rotary_embedding_dim = «16¦8»> (q, c, c)", f"{HEADS}; float[2, 3, 4] c", "a head, 8"),
    (18, "y = ScatterElements (x, i, u)", "float[3] x; int64[1] i = {«3¦2»}; float[1] u", "Index 3"),
    (18, "y = ScatterND (x, i, u)", "float[3] x; int64[1, 1] i = {«-4¦-3»}; float[1] u", "Index -4"),
    (13, "y = Slice (x, a, one)", f"{MATRIX}; int64[«1, ¦»1] a = {{0}}; {ONE}", "must be a vector"),
    (13, "y = SoftmaxCrossEntropyLoss (x, i)", f"{MATRIX}; int64[«3¦2»] i", "must have shape [2]"),
    (13, "y = SoftmaxCrossEntropyLoss <ignore_index = 9> (x, i)", f"{MATRIX}; int64[2] i = {{0, «3¦9»}}", "Index 3"),
    (18, "y, z = Split <num_outputs = «1¦2»> (x)", MATRIX, "is 1, but the node has 2 outputs"),
    (13, "y, z = Split (x, s)", f"{MATRIX}; int64[«1, ¦»2] s = {{1, 1}}", "must be a vector"),
    (13, "y = Squeeze (x, a)", f"{IMAGE}; int64[«1, ¦»1] a = {{0}}", "must be a vector"),
    (13, "y = Tile (x, r)", f"{MATRIX}; int64[«1, ¦»2] r = {{1, 2}}", "must be a vector"),
    (13, "y = Unsqueeze (x, a)", f"{MATRIX}; int64«[1, 1]¦» a = {{0}}", "must be a vector"),
]

# onnxruntime refuses these, but onnx's reference runs them, or onnxruntime does where it knows no shapes.
REFUSED = [
    (20, "y = AffineGrid (t, s)", "float[«3¦1», 2, 3] t; int64[4] s = {1, 1, 2, 2}", "must have shape [1, 2, 3]"),
    (23, "y = Attention (q, q, q, m)", f"{HEADS}; float[3, «4¦3»] m", "to the scores [2, 4, 3, 3]"),
    (23, "y = Attention <q_num_heads = «2¦4»> (q, q, q)", HEADS, "only for inputs of rank 3"),
    (24, "y = Attention (q, q, q, , , , n)", f"{HEADS}; int64[2] n = {{3, «4¦2»}}", "from 0 to 3, not 4"),
    (15, "y = BatchNormalization (x, c, c, c, c)", "float[3] x; float[«3¦1»] c", "must have shape [1]"),
    (13, "y = Clip (x, low)", f"{MATRIX}; float[«3¦1»] low", "must have one element"),
    (18, "y = Col2Im (x, s, b)", f"float[1, 4, «5¦4»] x; {COLUMNS}", "holds 5 blocks, but an image of [3, 3] has 4"),
    (11, "y = Compress (x, c)", "float«¦[1]» x; bool[1] c", "at least 1 is needed"),
    (20, "y = ConstantOfShape (n)", "int64«¦[1]» n = {2}", "must be a vector"),
    (22, 'y = Conv <auto_pad = "«VALID¦NOTSET»", pads = [0, 0, 0, 0]> (x, w)', FILTERED, "cannot go with 'auto_pad'"),
    (22, "y = Conv <strides: ints = [«¦1, 1»]> (x, w)", FILTERED, "'strides' is empty"),
    (22, "y = ConvTranspose <output_padding = [0, 0«, 0, 0¦»]> (x, w)", FILTERED, "has 4 numbers"),
    (22, "y = ConvTranspose <output_padding = [«2¦1», 1], strides = [2, 2]> (x, w)", FILTERED, "below the stride"),
    (22, "y = ConvTranspose <output_shape = [«1, 1, ¦»5, 5]> (x, w)", FILTERED, "has 4 numbers, but 2 are needed"),
    (22, "y = ConvTranspose <output_shape = [«0¦5», 5]> (x, w)", FILTERED, "no size may be below 1"),
    (22, "y = ConvTranspose <pads = [«7¦1», 0, 0, 0]> (x, w)", FILTERED, "removes more than the whole result"),
    (14, "y = CumSum (x, a)", f"{MATRIX}; int64[«2¦1»] a = {{0«, 1¦»}}", "must have one element"),
    (17, "y = Conv <pads = [0, 0, «-1¦1», 0]> (x, w)", FILTERED, "none may be below 0"),
    (17, "y = MaxPool <kernel_shape = [2, 2], pads = [«-1¦1», 0, 0, 0]> (x)", IMAGE, "none may be below 0"),
    (17, "y = ConvTranspose <strides = [2, 2«, 1¦»]> (x, w)", FILTERED, "has 3 numbers"),
    (14, "y = CumSum <reverse = «2¦1»> (x, one)", f"{MATRIX}; {ONE}", "must be 0 or 1, not 2"),
    (22, "y = DeformConv (x, w, o)", f"{FILTERED}; float[1, «4¦8», 3, 3] o", "must have shape [1, 8, 3, 3]"),
    (17, "y = DFT <onesided = 1> (x)", "float[1, 8, «2¦1»] x", "takes real numbers"),
    (14, "y = Div (x, d)", "int64[2] x; int64[2] d = {1, «0¦2»}", "cannot be divided by 0"),
    (13, "y = Dropout (x, r)", f"{MATRIX}; float r = {{«1.0¦0.5»}}", "at least 0 and below 1, not 1"),
    (13, "y = Dropout (x, r)", f"{MATRIX}; float«[1]¦» r = {{0.5}}", "must be a scalar"),
    (13, 'y = Einsum <equation = "...i,...i"> (x, z)', f"{MATRIX}; float[«2, ¦»2, 3] z", "but for 2 of 'z'"),
    (10, "y = Flatten <axis = «-1¦1»> (x)", MATRIX, "negative only from opset 11"),
    (13, "y = GatherND (x, i)", "float«¦[2, 2]» x; int64[1, n] i", "at least 1 is needed"),
    (13, "y = Gemm <transB = 1> (v, x)", f"{MATRIX}; float[«¦1, »3] v", "rank 2 is needed"),
    (22, "y = GlobalMaxPool (x)", "float[2, 3«¦, 4»] x", "at least 3 is needed"),
    (17, "y = HannWindow (n)", "int64 n = {«0¦4»}", "must be at least 1, not 0"),
    (17, "y = LayerNormalization (x, s)", f"{MATRIX}; float[3«, 1¦»] s", "3 is neither 2 nor 1"),
    (22, "y = LpNormalization <p = «3¦1»> (x)", MATRIX, "must be 1 or 2, not 3"),
    (13, "y = LRN <size = «0¦3»> (x)", IMAGE, "must be at least 1, not 0"),
    (14, "y = LSTM <hidden_size = 2, clip = «0.0¦1.0»> (x, w, w)", STEPS, "must be above 0"),
    (14, 'y = LSTM <hidden_size = 2, activations = ["Tanh"«¦, "Relu", "tanh"»]> (x, w, w)', STEPS, "needs 3"),
    (14, 'y = RNN <hidden_size = 1, activations = ["«Gelu¦Relu»"]> (x, x, x)', "float[1, 1, 1] x", "has 'Gelu'"),
    (14, "y = LSTM <hidden_size = 2, layout = «2¦0»> (x, x2, x2)", "float[1, 1, 2] x; float[1, 8, 2] x2", "0 or 1"),
    (14, "y = LSTM <hidden_size = 2> (x, w, w, , n)", f"{STEPS}; int32[1] n = {{«4¦3»}}", "from 0 to 3, not 4"),
    (14, "y = LSTM <hidden_size = 2> (x, w, w, , , , , p)", f"{STEPS}; float[1, «8¦6»] p", "must have shape [1, 6]"),
    (7, "y = Max (x, z)", f"{MATRIX}; float[«¦2, »3] z", "broadcasts only from opset 8"),
    (22, "y = MaxPool <kernel_shape = [2, 2], storage_order = «2¦1»> (x)", IMAGE, "must be 0 or 1"),
    (22, 'y = MaxPool <kernel_shape = [2, 2], auto_pad = "VALID", pads = [0, 0«¦, 0, 0»]> (x)', IMAGE, "4 are needed"),
    (17, "y = MelWeightMatrix (n, rate, rate, low, high)", f"int64«[1]¦» n = {{8}}; {MEL}", "must be a scalar"),
    (13, "y = Mod <fmod = «2¦1»> (x, x)", MATRIX, "must be 0 or 1"),
    (13, "y = NegativeLogLikelihoodLoss (x, i, w)", f"{MATRIX}; int64[2] i; float[«1¦3»] w", "must have shape [3]"),
    (11, "y = NonMaxSuppression <center_point_box = «2¦1»> (b, s)", "float[1, 2, 4] b; float[1, 1, 2] s", "0 or 1"),
    (
        11,
        "y = NonMaxSuppression (b, s, one, t)",
        f"float[1, 2, 4] b; float[1, 1, 2] s; {ONE}; float t = {{«50¦1»}}",
        "0 to 1",
    ),
    (10, "y = OneHot (i, d, v)", "int64[1] i = {«-1¦1»}; int64 d = {3}; float[2] v", "must be at least 0, not -1"),
    (11, "y = OneHot (one, d, v)", f"{ONE}; int64 d = {{«0¦3»}}; float[2] v", "cannot be 0"),
    (18, 'y = Pad <mode = "reflect"> (x, p)', "float[3] x; int64[2] p = {«3¦2», 0}", "shorter than the axis"),
    (18, "y = Pad (x, p, v)", "float[3] x; int64[2] p = {1, 0}; float[«2¦1»] v", "must have one element"),
    (11, "y = Range (a, b, b)", "int64«[1]¦» a = {0}; int64 b = {1}", "must be a scalar"),
    (13, "y = ReduceSum (x, a)", f"{MATRIX}; int64«¦[1]» a = {{0}}", "must be a vector"),
    (13, "y = Resize (x, , s, n)", "float[2] x; float[«1¦0»] s = {«2¦»}; int64[1] n = {4}", "either scales or sizes"),
    (
        18,
        'y = Resize <keep_aspect_ratio_policy = "«not_larger¦stretch»"> (x, , s)',
        "float[2] x; float[1] s = {2}",
        "only to sizes",
    ),
    (
        13,
        'y = Resize <coordinate_transformation_mode = "tf_crop_and_resize"> (x, r, , one)',
        f"float[2] x; float[«1¦2»] r; {ONE}",
        "shape [2]",
    ),
    (
        10,
        "y = ReverseSequence <batch_axis = «0¦1»> (x, n)",
        "float[2, 2] x; int64[2] n",
        "one must be 0 and the other 1",
    ),
    (10, "y = ReverseSequence (x, n)", f"{MATRIX}; int64[«2¦3»] n", "must have shape [3]"),
    (10, "y = ReverseSequence (x, n)", f"{MATRIX}; int64[3] n = {{1, 2, «3¦2»}}", "from 0 to 2, not 3"),
    (16, "y = RoiAlign (x, r, i)", f"{REGIONS}; int64[«2¦1»] i = {{0«, 0¦»}}", "must have shape [1]"),
    (16, "y = RoiAlign (x, r, i)", f"{REGIONS}; int64[1] i = {{«1¦0»}}", "from 0 to 0, not 1"),
    (16, "y = RoiAlign <sampling_ratio = «-1¦0»> (x, r, i)", f"{REGIONS}; int64[1] i = {{0}}", "cannot be negative"),
    (23, "y = RotaryEmbedding (q, c, c)", f"{HEADS}; float[2, 3, «8¦4»] c", "must have shape [2, 3, 4]"),
    (23, "y = RotaryEmbedding (q, c, c, i)", f"{HEADS}; float[9, 4] c; int64[2, «4¦3»] i", "must have shape [2, 3]"),
    (13, "y = Slice (x, one, one, a)", f"{MATRIX}; {ONE}; int64[«0¦1»] a = {{«¦1»}}", "are empty"),
    (18, "y, z = Split «<num_outputs = 2>¦» (x, s)", f"{MATRIX}; int64[2] s = {{1, 1}}", "cannot go with the input"),
    (17, "y = STFT (x, s, , n)", "float[1, 8, 1] x; int64 s = {«0¦2»}; int64 n = {4}", "must be at least 1, not 0"),
    (17, "y = STFT (x, n, , n)", "float[1, 8, 1] x; int64 n = {«16¦4»}", "has no frame of 16 samples"),
    (17, "y = STFT (x, n, w, n)", "float[1, 8, 1] x; int64 n = {4}; float[«3¦4»] w", "to cover a frame"),
    (10, "y = StringNormalizer <is_case_sensitive = 1> (x)", 'string[«2, 1¦1, 2»] x = {"a", "b"}', "one row"),
    (24, "y = TensorScatter (x, u)", "float[1, 4, 2] x; float[1, 2, «3¦2»] u", "must have shape [1, ?, 2]"),
    (24, "y = TensorScatter (x, u, i)", "float[1, 4, 2] x; float[1, 2, 2] u; int64[1] i = {«3¦2»}", "0 to 2, not 3"),
    (9, tf_idf(), "int64[«1, ¦»2, 3] x", "a vector of tokens"),
    (9, tf_idf(max_gram_length="«3¦2»"), "int64[3] x", "to the length of 'ngram_counts', 2"),
    (9, tf_idf(ngram_counts="[0, «2¦1»]"), "int64[3] x", "into whole 2-grams"),
    (9, tf_idf(ngram_indexes="[0, «-1¦1»]"), "int64[3] x", "none below 0"),
    (9, tf_idf(weights="[1.0«¦, 1.0»]"), "int64[3] x", "has 1 number, but 'ngram_indexes' has 2"),
    (11, "y, i = TopK (x, k)", f"{MATRIX}; int64«¦[1]» k = {{2}}", "must be a vector"),
    (13, "y = Transpose <perm = [«-1¦1», 0]> (x)", MATRIX, "cannot count from the end"),
    (14, "y = Trilu (x, k)", f"{MATRIX}; int64[«2¦1»] k", "must have one element"),
]

# The specification forbids these, but onnxruntime runs them.
RUN = [
    (20, "y = AffineGrid (t, s)", "float[1, 2, 3] t; int64[4] s = {1, «-1¦1», 2, 2}", "has a negative size"),
    (8, "y = Cast <to = «8¦7»> (x)", MATRIX, "cannot give string"),
    (18, "y = CenterCropPad (x, s)", f"{MATRIX}; int64[2] s = {{«-1¦1», 3}}", "has a negative size"),
    (13, "y = Expand (x, s)", f"{MATRIX}; int64«¦[1]» s = {{3}}", "must be a vector"),
    (13, "y = GatherND <batch_dims = 1> (x, i)", "float[«1¦2», 4, 3] x; int64[2, 1] i", "they must be equal"),
    (21, "y = GroupNormalization <num_groups = 2> (x, s, b)", f"{GROUPED}; float[«1¦4»] b", "for each channel"),
    (10, "y = ReduceSum <axes = [«1¦0»]> (x)", "float x", "a scalar has no axes"),
    (14, "y = Reshape <allowzero = «2¦0»> (x, s)", f"{MATRIX}; int64[2] s = {{0, 3}}", "must be 0 or 1"),
    (16, "y = RoiAlign <output_width = «0¦1»> (x, r, i)", f"{REGIONS}; int64[1] i = {{0}}", "must be at least 1"),
]


def one_node(opset, node, operands):
    weights = [each for each in operands.split("; ") if "=" in each]
    inputs = [each for each in operands.split("; ") if "=" not in each]
    return model(node, f"({', '.join(inputs)}) => (y) <{', '.join(weights)}>".replace(" <>", ""), f'"" : {opset}')


def faults(text):
    """The output has no type, so that any result will do."""
    return [each for each in loud(text) if "declares no type" not in each.message]


def faulty_and_twin(opset, node, operands):
    return [one_node(opset, *parts) for parts in zip(versions(node), versions(operands), strict=True)]


def rows(table, *more):
    return [pytest.param(*row, *more, id=re.findall(r"= ([A-Z]\w+)", row[1])[-1]) for row in table]


@pytest.mark.parametrize(
    ("opset", "node", "operands", "words", "severity"),
    [*rows(ERRORS, Severity.ERROR), *rows(REFUSED + RUN, Severity.WARNING)],
)
def test_constraint(opset, node, operands, words, severity):
    """The faulty node is not run, since some of them crash onnxruntime."""
    faulty, twin = faulty_and_twin(opset, node, operands)
    assert (faults(twin), runs(twin)) == ([], True)
    (finding,) = faults(faulty)
    assert words in finding.message
    assert finding.severity is severity


@pytest.mark.parametrize(("opset", "node", "operands"), rows(row[:3] for row in RUN))
def test_onnxruntime_runs_what_is_tolerated_for_its_sake(opset, node, operands):
    assert runs(faulty_and_twin(opset, node, operands)[0])


def test_negative_batch_axes_are_only_a_warning():
    (finding,) = faults(one_node(13, "y = GatherND <batch_dims = -1> (x, i)", f"{MATRIX}; int64[2, 1] i"))
    assert (finding.code, finding.severity) == ("bad-attribute", Severity.WARNING)


def test_a_range_takes_vectors_of_one_element_that_come_at_run_time():
    text = one_node(11, "y = Range (a, b, b)", "int64[1] a; int64 b")
    assert (faults(text), runs(text)) == ([], True)
