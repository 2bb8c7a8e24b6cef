"""The sizes that an error text gives, which rule out the nodes that cannot have them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import permutations, zip_longest

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Node
from opgraph.graph.types import Element, Shape

_SIZES = r"([-\d,. ]{0,200})"
# For an operand's position, the wordings that give its shape.
_OPERANDS = {
    0: re.compile(rf"(?:[Ii]nput shape: ?\{{|X\.shape=\{{|shape of input data \(|Reshaping \[){_SIZES}[\]}})]"),
    1: re.compile(rf"(?:scale\.shape=\{{|Dimension mismatch, W: \{{){_SIZES}\}}"),
}
_TARGET = re.compile(rf"(?:requested shape:\{{|reshape pattern \(|Reshaping \[[\d,]*\] to \[){_SIZES}[\]}})]")
_BROADCAST = re.compile(r"by a dimension other than 1\. (\d{1,18}) by (\d{1,18})")
_INDEX_RANGE = re.compile(r"within the inclusive range \[-(\d{1,18}),")
_NUMBER = re.compile(r"-?\d{1,18}")


def operand_shapes(text: str) -> dict[int, tuple[int, ...]]:
    # Conv's "Invalid input shape" has only the spatial axes.
    text = text.replace("Invalid input shape", "")
    return {index: _numbers(found[1]) for index, pattern in _OPERANDS.items() if (found := pattern.search(text))}


def may_have_sizes(analysis: Analysis, node: Node, text: str) -> bool:
    """Tells whether the sizes in the text are possible at a node. Whatever is not known of the node is possible."""
    shapes = [analysis.input_type(node, index).shape for index in range(len(node.inputs))]
    for index, given in operand_shapes(text).items():
        if index < len(shapes) and not _may_equal(shapes[index], given):
            return False
    if (target := _TARGET.search(text)) and len(shapes) > 1:
        # The runtime may have filled in a -1 or a 0, and its optimiser may have written one.
        given = _numbers(target[1])
        own = analysis.input_type(node, 1).values
        if own is not None and not _may_equal(_positive(own), _positive(given)):
            return False
    if (index_range := _INDEX_RANGE.search(text)) and shapes and shapes[0] is not None:
        return any(_may_be(size, int(index_range[1])) for size in shapes[0])
    if broadcast := _BROADCAST.search(text):
        sizes = int(broadcast[1]), int(broadcast[2])
        return any(_may_meet(first, second, sizes) for first, second in permutations(shapes, 2))
    return True


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, _NUMBER.findall(text)))


def _positive(sizes: Sequence[Element]) -> list[Element]:
    return [None if isinstance(size, int) and size <= 0 else size for size in sizes]


def _may_be(size: Element, given: Element) -> bool:
    return not (isinstance(size, int) and isinstance(given, int)) or size == given


def _may_equal(sizes: Sequence[Element] | None, given: Sequence[Element]) -> bool:
    return sizes is None or (len(sizes) == len(given) and all(map(_may_be, sizes, given)))


def _may_meet(first: Shape | None, second: Shape | None, sizes: tuple[int, int]) -> bool:
    """Tells whether broadcasting may line up these two sizes. It cannot if both axes are known to be equal."""
    if first is None or second is None:
        return True
    pairs = zip_longest(reversed(first), reversed(second), fillvalue=1)
    return any(_may_be(a, sizes[0]) and _may_be(b, sizes[1]) and (a is None or a != b) for a, b in pairs)
