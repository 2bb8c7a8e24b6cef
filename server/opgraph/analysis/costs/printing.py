"""Costs as a person would write them."""

from __future__ import annotations

from collections.abc import Mapping
from math import log10

from opgraph.graph.dimensions import Expr
from opgraph.graph.dimensions.printing import expression_text
from opgraph.graph.dimensions.terms import Known, common_factors, divide_terms, from_terms, terms_of
from opgraph.text.names import printable

_PREFIXES = ("", " k", " M", " G", " T", " P")
# The general printer searches for factors, which is too slow for a longer expression.
_LONGEST_FACTORED = 120


def cost_json(cost: Known) -> int | str:
    """Gives a number, or a Python expression such as `batch * seq * (1769472 + 768 * seq)`.

    Unlike a dimension, it keeps each term's whole coefficient, which is then the cost of a token or of a pixel.
    """
    if isinstance(cost, int):
        return cost
    shared = common_factors(cost.terms)
    rest = terms_of(divide_terms(cost.terms, shared, 1))
    ordered = sorted(rest.items(), key=lambda term: (term[1] < 0, len(term[0])))
    text = " + ".join(expression_text(from_terms({factors: n})) for factors, n in ordered).replace("+ -", "- ")
    if shared:
        text = f"{expression_text(from_terms({shared: 1}), as_factor=True)} * ({text})"
    # A negative term comes from multiplying out sizes such as `height - 2`, which the general printer puts back.
    if len(rest) == 1 or (min(rest.values()) < 0 and cost.size <= _LONGEST_FACTORED):
        return min(text, expression_text(cost), key=len)
    return text


def show_cost(cost: Known) -> str:
    return f"{cost:,}" if isinstance(cost, int) else printable(str(cost_json(cost)))


def show_rounded(count: int) -> str:
    """Gives three digits and a prefix, as in `22.6 M`. A number below 10,000 is given in full."""
    if count < 10_000:
        return f"{count:,}"
    if count >= 1000 ** len(_PREFIXES):
        return f"10^{log10(count):.0f}"
    rounded = round(count, 3 - len(str(count)))
    power = min((len(str(rounded)) - 1) // 3, len(_PREFIXES) - 1)
    return f"{rounded / 1000**power:#.3g}".rstrip(".") + _PREFIXES[power]


def show_sizes(sizes: Mapping[Expr, int]) -> str:
    return ", ".join(f"{printable(axis.name)} = {size}" for axis, size in sizes.items())
