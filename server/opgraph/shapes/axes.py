"""Checks of axes, ranks and sizes, with the messages that every operator shares."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opgraph import limits
from opgraph.diagnostics.problems import Part, operand
from opgraph.graph.dimensions import Dim, Expr, Origin, show_dim, symbols_of
from opgraph.graph.types import Shape, TensorType, show_shape
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.requirements import AnyOf, Equal, SameShape, require
from opgraph.text.wording import listed

Roles = tuple[str | None, ...]
_ORIGIN_ORDER: dict[Origin | None, int] = {"named": 1, "data": 2, "unnamed": 3}


def described(at: int, tensor: TensorType) -> str:
    """Gives an operand's name and shape, for a message."""
    return f"{operand(at)} {show_shape(tensor.shape)}"


def mismatch(message: str, at: int) -> ShapeError:
    """Gives a shape error that is marked on one input."""
    return ShapeError(message, where=Part("input", at))


def roles_of(tensor: TensorType) -> Roles:
    return tensor.roles or (None,) * (tensor.rank or 0)


def unknown_shape(rank: Dim) -> Shape | None:
    return (None,) * rank if isinstance(rank, int) and 0 <= rank <= limits.RANK else None


def normal_axis(axis: int, tensor: TensorType, at: int = 0, *, added: int = 0) -> int:
    """Checks an axis and makes it non-negative. It is one of the tensor's own axes, or of `added` new ones."""
    if tensor.rank is None:
        raise UndecidedError
    rank = tensor.rank + added
    if not -rank <= axis < rank:
        allowed = f"it must be from {-rank} to {rank - 1}" if rank else "a scalar has no axes"
        raise ShapeError(f"Axis {axis} is out of range for {described(at, tensor)}: {allowed}.")
    return axis % rank


def normal_axes(axes: Iterable[int], tensor: TensorType, at: int = 0, *, added: int = 0) -> list[int]:
    """Applies `normal_axis` to axes that must all differ."""
    found: list[int] = []
    for axis in axes:
        if (normal := normal_axis(axis, tensor, at, added=added)) in found:
            raise ShapeError(f"Axis {normal} is listed twice for {described(at, tensor)}.")
        found.append(normal)
    return found


def with_rank(tensor: TensorType, rank: int, at: int = 0) -> Shape:
    """Gives the shape of a tensor that must have this many axes."""
    if tensor.shape is None:
        if rank > limits.RANK:
            raise UndecidedError
        return (None,) * rank
    if len(tensor.shape) != rank:
        raise mismatch(f"{described(at, tensor)} has rank {tensor.rank}, but rank {rank} is needed here.", at)
    return tensor.shape


def require_rank(tensor: TensorType, least: int, at: int = 0) -> None:
    if tensor.rank is not None and tensor.rank < least:
        raise mismatch(f"{described(at, tensor)} has rank {tensor.rank}, but at least {least} is needed here.", at)


def with_shape(tensor: TensorType, needed: Sequence[Dim], at: int, reason: str) -> Shape:
    """Gives the shape of a tensor that must match `needed`. `reason` ends the message: "to go with 'x' [2, 3]"."""
    shape = tensor.shape
    if shape is None:
        return tuple(needed)
    if not require(SameShape(shape, needed)):
        raise mismatch(f"{described(at, tensor)} must have shape {show_shape(tuple(needed))} {reason}.", at)
    return tuple(map(more_specific, shape, needed))


def require_any_shape(tensor: TensorType, shapes: Sequence[Shape], at: int, reason: str) -> None:
    """Checks a tensor that must match one of several shapes. `reason` ends the message, as for `with_shape`."""
    if tensor.shape is not None and not require(AnyOf([SameShape(tensor.shape, shape) for shape in shapes])):
        allowed = listed([*dict.fromkeys(map(show_shape, shapes))])
        raise mismatch(f"{described(at, tensor)} must have shape {allowed} {reason}.", at)


def same_size(first: TensorType, axis: int, second: TensorType, other_axis: int, at: Sequence[int] = (0, 1)) -> Dim:
    """Gives the size of two axes that must agree. The tensors must have those axes, or an unknown rank."""
    one = None if first.shape is None else first.shape[axis]
    other = None if second.shape is None else second.shape[other_axis]
    if not require(Equal(one, other)):
        raise mismatch(
            f"{described(at[0], first)} has {show_dim(one)} on axis {axis % (first.rank or 1)}, but "
            f"{described(at[1], second)} has {show_dim(other)} on axis {other_axis % (second.rank or 1)}; "
            "they must be equal.",
            at[1],
        )
    return more_specific(one, other)


def more_specific(first: Dim, second: Dim) -> Dim:
    """Gives the one of two expressions for the same size that tells a reader more."""
    return first if first == second or _preference(first) <= _preference(second) else second


def _preference(dim: Dim) -> tuple[int, int]:
    """Sorts numbers first, then named, data-dependent, unnamed and unknown sizes. Shorter expressions come first."""
    if not isinstance(dim, Expr):
        return (4 if dim is None else 0), 0
    return max((_ORIGIN_ORDER[each.origin] for each in symbols_of(dim)), default=1), dim.size


def resized(tensor: TensorType, sizes: dict[int, Dim]) -> TensorType:
    """Gives the tensor with new sizes on some axes, the same roles, and no values."""
    shape = tensor.shape and tuple(sizes.get(axis, dim) for axis, dim in enumerate(tensor.shape))
    return TensorType(tensor.dtype, shape, roles=tensor.roles)
