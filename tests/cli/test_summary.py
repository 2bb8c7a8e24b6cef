"""`opgraph summary`."""

import json

from tests.checks.test_axis_limits import DECODER
from tests.cli.test_check import write


def test_the_json_has_the_interface_and_the_conditions(opgraph):
    facts = json.loads(opgraph("summary", write("m.onnxtxt", DECODER), "--format=json").stdout)
    assert facts["inputs"][0] == {"id": "x", "type": "float32[seq]", "dtype": "float32", "shape": ["seq"]}
    assert [value["id"] for value in facts["outputs"]] == ["y"]
    assert [(each["holds"], each["line"]) for each in facts["conditions"]] == [("past + seq <= 512", 7)]


def test_a_given_size_takes_its_place_in_a_condition(opgraph):
    result = opgraph("summary", write("m.onnxtxt", DECODER), "--axis=past=12")
    assert "  seq <= 500\n      Line 7. It is first needed by Gather of 'table' [512]" in result.stdout


def test_it_says_when_it_may_be_incomplete(opgraph):
    text = DECODER.replace("Gather (table", "local.Lookup (table").replace("Size (x)", "Size (nothing)")
    result = opgraph("summary", write("m.onnxtxt", text))
    assert "have no rule: local.Lookup." in result.stdout
    assert "finds 1 error" in result.stdout
