"""The normal form of a condition: a clause, which holds if any of its comparisons does."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from math import gcd
from typing import TypeAlias

from opgraph.graph.dimensions import Dim, Expr, add, at_least, equal, less, modulo, multiply, subtract, symbols_of
from opgraph.graph.dimensions.factors import cancelled, equal_factors, factors_of
from opgraph.graph.dimensions.terms import Atom, atoms_of, divide_terms, isolate
from opgraph.shapes.requirements import AnyOf, AtLeast, Equal, MultipleOf, Relation, Requirement

# A relation that would need more clauses than this is left out.
_MOST_CLAUSES = 64


@dataclass(frozen=True)
class Comparison:
    """It says `gap == 0` or `gap >= 0`."""

    gap: Expr
    is_equality: bool
    sides: tuple[Dim, Dim] = field(compare=False)
    """The two sizes that were compared. Their difference no longer shows that one is a product."""


Clause: TypeAlias = frozenset[Comparison]


def compare(first: Dim, second: Dim, *, is_equality: bool) -> Comparison | bool:
    """Gives `first == second` or `first >= second`, or its truth if that is certain. What is unknown may be true."""
    gap = subtract(first, second)
    if gap is None:
        return True
    if isinstance(gap, int):
        return gap == 0 if is_equality else gap >= 0
    if is_equality and (verdict := equal(gap, 0)) is not None:
        return verdict
    if not is_equality and (verdict := less(gap, 0)) is not None:
        return not verdict
    divisor = gcd(*(n for factors, n in gap.terms.items() if factors))
    if is_equality and next(iter(gap.terms.values())) < 0:
        divisor = -divisor
    reduced = divide_terms(gap.terms, (), divisor)
    assert isinstance(reduced, Expr)
    if not is_equality and (undivided := _bound_on_dividend(reduced)) is not None:
        return compare(undivided, 0, is_equality=False)
    return Comparison(reduced, is_equality, (first, second))


def _bound_on_dividend(gap: Expr) -> Dim:
    """Turns `height // 4 >= 2` into `height >= 8`. It gives None for a gap of any other form."""
    (factors, sign), *others = [term for term in gap.terms.items() if term[0]]
    if others or len(factors) > 1 or factors[0].kind != "//" or not isinstance(factors[0].arguments[1], int):
        return None
    (top, bottom), constant = factors[0].arguments, gap.terms.get((), 0)
    if sign > 0:
        return add(top, multiply(constant, bottom))
    return subtract(multiply(constant + 1, bottom), add(top, 1))


def any_of(alternatives: Iterable[Comparison | bool]) -> list[Clause]:
    """Gives the clause of these alternatives, or no clause if one of them is always true."""
    listed = list(alternatives)
    if any(each is True for each in listed):
        return []
    return [frozenset(each for each in listed if isinstance(each, Comparison))]


def either(*options: list[Clause]) -> list[Clause]:
    """Gives clauses that all hold if all the clauses of any option do."""
    clauses: list[Clause] = [frozenset()]
    for option in options:
        clauses = list(dict.fromkeys(one | other for one, other in product(clauses, option)))[:_MOST_CLAUSES]
    return clauses


def clauses_of(relation: Relation) -> list[Clause]:
    if isinstance(relation, Equal):
        return _equal(relation.first, relation.second)
    if isinstance(relation, AtLeast):
        return any_of([compare(relation.size, relation.least, is_equality=False)])
    if isinstance(relation, MultipleOf):
        size, divisor, shared = cancelled(relation.size, relation.divisor)
        return either(any_of([compare(modulo(size, divisor), 0, is_equality=True)]), _empty(shared))
    if isinstance(relation, AnyOf):
        return either(*map(clauses_of, relation.alternatives))
    if len(relation.first) != len(relation.second):
        return any_of([])
    return [clause for pair in zip(relation.first, relation.second, strict=True) for clause in _equal(*pair)]


def required_clauses(requirement: Requirement) -> list[Clause]:
    clauses = [clause for relation in requirement.relations for clause in clauses_of(relation)]
    if not clauses:
        return []
    # Python cannot divide by 0, and a rule's quotient says nothing there.
    atoms = (atom for clause in clauses for each in clause for atom in atoms_within(each.gap))
    divisors = [atom.arguments[1] for atom in atoms if atom.kind in ("//", "/")]
    return either(clauses, _empty([*requirement.unless_empty, *divisors]))


@lru_cache(maxsize=1024)
def _equal(first: Dim, second: Dim) -> list[Clause]:
    if first == second:
        return []
    first, second, shared = cancelled(first, second)
    pairs = equal_factors(first, second)
    clauses = [clause for pair in pairs for clause in any_of([compare(*pair, is_equality=True)])]
    # If one factor is 0, the others need not agree.
    larger = [pair[0] for pair in pairs] if len(pairs) > 1 else []
    return either(clauses, _empty([*shared, *larger]))


def _empty(sizes: Iterable[Dim]) -> list[Clause]:
    """Gives the clause that one of the sizes is 0, where no input is empty. Sizes that data decides are left out."""
    alternatives: list[Comparison | bool] = []
    for size in sizes:
        if size is not None and not at_least(size, 1, nonempty=True) and not depends_on_data(size):
            factors = (each for each in factors_of(size) if not at_least(each, 1, nonempty=True))
            alternatives += [compare(0, each, is_equality=False) for each in factors] if size else [True]
    return any_of(alternatives)


def without_exact_quotient(clause: Clause, earlier: Collection[Clause]) -> list[Clause]:
    """Multiplies out a quotient of two sizes that an earlier clause makes exact, as a Reshape's -1 is."""
    for comparison in sorted(clause, key=lambda each: each.gap.key):
        for atom in atoms_of(comparison.gap):
            if atom.kind != "//" or isinstance(atom.arguments[1], int) or not (parts := isolate(comparison.gap, atom)):
                continue
            (top, bottom), (weight, rest) = atom.arguments, parts
            is_exact = compare(modulo(top, bottom), 0, is_equality=True)
            if (proof := next((each for each in earlier if is_exact in each), None)) is None or proof is clause:
                continue
            sides = multiply(weight, top), multiply(-1, rest, bottom)
            exact = _equal(*sides) if comparison.is_equality else any_of([compare(*sides, is_equality=False)])
            others = frozenset(each for each in clause | proof if each not in (comparison, is_exact))
            return [each for one in either(exact, [others]) for each in without_exact_quotient(one, earlier)]
    return [clause]


def depends_on_data(size: Dim) -> bool:
    return any(each.origin == "data" for each in symbols_of(size))


def is_about_inputs(clause: Clause) -> bool:
    """An empty clause is a fault at every size, which has a diagnostic of its own."""
    return bool(clause) and not any(depends_on_data(each.gap) for each in clause)


def changed(clause: Clause, change: Callable[[Dim], Dim]) -> list[Clause]:
    """Gives the clause with a change, such as a substitution, made to both sides of each comparison."""
    return any_of(compare(*map(change, each.sides), is_equality=each.is_equality) for each in clause)


@lru_cache(maxsize=4096)
def axes_of(clause: Clause) -> frozenset[Expr]:
    return frozenset().union(*(symbols_of(each.gap) for each in clause))


def atoms_within(size: Dim) -> Iterator[Atom]:
    """Yields the atoms of a size at every depth, the outer ones first."""
    for atom in atoms_of(size) if isinstance(size, Expr) else ():
        yield atom
        for argument in atom.arguments:
            yield from atoms_within(argument)
