"""`opgraph rewrite`: its files, its flags and its messages. Each rewrite has tests of its own."""

import codecs
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from opgraph.formats.onnx.roundtrip import binary
from tests.formats.onnx.rewrite.running import assert_same, parsed, random_feeds, results, shape_of
from tests.support import EXAMPLES, onnx_text

GRAPH = """
net (float[N, 64] x) => (float[N, 64] y)
{
  # The hidden layer.
  h = MatMul (x, w)  # wide
  y = Relu (h)
}
"""
SMALL = onnx_text(GRAPH.replace("MatMul (x, w)", "Neg (x)"))
FORMS = {".onnx": "protobuf", ".textproto": "textproto", ".json": "json", ".onnxtxt": None}


def model():
    made = parsed(GRAPH)
    weight = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)
    made.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    made.graph.node[0].doc_string = "from layer 1"
    made.metadata_props.add(key="author", value="us")
    return made


def write(opgraph, suffix):
    """The textual syntax is written as an editable text."""
    onnx.save(model(), "m.onnx")
    if FORMS[suffix]:
        onnx.save(model(), "m" + suffix, FORMS[suffix])
    else:
        Path("m.onnxtxt").write_text(opgraph("view", "--editable", "m.onnx").stdout)
    return "m" + suffix


def load(opgraph, path):
    if FORMS[Path(path).suffix]:
        return onnx.load(path, FORMS[Path(path).suffix])
    assert opgraph("build", path, "-o", "built.onnx").exit_code == 0
    return onnx.load("built.onnx")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def with_data_file():
    onnx.save(model(), "m.onnx", save_as_external_data=True, location="m.data")


@pytest.mark.parametrize("folder", [".", "other"])
@pytest.mark.parametrize("wanted", FORMS)
@pytest.mark.parametrize("given", FORMS)
def test_any_form_becomes_any_other(opgraph, given, wanted, folder):
    Path(folder).mkdir(exist_ok=True)
    source, output = write(opgraph, given), f"{folder}/out{wanted}"
    before = files()
    done = opgraph("rewrite", source, "-o", output, "--axis", "N=2", "--rename", "x=image", "--add-output", "h")
    assert done.stdout.splitlines() == [
        "Fixed N = 2.",
        "Added the output 'h' (float[2,64]).",
        "Renamed 'x' to 'image'.",
        f"Wrote {Path(output)}.",
    ]
    assert before.items() <= files().items()
    new, feeds = load(opgraph, output), random_feeds(model(), {"N": 2})
    assert [(each.name, shape_of(each)) for each in new.graph.output] == [("y", [2, 64]), ("h", [2, 64])]
    assert (new.graph.node[0].doc_string, new.metadata_props[0].value) == ("from layer 1", "us")
    assert_same(results(new, {"image": feeds["x"]})[:1], results(model(), feeds))
    assert ("printed anew" in done.stderr) == (given == wanted == ".onnxtxt" and folder == "other")


def test_a_text_keeps_its_comments_line_ends_and_mark(opgraph):
    Path("m.onnxtxt").write_bytes(codecs.BOM_UTF8 + SMALL.replace("\n", "\r\n").encode())
    assert opgraph("rewrite", "m.onnxtxt", "-o", "m.onnxtxt", "--axis", "N=2").exit_code == 0
    assert Path("m.onnxtxt").read_bytes() == codecs.BOM_UTF8 + SMALL.replace("N,", "2,").replace("\n", "\r\n").encode()


def test_a_text_is_printed_anew_if_an_edit_would_lose_something(opgraph):
    described = model()
    described.graph.input[0].doc_string = "in RGB"
    onnx.save(described, "m.onnx")
    Path("m.onnxtxt").write_text(opgraph("view", "--editable", "m.onnx").stdout)
    done = opgraph("rewrite", "m.onnxtxt", "-o", "out.onnxtxt", "--rename", "x=image")
    assert "printed anew, without its comments" in done.stderr
    assert load(opgraph, "out.onnxtxt").graph.input[0].doc_string == "in RGB"


@pytest.mark.parametrize("wanted", FORMS)
def test_external_data_stays_external_in_a_file_of_its_own(opgraph, wanted):
    with_data_file()
    Path("other").mkdir()
    output, written = Path(f"other/out{wanted}"), {}
    for _ in range(2):
        done = opgraph("rewrite", "m.onnx", "-o", output, "--axis", "N=2")
        (data,) = set(Path("other").glob("*.data")) - written.keys()
        assert f"The weights are in '{data.name}'" in done.stderr
        assert output.stat().st_size < 3000
        assert load(opgraph, output).graph.initializer[0].raw_data == model().graph.initializer[0].raw_data
        written[data] = data.write_bytes(b"Another model may need this.")
    assert {data: data.stat().st_size for data in written} == written


def test_a_model_that_replaces_itself_keeps_its_data_file(opgraph):
    with_data_file()
    assert opgraph("rewrite", "m.onnx", "-o", "m.onnx", "--axis", "N=2").exit_code == 0
    assert {path.name for path in files()} == {"m.onnx", "m.data"}
    assert onnx.load("m.onnx").graph.initializer[0].raw_data == model().graph.initializer[0].raw_data


def test_weights_that_were_inside_stay_inside_until_the_model_is_too_large(opgraph, monkeypatch):
    mixed = model()
    mixed.graph.initializer.append(numpy_helper.from_array(np.ones(500, np.float32), "inside"))
    onnx.save(mixed, "m.onnx", save_as_external_data=True, location="m.data", size_threshold=4000)
    for name, limit, expected in (("a.onnx", 10_000, [True, False]), ("b.onnx", 1000, [True, True])):
        monkeypatch.setattr(binary, "LARGEST_MESSAGE", limit)
        assert opgraph("rewrite", "m.onnx", "-o", name, "--axis", "N=2").exit_code == 0
        weights = onnx.load(name, load_external_data=False).graph.initializer
        assert [bool(each.external_data) for each in weights] == expected
        assert numpy_helper.to_array(onnx.load(name).graph.initializer[1]).sum() == 500


def test_a_shape_in_the_data_file_is_read(opgraph):
    flat = parsed("net (float[1, 8, 8] x) => (float[1, 64] y) { h = Reshape (x, flat)  y = MatMul (h, w) }")
    flat.graph.initializer.extend([*model().graph.initializer, numpy_helper.from_array(np.int64([1, 64]), "flat")])
    onnx.save(flat, "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    assert "Moved 1 small constant" in opgraph("rewrite", "m.onnx", "-o", "out.onnx", "--dynamic", "batch").stdout
    assert Path("out.onnx.data").stat().st_size == 4 * 64 * 64
    assert results(onnx.load("out.onnx"), {"x": np.ones((3, 8, 8), np.float32)})[0].shape == (3, 64)


def test_absent_data_stays_a_reference(opgraph):
    with_data_file()
    Path("m.data").unlink()
    done = opgraph("rewrite", "m.onnx", "-o", "out.onnx", "--axis", "N=2")
    assert "'m.data' were not found" in done.stderr
    assert onnx.load("out.onnx", load_external_data=False).graph.initializer[0].external_data[0].value == "m.data"


def test_nodes_out_of_order_are_sorted(opgraph):
    backward = onnx_text("net (float[N] x) => (float[N] y) {\n  y = Relu (h)  # last\n  h = Neg (x)  # first\n}\n")
    Path("m.onnxtxt").write_text(backward)
    done = opgraph("rewrite", "m.onnxtxt", "-o", "out.onnxtxt", "--rename", "h=g")
    assert done.stdout.startswith("Sorted the nodes")
    assert Path("out.onnxtxt").read_text().endswith("{\n  g = Neg (x)  # first\n  y = Relu (g)  # last\n}\n")


def test_an_old_error_is_mentioned_and_does_not_stop_it(opgraph):
    Path("m.onnxtxt").write_text(SMALL.replace("Relu", "Reul"))
    done = opgraph("rewrite", "m.onnxtxt", "-o", "out.onnx", "--axis", "N=2")
    assert (done.exit_code, "still has 1 error" in done.stderr) == (0, True)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("m.onnx -o out.onnx", 2, "Say what to change"),
        ("m.onnx -o out.onnx --axis N=1..4", 2, "not at a range"),
        ("m.onnx -o out.onnx --rename x", 2, "'x' is not OLD=NEW"),
        ("m.onnx -o out.onnx --rename x=a --rename x=b", 2, "two new names"),
        ("m.onnx -o m.data --axis N=2", 1, "The model reads from 'm.data'"),
        ("m.onnxtxt -o m.onnx --axis N=2", 1, "The model reads from 'm.onnx'"),
        ("m.onnx -o . --axis N=2", 1, "is a folder"),
        ("m.onnx -o no/out.onnx --axis N=2", 1, "There is no folder 'no'"),
        (". -o out.onnx --axis N=2", 2, "is a folder"),
        ("none.onnx -o out.onnx --axis N=2", 2, "none.onnx"),
        ("cut.onnx -o out.onnx --axis N=2", 1, "cut short"),
        ("typo.onnxtxt -o out.onnx --axis N=2", 1, "Line 6: "),
        ("cycle.onnxtxt -o out.onnx --axis N=2", 1, "part of a cycle"),
        ("twice.onnxtxt -o out.onnx --axis N=2", 1, "'h' is defined more than once"),
        ("four.onnxtxt -o out.onnx --axis N=2", 1, "a new error in the Reshape node 'h'"),
        ("tensorflow.pbtxt -o out.onnx --axis N=2", 1, "tensorflow format cannot be rewritten"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(opgraph, words, status, message):
    with_data_file()
    Path("m.onnxtxt").write_text(opgraph("view", "--editable", "m.onnx").stdout)
    Path("cut.onnx").write_bytes(model().SerializeToString()[:5000])
    Path("typo.onnxtxt").write_text(SMALL.replace("Relu (h)", "Relu (h"))
    Path("cycle.onnxtxt").write_text(SMALL.replace("Neg (x)", "Neg (y)"))
    Path("twice.onnxtxt").write_text(SMALL.replace("y = Relu", "h = Abs (x) y = Relu"))
    Path("four.onnxtxt").write_text(
        SMALL.replace("h = Neg (x)", "s = Constant <value_ints = [4, 64]> () h = Reshape (x, s)")
    )
    shutil.copy(next(EXAMPLES.rglob("*.pbtxt")), "tensorflow.pbtxt")
    before = files()
    done = opgraph("rewrite", *words.split())
    assert (done.exit_code, done.stdout, files()) == (status, "", before)
    assert message in done.stderr


def test_extract_starts_at_a_value_and_names_the_inputs_that_stay(opgraph):
    skipping = model()
    skipping.graph.node.add(op_type="Add", input=["y", "x"], output=["z"])
    onnx.save(skipping, "m.onnx")
    assert "also takes" not in opgraph("extract", "m.onnx", "--from", "h", "--output", "y", "-o", "a.onnx").stderr
    part = onnx.load("a.onnx").graph
    assert ([(each.name, shape_of(each)) for each in part.input], list(part.initializer)) == ([("h", ["N", 64])], [])
    assert "also takes 'x'" in opgraph("extract", "m.onnx", "--from", "h", "--output", "z", "-o", "b.onnx").stderr


@pytest.mark.parametrize(
    ("inputs", "flag"),
    [("float[N, 2, 2] x", "N"), ("float[?, 2, 2] x", "batch"), ("float[3] other, float[N, 2, 2] x", "x:0=N")],
)
def test_the_command_that_a_finding_names_mends_it(opgraph, inputs, flag):
    baked = f"net ({inputs}) => (float[?, 4] y) <int64[2] flat = {{1, 4}}> {{ y = Reshape (x, flat) }}"
    Path("m.onnxtxt").write_text(onnx_text(baked))
    assert f"Try `opgraph rewrite --dynamic {flag}`." in opgraph("check", "m.onnxtxt").stdout
    assert opgraph("rewrite", "m.onnxtxt", "-o", "out.onnxtxt", "--dynamic", flag).exit_code == 0
    assert "fixed-dynamic-axis" not in opgraph("check", "out.onnxtxt").stdout


def test_opset_and_target(opgraph):
    onnx.save(model(), "m.onnx")
    assert opgraph("rewrite", "m.onnx", "-o", "new.onnx", "--opset", "21").exit_code == 0
    assert opgraph("rewrite", "new.onnx", "-o", "old.onnx", "--target", "onnxruntime@1.17.3").exit_code == 0
    assert [onnx.load(name).opset_import[0].version for name in ("new.onnx", "old.onnx")] == [21, 20]
    unknown = opgraph("rewrite", "m.onnx", "-o", "none.onnx", "--target", "onnxrunime")
    assert "Did you mean 'onnxruntime'" in unknown.stderr
    assert not Path("none.onnx").exists()


def test_no_command_is_named_where_freeing_the_batch_would_not_help(opgraph):
    mean = "m = ReduceMean <keepdims = 0> (x, last)  y = Div (x, m)"
    Path("m.onnxtxt").write_text(onnx_text(f"net (float[N, 6] x) => (y) <int64[1] last = {{1}}> {{ {mean} }}"))
    said = opgraph("check", "m.onnxtxt").stdout
    assert ("fixed-dynamic-axis" in said, "opgraph rewrite" in said) == (True, False)
