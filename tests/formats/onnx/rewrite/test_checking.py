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
