"""`--axis NAME=N`, and the setting `axes`."""

import json

import pytest

import opgraph as api
from tests.cli.test_check import write
from tests.support import onnx_text

JOINED = onnx_text(
    "net (float[batch, seq] x, float[batch, ?] more) => (float[batch, ?] y) { y = Concat <axis = 1> (x, more) }"
)
PLACEHOLDER = """node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
  attr { key: "shape" value { shape { dim { size: -1 } dim { size: 4 } } } } }"""


def shapes(result):
    return {value["id"]: value["shape"] for value in json.loads(result.stdout)["graphs"][0]["values"]}


def test_a_size_reaches_every_input_with_that_axis(opgraph):
    flags = ["--axis=batch=2", "--axis", " seq = 5", "--axis=more.shape[1]=3"]
    assert shapes(opgraph("dump", write("m.onnxtxt", JOINED), "--style=json", *flags))["y"] == [2, 8]


def test_an_axis_without_a_name_is_called_after_its_input(opgraph):
    result = opgraph("dump", write("m.pbtxt", PLACEHOLDER), "--style=json", "--axis=x.shape[0]=3")
    assert list(shapes(result).values()) == [[3, 4]]


def test_an_axis_of_a_given_shape_takes_a_size(opgraph):
    result = opgraph("dump", write("m.onnxtxt", JOINED), "--style=json", "--input=more=batch,extra", "--axis=extra=3")
    assert shapes(result)["y"] == ["batch", "seq + 3"]


def test_the_flag_overrides_the_setting(opgraph):
    write("opgraph.toml", '[axes."*.onnxtxt"]\nbatch = 2\nseq = 7\nother = "1..8"')
    result = opgraph("dump", write("m.onnxtxt", JOINED), "--style=json", "--axis=seq=1..9")
    assert shapes(result)["x"] == [2, "seq"]


def test_a_size_turns_no_check_off(opgraph):
    baked = "net (float[batch, 4] x) => (float[?] y) <int64[1] flat = {4}> { y = Reshape (x, flat) }"
    model = write("m.onnxtxt", onnx_text(baked))
    assert "fixed-dynamic-axis]" in opgraph("check", model, "--axis=batch=1").stdout
    assert "shape-mismatch]" in opgraph("check", model, "--axis=batch=2").stdout


@pytest.mark.parametrize("command", ["check", "dump", "order"])
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--axis=bacth=2"], "Did you mean 'batch'?"),
        (["--axis=x=2"], "The dynamic axes are 'batch', 'seq' and 'more.shape[1]'"),
        (["--axis=seq=9..2"], "is empty"),
        (["--axis=seq=-1"], "is not of the form"),
        (["--axis=seq=3", "--input=x=2,4"], "The axis 'seq' is 4 in a given shape"),
    ],
)
def test_a_size_that_cannot_apply_is_refused(opgraph, command, flags, words):
    result = opgraph(command, write("m.onnxtxt", JOINED), *flags)
    assert result.exit_code == 2
    assert words in result.stderr


def test_a_mistyped_setting_leaves_the_others(opgraph):
    write("opgraph.toml", '[axes."*"]\nbatch = 2\nseq = "1-8"')
    result = opgraph("dump", write("m.onnxtxt", JOINED), "--style=json")
    assert shapes(result)["x"] == [2, "seq"]
    assert "NAME=1..4096" in result.stderr


def test_a_program_gives_sizes(tmp_path):
    (path := tmp_path / "m.onnxtxt").write_text(JOINED)
    assert api.load(path, axes={"batch": 2, "seq": (1, 8)}).values["x"].shape == (2, "seq")
    with pytest.raises(ValueError, match="No dynamic axis is named 'time'"):
        api.check(path, axes={"time": 2})
