from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from opgraph.graph.model import Note
from opgraph.ide.hover import hover_at
from opgraph.ide.markup import Bullets, CodeBlock, InlineCode, Paragraph, as_markdown, as_plain_text
from opgraph.text.names import printable
from tests.ide.marked import CALLS, LOOP, mark, marked

CONV = """
g (float[N,3,224,224] x, float[8,3,7,7] w) => (float[N,8,?,?] y) {
  [stem] c = Conv <strides = [2, 2], pads = [3, 3, 3, 3]> (x, w)
  [act] y = Relu (c)
}"""


def hover(text):
    analysis, offset, _ = marked(text)
    found = hover_at(analysis, offset)
    return found and as_plain_text(found.blocks)


def test_value():
    assert hover(mark(CONV, "Relu ($0c)")).splitlines() == [
        "c: float32[N, 8, 112, 112]",
        "",
        "Output of stem (Conv), compute order 1.",
        "",
        "- Axes: batch, channel, height, width",
        "- N is axis 0 of the input x",
        "- Resolution: 112 \u00d7 112, from 224 \u00d7 224",
        "- Receptive field: 7 \u00d7 7, stride 2 \u00d7 2, padding 3 \u00d7 3",
        "- Size: 401408 * N bytes",
        "- Used by act (Relu)",
    ]


CASES = {
    "declared": (mark(CONV, "$0y = Relu"), "Declared as float32[N, 8, ?, ?]", "Used by the graph's output"),
    "bytes": (mark(CONV, "(x, $0w)"), "Input.", "Size: 4.6 KiB in 1,176 elements"),
    "operator": (mark(CONV, "$0Conv"), "Conv(X, W, B?) -> Y", "in   W  w: float32[8, 3, 7, 7]", "onnx.ai"),
    "attribute": (mark(CONV, "$0strides"), "strides: ints", "Attribute of Conv"),
    "label": (mark(CONV, "[$0stem]"), "Node stem (Conv), compute order 1."),
    "call": (mark(CALLS, "a = local.$0Twice"), "Twice(p) -> q", "x: float32[N, 3]"),
    "function": (mark(CALLS, "\n$0Twice (p)"), "Called by first (local.Twice), second (local.Twice)."),
    "unused": (mark(CALLS, "float[3] $0w"), "Nothing reads it"),
    "placeholder": (
        mark(CALLS, "Twice ($0p)"),
        "Placeholder of Twice.",
        "In first (local.Twice): x: float32[N, 3]",
        "In second (local.Twice): z: float32[5]",
    ),
    "by call": (mark(CALLS, "$0q = Add"), "In first (local.Twice): float32[N, 3]", "second (local.Twice): float32[5]"),
    "operands by call": (mark(CALLS, "$0Add"), "In second (local.Twice):\n\nin   A  p: float32[5]"),
    "axes": ("g (float[N,S,2] x) => () { $0a = Neg (x) }", "N, S are axes 0, 1 of the input x"),
    "unnamed": ("g (float[2,?] x) => () { $0a = Transpose (x) }", "Axis 0 follows axis 1 of the input x", "8 B if"),
    "loop-carried": (mark(LOOP, "Add ($0sum"), "start: float32[2] at first, then next: float32[2]"),
    "constant": ("g () => () <int64[2,2] $0k = {1, 2, 3, 4}> {}", "Weight.", "Value: [[1, 2], [3, 4]]"),
    "symbolic values": ("g (float[N,3] x) => () { $0s = Shape (x) }", "Value: [N, 3]"),
    "default": ("g (float[1] $0k = {0.5}) => () {}", "Input, with a stored default.", "Default: [0.5]"),
    "data": (
        "g (float[9] x) => () { [find] n = NonZero (x) t = Transpose (n) $0u = Neg (t) }",
        "depends on the data, and is set by find (NonZero)",
    ),
    "no rule": (
        "g (float[9] x) => () { [odd] a = local.Odd (x) b = Neg (a) $0c = Neg (b) }",
        "The shape is unknown: inference stopped at odd (local.Odd).",
    ),
    "fault": ("g (float[2] x, float[3] z) => () { a = Add (x, z) $0b = Neg (a) }", "at a (Add), which has a fault."),
    "undefined": ("g () => () { a = Neg (z) $0b = Neg (a) }", "which reads the undefined z."),
    "cycle": ("g () => () { a = Neg (b) $0b = Neg (a) }", "which is on a cycle."),
    "shapeless input": ("g (float[] x) => () { $0a = Neg (x) }", "leaves out that of the input x.", "--input"),
}


@pytest.mark.parametrize("case", CASES)
def test_hover_says(case):
    text, *phrases = CASES[case]
    shown = hover(text)
    assert [phrase for phrase in phrases if phrase not in shown] == [], shown


def test_shapes_that_differ_by_call_are_not_called_unknown():
    assert "unknown" not in hover(mark(CALLS, "$0q = Add"))


def test_unnamed_sizes_give_no_resolution_and_no_empty_size():
    shown = hover("g (float[1,3,?,?] x, float[8,3,2,2] w) => () { $0c = Conv (x, w) }")
    assert "Receptive field" in shown
    assert "Resolution" not in shown and "Size" not in shown


def test_an_undefined_name_has_no_hover():
    assert hover("g () => () { a = Neg ($0z) }") is None


def test_a_recorded_line_is_linked_where_the_file_is_near_the_model(tmp_path):
    (tmp_path / "my net.py").touch()
    analysis, offset, _ = marked(mark(CONV, "Relu ($0c)"), path=tmp_path / "m.onnxtxt")
    node = analysis.model.main.nodes[0]
    node.module = ("net", "stem")
    node.notes = (Note("Source", "self.stem(x)", "/elsewhere/my net.py", 12), Note("Caller", "", "/gone.py", 3))
    shown = as_markdown(hover_at(analysis, offset).blocks)
    assert f"Source: [my net.py:12]({tmp_path.as_uri()}/my%20net.py#L12) `self.stem(x)`" in shown
    assert "Caller: `gone.py:3`" in shown
    assert "Module: `net > stem`" in shown


@given(st.lists(st.sampled_from([*"`*_[]()<>&#!\\-+|~\n1.=a", "```", "a b", "&amp;", "http://a.b"]), min_size=1))
def test_names_stay_text_in_markdown(pieces):
    name = "".join(pieces)
    blocks = [CodeBlock([name]), Paragraph([name]), Bullets([["See ", InlineCode(name)]])]
    shown = escape(printable(name))
    assert MarkdownIt().enable("strikethrough").render(as_markdown(blocks)) == (
        f'<pre><code class="language-text">{shown}\n</code></pre>\n<p>{shown}</p>\n'
        f"<ul>\n<li>See <code>{shown}</code></li>\n</ul>\n"
    )
