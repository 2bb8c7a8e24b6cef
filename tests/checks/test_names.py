import onnx
import pytest
from google.protobuf import text_format

from opgraph.checks.report import report
from opgraph.diagnostics.problems import Severity
from tests.support import analyse, findings, marks, onnx_text


def net(*lines, signature="(bool c, float[N, 4] x) => (float[N, 4] y)", weights="", functions=""):
    """The first node is on line 3."""
    return analyse(onnx_text(f"net {signature} {weights} {{\n" + "\n".join(lines) + "\n}\n" + functions))


def branches(then, otherwise="e = Identity (x)"):
    """Two lines: the If with its first branch, and its second branch."""
    return (
        f"y = If (c) <then_branch = yes () => (float[N, 4] t) {{ {then} }},\n"
        f"else_branch = no () => (float[N, 4] e) {{ {otherwise} }}>"
    )


def function(name, *lines):
    return f'<domain: "local", opset_import: ["" : 20, "local" : 1]> {name} (a) => (b) {{ {" ".join(lines)} }}\n'


def loud(analysis):
    return [found for found in findings(analysis) if found.severity in (Severity.ERROR, Severity.WARNING)]


def marked(analysis, span):
    return analysis.model.text[span.start : span.end]


def test_an_undefined_name_is_marked_once_with_the_nearest_name():
    analysis = net("hidden = Relu (x)", "a = Neg (hiden)", "y = Add (a, hiden)")
    (finding,) = findings(analysis)
    assert finding.message == "'hiden' is not defined, but is used 2 times. Did you mean 'hidden'?"
    assert [marked(analysis, link.span) for link in (finding, *finding.related)] == ["hiden", "hiden", "hidden"]


def test_of_equally_near_names_the_one_without_a_reader_is_suggested():
    analysis = net("h1 = Relu (x)", "h2 = Relu (x)", "y = Add (h2, h3)")
    assert findings(analysis)[0].suggestion == "h1"


def test_an_output_that_nothing_computes():
    assert findings(net("z = Relu (x)"))[0].message.startswith("Nothing computes the output")


def test_a_name_in_a_body_is_not_visible_outside():
    (finding,) = findings(net(branches("t = Relu (x)"), "z = Neg (t)"))
    assert finding.message == "'t' is not defined. The one in 'yes' is not visible from here."


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([branches("t = Relu (late)"), "late = Neg (x)"], [("out-of-order", 3)]),
        ([branches("t = Relu (late)"), "late = Neg (y)"], [("cycle", 3)]),
        ([branches("t = Relu (y)")], [("cycle", 3)]),
        ([branches("t = Relu (x)", "e = Neg (never)")], [("undefined-name", 4)]),
        ([branches("t = Relu (u) u = Neg (x)")], [("out-of-order", 3)]),
        ([branches("x = Relu (x) t = Neg (x)")], [("shadowed-name", 3)]),
        ([branches("late = Relu (x) t = Neg (late)"), "late = Neg (x)"], []),
        (["y = Relu (y)"], [("cycle", 3)]),
    ],
)
def test_order_faults_are_told_apart_across_scopes(lines, expected):
    assert marks(net(*lines), loud=True) == expected


def test_a_cycle_shows_its_path_in_the_direction_of_the_data():
    (finding,) = loud(net("a = Add (x, d)", "b = Relu (a)", "d = Neg (b)", "y = Neg (d)"))
    assert finding.message == "'d' depends on itself: 'd' -> 'a' -> 'b' -> 'd'."


def test_separate_faults_are_all_reported_at_once():
    analysis = net("a = Relu (b)", "b = Relu (a)", "p = Neg (q)", "q = Neg (x)", "q = Abs (x)", "y = Sum (a, p, gone)")
    assert marks(analysis) == [("cycle", 3), ("out-of-order", 5), ("duplicate-name", 7), ("undefined-name", 8)]


def test_a_shuffled_graph_gets_one_mark_and_keeps_its_shapes():
    lines = [f"v{i + 1} = Relu (v{i})" for i in range(30)]
    analysis = net("y = Neg (v30)", *reversed(lines), "v0 = Abs (x)")
    assert marks(analysis, loud=True) == [("out-of-order", 3)]
    assert str(analysis.type_of(analysis.find_value("y"))) == "float32[N, 4]"


def test_every_duplicate_is_marked():
    analysis = net("h = Relu (x)", "h = Neg (x)", "h = Abs (x)", "x = Abs (h)", "y, y = Split <num_outputs = 2> (h)")
    assert marks(analysis) == [("duplicate-name", line) for line in (4, 5, 6, 7)]


def test_an_input_may_have_a_default():
    signature = "(float[2] x, float[2] w) => (float[2] y)"
    text = net("y = Add (x, w)", signature=signature, weights="<float[2] w = {1.0, 2.0}>")
    assert marks(text) == [("weight-as-input", 2)]


def test_two_functions_with_one_name():
    twice = function("F", "b = Relu (a)") + function("F", "b = Neg (a)")
    assert marks(net("y = local.F (x)", functions=twice), loud=True) == [("duplicate-name", 6)]


def test_recursion_shows_the_calls():
    both = function("F", "b = local.G (a)") + function("G", "b = local.F (a)")
    (finding,) = loud(net("y = local.F (x)", functions=both))
    assert finding.message == "'local.F' calls itself: 'local.F' -> 'local.G' -> 'local.F'."


@pytest.mark.parametrize(("node", "severity"), [("local.F (x)", Severity.ERROR), ("Relu (x)", Severity.WARNING)])
def test_a_fault_in_a_function_is_an_error_only_if_it_is_called(node, severity):
    (finding,) = loud(net(f"y = {node}", functions=function("F", "b = Add (a, gone)")))
    assert (finding.code, finding.severity) == ("undefined-name", severity)


def test_a_dead_chain_is_faded_whole_and_a_shared_producer_is_not():
    analysis = net("h = Relu (x)", "d1 = Neg (h)", "d2 = Add (d1, d1)", "y = Abs (h)")
    assert marks(analysis) == [("unused-value", 2), ("unused-node", 4), ("unused-node", 5)]


def test_a_half_typed_line_costs_one_mark():
    assert marks(net("h = Add (x, ", "y = Neg (h)")) == [("syntax", 3)]


def test_a_comment_silences_one_line():
    assert marks(net("y = Neg (h)  # opgraph: ignore[cycle, out-of-order]", "h = Relu (x)"), loud=True) == []
    assert marks(net("# opgraph: ignore[out-of-order]", "y = Neg (h)", "h = Relu (x)"), loud=True) == []
    analysis = net(
        "a = Abs (x) # opgraph: ignore[out-of-order]", "y = Add (a, h) # opgraph: ignore[cycle]", "h = Neg (x)"
    )
    assert marks(analysis, loud=True) == [("out-of-order", 4)]


def test_past_the_limit_the_gravest_are_kept():
    analysis = net("y = Neg (h)", "h = Relu (x)", *(f"z{i} = Relu (gone{i})" for i in range(5)))
    kept, left_out = report(analysis, limit=3)
    assert ([finding.code for finding in kept], left_out) == (["undefined-name"] * 3, 3)


def test_hostile_names_stay_text():
    (finding,) = findings(net('y = Relu ("\x1b[31mred")'))
    assert finding.message == r"'\x1b[31mred' is not defined."


def test_a_node_that_redefines_an_input_is_the_repeat_wherever_the_input_stands():
    model = onnx.parser.parse_model(onnx_text("net (float[2] x) => (float[2] y) { x = Relu (x) y = Neg (x) }"))
    analysis = analyse(text_format.MessageToString(model))
    (finding,) = findings(analysis)
    assert (finding.message, finding.node.operation.name) == ("'x' is already defined, as an input.", "Relu")


def test_a_model_without_its_weights_gets_one_mark():
    layers = [f'h{i + 1} = MatMul (h{i}, "layer{i}.weight")' for i in range(12)]
    (finding,) = findings(net("h0 = Relu (x)", *layers, "y = Relu (h12)"))
    assert finding.message.endswith(
        "Likewise in 11 more places. The model has no weights at all: were they stripped from it?"
    )
    assert len(findings(net("h0 = Add (x, w)", *layers, "y = Relu (h12)", weights="<float w = {1.0}>"))) == 12


def test_a_function_that_reads_the_top_level_graph_is_a_warning_since_onnxruntime_runs_it():
    (finding,) = loud(net("y = local.F (x)", functions=function("F", "b = Add (a, x)")))
    assert (finding.code, finding.severity) == ("undefined-name", Severity.WARNING)
    assert finding.message.endswith("pass it as an argument.")
