import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opgraph.text.document import TextDocument
from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Edit, apply_edits, covering_edit, minimal_edit

texts = st.text("ab\r\n\f\u2028é😀", max_size=12)
changes = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 4), texts), min_size=1, max_size=8)


def edits_of(text, changes):
    for start, length, new in changes:
        start = min(start, len(text))
        edit = Edit(start, min(start + length, len(text)), new)
        text = apply_edits(text, [edit])
        yield edit, text


@given(texts, changes)
def test_lines_follow_edits(text, changes):
    document = TextDocument(text)
    for edit, expected in edits_of(text, changes):
        document.apply(edit)
        lines = [line.rstrip("\r\n") for line in io.StringIO(expected + "$", newline="").readlines()]
        lines[-1] = lines[-1][:-1]
        assert document.text == expected
        assert [expected[slice(*document.line_span(i))] for i in range(document.line_count)] == lines


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 7), ("utf-16", 4), ("utf-32", 3)])
def test_columns_count_in_the_agreed_encoding(encoding, column):
    document = TextDocument("first\r\né😀 x\n", encoding)
    assert document.position(document.text.index("x")) == (1, column)
    assert document.offset(1, column) == document.text.index("x")


@given(st.text("a\né😀", max_size=12), st.permutations(range(13)), st.sampled_from(["utf-8", "utf-16"]))
def test_positions_round_trip_in_any_order(text, offsets, encoding):
    document = TextDocument(text, encoding)
    for offset in offsets:
        assert document.offset(*document.position(offset)) == min(offset, len(text))


def test_a_position_past_the_end_means_the_end():
    document = TextDocument("ab\n😀", "utf-16")
    assert [document.offset(0, 99), document.offset(1, 99), document.offset(7, 0)] == [2, 4, 4]


@given(texts, changes)
def test_a_covering_edit_does_what_the_series_did(text, changes):
    edits, results = zip(*edits_of(text, changes), strict=True)
    assert apply_edits(text, [covering_edit(edits, PieceTable(results[-1]).between)]) == results[-1]


def test_a_minimal_edit_keeps_only_the_difference():
    assert minimal_edit("y = Relu (x)", Edit(0, 12, "y = Relu (xz)")) == Edit(11, 11, "z")
    assert minimal_edit("aaa", Edit(0, 3, "aa")) == Edit(2, 3, "")
