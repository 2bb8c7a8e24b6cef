"""Matrix products and Einstein summation."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from opgraph.diagnostics import codes
from opgraph.graph.dimensions import Dim, add, multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.shapes.axes import described, mismatch, require_rank, roles_of
from opgraph.shapes.elementwise import broadcast_roles, broadcast_shape, broadcast_size
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.requirements import Equal, broadcastable, combines, require
from opgraph.shapes.tensors import tensor_of
from opgraph.text.names import counted, quoted

_EINSUM_TERM = re.compile(r"([A-Za-z]*)(?:(\.\.\.)([A-Za-z]*))?")
# These are the letters before an ellipsis, the ellipsis if there is one, and the letters after it.
_Term: TypeAlias = tuple[str, str, str]


def inner_axes(left: TensorType, right: TensorType, transposed: tuple[bool, bool] = (False, False)) -> tuple[int, int]:
    """Gives the axis of each factor that a matrix product sums over, counted from the end."""
    left_axis = -2 if transposed[0] and left.rank != 1 else -1
    right_axis = -1 if transposed[1] or right.rank == 1 else -2
    return left_axis, right_axis


def matmul(
    left: TensorType, right: TensorType, transposed: tuple[bool, bool] = (False, False), at: Sequence[int] = (0, 1)
) -> TensorType:
    """Follows NumPy's matmul: leading axes broadcast, and a vector's axis disappears."""
    require_rank(left, 1, at[0])
    require_rank(right, 1, at[1])
    dtype = left.dtype or right.dtype
    if left.shape is None or right.shape is None:
        return TensorType(dtype)
    i, j = inner_axes(left, right, transposed)
    if not require(Equal(left.shape[i], right.shape[j])):
        fits_transposed = len(right.shape) > 1 and right.shape[-3 - j] == left.shape[i]
        advice = " The second would fit if transposed." if fits_transposed else ""
        raise mismatch(
            f"Cannot multiply {described(at[0], left)} by {described(at[1], right)}: axis {i + len(left.shape)} of "
            f"the first is {show_dim(left.shape[i])}, but axis {j + len(right.shape)} of the second is "
            f"{show_dim(right.shape[j])}.{advice}",
            at[1],
        )
    combines(left.shape[i], right.shape[j])
    shape = list(broadcast_shape([left, right], at, core_axes=2) or ())
    roles = list((broadcast_roles([left, right], len(shape) + 2) or ())[: len(shape)])
    for factor, inner in ((left, i), (right, j)):
        if factor.shape and len(factor.shape) > 1:
            shape.append(factor.shape[-3 - inner])
            roles.append(roles_of(factor)[-3 - inner])
    return tensor_of(dtype, shape, roles=tuple(roles))


def einsum(equation: str, tensors: Sequence[TensorType]) -> TensorType:
    """The tensors are the node's first inputs."""
    terms, (before, dots, after) = _einsum_terms(equation)
    if len(terms) != len(tensors):
        raise _bad_equation(equation, f"has {counted(len(terms), 'operand')}, but the node has {len(tensors)}")
    letters = Counter(letter for before, _, after in terms for letter in before + after)
    if stray := [letter for letter in before + after if letter not in letters]:
        raise _bad_equation(equation, f"has '{stray[0]}' in its result but in no operand")
    if repeated := [letter for letter, count in Counter(before + after).items() if count > 1]:
        raise _bad_equation(equation, f"has '{repeated[0]}' twice in its result")

    sizes: dict[str, tuple[Dim, int]] = {}
    roles: dict[str, str | None] = {}
    ellipses = []
    for at, (tensor, (head, has_dots, tail)) in enumerate(zip(tensors, terms, strict=True)):
        named = len(head + tail)
        shape = (None,) * named if tensor.shape is None else tensor.shape
        if len(shape) < named or (len(shape) > named and not has_dots):
            term = quoted(head + has_dots + tail)
            raise mismatch(
                f"{described(at, tensor)} has rank {len(shape)}, but its term {term} names {named} axes.", at
            )
        end = len(shape) - len(tail)
        ellipses.append(TensorType(None, None if has_dots and tensor.shape is None else shape[len(head) : end]))
        for letter, axis in zip(head + tail, [*range(len(head)), *range(end, len(shape))], strict=True):
            size, source = sizes.get(letter, (1, at))
            if not require(broadcastable(size, shape[axis])):
                raise mismatch(
                    f"Axis '{letter}' is {show_dim(size)} in {described(source, tensors[source])}, but "
                    f"{show_dim(shape[axis])} in {described(at, tensor)}.",
                    at,
                )
            sizes[letter] = broadcast_size(size, shape[axis]), at if size == 1 else source
            roles[letter] = roles.get(letter) or (tensor.roles[axis] if tensor.roles else None)
    combines(*(size for letter, (size, _) in sizes.items() if letter not in before + after))
    middle = broadcast_shape(ellipses) if dots else ()
    dtype = tensors[0].dtype
    if middle is None:
        return TensorType(dtype)
    return tensor_of(
        dtype,
        [*(sizes[letter][0] for letter in before), *middle, *(sizes[letter][0] for letter in after)],
        roles=(*map(roles.get, before), *[None] * len(middle), *map(roles.get, after)),
    )


def einsum_multiply_adds(equation: str, tensors: Sequence[TensorType]) -> Dim:
    """Counts the operands as multiplied from left to right, with each axis summed away as soon as it can be."""
    shapes = [tensor.shape for tensor in tensors if tensor.shape is not None]
    if len(shapes) < len(tensors):
        return None
    labels, result = einsum_axes(equation, [len(shape) for shape in shapes])
    sizes: dict[str | int, Dim] = {}
    for axes, shape in zip(labels, shapes, strict=True):
        for axis, size in zip(axes, shape, strict=True):
            sizes[axis] = broadcast_size(sizes.get(axis, 1), size)
    operands, kept = [set(axes) for axes in labels], set(result)
    total: Dim = 0
    product = operands[0]
    for position, factor in enumerate(operands[1:], 1):
        needed_later = kept.union(*operands[position + 1 :])
        visited = (product & factor) | ((product | factor) & needed_later)
        total = add(total, multiply(*(sizes[axis] for axis in visited)))
        product = visited & needed_later
    return total


def einsum_axes(equation: str, ranks: Sequence[int]) -> tuple[list[list[str | int]], list[str | int]]:
    """Labels the axes of each operand and of the result. Those of an ellipsis are numbered from its end."""
    terms, (before, dots, after) = _einsum_terms(equation)
    spans = [rank - len(head + tail) for rank, (head, _, tail) in zip(ranks, terms, strict=True)]
    operands: list[list[str | int]] = [
        [*head, *range(-span, 0), *tail] for span, (head, _, tail) in zip(spans, terms, strict=True)
    ]
    return operands, [*before, *range(-max(spans) if dots else 0, 0), *after]


def _einsum_terms(equation: str) -> tuple[list[_Term], _Term]:
    """Gives the term of each operand, and that of the result."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = [_einsum_term(term, equation) for term in left.split(",")]
    if arrow:
        return terms, _einsum_term(right, equation)
    letters = Counter(letter for before, _, after in terms for letter in before + after)
    return terms, ("", "...", "".join(sorted(letter for letter, count in letters.items() if count == 1)))


def _einsum_term(term: str, equation: str) -> _Term:
    match = _EINSUM_TERM.fullmatch(term)
    if match is None:
        raise _bad_equation(equation, f"has the term {quoted(term)}; a term is letters with at most one '...'")
    return match[1], match[2] or "", match[3] or ""


def _bad_equation(equation: str, fault: str) -> ShapeError:
    return ShapeError(f"The equation {quoted(equation)} {fault}.", codes.BAD_ATTRIBUTE)
