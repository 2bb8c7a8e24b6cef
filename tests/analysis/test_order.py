from opgraph.analysis.order import compute_order
from tests.support import analyse, onnx_text


def orders(*lines):
    analysis = analyse(onnx_text("net (bool c, float[2] x) => (float[2] y) {\n" + "\n".join(lines) + "\n}"))
    return {node.outputs[0]: compute_order(analysis, node) for graph in analysis.model.graphs() for node in graph.nodes}


def test_the_longest_chain_counts_whatever_the_order_of_the_text():
    found = orders("y = Sum (x, b, k)", "b = Neg (a)", "a = Relu (x)", "k = Constant <value_float = 1.0> ()")
    assert found == {"k": 0, "a": 1, "b": 2, "y": 3}


def test_what_a_body_captures_is_a_source_within_it_and_an_input_of_its_node():
    branches = "then_branch = p () => (float[2] t) { t = Abs (b) }, else_branch = q () => (float[2] e) { e = Neg (x) }"
    assert orders("a = Relu (x)", "b = Neg (a)", f"y = If (c) <{branches}>") == {"a": 1, "b": 2, "y": 3, "t": 1, "e": 1}


def test_on_and_after_a_fault_it_is_unknown():
    found = orders("a = Relu (x)", "p = Add (a, q)", "q = Neg (p)", "u = Neg (gone)", "v = Neg (u)", "y = Neg (q)")
    assert found == {"a": 1, "p": None, "q": None, "u": None, "v": None, "y": None}
