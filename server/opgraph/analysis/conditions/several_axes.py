"""Simplifying the clauses that relate several axes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from opgraph.analysis.conditions.clauses import Clause, Comparison, any_of, atoms_within, axes_of, changed, compare
from opgraph.analysis.conditions.evaluation import Points, Sizes, Truths, joint_pattern, pattern_of
from opgraph.analysis.conditions.one_axis import AllowedSizes, can_solve
from opgraph.graph.dimensions import Dim, Expr, add, multiply, negate, never_negative, replace_atoms, subtract
from opgraph.graph.dimensions.terms import Atom, atoms_of, isolate, of_atom, symbols_of

_SAMPLES = 8_000
# A clause is dropped as implied by others only if this many samples satisfy those.
_ENOUGH_SAMPLES = 20
_LARGEST_SAMPLE = 2**30
_SHARE_NEAR_CONSTANTS = 0.4
_MOST_FACTS = 12
_TRIALS = 64


def least_sizes(clauses: Iterable[Clause]) -> dict[Expr, int]:
    """Gives 0 for each axis that is added to another, as a cache's length is. Every other axis is at least 1."""
    least = {}
    for comparison in (each for clause in clauses for each in clause):
        inner = (argument for atom in atoms_within(comparison.gap) for argument in atom.arguments)
        for size in (comparison.gap, *inner):
            terms = size.terms.items() if isinstance(size, Expr) else ()
            addends = [(of_atom(factors[0]), n > 0) for factors, n in terms if len(factors) == 1 and factors[0].origin]
            for (one, sign), (other, other_sign) in combinations(addends, 2):
                if sign == other_sign:
                    least[one] = least[other] = 0
    return least


def within(clause: Clause, own_clauses: Mapping[Expr, Sequence[Clause]], least: Mapping[Expr, int]) -> list[Clause]:
    """Rewrites a clause for the sizes that each axis's own clauses allow."""

    def allowed(question: Clause) -> AllowedSizes | None:
        axis, *others = axes_of(question)
        own = own_clauses.get(axis, ())
        return AllowedSizes(axis, own, [question]) if not others and can_solve([*own, question]) else None

    settled: dict[Atom, Dim] = {}
    for atom in {atom for each in clause for atom in atoms_within(each.gap) if atom.kind in ("min", "max")}:
        extreme = of_atom(atom)
        if (sizes := allowed(frozenset([Comparison(extreme, True, (extreme, 0))]))) is not None:
            lowest = least.get(sizes.axis, 1)
            for argument in atom.arguments:
                if sizes.are_equal(argument, extreme, lowest):
                    settled[atom] = argument

    def is_possible(comparison: Comparison) -> bool:
        sizes = allowed(question := frozenset([comparison]))
        return sizes is None or sizes.ever_holds(question, least.get(sizes.axis, 1))

    rewritten = changed(clause, partial(replace_atoms, replacements=settled))
    return [frozenset(filter(is_possible, each)) for each in rewritten]


def without_extremes(clause: Clause) -> Clause | None:
    """Gives a clause that follows from this one and has a minimum or maximum less, or None if there is none."""
    for comparison in sorted(clause, key=lambda each: each.gap.key):
        for atom in atoms_of(comparison.gap):
            if atom.kind in ("min", "max"):
                cases = any_of(_case(comparison, atom, argument) for argument in atom.arguments)
                if cases:
                    return clause - {comparison} | cases[0]
    return None


def _case(comparison: Comparison, atom: Atom, argument: Dim) -> Comparison | bool:
    """Gives a comparison that holds wherever this one does and the extreme is that argument."""
    sides = [replace_atoms(side, {atom: argument}) for side in comparison.sides]
    case = compare(*sides, is_equality=comparison.is_equality)
    if case is not True or len(atom.arguments) != 2:
        return case
    other = atom.arguments[argument == atom.arguments[0]]
    return compare(*((argument, other) if atom.kind == "max" else (other, argument)), is_equality=False)


def facts_of(comparisons: Iterable[Comparison]) -> list[Dim]:
    """Gives sizes that are not negative wherever the comparisons all hold."""
    facts: list[Dim] = []
    for comparison in sorted(comparisons, key=lambda each: each.gap.key):
        facts += [comparison.gap, negate(comparison.gap)] if comparison.is_equality else [comparison.gap]
    return facts


def proves(facts: Sequence[Dim], size: Dim, least: Mapping[Expr, int]) -> bool:
    """Tells whether a size is certainly not negative, because it is at least a sum of up to two facts."""
    known = [fact for fact in facts[:_MOST_FACTS] if fact is not None]
    if size is None:
        return False
    # A proof is slow, and most candidates are negative at one of a few sizes.
    random, axes = np.random.default_rng(0), frozenset().union(*map(symbols_of, [size, *known]))
    points = Points({axis: least.get(axis, 1) + random.geometric(0.1, _TRIALS) - 1 for axis in axes}, _TRIALS)
    values = {each: points.value(each) for each in (size, *known)}
    for chosen in (each for count in range(3) for each in combinations(known, count)):
        is_likely = (values[size] >= sum(values[fact] for fact in chosen)).all()
        if is_likely and never_negative(subtract(size, add(*chosen)), least):
            return True
    return False


def refutes(facts: Sequence[Dim], comparison: Comparison, least: Mapping[Expr, int]) -> bool:
    return any(proves(facts, subtract(-1, size), least) for size in facts_of([comparison]))


def without_needless_alternatives(clause: Clause, facts: Sequence[Dim], least: Mapping[Expr, int]) -> Clause:
    """Leaves out each comparison that, given the facts, is false or holds only where another of the clause does."""
    for comparison in sorted(clause, key=lambda each: (-each.gap.size, each.gap.key)):
        given, others = [*facts_of([comparison]), *facts], clause - {comparison}
        is_covered = any(all(proves(given, size, least) for size in facts_of([other])) for other in others)
        if others and (is_covered or refutes(facts, comparison, least)):
            clause = others
    return clause


class Sample:
    """Seeded sizes for all axes, on which clauses are compared. Many of them satisfy the clauses' equalities."""

    def __init__(self, clauses: Sequence[Clause], allowed: Mapping[Expr, AllowedSizes]) -> None:
        self._random = np.random.default_rng(0)
        axes = sorted(frozenset().union(*map(axes_of, clauses)), key=lambda axis: axis.key)
        constants = {pattern_of(comparison.gap).offset for clause in clauses for comparison in clause}
        self._constants = self._random.choice([min(each, _LARGEST_SAMPLE) for each in sorted(constants)], _SAMPLES)
        """Each sample has one of the clauses' constants, near which some of its sizes lie."""
        sizes = {axis: self._draw(axis, clauses, allowed.get(axis)) for axis in axes}
        for axis, solution in sorted(set(_solutions(clauses)), key=repr):
            solved = Points(sizes, _SAMPLES).value(solution)
            sizes[axis] = np.where((self._random.random(_SAMPLES) < 0.4) & (solved > 0), solved, sizes[axis])
        self._points = Points(sizes, _SAMPLES)
        self._truths: dict[Clause, Truths] = {}

    def _draw(self, axis: Expr, clauses: Sequence[Clause], allowed: AllowedSizes | None) -> Sizes:
        period, horizon = joint_pattern(clause for clause in clauses if axis in axes_of(clause))
        largest = min(max(2 * (horizon + period), 64), _LARGEST_SAMPLE)
        # Small sizes and sizes near a limit both matter, so each order of magnitude gets its share.
        drawn: Sizes = np.exp(self._random.uniform(0, np.log(largest), _SAMPLES)).astype(np.int64)
        # To break `past + seq <= 1024` and keep `total >= past + seq`, an axis must reach a limit that is not its own.
        near = 1 + (self._constants * self._random.uniform(0, 2, _SAMPLES)).astype(np.int64)
        drawn = np.where(self._random.random(_SAMPLES) < _SHARE_NEAR_CONSTANTS, near, drawn)
        if allowed is None or not len(allowed.members):
            return drawn
        members = allowed.members
        nearest = members[np.minimum(np.searchsorted(members, drawn + allowed.least - 1), len(members) - 1)]
        return np.where((drawn > members[-1]) & (allowed.greatest is None), drawn, nearest)

    def _truth(self, clause: Clause) -> Truths:
        if clause not in self._truths:
            self._truths[clause] = self._points.truth(clause)
        return self._truths[clause]

    def seems_implied(self, clause: Clause, others: Iterable[Clause]) -> bool:
        holds, given = self._truth(clause), np.ones(_SAMPLES, np.bool_)
        for other in others:
            if axes_of(other) & axes_of(clause):
                given &= self._truth(other)
        return bool(holds.all() or (holds[given].all() and given.sum() >= _ENOUGH_SAMPLES))


def _solutions(clauses: Iterable[Clause]) -> Iterator[tuple[Expr, Expr]]:
    """Yields each axis that an equality gives in terms of others, such as `total` as `past + seq`."""
    for comparison in (each for clause in clauses for each in clause if each.is_equality):
        for atom in atoms_of(comparison.gap):
            weight, rest = isolate(comparison.gap, atom) or (0, 0)
            if atom.origin and weight in (1, -1) and of_atom(atom) not in symbols_of(rest):
                solution = multiply(rest, negate(weight))
                if isinstance(solution, Expr) and next(iter(solution.terms.values())) > 0:
                    yield of_atom(atom), solution
