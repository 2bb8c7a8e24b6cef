"""Clauses as a person would write them. Each is also valid Python."""

from __future__ import annotations

from opgraph.analysis.conditions.clauses import Clause, Comparison, atoms_within
from opgraph.graph.dimensions import Dim, Expr, at_least, modulo, negate, substitute, subtract, symbol, symbols_of
from opgraph.graph.dimensions.factors import factors_of
from opgraph.graph.dimensions.printing import show_operand
from opgraph.graph.dimensions.terms import atoms_of, from_terms, size_of


def show_size(size: Dim) -> str:
    """Unlike in a shape, an axis without a name is shown, as `'x.shape[0]'`."""
    return show_operand(substitute(size, {each: symbol(each.name) for each in symbols_of(size)}))


def show_clause(clause: Clause) -> str:
    atoms = (atom for comparison in clause for atom in atoms_within(comparison.gap) if atom.kind == "//")
    divisors = sorted({atom.arguments[1] for atom in atoms if isinstance(atom.arguments[1], Expr)}, key=size_of)
    # These come first, so that Python never divides by 0.
    texts = [f"{show_size(each)} == 0" for each in divisors if not at_least(each, 1, nonempty=True)]
    ordered = sorted(clause, key=lambda each: (-len(symbols_of(each.gap)), each.gap.key))
    return " or ".join(dict.fromkeys([*texts, *map(_show_comparison, ordered)]))


def _show_comparison(comparison: Comparison) -> str:
    left, right = _sides(comparison)
    if isinstance(left, int) or (isinstance(right, Expr) and right.origin and not (left and left.origin)):
        return f"{show_size(right)} {'==' if comparison.is_equality else '<='} {show_size(left)}"
    return f"{show_size(left)} {'==' if comparison.is_equality else '>='} {show_size(right)}"


def _sides(comparison: Comparison) -> tuple[Dim, Dim]:
    gap = comparison.gap
    remainders = [modulo(*atom.arguments) for atom in atoms_of(gap) if atom.kind == "//"]
    if comparison.is_equality and (found := [each for each in (gap, negate(gap)) if each in remainders]):
        return found[0], 0
    # Multiplied out, `(height - 4) * (width - 4)` is hard to read.
    if any(isinstance(side, Expr) and len(side.terms) > 1 and len(factors_of(side)) > 2 for side in comparison.sides):
        return comparison.sides
    left = from_terms({factors: n for factors, n in gap.terms.items() if factors and n > 0})
    if left == 0:
        left = gap.terms.get((), 0)
    return left, subtract(left, gap)
