"""Each model in faults.txt has one fault, written «wrong|right», and a comment on the line that must be marked."""

import re
from pathlib import Path

import onnx
import pytest
from google.protobuf import json_format, text_format

import opgraph
from tests.formats.onnx.runtime import assert_one_mark, loud, model, runs
from tests.support import HEADER

CASES = Path(__file__).with_name("faults.txt").read_text(encoding="utf-8").split("\n\n")
CHOICE = re.compile(r"«(.*?)\|(.*?)»")
MARK = re.compile(r"# (\w+) ([\w-]+)")


def forms(text):
    proto = onnx.parser.parse_model(text)
    texts = text, text_format.MessageToString(proto), json_format.MessageToJson(proto)
    return [*(each.encode() for each in texts), proto.SerializeToString()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: MARK.search(case)[2])
def test_one_fault_gets_one_mark_in_every_form(case, tmp_path):
    def check(content):
        (tmp_path / "model").write_bytes(content)
        return [each for each in opgraph.check(tmp_path / "model") if each.severity != "hint"]

    case = case if case.startswith("<") else HEADER + case
    wrong, right, mark = CHOICE.sub(r"\1", case), CHOICE.sub(r"\2", case), MARK.search(case)
    reports = list(map(check, forms(wrong)))
    assert [[(each.severity, each.code) for each in report] for report in reports] == [[mark.groups()]] * 4
    assert reports[0][0].line == case.count("\n", 0, mark.start()) + 1
    assert list(map(check, forms(right))) == [[]] * 4
    assert mark[1] != "error" or not runs(wrong)


def test_a_few_operators_from_later_opsets_are_marked_one_by_one():
    found = loud(model("a = Gelu (x)\nb = Mish (x)\nc = Mish (x)\ny = Sum (a, b, c)", imports='"" : 17'))
    assert [each.message.split()[0] for each in found] == ["Gelu", "Mish"]


def test_many_are_put_down_to_the_import():
    body = "a = Gelu (x)\nb = Mish (x)\nc = Round (x)\nd = Clip (x, x)\ne = Typo (x)\ny = Sum (a, b, c, d, e)"
    crowd, typo = loud(model(body, imports='"" : 9'))
    assert crowd.message.endswith("seems to be written for a later opset than it imports.")
    assert (len(crowd.related), "'Typo'" in typo.message) == (3, True)


def test_minus_one_is_a_dynamic_axis():
    assert loud(model("y = Relu (x)", "(float[-1,4] x) => (float[2,4] y)")) == []


def test_an_input_of_a_body_has_no_initializer():
    body = "b (int64 i, bool c, float[2] s) => (bool c, float[2] s) <float[2] s = {1, 2}> {}"
    (found,) = loud(model(f"y = Loop <body = {body}> (n, , x)", "(float[2] x, int64 n) => (float[2] y)"))
    assert "both an input and an initializer" in found.message


def test_a_stray_attribute_on_many_operators_gets_one_mark():
    nodes = [f"{name} = {name} <device = 1> (x)" for name in ("Relu", "Neg", "Abs", "Exp")]
    (found,) = loud(model("\n".join([*nodes, "y = Sum (Relu, Neg, Abs, Exp)"])))
    assert found.message.endswith("put 'device' on all of these nodes.")


def test_weights_retyped_without_their_data_get_one_mark():
    reference = 'data_location: EXTERNAL external_data [{key: "location" value: "w"}, {key: "length" value: "8"}]'
    weights = " ".join(f'initializer {{ name: "w{i}" dims: 2 data_type: 10 {reference} }}' for i in range(5))
    found = loud(f'ir_version: 10 opset_import {{ version: 20 }} graph {{ name: "g" {weights} }}')
    assert sum("external length" in each.message for each in found) == 1


@pytest.mark.parametrize(
    ("body", "signature"),
    [
        ("y = Constant <value = int32[1] {1}> ()", "() => (float[1] y)"),
        ("c = Constant <value_int = 1> () y = Neg (c)", "() => (int64 y) <float c>"),
        ("", "() => (float[1] y) <int32[1] y = {1}>"),
    ],
)
def test_a_wrong_declaration_of_a_constant_does_not_stop_the_model(body, signature):
    assert_one_mark(model(body, signature), "type-mismatch", "is declared as float32")
