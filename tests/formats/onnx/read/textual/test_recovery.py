import onnx
import pytest

from opgraph.formats.onnx.read.textual.reader import read_textual
from tests.formats.onnx.read.textual.samples import RICH, defined, problems, syntax_marks
from tests.support import analyse, marks, onnx_text

IN_BODIES = {"a", "b", "t", "two"}
PUNCTUATION = [offset for offset, character in enumerate(RICH) if character in '(){}[]<>",=']


def onnx_accepts(text):
    try:
        onnx.parser.parse_model(text)
    except onnx.parser.ParseError:
        return False
    return True


def line_of(offset):
    return RICH.count("\n", 0, offset) + 1


def test_no_prefix_fails_and_every_mark_is_in_the_text():
    for end in range(len(RICH)):
        assert all(0 <= span.start <= span.end <= end for _, span in problems(read_textual(RICH[:end])))


def test_a_deletion_is_an_error_exactly_when_onnx_says_so():
    for offset in range(len(RICH)):
        text = RICH[:offset] + RICH[offset + 1 :]
        assert (syntax_marks(read_textual(text)) == []) == onnx_accepts(text), offset


@pytest.mark.parametrize("copies", [0, 2], ids=["missing", "doubled"])
def test_one_wrong_bracket_or_quote_costs_one_mark(copies):
    names = defined(read_textual(RICH)) - IN_BODIES
    for offset in PUNCTUATION:
        text = RICH[:offset] + RICH[offset] * copies + RICH[offset + 1 :]
        if not onnx_accepts(text):
            model = read_textual(text)
            # A bracket that had a line to itself is missed at the end of the line above.
            assert [abs(line - line_of(offset)) <= 1 for line, _ in syntax_marks(model)] == [True], offset
            assert len(names - defined(model)) <= 1, offset


@pytest.mark.parametrize("above", ["  soft =", "      a = Add", "    },", "}\n\n<domain"])
@pytest.mark.parametrize(
    "line",
    [
        '[label] "a/b", c = com.acme.Op <k: ints = [1, 2], s = "x", v = float[2] {1, 2}> (x, "q/r")',
        "q = If (flag) <then_branch = g () => (float r) { r = Neg (x) }>",
    ],
)
def test_a_half_typed_line_costs_one_mark_on_that_line(line, above):
    offset, names = RICH.index(above), defined(read_textual(RICH))
    indent = " " * (6 if above.startswith("   ") else 2)
    for end in range(1, len(line)):
        text = f"{RICH[:offset]}{indent}{line[:end]}\n{RICH[offset:]}"
        if not onnx_accepts(text):
            model = read_textual(text)
            assert [line for line, _ in syntax_marks(model)] == [line_of(offset)], line[:end]
            assert names <= defined(model), line[:end]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("h = Relu (/a/b)", 'needs double quotes: "/a/b"'),
        ("h = Relu (conv.weight)", 'needs double quotes: "conv.weight"'),
        ("h = Relu (größe)", 'needs double quotes: "größe"'),
        ("h = Relu (12)", "begins with a digit"),
        ('h = Relu ("x)', "no partner"),
        ('"h = Relu (x)', "no partner"),
        ("h = Relu (x);", "no semicolons"),
        ("h Relu (x)", "Expected ',' or '='"),
        ("h = Relu (x", "Expected ',' or ')' after this."),
        ("h = Relu <> (x)", "Leave out the '<>'"),
        ("h = Elu <alpha = .5> (x)", "0.5"),
        ("h = Elu <alpha = 1e99> (x)", "too large"),
        ("h = Elu <alpha = 1.0> (x) <beta = 1.0>", "not both"),
        ("h = Pad <mode = edge> (x)", 'double quotes: "edge"'),
        ("h = Pad <mode = 'edge'> (x)", "straight double quotes"),
        ("h = ReduceSum <keepdims = True> (x)", "Write 1"),
        ("h = Transpose <perm = []> (x)", "perm: ints = []"),
        ("h = Transpose <perm: ints = 1> (x)", "square brackets"),
        ("h = Constant <value = float32[1] {1}> ()", "Write float."),
        ("h = Constant <value = float16 {1.5}> ()", "bits"),
    ],
)
def test_messages_say_what_to_do_and_the_rest_is_still_checked(line, advice):
    analysis = analyse(onnx_text(f"g (float[2] x) => (float[2] y) {{\n  {line}\n  y = Add (h, lost)\n}}"))
    assert marks(analysis, loud=True) == [("syntax", 3), ("undefined-name", 4)]
    assert advice in syntax_marks(analysis.model)[0][1]


def test_recovery_on_one_long_line():
    model = read_textual(onnx_text("g (float x) => (float y) { a = Relu (x) b = Add (a x) y = Relu (b) }"))
    assert [(node.outputs, node.broken) for node in model.main.nodes] == [
        (("a",), False),
        (("b",), True),
        (("y",), False),
    ]
    assert model.problems == []


def test_a_fault_in_a_signature_marks_the_graph_as_damaged():
    model = read_textual(onnx_text("g (float x => (float y) {\n  y = Relu (x)\n}"))
    assert (model.main.damaged, len(model.main.nodes)) == (True, 1)


def test_many_unclosed_bodies_cost_a_mark_each():
    model = read_textual(onnx_text("g () => () {\n" + "  y = If (c) <b = g () => () {\n" * 60 + "}"))
    assert [line for line, _ in syntax_marks(model)] == list(range(3, 63))
