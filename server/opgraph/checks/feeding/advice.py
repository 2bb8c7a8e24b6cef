"""The usual ways in which an array has the right data in the wrong shape."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations

from opgraph.graph.types import Shape, show_shape

# No image has more channels than this.
_MOST_CHANNELS = 4


def wrong_axes(declared: Shape, given: Shape) -> list[int]:
    """Gives the axes on which two shapes of one rank have different numbers."""
    pairs = enumerate(zip(declared, given, strict=True))
    return [axis for axis, (own, size) in pairs if isinstance(own, int) and isinstance(size, int) and own != size]


def reshaping_advice(declared: Shape, given: Shape) -> str:
    """Gives a sentence to append on the simplest change after which a shape fits, or "" if there is none."""
    for change, shape in _changes(given):
        if len(shape) == len(declared) and not wrong_axes(declared, shape):
            return f" It fits {change}, as {show_shape(shape)}."
    return ""


def _changes(given: Shape) -> Iterator[tuple[str, Shape]]:
    yield "with a batch axis added", (1, *given)
    if given[:1] == (1,):
        yield "without its first axis", given[1:]
    for order in channel_moves(given):
        yield f"after {transpose_of(order)}", transposed(given, order)
        yield f"after {transpose_of(order)} and with a batch axis added", (1, *transposed(given, order))
    for first, second in permutations(range(len(given)), 2):
        order = _moved(len(given), first, second)
        yield f"after {transpose_of(order)}", transposed(given, order)
    for axis in range(1, len(given) + 1):
        yield f"with an axis of size 1 added at position {axis}", (*given[:axis], 1, *given[axis:])
    for axis in range(1, len(given)):
        if given[axis] == 1:
            yield f"without its axis {axis}", (*given[:axis], *given[axis + 1 :])
    if len(given) == 2:
        yield "with a batch axis and a channel axis added", (1, 1, *given)
        yield "with a batch axis and a channel axis added", (1, *given, 1)


def channel_moves(given: Shape) -> list[tuple[int, ...]]:
    """Gives the transposes between channels first and channels last, for a shape that may be an image's."""
    rank = len(given)
    if rank not in (3, 4, 5):
        return []
    first, last = int(rank > 3), rank - 1
    few = [axis for axis, size in enumerate(given) if isinstance(size, int) and size <= _MOST_CHANNELS]
    return [_moved(rank, source, target) for source, target in ((last, first), (first, last)) if source in few]


def _moved(rank: int, source: int, target: int) -> tuple[int, ...]:
    order = [axis for axis in range(rank) if axis != source]
    order.insert(target, source)
    return tuple(order)


def transposed(shape: Shape, order: tuple[int, ...]) -> Shape:
    return tuple(shape[axis] for axis in order)


def transpose_of(order: tuple[int, ...]) -> str:
    return f"transpose({', '.join(map(str, order))})"
