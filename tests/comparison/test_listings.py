from difflib import unified_diff

from opgraph.comparison.listings import aligned_listings
from tests.comparison.support import compared
from tests.support import onnx_text


def differing_lines(old, new):
    before, after = aligned_listings(compared(onnx_text(old), onnx_text(new)))
    lines = unified_diff(before.splitlines(), after.splitlines())
    return [line[0] + line[1:].strip() for line in lines if line.startswith(("+ ", "- "))]


def test_the_new_listing_takes_the_old_names_and_order():
    old = "g (float[4] x) => (y) <float half = {0.5}> { a = Relu (x) b = Mul (x, half) c = Abs (b) y = Add (a, c) }"
    new = """g (float[4] x) => (y) {
        k = Constant <value_float = 0.5> () c = Mul (x, k) a = Neg (c) b = Abs (a) v = Relu (x) y = Sub (v, b)
    }"""
    assert sorted(differing_lines(old, new)) == [
        "+a_new = Neg (b)",
        "+c = Abs (a_new)",
        "+y = Sub (a, c)",
        "-c = Abs (b)",
        "-y = Add (a, c)",
    ]


def test_the_readers_of_a_fusion_do_not_differ():
    old = "g (float[4] x) => (y) { s = Sigmoid (x) m = Mul (x, s) y = Neg (m) }"
    new = "g (float[4] x) => (y) { fused = HardSwish (x) y = Neg (fused) }"
    assert differing_lines(old, new) == ["-s = Sigmoid (x)", "-m = Mul (x, s)", "+m = HardSwish (x)"]


def test_a_changed_weight_is_marked():
    old, new = (f"g (float[6] x) => (y) <float[6] w = {{1, 2, 3, 4, 5, {n}}}> {{ y = Add (x, w) }}" for n in (6, 8))
    assert differing_lines(old, new) == [
        "-float32[6] w = ...",
        "+float32[6] w = ...  # weight differs in 1 of 6 elements, by up to 2",
    ]
