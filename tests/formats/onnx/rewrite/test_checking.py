"""The check before writing stops what a faulty rewrite has made."""

import pytest

from opgraph.errors import RefusalError
from opgraph.formats.base.rewriting import DynamicAxis
from opgraph.formats.onnx.rewrite import run
from opgraph.formats.onnx.rewrite.draft import FreedAxis
from tests.formats.onnx.rewrite.running import parsed, rewritten

STATIC = "net (float[1, 2, 2] x) => (float[?, 4] y) <int64[2] flat = {1, 4}> { y = Reshape (x, flat) }"
RELABELLED = STATIC.replace("[1, 2, 2]", "[batch, 2, 2]")
MENDED = RELABELLED.replace("{1, 4}", "{-1, 4}")


def made_dynamic(monkeypatch, result):
    def free_axes(draft, _):
        draft.replace_model(parsed(result))
        draft.freed_axes.append(FreedAxis("batch", 1, {"x": 0}, {"y": 0}))

    monkeypatch.setattr(run, "free_axes", free_axes)
    return rewritten(parsed(STATIC), dynamic=[DynamicAxis("batch")])[0]


def test_a_right_result_passes(monkeypatch):
    assert made_dynamic(monkeypatch, MENDED) == parsed(MENDED)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (STATIC, r"'x' would be \[1, 2, 2\], which does not follow 'batch'"),
        (RELABELLED, r"'y' would be \[1, 4\], which does not follow 'batch'"),
        (MENDED.replace("{ y =", "{ s = Constant <value_ints = [4]> () h = Reshape (x, s) y ="), "only one size"),
        (MENDED.replace("Reshape (x, flat)", "Reshape (x, gone)"), "a new error in the Reshape node 'y'"),
        (MENDED.replace("] x)", "] x, float more)"), "other inputs"),
        (MENDED.replace("=> (", "=> (flat, "), "other outputs"),
    ],
)
def test_a_wrong_result_is_refused(monkeypatch, result, message):
    with pytest.raises(RefusalError, match=message):
        made_dynamic(monkeypatch, result)


def test_an_axis_that_was_not_fixed_is_noticed(monkeypatch):
    monkeypatch.setattr(run, "fix_axes", lambda *_: None)
    with pytest.raises(RefusalError, match="'batch' would still be dynamic"):
        rewritten(parsed(MENDED), axes={"batch": 2})


def two_nodes(first, second):
    return parsed(f"net (float[n, 2] x, float[3] w) => (a, b) {{ a = {first}  b = {second} }}")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (("Add (x, w)", "Add (x, x)"), ("Add (x, x)", "Add (x, w)")),
        (("Neg (x)", "Neg (gone)"), ("Neg (x)", "Neg (lost)")),
        # A report shows these two as one finding.
        (("Negg (x)", "Neg (x)"), ("Negg (x)", "Negg (x)")),
    ],
)
def test_an_old_error_does_not_excuse_another_of_its_code(monkeypatch, old, new):
    monkeypatch.setattr(run, "convert_opset", lambda draft, _: draft.replace_model(two_nodes(*new)))
    with pytest.raises(RefusalError, match=r"a new error in the \w+ node 'b'"):
        rewritten(two_nodes(*old), opset=19)


def test_an_old_error_is_known_under_other_names_and_sizes():
    _, said = rewritten(
        two_nodes("Add (x, w)", "Neg (x)"), axes={"n": 5}, opset=13, renames={"a": "b", "b": "a", "w": "v"}
    )
    assert "still has 1 error" in said
