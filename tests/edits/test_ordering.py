import random

import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opgraph.edits.fix_all import composed, fix_all
from opgraph.text.spans import Edit, apply_edits
from tests.edits.workbench import codes, edited, fixed, in_every_syntax, model, proto, run
from tests.support import analyse


def fix(text, severities=None):
    return edited(text, fix_all(analyse(text), severities).edits)


def chain(order):
    lines = "".join(f"  v{i + 1} = Neg (v{i})\n" for i in order)
    return model(f"g (float v0) => (float v{len(order)}) {{\n{lines}}}\n")


@in_every_syntax
@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_graph_comes_back_with_the_same_lines(spelt, seed):
    chance = random.Random(seed)
    nodes = [f"  v{i + 1} = Add (v{i}, v{chance.randint(0, i)})\n" for i in range(30)]
    chance.shuffle(nodes)
    shuffled = spelt(model(f"g (float v0) => (float v30) {{\n{''.join(nodes)}}}\n"))
    mended = fix(shuffled)
    onnx.checker.check_model(proto(mended))
    assert sorted(mended) == sorted(shuffled)
    assert sorted(mended.splitlines()) == sorted(shuffled.splitlines()) or "\n" not in shuffled
    assert (run(mended), fix(mended)) == (run(shuffled), mended)


def test_only_the_strays_move():
    """One node is too early and one too late; the others stay, in whichever order they were."""
    lines = [
        "z = Add (a, c)",
        "a = Neg (x)",
        "b = Abs (x)",
        "c = Relu (x)",
        "d = Neg (k)",
        "e = Abs (k)",
        "k = Neg (z)",
    ]
    text = model("g (float x) => (float d) {\n" + "".join(f"{line}\n" for line in lines) + "}\n")
    edits = fix_all(analyse(text)).edits
    assert [node.output[0] for node in proto(edited(text, edits)).graph.node] == list("abczkde")
    assert sum(edit.text.count("=") for edit in edits) == 2


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_travel_with_their_node(newline):
    first, second = "\t# Rectify,\n\t# then negate.\n\ta = Relu (x)  # first\n", "\t# Last.\n\ty = Neg (a) # second\n"
    before, after = (
        model(f"g (float x) => (float y) {{  # Stays.\n{nodes}\t# The end.\n}}\n").replace("\n", newline)
        for nodes in (second + first, first + second)
    )
    assert fix(before) == after


def test_a_comment_never_swallows_a_neighbour():
    text = model(
        "g (float x) => (float y) { b = Neg (a) c = Abs (b) y = Relu (c)\n  # Above.\n  a = Relu (x) # After.\n}"
    )
    mended = fix(text)
    assert [node.output[0] for node in proto(mended).graph.node] == list("abcy")
    assert mended.count("#") == 2


def test_textproto_lists_and_separators():
    nodes = '{ input: "a" output: "y" op_type: "Neg" }', '{ input: "x" output: "a" op_type: "Relu" }'
    rest = str(proto(model("g (float x) => (float y) {}")))
    for layout in ("node: [{}, {}]", "node: [\n    {},  # One.\n    {}\n  ]", "node {};\n  node {};"):
        mended = fix(rest.replace("graph {", "graph {\n  " + layout.format(*nodes)))
        assert [node.output[0] for node in proto(mended).graph.node] == ["a", "y"]


@in_every_syntax
def test_all_safe_fixes_settle_at_every_depth(spelt):
    text = """<ir_version: 10, opset_import: ["" : 20]>
    g (float[2] x, bool c) => (float[2] y) {
      [n] y = If (c) <then_branch = t () => (float[2] r) { r = Neg (s) s = local.F (a) },
        else_branch = e () => (float[2] r) { [m] r = Neg (s) [m] s = Abs (a) }>
      [n] a = ai.onnx.ml.Binarizer (x)
      [n_2] spare = Abs (x)
    }
    <domain: "local">
    F (p) => (q) { q = Relu (u) u = Neg (p) }
    """
    mended = fix(spelt(text))
    onnx.checker.check_model(proto(mended))
    assert (codes(mended), len(run(mended))) == (["unused-node"], 1)


def test_what_is_silenced_or_off_is_left():
    text = chain([1, 0])
    assert fix(text, {"out-of-order": None}) == text
    silenced = text.replace("(v1)", "(v1) # opgraph: ignore[out-of-order]")
    assert fix(silenced) == silenced


@pytest.mark.parametrize(("line", "note"), [("w = Neg (", "cannot be read"), ("v1 = Abs (v0)", "more than once")])
def test_doubt_stops_the_sort_and_says_why(line, note):
    outcome = fix_all(analyse(chain([1, 0]).replace("}", f"  {line}\n}}")))
    assert outcome.edits == []
    assert note in outcome.notes[0]


@in_every_syntax
def test_a_schedule(spelt):
    text = spelt(model("g (float x) => (float y) {\n  b = Neg (x)\n  a = Relu (x)\n  y = Add (a, b)\n}\n"))
    for title in ("Schedule the nodes by name", "Schedule the nodes with Relu first"):
        mended = fixed(text, title, at="Relu")
        assert ([node.output[0] for node in proto(mended).graph.node], run(mended)) == (list("aby"), run(text))


@st.composite
def edits_of(draw, text):
    cuts = sorted(draw(st.lists(st.integers(0, len(text)), max_size=8)))
    return [Edit(*span, draw(st.text("XY", max_size=3))) for span in zip(cuts[::2], cuts[1::2], strict=False)]


@given(st.data())
def test_two_rounds_of_edits_compose(data):
    text = "abcdefghijkl"
    middle = apply_edits(text, first := data.draw(edits_of(text)))
    result = apply_edits(middle, second := data.draw(edits_of(middle)))
    assert apply_edits(text, composed(first, second, result)) == result
