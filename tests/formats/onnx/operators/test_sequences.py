"""Sequences and optionals."""

import pytest

from tests.formats.onnx.operators.twins import ERROR, WARNING, assert_twins, faults, model_text
from tests.formats.onnx.runtime import runs

X = "float[4, 2] x"
JOINED = "y = ConcatFromSequence<axis = 0>(s)"


@pytest.mark.parametrize(
    ("inputs", "body", "words"),
    [
        ("int64[2] x", f"e = SequenceEmpty«¦<dtype = 7>»() s = SequenceInsert(e, x) {JOINED}", "a sequence of float32"),
        (f"{X}, int64 i = {{«2¦1»}}", f"e = SequenceConstruct(x) s = SequenceInsert(e, x, i) {JOINED}", "Position 2"),
        (f"{X}, int64 i = {{«-3¦-2»}}", "s = SequenceConstruct(x, x) y = SequenceAt(s, i)", "which has 2 tensors"),
        ("float[200] x, int64 i = {«200¦199»}", "s = SplitToSequence(x) y = SequenceAt(s, i)", "has 200 tensors"),
        (f"{X}, int64 i", "s = «SequenceEmpty()¦SequenceConstruct(x, x)» y = SequenceAt(s, i)", "an empty sequence"),
        (X, f"e = SequenceConstruct(x«¦, x») s = SequenceErase(e) {JOINED}", "nothing to join"),
        (f"{X}, int64 n = {{«0¦2»}}", f"s = SplitToSequence(x, n) {JOINED}", "at least 1"),
        (f"{X}, int64[2] n = {{1, «2¦3»}}", f"s = SplitToSequence(x, n) {JOINED}", "4"),
        (X, "o = Optional«<type = float[4, 2]>()¦(x)» y = OptionalGetElement(o)", "an empty optional"),
        (X, "o = Optional«¦<type = float[2]>»() y = OptionalHasElement(o)", "needs the attribute 'type'"),
    ],
)
def test_faults(inputs, body, words):
    assert_twins(inputs, body, ERROR, words)


@pytest.mark.parametrize(
    ("inputs", "body", "words"),
    [
        (f"{X}, int64«[2]¦» i", "s = SequenceConstruct(x, x) y = SequenceAt(s, i)", "to be a position"),
        (X, "s = SequenceConstruct(x) y = ConcatFromSequence<axis = 0, new_axis = «2¦1»>(s)", "must be 0 or 1"),
        (f"{X}, int64[2«, 1¦»] n = {{1, 3}}", f"s = SplitToSequence(x, n) {JOINED}", "shape [] or [?]"),
    ],
)
def test_faults_that_onnxruntime_puts_up_with(inputs, body, words):
    assert_twins(inputs, body, WARNING, words)


def test_unbind_as_pytorch_exports_it():
    body = "s = SplitToSequence<keepdims = 0>(x, one) t = SequenceAt(s, one) y = Gemm(t, w)"
    text = model_text("float[5, 2, 8] x, float[8, 4] w, int64 one = {1}", body)
    assert runs(text)
    assert faults(text) == []


def test_an_empty_optional_may_be_read_where_it_was_tested():
    body = """o = Optional<type = float[4, 2]>() c = OptionalHasElement(o)
        y = If<then_branch = a () => (float[4, 2] p) { p = OptionalGetElement(o) },
               else_branch = b () => (float[4, 2] q) { q = Identity(x) }>(c)"""
    assert runs(model_text(X, body))
    assert faults(model_text(X, body)) == []
