"""A given shape turns off no check and loses no declared type, unless it contradicts the model."""

import random
from functools import reduce
from operator import or_

import pytest

import opgraph
from opgraph.inference.overrides import Overrides
from opgraph.text.spans import Edit
from opgraph.workspace import loading
from opgraph.workspace.given_shapes import parse_override
from tests.formats.mxnet.symbols import op, symbol, var
from tests.formats.tensorflow.graphs import FLOAT, graph, node, placeholder, shape
from tests.inference.test_incremental import ACTIONS, MODEL, everything, random_edits
from tests.support import analyse, findings, marks, onnx_text, type_of

DECLARED = "declared-shape-mismatch"
MISDECLARED = onnx_text("net (float[N, 4] x, float[N, 4] z) => (float[N, 5] y) { h = Add (x, z)  y = Relu (h) }")
IMAGE = onnx_text("net (float[N, 3, H, W] x) => (float[N, 4, H, W] y) { y = Relu (x) }")
VENDOR = '<ir_version: 10, opset_import: ["" : 20, "vendor" : 1, "local" : 1]>\n'


def given(*entries):
    return reduce(or_, map(parse_override, entries), Overrides())


def codes(analysis):
    return [code for code, _ in marks(analysis, loud=True)]


@pytest.mark.parametrize("entries", [["other=1,2"], ["other=8x8"], ["x=2,4"], ["x=b,?"], ["x=2,4", "z=2,4"], ["h=2,4"]])
def test_a_shape_that_fits_or_names_nothing_turns_no_check_off(entries):
    analysis = analyse(MISDECLARED, given(*entries))
    assert (codes(analysis), analysis.suspended_checks()) == ([DECLARED], {})
    assert codes(analyse(MISDECLARED.replace("5]", "4]"), given(*entries))) == []


@pytest.mark.parametrize(
    ("entries", "culprit"),
    [
        (["x=2,1"], "'x'"),
        (["x=4"], "'x'"),
        (["x=2,width"], "'x'"),
        (["x=2,4", "z=1,4"], "'z'"),
        (["h=2,7"], "'h'"),
        (["x=2,4", "h=3,4"], "'h'"),
    ],
)
def test_a_shape_that_contradicts_the_model_turns_one_check_off_and_says_so(entries, culprit):
    analysis = analyse(MISDECLARED, given(*entries))
    assert codes(analysis) == []
    assert list(analysis.suspended_checks()) == [DECLARED]
    assert analysis.suspended_checks()[DECLARED].endswith(f"given for {culprit}")


FIXED = onnx_text("g (float[N, 4] x) => (float[?, 2, 2] y) <int64[3] s = {1, 2, 2}> { y = Reshape (x, s) }")


@pytest.mark.parametrize(
    ("text", "entry", "expected"),
    [
        (FIXED, "x=1,4", "fixed-dynamic-axis"),
        (FIXED, "x=2,4", "shape-mismatch"),
        (onnx_text("g (float[N, 4] x) => (float[2, 4] y) { y = Relu (x) }"), "x=2,4", DECLARED),
    ],
)
def test_a_fault_is_marked_once_even_at_the_one_size_that_works(text, entry, expected):
    assert codes(analyse(text, given(entry))) == [expected]


def test_a_resolution_fits_only_dynamic_axes_or_its_own_numbers():
    assert codes(analyse(IMAGE, given("x=8x8"))) == [DECLARED]
    fixed = IMAGE.replace("H, W", "8, 8")
    assert codes(analyse(fixed, given("x=8x8"))) == [DECLARED]
    assert DECLARED in analyse(fixed, given("x=16x16")).suspended_checks()


def test_an_input_with_a_default_is_held_to_its_declaration():
    text = onnx_text("net (float[N] x) => (float[N, 2] y) <float[2] x = {1.0, 2.0}> { y = Relu (x) }")
    assert analyse(text, given("x=6")).suspended_checks() == {}


@pytest.mark.parametrize(("entry", "expected"), [("x=2,4", [DECLARED]), ("x:0=2,4", [DECLARED]), ("x=2,6", [])])
def test_a_tensorflow_placeholder_is_a_declared_input(entry, expected):
    text = graph(placeholder("x", [None, 4]), node("y", "Relu", "x", T=FLOAT, _output_shapes=[shape([None, 5])]))
    analysis = analyse(text, given(entry))
    assert (codes(analysis), bool(analysis.suspended_checks())) == (expected, not expected)


@pytest.mark.parametrize(("declared", "is_suspended"), [(None, False), ("(0, 4)", False), ("(0, 5)", True)])
def test_an_mxnet_variable_is_held_to_its_stored_shape(declared, is_suspended):
    analysis = analyse(symbol(var("data", declared), op("relu", "y", 0)), given("data=2,4"))
    assert bool(analysis.suspended_checks()) == is_suspended


@pytest.mark.parametrize(("entry", "expected"), [("other=1", "N, 2"), ("x=3,4", "3, 2"), ("x=3,5", "?, ?")])
def test_a_declaration_still_stands_in_for_a_missing_rule(entry, expected):
    text = VENDOR + "net (float[N, 4] x) => (float[N, 2] y) <float[N, 2] h> { h = vendor.Magic (x) y = Relu (h) }"
    analysis = analyse(text, given(entry))
    assert (str(type_of(analysis, "y")), codes(analysis)) == (f"float32[{expected}]", [])


def test_a_mismatch_after_an_operator_without_a_rule_stays():
    text = VENDOR + "net (float[N, 4] x) => (float[N, 4] y) <float[N, 2] h> { h = vendor.Magic (x) y = Add (h, x) }"
    assert codes(analyse(text, given("x=3,4"))) == ["shape-mismatch"]


def test_a_body_s_declared_names_take_the_given_size():
    text = """net (bool c, float[N, 4] x) => (float[N, 6] y) {
      y = If (c) <then_branch = t () => (float[N, 6] p) { p = vendor.Magic (x) },
                  else_branch = e () => (float[N, 6] q) { q = vendor.Other (x) }>
    }"""
    assert type_of(analyse(VENDOR + text, given("x=3,4")), "y").shape == (3, 6)


def test_a_function_may_mean_another_axis_by_the_same_name():
    text = """net (float[N, 4] x, float[5, 4] z) => (float[N, 6] y, float[5, 6] w) {
      y = local.Widen (x)
      w = local.Widen (z)
    }
    <domain: "local", opset_import: ["" : 20, "vendor" : 1]>
    Widen (a) => (b) <float[N, 2] h> { h = vendor.Magic (a)  b = Concat <axis = 1> (a, h) }"""
    analysis = analyse(VENDOR + text, given("x=3,4"))
    assert (type_of(analysis, "y").shape, type_of(analysis, "w").shape) == ((3, 6), (5, 6))
    assert "shape-mismatch" not in codes(analysis)


def test_edits_make_a_shape_stop_and_start_fitting():
    analysis = analyse(MISDECLARED, given("x=2,4"))
    steps = [("[N, 4] x", "[1, 4] x", True), ("[1, 4] x", "[N, 4] x", False), ("[N, 4] x", "[3, 4] x", True)]
    for old, new, is_suspended in [*steps, ("[3, 4] x", "[3, 4] renamed", False)]:
        start = analysis.model.text.index(old)
        assert analysis.edit(Edit(start, start + len(old), new))
        analysis.advance()
        assert bool(analysis.suspended_checks()) == is_suspended
        assert everything(analysis) == everything(analyse(analysis.model.text, analysis.overrides))


@pytest.mark.parametrize("entries", [["x=2,3,8"], ["x=2,3,4"], ["fresh=2,3,8", "sum=2,3,8"]])
@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_it_says_what_a_fresh_analysis_says(entries, seed):
    rng, text, overrides = random.Random(seed), MODEL, given(*entries)
    format_ = loading.read_text(text).format

    def afresh():
        return loading.analyse(loading.LoadedModel(format_, format_.read_text(text, "text", None)), overrides)

    analysis = afresh()
    for _ in range(20):
        undo = []
        for edit in random_edits(rng, text, ACTIONS["any"]):
            undo.insert(0, Edit(edit.start, edit.start + len(edit.text), text[edit.start : edit.end]))
            text = text[: edit.start] + edit.text + text[edit.end :]
            analysis = analysis if analysis.edit(edit) else afresh()
            analysis.advance(0)
            findings(analysis)
        analysis.advance()
        assert everything(analysis) == everything(afresh()), text
        assert analysis.suspended_checks() == afresh().suspended_checks()
        for edit in undo:
            text = text[: edit.start] + edit.text + text[edit.end :]
            analysis = analysis if analysis.edit(edit) else afresh()


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (given("x=32x32", "x=1,3,64,64"), (1, 3, 64, 64)),
        (given("x=1,3,64,64", "x=32x32"), (1, 3, 32, 32)),
        (given("x=8x8") | Overrides({"x": (1, 3, 64, 64)}, {"x": (32, 32)}), (1, 3, 32, 32)),
    ],
)
def test_the_last_entry_for_a_value_wins(overrides, expected):
    assert type_of(analyse(IMAGE, overrides), "x").shape == expected


@pytest.mark.parametrize(("first", "last"), [("x", "x:0"), ("x:0", "x")])
def test_the_last_entry_wins_under_either_name_of_a_value(first, last):
    analysis = analyse(graph(placeholder("x", [None, None, None, 3])), given(f"{first}=32x32", f"{last}=1,64,64,3"))
    assert type_of(analysis, "x").shape == (1, 64, 64, 3)


def test_a_resolution_needs_a_height_and_a_width():
    analysis = analyse(MISDECLARED, given("x=32x32"))
    assert analysis.unusable_overrides()["x"].startswith("'x' has rank 2, with no height and width")
    assert codes(analysis) == [DECLARED]
    assert analyse(IMAGE, given("x=32x32", "other=32x32")).unusable_overrides() == {}


@pytest.mark.parametrize("sizes", [[2, 4], [-1, 4], [None, 4]])
def test_the_api_keeps_the_check(tmp_path, sizes):
    (model := tmp_path / "m.onnxtxt").write_text(MISDECLARED)
    assert [found.code for found in opgraph.check(model, inputs={"x": sizes})] == [DECLARED]


def test_the_api_warns_of_a_resolution_that_cannot_apply(tmp_path):
    (model := tmp_path / "m.onnxtxt").write_text(MISDECLARED)
    (tmp_path / "opgraph.toml").write_text('[resolutions."*"]\nx = [8, 8]\n')
    with pytest.warns(UserWarning, match="'x' has rank 2"):
        opgraph.load(model)
