"""`check --fix`, `order -o` and `extract`."""

import codecs
from pathlib import Path

import numpy as np
import onnx
import pytest

from opgraph.edits.saving import save_reordered
from opgraph.errors import RefusalError
from tests.edits.workbench import proto, run
from tests.support import analyse_file, onnx_text

SORTED = onnx_text("g (float[2] x) => (float[2] y) {\n  # Größe\n  a = Relu (x)\n  y = Neg (a)\n}\n")
UNSORTED = SORTED.replace("  y = Neg (a)\n", "").replace("{\n", "{\n  y = Neg (a)\n")


def write(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(name)


@pytest.fixture(params=["inline", "external"])
def weighty(request, opgraph):
    """An unsorted binary with two large weights, in a folder of its own."""
    nodes = "y = MatMul (h, second) h = Relu (m) m = MatMul (x, first)"
    model = proto(onnx_text(f"g (float[1,40] x) => (float[1,40] y) {{ {nodes} }}"))
    for seed, name in enumerate(("first", "second")):
        values = np.random.default_rng(seed).normal(size=(40, 40)).astype("float32")
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    Path("in").mkdir()
    onnx.save(model, "in/m.onnx", save_as_external_data=request.param == "external", location="m.data")
    return Path("in/m.onnx")


def test_fix_keeps_the_mark_and_the_line_ends(opgraph):
    path = write("m.onnxtxt", codecs.BOM_UTF8 + UNSORTED.replace("\n", "\r\n").encode())
    assert opgraph("check", "--fix", ".").exit_code == 0
    assert path.read_bytes() == codecs.BOM_UTF8 + SORTED.replace("\n", "\r\n").encode()


def test_what_is_left_is_reported_on_its_new_line(opgraph):
    write("m.onnxtxt", UNSORTED.replace("Neg", "Nag"))
    result = opgraph("check", "--fix", "m.onnxtxt")
    assert (result.exit_code, "m.onnxtxt:5:" in result.stdout, "out-of-order" in result.stdout) == (1, True, False)


def test_diff_writes_nothing(opgraph):
    path = write("m.onnxtxt", UNSORTED.rstrip())
    result = opgraph("check", "--diff", path)
    lines = result.stdout.splitlines()
    assert (result.exit_code, path.read_bytes()) == (1, UNSORTED.rstrip().encode())
    assert lines[:3] == ["--- m.onnxtxt", "+++ m.onnxtxt", "@@ -1,6 +1,6 @@"]
    assert [line[1:] for line in lines[3:] if line[0] in " +"] == SORTED.splitlines()
    assert opgraph("check", "--diff", write("sound.onnxtxt", SORTED)).exit_code == 0


@pytest.mark.parametrize(
    ("content", "reason"),
    [(UNSORTED.encode("latin-1"), "not UTF-8"), (UNSORTED.replace("}", "b = Neg (\n}").encode(), "cannot be read")],
)
def test_a_file_that_would_suffer_is_left(opgraph, content, reason):
    path = write("m.onnxtxt", content)
    result = opgraph("check", "--fix", path)
    assert (result.exit_code, reason in result.stderr, path.read_bytes()) == (1, True, content)


def test_a_binary_is_rewritten_only_with_o(opgraph, weighty):
    before, wanted = weighty.read_bytes(), run(weighty)
    result = opgraph("check", "--fix", weighty)
    assert (result.exit_code, "-o" in result.stderr, weighty.read_bytes()) == (1, True, before)
    for output in (Path("fixed.onnx"), weighty):
        assert opgraph("check", "--fix", weighty, "-o", output).exit_code == 0
        onnx.checker.check_model(output)
        assert run(output) == wanted


@pytest.mark.parametrize("weighty", ["external"], indirect=True)
def test_references_to_absent_weights_are_kept(opgraph, weighty):
    wanted = run(weighty)
    Path("in/m.data").rename("elsewhere")
    assert "'m.data' were not found" in opgraph("order", weighty, "-o", "out.onnx").stderr
    Path("elsewhere").rename("m.data")
    assert run(Path("out.onnx")) == wanted


def test_a_seed_decides_the_results(opgraph):
    def seeded(seed):
        path = write("m.onnxtxt", SORTED.replace("Relu", "RandomNormalLike"))
        assert opgraph("check", "--fix", "--seed", seed, path).exit_code == 0
        return run(path.read_text("utf-8"))

    assert seeded(0) == seeded(0) != seeded(1)


@pytest.mark.parametrize("flags", ["--seed 1", "-o out.onnx", "--fix --diff -o out.onnx", "--fix --watch"])
def test_flags_that_do_not_go_together(opgraph, flags):
    path = write("m.onnxtxt", UNSORTED)
    assert (opgraph("check", path, *flags.split()).exit_code, path.read_text("utf-8")) == (2, UNSORTED)


def test_order_writes_text_and_binaries(opgraph, weighty):
    assert "Peak" in opgraph("order", write("m.onnxtxt", UNSORTED), "-o", "out.onnxtxt").stdout
    assert Path("out.onnxtxt").read_text("utf-8") == SORTED
    assert opgraph("order", weighty, "--prefer", "memory", "-o", "out.onnx").exit_code == 0
    assert [node.output[0] for node in onnx.load("out.onnx").graph.node] == list("mhy")
    assert run(Path("out.onnx")) == run(weighty)


@pytest.mark.parametrize("output", ["part.onnx", "part.textproto", "part.json", "part.onnxtxt"])
@pytest.mark.parametrize("through_text", [False, True])
def test_an_extract_stands_on_its_own(opgraph, weighty, output, through_text):
    whole = onnx.load(weighty)
    whole.graph.output[0].name = "h"
    source = write("in/m.onnxtxt", opgraph("view", "--editable", weighty).stdout) if through_text else weighty
    assert opgraph("extract", source, "--output", "h", "-o", output).exit_code == 0
    Path("in").rename("gone")
    if not output.endswith(".onnx"):
        assert opgraph("build", output, "-o", "part.onnx").exit_code == 0
    assert [weight.name for weight in onnx.load("part.onnx").graph.initializer] == ["first"]
    assert run(Path("part.onnx")) == run(whole.SerializeToString())


def test_extract_takes_several_values_and_refuses_mistakes(opgraph):
    path = write("m.onnxtxt", SORTED)
    assert opgraph("extract", path, "--output", "y", "a", "-o", "both.onnxtxt").exit_code == 0
    assert "=> (float[2] y, float[2] a) {\n  # Größe" in Path("both.onnxtxt").read_text("utf-8")
    unknown = opgraph("extract", path, "--output", "A", "-o", "no.onnx")
    assert (unknown.exit_code, "Did you mean 'a'?" in unknown.stderr) == (2, True)
    assert opgraph("extract", path, "--output", "a", "-o", path).exit_code == 2
    assert opgraph("extract", path, "--output", "a", "-o", "no/such/part.onnxtxt").exit_code == 2
    assert sorted(each.name for each in Path().iterdir()) == ["both.onnxtxt", "m.onnxtxt"]


@pytest.mark.parametrize("output", ["out.onnx", "in/m.onnx"])
def test_order_changes_a_binary_without_making_its_text(opgraph, weighty, output, monkeypatch):
    monkeypatch.delattr("opgraph.formats.onnx.roundtrip.editable.editable_text")
    expected = onnx.load(weighty)
    nodes = list(expected.graph.node)
    del expected.graph.node[:]
    expected.graph.node.extend(reversed(nodes))
    assert opgraph("order", weighty, "-o", output).exit_code == 0
    written = onnx.load(output)
    for tensor in (*written.graph.initializer, *expected.graph.initializer):
        tensor.ClearField("data_location")
    assert written == expected


def test_a_binary_that_changed_after_it_was_scheduled_is_not_reordered(weighty):
    analysis = analyse_file(weighty)
    weighty.write_bytes(proto(SORTED).SerializeToString())
    with pytest.raises(RefusalError, match="changed while"):
        save_reordered(analysis, analysis.model.main.nodes, Path("out.onnx"))
    assert not Path("out.onnx").exists()
