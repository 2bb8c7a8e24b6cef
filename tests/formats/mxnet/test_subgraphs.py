import pytest

from opgraph.analysis.bindings import all_bindings
from tests.formats.mxnet.symbols import graph, op, said, shapes, symbol, var
from tests.support import analyse

# Depth first from the heads, the variables are p, q, r: neither their order in the text nor that of the arguments.
BODY = graph(
    var("r"), var("q"), var("p"), op("FullyConnected", "out", 2, 1, num_hidden=4, no_bias=1), op("relu", "next", 0),
    heads=[3, 4],
)  # fmt: skip
COPY = graph(var("c"), op("_copy", "same", 0))


def foreach(**changes):
    settings = {"in_data_locs": [0], "in_state_locs": [2], "remain_locs": [1], "num_outputs": 2, "num_out_data": 1}
    call = op("_foreach", "loop", 0, 1, 2, **{"subgraphs": [BODY], "num_args": 4} | settings | changes)
    return symbol(var("steps", (5, 2, 3)), var("state", (7,)), var("w"), call)


def bound(text):
    return {
        (binding.placeholder.label, binding.argument.node.label, binding.feedback is not None)
        for binding in all_bindings(analyse(text))
    }


def test_foreach_binds_by_position_and_learns_its_weights():
    assert bound(foreach()) == {("p", "steps", False), ("r", "state", True), ("q", "w", False)}
    found = shapes(foreach())
    assert (said(foreach()), found["loop"], found["loop:1"], found["w"]) == ([], (5, 2, 4), (7,), (4, 3))


def test_while_loop_stacks_to_its_limit():
    locations = {"cond_input_locs": [0], "func_input_locs": [2, 1, 0], "func_var_locs": [2]}
    counts = {"num_args": 5, "num_outputs": 2, "num_out_data": 1, "max_iterations": 6}
    call = op("_while_loop", "loop", 0, 1, 2, subgraphs=[COPY, BODY], **locations, **counts)
    text = symbol(var("i", (1,)), var("w"), var("x", (2, 3)), call)
    assert bound(text) == {("c", "i", True), ("p", "x", False), ("q", "w", False), ("r", "i", True)}
    assert (said(text), shapes(text)["loop"]) == ([], (6, 2, 4))


def test_cond_inside_foreach():
    locations = {"cond_input_locs": [0], "then_input_locs": [0], "else_input_locs": [0]}
    body = graph(var("row"), op("_cond", "pick", 0, subgraphs=[COPY] * 3, num_args=4, num_outputs=1, **locations))
    settings = {"in_data_locs": [0], "in_state_locs": [], "remain_locs": [], "num_outputs": 1, "num_out_data": 1}
    text = symbol(var("x", (5, 1)), op("_foreach", "loop", 0, subgraphs=[body], num_args=2, **settings))
    assert bound(text) == {("row", "x", False), ("c", "row", False)}
    assert (said(text), shapes(text)["loop"]) == ([], (5, 1))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"remain_locs": [2]}, "must list each of the body's 3 variables once"),
        ({"num_outputs": 3}, "must have 3 heads, but has 2"),
        ({"subgraphs": []}, "takes 1 subgraph (body), but has 0"),
    ],
)
def test_faults_in_the_call(changes, words):
    ((_, message),) = said(foreach(**changes))
    assert words in message
