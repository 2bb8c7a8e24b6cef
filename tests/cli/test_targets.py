"""`check --target`, the setting, and the Python API's argument."""

import json
from pathlib import Path

import onnx
import pytest

import opgraph as api
from tests.support import EXAMPLES, onnx_text

NEW_IR = onnx_text("g (float[2] x) => (float[2] y) { y = Relu (x) }")


@pytest.fixture
def model(opgraph):
    path = Path("m.onnxtxt")
    path.write_text(NEW_IR)
    return path


def test_the_last_line_names_the_targets(opgraph, model):
    result = opgraph("check", model, "--target", "onnxruntime@1.17.3", "--target", "ONNXRuntime@1.18")
    assert result.exit_code == 1
    assert result.stdout.endswith("Checked 1 file: 1 error. Targets: onnxruntime@1.17, onnxruntime@1.18.\n")


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("onxruntime", "Did you mean 'onnxruntime'? The targets are onnxruntime (1.16 to 1."),
        ("onnxruntime@1.9", "does not know version '1.9' of onnxruntime. The known versions are 1.16 to 1."),
        ("onnxruntime@", "does not know version ''"),
        ("onnxruntime@1.999", "onnxruntime 1.999 is newer than any that this opgraph knows."),
    ],
)
def test_an_unknown_target_is_refused(opgraph, model, target, words):
    result = opgraph("check", model, "--target", target)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_the_flag_replaces_the_setting(opgraph, model):
    Path("opgraph.toml").write_text('targets = ["onnxruntime@1.17"]')
    assert opgraph("check", model).exit_code == 1
    assert opgraph("check", model, "--target", "onnxruntime@1.18").exit_code == 0


def test_an_unknown_target_in_the_settings_leaves_the_others(opgraph, model):
    Path("opgraph.toml").write_text('targets = ["onnxruntime@7", "onnxruntime@1.17"]')
    result = opgraph("check", model)
    assert result.exit_code == 2
    assert "opgraph.toml: onnxruntime 7 is newer" in result.stderr
    assert result.stdout.endswith("1 error. Target: onnxruntime@1.17.\n")


def test_a_target_is_not_applied_to_another_format(opgraph, model):
    other = next(EXAMPLES.glob("*.pbtxt"))
    result = opgraph("check", other, "--target", "onnxruntime@1.18")
    assert "Not applied: the target onnxruntime@1.18" in result.stdout
    assert result.stdout.endswith("No target was applied.\n")
    files = json.loads(opgraph("check", model, other, "--target=onnxruntime@1.18", "--format=json").stdout)["files"]
    assert [(each["targets"], each["targets_not_applied"]) for each in files] == [
        (["onnxruntime@1.18"], []),
        ([], ["onnxruntime@1.18"]),
    ]


def test_sarif_names_the_targets(opgraph, model):
    log = json.loads(opgraph("check", model, "--target=onnxruntime@1.17", "--format=sarif").stdout)
    assert log["runs"][0]["properties"] == {"targets": ["onnxruntime@1.17"]}


def test_fix_lowers_the_ir_version_of_a_binary(opgraph):
    original = onnx.parser.parse_model(NEW_IR)
    onnx.save(original, "m.onnx")
    assert opgraph("check", "m.onnx", "--target=onnxruntime@1.17", "--fix", "-o", "old.onnx").exit_code == 0
    original.ir_version = 9
    assert onnx.load("old.onnx") == original


def test_python(model):
    assert [each.code for each in api.check(model, targets=["onnxruntime@1.17"])] == ["unsupported-by-target"]
    assert api.load(model, targets=["onnxruntime"]).diagnostics == ()
    with pytest.raises(ValueError, match="'tflite' is not a target"):
        api.check(model, targets=["tflite"])
