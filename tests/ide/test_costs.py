"""Costs in code lenses and in a node's hover."""

from opgraph.ide.lenses import lenses
from tests.ide.marked import mark
from tests.ide.test_hover import hover
from tests.support import analyse, onnx_text

MODEL = """
g (float[n, 2] x, float[3, 2] z) => (a, b, c) <float[2, 2] w = {1, 2, 3, 4}> {
  a = local.Project (x, w)
  b = local.Project (z, w)
  c = Gemm (x, w)
}
<domain: "local", opset_import: ["" : 20]>
Project (p, q) => (r) {
  r = MatMul (p, q)
}
"""


def titles(text):
    return [(text[slice(*lens.span)], lens.title) for lens in lenses(analyse(text))]


def test_the_graph_and_each_function_have_a_lens():
    assert titles(onnx_text(MODEL)) == [
        ("g", "3 nodes · 4 parameters · 12 + 8 * n multiply-adds"),
        ("Project", "1 node · 2 calls · 4 * n multiply-adds in the first call"),
    ]


def test_a_lens_does_not_pass_off_a_part_as_the_whole():
    assert titles(onnx_text(MODEL.replace("Gemm", "local.Mystery")))[0][1].endswith("at least 12 + 4 * n multiply-adds")


def test_a_lens_gives_an_example_in_place_of_a_long_expression():
    ((_, title), _) = titles(onnx_text(MODEL.replace("[n,", f"[{'n' * 100},")))
    assert title.endswith(f"20 multiply-adds at {'n' * 100} = 1")


def test_the_hover_of_a_node():
    assert "- Multiply-adds: 4 * n\n- Reads 4 parameters" in hover(mark(MODEL, "Ge$0mm"))
    assert "- Multiply-adds: 12\n" in hover(mark(MODEL, "local.Pro$0ject (z"))
    assert "- Multiply-adds: 4 * n, in the first call" in hover(mark(MODEL, "Mat$0Mul"))
