"""Inputs that are extreme in one way each. Each runs in a process with caps on memory and processor time.

The caps are many times what the work takes: they catch a cost that explodes, and measure nothing.
"""

import json
import subprocess
import sys

import pytest

from opgraph import limits
from opgraph.formats.format import UnreadableError
from opgraph.workspace import loading
from tests.support import HEADER

resource = pytest.importorskip("resource")
COUNT = 30_000


def net(lines, output="y", weights=""):
    return f"{HEADER}net (float[N, M] x, bool c) => (float[?, ?] {output}) {weights} {{\n" + "\n".join(lines) + "\n}\n"


def functions(count, body):
    header = '<domain: "local", opset_import: ["" : 20, "local" : 1]>'
    last = f"{header} F{count} (a) => (b) {{ b = Relu (a) }}"
    return (
        "".join(f"{header} F{i} (a) => (b) {{ {body.replace('NEXT', f'local.F{i + 1}')} }}\n" for i in range(count))
        + last
    )


def nested_loops(depth):
    inner = "out0 = Concat <axis = 0> (in0, in0)"
    for i in range(depth):
        body = f"b{i} (int64 i{i}, bool c{i}, float[] in{i}) => (bool c{i}, float[] out{i}) {{ {inner} }}"
        inner = f"out{i + 1} = Loop (, c, in{i + 1}) <body = {body}>"
    return net([f"in{depth} = Relu (x)", inner], f"out{depth}")


def growing_dimensions():
    lines = ["v0 = Relu (x)"]
    for i in range(60):
        lines += [f"t{i} = Shape (v{i})", f"s{i} = Mul (t{i}, t{i})", f"p{i} = ReduceSum (s{i})"]
        lines += [f"q{i} = Add (t{i}, p{i})", f"v{i + 1} = ConstantOfShape (q{i})"]
    return net(lines, "v60")


CHAIN = [f"v{i + 1} = Relu (v{i})" for i in range(COUNT)]
CASES = {
    "long chain": (lambda: net(["v0 = Neg (x)", *CHAIN], f"v{COUNT}"), set()),
    "reversed chain": (lambda: net([*reversed(CHAIN), "v0 = Neg (x)"], f"v{COUNT}"), {"out-of-order"}),
    "huge cycle": (lambda: net([f"v0 = Neg (v{COUNT})", *CHAIN], f"v{COUNT}"), {"cycle"}),
    "wide fan": (
        lambda: net(
            [*(f"v{i} = Neg (x)" for i in range(COUNT)), f"y = Sum ({', '.join(f'v{i}' for i in range(COUNT))})"]
        ),
        set(),
    ),
    "duplicates": (lambda: net(["y = Neg (x)", *["y = Neg (y)"] * 10_000]), {"duplicate-name"}),
    "undefined names": (lambda: net([f"v{i} = Neg (u{i})" for i in range(10_000)], "v0"), {"undefined-name"}),
    "huge constant": (
        lambda: net(["z = ConstantOfShape (s)", "y = Add (z, z)"], weights="<int64[2] s = {1000000, 1000000}>"),
        set(),
    ),
    "growing dimensions": (growing_dimensions, set()),
    "calls that double": (lambda: net(["y = local.F0 (x)"]) + functions(30, "h = NEXT (a) b = NEXT (h)"), set()),
    "calls that double and differ": (
        lambda: net(["y = local.F0 (x)"]) + functions(30, "h = NEXT (a) f = Transpose (h) g = Concat <axis = 0> (f, f) b = NEXT (g)"),
        {"too-large"},
    ),
    "deep calls": (lambda: net(["y = local.F0 (x)"]) + functions(500, "b = NEXT (a)"), {"too-large"}),
    "nested loops": (lambda: nested_loops(30), {"too-large"}),
    "deep nesting": (lambda: nested_loops(500), {"too-large"}),
}


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))


@pytest.mark.parametrize("case", CASES)
def test_extreme_models(case, tmp_path):
    text, allowed = CASES[case]
    path = tmp_path / "model.onnxtxt"
    path.write_text(text())
    command = [sys.executable, "-m", "opgraph", "check", path, "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=capped, check=False)
    assert done.stderr == ""
    (file,) = json.loads(done.stdout)["files"]
    assert {found["code"] for found in file["diagnostics"] if found["severity"] != "hint"} == allowed


def test_a_text_past_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "model.onnxtxt"
    with path.open("w") as file:
        file.write(net(CHAIN))
        file.truncate(limits.TEXT_BYTES + 1)
    with pytest.raises(UnreadableError, match="the limit is 256 MiB") as refusal:
        loading.read_file(path)
    assert refusal.value.code == "too-large"


def test_too_many_statements_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "NODES", 10)
    with pytest.raises(UnreadableError, match="has 23 statements, and the limit is 10"):
        loading.read_text(net(CHAIN[:20]))
