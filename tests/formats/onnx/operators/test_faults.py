"""Faulty graphs, each with a sound twin. `«a¦b»` is a in the faulty one and b in the twin."""

import re

import pytest

from opgraph.diagnostics.problems import Severity
from tests.formats.onnx.operators.test_rules import analysed, loud
from tests.support import analyse


def versions(text):
    return [re.sub("«(.*?)¦(.*?)»", rf"\{side}", text) for side in (1, 2)]


def only_finding(*parts):
    faulty, twin = zip(*map(versions, parts), strict=True)
    assert loud(analysed(*twin)) == []
    [finding] = loud(analysed(*faulty))
    return finding


@pytest.mark.parametrize(
    ("inputs", "body", "constants", "message"),
    [
        ("float[n, «4¦3», H, W] x, float[8, 3, 3, 3] w", "y = Conv(x, w)", "", "has 4 channels on axis 1"),
        (
            "float[n, 8, H, W] x, float[8, «8¦1», 3, 3] w",
            "y = Conv<group = 8>(x, w)",
            "",
            "expects 64: 8 in each of 8 groups.",
        ),
        (
            "float[n, 8, H, W] x, float[8, 1, 3, 3] w",
            "y = Conv<group = «1¦8»>(x, w)",
            "",
            "A depthwise convolution needs 8 groups.",
        ),
        (
            "float[n, 8, H, W] x, float[«7¦6», 4, 3, 3] w",
            "y = Conv<group = 2>(x, w)",
            "",
            "do not divide into 2 groups",
        ),
        ("float[n, 8, H, W] x, float[«4, 8¦8, 4», 3, 3] w", "y = ConvTranspose(x, w)", "", "expects 4."),
        ("float[«¦1, »3, 32, 32] x, float[8, 3, 3, 3] w", "y = Conv(x, w)", "", "The batch axis seems to be missing."),
        ("float[n, 3, 4] x", "y = Reshape(x, t)", "int64[2] t = {0, «13¦12»}", "12 * n elements cannot become 13 * n"),
        (
            "float[?, 3, 4] x",
            "y = Reshape(x, t)",
            "int64[2] t = {0, «13¦12»}",
            "leaving out the dynamic sizes, 12 elements cannot become 13",
        ),
        (
            "float[?, 3, 4] x",
            "y = Reshape(x, t)",
            "int64[2] t = {«1, 13¦0, 12»}",
            "a multiple of 12 elements cannot become 13",
        ),
        ("float[n, 3, 4] x, float[n, 3«¦, 4»] z", "y = Concat<axis = 1>(x, z)", "", "their ranks are 3 and 2"),
        (
            "float[n, 3, H] x",
            "z = Pad(x, p) y = Concat<axis = 1>(x, z)",
            "int64[6] p = {0, 0, «1¦0», 0, 0, 0}",
            "H in one and H + 1 in the other",
        ),
        ("float[n, 6] x, float[4, 6] w", "y = Gemm<transB = «0¦1»>(x, w)", "", "The second would fit if transposed."),
        ("float[n, 6] x, float[6, 4] w, float[«6¦4»] b", "y = Gemm(x, w, b)", "", "6 is neither 4 nor 1"),
        ("float[n, «2, ¦»6] x, float[6, 4] w", "y = Gemm(x, w)", "", "rank 2 is needed"),
        ("float[n, 8, 5, 5] x, float[8«¦, 1, 1»] b", "y = Add(x, b)", "", "so [8, 1, 1] would fit."),
        ("float[n, S, 8] x, float[«6¦8»] g", "y = LayerNormalization(x, g)", "", "6 is neither 8 nor 1"),
        ("float[n, 8, H, W] x, float[«6¦8»] g", "y = BatchNormalization(x, g, g, g, g)", "", "must have shape [8]"),
        (
            "float[n, 4, S, 8] q, float[n, 4, «8, S¦S, 8»] k, float[n, «3¦4», 8, S] v",
            "y = MatMul(q, v)",
            "",
            "Cannot broadcast the leading axes",
        ),
        (
            "float[n, 4, 4] x, int64[n, «5¦3», 4] i",
            "y = GatherElements<axis = 2>(x, i)",
            "",
            "are longer than 'x' [n, 4, 4] on axis 1",
        ),
        ("float[n, 3, H, W] x", "y = Resize(x, , s)", "float[«2¦4»] s = {«¦1, 1, »2, 2}", "has 2 numbers, but 4 axes"),
        ("float[n, 3] x", "y = Expand(x, s)", "int64[2] s = {1, «4¦3»}", "Cannot expand 'x' [n, 3] to 's' = [1, 4]"),
        ("float[n, 8, «5¦4»] x, float[32, 2] w", "f = Flatten(x) y = MatMul(f, w)", "", "axis 1 of the first is 40"),
    ],
)
def test_mismatches(inputs, body, constants, message):
    finding = only_finding(inputs, body, constants)
    assert (finding.code, finding.severity) == ("shape-mismatch", Severity.ERROR)
    assert message in finding.message


@pytest.mark.parametrize(
    ("inputs", "body", "constants", "message"),
    [
        (
            "float[n, S, 8] x",
            "t = Constant<value_ints = [«0, 16¦0, 0», 2, 4]>() y = Reshape(x, t)",
            "",
            "'S' can only be 16",
        ),
        (
            "float[n, S, 8] x",
            "n = Shape<end = 1>(x) t = Concat<axis = 0>(n, a, b) y = Reshape(x, t)",
            "int64[1] a = {«16¦0»}, int64[2] b = {2, 4}",
            "the constant part of 't' = [n, 16, 2, 4]",
        ),
        (
            "float[n, S, 8] x",
            "n = Shape<start = 1, end = 2>(x) t = Concat<axis = 0>(a, n, b) y = Reshape(x, t)",
            "int64[1] a = {«1¦0»}, int64[2] b = {2, 4}",
            "'n' can only be 1",
        ),
        ("float[n, S, 8] x", "y = Reshape(x, t)", "int64[3] t = {«1, 16¦0, 0», 8}", "'S * n' can only be 16"),
        (
            "float[n, 3, H, W] x, float[8, 3, 3, 3] w",
            "c = Conv<strides = [2, 2]>(x, w) y = Reshape(c, t)",
            "int64[3] t = {«1¦0», 8, «49¦-1»}",
            "can only be 49",
        ),
        (
            "float[n, 3, H, W] x, float[8, 3, 3, 3] w",
            "c = Conv(x, w) y = Reshape(c, t)",
            "int64[3] t = {0, 8, «36¦-1»}",
            "'(H - 2) * (W - 2)' can only be 36",
        ),
        (
            "float[n, S, 8] x",
            "r = Reshape(x, t) y = Add(r, x)",
            "int64[3] t = {«1¦0», -1, 8}",
            "At any other size it is folded into axis 1",
        ),
        (
            "float[n, S, 8] x",
            "r = Reshape(x, t) q = Reshape(r, u) y = Add(q, x)",
            "int64[4] t = {«-1, 16¦0, 0», 2, 4}, int64[3] u = {0, 0, 8}",
            "'S' can only be 16 (or 1)",
        ),
        (
            "float[n, 8, 4] x, float[2, 8, 1] w",
            "r = Reshape(x, t) y = Conv(r, w)",
            "int64[3] t = {«1¦0», -1, 4}",
            "'n' can only be 1",
        ),
        (
            "float[n, 8] x, float[8] w",
            "r = Reshape(x, t) y = Add(r, w)",
            "int64[2] t = {«1¦0», -1}",
            "'n' can only be 1",
        ),
        (
            "float[n, 8] x, float[8] w",
            "r = Reshape(x, t) y = LayerNormalization(r, w)",
            "int64[2] t = {«1¦0», -1}",
            "'n' can only be 1",
        ),
        (
            "float[n, S, 8] x, float[1, 1, 8] c",
            "e = Expand(c, t) y = Add(e, x)",
            "int64[3] t = {«2¦1», 1, 8}",
            "'n' can only be 2 (or 1)",
        ),
        ("float[n, S, 8] x, float[«4¦1», 8, 2] c", "y = MatMul(x, c)", "", "'n' can only be 4 (or 1)"),
        ("float[n, 6] x, float[n«¦, 1»] count", "y = Div(x, count)", "", "'n' can only be 6 (or 1) here"),
        ("float[n, 3, H, W] x, float[«1¦n», 5, 5, 2] g", "y = GridSample(x, g)", "", "'n' can only be 1"),
        ("float[n, 8] x, int64[n, 1] i, float[«1¦n», 8] u", "y = ScatterND(x, i, u)", "", "'n' can only be 1"),
        (
            "float[n, P, 8] k, float[n, S, 8] x",
            "c = Concat<axis = 1>(k, x) y = Reshape(c, t)",
            "int64[3] t = {0, «17¦-1», 8}",
            "'P + S' can only be 17",
        ),
        (
            "float[n, 3, H, W] x, float[8, 3, 3, 3] w, float[288, 2] v",
            "c = Conv(x, w) f = Flatten(c) y = «Gemm(f, v)¦Relu(f)»",
            "",
            "can only be 36",
        ),
    ],
)
def test_fixed_axes(inputs, body, constants, message):
    finding = only_finding(inputs, body, constants)
    assert (finding.code, finding.severity) == ("fixed-dynamic-axis", Severity.WARNING)
    assert message in finding.message


def test_a_target_built_from_parts_links_its_constant():
    body = "n = Shape<end = 1>(x) a = Unsqueeze(length, front) to = Concat<axis = 0>(n, a) y = Reshape(x, to)"
    finding = only_finding("float[batch, seq] x", body, "int64 length = {«16¦-1»}, int64[1] front = {0}")
    assert "'length' gives it [16]." in [related.message for related in finding.related]


def test_rotary_tables_of_one_example_fix_the_batch():
    faulty, twin = versions("""<ir_version: 11, opset_import: ["" : 23]>
        main (float[batch, 2, seq, 8] x, float[«1¦batch», seq, 4] table) => (float[batch, 2, seq, 8] y) {
            y = RotaryEmbedding(x, table, table)
        }""")
    assert [finding.code for finding in loud(analyse(faulty))] == ["fixed-dynamic-axis"]
    assert loud(analyse(twin)) == []
