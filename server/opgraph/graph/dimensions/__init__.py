"""The size of an axis: a number, an expression of symbols, or None if it is unknown.

Every function here takes and gives such a Dim. None propagates, a constant result is a plain int, and a result
past `limits.EXPRESSION_SIZE` is None. Symbols are never negative; expressions may be.
"""

from opgraph.graph.dimensions.algebra import (
    add,
    as_ratio,
    ceil_divide,
    exact_root,
    floor_divide,
    maximum,
    minimum,
    modulo,
    multiply,
    negate,
    never_negative,
    ratio,
    replace_atoms,
    substitute,
    subtract,
    truncating_divide,
)
from opgraph.graph.dimensions.bounds import at_least, differ, equal, grows, less
from opgraph.graph.dimensions.printing import dim_json, show_dim
from opgraph.graph.dimensions.terms import Dim, Expr, Origin, symbol, symbols_of

__all__ = [
    "Dim",
    "Expr",
    "Origin",
    "add",
    "as_ratio",
    "at_least",
    "ceil_divide",
    "differ",
    "dim_json",
    "equal",
    "exact_root",
    "floor_divide",
    "grows",
    "less",
    "maximum",
    "minimum",
    "modulo",
    "multiply",
    "negate",
    "never_negative",
    "ratio",
    "replace_atoms",
    "show_dim",
    "substitute",
    "subtract",
    "symbol",
    "symbols_of",
    "truncating_divide",
]
