"""Arithmetic on single elements of small tensors, as the hardware would do it. What is not certain is None.

In a floating-point tensor an expression stands for a whole number or a ratio. Sizes are taken to be below 2^24,
where float32 holds them exactly.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from functools import cache

from opgraph.graph import dimensions
from opgraph.graph.dimensions import Dim, Expr
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.types import Element
from opgraph.shapes.requirements import assume

_HOLDS_SIZES = frozenset({"int32", "int64", "uint32", "uint64", "float32", "float64"})
# Multiplying a size by a fraction with a finer denominator than this could round.
_FINEST_EXACT = 1024
_LARGEST_KERNEL = 32


@cache
def _integer_range(dtype: str) -> range | None:
    return DTYPES[dtype].integer_range if dtype in DTYPES else None


def is_integer_type(dtype: str | None) -> bool:
    return dtype is not None and _integer_range(dtype) is not None


def cast(element: Element, dtype: str | None) -> Element:
    """Makes an element fit a type, by rounding or truncating it. Gives None where it would overflow."""
    if element is None or dtype is None:
        return None
    if dtype == "bool":
        return logical_not(equal(element, 0))
    integers = _integer_range(dtype)
    if isinstance(element, Expr):
        if dtype not in _HOLDS_SIZES or (integers and integers.start == 0 and not dimensions.at_least(element, 0)):
            return None
        return element if integers is None else truncate(element)
    try:
        if integers is not None:
            return int(element) if int(element) in integers else None
        code = DTYPES[dtype].struct_code
        return float(struct.unpack(code, struct.pack(code, float(element)))[0]) if code else None
    except (KeyError, OverflowError, ValueError):
        return None


def _fraction(element: Element) -> tuple[Dim, Dim]:
    if not isinstance(element, float):
        return dimensions.as_ratio(element)
    top, bottom = element.as_integer_ratio() if math.isfinite(element) else (None, 1)
    return (top, bottom) if top is not None and bottom <= _FINEST_EXACT and abs(top) < 2**24 else (None, 1)


def _exact_fraction(element: Element) -> tuple[Dim, Dim]:
    """A third of a size has been rounded, so multiplying it by three need not give the size back."""
    top, bottom = _fraction(element)
    return (top, bottom) if isinstance(bottom, int) and bottom > 0 and bottom.bit_count() == 1 else (None, 1)


def _ratio(top: Dim, bottom: Dim) -> Element:
    if bottom == 1:
        return top
    if isinstance(top, int) and isinstance(bottom, int):
        return top / bottom if bottom else None
    return dimensions.ratio(top, bottom)


def add(first: Element, second: Element) -> Element:
    if isinstance(first, int | float) and isinstance(second, int | float):
        return first + second
    (a, b), (c, d) = _fraction(first), _fraction(second)
    if b == d == 1:
        return dimensions.add(a, c)
    if 1 not in (b, d):
        (a, b), (c, d) = _exact_fraction(first), _exact_fraction(second)
    top, bottom = dimensions.add(dimensions.multiply(a, d), dimensions.multiply(c, b)), dimensions.multiply(b, d)
    return _ratio(top, bottom)


def negate(element: Element) -> Element:
    if isinstance(element, int | float):
        return -element
    top, bottom = _fraction(element)
    return _ratio(dimensions.negate(top), bottom)


def subtract(first: Element, second: Element) -> Element:
    return add(first, negate(second))


def multiply(first: Element, second: Element) -> Element:
    if first is None or second is None:
        return None
    if isinstance(first, int | float) and isinstance(second, int | float):
        return first * second
    (a, b), (c, d) = _exact_fraction(first), _exact_fraction(second)
    return _ratio(dimensions.multiply(a, c), dimensions.multiply(b, d))


def true_divide(first: Element, second: Element) -> Element:
    if isinstance(first, int | float) and isinstance(second, int | float):
        return first / second if second else None
    (a, b), (c, d) = _exact_fraction(first), _exact_fraction(second)
    return _ratio(dimensions.multiply(a, d), dimensions.multiply(b, c))


def whole(element: Element) -> Dim:
    """Gives the element if it is a whole number, and else None."""
    top, bottom = _fraction(element)
    return top if bottom == 1 else None


def truncating_divide(first: Element, second: Element) -> Element:
    """Divides integers as C does. Exporters restate a window's `(size - kernel) / stride`, which is taken to fit."""
    top, bottom = whole(first), whole(second)
    if isinstance(top, Expr) and isinstance(bottom, int) and bottom > 0:
        growing = all(n > 0 for factors, n in top.terms.items() if factors)
        is_window = dimensions.at_least(top, -_LARGEST_KERNEL) and not dimensions.at_least(_LARGEST_KERNEL, top)
        if growing and is_window and assume(top, 0):
            return dimensions.floor_divide(top, bottom)
    return dimensions.truncating_divide(top, bottom)


def floor_divide(first: Element, second: Element) -> Element:
    return dimensions.floor_divide(whole(first), whole(second))


def modulo(first: Element, second: Element) -> Element:
    """Gives the remainder with the divisor's sign."""
    return dimensions.modulo(whole(first), whole(second))


def remainder(first: Element, second: Element) -> Element:
    """Gives the remainder with the dividend's sign."""
    return subtract(first, multiply(second, dimensions.truncating_divide(whole(first), whole(second))))


def power(base: Element, exponent: Element) -> Element:
    if isinstance(exponent, int | float) and exponent in range(9) and not isinstance(base, float):
        return dimensions.multiply(*[whole(base)] * int(exponent))
    if isinstance(base, Expr) and exponent == 0.5:
        return square_root(base)
    if isinstance(base, int | float) and isinstance(exponent, int | float):
        # Libraries differ in the last bit, unless the result is exact.
        try:
            result = math.pow(base, exponent)
        except (OverflowError, ValueError):
            return None
        return None if _fraction(result)[0] is None else result
    return None


def square_root(element: Element) -> Element:
    if isinstance(element, Expr):
        return dimensions.exact_root(whole(element))
    return math.sqrt(element) if element is not None and element >= 0 else None


def _rounding(plain: Callable[[float], int], divide: Callable[[Dim, Dim], Dim]) -> Callable[[Element], Element]:
    def rounded(element: Element) -> Element:
        if isinstance(element, int | float):
            return plain(element) if math.isfinite(element) else element
        top, bottom = _fraction(element)
        return top if bottom == 1 else divide(top, bottom)

    return rounded


floor = _rounding(math.floor, dimensions.floor_divide)
ceiling = _rounding(math.ceil, dimensions.ceil_divide)
truncate = _rounding(math.trunc, dimensions.truncating_divide)
nearest = _rounding(round, lambda top, bottom: None)


def _extreme(plain: Callable[[float, float], float], symbolic: Callable[..., Dim]) -> Callable[..., Element]:
    def chosen(first: Element, second: Element) -> Element:
        if isinstance(first, int | float) and isinstance(second, int | float):
            return None if math.isnan(first) or math.isnan(second) else plain(first, second)
        return symbolic(whole(first), whole(second))

    return chosen


minimum = _extreme(min, dimensions.minimum)
maximum = _extreme(max, dimensions.maximum)


def absolute(element: Element) -> Element:
    return maximum(element, negate(element))


def sign(element: Element) -> Element:
    return (
        minimum(maximum(element, -1), 1) if isinstance(element, Expr) else subtract(less(0, element), less(element, 0))
    )


def _for_large_sizes(dim: Dim) -> Dim:
    return dimensions.substitute(dim, {size: dimensions.add(size, 2**20) for size in dimensions.symbols_of(dim)})


def less(first: Element, second: Element) -> Element:
    """Where the answer depends on sizes, it is an expression that gives 0 or 1."""
    if isinstance(first, int | float) and isinstance(second, int | float):
        return int(first < second)
    if (verdict := dimensions.less(whole(first), whole(second))) is not None:
        return int(verdict)
    return dimensions.minimum(dimensions.maximum(dimensions.subtract(whole(second), whole(first)), 0), 1)


def equal(first: Element, second: Element) -> Element:
    if isinstance(first, int | float) and isinstance(second, int | float):
        return int(first == second)
    if (verdict := dimensions.equal(whole(first), whole(second))) is not None:
        return int(verdict)
    if second == 0 and dimensions.at_least(whole(first), 0) and dimensions.at_least(1, whole(first)):
        return logical_not(first)
    # Exporters compare sizes with -1, which means "keep". A window's formula is -1 only where the window cannot fit.
    if second == -1 and dimensions.at_least(_for_large_sizes(whole(first)), 0) and assume(whole(first), 0):
        return 0
    return logical_not(minimum(absolute(subtract(whole(first), whole(second))), 1))


def less_or_equal(first: Element, second: Element) -> Element:
    if isinstance(first, int | float) and isinstance(second, int | float):
        return int(first <= second)
    return logical_not(less(second, first))


def greater(first: Element, second: Element) -> Element:
    return less(second, first)


def greater_or_equal(first: Element, second: Element) -> Element:
    return less_or_equal(second, first)


def logical_not(element: Element) -> Element:
    return subtract(1, element)


def logical_and(first: Element, second: Element) -> Element:
    return 0 if first == 0 or second == 0 else minimum(first, second)


def logical_or(first: Element, second: Element) -> Element:
    return 1 if first == 1 or second == 1 else maximum(first, second)


def logical_xor(first: Element, second: Element) -> Element:
    return absolute(subtract(first, second))


def select(condition: Element, chosen: Element, otherwise: Element) -> Element:
    if chosen == otherwise or isinstance(condition, int | float):
        return chosen if condition else otherwise
    if condition is None:
        return None
    if condition in (less(chosen, otherwise), less_or_equal(chosen, otherwise)):
        return minimum(chosen, otherwise)
    if condition in (greater(chosen, otherwise), greater_or_equal(chosen, otherwise)):
        return maximum(chosen, otherwise)
    if (same := equal(chosen, otherwise)) is not None and condition in (same, logical_not(same)):
        return otherwise if condition == same else chosen
    gap = dimensions.subtract(whole(chosen), whole(otherwise))
    # Exporters floor a quotient by taking 1 off where it was negative; `truncating_divide` has floored it already.
    if (
        gap == -1
        and _is_window_quotient(otherwise)
        and _for_large_sizes(condition) == 0
        and assume(whole(otherwise), 0)
    ):
        return otherwise
    return dimensions.add(whole(otherwise), dimensions.multiply(condition, gap))


def _is_window_quotient(element: Element) -> bool:
    if not isinstance(element, Expr) or dimensions.at_least(element, 0):
        return False
    return all(n > 0 and factors[0].kind == "//" for factors, n in element.terms.items() if factors)
