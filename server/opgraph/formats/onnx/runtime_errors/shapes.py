"""The sizes that an error text gives, which rule out the nodes that cannot have them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import combinations, permutations, zip_longest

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
_CHANNELS = re.compile(r"\bC: (\d{1,18}) kernel channels: (\d{1,18})")
_INNER_SIZES = re.compile(r"'K_a' is (\d{1,18})[^']{0,100}'K_b' is (\d{1,18})")
# These say what went wrong without any size.
_PRODUCT_FAILURE = re.compile(r"(?:MatMul d|GEMM: D)imension mismatch|Invalid dimension of dim K")
_ELEMENTWISE_FAILURE = re.compile(r"residual added after convolution|in function 'findCommonShape'")
_INDEX_FAILURE = re.compile(r"indices element out of data bounds|indices are outside of range")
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
    if _INDEX_FAILURE.search(text) and _has_sound_indices(analysis, node):
        return False
    if _PRODUCT_FAILURE.search(text) and (inner := _inner_sizes(node, shapes)):
        sizes_given = _INNER_SIZES.search(text)
        return _may_differ(*inner) and (not sizes_given or _may_equal(inner, [*map(int, sizes_given.groups())]))
    if channels := _CHANNELS.search(text):
        return _may_equal([_size(shape, 1) for shape in shapes[:2]], [*map(int, channels.groups())])
    if _ELEMENTWISE_FAILURE.search(text):
        return any(_may_clash(first, second) for first, second in combinations(shapes, 2))
    if (index_range := _INDEX_RANGE.search(text)) and shapes and shapes[0] is not None:
        return any(_may_be(size, int(index_range[1])) for size in shapes[0])
    if broadcast := _BROADCAST.search(text):
        sizes = int(broadcast[1]), int(broadcast[2])
        return any(_may_meet(first, second, sizes) for first, second in permutations(shapes, 2))
    return True


def _has_sound_indices(analysis: Analysis, node: Node) -> bool:
    """Tells whether a Gather's indices are known to be in range, as they are where it picks a size from a shape."""
    if node.operation.name != "Gather" or len(node.inputs) != 2:
        return False
    size = _size(analysis.input_type(node, 0).shape, _integer(node, "axis"))
    indices = analysis.input_type(node, 1).values
    if not isinstance(size, int) or indices is None:
        return False
    return all(isinstance(index, int) and -size <= index < size for index in indices)


def _inner_sizes(node: Node, shapes: Sequence[Shape | None]) -> tuple[Element, Element] | None:
    """Gives the two sizes that a matrix product sums over, or None for any other node."""
    if node.operation.name not in ("MatMul", "Gemm") or len(shapes) < 2:
        return None
    first = _size(shapes[0], -2 if _integer(node, "transA") else -1)
    return first, _size(shapes[1], -1 if _integer(node, "transB") else -2)


def _integer(node: Node, name: str) -> int:
    attribute = node.operation.by_name.get(name)
    return attribute.value if attribute and isinstance(attribute.value, int) else 0


def _size(shape: Shape | None, axis: int) -> Element:
    return shape[axis] if shape is not None and -len(shape) <= axis < len(shape) else None


def _may_differ(first: Element, second: Element) -> bool:
    return first is None or first != second


def _may_clash(first: Shape | None, second: Shape | None) -> bool:
    """An axis of size 1 counts too, since OpenCV does not broadcast what it adds to a convolution."""
    if first is None or second is None:
        return True
    return any(_may_differ(a, b) for a, b in zip_longest(reversed(first), reversed(second), fillvalue=1))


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
    return any(_may_be(a, sizes[0]) and _may_be(b, sizes[1]) and _may_differ(a, b) for a, b in pairs)
