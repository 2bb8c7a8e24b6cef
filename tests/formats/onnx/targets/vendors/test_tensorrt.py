import pytest

from tests.formats.onnx.targets.vendors.checking import BRANCHES, said

TARGET = "tensorrt@10.15"
QUANTISED = "g (float[2] x) => (int8[2] y) <float s = {0.1}, int8 z = {3}> { y = QuantizeLinear (x, s, z) }"
POOL = "g (float[1,1,4,4] x) => (y) { y = MaxPool <kernel_shape = [2, 2], dilations = [2, 2]> (x) }"
TOP = "g (float[N] x) => (y, i) <int64[1] k = {3840}> { y, i = TopK (x, k) }"
SUM = """g (float[2,3] x, int64[1] given) => (y) <int64[1] stored = {-1}> {
  a = Neg (given)
  y = ReduceSum (x, a)
}"""


@pytest.mark.parametrize(
    ("graph", "words", "sound"),
    [
        ("g (float[2,2] x) => (y) { y = Det (x) }", "has no operator 'Det'", ("Det", "Relu")),
        ("g (int16[2] x) => (y) { y = Abs (x) }", "does not take Abs on int16", ("int16", "int32")),
        ("g (double[2] x) => (y) { a = Abs (x)  y = Exp (a) }", "computes float64 as float32", ("double", "float")),
        (QUANTISED, "when 'z' is not all 0", ("{3}", "{0}")),
        (POOL, "when 'dilations' is", ("dilations = [2, 2]", "dilations = [1, 1]")),
        (SUM, "when 'a' is computed at run time", ("Neg (given)", "Neg (stored)")),
        (TOP, "only if 'k' is less than 3840", ("3840", "3839")),
        (BRANCHES, "branches give different ranks", ("Squeeze", "Relu")),
        ("g (float[2] x) => (y) { y = local.Warp (x) }", "has no operator 'local.Warp'", ("Warp", "Gelu")),
    ],
)
def test_a_finding_is_one_warning_that_names_its_source(graph, words, sound):
    ((severity, _, message),) = said(TARGET, graph)
    assert severity == "warning"
    assert words in message
    assert "onnx-tensorrt's table of operators, tensorrt 10.15" in message
    assert said(TARGET, graph.replace(*sound)) == []


def test_opsets():
    graph = "g (float[2] x) => (y) { y = Relu (x) }"
    assert said(TARGET, graph, opset=24) == []
    ((_, line, message),) = said(TARGET, graph, opset=25)
    assert line == 1
    assert message.endswith("takes opsets 9 to 24; this is 25. Try `opgraph rewrite --target tensorrt@10.15`.")
