"""Multiply-adds. Each expected count is worked out from the operator's definition, in the expression beside it."""

import json
import re

import pytest

from opgraph.analysis.costs.multiply_adds import work_of
from opgraph.analysis.costs.printing import cost_json, show_rounded
from opgraph.formats.mxnet.operators import OPERATORS as MXNET
from opgraph.formats.onnx.operators import OPERATORS as ONNX
from opgraph.formats.tensorflow.operators import OPERATORS as TENSORFLOW
from opgraph.inference.overrides import Overrides
from tests.support import analyse

HEADER = '<ir_version: 10, opset_import: ["" : 23, "com.microsoft" : 1, "ai.onnx.ml" : 3, "local" : 1]>\n'
SIZES = {"n": 3, "s": 7, "p": 5}
SCALES = "float f, uint8 z"


def work(inputs, body, functions=""):
    analysis = analyse(f"{HEADER}g ({inputs}) => (y) {{\n{body}\n}}\n{functions}")
    return work_of(analysis, analysis.main_frame)


def count(found):
    return eval(str(cost_json(found.total)), {}, SIZES)


@pytest.mark.parametrize(
    ("inputs", "body", "expected"),
    [
        ("float[n, s, 4] x, float[4, 6] w", "y = MatMul (x, w)", "n * s * 4 * 6"),
        ("float[4] x, float[n, 4, 6] w", "y = MatMul (x, w)", "n * 4 * 6"),
        ("float[4, n] x, float[6, 4] w, float[6] b", "y = Gemm <transA = 1, transB = 1> (x, w, b)", "n * 4 * 6"),
        ("float[n, 4, s, s] x, float[6, 2, 3, 3] w", "y = Conv <group = 2> (x, w)", "n * 6 * (s - 2) ** 2 * 2 * 9"),
        ("float[n, 4, s] x, float[4, 3, 5] w", "y = ConvTranspose <strides = [2], group = 2> (x, w)", "n * 4 * s * 15"),
        ("uint8[n, 4] x, uint8[4, 6] w", "y = MatMulInteger (x, w)", "n * 24"),
        (f"uint8[n, 4] x, uint8[4, 6] w, {SCALES}", "y = QLinearMatMul (x, f, z, w, f, z, f, z)", "n * 24"),
        (f"uint8[n, 4, s] x, uint8[6, 4, 1] w, {SCALES}", "y = QLinearConv (x, f, z, w, f, z, f, z)", "n * s * 24"),
        ("float[n, s, 4] a, float[n, p, 4] b", 'y = Einsum <equation = "bid,bjd->bij"> (a, b)', "n * s * p * 4"),
        ("float[n, s, 4] a, float[1, 4, 6] b", 'y = Einsum <equation = "...ij,...jk"> (a, b)', "n * s * 24"),
        ("float[n, s] a, float[s, p] b, float[p] c", 'y = Einsum <equation = "ij,jk,k"> (a, b, c)', "n*s*p + n*p"),
        ("float[n, s] a", 'y = Einsum <equation = "ij->ji"> (a)', "0"),
        (
            "float[s, n, 4] x, float[2, 24, 4] w, float[2, 24, 6] r",
            'y = LSTM <hidden_size = 6, direction = "bidirectional"> (x, w, r)',
            "s * n * 2 * 4 * 6 * (4 + 6)",
        ),
        (
            "float[n, 4, s, 8] q, float[n, 2, s, 8] k, float[n, 2, s, 6] v, float[n, 2, p, 8] a, float[n, 2, p, 6] b",
            'y, c, d = Attention (q, k, v, "", a, b)',
            "n * 4 * s * (p + s) * (8 + 6)",
        ),
        (
            "float[n, s, 8] x, float[8, 24] w, float[24] b",
            "y = com.microsoft.Attention <num_heads = 2> (x, w, b)",
            "n * s * 8 * 24 + 2 * n * s * s * 8",
        ),
        (
            "float[n, s, 8] q, float[n, p, 8] k",
            "y = com.microsoft.MultiHeadAttention <num_heads = 2> (q, k, k)",
            "2 * n * s * p * 8",
        ),
        (
            "float[n, s, 32] q, float[n, s, 8] k, float[n, 1, ?, 8] c, int32[n] lengths, int32[p] mask",
            "size = Size (mask) total = Cast <to = 6> (size)\n"
            "y, a, b = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 1> "
            "(q, k, k, c, c, lengths, total)",
            "2 * n * s * p * 32",
        ),
        (
            "float[4, n, s] a, float[n, 4, 6] b",
            "y = com.microsoft.FusedMatMul <transA = 1, transBatchA = 1> (a, b)",
            "n * s * 24",
        ),
        (
            "float[n, 32] x, uint8[6, 2, 8] w, float[12] f",
            "y = com.microsoft.MatMulNBits <K = 32, N = 6, block_size = 16> (x, w, f)",
            "n * 32 * 6",
        ),
        (
            "float[n, 4] x, float[n, 8] routes, float[8, 6, 4] up, float[8, 4, 6] down",
            'y = com.microsoft.MoE <k = 2> (x, routes, up, "", down)',
            "n * 2 * (24 + 24)",
        ),
        ("float[n, 3] x", "y = ai.onnx.ml.LinearRegressor <coefficients = [1.0, 2.0, 3.0]> (x)", "n * 3"),
        ("float[n, 4] x", "y = Mul (x, x)", "0"),
    ],
)
def test_each_form_of_product(inputs, body, expected):
    found = work(inputs, body)
    assert (count(found), found.uncounted) == (eval(expected, {}, SIZES), {})


@pytest.mark.parametrize("table", [ONNX, TENSORFLOW, MXNET])
def test_no_operator_that_multiplies_lacks_a_cost(table):
    multiplies = re.compile(
        "conv(?!ert)|matmul|gemm|attention|lstm|gru|^rnn|cudnnrnn|einsum|dot$|moe|fully", re.IGNORECASE
    )
    names = [(name, domain) for domain, name in table if multiplies.search(name)]
    assert names
    assert [name for name, domain in names if table.find(name, domain).cost is None] == []


SQUARE = "float[n, 4] x, float[4, 4] w, bool c"
ONCE, TWICE = "o () => (a) { a = MatMul (x, w) }", "t () => (b) { h = MatMul (x, w) b = MatMul (h, w) }"
BODY = "body = b (int64 i, bool go, h) => (bool on, k) { on = Identity (go) k = MatMul (h, w) }"


def test_a_function_counts_in_each_call_with_that_calls_attributes():
    function = '<domain: "local", opset_import: ["" : 23]> F <t> (a, b) => (c) { c = Gemm <transA: int = @t> (a, b) }'
    found = work(
        "float[n, 4] x, float[4, 6] w, float[n, 2] v", "a = local.F (x, w) y = local.F <t = 1> (a, v)", function
    )
    assert count(found) == 3 * 4 * 6 + 6 * 3 * 2


def test_the_costliest_branch_counts_and_is_named():
    found = work(SQUARE, f"y = If <then_branch = {ONCE}, else_branch = {TWICE}> (c)")
    assert (count(found), [node.outputs for node in found.branching]) == (2 * 3 * 16, [("y",)])


def test_a_branch_that_is_never_taken_does_not_count():
    found = work(
        SQUARE, f"t = Constant <value = bool {{1}}> () y = If <then_branch = {ONCE}, else_branch = {TWICE}> (t)"
    )
    assert (count(found), found.branching) == (3 * 16, set())


def test_a_loop_counts_at_every_turn():
    assert count(work(f"{SQUARE}, float[s] v", f'm = Size (v) y = Loop <{BODY}> (m, "", x)')) == 7 * 3 * 16


def test_turns_that_the_data_decides_are_a_factor():
    assert cost_json(work(f"{SQUARE}, int64 m", f"y = Loop <{BODY}> (m, c, x)").total) == "16 * n * 'y.trips'"


def test_a_scan_counts_for_each_slice():
    body = "body = b (row) => (k) { k = MatMul (row, w) }"
    assert count(work(SQUARE, f"y = Scan <num_scan_inputs = 1, {body}> (x)")) == 3 * 16


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("y = local.Mystery (x, w)", "no rule"),
        ("u = Reshape (x, v) y = MatMul (u, w)", "size is unknown"),
        ("y = MatMul (w, v)", "size is unknown"),
        (
            "y = Loop <body = b (i, go, h) => (on, k) { on = Identity (go) "
            'g = MatMul (h, w) k = Concat <axis = 0> (h, g) }> (m, "", x)',
            "on the turn",
        ),
    ],
)
def test_what_cannot_be_counted_is_listed(body, reason):
    found = work(f"{SQUARE}, int64[] v, int64 m", body)
    assert found.total == 0
    assert [reason in each for each in found.uncounted.values()] == [True]


def test_a_tensorflow_convolution_and_an_mxnet_layer():
    def node(name, op, *inputs, attributes=""):
        reads = "".join(f'input: "{each}" ' for each in inputs)
        return f'node {{ name: "{name}" op: "{op}" {reads} {attributes} }}\n'

    typed = 'attr { key: "%s" value { type: DT_FLOAT } }'
    window = 'attr { key: "strides" value { list { i: [1, 2, 2, 1] } } } attr { key: "padding" value { s: "SAME" } }'
    graph = node("x", "Placeholder", attributes=typed % "dtype") + node("w", "Placeholder", attributes=typed % "dtype")
    graph += node("y", "Conv2D", "x", "w", attributes=f"{typed % 'T'} {window}")
    analysis = analyse(graph, Overrides({"x": (1, 8, 8, 3), "w": (3, 3, 3, 5)}))
    assert work_of(analysis, analysis.main_frame).total == 4 * 4 * 5 * 27

    nodes = [{"op": "null", "name": name, "inputs": []} for name in ("data", "fc_weight", "fc_bias")]
    reads = [[index, 0, 0] for index in range(3)]
    nodes.append({"op": "FullyConnected", "name": "fc", "attrs": {"num_hidden": "5"}, "inputs": reads})
    symbol = json.dumps({"nodes": nodes, "arg_nodes": [0, 1, 2], "heads": [[3, 0, 0]]})
    analysis = analyse(symbol, Overrides({"data": (2, 3, 4)}))
    assert work_of(analysis, analysis.main_frame).total == 2 * 12 * 5


def test_the_expression_keeps_the_cost_of_a_token():
    found = work("float[n, s, 4] x, float[4, 6] w, float[n, 6, s] k", "h = MatMul (x, w) y = MatMul (h, k)")
    assert cost_json(found.total) == "n * s * (24 + 6 * s)"


@pytest.mark.parametrize(
    ("number", "text"), [(9_999, "9,999"), (22_565_376, "22.6 M"), (999_600, "1.00 M"), (100_000, "100 k")]
)
def test_rounding(number, text):
    assert show_rounded(number) == text
