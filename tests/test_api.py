"""What the Python API returns is plain data."""

import dataclasses
import json
import pickle

import pytest

import opgraph
from tests.support import EXAMPLES


def test_a_diagnostic_can_be_stored():
    first = opgraph.check(EXAMPLES / "faulty.onnxtxt")[0]
    assert type(first.code) is str
    assert opgraph.Diagnostic(**json.loads(json.dumps(dataclasses.asdict(first)))) == first
    assert pickle.loads(pickle.dumps(first)) == first


def test_the_code_of_an_error_is_a_string(tmp_path):
    (path := tmp_path / "empty.onnx").touch()
    with pytest.raises(opgraph.UnreadableError) as raised:
        opgraph.load(path)
    assert (type(raised.value.code), raised.value.code) == (str, "unsupported-format")


def test_rewrite(tmp_path):
    source, output = EXAMPLES / "residual.onnxtxt", tmp_path / "out.onnx"
    done = opgraph.rewrite(source, output, renames={"pixels": "image"}, add_outputs="smaller")
    assert done.changes[-1] == "Renamed 'pixels' to 'image'."
    assert "image" in opgraph.load(output).values
    for options in ({}, {"axes": {"N": -1}}, {"target": "nonesuch"}, {"dynamic": "x=3"}):
        with pytest.raises(ValueError):
            opgraph.rewrite(source, output, **options)
    with pytest.raises(opgraph.RefusalError, match="No value is named"):
        opgraph.rewrite(source, output, renames={"nonesuch": "image"})
