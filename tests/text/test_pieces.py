import random

from opgraph.text.pieces import PieceTable
from opgraph.text.spans import Edit, apply_edits


def test_a_piece_table_reads_as_the_string_would():
    rng = random.Random(0)
    text = "".join(rng.choices("ab\n", weights=[200, 200, 1], k=300_000))
    table = PieceTable(text)
    for _ in range(400):
        start = rng.randrange(len(text) + 1)
        edit = Edit(start, min(start + rng.choice([0, 1, 500]), len(text)), rng.choice(["", "x", "\n", "é" * 1200]))
        text, table = apply_edits(text, [edit]), table.edited(edit)
        low, high = sorted(rng.randrange(len(text) + 5) for _ in range(2))
        assert (len(table), table.between(low, high)) == (len(text), text[low:high])
        assert (table.find("\n", low), table.rfind("\n", high)) == (text.find("\n", low), text.rfind("\n", 0, high))
    assert (str(table), table.is_ascii) == (text, False)


def test_an_edit_leaves_the_earlier_text_as_it_was():
    before = PieceTable("one two")
    after = before.edited(Edit(0, 3, "three"))
    assert (str(before), str(after)) == ("one two", "three two")
