"""Computes what the top-level graph makes of fed integers, such as the positions that it counts from a mask."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Kind, Value
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.types import TensorType
from opgraph.inference.overrides import FedArray
from opgraph.interruption import interruptible
from opgraph.shapes.progressions import uniform_element


def computed_extremes(fed: Analysis, arrays: Mapping[Value, FedArray]) -> dict[Value, tuple[int, int]]:
    """Gives the least and the greatest element of each value that can be computed from the arrays."""
    whole: dict[Value, NDArray[Any]] = {}
    for value, array in arrays.items():
        if array.elements and array.dtype == fed.type_of(value).dtype and _kept_shape(fed.type_of(value)):
            whole[value] = np.array(array.elements, array.dtype).reshape(array.shape)
    frame, extremes = fed.main_frame, {}
    for node in interruptible(fed.index.ordering(frame.scope).statements()):
        values, type_ = fed.operands(node), frame.result(node).type(0)
        if node.kind is not Kind.NODE or frame.result(node).problems or whole.keys().isdisjoint(values):
            continue
        if shape := _kept_shape(type_):
            operands = [whole.get(value, _inferred(fed.type_of(value))) if value else None for value in values]
            result = fed.conventions.compute_integers(node, operands, shape)
            if result is not None and result.shape == shape:
                whole[Value(node, 0)] = result = result.astype(type_.dtype)
                extremes[Value(node, 0)] = int(result.min()), int(result.max())
    return extremes


def _kept_shape(type_: TensorType) -> tuple[int, ...] | None:
    """Gives the shape of a tensor of integers or booleans that is neither empty nor too large to keep."""
    dtype = DTYPES.get(type_.dtype or "")
    if dtype is None or dtype.kind not in ("int", "bool") or not dtype.struct_code or type_.shape is None:
        return None
    shape = tuple(size for size in type_.shape if isinstance(size, int))
    return shape if shape == type_.shape and 0 < prod(shape) <= limits.FED_ELEMENTS else None


def _inferred(type_: TensorType) -> NDArray[Any] | None:
    """Gives the array of a value whose elements inference knows."""
    if (shape := _kept_shape(type_)) is None:
        return None
    if isinstance(element := uniform_element(type_), int):
        return np.full(shape, np.array(element).astype(type_.dtype))
    if type_.values and all(isinstance(each, int) for each in type_.values):
        return np.array(type_.values).astype(type_.dtype).reshape(shape)
    return None
