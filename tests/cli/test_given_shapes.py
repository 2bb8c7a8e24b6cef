"""Giving a shape never hides a fault."""

import pytest

from tests.cli.test_check import write
from tests.support import onnx_text

MISDECLARED = onnx_text("net (float[N, 4] x) => (float[N, 5] y) { y = Relu (x) }")
SOUND = MISDECLARED.replace("5", "4")


def test_an_entry_for_another_model_turns_nothing_off(opgraph):
    write("opgraph.toml", '[inputs."*.onnxtxt"]\npixels = [1, 3, 8, 8]')
    result = opgraph("check", write("m.onnxtxt", MISDECLARED))
    assert result.exit_code == 1
    assert "declared-shape-mismatch]" in result.stdout


def test_a_shape_that_fits_turns_nothing_off(opgraph):
    result = opgraph("check", write("m.onnxtxt", MISDECLARED), "--input", "x=2,4")
    assert result.exit_code == 1
    assert "declared-shape-mismatch]" in result.stdout


def test_a_shape_that_does_not_fit_says_what_it_turns_off(opgraph):
    result = opgraph("check", write("m.onnxtxt", SOUND), "--input", "x=2,7")
    assert result.exit_code == 0
    assert "Not checked: declared-shape-mismatch, because" in result.stdout


@pytest.mark.parametrize("command", ["check", "dump"])
def test_a_resolution_that_cannot_apply_is_not_passed_over(opgraph, command):
    model = write("m.onnxtxt", SOUND)
    flagged = opgraph(command, model, "--resolution", "x=32x32")
    assert flagged.exit_code == 2
    assert "'x' has rank 2" in flagged.stderr

    write("opgraph.toml", '[resolutions."*"]\nx = [32, 32]')
    configured = opgraph(command, model)
    assert configured.exit_code == 0
    assert "'x' has rank 2" in configured.stderr
