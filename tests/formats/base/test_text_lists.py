import re

from hypothesis import given, settings
from hypothesis import strategies as st

from opgraph.formats.base.text_lists import Piece, TextList
from opgraph.text.spans import Span, apply_edits

BLANKS = st.sampled_from(["", " ", "\n", "\n  ", "\n\n\t", " # note, a9\n", "\n  # above\n  "])


@settings(max_examples=600)
@given(st.data(), st.integers(1, 5), st.booleans(), st.sampled_from(["\n", "\r\n"]))
def test_any_layout_becomes_any_list(data, count, commas, newline):
    def separator():
        return f"{data.draw(BLANKS)},{data.draw(BLANKS)}" if commas else data.draw(BLANKS) or " "

    members = "".join((separator() if i else "") + f"m{i}" for i in range(count))
    text = f"[{data.draw(BLANKS)}{members}{data.draw(BLANKS)}]".replace("\n", newline)
    spans = [Span(*found.span()) for found in re.finditer(r"m\d", text)]
    sequence = data.draw(st.lists(st.sampled_from([*range(count), Piece("n0"), Piece("n1")]), unique=True))
    result = apply_edits(text, TextList(text, spans, commas).rewrite(sequence))

    wanted = [f"m{entry}" if isinstance(entry, int) else entry.text for entry in sequence]
    tokens = re.findall(r"\w+|\S", re.sub("#.*", "", result))
    assert tokens == ["[", *(" , " if commas else " ").join(wanted).split(), "]"]
    assert result.count("\n") == result.count(newline) or newline not in text
    if set(range(count)) <= set(sequence):
        assert result.count("#") == text.count("#")
