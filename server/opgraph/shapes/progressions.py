"""Ranges and filled tensors, whose elements follow from the first and a step however many there are.

Exporters take sizes from them: the last of a decoder's positions, the sum of a mask of ones. They also make
indices from them, of which only the `extremes` are followed once they are no range any more.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice, product, starmap, zip_longest
from math import prod

from opgraph.graph.dimensions import Dim, Expr, add, at_least, multiply, subtract
from opgraph.graph.types import Element, TensorType
from opgraph.shapes import elements
from opgraph.shapes.tensors import tensor_of, tracked_shape

_ADDITIVE = (elements.add, elements.subtract)
_INDEX_TYPES = ("int32", "int64")
_MOST_EXTREMES = 6


def with_progression(tensor: TensorType, first: Element, step: Element = 0) -> TensorType:
    """Gives the tensor the elements `first`, `first + step` and so on, in row-major order.

    They are kept only if they are integers, and exact in its dtype.
    """
    start, gap = elements.whole(first), elements.whole(step)
    if tensor.shape is None or start is None or gap is None:
        return tensor
    if elements.cast(start, tensor.dtype) != start or (gap != 0 and not _counts_exactly(tensor.dtype, start, gap)):
        return tensor
    if (sizes := tracked_shape(tensor.shape)) is not None:
        values = (elements.cast(add(start, multiply(gap, i)), tensor.dtype) for i in range(prod(sizes)))
        return tensor_of(tensor.dtype, tensor.shape, values, tensor.roles)
    return tensor.replace(progression=(start, gap))


def _counts_exactly(dtype: str | None, start: Dim, step: Dim) -> bool:
    """A range that is scaled or starts far out could overflow a narrow type, or round in floating point."""
    if dtype == "int64":
        return not any(at_least(each, 2**31) or at_least(-(2**31), each) for each in (start, step))
    return (
        dtype in ("int32", "float32", "float64")
        and step in (1, -1)
        and not (isinstance(start, int) and abs(start) > 2**16)
    )


def keep_progression(result: TensorType, source: TensorType) -> TensorType:
    """Passes the source's progression to a result that has the same elements in the same order."""
    return with_progression(result, *source.progression) if source.progression else keep_extremes(result, source)


def uniform_element(tensor: TensorType) -> Element:
    """Gives the value that all of its elements have, or None."""
    if tensor.progression:
        return tensor.progression[0] if tensor.progression[1] == 0 else None
    return tensor.values[0] if tensor.values and len(set(tensor.values)) == 1 else None


def extremes(tensor: TensorType) -> Iterable[Element]:
    """Gives the elements that a check of bounds must look at: all of a small tensor's, or the ends of a range."""
    if tensor.shape is None or 0 in tensor.shape:
        return ()
    if tensor.progression is None:
        return dict.fromkeys(tensor.values or chain(*tensor.extremes or ()))
    first, step = tensor.progression
    return first, add(first, multiply(step, subtract(multiply(*tensor.shape), 1)))


def with_extremes(tensor: TensorType, *columns: Iterable[Element]) -> TensorType:
    """Notes elements that occur in a tensor of indices of which no more is known."""
    if tensor.dtype not in _INDEX_TYPES or tensor.values or tensor.progression or tensor.shape is None:
        return tensor
    kept = tuple(_outermost(elements.whole(elements.cast(each, tensor.dtype)) for each in column) for column in columns)
    return tensor.replace(extremes=kept) if any(kept) else tensor


def _outermost(found: Iterable[Dim]) -> tuple[int | Expr, ...]:
    distinct = [each for each in dict.fromkeys(found) if each is not None]
    numbers = [each for each in distinct if isinstance(each, int)]
    ends = (min(numbers), max(numbers)) if numbers else ()
    return tuple(each for each in distinct if isinstance(each, Expr) or each in ends)[:_MOST_EXTREMES]


def keep_extremes(result: TensorType, source: TensorType) -> TensorType:
    """Passes the source's extremes to a result that has all of its elements, in any order."""
    if source.dtype not in _INDEX_TYPES or result.values:
        return result
    return with_extremes(result, extremes(source))


def map_extremes(result: TensorType, operands: Sequence[TensorType], compute: Callable[..., Element]) -> TensorType:
    """Gives an elementwise result its extremes, if each element of one operand meets each of the others'."""
    if result.dtype not in _INDEX_TYPES or result.values or result.progression:
        return result
    varying = [(each.shape or ())[::-1] for each in operands if uniform_element(each) is None]
    if any(sum(size != 1 for size in sizes) > 1 for sizes in zip_longest(*varying, fillvalue=1)):
        return result
    rows = islice(product(*(_outermost(map(elements.whole, extremes(each))) for each in operands)), _MOST_EXTREMES**2)
    return with_extremes(result, starmap(compute, rows))


def keep_fill_value(result: TensorType, source: TensorType) -> TensorType:
    """Passes a filled source's value to a result whose elements are all taken from that source."""
    return result if result.values else with_progression(result, uniform_element(source))


def element_at(tensor: TensorType, position: Dim) -> Element:
    """Gives an element of a progression. `position` counts from the front, in row-major order."""
    if tensor.progression is None:
        return None
    first, step = tensor.progression
    return elements.cast(add(first, multiply(step, position)), tensor.dtype)


def map_progressions(result: TensorType, operands: Sequence[TensorType], compute: Callable[..., Element]) -> TensorType:
    """Gives an elementwise result its progression, for filled tensors and for added, negated or scaled ranges."""
    uniform = [uniform_element(each) for each in operands]
    if None not in uniform:
        return with_progression(result, elements.cast(compute(*uniform), result.dtype))
    firsts, steps = list(uniform), [0 if compute in _ADDITIVE else each for each in uniform]
    for index, tensor in enumerate(operands):
        if uniform[index] is None:
            if tensor.progression is None or multiply(*tensor.shape or ()) != multiply(*result.shape or ()):
                return result
            firsts[index], steps[index] = tensor.progression
    if compute in _ADDITIVE or (compute in (elements.multiply, elements.negate) and uniform.count(None) == 1):
        return with_progression(result, compute(*firsts), compute(*steps))
    return result


def reduce_progression(
    result: TensorType, tensor: TensorType, count: Dim, combine: Callable[..., Element]
) -> TensorType:
    """Gives a reduction its progression. Each result combines `count` elements, and `count` is assumed not to be 0."""
    if tensor.progression is None:
        return result
    first, step = tensor.progression
    if combine is elements.add:
        return with_progression(result, multiply(first, count)) if step == 0 else result
    if combine in (elements.minimum, elements.maximum) and (step == 0 or all(size == 1 for size in result.shape or ())):
        rising = at_least(step, 0)
        if rising or at_least(0, step):
            last = element_at(tensor, subtract(count, 1))
            return with_progression(result, last if rising == (combine is elements.maximum) else first)
    return result
