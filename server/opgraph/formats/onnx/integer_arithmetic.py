"""Computes the operators with which models prepare token ids, masks and positions, on whole arrays of integers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opgraph.graph.operations import Operation

_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Equal": np.equal,
    "Less": np.less,
    "Greater": np.greater,
    "Not": np.logical_not,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Where": np.where,
}
_KEEPING_ORDER = ("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze")


def compute(
    operation: Operation, operands: Sequence[NDArray[Any] | None], shape: tuple[int, ...]
) -> NDArray[Any] | None:
    """Gives the result of a sound node, whose shape is known. None stands for an array that is not known."""
    name, known = str(operation), [operand for operand in operands if operand is not None]
    if name in _KEEPING_ORDER and operands[0] is not None and operands[0].size == prod(shape):
        return operands[0].reshape(shape)
    if len(known) != len(operands):
        return None
    # Before opset 7, attributes could line the operands up in another way.
    if name in _ELEMENTWISE and not operation.attributes:
        return np.asarray(_ELEMENTWISE[name](*known))
    if name == "CumSum" and known[1].size == 1 and not any(attribute.value for attribute in operation.attributes):
        return np.cumsum(known[0], axis=known[1].item())
    if name == "Slice" and len(known) >= 3:
        return _sliced(known[0], *(each.ravel().tolist() for each in known[1:]))
    return None


def _sliced(
    array: NDArray[Any], starts: list[int], ends: list[int], axes: Sequence[int] = (), steps: Sequence[int] = ()
) -> NDArray[Any]:
    cuts = [slice(None)] * array.ndim
    for position, (start, end) in enumerate(zip(starts, ends, strict=True)):
        cuts[axes[position] if axes else position] = slice(start, end, steps[position] if steps else 1)
    return array[tuple(cuts)]
