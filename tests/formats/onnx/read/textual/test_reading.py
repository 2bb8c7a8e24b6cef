import math

import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opgraph import limits
from opgraph.diagnostics.problems import Severity
from opgraph.formats.onnx.read.messages.reader import read_binary
from opgraph.formats.onnx.read.textual.reader import read_textual
from opgraph.graph.model import Kind, Storage
from tests.formats.onnx.read.textual.samples import RICH, meaning, problems
from tests.support import onnx_text


def as_onnx_reads(text):
    return read_binary(onnx.parser.parse_model(text).SerializeToString(), None)


def weight(declaration):
    model = read_textual(onnx_text(f"g () => () <{declaration}> {{}}"))
    return model.main.statements[0]


def test_the_whole_grammar_reads_as_onnx_reads_it():
    model = read_textual(RICH)
    assert problems(model) == []
    assert meaning(model) == meaning(as_onnx_reads(RICH))
    assert model.properties == {"ir_version": "10", "producer_name": "tests"}


NAMES = st.sampled_from(["a", "_b1", '"/x/y"', '"a, b"', '"q\\"r"', '"é😀"', '"#"', '"a//b"', '"two\nlines"', '"(>"'])
GAPS = st.sampled_from(["", " ", "\t", "\r\n", " # note (\n"])
VALUES = ["1", "-2.5e-3", "INF", '"s>"', "[1, 2]", "[1.0, 2]", '["a", ""]', "int64[2] {1, -1}", "float t = {0.1}"]
VALUES += ["seq(float[N])", "b () => (o) { o = Neg (a) }", 'float[2] = ["location": "w"]']


@st.composite
def nodes(draw):
    values = draw(st.lists(st.sampled_from(VALUES), max_size=2))
    attributes = ["<", ", ".join(f"k{i} = {value}" for i, value in enumerate(values)), ">"] if values else []
    outputs = ("," + draw(GAPS)).join(draw(st.lists(NAMES, max_size=2)))
    inputs = ["(", ("," + draw(GAPS)).join(draw(st.lists(NAMES | st.just(""), max_size=3))), ")"]
    label = ["[", draw(NAMES), "]"] if draw(st.booleans()) else []
    operator = draw(st.sampled_from(["Relu", "ai.onnx.Relu", "com.acme.Op", "local.F:fast"]))
    rest = attributes + inputs if draw(st.booleans()) else inputs + attributes
    return draw(GAPS).join([*label, outputs, "=", operator, *rest])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(nodes(), min_size=1, max_size=3))
def test_any_valid_nodes_read_as_onnx_reads_them(statements):
    # Repeated, since an operation that was seen before takes the fast path.
    text = onnx_text("g () => () {\n") + "\n".join(statements * 2) + "\n}"
    model = read_textual(text)
    # onnx parses a node with neither inputs nor outputs, but its checker refuses one.
    assert [problem for problem, _ in problems(model) if "neither inputs nor outputs" not in problem.message] == []
    assert meaning(model) == meaning(as_onnx_reads(text))
    read = model.main.nodes
    for first, again in zip(read, read[len(statements) :], strict=False):
        assert (first.length, model.layout(first)) == (again.length, model.layout(again))


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + RICH,
        RICH.replace("\n", "\r\n"),
        RICH.replace("  ", "\t"),
        "// RUN: a tool\n" + RICH.replace("#", "//"),
    ],
)
def test_files_as_people_save_them(saved):
    model = read_textual(saved)
    assert (problems(model), meaning(model)) == ([], meaning(read_textual(RICH)))


def test_parts_have_their_places():
    model = read_textual(RICH)
    relu, softmax = model.main.nodes[1:3]

    def at(node, span):
        return RICH[slice(*span.moved(node.start))]

    layout = model.layout(relu)
    places = [layout.label, *layout.outputs, layout.operator, *layout.inputs]
    assert [at(relu, span) for span in places] == ['"/block/Relu"', '"/block/out"', "Relu", "flat"]
    assert at(softmax, model.layout(softmax).attributes["axis"]) == "axis: int = -1"
    assert RICH[slice(*model.functions[0].landmark("opset_import"))] == '["" : 21]'


def test_an_input_with_a_default_is_also_a_weight():
    scale = [node for node in read_textual(RICH).main.statements if node.outputs == ("scale",)]
    assert [(node.kind, node.declared[0].values) for node in scale] == [(Kind.INPUT, None), (Kind.WEIGHT, (1.5, -2))]
    assert scale[0].start == scale[1].start


@pytest.mark.parametrize(
    ("declaration", "values"),
    [
        ("float16[2] w = {15360, 49152}", (1.0, -2.0)),
        ("bfloat16 w = {16256}", (1.0,)),
        ("bool[2] w = {0, 1}", (0, 1)),
        ("double[2] w = {0.1, -Infinity}", (0.1, -math.inf)),
        ("int4[3] w = {33, 3}", None),
        ("complex64[1] w = {1, 2}", None),
        ("float[8,8] w = ...", None),
        (f"float[5000] w = {{{', '.join(['1e-3', 'nan'] * 2500)} # last\n}}", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_tensor_values(declaration, values):
    node = weight(declaration)
    assert (node.problems, node.declared[0].values) == ((), values)


@pytest.mark.parametrize("given", [2, limits.TRACKED_ELEMENTS + 1, 1000])
def test_a_wrong_count_of_elements_is_an_error_if_used(given):
    (problem,) = weight(f"int64[3] w = {{{', '.join('1' * given)}}}").problems
    assert (problem.only_if_used, problem.message) == (
        True,
        f"int64[3] needs 3 values, but {given:,} are given.",
    )


def test_external_data():
    assert weight('float[4] w = ["location": "w.bin", "offset": "8"]').storage == (Storage("w.bin", 8, None),)
    assert weight('float[4] w = ["offset": "8"]').problems[0].code == "invalid-field"


def test_a_bare_graph_is_read_with_a_warning():
    model = read_textual("g (float x) => (float y) { y = Relu (x) }")
    assert [problem.severity for problem in model.problems] == [Severity.WARNING]
    assert model.main.nodes[0].outputs == ("y",)


@pytest.mark.parametrize(
    "graph",
    [
        f"g ({'seq(' * 2000}float{')' * 2000} x) => () {{}}",
        f"g () => () {{\n{'y = If (c) <b = g () => () {' * 2000}{'}>' * 2000}\n}}",
    ],
    ids=["types", "bodies"],
)
def test_deep_nesting_is_refused(graph):
    assert [problem.code for problem, _ in problems(read_textual(onnx_text(graph)))] == ["too-large"]


def test_too_many_nodes(monkeypatch):
    monkeypatch.setattr(limits, "NODES", 10)
    model = read_textual(onnx_text("g () => () {" + "y = Relu (x)\n" * 11 + "}"))
    assert [problem.code for problem in model.problems] == ["too-large"]


@pytest.mark.parametrize(("keyword", "number"), [("float", "1e39"), ("double", "1e999"), ("int32", "2147483648")])
def test_a_number_out_of_range_among_others_is_marked(keyword, number):
    (problem,) = weight(f"{keyword}[3] w = {{1, {number}, 2}}").problems
    assert (problem.code, number in problem.message) == ("syntax", True)


@pytest.mark.parametrize(
    "call", ["Elu <alpha = 1.0> (x) <alpha = 2.0>", "If <then_branch = g => (x)", "Elu <alpha> (x)", "Elu <> (x)"]
)
def test_a_fault_in_an_operation_is_marked_on_each_node_that_repeats_it(call):
    model = read_textual(
        f"<ir_version: 10> net (float x) => (float y) {{\n  a = {call}\n  b = {call}\n  y = Neg (x)\n}}"
    )
    assert [node.broken for node in model.main.nodes] == [True, True, False]
