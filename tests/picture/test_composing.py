import json

import pytest

from opgraph import limits
from opgraph.errors import RefusalError
from opgraph.picture.description import Centre
from opgraph.picture.neighbourhood import centre_at
from tests.editors.models import CROSSWISE
from tests.picture.drawn import Drawn
from tests.support import analyse, onnx_text


def chain(count):
    nodes = "\n".join(f"[n{i}] v{i + 1} = Relu (v{i})" for i in range(count))
    return onnx_text(f"chain (float[2] v0) => (float[2] v{count}) {{\n{nodes}\n}}")


def test_blocks_start_closed_and_say_so():
    drawn = Drawn(CROSSWISE)
    assert set(drawn.arrows) == {("left", "mix"), ("right", "mix"), ("mix", "finish"), ("finish", "y")}
    assert drawn.notes == "1 block closed."
    assert CROSSWISE[slice(*drawn.boxes["finish"].place)] == "Relu"


def test_each_argument_goes_to_its_own_placeholder():
    drawn = Drawn(CROSSWISE, depth=1)
    assert {ends: arrow.label for ends, arrow in drawn.arrows.items()} == {
        ("right", "first"): "[5, 2]",
        ("left", "second"): "[2, 3]",
        ("first", "inner"): "[5, 2]",
        ("second", "inner"): "[2, 3]",
        ("inner", "mixed"): "[5, 3]",
        ("mixed", "finish"): "[5, 3]",
        ("finish", "y"): "[5, 3]",
    }


def test_an_open_block_stays_open_through_edits_elsewhere():
    edited = CROSSWISE.replace("[mix]", "other = Neg (left)\n[mix]")
    assert ("right", "first") in Drawn(edited, open={Drawn(CROSSWISE).boxes["mix"].id}).arrows


TWO_CALLS = onnx_text("""
    two (float[2, 3] a, float[3, 4] b) => (float[2, 4] x, float[?, ?] y) {
      [good] x = local.Outer (a, b)
      [bad] y = local.Outer (b, a)
    }
    <domain: "local", opset_import: ["" : 20, "local" : 1]>
    Outer (p, q) => (r) { [call] r = local.Inner (p, q) }
    <domain: "local", opset_import: ["" : 20]>
    Inner (s, t) => (u) { [product] u = MatMul (s, t) }
""")


def test_only_the_call_that_meets_a_fault_is_marked():
    assert Drawn(TWO_CALLS).faulty() == ["bad"]
    opened = Drawn(TWO_CALLS, depth=2)
    (marked,) = (box for box in opened.picture.boxes if box.faults)
    assert marked.name == "product"
    assert marked.id.startswith(opened.boxes["bad"].id)


def test_a_function_s_own_fault_marks_every_call():
    assert Drawn(TWO_CALLS.replace("MatMul (s, t)", "MatMul (s, missing)")).faulty() == ["good", "bad"]


def test_loops_branches_and_captures():
    text = onnx_text("""
        flow (int64 turns, bool go, float[2] start, float[2] step) => (float[2] y) {
          [loop] last = Loop (turns, go, start) <body = turn (int64 i, bool on, float[2] sum) => (bool more, float[2] next) {
            [keep] more = Not (on)
            [add] next = Add (sum, step)
          }>
          [branch] y = If (go) <then_branch = yes () => (float[2] up) { [abs] up = Abs (last) },
                                else_branch = no () => (float[2] down) { [neg] down = Neg (last) }>
        }
    """)  # noqa: E501
    assert {("step", "loop"), ("loop", "branch")} < set(Drawn(text).arrows)
    opened = Drawn(text, depth=1)
    assert opened.of_kind("loop") == {("next", "sum"), ("more", "on")}
    expected = {("start", "sum"), ("step", "add"), ("next", "abs"), ("next", "neg"), ("up", "y"), ("down", "y")}
    assert expected | {("go", "branch")} < opened.of_kind("data")


def test_a_cycle_is_marked():
    drawn = Drawn(onnx_text("g (float[2] x) => (float[2] y) { a = Add (x, b)  b = Neg (a)  y = Relu (b) }"))
    assert drawn.of_kind("cycle") == {("a", "b"), ("b", "a")}
    assert "depends on itself" in drawn.boxes["a"].faults[0].message


def test_weights_are_written_into_their_nodes_unless_asked_for():
    text = onnx_text("""
        g (float[2, 4] x) => (float[8] y) <float[2, 4] w = {1, 2, 3, 4, 5, 6, 7, 8}> {
          [add] sum = Add (x, w)
          flat = Constant <value = int64[1] {-1}> ()
          [reshape] y = Reshape (sum, flat)
        }
    """)
    folded = Drawn(text)
    assert folded.boxes["add"].lines == ["add", "w [2, 4]"]
    assert (folded.boxes["reshape"].title, folded.boxes["reshape"].lines) == ("Reshape to [8]", ["reshape"])
    assert set(Drawn(text, weights=True).arrows) - set(folded.arrows) == {("w", "add"), ("flat", "reshape")}


def test_modules_fold_and_take_in_nodes_that_lost_theirs():
    labels = (f"stray{i}" if i % 10 == 5 else f"/net/layer{i // 40}/n{i}" for i in range(120))
    nodes = (
        f'node {{ name: "{label}" op_type: "Relu" input: "v{i}" output: "v{i + 1}" }}' for i, label in enumerate(labels)
    )
    ends = 'input { name: "v0" } output { name: "v120" }'
    text = "\n".join(["ir_version: 10 opset_import { version: 20 } graph { name: 'g'", *nodes, ends, "}"])
    repeat = Drawn(text).boxes["layer \N{MULTIPLICATION SIGN}3"]
    drawn = Drawn(text, open={repeat.id})
    assert drawn.titles() == ["v0", repeat.title, "layer0", "layer1", "layer2", "v120"]
    assert drawn.notes == "120 nodes folded into 3 groups."
    (extent,) = drawn.boxes["net/layer1"].extent
    assert text[slice(*extent)].count("Relu") == 40
    opened = Drawn(text, open={repeat.id, drawn.boxes["net/layer1"].id})
    assert {("net/layer0", "/net/layer1/n40"), ("/net/layer1/n79", "net/layer2")} < set(opened.arrows)


def test_a_long_flat_graph_opens_in_stretches_up_to_the_limit(monkeypatch):
    assert Drawn(chain(300)).notes == "300 nodes folded into 6 groups."
    assert len(Drawn(chain(300), depth=0).picture.boxes) == 308
    monkeypatch.setattr(limits, "PICTURE_BOXES", 120)
    limited = Drawn(chain(300), depth=0)
    assert len(limited.picture.boxes) == 108
    assert "4 could not be opened" in limited.notes


def test_recursion_stops_at_the_depth_limit():
    drawn = Drawn(CROSSWISE.replace("MatMul", "local.Mix"), depth=10**6)
    assert sum(box.kind == "block" for box in drawn.picture.boxes) == limits.CALL_DEPTH + 1


def test_a_neighbourhood_says_what_it_leaves_out():
    text = chain(300)
    analysis = analyse(text)
    centre = centre_at(analysis, text.index("v150 ="))
    drawn = Drawn(text, centre=centre)
    assert set(drawn.boxes) == {f"n{i}" for i in range(134, 164)}
    assert drawn.notes == "Around 'v150': 30 of 300 nodes."
    assert drawn.picture.centre.box == drawn.boxes["n149"].id
    assert drawn.boxes["n134"].lines[-1] == "+ 1 hidden neighbour"
    with pytest.raises(RefusalError, match="Did you mean 'finish'"):
        Drawn(CROSSWISE, centre=Centre("finnish"))


def test_a_value_inside_a_function_has_a_neighbourhood():
    assert set(Drawn(CROSSWISE, centre=Centre("mixed")).boxes) == {"first", "second", "inner", "mixed"}


def test_every_half_typed_text_has_a_picture():
    start = CROSSWISE.index("{")
    for end in range(start, len(CROSSWISE), 3):
        assert {"left", "right"} < set(Drawn(CROSSWISE[:end] + CROSSWISE[end + 7 :], depth=3).boxes)


def test_control_edges_and_name_scopes():
    nodes = [("x", "Placeholder"), ("a/one", "Relu", "x"), ("a/two", "Relu", "a/one"), ("a/three", "Relu", "a/two")]
    text = "\n".join(
        f'node {{ name: "{name}" op: "{op}" input: {json.dumps(inputs)} }}'
        for name, op, *inputs in [*nodes, ("done", "NoOp", "^a/three")]
    )
    assert Drawn(text, depth=0).of_kind("control") == {("a", "done")}
    assert Drawn(text, depth=1).of_kind("control") == {("a/three", "done")}
