"""`axis-limit`, and the conditions in hovers."""

import pytest

from opgraph.ide.hover import hover_at
from opgraph.ide.markup import as_plain_text
from opgraph.inference.overrides import Overrides
from opgraph.text.spans import Edit
from tests.support import analyse, findings, marks, onnx_text

DECODER = onnx_text("""
    g (float[seq] x, float[past] cache, float[512] table) => (float[seq] y) <int64 one = {1}> {
      length = Size (x)
      start = Size (cache)
      stop = Add (start, length)
      positions = Range (start, stop, one)
      y = Gather (table, positions)
    }
""")
BLOCKS = onnx_text("""
    g (float[1, 1, height, width] x) => (float[1, 64, ?, ?] y) {
      y = SpaceToDepth <blocksize = 8> (x)
    }
""")


def messages(text, axes=None, **ranges):
    found = findings(analyse(text, Overrides(axes=axes or {}, ranges=ranges)))
    return [finding.message for finding in found if finding.code == "axis-limit"]


def test_without_a_range_a_condition_is_no_diagnostic():
    assert marks(analyse(DECODER)) == []


@pytest.mark.parametrize(
    ("text", "axes", "ranges", "sentences"),
    [
        (DECODER, {}, {"seq": (1, 4096)}, ["at seq = 513, in Gather", "past + seq <= 512.", "sizes 1..512 can fit"]),
        (DECODER, {"past": 12}, {"seq": (1, 4096)}, ["at seq = 501,", "needs seq <= 500.", "sizes 1..500 fit"]),
        (DECODER, {}, {"seq": (1, 300), "past": (0, 300)}, ["at seq = 213 with past = 300,"]),
        (DECODER, {"past": 0}, {"seq": (10**15, 10**18)}, [f"at seq = {10**15},", "no size fits"]),
        (BLOCKS, {}, {"height": (224, 999)}, ["at height = 225,", "sizes 224, 232, 240, 248 and so on fit"]),
        (BLOCKS, {}, {"height": (7, 9), "width": (8, 17)}, ["height = 7 and at width = 9", "only 8 fits", "8 and 16"]),
    ],
)
def test_a_range_that_breaks_a_condition_gets_one_mark(text, axes, ranges, sentences):
    (message,) = messages(text, axes, **ranges)
    assert [sentence for sentence in sentences if sentence not in message] == []


@pytest.mark.parametrize("ranges", [{"seq": (1, 512)}, {"seq": (1, 256), "past": (0, 256)}, {"other": (1, 9999)}])
def test_a_range_that_fits_gets_none(ranges):
    assert messages(DECODER, **ranges) == []


def test_in_a_branch_that_the_data_chooses_it_is_a_warning():
    text = onnx_text("""
        g (float[n] x, bool c) => (float y) <int64 first = {0}, int64 last = {7}> {
          y = If (c) <then_branch = a () => (float r) { r = Gather (x, first) },
                      else_branch = b () => (float q) { q = Gather (x, last) }>
        }
    """)
    (finding,) = findings(analyse(text, Overrides(ranges={"n": (1, 9)})))
    assert finding.severity == "warning"
    assert finding.message.startswith("If this block runs, the model fails at n = 1,")


def test_the_mark_follows_an_edit():
    analysis = analyse(DECODER, Overrides(ranges={"seq": (1, 600)}))
    assert marks(analysis) == [("axis-limit", 7)]
    start = DECODER.index("512")
    assert analysis.edit(Edit(start, start + 3, "600"))
    analysis.advance()
    assert marks(analysis) == []


@pytest.mark.parametrize(
    ("word", "expected"), [("x,", "Needs past + seq <= 512 at y (Gather)"), ("Gather", "Needs past + seq <= 512")]
)
def test_the_hovers_of_the_input_and_of_the_node_show_a_condition(word, expected):
    analysis = analyse(DECODER)
    assert expected in as_plain_text(hover_at(analysis, DECODER.index(word)).blocks)
    assert "Needs" not in as_plain_text(hover_at(analysis, DECODER.index("Range")).blocks)
