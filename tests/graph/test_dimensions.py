import ast
import operator
import pickle
import random

import pytest

from opgraph.graph import dimensions as d
from opgraph.graph.dimensions import add, floor_divide, maximum, minimum, modulo, multiply, subtract, symbol

batch, height, past, seq = map(symbol, ("batch", "height", "past", "seq"))


def halved(size, times):
    for _ in range(times):
        size = add(floor_divide(subtract(size, 1), 2), 1)
    return size


@pytest.mark.parametrize(
    ("dim", "shown"),
    [
        (add(seq, past), "past + seq"),
        (halved(height, 5), "(height + 31) // 32"),
        (add(floor_divide(subtract(height, 3), 2), 1), "(height - 1) // 2"),
        (subtract(add(seq, past), past), "seq"),
        (subtract(512, seq), "512 - seq"),
        (multiply(batch, add(past, seq), 12), "12 * batch * (past + seq)"),
        (floor_divide(multiply(batch, add(past, seq), 768), multiply(add(past, seq), 64)), "12 * batch"),
        (floor_divide(multiply(batch, seq, 6), multiply(batch, 4)), "3 * seq // 2"),
        (multiply(batch, subtract(height, 2), add(seq, 1)), "batch * (height - 2) * (seq + 1)"),
        (modulo(-2, multiply(4, seq)), "4 * seq - 2"),
        (modulo(height, 7), "height % 7"),
        (add(height, modulo(subtract(7, modulo(height, 7)), 7)), "7 * ((height + 6) // 7)"),
        (minimum(add(past, seq), 2**63 - 1), "past + seq"),
        (minimum(512, seq, 1024), "min(seq, 512)"),
        (maximum(minimum(seq, 512), seq), "seq"),
        (maximum(height, multiply(2, floor_divide(height, 2))), "height"),
        (add(minimum(seq, 4), maximum(subtract(seq, 4), 0)), "seq"),
        (floor_divide(add(maximum(subtract(seq, 1), 0), 1), 2), "seq // 2"),
        (add(floor_divide(seq, 2), d.ceil_divide(seq, 2)), "seq"),
        (minimum(modulo(1, add(past, seq)), add(past, seq)), "1 % (past + seq)"),
        (d.exact_root(multiply(4, seq, seq)), "2 * seq"),
        (d.exact_root(multiply(past, seq)), "?"),
        (subtract(floor_divide(add(seq, past), 2), floor_divide(subtract(seq, past), 2)), "past"),
        (d.ceil_divide(seq, 4), "(seq + 3) // 4"),
        (add(symbol("N+1"), symbol("if")), "'N+1' + 'if'"),
        (symbol("N+1"), "N+1"),
        (add(symbol("x", "unnamed"), 1), "?"),
    ],
)
def test_printing(dim, shown):
    assert d.show_dim(dim) == shown


def test_constant_results_are_ints():
    assert subtract(add(seq, 3), seq) == 3
    assert modulo(multiply(seq, 4), 2) == 0
    assert d.substitute(halved(height, 5), {height: 224}) == 7


def test_an_expression_survives_pickling():
    assert pickle.loads(pickle.dumps(halved(height, 2))) is halved(height, 2)


def test_comparisons():
    assert d.equal(seq, -1) is False
    assert d.equal(seq, 0) is None
    assert d.differ(multiply(2, seq), 7)
    assert d.less(modulo(seq, 4), 4) is True
    assert d.less(seq, past) is None
    assert not d.at_least(seq, 1)
    assert d.at_least(seq, 1, nonempty=True)


@pytest.mark.parametrize("start", [add(seq, past, 1), seq, 3])
def test_growth_ends_in_unknown(start):
    for _ in range(12):
        start = multiply(start, start)
    assert start is None


def test_endless_halving_ends_in_unknown():
    assert halved(height, 2000) is None


OPERATIONS = [
    (add, operator.add),
    (subtract, operator.sub),
    (multiply, operator.mul),
    (floor_divide, operator.floordiv),
    (modulo, operator.mod),
    (d.ceil_divide, lambda a, b: -(-a // b)),
    (minimum, min),
    (maximum, max),
]


def random_expression(rng, depth):
    """A dimension, and a function that computes it without simplifying."""
    if depth == 0 or rng.random() < 0.15:
        if rng.random() < 0.5:
            number = rng.randint(-3, 8)
            return number, lambda sizes: number
        name = rng.choice("abc")
        return symbol(name), lambda sizes: sizes[name]
    ours, plain = rng.choice(OPERATIONS)
    (left, first), (right, second) = random_expression(rng, depth - 1), random_expression(rng, rng.randrange(depth))
    return ours(left, right), lambda sizes: plain(first(sizes), second(sizes))


def test_simplifying_printing_and_comparing_keep_the_value():
    rng = random.Random(0)
    checked = 0
    for _ in range(1200):
        (dim, compute), (other, compute_other) = random_expression(rng, 4), random_expression(rng, 2)
        if dim is None:
            continue
        code = compile(ast.parse(d.show_dim(dim), mode="eval"), "", "eval")
        for _ in range(6):
            sizes = {name: rng.choice((0, 1, 2, 3, 7, 20)) for name in "abc"}
            try:
                truth, other_truth = compute(sizes), compute_other(sizes)
            except ZeroDivisionError:
                continue
            assert eval(code, dict(sizes)) == truth, (d.show_dim(dim), sizes)
            assert d.substitute(dim, {symbol(name): size for name, size in sizes.items()}) == truth
            assert d.less(dim, other) in (None, truth < other_truth)
            assert d.equal(dim, other) in (None, truth == other_truth)
            checked += 1
    assert checked > 2500
