"""Sizes that tracing wrote into a model, and the sound uses of the same nodes."""

import pytest

from opgraph.edits.quick_fixes import fixes_for
from tests.edits.workbench import fixed, run
from tests.support import analyse, findings, marks, onnx_text

FUNCTION = '<domain: "local", opset_import: ["" : 20]> View (a, b) => (c) { c = Reshape (a, b) }'


def text_of(inputs, constants, *nodes, output="float[?] y"):
    """The first node is on line 3."""
    return onnx_text(f"g ({inputs}) => ({output}) <{constants}> {{\n" + "\n".join(nodes) + "\n}\n")


def marked_lines(text):
    return [line for code, line in marks(analyse(text)) if code == "fixed-dynamic-axis"]


FOLD = "int64[3] t = {1, -1, 4}"
PICKS = "int64 first = {0}, int64 second = {1}, int64[1] front = {0}, int64[1] next = {1}, int64[1] third = {2}"


@pytest.mark.parametrize(
    ("inputs", "constants", "nodes"),
    [
        ("float[batch, 6, 4] x", FOLD, ["y = Reshape (x, t)"]),
        ("float[?, 6, 4] x", "int64[3] t = {2, -1, 4}", ["r = Reshape (x, t)", "y = Softmax <axis = 1> (r)"]),
        ("float[seq, batch, 8] x", "int64[4] t = {0, 1, -1, 4}", ["y = Reshape (x, t)"]),
        ("float[batch, 6, 4] x", f"{FOLD}, int64[1] a = {{1}}", ["r = Reshape (x, t)", "y = ReduceMean (r, a)"]),
        (
            "float[batch, 6, 4] x",
            f"{FOLD}, int64[2] u = {{-1, 24}}",
            ["r = Reshape (x, t)", "s = Transpose <perm = [0, 2, 1]> (r)", "y = Reshape (s, u)"],
        ),
        ("float[frames, 4] x, float[4, 2] w", "int64[2] t = {1, -1}", ["r = Reshape (x, t)", "y = MatMul (r, w)"]),
        (
            "float[seq, batch, 4] x",
            "int64[1] five = {5}, int64[1] two = {2}",
            [
                "b = Shape <start = 1, end = 2> (x) h = Mul (b, two) t = Concat <axis = 0> (five, h, two) "
                "y = Reshape (x, t)"
            ],
        ),
        ("float[batch, 4] x", PICKS, ["a = Gather (x, first)", "b = Gather (x, second)", "y = Add (a, b)"]),
        ("float[batch, 4] x", PICKS, ["a = Slice (x, front, next)", "b = Slice (x, next, third)", "y = Add (a, b)"]),
        (
            "float[batch, 4] x",
            PICKS,
            ["a = Gather (x, first)", "u = Unsqueeze (a, front)", "y = Concat <axis = 0> (u)"],
        ),
    ],
)
def test_the_mark_is_where_the_constant_enters(inputs, constants, nodes):
    assert marked_lines(text_of(inputs, constants, *nodes)) == [3]


@pytest.mark.parametrize(
    ("inputs", "constants", "nodes"),
    [
        ("float[batch, 4] x", FOLD, ["y = Reshape (x, t)"]),
        ("float[frames, 6, 4] x", FOLD, ["y = Reshape (x, t)"]),
        ("float[batch, seq, 4] x", "int64[2] t = {-1, 4}", ["y = Reshape (x, t)"]),
        ("float[batch, seq, 4] x", "int64[3] t = {-1, 8, 4}", ["y = Reshape (x, t)"]),
        ("float[batch, 6, 4] x", FOLD, ["r = Reshape (x, t)", "s = Shape (x)", "n = Relu (r)", "y = Reshape (n, s)"]),
        ("float[batch, 6, 4] x", f"{FOLD}, int64[2] u = {{-1, 4}}", ["r = Reshape (x, t)", "y = Reshape (r, u)"]),
        ("float[batch, 4] x", PICKS, ["a = Gather (x, first)", "y = Add (x, a)"]),
        ("float[batch, 4] x", PICKS, ["y = Gather (x, first)"]),
        ("float[points, 4] x", PICKS, ["a = Gather (x, first)", "b = Gather (x, second)", "y = Add (a, b)"]),
    ],
)
def test_a_sound_use_gets_no_mark(inputs, constants, nodes):
    assert marked_lines(text_of(inputs, constants, *nodes)) == []


def test_one_sample_cannot_stand_for_a_declared_batch():
    nodes = ("a = Gather (x, first)", "y = Unsqueeze (a, front)")
    assert marked_lines(text_of("float[batch, 4] x", PICKS, *nodes, output="float[batch, 4] y")) == [3]


def test_a_fold_is_followed_out_of_a_function():
    folded = text_of("float[batch, 6, 4] x", FOLD, "r = local.View (x, t)", "y = Relu (r)")
    undone = text_of("float[batch, 6, 4] x", FOLD, "r = local.View (x, t)", "s = Shape (x) y = local.View (r, s)")
    assert (marked_lines(folded + FUNCTION), marked_lines(undone + FUNCTION)) == ([6], [])


def test_the_node_that_trips_on_a_fold_is_linked():
    nodes = ("r = Reshape (x, t)", "y = MatMul (r, w)")
    text = text_of("float[batch, 4] x, float[4, 2] w", "int64[2] t = {1, -1}", *nodes, output="float[?, ?] y")
    (finding,) = findings(analyse(text))
    assert "folded into axis 1, which gives [1, 4 * batch]" in finding.message
    assert text[finding.related[-1].span.start] == "w"


def test_the_fix_of_a_fold_keeps_the_batch():
    text = text_of("float[N, 6, 4] x", FOLD, "y = Reshape (x, t)", output="float[?, ?, 4] y")
    mended = fixed(text, "Free the axis: reshape to [0, -1, 4]", "fixed-dynamic-axis")
    assert (marks(analyse(mended)), run(mended), len(run(mended, batch=3)[0])) == ([], run(text), 3)


def test_no_fix_merges_the_batch_with_another_axis():
    text = text_of("float[seq, batch, 4] x", "int64[3] t = {5, 2, 2}", "y = Reshape (x, t)", output="float[?, ?, ?] y")
    analysis = analyse(text)
    (finding,) = findings(analysis)
    assert [fix.title for fix in fixes_for(analysis, finding) if "Free" in fix.title] == []


@pytest.mark.parametrize("layers", ["layers", "?"])
def test_the_axis_before_a_named_batch_is_no_batch(layers):
    nodes = ["a = Gather (state, first)", "b = Gather (state, second)", "y = Add (a, b)"]
    assert marked_lines(text_of(f"float[{layers}, batch, 4] state", PICKS, *nodes)) == []
