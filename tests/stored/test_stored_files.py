"""What users stored with a release opens in every later one. The files here are from version 1; never change them."""

import shutil
from pathlib import Path

import opgraph
from opgraph.graph.dimensions import symbol
from opgraph.workspace.settings import Configuration
from tests.cli.processes import run

STORED = Path(__file__).parent


def test_an_editable_text_builds_into_the_binary_that_it_was_made_from(tmp_path):
    folder = shutil.copytree(STORED / "editable_text_1", tmp_path / "model")
    assert [found.code for found in opgraph.check(folder / "net.onnxtxt")] == ["unused-value"]
    assert run("build", folder / "net.onnxtxt", "-o", folder / "built.onnx").returncode == 0
    assert (folder / "built.onnx").read_bytes() == (folder / "net.onnx").read_bytes()


def test_every_setting_still_applies():
    folder, configuration = STORED / "settings_1", Configuration()
    encoder = configuration.for_file(folder / "models" / "encoder.onnx")
    assert encoder.severities == {"out-of-order": "error", "unused-value": None}
    assert encoder.overrides.inputs == {"input_ids": (1, 128), "pixels": (symbol("batch"), 3, 224, 224)}
    assert configuration.for_file(folder / "graph.pbtxt").overrides.resolutions == {"input_image": (224, 224)}
    assert configuration.excludes(folder / "a.draft.onnxtxt")
    assert not configuration.excludes(folder / "a.onnxtxt")
    assert configuration.complaints == []
