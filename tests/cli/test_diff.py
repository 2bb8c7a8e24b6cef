import json
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest

import opgraph as api
from tests.support import EXAMPLES, onnx_text

OLD = onnx_text("""
    g (float[N, 6] x) => (y) <float[6] w = {1, 2, 3, 4, 5, 6}, float[300] lost = ...>
    { s = Sigmoid (x)  m = Mul (x, s)  h = Add (m, w)  k = Cast <to = 6> (h)  y = Cast <to = 1> (k) }
""")
INSIDE = OLD.replace("s = Sigmoid (x)  m = Mul (x, s)", "m = HardSwish (x)").replace("6}", "8}").replace("= 6", "= 7")
OUTSIDE = INSIDE.replace("N, 6", "1, 6").replace(": 20", ": 21").replace("<ir_", '<producer_name: "other", ir_')


def written(**texts):
    for name, text in texts.items():
        Path(name).write_text(text)
    return list(texts)


@pytest.mark.parametrize(
    ("new", "on_any", "on_interface"),
    [(OLD, 0, 0), (INSIDE, 1, 0), (OLD.replace("N, 6", "batch, 6"), 1, 0), (OUTSIDE, 1, 1), ("Shopping list", 2, 2)],
)
def test_exit_status(opgraph, new, on_any, on_interface):
    paths = written(old=OLD, new=new)
    assert opgraph("diff", *paths).exit_code == on_any
    assert opgraph("diff", *paths, "--fail-on=interface").exit_code == on_interface


def test_a_syntax_error_does_not_pass(opgraph):
    broken = OLD.replace("(m, w)", "(m, w")
    done = opgraph("diff", *written(old=broken, new=broken))
    assert done.exit_code == 2
    assert "The new model has a syntax error" in done.stdout


@pytest.mark.parametrize(
    ("new", "words"), [("absent.onnx", "absent.onnx"), (".", "folder"), (EXAMPLES / "classifier.pbtxt", "one format")]
)
def test_what_cannot_be_compared_is_refused(opgraph, new, words):
    done = opgraph("diff", *written(old=OLD), new)
    assert (done.exit_code, done.stdout) == (2, "")
    assert words in done.stderr


def test_json_fits_the_schema_and_is_what_the_api_gives(opgraph):
    paths = written(old=OLD, new=OUTSIDE)
    found = json.loads(opgraph("diff", *paths, "--format=json").stdout)
    jsonschema.validate(found, json.loads(files("opgraph.schemas").joinpath("diff.schema.json").read_text()))
    assert found == api.diff(*paths)
    assert [(each["kind"], each["subject"], each["old"], each["new"], each["group"]) for each in found["changes"]] == [
        ("changed", "input", "x", "x", 0),
        ("changed", "output", "y", "y", 1),
        ("changed", "opset", "", "", 2),
        ("changed", "node", "k", "k", 3),
        ("removed", "node", "s", None, 4),
        ("changed", "node", "m", "m", 4),
        ("changed", "weight", "w", "w", 5),
    ]
    assert found["changes"][-1]["largest_difference"] == 2
    assert [each["old"] for each in found["uncompared"]] == ["lost"]
    assert {"old": "k", "new": "k", "port": 0, "old_type": "int32[N, 6]", "new_type": "int64[1, 6]"} in found["types"]
    assert found["metadata"] == [{"name": "producer_name", "old": None, "new": "other"}]


def test_the_api_refuses_two_formats():
    with pytest.raises(ValueError, match="one format"):
        api.diff(EXAMPLES / "residual.onnxtxt", EXAMPLES / "classifier.pbtxt")


def test_all_lists_each_change(opgraph):
    chain = " ".join(f"h{i + 1} = Relu (h{i}) k{i} = Neg (h{i + 1})" for i in range(5))
    old = onnx_text(f"g (float[4] h0) => (h5, k0, k1, k2, k3, k4) {{ {chain} }}")
    paths = written(old=old, new=old.replace("Neg", "Abs"))
    assert opgraph("diff", *paths).stdout.count("Neg became Abs") == 1
    assert opgraph("diff", *paths, "--all").stdout.count("Neg became Abs") == 5
