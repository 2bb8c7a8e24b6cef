import json

import pytest

from tests.support import analyse, findings, marks, onnx_text

FUNCTION = '<domain: "local", opset_import: ["" : 20]>\nFirst (a, b) => (c) { c = Relu (a) }'
BRANCHES = "<then_branch = t () => (a) { a = Neg (w) }, else_branch = e () => (b) { b = Neg (%s) }>"
DEAD_CHAIN = "h0 = Relu (x)\n" + "".join(f"h{i + 1} = Relu (h{i})\n" for i in range(100))


def graph(nodes):
    return onnx_text(
        f"g (float[2] x) => (float[2] y)\n<float[2] w = {{1, 2}}, bool on = {{1}}>\n{{\n{nodes}\n}}\n{FUNCTION}"
    )


def is_marked(text):
    return [code for code, _ in marks(analyse(text))].count("constant-output") == 1


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("y = Relu (w)", True),
        ("y = Add (x, w)", False),
        (DEAD_CHAIN + "y = Relu (w)", True),
        (DEAD_CHAIN + "y = Relu (h100)", False),
        ("h = Neg (x) y = local.First (w, h)", True),
        ("y = local.First (x, w)", False),
        ("y = If (on) " + BRANCHES % "w", True),
        ("y = If (on) " + BRANCHES % "x", False),
        ("y = RandomNormalLike (w)", False),
        ("y = Add (z, w)", False),
        ("y = Add (w)", False),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_graph_with_an_input(nodes, expected):
    assert is_marked(graph(nodes)) == expected


@pytest.mark.parametrize(("producer", "expected"), [("pytorch", True), ("", False)])
def test_no_inputs_are_a_fault_only_if_an_exporter_may_have_dropped_them(producer, expected):
    text = onnx_text("g () => (float y) { y = Constant <value_float = 1.0> () }")
    assert is_marked(text.replace("<ir_version", f'<producer_name: "{producer}", ir_version')) == expected


def test_one_output_that_depends_on_an_input_is_enough():
    assert not is_marked(onnx_text("g (float x) => (float k, float y) <float w = {1}> { k = Neg (w) y = Neg (x) }"))


@pytest.mark.parametrize(("fetched", "expected"), [("c", True), ("x", False)])
def test_a_tensorflow_signature(fetched, expected):
    dtype = 'attr { key: "dtype" value { type: DT_FLOAT } }'
    text = f"""meta_info_def {{ tags: "serve" }}
    graph_def {{
      node {{ name: "x" op: "Placeholder" {dtype} }}
      node {{ name: "c" op: "Const" {dtype} attr {{ key: "value" value {{ tensor {{ dtype: DT_FLOAT }} }} }} }}
    }}
    signature_def {{ key: "serving_default" value {{
      inputs {{ key: "x" value {{ name: "x:0" }} }}
      outputs {{ key: "y" value {{ name: "{fetched}:0" }} }}
    }} }}"""
    assert is_marked(text) == expected


@pytest.mark.parametrize(("source", "expected"), [(1, True), (0, False)])
def test_an_mxnet_symbol(source, expected):
    nodes = [
        {"op": "null", "name": "data", "inputs": []},
        {"op": "_ones", "name": "ones", "attrs": {"shape": "(2,)"}, "inputs": []},
        {"op": "relu", "name": "out", "inputs": [[source, 0, 0]]},
    ]
    assert is_marked(json.dumps({"nodes": nodes, "arg_nodes": [0], "heads": [[2, 0, 0]]})) == expected


@pytest.mark.parametrize(("version", "count"), [(10, 1), (3, 0)])
def test_weights_as_inputs_get_one_hint_from_ir_version_4(version, count):
    text = onnx_text("g (float x, float a, float b) => (float y) <float a = {1}, float b = {2}> { y = Sum (x, a, b) }")
    found = findings(analyse(text.replace("ir_version: 10", f"ir_version: {version}")))
    message = "The initializer 'a' and 1 more are also inputs, so runtimes cannot treat them as constants."
    assert [each.message for each in found if each.code == "weight-as-input"] == [message] * count
