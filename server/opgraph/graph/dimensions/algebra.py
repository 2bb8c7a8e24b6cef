"""Arithmetic on dimensions, with the simplifications that keep equal sizes looking equal."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import combinations
from math import gcd, isqrt
from typing import Literal

from opgraph import limits
from opgraph.graph.dimensions.bounds import at_least
from opgraph.graph.dimensions.terms import (
    Atom,
    Dim,
    Expr,
    Known,
    combine,
    common_factors,
    divide_terms,
    exact_quotient,
    expand_product,
    from_terms,
    key_of,
    of_atom,
    size_of,
    symbols_of,
    terms_of,
)

# Exporters write "no bound" as the largest or smallest int64.
_UNBOUNDED = 2**62
# Each operand of a minimum or maximum is compared with every other.
_MOST_OPERANDS = 12


def _limited(value: Dim) -> Dim:
    return None if value is None or size_of(value) > limits.EXPRESSION_SIZE else value


def add(*dims: Dim) -> Dim:
    total: Dim = 0
    for dim in dims:
        if dim is None or total is None:
            return None
        total = total + dim if isinstance(total, int) and isinstance(dim, int) else _sum(total, dim, 1)
    return _limited(total)


def subtract(first: Dim, second: Dim) -> Dim:
    if first is None or second is None:
        return None
    return _limited(first - second) if isinstance(first, int) and isinstance(second, int) else _sum(first, second, -1)


def negate(dim: Dim) -> Dim:
    return subtract(0, dim)


@lru_cache(maxsize=8192)
def _sum(first: Known, second: Known, sign: int) -> Dim:
    total = combine((1, first), (sign, second))
    # Nothing can be joined unless two terms vary.
    if isinstance(total, int) or len(total.terms) - (() in total.terms) < 2:
        return _limited(total)
    total = _with_quotients_joined(total)
    choices = [
        (factors[0], n)
        for factors, n in terms_of(total).items()
        if len(factors) == 1 and factors[0].kind in ("min", "max") and len(factors[0].arguments) == 2
    ]
    # The two parts of a cut axis, min(n, 4) and max(n - 4, 0), depend on one comparison and add up to n.
    for (one, m), (other, n) in combinations(choices, 2):
        a, b = one.arguments
        for c, d in (other.arguments, other.arguments[::-1]):
            if combine((1, a), (-1, b), (-1, c), (1, d)) == 0 and (m == -n if one.kind == other.kind else m == n):
                simplified = combine((m, a), (n, c if one.kind == other.kind else d))
                return _limited(combine((1, total), (-m, of_atom(one)), (-n, of_atom(other)), (1, simplified)))
    return _limited(total)


def _with_quotients_joined(total: Known) -> Known:
    """Joins two quotients whose roundings cancel: `(n + 1) // 2 + n // 2`, or `(n + k) // 2 - (n - k) // 2`."""
    quotients = [
        (of_atom(factors[0]), factors[0].arguments[0], bottom, n)
        for factors, n in terms_of(total).items()
        if len(factors) == 1 and factors[0].kind == "//" and isinstance(bottom := factors[0].arguments[1], int)
    ]
    for (one, top, bottom, m), (other, other_top, other_bottom, n) in combinations(quotients, 2):
        if bottom != other_bottom or abs(m) != abs(n):
            continue
        # -(x // k) is (k - 1 - x) // k, which turns a sum into a difference.
        both = combine((1, top), (1, other_top), (1 - bottom, 1)) if m == n else combine((1, top), (-1, other_top))
        if any(each % bottom for each in terms_of(both).values()):
            continue
        return combine((1, total), (-m, one), (-n, other), (m, divide_terms(terms_of(both), (), bottom)))
    return total


def multiply(*dims: Dim) -> Dim:
    if 0 in dims:
        return 0
    total: Dim = 1
    for dim in dims:
        if dim is None or total is None:
            return None
        total = _limited(total * dim) if isinstance(total, int) and isinstance(dim, int) else _product(total, dim)
    return total


@lru_cache(maxsize=8192)
def _product(first: Known, second: Known) -> Dim:
    return _limited(expand_product(first, second))


def exact_root(dim: Dim) -> Dim:
    """Gives the square root of a one-term square, such as a square image's patch count, or else None."""
    if not isinstance(dim, Expr):
        return None
    factors, n = next(iter(dim.terms.items()))
    root = multiply(isqrt(abs(n)), *map(of_atom, factors[::2]))
    return root if multiply(root, root) == dim and at_least(root, 0) else None


def floor_divide(top: Dim, bottom: Dim) -> Dim:
    """Rounds down. A symbolic divisor is assumed not to be zero."""
    if top is None or bottom is None or bottom == 0:
        return None
    return top // bottom if isinstance(top, int) and isinstance(bottom, int) else _quotient(top, bottom)


def ceil_divide(top: Dim, bottom: Dim) -> Dim:
    if isinstance(bottom, Expr) and at_least(bottom, 0):
        exact = None if top is None else exact_quotient(top, bottom)
        return floor_divide(add(top, bottom, -1), bottom) if exact is None else exact
    return negate(floor_divide(negate(top), bottom))


def truncating_divide(top: Dim, bottom: Dim) -> Dim:
    """Rounds towards zero, as C does. Inputs are taken not to be empty: `(n - 1) / 2` is `(n - 1) // 2`."""
    if not at_least(bottom, 0, nonempty=True):
        return negate(truncating_divide(top, negate(bottom))) if at_least(0, bottom) else None
    floor = floor_divide(top, bottom)
    if at_least(top, 0, nonempty=True) or multiply(floor, bottom) == top:
        return floor
    return subtract(floor_divide(maximum(top, 0), bottom), floor_divide(maximum(negate(top), 0), bottom))


def modulo(top: Dim, bottom: Dim) -> Dim:
    """Gives the remainder, with the divisor's sign as in Python.

    It is kept as a difference, so that padding to a multiple simplifies.
    """
    return None if bottom == 0 else subtract(top, multiply(bottom, floor_divide(top, bottom)))


@lru_cache(maxsize=8192)
def _quotient(top: Known, bottom: Known) -> Dim:
    if isinstance(bottom, int):
        return _limited(_divide_by_number(top, bottom))
    if (exact := exact_quotient(top, bottom)) is not None:
        return _limited(exact)
    top, bottom = _cancel(top, bottom)
    if isinstance(bottom, int):
        return floor_divide(top, bottom)
    if at_least(bottom, 0):
        # The divisor is not zero, so it is at least the number that divides all of its terms.
        least = gcd(*bottom.terms.values())
        for whole in (0, 1, -1):
            rest = combine((1, top), (-whole, bottom))
            if at_least(rest, 0) and (at_least(least - 1, rest) or at_least(subtract(bottom, 1), rest)):
                return whole
            if isinstance(rest, int) and -least <= rest < 0:
                return whole - 1
    return _limited(of_atom(Atom("//", (top, bottom))))


def _cancel(top: Known, bottom: Known) -> tuple[Known, Known]:
    upper, lower = terms_of(top), terms_of(bottom)
    factors, number = common_factors([*upper, *lower]), gcd(*upper.values(), *lower.values())
    return divide_terms(upper, factors, number), divide_terms(lower, factors, number)


def _divide_by_number(top: Known, bottom: int) -> Known:
    if isinstance(top, int):
        return top // bottom
    if bottom < 0:
        return _divide_by_number(combine((-1, top)), -bottom)
    whole = {factors: n // bottom for factors, n in top.terms.items() if not factors or n % bottom == 0}
    outside = from_terms(whole)
    inside = combine((1, top), (-bottom, outside))
    if isinstance(inside, int):
        return outside
    return combine((1, outside), (1, _divide_remainder(inside, bottom)))


def _divide_remainder(top: Expr, bottom: int) -> Known:
    """Divides a sum in which no coefficient is a multiple of `bottom`, and 0 <= the constant < `bottom`."""
    varying = {factors: n for factors, n in top.terms.items() if factors}
    if (shared := gcd(bottom, *varying.values())) > 1:
        return _divide_by_number(divide_terms(top.terms, (), shared), bottom // shared)
    for factors, n in varying.items():
        if len(factors) == 1 and abs(n) == 1 and factors[0].kind == "//":
            inner, divisor = factors[0].arguments
            if isinstance(divisor, int):
                rest = combine((1, top), (-n, of_atom(factors[0])))
                lifted = combine((n, inner), (divisor, rest), (divisor - 1, int(n < 0)))
                return _divide_by_number(lifted, divisor * bottom)
    if next(iter(varying.values())) < 0:
        return combine((-1, _divide_by_number(combine((-1, top), (bottom - 1, 1)), bottom)))
    if at_least(bottom - 1, top) and at_least(top, 0):
        return 0
    # Rounding may settle a comparison: (max(n - 1, 0) + 1) // 2 is n // 2.
    for kind in ("min", "max"):
        if len(cases := list(_alternatives(kind, top))) > 1:
            quotients = tuple(_divide_by_number(case, bottom) for case in cases)
            if (simplified := _extreme(kind, quotients)) is not None and simplified in quotients:
                return simplified
    return of_atom(Atom("//", (top, bottom)))


def ratio(top: Dim, bottom: Dim) -> Dim:
    """Gives a true quotient. It is never a size, but an element of a float tensor that will be rounded later."""
    if top is None or bottom is None or bottom == 0:
        return None
    if isinstance(bottom, Expr) and (exact := exact_quotient(top, bottom)) is not None:
        return _limited(exact)
    top, bottom = _cancel(top, bottom)
    return multiply(top, bottom) if bottom in (1, -1) else _limited(of_atom(Atom("/", (top, bottom))))


def as_ratio(dim: Dim) -> tuple[Dim, Dim]:
    """Undoes `ratio`."""
    if isinstance(dim, Expr) and dim.atom and dim.atom.kind == "/":
        return dim.atom.arguments[0], dim.atom.arguments[1]
    return dim, 1


def minimum(*dims: Dim) -> Dim:
    return _extreme("min", dims)


def maximum(*dims: Dim) -> Dim:
    return _extreme("max", dims)


@lru_cache(maxsize=8192)
def _extreme(kind: Literal["min", "max"], dims: tuple[Dim, ...]) -> Dim:
    if None in dims:
        return None
    sign = 1 if kind == "max" else -1

    def dominates(one: Known, other: Known) -> bool:
        if isinstance(other, int) and isinstance(one, Expr) and sign * other <= -_UNBOUNDED:
            return True
        return at_least(one, other) if kind == "max" else at_least(other, one)

    candidates = {each for dim in dims if dim is not None for each in _alternatives(kind, dim)}
    kept: list[Known] = []
    for candidate in sorted(candidates, key=lambda each: (size_of(each), key_of(each))):
        if not any(dominates(other, candidate) for other in kept):
            kept = [*(other for other in kept if not dominates(candidate, other)), candidate]
            if len(kept) > _MOST_OPERANDS:
                return None
    return _limited(kept[0] if len(kept) == 1 else of_atom(Atom(kind, tuple(sorted(kept, key=key_of)))))


def _alternatives(kind: Literal["min", "max"], value: Known) -> Iterator[Known]:
    """Yields a value's cases. Under a maximum, `max(a, b) + 1` stands for `a + 1` and `b + 1`."""
    choices = [
        (factors[0], n)
        for factors, n in terms_of(value).items()
        if len(factors) == 1 and factors[0].kind in ("min", "max")
    ]
    if len(choices) != 1 or (choices[0][0].kind == kind) != (choices[0][1] > 0):
        yield value
        return
    atom, n = choices[0]
    for argument in atom.arguments:
        yield combine((1, value), (-n, of_atom(atom)), (n, argument))


_REBUILD: Mapping[str, Callable[..., Dim]] = {"//": floor_divide, "/": ratio, "min": minimum, "max": maximum}


def substitute(dim: Dim, sizes: Mapping[Expr, Dim]) -> Dim:
    """Replaces symbols, and simplifies the result."""
    if not isinstance(dim, Expr):
        return dim

    def replaced(atom: Atom) -> Dim:
        if atom.kind == "symbol":
            return sizes.get(bare := of_atom(atom), bare)
        return _REBUILD[atom.kind](*(substitute(argument, sizes) for argument in atom.arguments))

    return add(*(multiply(n, *map(replaced, factors)) for factors, n in dim.terms.items()))


def replace_atoms(dim: Dim, replacements: Mapping[Atom, Dim]) -> Dim:
    """Replaces quotients, minima and maxima at any depth, and simplifies the result."""
    if not isinstance(dim, Expr):
        return dim

    def replaced(atom: Atom) -> Dim:
        if atom in replacements:
            return replace_atoms(replacements[atom], replacements)
        if atom.kind == "symbol":
            return of_atom(atom)
        return _REBUILD[atom.kind](*(replace_atoms(argument, replacements) for argument in atom.arguments))

    return add(*(multiply(n, *map(replaced, factors)) for factors, n in dim.terms.items()))


def never_negative(dim: Dim, least_sizes: Mapping[Expr, int]) -> bool:
    """Tells whether `dim >= 0` is certain, given a least size for some symbols. Any other input's axis is 1 or more."""
    least = {each: least_sizes.get(each, int(each.origin != "data")) for each in symbols_of(dim)}
    return at_least(substitute(dim, {each: add(each, size) for each, size in least.items()}), 0)
