"""An edit that opens or closes a cycle changes what the nodes on it read, even those far from the edit."""

import pytest

from opgraph.text.spans import Edit
from tests.support import analyse, marks, onnx_text, type_of

# The rank of `a` is unknown with the cycle and without it, so `b` keeps its type and passes no change on to `c`.
OPEN = onnx_text("""
    net (float[4] x, int64[N] sizes) => (int64 d)
    {
      a = Reshape (x, sizes)
      b = Size (a)
      c = Neg (b)
      d = Neg (c)
    }
    """)
CLOSED = OPEN.replace("Reshape (x", "Reshape (d")


@pytest.mark.parametrize(
    ("text", "operand", "expected_marks", "expected_type"),
    [(OPEN, "d", [("cycle", 4)], "?[...]"), (CLOSED, "x", [], "int64[]")],
    ids=["closing", "opening"],
)
def test_the_nodes_on_a_cycle_are_inferred_again(text, operand, expected_marks, expected_type):
    analysis = analyse(text)
    start = text.index("Reshape (") + len("Reshape (")
    assert analysis.edit(Edit(start, start + 1, operand))
    analysis.advance()
    assert marks(analysis, loud=True) == expected_marks
    assert str(type_of(analysis, "d")) == expected_type
