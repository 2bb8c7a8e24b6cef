"""`rewrite --axis`."""

import pytest

from opgraph.errors import RefusalError
from tests.formats.onnx.operators.oracle import analyse_model, inferred_types
from tests.formats.onnx.operators.random_graphs import random_graph
from tests.formats.onnx.rewrite.running import (
    assert_same,
    operators_of,
    parsed,
    random_feeds,
    results,
    rewritten,
    shape_of,
    with_outputs,
)

CONSTANTS = "int64[1] rest = {-1}, int64[1] one = {1}, int64 zero = {0}, float[1] third = {0.3}"
FLATTEN = "n = Shape <end = 1> (x) t = Concat <axis = 0> (n, rest) y = Reshape (x, t)"
FUNCTION = f'<domain: "local", opset_import: ["" : 20]> F (x, rest) => (y) {{ {FLATTEN} }}'


def model_of(body, functions=""):
    return parsed(f"g (float[batch, seq, 4] x) => (float[?, ?] y) <{CONSTANTS}> {{ {body} }}\n{functions}")


@pytest.mark.parametrize(
    ("model", "operators", "shape"),
    [
        (model_of(FLATTEN), ["Reshape"], [2, 40]),
        (model_of("y = local.F (x, rest)", FUNCTION), ["Reshape"], [2, 40]),
        (
            model_of(
                "n = Shape <end = 1> (x) c = Equal (n, one) y = If (c) <then_branch = a () => (float[?, ?] p) "
                "{ p = Gather (x, zero) }, else_branch = b () => (float[?, ?] p) { h = Relu (x) p = Flatten (h) }>"
            ),
            ["Relu", "Flatten"],
            [2, 40],
        ),
        (
            model_of(
                "s = Shape <start = 1, end = 2> (x) f = Cast <to = 1> (s) m = Mul (f, third) e = Cast <to = 7> (m) "
                "start = Sub (one, one) c = Slice (x, start, e, one) y = Flatten (c)"
            ),
            ["Sub", "Slice", "Flatten"],
            [2, 12],
        ),
    ],
    ids=["reshape", "function", "branch", "inexact"],
)
def test_shape_arithmetic_is_folded_away(model, operators, shape):
    new, said = rewritten(model, axes={"batch": 2, "seq": 10})
    feeds = random_feeds(new)
    assert (operators_of(new), shape_of(new.graph.output[0])) == (operators, shape)
    assert_same(results(new, feeds), results(model, feeds))
    assert "Fixed batch = 2 and seq = 10" in said


def test_the_axes_that_are_not_named_stay_dynamic():
    new, said = rewritten(model_of(FLATTEN), axes={"batch": 2})
    assert (operators_of(new), shape_of(new.graph.input[0])) == (["Reshape"], [2, "seq", 4])
    assert "still have a dynamic axis: 'x'" in said


def test_an_axis_without_a_name():
    new, _ = rewritten(parsed("g (float[?, 4] x) => (float[?, 4] y) { y = Relu (x) }"), axes={"x.shape[0]": 3})
    assert shape_of(new.graph.output[0]) == [3, 4]


def test_a_size_that_the_data_decides_is_said_to_stay():
    new, said = rewritten(parsed("g (float[n] x) => (int64[?, ?] y) { y = NonZero (x) }"), axes={"n": 3})
    assert shape_of(new.graph.output[0]) == [1, None]
    assert "stays dynamic: 'y'" in said


@pytest.mark.parametrize(("axes", "words"), [({"seq": 5}, "new error"), ({"sq": 3}, "Did you mean 'seq'")])
def test_refusals(axes, words):
    with pytest.raises(RefusalError, match=words):
        rewritten(parsed("g (float[seq] x, float[3] w) => (float[3] y) { y = Add (x, w) }"), axes=axes)


@pytest.mark.parametrize("seed", range(15))
def test_random_graphs_compute_the_same_and_measure_only_what_is_unknown(seed):
    graph = random_graph(seed, attempts=12, least_sizes=(2,))
    model, (sizes,) = with_outputs(graph), graph.sizes
    new, _ = rewritten(model, axes=sizes)
    feeds = random_feeds(model, sizes)
    assert_same(results(new, feeds), results(model, feeds))
    types = inferred_types(analyse_model(new))
    measured = [types[node.input[0]].shape or [None] for node in new.graph.node if node.op_type == "Shape"]
    assert [shape for shape in measured if all(isinstance(size, int) for size in shape)] == []
