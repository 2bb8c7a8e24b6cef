"""Broadcasting, as NumPy does it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import prod

from opgraph.diagnostics.problems import operand
from opgraph.graph.dimensions import Dim, at_least, maximum, minimum, multiply, show_dim
from opgraph.graph.types import Element, Shape, TensorType, show_shape
from opgraph.shapes import elements
from opgraph.shapes.axes import Roles, described, mismatch, more_specific
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.progressions import (
    keep_extremes,
    keep_fill_value,
    keep_progression,
    map_extremes,
    map_progressions,
    uniform_element,
    with_progression,
)
from opgraph.shapes.requirements import AnyOf, Equal, assume, broadcastable, can_hold, require
from opgraph.shapes.tensors import elements_of, take_elements, tensor_of, tracked_shape


def broadcast_size(first: Dim, second: Dim) -> Dim:
    """Broadcasts two compatible sizes. Either of two dynamic sizes may be 1, so the result is the larger."""
    if first == second or second == 1:
        return first
    if first == 1:
        return second
    certain = [size for size in (first, second) if size == 0 or at_least(size, 2)]
    if certain:
        return more_specific(certain[0], certain[-1])
    # Both are sizes, so a bound at 0 says nothing.
    if maximum(first, 0) == maximum(second, 0):
        return more_specific(first, second)
    if assume(first, 1) and assume(second, 1):
        return maximum(first, second)
    return multiply(maximum(first, second), minimum(first, second, 1))


def broadcast_shape(
    tensors: Sequence[TensorType], at: Sequence[int] | None = None, *, core_axes: int = 0
) -> Shape | None:
    """Gives the shape that all the tensors broadcast to, leaving out the last `core_axes` axes of each."""
    result: list[Dim] = []
    sources: list[int] = []
    for index, tensor in enumerate(tensors):
        for from_end, size in enumerate((tensor.shape or ())[::-1][core_axes:]):
            if from_end == len(result):
                result.append(size)
                sources.append(index)
            elif size == 1:
                continue
            elif result[from_end] == 1:
                result[from_end], sources[from_end] = size, index
            elif size != result[from_end]:
                if not require(broadcastable(result[from_end], size)):
                    raise _broadcast_error(
                        tensors,
                        at or range(len(tensors)),
                        sources[from_end],
                        index,
                        -1 - from_end - core_axes,
                        core_axes,
                    )
                result[from_end] = broadcast_size(result[from_end], size)
                if result[from_end] == size:
                    sources[from_end] = index
    return None if any(tensor.shape is None for tensor in tensors) else tuple(reversed(result))


def _broadcast_error(
    tensors: Sequence[TensorType], at: Sequence[int], one: int, other: int, axis: int, core_axes: int
) -> ShapeError:
    first, second = tensors[one].shape or (), tensors[other].shape or ()
    left, right = described(at[one], tensors[one]), described(at[other], tensors[other])
    pair = f"the leading axes of {left} with those of {right}" if core_axes else f"{left} with {right}"
    advice = "" if core_axes else _alignment_advice(first, second)
    return mismatch(
        f"Cannot broadcast {pair}: on axis {axis + max(len(first), len(second))}, "
        f"{show_dim(first[axis])} and {show_dim(second[axis])} differ and neither is 1.{advice}",
        at[other],
    )


def _alignment_advice(first: Shape, second: Shape) -> str:
    """Suggests a shape for an operand that matches the other's earlier axes, as a bias matches an image's channels."""
    short, long = sorted((first, second), key=len)
    for start in reversed(range(len(long) - len(short))):
        if None not in short and long[start : start + len(short)] == short:
            padded = (*short, *[1] * (len(long) - len(short) - start))
            return f" Shapes line up from their last axes, so {show_shape(padded)} would fit."
    return ""


def broadcast_roles(tensors: Iterable[TensorType], rank: int) -> Roles | None:
    """Each axis has the first role that an operand gives it, and no role is given twice."""
    roles: list[str | None] = [None] * rank
    for tensor in tensors:
        for axis, role in enumerate(tensor.roles or (), rank - len(tensor.roles or ())):
            if axis >= 0 and roles[axis] is None and role not in roles:
                roles[axis] = role
    return tuple(roles)


def broadcast_elements(tensor: TensorType, shape: Shape | None) -> Iterable[Element] | None:
    """Gives a tensor's elements after it is broadcast to a shape, if that shape is small."""
    sizes, own = tracked_shape(shape), tracked_shape(tensor.shape)
    if sizes is None or own is None or len(own) > len(sizes):
        return None
    if own == sizes:
        return elements_of(tensor)
    own = (1,) * (len(sizes) - len(own)) + own
    positions = [range(size) if size == old_size else [0] * size for size, old_size in zip(sizes, own, strict=True)]
    return take_elements(TensorType(tensor.dtype, own, tensor.values), positions)


def broadcast(
    tensors: Sequence[TensorType],
    compute: Callable[..., Element] | None = None,
    dtype: str | None = None,
    at: Sequence[int] | None = None,
) -> TensorType:
    """Infers an elementwise operator. `compute` takes one element of each operand. The default dtype is theirs."""
    dtype = dtype or next((tensor.dtype for tensor in tensors if tensor.dtype), None)
    shape = broadcast_shape(tensors, at)
    if shape is None:
        return TensorType(dtype)
    values = None
    if compute and (sizes := tracked_shape(shape)) is not None and any(tensor.values for tensor in tensors):
        unknowns = (None,) * prod(sizes)
        columns = [broadcast_elements(tensor, shape) or unknowns for tensor in tensors]
        values = (elements.cast(compute(*row), dtype) for row in zip(*columns, strict=True))
    result = tensor_of(dtype, shape, values, broadcast_roles(tensors, len(shape)))
    if compute is None:
        return result
    if any(each.progression for each in tensors):
        result = map_progressions(result, tensors, compute)
    return map_extremes(result, tensors, compute)


def cast(tensor: TensorType, dtype: str | None) -> TensorType:
    if tensor.progression:
        result, element = tensor_of(dtype, tensor.shape, roles=tensor.roles), uniform_element(tensor)
        return (
            keep_progression(result, tensor)
            if element is None
            else with_progression(result, elements.cast(element, dtype))
        )
    values = [elements.cast(element, dtype) for element in tensor.values] if tensor.values else tensor.values
    return keep_extremes(tensor_of(dtype, tensor.shape, values, tensor.roles), tensor)


def expand(tensor: TensorType, target: Shape | None, at: Sequence[int] = (0, 1)) -> TensorType:
    """Broadcasts a tensor and a shape together. `at` has the tensor's input, then the input that holds the shape."""
    for from_end, (size, wanted) in enumerate(zip((tensor.shape or ())[::-1], (target or ())[::-1], strict=False), 1):
        if not can_hold(broadcastable(size, wanted)):
            axis = (tensor.rank or 0) - from_end
            raise mismatch(
                f"Cannot expand {described(at[0], tensor)} to {operand(at[1])} = {show_shape(target)}: axis "
                f"{axis} is {show_dim(size)}, and only a size of 1 can become {show_dim(wanted)}.",
                at[1],
            )
    shape = broadcast_shape([tensor, TensorType(None, target)], at)
    result = tensor_of(
        tensor.dtype, shape, broadcast_elements(tensor, shape), broadcast_roles([tensor], len(shape or ()))
    )
    return keep_extremes(keep_fill_value(result, tensor), tensor)


def require_broadcastable_to(tensor: TensorType, at: int, shape: Shape | None, what: str) -> None:
    """Checks unidirectional broadcasting. `what` names the shape in the message."""
    if tensor.shape is None or shape is None:
        return
    problem = f"Cannot broadcast {described(at, tensor)} to {what} {show_shape(shape)}"
    if not require(*(Equal(size, 1) for size in tensor.shape[: max(len(tensor.shape) - len(shape), 0)])):
        raise mismatch(f"{problem}: it has more axes.", at)
    for from_end, (size, needed) in enumerate(zip(tensor.shape[::-1], shape[::-1], strict=False), 1):
        if not require(AnyOf([Equal(size, needed), Equal(size, 1)])):
            axis = len(shape) - from_end
            raise mismatch(f"{problem}: on axis {axis}, {show_dim(size)} is neither {show_dim(needed)} nor 1.", at)
