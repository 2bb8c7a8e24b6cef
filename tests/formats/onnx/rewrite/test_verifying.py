"""`--verify` passes a right result, and stops one that a faulty rewrite has spoilt."""

import runpy
import subprocess
import sys

import numpy as np
import onnx
import pytest

from opgraph.errors import RefusalError
from opgraph.formats.base.rewriting import RewriteRequest
from opgraph.formats.onnx.rewrite import run, verifying
from opgraph.formats.onnx.rewrite.draft import FreedAxis
from opgraph.formats.onnx.rewrite.verifying.comparing import Tolerance, compare
from opgraph.formats.onnx.rewrite.verifying.samples import RECIPES, Sampler
from opgraph.workspace import loading
from tests.formats.onnx.rewrite.running import parsed, rewritten
from tests.support import analyse, onnx_text

NEGATION = "net (float[N, 4] x) => (float[N, 4] y) { y = Neg (x) }"


@pytest.fixture
def verified(monkeypatch):
    """Verifies a graph against another, as if a rewrite had made that. The runner shares this process, for speed."""

    def run_here(words, **_):
        monkeypatch.setattr(sys, "argv", words[2:])
        runpy.run_path(words[2], run_name="__main__")
        return subprocess.CompletedProcess(words, 0)

    def verify(old, new, freed=(), **request):
        def replace(draft, _):
            draft.replace_model(parsed(new))
            draft.freed_axes += freed

        monkeypatch.setattr(run, "apply", replace)
        return rewritten(parsed(old), verify=True, **request)[1]

    monkeypatch.setattr(verifying.subprocess, "run", run_here)
    return verify


def test_a_real_run_honours_new_names_and_outputs():
    model = parsed("net (float[N, 4] x) => (float[N, 4] y) { h = Exp (x) y = Neg (h) }")
    _, said = rewritten(model, renames={"x": "y", "y": "x"}, added_outputs=["h"], axes={"N": 5}, verify=True)
    assert said.endswith("the largest difference is 0.")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Abs (x)", "The output 'y' differs by up to"),
        ("y = Sqrt (x)", "NaN or infinity in other places"),
        ("y = Concat <axis = 0> (x, x)", r"has the shape \[4, 4\], and had \[2, 4\]"),
        ("y = Nonesuch (x)", "The result does not run"),
    ],
)
def test_a_spoilt_result_is_refused(verified, body, message):
    with pytest.raises(RefusalError, match=message):
        verified(NEGATION, NEGATION.replace("y = Neg (x)", body))


def test_half_precision_is_allowed_its_rounding(verified):
    def scaled(number):
        scaling = f"k = Constant <value = {number}> () f = Cast <to = 1> (k) n = Neg (x) y = Mul (n, f)"
        return NEGATION.replace("y = Neg (x)", scaling)

    # The text gives a float16 by its bits, and these are 1.005.
    assert 1e-3 < float(verified(NEGATION, scaled("float16 {15365}")).split()[-1].rstrip(".")) < 0.02
    with pytest.raises(RefusalError, match="differs by up to"):
        verified(NEGATION, scaled("float {1.005}"))


BATCH = """net (float[1, 4] x, float[4] shared) => (float[4, 1] y, float[4] z) {
  h = Softmax <axis = 1> (x)  y = Transpose (h)  z = Neg (shared)
}"""
FREED = [FreedAxis("batch", 1, {"x": 0}, {"y": 1})]


def with_batch(size):
    return BATCH.replace("[1, 4]", f"[{size}, 4]").replace("[4, 1]", f"[4, {size}]")


def test_a_batch_is_compared_with_single_runs(verified):
    assert "at batch = 3: the largest" in verified(BATCH, with_batch("batch"), FREED)
    assert "at batch = 5: the largest" in verified(BATCH, with_batch(5), FREED, axes={"batch": 5})
    assert "at batch = 3: the largest" in verified(
        with_batch(2), with_batch(3), [FREED[0]._replace(size=2)], axes={"batch": 3}
    )


def test_samples_that_are_mixed_are_found(verified):
    mixing = with_batch("batch").replace(
        "h = Softmax <axis = 1> (x)", "m = ReduceMean <keepdims = 0> (x) a = Softmax <axis = 1> (x) h = Add (a, m)"
    )
    with pytest.raises(RefusalError, match="At batch = 3, the output 'y' differs"):
        verified(mixing.replace("batch", "1"), mixing, FREED)


def test_another_axis_is_compared_at_its_old_size(verified):
    freed = [FreedAxis("N", 7, {"x": 0}, None)]
    assert "the largest difference is 0." in verified(NEGATION.replace("N,", "7,"), NEGATION, freed)
    with pytest.raises(RefusalError, match="does not run at the new size of 'N'"):
        verified(NEGATION.replace("N,", "7,"), NEGATION.replace("N,", "9,"), freed, axes={"N": 9})


def test_only_random_outputs_are_excused(verified):
    old = "net (float[4] x) => (float[4] y, float[4] z) { r = RandomNormalLike (x) y = Add (x, r) z = Neg (x) }"
    assert "not compared: 'y'" in verified(old, old.replace("Like (x)", "Like <seed = 1.0> (x)"))
    with pytest.raises(RefusalError, match="'z' differs"):
        verified(old, old.replace("Neg", "Abs"))


def test_inputs_are_made_positive_if_the_original_gives_nan(verified):
    old = "net (float[64] x) => (float y) { a = Log (x) y = ReduceSum <keepdims = 0> (a) }"
    with pytest.raises(RefusalError, match="'y' differs"):
        verified(old, old.replace("ReduceSum", "ReduceMean"))


def test_the_reference_runs_an_original_that_has_no_kernel(verified):
    old = "net (int16[2, 4] x) => (int16[2, 4] y) { y = Trilu (x) }"
    new = old.replace("y = Trilu (x)", "a = Cast <to = 7> (x) b = Trilu (a) y = Cast <to = 5> (b)")
    assert "onnx's reference implementation ran that" in verified(old, new)


def test_samples_meet_the_conditions_and_index_the_smallest_table():
    analysis = analyse(
        onnx_text("""
        net (int32[batch, seq] ids, int64[batch, seq] mask, float[50, 2] words, float[90, 2] more) => (y, a, b)
        <int64[3] pairs = {0, -1, 28}> {
          wide = Cast <to = 7> (ids)  a = Gather (words, wide)  b = Gather (more, ids)  y = Reshape (mask, pairs)
        }""")
    )
    feed = Sampler(analysis, RECIPES[0]).feed({})
    assert feed["ids"].shape[1] % 28 == 0
    assert (feed["ids"].dtype, 40 < feed["ids"].max() < 50, set(feed["mask"].flat)) == (np.int32, True, {0, 1})


@pytest.mark.parametrize(
    ("found", "expected", "is_same"),
    [
        ([1.0, 1e-5], [1.0, 0.0], True),
        ([-1e9, 1.0, 2.5], [-1e9, 1.0, 2.0], False),
        ([np.inf, np.nan], [np.inf, np.nan], True),
        ([np.inf], [-np.inf], False),
        ([2**60 + 1], [2**60], False),
        (["a"], ["b"], False),
    ],
)
def test_what_counts_as_a_difference(found, expected, is_same):
    assert (not compare(np.array(found), np.array(expected), Tolerance(1e-3, 1e-6)).fault) == is_same


def test_maps_and_sequences_are_compared_by_their_contents():
    assert not compare([{"a": 0.5}], [{"a": 0.5}], Tolerance(1e-3, 0)).fault
    assert compare([{"a": 0.5}], [{"a": 0.6}], Tolerance(1e-3, 0)).fault
    assert compare([{"a": 0.5}], [], Tolerance(1e-3, 0)).fault


def test_a_crash_or_a_missing_runtime_leaves_the_files_as_they_were(tmp_path, monkeypatch):
    model, script = tmp_path / "m.onnx", tmp_path / "crash.py"
    onnx.save(parsed(NEGATION), model)
    script.write_text("import os; os._exit(139)")
    monkeypatch.setattr(verifying, "_RUNNER", script)
    source, request, before = loading.read_file(model), RewriteRequest(axes={"N": 1}, verify=True), model.read_bytes()
    with pytest.raises(RefusalError, match="the runtime crashed"):
        source.format.rewrite(source.model, request, model)
    monkeypatch.setattr(verifying, "find_spec", lambda _: None)
    with pytest.raises(RefusalError, match="Verifying needs onnxruntime"):
        source.format.rewrite(source.model, request, model)
    assert (model.read_bytes(), sorted(tmp_path.iterdir())) == (before, [script, model])
