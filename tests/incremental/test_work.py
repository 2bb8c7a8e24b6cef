"""An edit costs work in proportion to what it changes. The work is counted here, and never timed."""

from functools import cache
from itertools import pairwise
from types import SimpleNamespace

import onnx
import pytest
from google.protobuf import json_format, text_format

from opgraph.graph.model import Node
from opgraph.ide.inlay_hints import are_hints_ready, inlay_hints
from opgraph.inference.frames import Frame
from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Edit, Span
from tests.inference.test_incremental import everything
from tests.support import analyse, findings, onnx_text

COUNT = 300


def chain(prefix, first, operand):
    names = [first, *(f"{prefix}{i}" for i in range(COUNT))]
    return "".join(f"      {name} = Add ({before}, {operand})\n" for before, name in pairwise(names))


MODEL = onnx_text(f"""net (float[N, 4] x, bool flag, bool other, int64 turns, float[5] odd) => (float[N, 4] y)
<float[4] bias = {{1.5, 2.5, 3.5, 4.5}}, float[1] unit = {{7.25}}>
{{
  start = Relu (x)
  picked = If (flag) <
    then_branch = whole () => (float[N, 4] looped) {{
      scaled = Mul (start, unit)
      looped = Loop (turns, other, scaled) <body = step (int64 i, bool go, float[N, 4] s) => (bool on, float[N, 4] n) {{
      on = Identity (go)
{chain("deep", "s", "bias")}
      n = Tanh (deep{COUNT - 1})
      }}>
    }},
    else_branch = plain () => (float[N, 4] same) {{ same = Identity (x) }}
  >
  first = local.Layer (picked, bias)
  second = local.Layer (first, picked)
  y = local.Scale (second)
}}
<domain: "local", opset_import: ["" : 20]>
Layer (a, b) => (out)
{{
  mixed = Sub (a, b)
{chain("inner", "mixed", "mixed")}
  out = Sigmoid (inner{COUNT - 1})
}}
<domain: "local", opset_import: ["" : 20]>
Scale (a) => (out) {{ out = Add (a, a) }}
""")
SYNTAXES = {"text": None, "textproto": text_format.MessageToString, "json": json_format.MessageToJson}


@cache
def written(syntax):
    return MODEL if syntax == "text" else SYNTAXES[syntax](onnx.parser.parse_model(MODEL))


def edit_of(text, old, new):
    start = text.index(old)
    return Edit(start, start + len(old), new)


def work_of(analysis, edit):
    """Applies an edit, and counts the statements that are read and inferred, and the copies of the whole text."""
    work = SimpleNamespace(read=0, inferred=0, copies=0)

    def counting(function, name):
        def counted(*arguments, **keywords):
            setattr(work, name, getattr(work, name) + 1)
            return function(*arguments, **keywords)

        return counted

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Node, "__init__", counting(Node.__init__, "read"))
        patch.setattr(Frame, "_evaluate", counting(Frame._evaluate, "inferred"))
        patch.setattr(PieceTable, "__str__", counting(PieceTable.__str__, "copies"))
        assert analysis.edit(edit)
        analysis.advance()
        findings(analysis)
    assert everything(analysis) == everything(analyse(analysis.model.text))
    return work


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize(("old", "new"), [("Tanh", "Softsign"), ("Sigmoid", "Elu"), ("7.25", "17.25")])
def test_an_edit_in_a_body_a_function_or_a_weight_stays_there(syntax, old, new):
    work = work_of(analyse(written(syntax)), edit_of(written(syntax), old, new))
    assert work.read < 10
    assert work.copies == 0
    assert work.inferred < 12


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize(("old", "new"), [("Relu", "Softplus"), ("flag", "other")])
def test_an_edit_around_a_body_does_not_read_or_infer_the_body(syntax, old, new):
    text = written(syntax)
    start = text.index(old, text.index("Relu"))
    work = work_of(analyse(text), Edit(start, start + len(old), new))
    assert work.read < 12
    assert work.inferred < 12


def test_a_space_in_a_weight_wakes_no_reader():
    assert work_of(analyse(MODEL), edit_of(MODEL, "{1.5,", "{ 1.5,")).inferred == 1


@pytest.mark.parametrize(
    ("syntax", "old", "new"),
    [
        ("text", "ir_version: 10", 'ir_version: 10, producer_name: "me"'),
        ("textproto", "ir_version: 10", 'ir_version: 10\nproducer_name: "me"'),
        ("json", '"irVersion": "10",', '"irVersion": "10", "producerName": "me",'),
    ],
)
def test_an_edit_of_the_header_reads_no_statement(syntax, old, new):
    analysis = analyse(written(syntax))
    work = work_of(analysis, edit_of(written(syntax), old, new))
    assert (work.read, work.inferred, analysis.model.properties["producer_name"]) == (0, 0, "me")


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_an_edit_of_the_graphs_name_reads_no_statement(syntax):
    analysis = analyse(written(syntax))
    end = written(syntax).index("net") + len("net")
    work = work_of(analysis, Edit(end, end, "work"))
    assert (work.read, work.inferred, work.copies, analysis.model.main.name) == (0, 0, 0, "network")


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_an_edit_of_a_functions_header_reads_and_infers_only_that_function(syntax):
    start = written(syntax).rindex("20")
    work = work_of(analyse(written(syntax)), Edit(start, start + 2, "19"))
    assert work.read < 12
    assert work.inferred < 20


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_renamed_function_loses_its_calls_and_nothing_else_is_read(syntax):
    analysis = analyse(written(syntax))
    end = written(syntax).rindex("Scale") + len("Scale")
    assert work_of(analysis, Edit(end, end, "d")).read < 12
    assert {"unknown-op"} <= {finding.code for finding in findings(analysis)}


def test_a_new_opset_infers_all_again_and_reads_only_the_node_that_gets_a_mark():
    analysis = analyse(MODEL.replace("Relu (x)", "Gelu (x)"))
    assert work_of(analysis, edit_of(MODEL, '"" : 20', '"" : 19')).read == 1
    assert "unknown-op" in {finding.code for finding in findings(analysis)}


def test_a_header_that_is_half_typed_reads_no_statement():
    analysis = analyse(MODEL)
    offset = MODEL.index("ir_version: 10,") + len("ir_version: 10,")
    for column, character in enumerate(" domain: 7"):
        assert work_of(analysis, Edit(offset + column, offset + column, character)).read == 0


def test_an_edit_in_a_function_infers_only_what_changes_in_each_call():
    """The function is inferred without a call, and for the arguments of each of its two calls."""
    edit = edit_of(MODEL, f"Add (inner{COUNT - 2},", f"Mul (inner{COUNT - 2},")
    assert work_of(analyse(MODEL), edit).inferred == 3 + 2


def test_a_fault_at_the_top_of_a_body_shows_before_the_body_is_done():
    analysis = analyse(MODEL)
    assert analysis.edit(edit_of(MODEL, "(deep1, bias)", "(deep1, odd)"))
    analysis.advance(0)
    assert not analysis.complete
    assert "shape-mismatch" in {finding.code for finding in findings(analysis)}


def test_hints_for_the_top_of_a_branch_do_not_wait_for_its_end():
    analysis = analyse(MODEL)
    assert analysis.edit(edit_of(MODEL, "float[N, 4] x", "float[M, 4] x"))
    visible = Span(MODEL.index("scaled = Mul"), MODEL.index("looped = Loop") - 1)
    steps = 0
    while not are_hints_ready(analysis, visible):
        analysis.advance(0)
        steps += 1
    assert 0 < steps < 10
    assert [hint.label for hint in inlay_hints(analysis, visible)] == [": float32[M, 4]"]
