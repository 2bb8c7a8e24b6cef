"""What can be proved of expressions from the fact that no symbol is negative."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from math import gcd, inf

from opgraph.graph.dimensions.terms import (
    Atom,
    Dim,
    Expr,
    Known,
    atoms_of,
    combine,
    exact_quotient,
    expand_product,
    isolate,
)

# Case splits in one proof. Without a cap, k minima and maxima could cost 2^k.
_PROOF_STEPS = 48

Interval = tuple[float, float]


def at_least(first: Dim, second: Dim, *, nonempty: bool = False) -> bool:
    """Tells whether `first >= second` is certain. With `nonempty`, every input's size is assumed to be 1 or more."""
    if first is None or second is None:
        return False
    if isinstance(first, int) and isinstance(second, int):
        return first >= second
    if isinstance(first, int) or isinstance(second, int):
        # Most comparisons with a number are settled by the other side's range, without building the difference.
        (least, most), (low, high) = _interval(first, nonempty), _interval(second, nonempty)
        if least >= high or most < low:
            return least >= high
    return _never_negative(combine((1, first), (-1, second)), nonempty)


def less(first: Dim, second: Dim) -> bool | None:
    """Tells whether `first < second`, or gives None if that depends on the symbols."""
    if first is None or second is None:
        return None
    if at_least(first, second):
        return False
    if isinstance(first, int):
        return at_least(second, first + 1) or None
    if isinstance(second, int):
        return at_least(second - 1, first) or None
    return _never_negative(combine((1, second), (-1, first), (-1, 1)), False) or None


def equal(first: Dim, second: Dim) -> bool | None:
    """Tells whether the two are equal, or gives None if that depends on the symbols."""
    if first is None or second is None:
        return None
    if first == second or (isinstance(first, int) and isinstance(second, int)):
        return first == second
    return _equal_expressions(first, second)


@lru_cache(maxsize=8192)
def _equal_expressions(first: Known, second: Known) -> bool | None:
    gap = combine((1, first), (-1, second))
    if isinstance(gap, int):
        return gap == 0
    if gap.terms.get((), 0) % gcd(*(n for factors, n in gap.terms.items() if factors)):
        return False
    below, above = less(first, second), less(second, first)
    if below or above:
        return False
    return None if below is None or above is None else True


def differ(first: Dim, second: Dim) -> bool:
    """Tells whether the two are unequal for all values of the symbols."""
    return first != second and equal(first, second) is False


def grows(dim: Dim) -> bool:
    """Tells whether it is a sum of products of sizes and their quotients by numbers, with none of them subtracted."""
    if not isinstance(dim, Expr):
        return False
    return all(n > 0 for factors, n in dim.terms.items() if factors) and all(
        atom.origin or (atom.kind == "//" and isinstance(atom.arguments[1], int) and grows(atom.arguments[0]))
        for atom in atoms_of(dim)
    )


@lru_cache(maxsize=8192)
def _never_negative(value: Known, nonempty: bool) -> bool:
    return _prove(value, nonempty, iter(range(_PROOF_STEPS)))


def _prove(value: Known, nonempty: bool, steps: Iterator[int]) -> bool:
    """Replaces quotients, minima and maxima by their bounds, until interval arithmetic decides the sign."""
    low, high = _interval(value, nonempty)
    if low >= 0 or high < 0 or isinstance(value, int) or next(steps, None) is None:
        return low >= 0
    for atom in sorted(atoms_of(value), key=lambda atom: -atom.size):
        if atom.kind in ("symbol", "/") or (parts := isolate(value, atom)) is None:
            continue
        weight, rest = parts
        least, most = _interval(weight, nonempty)
        if least < 0 < most:
            continue
        rising = least >= 0
        if atom.kind == "//":
            top, bottom = atom.arguments
            bound = combine((1, top), (-1, bottom), (1, 1)) if rising else top
            if not isinstance(bottom, int):
                # In a remainder, the quotient comes multiplied by its divisor.
                times = exact_quotient(weight, bottom)
                if times is None or _interval(bottom, nonempty)[0] < 0:
                    continue
                return _prove(combine((1, expand_product(times, bound)), (1, rest)), nonempty, steps)
            # The value is whole, so it is enough that it exceeds -1.
            relaxed = combine((1, expand_product(weight, bound)), (bottom, rest), (bottom - 1, 1))
            return _prove(relaxed, nonempty, steps)
        cases = (
            _prove(combine((1, expand_product(weight, case)), (1, rest)), nonempty, steps) for case in atom.arguments
        )
        if (atom.kind == "min") == rising:
            return all(cases)
        if any(cases):
            return True
    return False


@lru_cache(maxsize=8192)
def _interval(value: Known, nonempty: bool) -> Interval:
    if isinstance(value, int):
        return value, value
    low: float = 0
    high: float = 0
    for factors, n in value.terms.items():
        ends = [_times(n, 1)]
        for atom in factors:
            corners = [_times(a, b) for a in ends for b in _atom_interval(atom, nonempty)]
            ends = [min(corners), max(corners)]
        low, high = low + ends[0], high + ends[-1]
    return low, high


def _times(first: float, second: float) -> float:
    product = first * second if first and second else 0
    # An int too large for a float cannot be added to infinity.
    if abs(product) < 2**256:
        return product
    return inf if product > 0 else -inf


@lru_cache(maxsize=8192)
def _atom_interval(atom: Atom, nonempty: bool) -> Interval:
    if atom.kind == "symbol":
        return int(nonempty and atom.origin != "data"), inf
    lows, highs = zip(*(_interval(argument, nonempty) for argument in atom.arguments), strict=True)
    if atom.kind in ("min", "max"):
        pick = min if atom.kind == "min" else max
        if len(atom.arguments) == 2 and combine(*((1, each) for each in atom.arguments)) == 0:
            # An absolute value, or its negative.
            return (max(*lows, 0), max(highs)) if atom.kind == "max" else (min(lows), min(*highs, 0))
        return pick(lows), pick(highs)
    low, high = lows[0], highs[0]
    if low < 0 and _never_negative(atom.arguments[0], nonempty):
        low = 0
    if atom.kind == "//" and isinstance(bottom := atom.arguments[1], int):
        return low if abs(low) == inf else low // bottom, high if abs(high) == inf else high // bottom
    return (0, high) if low >= 0 and lows[1] >= 0 else (-inf, inf)
