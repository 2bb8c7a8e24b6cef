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
    "float scale = {0.5}, int64[1] front = {-999999}, int64[1] third = {3}"
)
FUNCTION = '<domain: "local", opset_import: ["" : 20]> F (a) => (b) { b = Softmax <axis = 0> (a) }'
SWAP = "t = Transpose <perm = [1, 0, 2]> (x)"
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
    ("y = Slice (x, last, front, first, last)", ["y"]),
    ("y = Slice (x, last, front, last, last)", []),
    ("u3 = Unsqueeze (x, third) y = DFT (u3, , zero)", ["y"]),
    (f"{SWAP} f = Reshape (t, rows) g = Relu (f) s = Shape (x) y = Reshape (g, s)", ["y"]),
    (f"{SWAP} f = Reshape (t, rows) g = Relu (f) r3 = Reshape (g, swapped) y = Transpose <perm = [1, 0, 2]> (r3)", []),
    ("f = Reshape (x, rows) r3 = Reshape (f, swapped) y = Transpose <perm = [1, 0, 2]> (r3)", ["r3"]),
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


def mixing_nodes(graph):
    return [node.outputs[0] for node in sample_mixing(analyse(HEADER + graph)).nodes]


def test_a_length_that_tracing_fixed_does_not_move_the_batch():
    constants = "<int64[3] target = {8, 0, 4}>"
    assert mixing_nodes(f"g (float[seq, batch, 4] x) => (y) {constants} {{ y = Reshape (x, target) }}") == []


def test_the_batch_need_not_be_in_the_first_input():
    assert mixing_nodes("g (float[4] w, float[N, 4] x) => (y) { s = Softmax <axis = 0> (x) y = Mul (s, w) }") == ["s"]


def test_a_weight_that_takes_only_the_type_of_the_samples_mixes_none():
    body = "c = CastLike (w, x) y = MatMul (x, c)"
    assert mixing_nodes(f"g (float[batch, 4] x, float16[4, 4] w) => (y) {{ {body} }}") == []


def test_a_sequence_that_is_reversed_along_the_batch():
    assert mixing_nodes("g (float[batch, 4] x, int64[4] n) => (y) { y = ReverseSequence (x, n) }") == ["y"]


@pytest.mark.parametrize(("axis", "mixes"), [(0, True), (-1, False)])
def test_tensorflow_accumulates_along_the_batch(axis, mixes):
    text = f"""
    node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }}
      attr {{ key: "shape" value {{ shape {{ dim {{ size: -1 }} dim {{ size: 4 }} }} }} }} }}
    node {{ name: "axis" op: "Const" attr {{ key: "dtype" value {{ type: DT_INT32 }} }}
      attr {{ key: "value" value {{ tensor {{ dtype: DT_INT32 tensor_shape {{ }} int_val: {axis} }} }} }} }}
    node {{ name: "y" op: "Cumsum" input: "x" input: "axis" attr {{ key: "T" value {{ type: DT_FLOAT }} }} }}
    """
    assert bool(sample_mixing(analyse(text)).nodes) == mixes
