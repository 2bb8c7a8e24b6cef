"""Peak activation memory."""

from opgraph.analysis.costs.activations import peak_activations
from opgraph.analysis.costs.printing import cost_json
from opgraph.graph.dimensions import symbol
from tests.analysis.costs.test_parameters import FUNCTION, HEADER, stored
from tests.support import analyse


def peak(inputs, body, functions=""):
    analysis = analyse(f"{HEADER}g ({inputs}) => (y) <{stored('float[4, 100]', 'w')}> {{\n{body}\n}}\n{functions}")
    moments, unsized = peak_activations(analysis, {symbol("s"): 128})
    return [(cost_json(moment.bytes), moment.node.outputs[0]) for moment in moments], len(unsized)


def test_a_value_lives_until_its_last_use():
    body = "a = MatMul (x, w) b = Relu (a) c = Add (a, b) y = ReduceSum (c)"
    assert peak("float[2, 4] x", body) == ([(3 * 800, "c")], 0)


def test_what_is_computed_from_weights_is_no_activation():
    assert peak("float[2, 4] x", "t = Neg (w) y = MatMul (x, t)") == ([(32 + 800, "y")], 0)


def test_the_peak_moves_with_the_sizes():
    body = (
        "t = Transpose (x) scores = MatMul (x, t) h = MatMul (scores, x) a = MatMul (h, w) b = Relu (a) y = Add (a, b)"
    )
    assert peak("float[s, 4] x", body) == ([("1200 * s", "y"), ("s * (32 + 4 * s)", "scores")], 0)


def test_a_functions_values_add_to_those_of_its_caller():
    function = f"{FUNCTION} F (a, b) => (d) {{ c = MatMul (a, b) d = ReduceSum (c) }}"
    assert peak("float[2, 4] x", "k = local.F (x, w) y = Add (x, k)", function) == ([(32 + 800 + 4, "d")], 0)


def test_a_value_of_unknown_size_is_counted_apart():
    assert peak("float[2, 4] x", "u = local.Mystery (x) y = Add (x, x)") == ([(64, "y")], 1)


def test_the_outputs_of_a_last_call_count_once():
    function = f"{FUNCTION} F (a, b) => (d) {{ d = MatMul (a, b) }}"
    assert peak("float[2, 4] x", "y = local.F (x, w)", function) == ([(32 + 800, "d")], 0)
