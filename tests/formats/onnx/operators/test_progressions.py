"""Sizes that are taken from the elements of a range or a filled tensor of dynamic length."""

import pytest

from tests.formats.onnx.operators.test_rules import analysed, loud
from tests.support import type_of

INPUTS = "float[seq] x, float[past] k"
CONSTANTS = """int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 last = {-1},
    int64[1] front = {0}, int64[1] flat = {-1}, int64[1] end = {9223372036854775807}"""
PRELUDE = """
    s = Shape(x) n = Size(x) p = Size(k) total = Add(n, p) positions = Range(p, total, one)
    ones = ConstantOfShape<value = int64[1] {1}>(s)
"""


def size_from(body):
    analysis = analysed(INPUTS, f"{PRELUDE} {body} sizes = Reshape(e, flat) y = ConstantOfShape(sizes)", CONSTANTS)
    assert loud(analysis) == []
    return str(type_of(analysis, "y")).removeprefix("float32")


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        ("e = Gather(positions, zero)", "[past]"),
        ("a = Gather(positions, last) e = Add(a, one)", "[past + seq]"),
        ("e = ReduceMax(positions)", "[past + seq - 1]"),
        ("a = Sub(total, positions) e = ReduceMax(a)", "[seq]"),
        ("a = Mul(positions, two) e = ReduceMin(a)", "[2 * past]"),
        ("a = Unsqueeze(positions, front) e = Gather<axis = 1>(a, last)", "[past + seq - 1]"),
        ("e = Slice(positions, flat, end)", "[past + max(seq - 1, 0)]"),
        ("a = Cast<to = 1>(positions) b = Gather(a, last) e = Cast<to = 7>(b)", "[past + seq - 1]"),
        (
            "a = Mod(s, two) b = Sub(two, a) long = Expand(two, a) short = Expand(one, b)"
            " e = Concat<axis = 0>(long, short)",
            "[seq + 1 - 2 * (seq // 2), 1]",
        ),
        ("e = ReduceSum(ones)", "[seq]"),
        ("a = Expand(two, s) e = ReduceSum(a)", "[2 * seq]"),
        ("a = CumSum(ones, zero) e = Gather(a, last)", "[seq]"),
        ("a = NonZero(ones) e = Shape(a)", "[1, seq]"),
        ("a = NonZero(ones) e = ReduceMax(a)", "[seq - 1]"),
    ],
)
def test_elements_are_known(body, shape):
    assert size_from(body) == shape


@pytest.mark.parametrize(
    "body",
    [
        "a = Mul(positions, positions) e = Gather(a, last)",
        "a = Div(positions, two) e = Gather(a, last)",
        "a = Cast<to = 3>(positions) b = Cast<to = 7>(a) e = Gather(b, last)",
        "a = Concat<axis = 0>(positions, ones) e = ReduceMax(a)",
        "a = Unsqueeze(positions, flat) b = Add(a, ones) e = ReduceSum<keepdims = 0>(b)",
    ],
)
def test_what_is_no_longer_a_range_is_not_guessed(body):
    assert size_from(body) == "[y.size]"
