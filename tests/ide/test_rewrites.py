"""Which rewrites are offered where."""

import pytest

from opgraph.ide.actions import Request
from opgraph.ide.rewrites import rewrites_at
from opgraph.inference.overrides import Overrides
from opgraph.text.spans import Span
from tests.support import analyse, findings, onnx_text

STATIC = onnx_text(
    "g (float[1, 4] x, float[2, 4] two) => (y) <float[1, 4] w = {1, 2, 3, 4}> { h = Sum (x, w, two) y = Neg (h) }"
)
BAKED = onnx_text("g (float[N, seq] x) => (y) <int64[2] flat = {1, -1}> { y = Reshape (x, flat) }")


def offered(text, at, overrides=None):
    analysis = analyse(text, overrides)
    offers = rewrites_at(analysis, findings(analysis), Request(Span(*[text.index(at)] * 2)))
    return {offer.title: offer.open_axis or offer.options for offer in offers}


@pytest.mark.parametrize(
    ("text", "at", "expected"),
    [
        (STATIC, "x, float", {"Make the batch dynamic": {"dynamic": ["batch"]}}),
        (STATIC, "[2, 4] two", {"Make the batch dynamic": {"dynamic": ["two:0=batch"]}}),
        (STATIC, "h = ", {"Expose 'h' as an output": {"addOutputs": ["h"]}}),
        (STATIC, "y = ", {}),
        (STATIC, "w = ", {}),
        (STATIC.replace("Neg (h)", "Neg (h"), "x, float", {}),
        (BAKED, "x) =>", {"Fix the size of 'N'...": "N", "Fix the size of 'seq'...": "seq"}),
        (BAKED, "flat) }", {"Make the batch dynamic": {"dynamic": ["N"]}}),
    ],
)
def test_offers(text, at, expected):
    assert offered(text, at) == expected


def test_a_size_that_was_given_need_not_be_asked_for():
    assert offered(BAKED, "x) =>", Overrides(axes={"seq": 8}))["Fix seq at 8"] == {"axes": {"seq": 8}}


def test_a_target_is_offered_on_what_it_refuses():
    text = onnx_text("g (float[2] x) => (float[2] y) { y = Gelu (x) }")
    overrides = Overrides(targets=("onnxruntime@1.16",))
    analysis = analyse(text, overrides)
    at = text[findings(analysis)[0].span.start :]
    assert offered(text, at, overrides) == {"Rewrite the model for onnxruntime 1.16": {"target": "onnxruntime@1.16"}}
