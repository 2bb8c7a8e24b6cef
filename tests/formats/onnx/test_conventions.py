import subprocess
import sys

import pytest

from tests.formats.onnx.runtime import function, model
from tests.support import analyse


def bound(text):
    """For the last node's block: each placeholder's argument and feedback, and each result's outer name."""
    analysis = analyse(text)
    call = analysis.model.main.nodes[-1]
    block, conventions = analysis.index.blocks(call)[0], analysis.conventions
    links = {
        node.outputs[0]: (None if index is None else call.inputs[index], feedback and feedback.inputs[0])
        for node, index, feedback in conventions.links(call, block)
    }
    return links, {end.inputs[0]: call.outputs[port] for end, port in conventions.result_links(call, block)}


def test_loop_links():
    text = model("y, all = Loop (n, c, x) <body = b (i, go, h) => (more, next, each) {}>")
    links = {"i": (None, None), "go": ("c", "more"), "h": ("x", "next")}
    assert bound(text) == (links, {"next": "y", "each": "all"})


@pytest.mark.parametrize(("opset", "lengths"), [(8, "lengths, "), (9, "")])
def test_scan_links(opset, lengths):
    body = f"y, all = Scan ({lengths}x, xs) <num_scan_inputs = 1, body = b (h, step) => (next, each) {{}}>"
    links = {"h": ("x", "next"), "step": ("xs", None)}
    assert bound(model(body, imports=f'"" : {opset}')) == (links, {"next": "y", "each": "all"})


def test_an_omitted_argument_binds_nothing():
    text = model("y = local.F (, x)", after=function(signature="F (a, c, d) => (b)"))
    assert bound(text) == ({"a": (None, None), "c": ("x", None), "d": (None, None)}, {"b": "y"})


def test_overloads_are_told_apart():
    overload = function().replace("<domain", '<overload: "wide", domain')
    analysis = analyse(model("y = local.F:wide (x)", after=function() + overload))
    assert analysis.conventions.callees(analysis.model.main.nodes[0].operation) == [analysis.model.functions[1]]


def test_the_header_is_judged_without_importing_onnx():
    script = f"""
import sys
from opgraph.formats.onnx import FORMAT
model = FORMAT.read_text({model("y = Relu (x)")!r}, "text", None)
print(list(FORMAT.semantics(model).validation.model_problems()), "onnx" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[] False"
