"""OpenVINO and OpenCV. Each fault here was seen in the real runtime, and each twin runs there."""

import pytest

from tests.formats.onnx.targets.vendors.checking import BRANCHES, analysed, said
from tests.support import findings

OPENVINO, OPENCV = "openvino@2026.5", "opencv@5.1"
PAD = 'g (float[2,4] x) => (float[2,6] y) <int64[4] p = {0, 1, 0, 1}> { y = Pad <mode = "wrap"> (x, p) }'
CONV = "g (double[1,1,2,2] x) => (double[1,1,2,2] y) <double[1,1,1,1] w = {1}> { y = Conv (x, w) }"
LIVE_CONV = "g (double[1,1,2,2] x, double[1,1,1,1] w) => (double[1,1,2,2] y) { y = Conv (x, w) }"
HASH = "g (int64[N] x) => (int64[N] y)\n<int64 k = {5000000029}>\n{ y = Mul (x, k) }"
DEAD = "g (float[2] x) => (float[2] y) { y = Relu (x)  z = local.Plugin (x) }"
IN_BRANCH = """g (float[2] x, float[N,1] d, bool live) => (y) <bool never = {0}> {
  z = If (live) <then_branch = a () => (float[2] r) { r = Squeeze (d) }, else_branch = b () => (s) { s = Neg (x) }>
  y = Relu (z)
}"""
CHOICE = "g (int64[N] x, bool c) => (y) <int64 k = {5000000029}> { y = Where (c, k, x) }"
CALLS = """g (float[2] x) => (float[2] y) { a = local.F (x)  y = local.G (a) }
<domain: "local", opset_import: ["" : 20]> F (a) => (b) { b = Relu (a) }
<domain: "local", opset_import: ["" : 20]> G (a) => (b) { b = Neg (a) }"""
NO_RANK = "g (float[] x) => (float[] y) { y = Relu (x) }"
SEQUENCE = "g (float[2] x) => (seq(float[2]) y) { y = SequenceConstruct (x, x) }"


@pytest.mark.parametrize(
    ("target", "graph", "severity", "words"),
    [
        (OPENVINO, PAD, "error", """refuses Pad when 'mode' is "wrap". It works when 'mode' is "constant", "edge\""""),
        (OPENVINO, HASH, "warning", "'k' holds 5000000029"),
        (OPENVINO, BRANCHES, "error", "give different ranks"),
        (OPENVINO, CALLS, "error", "Try `opgraph rewrite --target openvino@2026.5`. Likewise in 1 more place."),
        (OPENVINO, NO_RANK, "error", "needs the rank of each input"),
        (OPENVINO, SEQUENCE, "error", "takes no sequence"),
        (OPENVINO, CHOICE, "warning", "Where can give wrong results"),
        (OPENVINO, IN_BRANCH, "error", "refuses Squeeze"),
        (OPENVINO, IN_BRANCH.replace("(live)", "(never)").replace("Squeeze", "local.F"), "error", "has no operator"),
        (OPENCV, SEQUENCE, "error", "has no operator 'SequenceConstruct'"),
        (OPENCV, CALLS, "error", "cannot call the model's own functions"),
        (OPENCV, DEAD, "error", "has no operator 'local.Plugin'"),
        (OPENCV, LIVE_CONV, "information", "at the first run, on Conv when 'x' is float64"),
    ],
)
def test_a_fault_gets_one_mark(target, graph, severity, words):
    ((found, _, message),) = said(target, graph)
    assert found == severity
    assert words in message


@pytest.mark.parametrize(
    ("target", "graph"),
    [
        (OPENVINO, PAD.replace("wrap", "edge")),
        (OPENVINO, CONV),
        (OPENVINO, DEAD),
        (OPENVINO, HASH.replace("5000000029", "2147483647")),
        (OPENVINO, HASH.replace("Mul", "Min")),
        (OPENVINO, BRANCHES.replace("Squeeze", "Relu")),
        (OPENVINO, CHOICE.replace("5000000029", str(2**63 - 1))),
        (OPENVINO, IN_BRANCH.replace("(live)", "(never)")),
        (OPENVINO, IN_BRANCH.replace("Relu (z)", "Relu (x)")),
        (OPENVINO, "g (float[2] x, seq(float[2]) unused) => (y) { y = Relu (x) }"),
        (OPENCV, PAD),
        (OPENCV, HASH),
        (OPENCV, NO_RANK),
        (OPENCV, CONV.replace("double", "float")),
        (OPENCV, DEAD.replace("Plugin", "Softmax")),
    ],
)
def test_what_runs_is_silent(target, graph):
    assert said(target, graph) == []


def test_a_stored_operand_is_told_from_a_live_one_and_gets_one_mark():
    ((severity, _, message),) = said(OPENCV, CONV)
    assert severity == "error"
    assert "'w' is constant" in message


def test_axes_are_not_omitted_where_the_opset_takes_them_in_another_way():
    graph = "g (float[N,1] x) => (y) <int64[1] a = {1}> { y = Squeeze (x) }"
    assert len(said(OPENVINO, graph, opset=11)) == len(said(OPENVINO, graph, opset=13)) == 1
    assert said(OPENVINO, graph.replace("(x)", "<axes = [1]> (x)"), opset=11) == []
    assert said(OPENVINO, graph.replace("(x)", "(x, a)"), opset=13) == []


@pytest.mark.parametrize(
    ("target", "nodes", "severity"),
    [
        (OPENVINO, "y = Relu (a)  a = Neg (x)", "hint"),
        (OPENCV, "y = Relu (a)  a = Neg (x)", "warning"),
        (OPENCV, "y = SimplifiedLayerNormalization (x, x)", "hint"),
    ],
)
def test_a_warning_that_the_runtime_puts_up_with_is_a_hint(target, nodes, severity):
    (finding,) = findings(analysed(target, f"g (float[2] x) => (float[2] y) {{ {nodes} }}"))
    assert finding.severity.value == severity


def test_the_constant_that_is_too_wide_is_linked():
    analysis = analysed(OPENVINO, HASH)
    (finding,) = findings(analysis)
    ((_, span),) = finding.related
    assert span.start == analysis.model.text.index("k =")
