"""The symbols within a whole type."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from opgraph.graph.dimensions import Dim, Expr, substitute, symbol, symbols_of
from opgraph.graph.types import TensorType


@lru_cache(maxsize=1024)
def symbols_in(type_: TensorType) -> frozenset[Expr]:
    parts = (*(type_.shape or ()), *(type_.values or ()), *(type_.progression or ()), type_.length)
    parts += tuple(each for column in type_.extremes or () for each in column)
    own = frozenset(found for part in parts if isinstance(part, Expr) for found in symbols_of(part))
    return own.union(*map(symbols_in, type_.items or ()))


def substituted(type_: TensorType, sizes: Mapping[Expr, Dim]) -> TensorType:
    return type_.replace(
        shape=type_.shape and tuple(substitute(dim, sizes) for dim in type_.shape),
        values=type_.values and tuple(substitute(v, sizes) if isinstance(v, Expr) else v for v in type_.values),
        items=type_.items and tuple(substituted(item, sizes) for item in type_.items),
        length=substitute(type_.length, sizes),
    )


def with_unnamed_symbols(type_: TensorType, name: str) -> TensorType:
    """Gives each unknown size of an input a symbol, so that the sizes computed from it stay related."""
    # The members of a sequence need not agree, so no symbol can stand for their size.
    if type_.shape is None or None not in type_.shape or "seq" in type_.container:
        return type_
    shape = (symbol(f"{name}.shape[{i}]", "unnamed") if dim is None else dim for i, dim in enumerate(type_.shape))
    return type_.replace(shape=tuple(shape))
