"""Plain equivalents of operators that ONNX defines by no function, or by one that is long or needs a late opset.

Each is written in the patterns that exporters use, so that runtimes can fuse it again.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import pi, sqrt
from typing import TypeAlias

import numpy as np
from onnx import TensorProto, numpy_helper

from opgraph.formats.onnx.dtypes import BY_DTYPE, BY_NUMBER
from opgraph.formats.onnx.rewrite.replacing.bodies import write_function_body
from opgraph.formats.onnx.rewrite.replacing.einsum import write_einsum
from opgraph.formats.onnx.rewrite.replacing.site import CannotRewriteError, NoEquivalentError, Site

_Writer: TypeAlias = Callable[[Site], None]
EQUIVALENTS: dict[str, _Writer] = {"Einsum": write_einsum}


def write_with_other_operators(site: Site) -> None:
    """Uses a plain equivalent, or else ONNX's function. Raises CannotRewriteError."""
    write = None if site.statement.operation.domain else EQUIVALENTS.get(site.operator)
    if write is None:
        write_function_body(site)
        return
    try:
        write(site)
    except CannotRewriteError as reason:
        site.start_again()
        try:
            write_function_body(site)
        except CannotRewriteError:
            raise reason from None


def _equivalent(operators: str) -> Callable[[_Writer], _Writer]:
    def register(write: _Writer) -> _Writer:
        EQUIVALENTS.update(dict.fromkeys(operators.split(), write))
        return write

    return register


# Normalisation


def _stash_type(site: Site) -> str:
    element = BY_NUMBER.get(site.attribute("stash_type", TensorProto.FLOAT))
    if element is None:
        raise CannotRewriteError("its stash_type is no type")
    return element.dtype


def _working_type(site: Site) -> str:
    """Runtimes keep float64 whatever the stash type is, and use at least float32."""
    return "float64" if "float64" in (site.dtype(0), _stash_type(site)) else "float32"


def _last_axes(site: Site) -> range:
    axis = site.attribute("axis", -1)
    return range(axis if axis < 0 else axis - site.rank(0), 0)


def _root_mean_square(site: Site, value: str, axes: Sequence[int]) -> str:
    dtype = _working_type(site)
    mean = site.along("ReduceMean", site.add("Pow", value, site.constant(2, "two", dtype)), axes)
    return site.add("Sqrt", site.add("Add", mean, site.constant(site.attribute("epsilon", 1e-5), "epsilon", dtype)))


def _standardise(site: Site, value: str, axes: Sequence[int]) -> tuple[str, str, str]:
    """Gives the result in the input's type, and the mean and the deviation in the working type."""
    dtype, working = site.dtype(0), _working_type(site)
    value = site.cast(value, dtype, working)
    mean = site.along("ReduceMean", value, axes)
    centred = site.add("Sub", value, mean)
    deviation = _root_mean_square(site, centred, axes)
    return site.cast(site.add("Div", centred, deviation), working, dtype), mean, deviation


@_equivalent("LayerNormalization")
def _layer_normalisation(site: Site) -> None:
    result, mean, deviation = _standardise(site, site.input(0), _last_axes(site))
    result = site.add("Mul", result, site.input(1))
    if site.input(2):
        result = site.add("Add", result, site.input(2))
    statistics = (mean, site.add("Reciprocal", deviation))
    site.give(result, *(site.cast(each, _working_type(site), _stash_type(site)) for each in statistics))


@_equivalent("RMSNormalization")
def _rms_normalisation(site: Site) -> None:
    working = _working_type(site)
    value = site.cast(site.input(0), site.dtype(0), working)
    result = site.add("Div", value, _root_mean_square(site, value, _last_axes(site)))
    site.give(site.add("Mul", site.cast(result, working, site.dtype(1)), site.input(1)))


@_equivalent("GroupNormalization")
def _group_normalisation(site: Site) -> None:
    """Before opset 21 there is a scale for each group, and from then on one for each channel."""

    def rows(value: str, count: int) -> str:
        return site.add("Reshape", value, site.constant([0, count, -1], "shape"))

    shape = site.add("Shape", site.input(0))
    result, _, _ = _standardise(site, rows(site.input(0), site.attribute("num_groups")), [-1])
    if site.opset >= 21:
        result = site.add("Reshape", result, shape)
    axes = range(1, site.rank(0) - 1) if site.opset >= 21 else [1]
    scale, bias = (site.along("Unsqueeze", site.input(index), axes) for index in (1, 2))
    result = site.add("Add", site.add("Mul", result, scale), bias)
    site.give(result if site.opset >= 21 else site.add("Reshape", result, shape))


# Elementwise operators


@_equivalent("Gelu")
def _gelu(site: Site) -> None:
    x, dtype = site.input(0), site.dtype(0)

    def number(value: float, role: str) -> str:
        return site.constant(value, role, dtype)

    if site.attribute("approximate", "none") == "tanh":
        cube = site.add("Mul", site.add("Pow", x, number(3, "three")), number(0.044715, "cube_factor"))
        curve = site.add("Tanh", site.add("Mul", site.add("Add", x, cube), number(sqrt(2 / pi), "slope")))
    else:
        curve = site.add("Erf", site.add("Div", x, number(sqrt(2), "root_two")))
    # The half comes first, since twice a large float16 would overflow.
    site.give(site.add("Mul", site.add("Mul", x, number(0.5, "half")), site.add("Add", curve, number(1, "one"))))


@_equivalent("CastLike")
def _cast_like(site: Site) -> None:
    to = BY_DTYPE[site.dtype(1)].number
    site.node.op_type = "Cast"
    site.set_input(1, "")
    site.set("to", to)


@_equivalent("Pow")
def _power_in_one_type(site: Site) -> None:
    base, exponent = site.dtype(0), site.dtype(1)
    if base == exponent or "float" not in base:
        raise NoEquivalentError
    dtype = "float64" if "float64" in (base, exponent) else "float32"
    result = site.add("Pow", site.cast(site.input(0), base, dtype), site.cast(site.input(1), exponent, dtype))
    site.give(site.cast(result, dtype, base))


@_equivalent("Max Min")
def _extreme(site: Site) -> None:
    if "int" not in site.dtype(0):
        raise CannotRewriteError("a comparison would treat NaN in another way")
    result, *others = site.original.input
    for other in others:
        wins = site.add("Greater" if site.operator == "Max" else "Less", other, result)
        result = site.add("Where", wins, other, result)
    site.give(result)


@_equivalent("Relu")
def _relu(site: Site) -> None:
    site.give(site.add("Max", site.input(0), site.constant(0, "zero", site.dtype(0))))


@_equivalent("Clip")
def _clip(site: Site) -> None:
    if site.opset < 11:
        raise NoEquivalentError
    result = site.input(0)
    for index, operator in ((1, "Max"), (2, "Min")):
        if site.input(index):
            result = site.add(operator, result, site.input(index))
    site.give(result)


# Moving and making elements


@_equivalent("ConstantOfShape")
def _constant_of_shape(site: Site) -> None:
    tensor = site.attribute("value")
    value = np.zeros((), np.float32) if tensor is None else site.writer.draft.array(tensor).reshape(())
    site.give(site.add("Expand", site.add("Constant", value=numpy_helper.from_array(value)), site.input(0)))


@_equivalent("Pad")
def _wrap(site: Site) -> None:
    """Joins each axis's two ends to its other ends."""
    if site.attribute("mode") != "wrap":
        raise NoEquivalentError
    result, pads, shape = site.input(0), site.integers(1), site.type(0).shape
    axes = site.integers(3) or range(len(pads) // 2)
    for axis, before, after in zip(axes, pads, pads[len(axes) :], strict=False):
        size = shape[axis] if shape else None
        if not (before or after):
            continue
        if not isinstance(size, int) or not 0 <= min(before, after) <= max(before, after) <= size:
            raise CannotRewriteError("its pads are not known to be within the axis's size")
        parts = [site.slice(result, size - before, size, axis), result, site.slice(result, 0, after, axis)]
        result = site.add("Concat", *parts[0 if before else 1 : 3 if after else 2], axis=axis)
    site.give(result)


@_equivalent("Trilu")
def _triangle(site: Site) -> None:
    x, dtype = site.input(0), site.dtype(0)
    if dtype == "string":
        raise NoEquivalentError
    shape, zero, one = site.add("Shape", x), site.constant(0, "zero"), site.constant(1, "one")
    sizes = (site.add("Gather", shape, site.constant(axis, "axis")) for axis in (-2, -1))
    rows, columns = (site.add("Range", zero, size, one) for size in sizes)
    diagonal = site.along("Unsqueeze", rows, [1])
    if site.input(1):
        diagonal = site.add("Add", diagonal, site.input(1))
    is_cleared = site.add("Less" if site.attribute("upper", 1) else "Greater", columns, diagonal)
    if dtype == "bool":
        site.give(site.add("And", site.add("Not", is_cleared), x))
    else:
        site.give(site.add("Where", is_cleared, site.constant(0, "zero", dtype), x))


@_equivalent("DepthToSpace SpaceToDepth")
def _blocks(site: Site) -> None:
    x, block = site.input(0), site.attribute("blocksize")
    if site.opset < 10:
        raise NoEquivalentError
    channels_first = site.attribute("mode", "DCR") == "CRD"
    channels, height, width = (site.sizes(x, axis, axis + 1) for axis in (1, 2, 3))
    batch, side, area = site.constant([0], "keep"), site.constant([block], "side"), site.constant([block**2], "area")
    if site.operator == "DepthToSpace":
        channels = site.add("Div", channels, area)
        split = [channels, side, side, height, width] if channels_first else [side, side, channels, height, width]
        order = [0, 1, 4, 2, 5, 3] if channels_first else [0, 3, 4, 1, 5, 2]
        joined = [channels, site.add("Mul", height, side), site.add("Mul", width, side)]
    else:
        height, width = site.add("Div", height, side), site.add("Div", width, side)
        split = [channels, height, side, width, side]
        order = [0, 1, 3, 5, 2, 4] if channels_first else [0, 3, 5, 1, 2, 4]
        joined = [site.add("Mul", channels, area), height, width]
    blocks = site.transpose(site.add("Reshape", x, site.add("Concat", batch, *split, axis=0)), order)
    site.give(site.add("Reshape", blocks, site.add("Concat", batch, *joined, axis=0)))


@_equivalent("LSTM GRU RNN")
def _sequence_first(site: Site) -> None:
    """Writes a recurrent node that has the batch first as one that has the sequence first."""
    if not site.pop("layout", 0):
        raise NoEquivalentError
    # These are the input, and the first hidden state and cell.
    for index in filter(site.input, (0, 5, 6)):
        site.set_input(index, site.transpose(site.input(index), [1, 0, 2]))
    site.node.output[:] = [name and site.fresh_name("sequence_first") for name in site.node.output]
    site.writer.nodes.append(site.node)
    orders = ([2, 0, 1, 3], [1, 0, 2], [1, 0, 2])
    site.give(*(name and site.transpose(name, order) for name, order in zip(site.node.output, orders, strict=False)))
