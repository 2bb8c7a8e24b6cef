"""Completion of whole constructs, header keys and element types. What a template writes must run."""

import numpy as np
import onnx
import onnxruntime
import pytest

from opgraph.ide.completion import completion_at, skeleton_for
from tests.edits.workbench import codes
from tests.ide.test_completion import candidates
from tests.support import analyse, onnx_text

GRAPH = "g (float[2] x, bool condition, int64 turns, float[3, 2] rows) => (float[2] y) {\n  y = %s\n}\n"
FEED = {"x": np.float32([1, 2]), "condition": np.array(False), "turns": np.array(3), "rows": np.ones((3, 2), "float32")}


def run(text, feed):
    assert not set(codes(text)) - {"unused-value", "unused-input"}
    session = onnxruntime.InferenceSession(onnx.parser.parse_model(text).SerializeToString())
    return session.run(None, feed)[0].tolist()


@pytest.mark.parametrize("typed", ["", "\n", "mo", "\ufeff"])
def test_an_empty_file_is_offered_a_model(typed):
    [model] = skeleton_for(typed, len(typed), ".ONNXTXT").candidates
    assert run(model.text, {"x": np.float32([[1, -1, 2, -2]])}) == [[1, 0, 2, 0]]


def test_other_files_are_not():
    assert skeleton_for("", 0, ".txt") is None
    assert skeleton_for("two words", 0, ".onnxtxt") is None


@pytest.mark.parametrize(
    ("label", "feed", "expected"),
    [
        ("If with branches", {}, [-1, -2]),
        ("Loop with a body", {"condition": np.array(True)}, [-1, -2]),
        ("Scan with a body", {}, [4, 5]),
    ],
)
def test_a_node_comes_with_its_bodies(label, feed, expected):
    assert run(onnx_text(GRAPH % candidates(GRAPH % "$0")[label].text), FEED | feed) == expected
    assert label not in candidates(GRAPH % "«Lo$0» (x)")


@pytest.mark.parametrize(("typed", "label"), [("", "body"), ("body = ", "a body")])
def test_a_graph_attribute_comes_with_its_body(typed, label):
    node = f"Loop (turns, condition, x) <{typed}%s>"
    assert run(onnx_text(GRAPH % node % candidates(GRAPH % node % "$0")[label].text), FEED) == [1, 2]


def test_a_function_is_offered_after_the_graph():
    graph = GRAPH % "local.Block (x)"
    assert run(onnx_text(graph + candidates(graph + "$0")["function"].text), FEED) == [1, 2]


def test_header_keys_that_are_not_there_yet():
    text = "<ir_version: 9, op>\n" + GRAPH % "Neg (x)"
    found = {each.label: each for each in completion_at(analyse(text), text.index(">")).candidates}
    assert found["opset_import"].snippet == 'opset_import: ["" : ${1:19}]'
    assert not {"ir_version", "overload"} & found.keys()
    assert set(candidates(GRAPH % "Neg (x)" + '<domain: "a", $0')) == {"opset_import", "doc_string", "overload"}


@pytest.mark.parametrize(
    "text",
    [
        "g (float[2] x, «fl$0») => (float[2] y) { y = Neg (x) }",
        "g (float[2] x) => ($0) { y = Neg (x) }",
        "g (float[2] x) => (float[2] y) <float w = {1}, $0> { y = Neg (x) }",
        "g (seq($0) x) => (float[2] y) { y = Neg (x) }",
        GRAPH % "Constant <value = «fl$0»> ()",
        GRAPH % "Loop (turns, condition, x) <body = turn (int64 i, $0) => (b) { b = Neg (x) }>",
    ],
)
def test_element_types(text):
    assert {"float", "bfloat16", "int64"} < candidates(text).keys()


@pytest.mark.parametrize("signature", ["float[2, $0] x", "float[2] x$0", "float[2] x, # $0\n float z"])
def test_no_types_where_none_can_stand(signature):
    assert candidates(f"g ({signature}) => (float[2] y) {{ y = Neg (x) }}") is None


def test_a_header_key_that_has_a_value_gets_no_second_one():
    text = "<ir_ver: 9>\n" + GRAPH % "Neg (x)"
    found = {each.label: each.text for each in completion_at(analyse(text), text.index(":")).candidates}
    assert found["ir_version"] == "ir_version"


@pytest.mark.parametrize(
    "node",
    ["If (condition) <then_branch = yes () => (a) { a = Neg (x) } $0>", "Constant <value = float[2] {1, 2}$0> ()"],
)
def test_nothing_is_offered_after_a_whole_value(node):
    assert candidates(GRAPH % node) is None
