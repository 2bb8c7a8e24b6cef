"""The normal form: a polynomial with integer coefficients, over symbols, quotients, minima and maxima."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from operator import attrgetter
from typing import ClassVar, Literal, TypeAlias

from opgraph import limits
from opgraph.graph.interning import InternTable

Origin: TypeAlias = Literal["named", "unnamed", "data"]
AtomKind: TypeAlias = Literal["symbol", "//", "/", "min", "max"]

_KEY, _SIZE = attrgetter("key"), attrgetter("size")


class Atom:
    """A factor that is not a sum or a product. Atoms are interned, and `key` orders them the same way in every run."""

    __slots__ = ("__weakref__", "arguments", "key", "kind", "name", "origin", "size")
    _interned: ClassVar[InternTable[str, Atom]] = InternTable()

    kind: AtomKind
    arguments: tuple[Known, ...]
    name: str
    origin: Origin | None
    key: str
    size: int

    def __new__(
        cls, kind: AtomKind, arguments: tuple[Known, ...] = (), name: str = "", origin: Origin | None = None
    ) -> Atom:
        key = f"{name!r}{origin}" if origin else f"{kind}({','.join(map(key_of, arguments))})"
        self = cls._interned.get(key)
        if self is None:
            self = super().__new__(cls)
            self.kind, self.arguments, self.name, self.origin, self.key = kind, arguments, name, origin, key
            self.size = 1 + sum(map(size_of, arguments))
            self = cls._interned.intern(key, self)
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return Atom, (self.kind, self.arguments, self.name, self.origin)


Monomial: TypeAlias = tuple[Atom, ...]
"""The factors are sorted by key. The empty tuple stands for 1."""
Terms: TypeAlias = Mapping[Monomial, int]


class Expr:
    """A polynomial that is not a constant (that is an int). It is immutable and interned, so identity is equality."""

    __slots__ = ("__weakref__", "atom", "key", "size", "terms")
    _interned: ClassVar[InternTable[str, Expr]] = InternTable()

    terms: Terms
    """The highest degree comes first, so the constant is last."""
    atom: Atom | None
    """This is set if the expression is that atom and nothing more."""
    key: str
    size: int
    """This counts its symbols, numbers and operators."""

    def __new__(cls, terms: Terms) -> Expr:
        rows = sorted([(-len(factors), "*".join(map(_KEY, factors)), factors) for factors in terms])
        key = "+".join([f"{names}*{terms[factors]}" for _, names, factors in rows])
        self = cls._interned.get(key)
        if self is None:
            self = super().__new__(cls)
            self.key, self.terms, self.size = key, {}, 0
            for _, _, factors in rows:
                n = self.terms[factors] = terms[factors]
                self.size += len(factors) + sum(map(_SIZE, factors)) + (0 if n == 1 else size_of(n))
            first = rows[0][2]
            self.atom = first[0] if len(rows) == len(first) == terms[first] == 1 else None
            self = cls._interned.intern(key, self)
        return self

    @property
    def name(self) -> str:
        """Gives a bare symbol's name, or "" for any other expression."""
        return self.atom.name if self.atom else ""

    @property
    def origin(self) -> Origin | None:
        """Gives a bare symbol's origin, or None for any other expression."""
        return self.atom.origin if self.atom else None

    def __reduce__(self) -> tuple[object, ...]:
        return Expr, (self.terms,)

    def __repr__(self) -> str:
        return f"<{self.name or self.key}>"


Known: TypeAlias = int | Expr
Dim: TypeAlias = int | Expr | None


def symbol(name: str, origin: Origin = "named") -> Expr:
    """Gives the symbol for a size that the file names, that an input leaves unnamed, or that depends on data."""
    return of_atom(Atom("symbol", name=name, origin=origin))


@lru_cache(maxsize=8192)
def symbols_of(dim: Dim) -> frozenset[Expr]:
    if not isinstance(dim, Expr):
        return frozenset()
    found: set[Expr] = set()
    for atom in atoms_of(dim):
        found.update([of_atom(atom)] if atom.origin else (each for part in atom.arguments for each in symbols_of(part)))
    return frozenset(found)


def atoms_of(expr: Expr) -> Iterable[Atom]:
    return dict.fromkeys(atom for factors in expr.terms for atom in factors)


@lru_cache(maxsize=8192)
def of_atom(atom: Atom) -> Expr:
    return Expr({(atom,): 1})


def key_of(value: Known) -> str:
    return value.key if isinstance(value, Expr) else f"~{value}"


def size_of(value: Known) -> int:
    if isinstance(value, Expr):
        return value.size
    # No framework counts past 64 bits, and repeated squaring would fill the memory.
    return 1 if abs(value) <= 2**64 else limits.EXPRESSION_SIZE + 1


def terms_of(value: Known) -> Terms:
    if isinstance(value, Expr):
        return value.terms
    return {(): value} if value else {}


def from_terms(terms: Terms) -> Known:
    kept = {factors: n for factors, n in terms.items() if n}
    return Expr(kept) if any(kept) else kept.get((), 0)


@lru_cache(maxsize=8192)
def combine(*weighted: tuple[int, Known]) -> Known:
    """Gives the sum of each value times its weight."""
    total: dict[Monomial, int] = {}
    for weight, value in weighted:
        for factors, n in terms_of(value).items():
            total[factors] = total.get(factors, 0) + weight * n
    return from_terms(total)


@lru_cache(maxsize=8192)
def expand_product(first: Known, second: Known) -> Known:
    total: dict[Monomial, int] = {}
    for left, m in terms_of(first).items():
        for right, n in terms_of(second).items():
            factors = tuple(sorted(left + right, key=_KEY))
            total[factors] = total.get(factors, 0) + m * n
    return from_terms(total)


def without(factors: Monomial, removed: Monomial) -> Monomial | None:
    """Divides one monomial by another. It gives None if that would leave a fraction."""
    rest = list(factors)
    for atom in removed:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def common_factors(monomials: Iterable[Monomial]) -> Monomial:
    first, *others = monomials
    shared: Monomial = ()
    for atom in first:
        if all(without(other, (*shared, atom)) is not None for other in others):
            shared = (*shared, atom)
    return shared


def divide_terms(terms: Terms, factors: Monomial, number: int) -> Known:
    """Divides by a monomial and a number that every term has."""
    return from_terms({without(each, factors) or (): n // number for each, n in terms.items()})


def isolate(value: Expr, atom: Atom) -> tuple[Known, Known] | None:
    """Gives `weight` and `rest` such that the value is `weight * atom + rest`, or None if the atom is squared."""
    weight: dict[Monomial, int] = {}
    rest: dict[Monomial, int] = {}
    for factors, n in value.terms.items():
        others = without(factors, (atom,))
        if others is None:
            rest[factors] = n
        elif atom in others:
            return None
        else:
            weight[others] = n
    return from_terms(weight), from_terms(rest)


def exact_quotient(top: Known, bottom: Expr) -> Known | None:
    """Divides polynomials by long division. It gives None if there is a remainder."""
    leading, scale = next(iter(bottom.terms.items()))
    quotient: Known = 0
    for _ in range(limits.EXPRESSION_SIZE):
        if top == 0:
            return quotient
        factors, n = next(iter(terms_of(top).items()))
        rest = without(factors, leading)
        if rest is None or n % scale:
            break
        step = from_terms({rest: n // scale})
        quotient = combine((1, quotient), (1, step))
        top = combine((1, top), (-1, expand_product(step, bottom)))
    return None
