import numpy as np
import onnx
import pytest

from opgraph.formats.onnx.read.binary_recognition import is_binary_model
from opgraph.formats.onnx.read.recognition import text_syntax
from tests.formats.onnx.read.messages.samples import PROTO, TEXTS


@pytest.mark.parametrize("form", TEXTS)
def test_printed_models_whole_or_cut(form):
    syntax, text = TEXTS[form]
    assert text_syntax(text) == text_syntax(text[:200]) == syntax


@pytest.mark.parametrize(
    ("text", "syntax"),
    [
        ('\ufeff// note\r\n<\r\n ir_version: 8, opset_import: ["" : 18]', "text"),
        ('<domain: "a", opset_import: ["" : 18]> f (x) => (y) {', "text"),
        ('<ir_ver opset_import: ["" : 18]>', "text"),
        ("# note\ng (float[N] x) => (float[N] y) { y = Relu (x", "text"),
        ('"my graph" () => (int64 y) {}', "text"),
        ('graph { node { op_type: "Relu" } } ir_version: 8', "textproto"),
        ("ir_ver\ngraph { input { type { tensor_type { elem_type: 1", "textproto"),
        ('// RUN\n{"graph": {"node": [{"opType": "Relu"}]}}', "json"),
        ('{"opsetImport": [{"version": "9"}], "graph": {"name": "g"', "json"),
    ],
)
def test_half_typed_and_reordered(text, syntax):
    assert text_syntax(text) == syntax


@pytest.mark.parametrize(
    "text",
    [
        "",
        'node { name: "a" op: "Const" }',
        'input_stream: "a" node { calculator: "Pass" }',
        'name: "net" layer { type: "ReLU" }',
        'name: "m" platform: "onnxruntime_onnx" input [ { name: "x" dims: [3] } ]',
        'op { graph_op_name: "Conv2D" }',
        "graph { a -- b }",
        '{"ir_version": 8, "producer_name": "pytorch", "size": 3}',
        '{"graph": {"nodes": [], "edges": []}}',
        '{"name": "x", "graph": {"node": [{"opType": "Relu"}]}}',
        "ir_version: 8\ngraph:\n  name: g\n",
        "<html><body>ir_version: 8</body></html>",
        "main (int argc) { return 0; }",
        "const f = (a) => (a)",
        "ir_version = 8\nopset_import = []",
        "\x08\ufffd\x12ir_version: 3",
    ],
)
def test_other_texts(text):
    assert text_syntax(text) is None


def test_binaries_whole_or_cut():
    data = PROTO.SerializeToString()
    assert all(is_binary_model(data[:length]) for length in range(16, len(data)))


@pytest.mark.parametrize("array", [np.zeros(3, "f"), np.arange(4), np.array(["a"]), np.array(1.0), np.zeros((8, 0))])
def test_tensors_saved_alone_are_not_models(array):
    assert not is_binary_model(onnx.numpy_helper.from_array(array, "x").SerializeToString())
    assert not is_binary_model(onnx.helper.make_tensor("x", 7, [2], [10, 0]).SerializeToString())


@pytest.mark.parametrize("data", [b"", b"\x08", b"\x08\x01\x12\x02\x08\x01", b"\n\x03\n\x01a", b"PK\x03\x04", b"::::"])
def test_other_binaries(data):
    assert not is_binary_model(data)
