"""Inputs that are extreme in one way each. Each runs in a process with caps on memory and processor time.

The caps are many times what the work takes: they catch a cost that explodes, and measure nothing.
"""

import json
import subprocess
import sys
from functools import partial

import onnx
import pytest
from google.protobuf import text_format

from opgraph import limits
from opgraph.errors import UnreadableError
from opgraph.workspace import loading
from tests.extremes import GROWING, chain, functions, growing_dimensions, nested_loops, net

resource = pytest.importorskip("resource")
COUNT = 20_000
TWICE = "h = NEXT (a) b = NEXT (h)"
ONE_ROW_MORE = "row = Constant <value = float[1, 1] {0.0}> () b = Concat <axis = 0> (a, row)"
CALL = net(["y = local.F0 (x)"])
CASES = {
    **{name: partial(generate, COUNT) for name, generate in GROWING.items()},
    "huge constant": lambda: net(
        ["z = ConstantOfShape (s)", "y = Add (z, z)"], "y", "<int64[2] s = {1000000, 1000000}>"
    ),
    "growing dimensions": growing_dimensions,
    "calls that double": lambda: CALL + functions(30, TWICE),
    "calls that double and differ": lambda: CALL + functions(30, TWICE, ONE_ROW_MORE),
    "deep calls": lambda: CALL + functions(200, "b = NEXT (a)"),
    "nested loops": lambda: nested_loops(30),
    "deep nesting": lambda: nested_loops(500),
}
FAULTS = {
    "huge constant": {"constant-output"},
    "reversed chain": {"out-of-order"},
    "huge cycle": {"cycle"},
    "duplicates": {"duplicate-name"},
    "undefined names": {"undefined-name"},
    **{case: {"too-large"} for case in ("calls that double and differ", "deep calls", "nested loops", "deep nesting")},
}


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))


@pytest.mark.parametrize("case", CASES)
def test_extreme_models(case, tmp_path):
    path = tmp_path / "model.onnxtxt"
    path.write_text(CASES[case]())
    command = [sys.executable, "-m", "opgraph", "check", path, "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=capped, check=False)
    assert done.stderr == ""
    (file,) = json.loads(done.stdout)["files"]
    assert {found["code"] for found in file["diagnostics"] if found["severity"] != "hint"} == FAULTS.get(case, set())


def test_a_text_past_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "model.onnxtxt"
    with path.open("w") as file:
        file.write(net(chain(COUNT)))
        file.truncate(limits.TEXT_BYTES + 1)
    with pytest.raises(UnreadableError, match="the limit is 256 MiB") as refusal:
        loading.read_file(path)
    assert refusal.value.code == "too-large"


def test_too_many_statements_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "NODES", 10)
    text = text_format.MessageToString(onnx.parser.parse_model(net(chain(20))))
    with pytest.raises(UnreadableError, match="has 23 statements, and the limit is 10"):
        loading.read_text(text)
