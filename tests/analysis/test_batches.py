"""Whether samples mix, held against onnxruntime: the first sample's result must change with the others."""

import numpy as np
import onnx.parser
import pytest

from opgraph.analysis.batches import sample_mixing
from tests.formats.onnx.operators.oracle import runner
from tests.support import analyse

HEADER = '<ir_version: 10, opset_import: ["" : 20, "com.microsoft" : 1, "local" : 1]>\n'
CONSTANTS = (
    "int64[1] first = {0}, int64[1] last = {-1}, int64 zero = {0}, int64[3] swapped = {6, -1, 4}, "
    "int64[2] rows = {-1, 4}, float[4] v = {1, 2, 3, 4}, float[6] u = {1, 2, 3, 4, 5, 6}, "
    "float[1, 1, 4] w = {0.1, 0.2, 0.3, 0.4}, float[1, 1, 1] r = {0.9}, int8[4, 1] bytes = {1, 2, 3, 4}, "
    "float scale = {0.5}"
)
FUNCTION = '<domain: "local", opset_import: ["" : 20]> F (a) => (b) { b = Softmax <axis = 0> (a) }'
CASES = [
    ("m = ReduceMean (x, first) y = Sub (x, m)", ["m"]),
    ("m = ReduceMean (x, last) y = Sub (x, m)", []),
    ("y = Softmax <axis = 0> (x)", ["y"]),
    ("y = Softmax (x)", []),
    ("y = CumSum <reverse = 1> (x, zero)", ["y"]),
    ("q, s, z = DynamicQuantizeLinear (x) y = DequantizeLinear (q, s, z)", ["q"]),
    ("y = com.microsoft.DynamicQuantizeMatMul (x, bytes, scale)", ["y"]),
    ("y, a, b = BatchNormalization <training_mode = 1> (x, u, u, u, u)", ["y"]),
    ("y = BatchNormalization (x, u, u, u, u)", []),
    ("y = LayerNormalization (x, v)", []),
    ('y = RNN <hidden_size = 1, direction = "reverse"> (x, w, r)', ["y"]),
    ("f = Flatten (x) t = Transpose (f) y = MatMul (f, t)", ["y"]),
    ("t = Transpose <perm = [0, 2, 1]> (x) y = MatMul (x, t)", []),
    ("s = Reshape (x, swapped) y = Transpose <perm = [1, 0, 2]> (s)", ["s"]),
    ("f = Reshape (x, rows) g = Softmax (f) s = Shape (x) y = Reshape (g, s)", []),
    ("m = ReduceMax (x) s = Shape (m) c = ConstantOfShape (s) y = Add (x, c)", []),
    ("m = ReduceMax (x) y = Relu (x)", []),
    ("y = local.F (x)", ["b"]),
]


def text_of(body, batch="batch"):
    return f"{HEADER}g (float[{batch}, 6, 4] x) => (y) <{CONSTANTS}> {{ {body} }}\n{FUNCTION}"


@pytest.mark.parametrize(("body", "expected"), CASES)
def test_the_nodes_that_mix_samples(body, expected):
    mixing = sample_mixing(analyse(text_of(body)))
    assert ([node.outputs[0] for node in mixing.nodes], mixing.unfollowed) == (expected, [])

    run = runner(onnx.parser.parse_model(text_of(body)))
    samples = np.random.default_rng(0).normal(size=(3, 6, 4)).astype(np.float32)
    others_changed = samples * np.float32([1, 9, 9]).reshape(3, 1, 1)
    assert np.allclose(*(run({"x": x})["y"][0] for x in (samples, others_changed))) == (not expected)


def test_a_fixed_first_axis_is_followed_too():
    mixing = sample_mixing(analyse(text_of(CASES[0][0], batch=8)))
    assert (mixing.axis, [node.outputs[0] for node in mixing.nodes]) == ("", ["m"])


def test_a_batch_of_one_has_no_others():
    assert sample_mixing(analyse(text_of(CASES[0][0], batch=1))) is None


def test_it_says_where_it_lost_the_batch():
    mixing = sample_mixing(analyse(text_of("h = local.Mystery (x) y = Softmax <axis = 0> (h)")))
    assert (mixing.nodes, [node.outputs[0] for node in mixing.unfollowed]) == ([], ["h"])
