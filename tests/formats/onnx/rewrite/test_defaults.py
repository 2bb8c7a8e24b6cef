"""A weight that is also an input can either still be fed, with its effect, or is no longer an input."""

import numpy as np
import pytest

from opgraph.formats.base.rewriting import DynamicAxis
from tests.formats.onnx.rewrite.running import assert_same, parsed, random_feeds, results, rewritten

BRANCHES = (
    "then_branch = t () => (float[?, 4] a) { a = Neg (x) }, else_branch = e () => (float[?, 4] b) { b = Abs (x) }"
)


def with_default(batch, declaration, default, nodes):
    inputs = f"float[{batch}, 4] x, {declaration} d, float[1] gain"
    weights = f"{default}, float[1] gain = {{2}}"
    return parsed(f"g ({inputs}) => (float[?, ?] y) <{weights}> {{ {nodes}  y = Mul (r, gain) }}")


def assert_only_the_gain_can_be_fed(old, new, said):
    assert [each.name for each in new.graph.input] == ["x", "gain"]
    assert "were also inputs, and are no longer, since the result relies on them: 'd'." in said
    feeds = random_feeds(old, {"n": 1}) | {"gain": np.array([5], np.float32)}
    assert_same(results(new, feeds), results(old, feeds))


@pytest.mark.parametrize(
    "arguments",
    [
        ("int64[1]", "int64[1] d = {2}", "s = Shape <end = 1> (x)  t = Concat <axis = 0> (s, d)  r = Tile (x, t)"),
        ("int64[2]", "int64[2] d = {2, 2}", "h = Reshape (x, d)  s = Shape (h)  r = Reshape (x, s)"),
        ("bool", "bool d = {1}", f"r = If <{BRANCHES}> (d)"),
        ("float[2]", "float[2] d = {1, 2}", 'h = Resize (x, "", d)  s = Shape (h)  r = ConstantOfShape (s)'),
        ("float[2]", "float[2] d = {2, 2}", "s = Cast <to = 7> (d)  r = Reshape (x, s)"),
        ("float[k, 1]", "float[2, 1] d = {1, 2}", "s = Shape (d)  r = Expand (x, s)"),
    ],
)
def test_fixing_an_axis_leaves_no_input_whose_default_it_has_used(arguments):
    old = with_default("n", *arguments)
    assert_only_the_gain_can_be_fed(old, *rewritten(old, axes={"n": 1}))


def test_freeing_the_batch_leaves_no_input_whose_default_it_has_used():
    old = with_default(1, "int64[2]", "int64[2] d = {1, 4}", "r = Reshape (x, d)")
    assert_only_the_gain_can_be_fed(old, *rewritten(old, dynamic=[DynamicAxis("batch")]))
