"""Dimensions as a person would write them. An expression is also valid Python."""

from __future__ import annotations

from functools import lru_cache
from keyword import iskeyword
from math import gcd

from opgraph.graph.dimensions.algebra import modulo
from opgraph.graph.dimensions.terms import (
    Atom,
    Dim,
    Expr,
    Known,
    Monomial,
    atoms_of,
    combine,
    common_factors,
    divide_terms,
    exact_quotient,
    isolate,
    of_atom,
    symbols_of,
)
from opgraph.text.names import printable

# Operator precedence, lowest first.
_SUM, _QUOTIENT, _PRODUCT, _WORD = range(4)
_Text = tuple[str, int]


def show_dim(dim: Dim) -> str:
    shown = dim_json(dim)
    return "?" if shown is None else printable(str(shown))


def show_operand(dim: Dim) -> str:
    """Works like `show_dim`, but quotes a lone name that is no identifier, so that the text can stand in Python."""
    return "?" if dim is None else printable(expression_text(dim))


def expression_text(value: Known, *, as_factor: bool = False) -> str:
    """Gives Python text, in which an axis without a name is `'x.shape[0]'`. A factor gets brackets if it needs them."""
    return _bracketed(_text(value), _PRODUCT if as_factor else _SUM)


def dim_json(dim: Dim) -> int | str | None:
    """Gives a number or an expression's text. It gives None if the size is unknown or involves an unnamed symbol."""
    return _expr_json(dim) if isinstance(dim, Expr) else dim


@lru_cache(maxsize=4096)
def _expr_json(expr: Expr) -> str | None:
    if any(each.origin == "unnamed" for each in symbols_of(expr)):
        return None
    return expr.name if expr.origin else _text(expr)[0]


def _bracketed(text: _Text, precedence: int) -> str:
    return text[0] if text[1] >= precedence else f"({text[0]})"


def _text(value: Known) -> _Text:
    if isinstance(value, int):
        return str(value), _WORD if value >= 0 else _SUM
    if len(value.terms) > 1 and (shorter := _as_one_operation(value) or _factored(value)):
        return shorter
    text, precedence = "", _SUM
    for factors, n in sorted(value.terms.items(), key=lambda term: term[1] < 0):
        term = _term(factors, abs(n))
        if text:
            text, precedence = f"{text} {'-' if n < 0 else '+'} {term[0]}", _SUM
        else:
            text, precedence = (f"-{_bracketed(term, _PRODUCT)}", _SUM) if n < 0 else term
    return text, precedence


def _as_one_operation(value: Expr) -> _Text | None:
    """Writes a sum as a remainder, or as one quotient that includes the constant term, if it can."""
    for atom in atoms_of(value):
        if atom.kind == "//":
            top, bottom = atom.arguments
            if modulo(top, bottom) is value:
                return _division(top, "%", bottom)
            offset = combine((1, value), (-1, of_atom(atom)))
            if isinstance(offset, int) and isinstance(bottom, int) and offset < 0:
                return _division(combine((1, top), (offset, bottom)), "//", bottom)
    return None


def _factored(value: Expr) -> _Text | None:
    """Writes a sum as a product, if the normal form has multiplied one out."""
    if factors := common_factors(value.terms):
        number = gcd(*value.terms.values())
        return _product([_term(factors, number), _text(divide_terms(value.terms, factors, number))])
    for atom in atoms_of(value):
        weight, _ = isolate(value, atom) or (0, 0)
        if isinstance(weight, Expr):
            factor = divide_terms(weight.terms, (), gcd(*weight.terms.values()))
            if isinstance(factor, Expr) and (other := exact_quotient(value, factor)) is not None:
                return _product([_text(other), _text(factor)])
    return None


def _product(parts: list[_Text]) -> _Text:
    return parts[0] if len(parts) == 1 else (" * ".join(_bracketed(part, _PRODUCT) for part in parts), _PRODUCT)


def _term(factors: Monomial, number: int) -> _Text:
    coefficient = [] if number == 1 and factors else [_text(number)]
    return _product([*coefficient, *map(_atom, factors)])


def _atom(atom: Atom) -> _Text:
    if atom.kind == "symbol":
        plain = atom.name.isascii() and atom.name.isidentifier() and not iskeyword(atom.name)
        return atom.name if plain else repr(atom.name), _WORD
    if atom.kind in ("min", "max"):
        return f"{atom.kind}({', '.join(_text(argument)[0] for argument in atom.arguments)})", _WORD
    return _division(atom.arguments[0], atom.kind, atom.arguments[1])


def _division(top: Known, operator: str, bottom: Known) -> _Text:
    return f"{_bracketed(_text(top), _PRODUCT)} {operator} {_bracketed(_text(bottom), _WORD)}", _QUOTIENT
