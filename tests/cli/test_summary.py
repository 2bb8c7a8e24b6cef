"""`opgraph summary`."""

import json
from pathlib import Path

import jsonschema
import pytest

import opgraph as api
from tests.checks.test_axis_limits import DECODER
from tests.cli.test_check import write
from tests.support import EXAMPLES, onnx_text

SCHEMA = json.loads((EXAMPLES.parent / "schemas/summary.schema.json").read_text())
LAYERS = """
<ir_version: 9, opset_import: ["" : 20], producer_name: "maker", metadata_props: ["task": "a\x1b[2Jb"]>
g (float[batch, seq, 2] x) => (float[batch, seq, 2] y) <float[2, 2] a = {1, 2, 3, 4}, float[2, 2] b = {4, 3, 2, 1}> {
  ["/layer.0/M"] h = MatMul (x, a)
  ["/layer.1/M"] k = MatMul (h, b)
  y = Softmax <axis = 0> (k)
}
""".lstrip()


def facts_of(opgraph, text, *flags):
    facts = json.loads(opgraph("summary", write("m.onnxtxt", text), "--format=json", *flags).stdout)
    jsonschema.validate(facts, SCHEMA)
    assert facts.keys() == SCHEMA["properties"].keys()
    return facts


def test_the_text(opgraph):
    assert opgraph("summary", write("m.onnxtxt", LAYERS)).stdout.splitlines() == [
        "Model          onnx, ir_version 9, opset 20, made by maker",
        r"               task: a\x1b[2Jb",
        "Inputs         x  float32[batch, seq, 2]",
        "Outputs        y  float32[batch, seq, 2]",
        "Needs          no condition on the sizes was found",
        "Operators      3 nodes: 2 MatMul, 1 Softmax",
        "Parameters     8, in 32 B of stored tensors",
        "               8 float32 in 32 B",
        "Multiply-adds  8 * batch * seq",
        "               = 1,024 at batch = 1, seq = 128",
        "Peak memory    2.0 KiB of activations at those sizes (MatMul, line 3)",
        "               in bytes, 16 * batch * seq",
        "Batch          A sample's result depends on the others in its batch, through Softmax (line 5).",
        "Loads in       onnxruntime 1.17, and in no older release",
        "",
        "Module, at those sizes  Parameters  Multiply-adds",
        "layer.0, layer.1             2 \u00d7 4        2 \u00d7 512  100%",
    ]


def test_the_json_has_the_interface_and_the_conditions(opgraph):
    facts = facts_of(opgraph, DECODER)
    assert facts["inputs"][0] == {"id": "x", "name": "x", "type": "float32[seq]", "dtype": "float32", "shape": ["seq"]}
    assert [value["id"] for value in facts["outputs"]] == ["y"]
    assert [(each["holds"], each["line"]) for each in facts["conditions"]] == [("past + seq <= 512", 7)]


def test_given_sizes_make_numbers_of_the_costs(opgraph):
    facts = facts_of(opgraph, LAYERS, "--axis=batch=2", "--axis=seq=10", "--depth=0")
    assert (facts["macs"], facts["peak_activations"]["bytes"]) == (160, 320)
    assert [(each["name"], each["parameters"], each["macs"]) for each in facts["modules"]] == [("", 8, 160)]
    assert [node["op"] for node in facts["batch"]["mixed_at"]] == ["Softmax"]


def test_a_given_size_takes_its_place_in_a_condition(opgraph):
    assert "seq <= 500 (Gather, line 7)" in opgraph("summary", write("m.onnxtxt", DECODER), "--axis=past=12").stdout


def test_the_example_sizes_are_ones_that_run(opgraph):
    text = onnx_text("g (float[batch, seq] x, float[20, 3] w) => (y) { y = MatMul (x, w) }").replace("20, 3", "32, 3")
    assert facts_of(opgraph, text)["example"]["sizes"] == {"batch": 1, "seq": 32}


def test_it_says_when_it_may_be_incomplete(opgraph):
    text = DECODER.replace("Gather (table", "local.Lookup (table").replace("Size (x)", "Size (nothing)")
    shown = opgraph("summary", write("m.onnxtxt", text)).stdout
    assert "Not counted, since opgraph has no rule for the operator: local.Lookup (line 7)." in shown
    assert "finds 1 error" in shown
    assert "Loads in" not in shown


def test_a_model_that_no_release_loads(opgraph):
    text = onnx_text('g (uint64[2] x) => (y) { y = Einsum <equation = "i->i"> (x) }')
    assert facts_of(opgraph, text)["oldest_runtime"]["version"] is None


@pytest.mark.parametrize(
    ("body", "pieces"),
    [
        ("y = Relu (x)", 1),
        ("a = Relu (x) y = Hardmax (a)", 1),
        ("a = Relu (x) b = Hardmax (a) y = Relu (b)", 2),
        ("a = Relu (x) b = Hardmax (a) c = Hardmax (b) d = Hardmax (a) y = Add (c, d)", 2),
        ("a = Relu (x) b = Hardmax (a) c = Relu (b) d = Hardmax (c) y = Add (a, d)", 3),
        ("a = local.F (x) y = local.F (a)", 3),
    ],
)
def test_a_provider_cuts_the_graph_where_it_hands_nodes_to_the_cpu(opgraph, body, pieces):
    function = '<domain: "local", opset_import: ["" : 20]> F (a) => (d) { b = Relu (a) c = Hardmax (b) d = Relu (c) }'
    text = onnx_text(f"g (float[n, 4] x) => (y) {{ {body} }}\n{function}")
    (provider,) = facts_of(opgraph, text, "--target=onnxruntime-webgpu")["providers"]
    assert provider["pieces"] == pieces
    assert {node["op"] for node in provider["on_cpu"]} == (set() if body == "y = Relu (x)" else {"Hardmax"})


@pytest.mark.parametrize("example", sorted(EXAMPLES.iterdir()), ids=lambda path: path.name)
def test_every_format_has_a_summary_and_the_api_gives_the_same(opgraph, example):
    facts = facts_of(opgraph, example.read_text(encoding="utf-8"))
    assert facts["operators"]
    assert api.load(Path("m.onnxtxt")).summary() == facts
    assert "Multiply-adds" in opgraph("summary", "m.onnxtxt").stdout


def test_a_long_table_keeps_the_costliest_modules_within_the_width(opgraph, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    sizes = range(1, 31)
    inputs = ", ".join(f"float[{size}, {size}] x{size}" for size in sizes)
    nodes = "\n".join(f'["/net/{"long" * 20}.{size}/M"] y{size} = MatMul (x{size}, x{size})' for size in sizes)
    path = write("m.onnxtxt", onnx_text(f"g ({inputs}) => (y30) {{\n{nodes}\n}}"))
    lines = opgraph("summary", path).stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert lines[-2].split()[0].endswith("long.30")
    assert lines[-1].split() == ["(17", "other", "modules)", "23.4", "k", "11%"]
    assert opgraph("summary", path, "--depth=2").stdout.count("long.") == 30


def test_a_cache_takes_few_lines_and_unused_opsets_are_only_counted(opgraph, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    inputs = ", ".join(f'float[batch_size, 8, past_length, 64] "past_key_values.{n}.key"' for n in range(12))
    header = '<ir_version: 9, opset_import: ["" : 20, "ai.onnx.ml" : 3]>'
    text = f'{header} g ({inputs}) => (y) {{ y = Relu ("past_key_values.0.key") }}'
    assert opgraph("summary", write("m.onnxtxt", text)).stdout.splitlines()[:3] == [
        "Model          onnx, ir_version 9, opset 20, 1 unused opset",
        "Inputs         past_key_values.0.key … 11.key",
        "                 float32[batch_size, 8, past_length, 64]",
    ]


def test_tensorflow_variables_stay_in_their_modules_and_setting_them_up_is_no_output(opgraph):
    dtype = 'attr { key: "dtype" value { type: DT_FLOAT } }'
    typed = 'attr { key: "T" value { type: DT_FLOAT } }'
    shape = 'attr { key: "shape" value { shape { dim { size: 4 } dim { size: 4 } } } }'
    text = f"""
    node {{ name: "x" op: "Placeholder" {dtype} {shape} }}
    node {{ name: "fc/w" op: "VariableV2" {dtype} {shape} }}
    node {{ name: "fc/w/read" op: "Identity" input: "fc/w" {typed} }}
    node {{ name: "save/Assign" op: "Assign" input: "fc/w" input: "fc/w/read" {typed} }}
    node {{ name: "fc/y" op: "MatMul" input: "x" input: "fc/w/read" {typed} }}
    """
    facts = facts_of(opgraph, text)
    assert [value["name"] for value in facts["outputs"]] == ["fc/y"]
    assert [(each["name"], each["parameters"], each["macs"]) for each in facts["modules"]] == [("fc", 16, 64)]


def test_packed_weights_are_said_to_be_packed(opgraph):
    header = '<ir_version: 10, opset_import: ["" : 20, "com.microsoft" : 1]>'
    weights = f"uint8[1, 1, 8] q = {{{', '.join('0' * 8)}}}, float[1] s = {{1}}"
    node = "y = com.microsoft.MatMulNBits <K = 16, N = 1, block_size = 16> (x, q, s)"
    text = f"{header} g (float[1, 16] x) => (y) <{weights}> {{ {node} }}"
    assert "16 packed into 8 B of uint8" in opgraph("summary", write("m.onnxtxt", text)).stdout


def test_the_oldest_release_is_the_first_that_check_accepts(opgraph):
    text = '<ir_version: 8, opset_import: ["" : 17]> g (int8[2] x) => (int8[2] y) { y = Add (x, x) }'
    runtime = facts_of(opgraph, text, "--target=onnxruntime@1.16")["oldest_runtime"]
    major, minor = map(int, runtime["version"].split("."))
    statuses = [
        opgraph("check", "m.onnxtxt", f"--target=onnxruntime@{major}.{n}").exit_code for n in (minor - 1, minor)
    ]
    assert statuses == [1, 0]


def test_the_example_sizes_lie_in_the_given_ranges(opgraph):
    facts = facts_of(opgraph, LAYERS, "--axis=seq=1..64", "--axis=batch=4..8")
    assert facts["example"]["sizes"] == {"batch": 4, "seq": 64}


@pytest.mark.parametrize("shape", ["batch,4", "8,4"])
def test_samples_are_followed_from_a_shape_that_only_the_user_gives(opgraph, shape):
    text = onnx_text("g (float[] x) => (y) { y = Softmax <axis = 0> (x) }")
    assert [node["op"] for node in facts_of(opgraph, text, f"--input=x={shape}")["batch"]["mixed_at"]] == ["Softmax"]
