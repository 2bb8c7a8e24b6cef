"""After any edits, a model that was kept up to date says what a fresh analysis says."""

import random
import re
from itertools import pairwise

import onnx
import pytest
from google.protobuf import json_format, text_format

from opgraph.analysis.description import describe
from opgraph.ide.hover import hover_at, is_hover_ready
from opgraph.incremental import moving, reparsing
from opgraph.text.spans import Edit, apply_edits
from opgraph.workspace import loading
from tests.support import analyse, findings, onnx_text

MODEL = onnx_text("""
    net (float[N, S, 8] x, bool flag, int64 turns) => (float[N, S, 8] y, int64[3, ?] found)
    <float[8] bias = {1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0}, int64[4] heads = {0, 0, 2, 4}, float[N, S, 8] sum>
    {
      [first] sum = Add (x, bias)
      size = Shape (sum)
      split = Reshape (sum, heads)
      soft = Softmax <axis = -1> (split)
      "/joined/0" = Reshape (soft, size)
      [call] gated = local.Gate <alpha = 0.5> ("/joined/0", x)
      picked = If (flag) <
        then_branch = yes () => (float[N, S, 8] left) {
          scaled = Mul (gated, sum)
          left = If (flag) <
            then_branch = deep () => (float[N, S, 8] low) <float[1] two = {2.0}> {
              some = NonZero (scaled)
              low = Mul (scaled, two)
            },
            else_branch = flat () => (float[N, S, 8] high) {
              high = local.Twice (x)
            }
          >
        },
        else_branch = no () => (float[N, S, 8] right) {
          right = local.Gate (sum, gated)
        }
      >
      last = Loop (turns, flag, picked) <
        body = step (int64 turn, bool go, float[N, S, 8] state) => (bool on, float[N, S, 8] next) {
          on = Identity (go)
          next = Add (state, bias)
        }
      >
      found = NonZero (last)
      [final] y = Add (last, x)
    }
    <domain: "local", opset_import: ["" : 20]>
    Gate <alpha: float = 1.0> (a, b) => (out)
    {
      gate = LeakyRelu <alpha: float = @alpha> (a)
      out = Mul (gate, b)
    }
    <domain: "local", opset_import: ["" : 20, "local" : 1]>
    Twice (a) => (out)
    {
      once = local.Gate (a, a)
      out = local.Gate (once, a)
    }
    """)
NAMES = ["x", "bias", "heads", "sum", "size", "split", "soft", "gated", "picked", "last", "state", "gate", "y", "a"]
NAMES += ["scaled", "two", "low", "once", "out", "flag", "Gate", "Twice"]
NAME = re.compile(rf"\b({'|'.join(NAMES)})\b")
HEADING = re.compile(r"\b(?:net|Gate|Twice|alpha|domain|local)\b|(?<=: )\d+")
FUNCTION_START = re.compile(r'<domain|functions \{|\{\n      "name": "(?:Gate|Twice)')
TEXTS = {
    "text": lambda: MODEL,
    "textproto": lambda: text_format.MessageToString(onnx.parser.parse_model(MODEL)),
    "json": lambda: json_format.MessageToJson(onnx.parser.parse_model(MODEL)),
}


BRACKETS = '{}()<>[]"'
ACTIONS = {
    "any": ["type", "delete", "misname", "misname", "rename", "number", "paste", "cut", "operand", "header"],
    "brackets": ["add bracket", "add bracket", "drop bracket", "drop bracket", "indent", "cut", "paste"],
    "headings": ["heading", "heading", "heading", "header", "misname", "function"],
}


def random_edits(rng, text, actions):
    """One action of a user's, as edits that each apply to the outcome of the one before."""
    at = rng.randrange(len(text))
    names = list(NAME.finditer(text))
    lines = list(re.finditer(r".*\n", text))
    match rng.choice(actions):
        case "add bracket":
            line = rng.choice(lines)
            at = rng.choice([at, line.end() - 1, line.end() - len(line[0].lstrip())])
            return [Edit(at, at, rng.choice(BRACKETS))]
        case "drop bracket":
            return [Edit(*rng.choice(list(re.finditer(f"[{re.escape(BRACKETS)}]", text))).span(), "")]
        case "indent":
            at = rng.choice(lines).start()
            return [Edit(at, at, "  ")]
        case "header":
            found = rng.choice(list(re.finditer(r"(?i)version\W*(\d+)|\"\" : (\d+)|(^)", text)))
            return [Edit(*found.span(found.lastindex), rng.choice(["1", "9", "11", "13", "20", "", " "]))]
        case "heading":
            found = rng.choice(list(HEADING.finditer(text)) or names)
            at = rng.randint(*found.span())
            typed = rng.choice(["", "x", "1", rng.choice(BRACKETS), ","])
            return [rng.choice([Edit(at, min(at + 1, len(text)), typed), Edit(at, at, typed or "_")])]
        case "function":
            starts = [found.start() for found in FUNCTION_START.finditer(text)]
            if len(starts) < 2:
                return []
            start, end = rng.choice(list(pairwise(starts)))
            return [Edit(start, end, rng.choice(["", 2 * text[start:end]]))]
        case "type":
            return [Edit(at, at, rng.choice('{}()<>[]",=#\n z'))]
        case "delete":
            return [Edit(at, min(at + rng.choice([1, 1, 5, 40]), len(text)), "")]
        case "misname":
            return [Edit(*rng.choice(names).span(), rng.choice(NAMES))]
        case "rename":
            old, new = rng.choice(names)[0], rng.choice([*NAMES, "fresh"])
            return [Edit(*found.span(), new) for found in reversed(names) if found[0] == old]
        case "operand":
            end = rng.choice(list(re.finditer(r"\w(?=\))", text)) or names).end()
            return [Edit(end, end, f", {rng.choice(NAMES)}")]
        case "number":
            return [Edit(*rng.choice(list(re.finditer(r"\d", text))).span(), str(rng.randrange(9)))]
        case "paste":
            first, target = rng.randrange(len(lines)), rng.choice(lines).start()
            return [Edit(target, target, "".join(line[0] for line in lines[first : first + rng.choice([1, 1, 6])]))]
        case _:
            return [Edit(*rng.choice(lines).span(), "")]


def everything(analysis):
    places = [
        (graph.landmarks(), [(node.span, node.problems) for node in graph.statements])
        for graph in analysis.model.graphs()
    ]
    found = [finding._replace(node=None) for finding in findings(analysis)]
    return places, found, describe(analysis), analysis.index.size


def edit_at_random(syntax, actions, seed, count):
    """Compares with a fresh analysis after each action, and gives the number of edits that were incremental."""
    rng, text = random.Random(seed), TEXTS[syntax]()
    onnx_format = loading.read_text(text).format

    def read():
        return loading.LoadedModel(onnx_format, onnx_format.read_text(text, syntax, None))

    analysis, undo, spliced = loading.analyse(read()), [], 0
    for _ in range(count):
        undoing = undo and rng.random() < 0.25 * len(undo)
        edits, inverse = undo.pop() if undoing else random_edits(rng, text, ACTIONS[actions]), []
        for edit in edits:
            before = text
            inverse.insert(0, Edit(edit.start, edit.start + len(edit.text), text[edit.start : edit.end]))
            text = apply_edits(text, [edit])
            if analysis.edit(edit):
                spliced += 1
            else:
                analysis = read().analysis()
            # An edit may arrive at any point of the inference, and a report be asked for at any point too.
            for _ in range(rng.randrange(6)):
                analysis.advance(0)
            findings(analysis)
        undo += [] if undoing else [inverse]
        if edits and rng.random() < 0.8:
            analysis.advance()
            assert everything(analysis) == everything(loading.analyse(read())), (before, edit)
    return spliced


@pytest.fixture
def small_limits(monkeypatch):
    """Makes a small model use what only large ones would: many pages, and bodies that are skipped."""
    monkeypatch.setattr(moving, "_SHORTEST_PAGE", 97)
    monkeypatch.setattr(reparsing, "_SHORTEST_SKIPPED", 0)


@pytest.mark.parametrize("syntax", TEXTS)
@pytest.mark.parametrize("actions", ACTIONS)
def test_incremental_equals_from_scratch(syntax, actions, small_limits):
    assert sum(edit_at_random(syntax, actions, seed, 24) for seed in range(3)) > 24


def chain(count):
    nodes = "".join(f"  v{i + 1} = Add (v{i}, w)\n" for i in range(count))
    return onnx_text(f"net (float[N, 4] v0, float[4] w, float[5] w5) => (float[N, 4] v{count}) {{\n{nodes}}}")


def steps_after(analysis, old, new):
    start = analysis.model.text.index(old)
    assert analysis.edit(Edit(start, start + len(old), new))
    steps = 1
    while not analysis.advance(0):
        steps += 1
    return steps


def test_inference_stops_where_a_type_comes_out_the_same():
    short, long = (steps_after(analyse(chain(count)), "Add (v10,", "Mul (v10,") for count in (20, 500))
    assert short == long


def test_inference_runs_only_downstream():
    """Ten nodes follow the edit in the first two chains. In the third, the new type has much further to go."""
    short = steps_after(analyse(chain(20)), "(v10, w)", "(v10, w5)")
    long = steps_after(analyse(chain(500)), "(v490, w)", "(v490, w5)")
    early = steps_after(analyse(chain(500)), "(v10, w)", "(v10, w5)")
    assert short == long < early


@pytest.mark.parametrize("call", ["y = local.F (x, x)", "y = local.G (x)"])
def test_a_call_is_checked_again_when_the_functions_signature_changes(call):
    header = '<domain: "local", opset_import: ["" : 20, "local" : 1]>'
    functions = f"{header} F (a) => (out) {{ out = Relu (a) }}\n{header} G (a) => (out) {{ out = local.F (a, a) }}"
    analysis = analyse(onnx_text(f"net (float[4] x) => (float[4] y) {{ {call} }}\n{functions}"))
    assert {finding.code for finding in findings(analysis)} == {"bad-arity"}
    end = analysis.model.text.index("F (a)") + len("F (a")
    assert analysis.edit(Edit(end, end, ", b"))
    analysis.advance()
    assert [finding.code for finding in findings(analysis)] == ["unused-value"]


def test_a_mark_stays_while_its_node_waits_to_be_checked_again():
    analysis = analyse(chain(20).replace("(v10, w)", "(v10, w5)"))
    start = analysis.model.text.index("Add (v10")
    assert analysis.edit(Edit(start, start + 3, "Mul"))
    assert not analysis.complete
    assert [finding.code for finding in findings(analysis)] == ["shape-mismatch"]


def test_a_hover_that_does_not_wait_for_the_end_says_what_it_says_at_the_end():
    text = MODEL.replace("int64 turns", "int64 turns, float[K] a")
    final, analysis = analyse(text), loading.read_text(text).analysis()
    waiting = {found.start() for found in NAME.finditer(text)}
    while waiting:
        analysis.advance(0)
        for offset in [offset for offset in waiting if is_hover_ready(analysis, offset)]:
            assert hover_at(analysis, offset) == hover_at(final, offset)
            waiting.remove(offset)


def test_inference_can_stop_between_any_two_nodes_of_a_block():
    analysis, steps = loading.read_text(MODEL).analysis(), 1
    while not analysis.advance(0):
        steps += 1
    assert steps > sum(len(graph.statements) for graph in analysis.model.roots) + 10
    assert everything(analysis) == everything(analyse(MODEL))
