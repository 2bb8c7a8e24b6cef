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
