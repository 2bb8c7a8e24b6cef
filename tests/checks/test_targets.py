"""One mark for each cause that a target objects to."""

import pytest

from opgraph.inference.overrides import Overrides
from opgraph.text.spans import Edit
from tests.support import analyse, findings, marks, onnx_text

TARGET = Overrides(targets=("onnxruntime@1.20",))
REFUSED = "unsupported-by-target"


def chain(length):
    nodes = "\n".join(f"v{i + 1} = Erf (v{i})" for i in range(length))
    return onnx_text(f"g (float[2] x) => (double[2] v{length}) {{\nv0 = Cast <to = 11> (x)\n{nodes}\n}}")


def test_many_nodes_are_one_mark_where_their_type_enters():
    analysis = analyse(chain(400), TARGET)
    assert marks(analysis) == [(REFUSED, 3)]
    (finding,) = findings(analysis)
    assert finding.message.startswith("'v0' brings float64 into the graph. onnxruntime 1.20 has no float64 kernel")
    assert finding.message.endswith("Likewise in 399 more places.")
    assert len(finding.related) == 20


def test_one_node_is_marked_itself():
    assert marks(analyse(chain(1), TARGET)) == [(REFUSED, 4)]
    assert marks(analyse(chain(1))) == []


def test_marks_follow_edits():
    analysis = analyse(chain(30), TARGET)
    for old, new in [("Erf (v0)", "Abs (v0)"), ("to = 11", "to = 1"), ("to = 1", "to = 11"), ("Abs", "Erf")]:
        start = analysis.model.text.index(old)
        assert analysis.edit(Edit(start, start + len(old), new))
        analysis.advance()
        fresh = analyse(analysis.model.text, TARGET)
        assert [each[:5] for each in findings(analysis)] == [each[:5] for each in findings(fresh)]


def lines_after_each_step(analysis, old, new):
    """Gives the lines that have a target's mark, before the edit and at each step of inference after it."""
    lines = [[line for code, line in marks(analysis) if code == REFUSED]]
    start = analysis.model.text.index(old)
    assert analysis.edit(Edit(start, start + len(old), new))
    while not analysis.advance(0):
        lines.append([line for code, line in marks(analysis) if code == REFUSED])
    return lines


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("to = 11", "to = 1"),
        ("Erf (v0)", "Erf (v)"),
        ("float[2] x", "float[N] x"),
        ("Cast <to = 11> (x)", "Cast <to = 11> (z)"),
    ],
)
def test_a_mark_does_not_wander_while_an_edit_spreads(old, new):
    steps = lines_after_each_step(analyse(chain(30), TARGET), old, new)
    assert len(steps) > 20
    assert {line for lines in steps for line in lines} == {3}


def test_marks_stay_while_a_function_is_typed_below():
    assert (REFUSED, 3) in marks(analyse(chain(3) + '\n<domain: "loc', TARGET))


def test_no_operator_is_called_missing_in_a_damaged_file():
    text = onnx_text("g (float[2] x) => (float[2] y) { y = local.F (x) }") + '\n<domain: "loc'
    for target in ("onnxruntime", "onnxruntime-cuda", "openvino", "tensorrt"):
        assert REFUSED not in dict(marks(analyse(text, Overrides(targets=(target,)))))


def branching(length):
    nodes = "\n".join(f"v{i + 1} = Abs (v{i})" for i in range(length))
    return onnx_text(f"""g (double[2] x, bool c) => (double[2] y) {{
        y = If (c) <then_branch = a () => (double[2] v{length}) {{\nv0 = Tanh (x)\nw = Erf (v0)\n{nodes}\n}},
                    else_branch = b () => (double[2] e) {{ e = Identity (x) }}>
    }}""")


def refusals_after_each_step(analysis, old, new):
    start = analysis.model.text.index(old)
    assert analysis.edit(Edit(start, start + len(old), new))
    counts = []
    while not analysis.advance(0):
        counts.append([finding.code for finding in findings(analysis)].count(REFUSED))
    return counts


@pytest.mark.parametrize(
    ("old", "new"), [("double[2] x", "double[N] x"), ("Tanh (x)", "Flatten (x)"), ("Abs (v9)", "Size (v9)")]
)
def test_a_mark_in_a_body_stays_while_the_body_is_inferred_again(old, new):
    assert set(refusals_after_each_step(analyse(branching(30), TARGET), old, new)) == {1}


def test_a_mark_at_the_top_of_a_body_shows_before_the_body_is_done():
    analysis = analyse(branching(30).replace("Tanh (x)", "Tanh (z)"), TARGET)
    assert refusals_after_each_step(analysis, "Tanh (z)", "Tanh (x)")[-20:] == [1] * 20
