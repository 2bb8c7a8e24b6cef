import numpy as np
import pytest

from opgraph.graph.dimensions import Expr, dim_json, substitute, symbol
from tests.formats.onnx.runtime import assert_one_mark, loud, model, run, runs
from tests.support import analyse, marks, type_of

CONSTANTS = "<int64 three = {3}, int64 none = {0}, bool yes = {1}, float[5] five = {1, 2, 3, 4, 5}>"


def graph(body, inputs="float[2] x, bool c, int64 n", outputs="float[?] y", **options):
    return model(body, f"({inputs}) => ({outputs}) {CONSTANTS}", **options)


def branches(then="p = Relu (x)", otherwise="p = Tanh (x)", condition="c", results="p"):
    bodies = f"then_branch = a () => (p) {{{then}}}, else_branch = b () => ({results}) {{{otherwise}}}"
    return f"y = If ({condition}) <{bodies}>"


def loop(body, call="y = Loop (n, , x)", inputs="int64 i, bool go, float[] h", results="more, next"):
    return f"{call} <body = b ({inputs}) => ({results}) {{more = Identity (go)\n{body}}}>"


def shape(text, name="y"):
    return type_of(analyse(text), name).shape


def assert_agrees_with_runtime(text, names, sizes=None, **feeds):
    analysis = analyse(text)
    values = {symbol(name): size for name, size in (sizes or {}).items()}
    ours = [tuple(substitute(dim, values) for dim in type_of(analysis, name).shape) for name in names]
    assert ours == [each.shape for each in run(text, **feeds)]


def conditional_loop(given, declared, handed_on):
    inputs = f"int64 i, {declared} go, float[2] h"
    body = loop("next = Relu (h)", "y = Loop (n, c, x)", inputs, f"{handed_on} more, next")
    return graph(body, f"float[2] x, {given} c, int64 n")


@pytest.mark.parametrize("condition", ["bool", "bool[1]"])
def test_an_undeclared_condition_has_the_rank_that_it_is_given(condition):
    text = conditional_loop(condition, "bool[]", condition)
    assert runs(text)
    assert loud(text) == []


@pytest.mark.parametrize(("given", "declared"), [("bool[1]", "bool"), ("bool", "bool[1]")])
def test_a_condition_of_another_rank_than_the_body_declares(given, declared):
    text = conditional_loop(given, declared, declared)
    (finding,) = loud(text)
    assert "must have the shape of the body's input 'go'" in finding.message
    assert not runs(text)
    assert loud(conditional_loop(declared, declared, declared)) == []


def test_a_scan_goes_forward_or_in_reverse():
    scan = "y = Scan (x) <num_scan_inputs = 1, scan_input_directions = [{}], body = b (float e) => (f) {{f = Neg (e)}}>"
    assert_one_mark(graph(scan.format(2)), "bad-attribute", "each must be 0 for forward or 1 for reverse")
    assert loud(graph(scan.format(1))) == []


GROW = "next = Concat <axis = 0> (h, five)"


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (branches(otherwise="p = Cast <to = 7> (x)"), "type-mismatch", "float32 in then_branch"),
        (branches(otherwise="p = Cast <to = 7> (x)", condition="yes"), "type-mismatch", "int64 in else_branch"),
        (branches(otherwise="p = Relu (x) q = Relu (x)", results="p, q"), "bad-arity", "has 2 outputs, but needs 1"),
        ("both = Cast <to = 9> (x)\n" + branches(condition="both"), "shape-mismatch", "must have one element"),
        (loop("next = Cast <to = 7> (h)"), "type-mismatch", "hands it on as int64"),
        (loop("next = Relu (x)", inputs="int64 i, bool go"), "bad-arity", "has 2 inputs, but needs 3"),
        (loop("next = Relu (h)", results="next"), "bad-arity", "has 1 output, but needs 2"),
        (loop("next = Relu (h)", inputs="int32 i, bool go, float[] h"), "type-mismatch", "'i' as int32"),
        (
            loop("next = Relu (h) f = Cast <to = 1> (go)", "y = Loop (three, , x)", results="f, next"),
            "type-mismatch",
            "must be bool",
        ),
        (loop("next = Add (h, five)", "y = Loop (three, , x)"), "shape-mismatch", "[5]"),
        (
            "y = Scan <num_scan_inputs = 2, body = b (float p, float q) => (r) {r = Add (p, q)}> (x, five)",
            "shape-mismatch",
            "2 and 5",
        ),
        (
            "y = Scan <num_scan_inputs = 3, body = b (float p) => (r) {r = Relu (p)}> (x)",
            "bad-attribute",
            "from 1 to 1",
        ),
    ],
)
def test_faults(body, code, words):
    assert_one_mark(graph(body), code, words)


def test_a_mismatch_in_a_branch_that_may_not_run_is_a_warning():
    (finding,) = loud(graph(branches(otherwise="p = Add (x, five)")))
    assert (finding.code, finding.severity) == ("shape-mismatch", "warning")


def test_branches_that_agree_keep_their_shape():
    assert shape(graph(branches(), "float[N] x, bool c")) == (symbol("N"),)


def test_branches_that_differ_give_a_new_symbol():
    (size,) = shape(graph(branches(otherwise="p = Relu (five)")))
    assert size.origin == "data"


def test_a_known_condition_takes_one_branch_and_excuses_the_other():
    text = graph(branches("p = Relu (five)", "p = Add (x, five)", "yes"))
    assert shape(text) == (5,)
    assert loud(text) == []


def test_a_counted_loop_has_exact_shapes():
    body = loop(f"{GROW} each = Relu (x)", "y, z = Loop (three, yes, x)", results="more, next, each")
    assert_agrees_with_runtime(graph(body, "float[N] x", "y, z"), "yz", {"N": 4}, x=np.ones(4, "float32"))


def test_a_trip_count_may_be_symbolic():
    body = "length = Size (x)\n" + loop(
        f"{GROW} each = Relu (five)", "y, z = Loop (length, , x)", results="more, next, each"
    )
    assert_agrees_with_runtime(graph(body, "float[N] x", "y, z"), "yz", {"N": 4}, x=np.ones(4, "float32"))


def test_a_loop_that_never_runs_gives_what_it_was_given():
    assert_agrees_with_runtime(graph(loop(GROW, "y = Loop (none, , x)")), "y")


def test_a_body_that_may_stop_the_loop_leaves_the_count_open():
    body = loop("stop = Not (go) each = Relu (x)", "y = Loop (three, yes)", "int64 i, bool go", "stop, each")
    trips, width = shape(graph(body, outputs="y"))
    assert isinstance(trips, Expr)
    assert width == 2


def test_the_first_turn_does_not_speak_for_the_later_ones():
    body = loop(
        "one = Constant <value_ints = [1]> () next = Add (h, one) each = ConstantOfShape (h)",
        "start = Constant <value_ints = [2]> ()\ny, z = Loop (n, , start)",
        "int64 i, bool go, int64[1] h",
        "more, next, each",
    )
    analysis = analyse(graph(body, outputs="y, z"))
    assert type_of(analysis, "y").values is None
    assert not any(isinstance(dim, int) for dim in type_of(analysis, "z").shape)


def test_a_change_that_takes_many_turns_to_arrive_is_still_seen():
    names = [f"h{i}" for i in range(9)]
    shifted = " ".join(f"n{i} = Identity ({name})" for i, name in enumerate([*names[1:], "five"]))
    body = loop(
        shifted,
        f"{', '.join(f'y{i}' for i in range(9))} = Loop (n, , {', '.join('x' * 9)})",
        "int64 i, bool go, " + ", ".join(f"float[] {name}" for name in names),
        "more, " + ", ".join(f"n{i}" for i in range(9)),
    )
    assert shape(graph(body, outputs="y0"), "y0") != (2,)


def test_a_sequence_built_in_a_loop_keeps_only_the_sizes_that_every_turn_shares():
    body = loop(
        "found = NonZero (x) next = SequenceInsert (h, found)",
        "empty = SequenceEmpty <dtype = 7> ()\ny = Loop (n, , empty)",
        "int64 i, bool go, seq(int64[]) h",
    )
    assert str(type_of(analyse(graph(body, outputs="y")), "y")) == "seq(int64[1, ?])"


def test_scan_follows_its_axes():
    body = """y, z = Scan <num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [-1],
        body = b (float[2] h, float[2] step) => (next, each) {next = Add (h, step) each = Relu (five)}> (x, steps)"""
    text = graph(body, "float[2] x, float[2, T] steps", "y, z")
    assert_agrees_with_runtime(text, "yz", {"T": 7}, steps=np.ones((2, 7), "float32"))


def test_scan_at_opset_8_has_a_batch_axis():
    body = """y, z = Scan <num_scan_inputs = 1,
        body = b (float[2] h, float[2] step) => (float[2] next, float[2] each)
        {next = Add (h, step) each = Relu (h)}> (, x, steps)"""
    assert_agrees_with_runtime(model(body, "(float[3,2] x, float[3,7,2] steps) => (y, z)", '"" : 8'), "yz")


def test_sequence_map_applies_its_body_to_each_member():
    body = "y = SequenceMap <body = b (float[] p, float[] q) => (r) {r = Concat <axis = 0> (p, q)}> (xs, five)"
    assert str(type_of(analyse(graph(body, "seq(float[2]) xs", "y")), "y")) == "seq(float32[7])"


def test_a_sequence_grows_by_one_member_each_turn():
    start = "empty = SequenceEmpty ()\ny = Loop (three, , empty)"
    body = loop("next = SequenceInsert (h, x)", start, "int64 i, bool go, seq(float[]) h")
    assert type_of(analyse(graph(body, outputs="y")), "y").length == 3


def test_a_condition_on_sizes_makes_the_result_an_expression():
    body = """
        size = Shape (x)
        four = Constant <value = int64[1] {4}> ()
        small = Less (size, four)
        y = If (small) <
          then_branch = t () => (float[?] a) { a = Concat <axis = 0> (x, x) },
          else_branch = e () => (float[?] b) { b = Neg (x) }
        >"""
    text = model(body, "(float[N] x) => (float[?] y)")
    (size,) = type_of(analyse(text), "y").shape
    for n in (1, 3, 4, 7):
        assert eval(dim_json(size), {"N": n}) == len(run(text, x=np.ones(n, np.float32))[0])


@pytest.mark.parametrize("attributes", ["", "num_scan_inputs = 1, "])
def test_a_rule_does_not_guess_in_a_damaged_file_whose_opset_lacks_the_operator(attributes):
    node = f"y = Scan <{attributes}body = b (float[2] a) => (float[2] c) {{ c = Relu (a) }}> (x)"
    text = f'<ir_version: 8, opset_import: ["" : 7]>\ng (float[3, 2] x) => (float[3, 2] y) {{ {node} }}\noops'
    assert marks(analyse(text)) == [("syntax", 3)]
