"""Checks a graph for one target."""

from opgraph.inference.overrides import Overrides
from opgraph.text.document import TextDocument
from tests.support import analyse, findings, onnx_text

BRANCHES = """g (float[2,1] x, bool c) => (float[] y) {
  y = If (c) <then_branch = a () => (r) { r = Squeeze (x) }, else_branch = b () => (s) { s = Identity (x) }>
}"""


def analysed(target, graph, opset=20):
    return analyse(onnx_text(graph).replace('"" : 20', f'"" : {opset}'), Overrides(targets=(target,)))


def said(target, graph, opset=20):
    """Gives the severity, the line and the message of each mark that the target causes."""
    analysis = analysed(target, graph, opset)
    document = TextDocument(analysis.model.text)
    return [
        (finding.severity.value, document.line_of(finding.span.start) + 1, finding.message)
        for finding in findings(analysis)
        if "target" in finding.code or finding.code == "internal-error"
    ]
