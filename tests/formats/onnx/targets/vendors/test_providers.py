import pytest

from opgraph.graph.operations import Operation
from opgraph.workspace.targets import resolve
from tests.formats.onnx.targets.vendors.checking import analysed, said

CUDA, WEBGPU = "onnxruntime-cuda@1.29", "onnxruntime-webgpu@1.31"
CUT = """g (float[2,2] x) => (y) {
  a = Relu (x)
  b = Hardmax (a)
  c = Relu (b)
  y = Hardmax (c)
}"""


@pytest.mark.parametrize("target", [CUDA, WEBGPU])
def test_one_mark_stands_for_every_node_that_falls_back(target):
    ((severity, line, message),) = said(target, CUT)
    assert (severity, line) == ("information", 4)
    assert "no kernel for Hardmax, so it runs on the CPU. Likewise in 1 more place." in message
    analysis = analysed(target, CUT)
    on_cpu = [node.outputs for node in analysis.model.main.nodes if analysis.main_frame.result(node).verdicts]
    assert on_cpu == [("b",), ("y",)]


def test_a_type_without_a_kernel():
    graph = "g (int32[2,2] x) => (y) { y = MatMul (x, x) }"
    assert "no int32 kernel for MatMul" in said(CUDA, graph)[0][2]
    assert said(CUDA, graph.replace("int32", "float16")) == []


def test_a_version_without_a_kernel():
    graph = "g (float[2] x) => (y) { y = Sin (x) }"
    assert "Sin from opset 22" in said(WEBGPU, graph, opset=22)[0][2]
    assert said(WEBGPU, graph, opset=21) == []


@pytest.mark.parametrize(
    "graph",
    [
        "g (float[2,2] x) => (y) <float[2,2] w = {1, 2, 3, 4}> { h = Hardmax (w)  y = Add (x, h) }",
        "g (float[N,2] x) => (y) { s = Shape (x)  y = Max (s, s) }",
        "g (float[2] x) => (y) { a = Identity (x)  y = Relu (a) }",
    ],
)
def test_what_is_folded_or_removed_or_only_a_shape_cuts_nothing(graph):
    assert said(WEBGPU, graph) == []


def test_a_node_that_the_cpu_lacks_too_is_no_mere_fallback():
    ((severity, _, message),) = said(CUDA, 'g (uint16[2,2] x) => (y) { y = Einsum <equation = "ij->ji"> (x) }')
    assert severity == "warning"
    assert "the provider lists no kernel" in message


def test_the_hover_has_the_kernels_of_the_provider():
    assert resolve(CUDA).support(Operation("Hardmax")) == []
    assert resolve(WEBGPU).support(Operation("Sin")) == [("opsets 7 to 21", "")]
