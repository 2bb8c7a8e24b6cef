"""Factoring element counts, so that comparing two of them comes down to comparing single axes."""

from __future__ import annotations

from fractions import Fraction
from math import gcd, prod

from opgraph.graph.dimensions.algebra import multiply, substitute
from opgraph.graph.dimensions.bounds import at_least
from opgraph.graph.dimensions.terms import (
    Dim,
    Expr,
    Known,
    Monomial,
    divide_terms,
    exact_quotient,
    from_terms,
    of_atom,
    symbols_of,
    terms_of,
)

# At a size this large, the ratio of two sizes is that of their strides.
_HUGE = 2**40
_LARGEST_STRIDE = 2**12


def factors_of(size: Known) -> list[Known]:
    """Gives factors whose product is the size: a number first, and then one for each axis that can be taken out."""
    number = gcd(*terms_of(size).values()) or 1
    rest, factors = divide_terms(terms_of(size), (), number), []
    for axis in sorted(symbols_of(size), key=lambda each: each.key):
        if isinstance(rest, Expr) and (factor := _part_with(rest, axis)) is not None:
            quotient = exact_quotient(rest, factor)
            if quotient is not None and axis not in symbols_of(quotient):
                factors.append(factor)
                rest = quotient
    return [number * rest, *factors] if isinstance(rest, int) else [number, *factors, rest]


def _part_with(size: Expr, axis: Expr) -> Expr | None:
    """If the size is a product with a factor that depends on this axis alone, gives that factor."""
    by_cofactor: dict[Monomial, dict[Monomial, int]] = {}
    for factors, n in size.terms.items():
        own = tuple(atom for atom in factors if symbols_of(of_atom(atom)) == {axis})
        by_cofactor.setdefault(tuple(atom for atom in factors if atom not in own), {})[own] = n
    part = from_terms(next(iter(by_cofactor.values())))
    if not isinstance(part, Expr):
        return None
    sign = 1 if next(iter(part.terms.values())) > 0 else -1
    reduced = divide_terms(part.terms, (), sign * gcd(*part.terms.values()))
    return reduced if isinstance(reduced, Expr) else None


def cancelled(first: Dim, second: Dim) -> tuple[Dim, Dim, list[Known]]:
    """Takes the common factors out of two sizes. It also gives those that depend on an axis, which may be 0."""
    if not first or not second:
        return first, second, []
    (m, *left), (n, *right) = factors_of(first), factors_of(second)
    assert isinstance(m, int) and isinstance(n, int)
    shared = [factor for factor in left if factor in right and at_least(factor, 0, nonempty=True)]
    left, right = ([factor for factor in side if factor not in shared] for side in (left, right))
    return multiply(m // gcd(m, n), *left), multiply(n // gcd(m, n), *right), shared


def equal_factors(first: Dim, second: Dim) -> list[tuple[Dim, Dim]]:
    """Gives pairs of sizes that are all equal just where the two are, unless the first of a pair is 0.

    `h * w` is `4 * (h // 2) * (w // 2)` only if `h` is `2 * (h // 2)` and `w` likewise, since neither can be less.
    """
    whole = [(first, second)]
    if not isinstance(first, Expr) or not isinstance(second, Expr):
        return whole
    (m, *left), (n, *right) = factors_of(first), factors_of(second)
    if len(left) < 2 or list(map(symbols_of, left)) != list(map(symbols_of, right)):
        return whole
    ratios = [_limit_of_ratio(one, other) for one, other in zip(left, right, strict=True)]
    if not (isinstance(m, int) and isinstance(n, int)) or prod(ratios) != Fraction(n, m):
        return whole
    pairs = [
        (multiply(one, ratio.denominator), multiply(other, ratio.numerator))
        for one, other, ratio in zip(left, right, ratios, strict=True)
    ]
    for ordered in (pairs, [(other, one) for one, other in pairs]):
        if all(_at_least(larger, smaller) and _at_least(smaller, 0) for larger, smaller in ordered):
            return ordered
    return whole


def _at_least(first: Dim, second: Dim) -> bool:
    return at_least(first, second, nonempty=True)


def _limit_of_ratio(first: Known, second: Known) -> Fraction:
    top, bottom = (substitute(size, dict.fromkeys(symbols_of(size), _HUGE)) for size in (first, second))
    if not isinstance(top, int) or not isinstance(bottom, int) or bottom == 0:
        return Fraction(0)
    return Fraction(top, bottom).limit_denominator(_LARGEST_STRIDE)
