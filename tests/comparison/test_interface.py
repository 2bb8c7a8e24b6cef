import pytest

from tests.comparison.support import compared
from tests.support import onnx_text

PLAIN = "(float[N, 4] x, float[N, 4] z) => (a, b) { a = Relu (x) b = Neg (z) }"


def changes(old, new):
    comparison = compared(onnx_text(f"g {old}"), onnx_text(f"g {new}"))
    return [(change.message, change.breaks_callers) for change in comparison.changes if change.is_of_interface]


@pytest.mark.parametrize(
    ("edits", "message", "breaks"),
    [
        ({" x": " image", "(x)": "(image)"}, "The input 'x' was renamed to 'image'", True),
        ({"(a,": "(score,", "a =": "score ="}, "The output 'a' was renamed to 'score'", True),
        ({" z)": " z, int64 k)"}, "The input 'k' was added, as int64[]", True),
        ({" z)": " z, int64 k = {1})"}, "The input 'k' was added, as int64[]", False),
        ({", float[N, 4] z": "", "(z)": "(x)"}, "The input 'z' was removed", True),
        ({"(a, b)": "(a)"}, "The output 'b' was removed", True),
        ({"(a, b)": "(a, b, c)", "}": "c = Abs (x) }"}, "The output 'c' was added, as float32[N, 4]", False),
        ({"(a, b)": "(b, a)"}, "The output 'a' has moved from position 0 to 1", True),
        ({"x, float[N, 4] z": "z, float[N, 4] x"}, "The input 'x' has moved from position 0 to 1", True),
        ({"Neg (z)": "Transpose (z)"}, "The output 'b' was float32[N, 4], and is now float32[4, N]", True),
        ({"Neg (z)": "IsNaN (z)"}, "The output 'b' was float32[N, 4], and is now bool[N, 4]", True),
    ],
)
def test_one_change(edits, message, breaks):
    new = PLAIN
    for before, after in edits.items():
        new = new.replace(before, after, 1)
    assert changes(PLAIN, new) == [(message, breaks)]


def test_an_output_in_front_moves_the_others():
    new = PLAIN.replace("(a, b)", "(c, a, b)").replace("}", "c = Abs (x) }")
    assert changes(PLAIN, new)[1] == ("The output 'a' has moved from position 0 to 1", True)


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("float[1, 4] x", "float[N, 4] x", False),
        ("float[N, 4] x", "float[batch, 4] x", False),
        ("float[N, 4] x", "float[?, 4] x", False),
        ("float[N, 4] x", "float[1, 4] x", True),
        ("float[N, 4] x", "float[N, 5] x", True),
        ("float[N, 4] x", "float[N, 4, 1] x", True),
        ("float[N, 4] x", "double[N, 4] x", True),
        ("float[N, M] x", "float[N, N] x", True),
        ("float[N] x, float[M] z", "float[M] x, float[M] z", True),
    ],
)
def test_an_input_may_only_take_more(old, new, breaks):
    found = changes(*(f"({inputs}) => (y) {{ y = Relu (x) }}" for inputs in (old, new)))
    assert found
    assert any(is_breaking for _, is_breaking in found) == breaks


def test_the_names_of_an_outputs_axes_are_no_change():
    old, new = (f"(float[N] x) => (int64[1, {name}] y) {{ y = NonZero (x) }}" for name in ("unk__1", "unk__7"))
    assert changes(old, new) == []
