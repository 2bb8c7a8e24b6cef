import json
from importlib.resources import files
from pathlib import Path

import jsonschema
import numpy as np
import onnx
import onnxruntime
import pytest
from click.testing import CliRunner

import opgraph as api
from opgraph.cli.main import app
from opgraph.ide.hover import hover_at
from opgraph.ide.markup import as_plain_text
from tests.support import analyse_file, onnx_text

MODEL = onnx_text("""
    net (float[batch, seq, 2] x) => (float[?, ?, ?] y)
    <float[2, 2] w = {1, 2, 3, 4}, float[2] b = {1, 2}, int64[1] traced = {5}, int64[1] width = {2}>
    {
      p = MatMul (x, w)
      h = Add (p, b)
      t = Transpose <perm = [1, 0, 2]> (h)
      n = Shape <end = 1> (x)
      target = Concat <axis = 0> (traced, n, width)
      [heads] y = Reshape (t, target)
    }
""")
STACK = 'File "/src/net.py", line 7, in forward\n    return h.view(5, n, 2)'


@pytest.fixture
def exported(tmp_path):
    model = onnx.parser.parse_model(MODEL)
    onnx.helper.set_metadata_props(model.graph.node[-1], {"pkg.torch.onnx.stack_trace": STACK})
    onnx.save(model, tmp_path / "net.onnx")
    return tmp_path / "net.onnx"


@pytest.fixture
def real_error(exported):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    with pytest.raises(Exception, match="Reshape") as caught:
        onnxruntime.InferenceSession(exported, options).run(None, {"x": np.zeros((3, 7, 2), "float32")})
    return str(caught.value)


def test_the_operands_and_the_origin_of_each_size(opgraph, real_error):
    Path("net.onnxtxt").write_text(MODEL)
    done = opgraph("explain", "net.onnxtxt", real_error)
    assert done.exit_code == 0
    assert done.output.splitlines()[:10] == [
        "net.onnxtxt:10:15: The message means the Reshape node 'heads'.",
        "   10 |   [heads] y = Reshape (t, target)",
        "      |               ^^^^^^^",
        "      = line 7: 't' is float32[seq, batch, 2]. The message has [7, 3, 2], so seq was 7 and batch was 3.",
        "      =   line 2: seq and batch are axes 1 and 0 of the input 'x'.",
        # Four other sizes on the way are 2 as well.
        "      =   line 3: Axis 2 is 2, from axis 1 of the weight 'w'.",
        "      = line 9: 'target' is int64[3] = [5, batch, 2].",
        "      =   line 2: batch is axis 0 of the input 'x'.",
        "      =   line 3: Element 0 is 5, a number written in the weight 'traced'.",
        "      =   line 3: Element 2 is 2, a number written in the weight 'width'.",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_binary_and_a_log_on_standard_input(exported, real_error, encoding):
    done = CliRunner().invoke(app, ["explain", str(exported)], input=f"Starting\r\n{real_error}\r\n".encode(encoding))
    assert "means the Reshape node 'heads'" in done.output
    assert "= Exported from /src/net.py:7: return h.view(5, n, 2)" in done.output
    assert "these lines are in its listing" in done.output


def test_the_exit_status_tells_whether_the_line_was_found(opgraph, exported):
    lost = opgraph("explain", exported, "Segmentation fault")
    assert (lost.exit_code, "Cannot tell which line" in lost.output) == (1, True)
    assert opgraph("explain", exported, " ").exit_code == 2


def test_a_name_from_the_message_stays_text(opgraph, exported):
    done = opgraph("explain", exported, "while running Add node. Name:'\x1b]0;x\x07' Status Message: no")
    assert "named '\\x1b]0;x\\x07'" in done.output


def test_another_format_is_searched_for_names(opgraph):
    Path("g.pbtxt").write_text(
        'node { name: "x" op: "Placeholder" }\nnode { name: "dense/Relu" op: "Relu" input: "x" }'
    )
    assert opgraph("explain", "g.pbtxt", "[[{{node dense/Relu}}]]").output.startswith("g.pbtxt:2:")


def test_findings_and_hovers_give_the_users_frame(opgraph, exported):
    frame = "Exported from /src/net.py:7: return h.view(5, n, 2)"
    flags = ("check", exported, "--input", "x=3,7,2")
    for style in ("text", "github", "sarif"):
        assert frame in opgraph(*flags, "--format", style).output
    (found,) = json.loads(opgraph(*flags, "--format", "json").output)["files"][0]["diagnostics"]
    assert found["source"] == {"file": "/src/net.py", "line": 7, "text": "return h.view(5, n, 2)"}
    assert api.check(exported, inputs={"x": [3, 7, 2]})[0].source == ("/src/net.py", 7)
    analysis = analyse_file(exported)
    assert "net.py:7" in as_plain_text(hover_at(analysis, analysis.model.text.index("Reshape")).blocks)


def test_json_and_python_give_the_same_answer(exported, real_error):
    done = CliRunner().invoke(app, ["explain", str(exported), "--format", "json", real_error])
    printed = json.loads(done.stdout)
    jsonschema.validate(printed, json.loads(files("opgraph.schemas").joinpath("explain.schema.json").read_text()))
    (error,), (explained,) = printed["errors"], api.load(exported).explain(RuntimeError(real_error))
    assert error["certainty"] == explained.certainty == "certain"
    assert error["message"] == explained.message == "The message means the Reshape node 'heads'."
    (place,), (view,) = error["places"], explained.places
    assert (place["line"], place["column"]) == (view.line, view.column)
    assert (place["source"]["file"], place["source"]["line"]) == view.source == ("/src/net.py", 7)
    assert view.details[0] == "line {line}: {message}".format(**place["details"][0])
