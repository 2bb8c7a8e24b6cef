"""The size of an axis: a number, an expression of symbols, or None if it is unknown."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

Origin: TypeAlias = Literal["named", "unnamed", "data"]


@dataclass(frozen=True, slots=True)
class Expr:
    name: str
    origin: Origin


Dim: TypeAlias = int | Expr | None


def symbol(name: str, origin: Origin = "named") -> Expr:
    """A size that the file names, one that an input leaves unnamed, or one that depends on data."""
    return Expr(name, origin)


def show_dim(dim: Dim) -> str:
    if isinstance(dim, Expr):
        return "?" if dim.origin == "unnamed" else dim.name
    return "?" if dim is None else str(dim)
