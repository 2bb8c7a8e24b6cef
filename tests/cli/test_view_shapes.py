import json
from pathlib import Path

import onnx
import pytest

from tests.formats.mxnet.symbols import graph, op, var
from tests.support import EXAMPLES, onnx_text

MODEL = onnx_text("""
g (float[N, 6] x, bool go) => (y) {
  left, right = Split <axis = 1, num_outputs = 2> (x)
  size = Shape (left)
  y = If (go) <
    then_branch = yes () => (a) { a = Cast <to = 7> (left) },
    else_branch = no () => (b) { b = Cast <to = 7> (right) }
  >
}""")


@pytest.fixture
def binary(tmp_path):
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def comments(opgraph, path, *flags):
    """What is added to each line, by the line's first word. Nothing else may differ."""
    plain, commented = (opgraph("view", path, *words).stdout.split("\n") for words in ((), flags))
    pairs = list(zip(plain, commented, strict=True))
    assert all(new.startswith(old) for old, new in pairs)
    return {old.split()[0]: new.removeprefix(f"{old}  # ") for old, new in pairs if new != old}


def test_a_listing_keeps_its_lines(opgraph, binary):
    assert comments(opgraph, binary, "--shapes") == {
        "left,": "left: float32[N, 3]; right: float32[N, 3]",
        "size": "int64[2] = [N, 3]",
        "y": "int64[N, 3]",
        "a": "int64[N, 3]",
        "b": "int64[N, 3]",
    }


@pytest.mark.parametrize("flag", ["--axis=N=4", "--input=x=4,6"])
def test_given_sizes_imply_shapes(opgraph, binary, flag):
    found = comments(opgraph, binary, flag)
    assert (found["float[N,6]"], found["y"]) == ("float32[4, 6]", "int64[4, 3]")


def test_an_axis_that_the_model_lacks_is_refused(opgraph, binary):
    result = opgraph("view", binary, "--shapes", "--axis=batch=4")
    assert (result.exit_code, result.stdout) == (2, "")


def test_an_editable_text_with_shapes_builds_to_the_same_bytes(opgraph, binary):
    opgraph("view", binary, "--editable", "--axis=N=4", "-o", "m.onnxtxt")
    assert "size = Shape (left)  # int64[2] = [4, 3]\n" in Path("m.onnxtxt").read_text()
    assert opgraph("build", "m.onnxtxt", "-o", "built.onnx").exit_code == 0
    assert Path("built.onnx").read_bytes() == binary.read_bytes()


@pytest.mark.parametrize("path", sorted(EXAMPLES.iterdir()), ids=lambda path: path.name)
def test_a_text_means_the_same_with_its_comments_or_a_message_says_otherwise(opgraph, path):
    assert comments(opgraph, path, "--shapes")
    result = opgraph("view", path, "--shapes", "-o", path.name)
    if path.suffix == ".json":
        assert "can be read but not loaded" in result.stderr
        assert opgraph("view", path, "--shapes", "--editable").exit_code == 1
    else:
        assert opgraph("dump", path.name).stdout == opgraph("dump", path).stdout


def test_the_model_itself_is_never_replaced(opgraph):
    Path("m.onnxtxt").write_text(MODEL)
    assert opgraph("view", "m.onnxtxt", "--shapes", "-o", "m.onnxtxt").exit_code == 1
    assert Path("m.onnxtxt").read_text() == MODEL


def test_comments_go_before_a_carriage_return_and_never_into_a_string(opgraph):
    text = onnx_text('g (float[2] x) => (y) {\n s = Constant <value_string = "a\nb"> ()\n y = Neg (x) # "\n}\n')
    Path("m.onnxtxt").write_bytes(text.replace("\n", "\r\n").encode())
    written = opgraph("view", "m.onnxtxt", "--shapes").stdout_bytes
    assert written.endswith(b'"a\r\nb"> ()  # string[]\r\n y = Neg (x) # "  # float32[2]\r\n}\r\n')


def test_a_name_cannot_break_out_of_its_comment(opgraph):
    text = onnx_text('g (float["a\nb"] x) => (y) {\n y = Neg (x)\n}')
    Path("m.onnxtxt").write_bytes(text.encode())
    assert comments(opgraph, "m.onnxtxt", "--shapes") == {"y": r"float32[a\nb]"}


def test_a_minified_model_is_told_of_dump(opgraph):
    nodes = [op("relu", f"n{index}", index) for index in range(12)]
    Path("m-symbol.json").write_text(json.dumps(graph(var("data", (2, 3)), *nodes)))
    result = opgraph("view", "m-symbol.json", "--shapes")
    assert result.stdout.endswith("n10: [2, 3]; n11: [2, 3]")
    assert "12 nodes share one line" in result.stderr
