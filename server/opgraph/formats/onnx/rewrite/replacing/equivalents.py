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
from opgraph.formats.onnx.rewrite.replacing.rewriter import CannotRewriteError, NodeRewriter, NoEquivalentError

_Writer: TypeAlias = Callable[[NodeRewriter], None]
EQUIVALENTS: dict[str, _Writer] = {"Einsum": write_einsum}


def write_with_other_operators(rewriter: NodeRewriter) -> None:
    """Uses a plain equivalent, or else ONNX's function. Raises CannotRewriteError."""
    write = None if rewriter.statement.operation.domain else EQUIVALENTS.get(rewriter.operator)
    if write is None:
        write_function_body(rewriter)
        return
    try:
        write(rewriter)
    except CannotRewriteError as reason:
        rewriter.start_again()
        try:
            write_function_body(rewriter)
        except CannotRewriteError:
            raise reason from None


def _equivalent(operators: str) -> Callable[[_Writer], _Writer]:
    def register(write: _Writer) -> _Writer:
        EQUIVALENTS.update(dict.fromkeys(operators.split(), write))
        return write

    return register


# Normalisation


def _stash_type(rewriter: NodeRewriter) -> str:
    element = BY_NUMBER.get(rewriter.attribute("stash_type", TensorProto.FLOAT))
    if element is None:
        raise CannotRewriteError("its stash_type is no type")
    return element.dtype


def _working_type(rewriter: NodeRewriter) -> str:
    """Runtimes keep float64 whatever the stash type is, and use at least float32."""
    return "float64" if "float64" in (rewriter.dtype(0), _stash_type(rewriter)) else "float32"


def _last_axes(rewriter: NodeRewriter) -> range:
    axis = rewriter.attribute("axis", -1)
    return range(axis if axis < 0 else axis - rewriter.rank(0), 0)


def _root_mean_square(rewriter: NodeRewriter, value: str, axes: Sequence[int]) -> str:
    dtype = _working_type(rewriter)
    mean = rewriter.along("ReduceMean", rewriter.add("Pow", value, rewriter.constant(2, "two", dtype)), axes)
    return rewriter.add(
        "Sqrt", rewriter.add("Add", mean, rewriter.constant(rewriter.attribute("epsilon", 1e-5), "epsilon", dtype))
    )


def _standardise(rewriter: NodeRewriter, value: str, axes: Sequence[int]) -> tuple[str, str, str]:
    """Gives the result in the input's type, and the mean and the deviation in the working type."""
    dtype, working = rewriter.dtype(0), _working_type(rewriter)
    value = rewriter.cast(value, dtype, working)
    mean = rewriter.along("ReduceMean", value, axes)
    centred = rewriter.add("Sub", value, mean)
    deviation = _root_mean_square(rewriter, centred, axes)
    return rewriter.cast(rewriter.add("Div", centred, deviation), working, dtype), mean, deviation


@_equivalent("LayerNormalization")
def _layer_normalisation(rewriter: NodeRewriter) -> None:
    result, mean, deviation = _standardise(rewriter, rewriter.input(0), _last_axes(rewriter))
    result = rewriter.add("Mul", result, rewriter.input(1))
    if rewriter.input(2):
        result = rewriter.add("Add", result, rewriter.input(2))
    statistics = (mean, rewriter.add("Reciprocal", deviation))
    rewriter.give(result, *(rewriter.cast(each, _working_type(rewriter), _stash_type(rewriter)) for each in statistics))


@_equivalent("RMSNormalization")
def _rms_normalisation(rewriter: NodeRewriter) -> None:
    working = _working_type(rewriter)
    value = rewriter.cast(rewriter.input(0), rewriter.dtype(0), working)
    result = rewriter.add("Div", value, _root_mean_square(rewriter, value, _last_axes(rewriter)))
    rewriter.give(rewriter.add("Mul", rewriter.cast(result, working, rewriter.dtype(1)), rewriter.input(1)))


@_equivalent("GroupNormalization")
def _group_normalisation(rewriter: NodeRewriter) -> None:
    """Before opset 21 there is a scale for each group, and from then on one for each channel."""

    def rows(value: str, count: int) -> str:
        return rewriter.add("Reshape", value, rewriter.constant([0, count, -1], "shape"))

    shape = rewriter.add("Shape", rewriter.input(0))
    result, _, _ = _standardise(rewriter, rows(rewriter.input(0), rewriter.attribute("num_groups")), [-1])
    if rewriter.opset >= 21:
        result = rewriter.add("Reshape", result, shape)
    axes = range(1, rewriter.rank(0) - 1) if rewriter.opset >= 21 else [1]
    scale, bias = (rewriter.along("Unsqueeze", rewriter.input(index), axes) for index in (1, 2))
    result = rewriter.add("Add", rewriter.add("Mul", result, scale), bias)
    rewriter.give(result if rewriter.opset >= 21 else rewriter.add("Reshape", result, shape))


# Elementwise operators


@_equivalent("Gelu")
def _gelu(rewriter: NodeRewriter) -> None:
    x, dtype = rewriter.input(0), rewriter.dtype(0)

    def number(value: float, role: str) -> str:
        return rewriter.constant(value, role, dtype)

    if rewriter.attribute("approximate", "none") == "tanh":
        cube = rewriter.add("Mul", rewriter.add("Pow", x, number(3, "three")), number(0.044715, "cube_factor"))
        curve = rewriter.add("Tanh", rewriter.add("Mul", rewriter.add("Add", x, cube), number(sqrt(2 / pi), "slope")))
    else:
        curve = rewriter.add("Erf", rewriter.add("Div", x, number(sqrt(2), "root_two")))
    # The half comes first, since twice a large float16 would overflow.
    rewriter.give(
        rewriter.add("Mul", rewriter.add("Mul", x, number(0.5, "half")), rewriter.add("Add", curve, number(1, "one")))
    )


@_equivalent("CastLike")
def _cast_like(rewriter: NodeRewriter) -> None:
    to = BY_DTYPE[rewriter.dtype(1)].number
    rewriter.node.op_type = "Cast"
    rewriter.set_input(1, "")
    rewriter.set("to", to)


@_equivalent("Pow")
def _power_in_one_type(rewriter: NodeRewriter) -> None:
    base, exponent = rewriter.dtype(0), rewriter.dtype(1)
    if base == exponent or "float" not in base:
        raise NoEquivalentError
    dtype = "float64" if "float64" in (base, exponent) else "float32"
    result = rewriter.add(
        "Pow", rewriter.cast(rewriter.input(0), base, dtype), rewriter.cast(rewriter.input(1), exponent, dtype)
    )
    rewriter.give(rewriter.cast(result, dtype, base))


@_equivalent("Max Min")
def _extreme(rewriter: NodeRewriter) -> None:
    dtype = rewriter.dtype(0)
    if "int" not in dtype:
        raise CannotRewriteError("a comparison would treat NaN in another way")
    result, *others = rewriter.original.input
    for other in others:
        wins = rewriter.add("Greater" if rewriter.operator == "Max" else "Less", other, result)
        # onnxruntime has no Where for uint64. A cast to int64 and back keeps every bit.
        carrier = "int64" if dtype == "uint64" else dtype
        choices = (rewriter.cast(each, dtype, carrier) for each in (other, result))
        result = rewriter.cast(rewriter.add("Where", wins, *choices), carrier, dtype)
    rewriter.give(result)


@_equivalent("Relu")
def _relu(rewriter: NodeRewriter) -> None:
    rewriter.give(rewriter.add("Max", rewriter.input(0), rewriter.constant(0, "zero", rewriter.dtype(0))))


@_equivalent("Clip")
def _clip(rewriter: NodeRewriter) -> None:
    if rewriter.opset < 11:
        raise NoEquivalentError
    result = rewriter.input(0)
    for index, operator in ((1, "Max"), (2, "Min")):
        if rewriter.input(index):
            result = rewriter.add(operator, result, rewriter.input(index))
    rewriter.give(result)


# Moving and making elements


@_equivalent("ConstantOfShape")
def _constant_of_shape(rewriter: NodeRewriter) -> None:
    tensor = rewriter.attribute("value")
    value = np.zeros((), np.float32) if tensor is None else rewriter.writer.draft.array(tensor).reshape(())
    rewriter.give(
        rewriter.add("Expand", rewriter.add("Constant", value=numpy_helper.from_array(value)), rewriter.input(0))
    )


@_equivalent("Pad")
def _wrap(rewriter: NodeRewriter) -> None:
    """Joins each axis's two ends to its other ends."""
    if rewriter.attribute("mode") != "wrap":
        raise NoEquivalentError
    result, pads, shape = rewriter.input(0), rewriter.integers(1), rewriter.type(0).shape
    axes = rewriter.integers(3) or range(len(pads) // 2)
    for axis, before, after in zip(axes, pads, pads[len(axes) :], strict=False):
        size = shape[axis] if shape else None
        if not (before or after):
            continue
        if not isinstance(size, int) or not 0 <= min(before, after) <= max(before, after) <= size:
            raise CannotRewriteError("its pads are not known to be within the axis's size")
        parts = [rewriter.slice(result, size - before, size, axis), result, rewriter.slice(result, 0, after, axis)]
        result = rewriter.add("Concat", *parts[0 if before else 1 : 3 if after else 2], axis=axis)
    rewriter.give(result)


@_equivalent("Trilu")
def _triangle(rewriter: NodeRewriter) -> None:
    x, dtype = rewriter.input(0), rewriter.dtype(0)
    if dtype == "string":
        raise NoEquivalentError
    shape, zero, one = rewriter.add("Shape", x), rewriter.constant(0, "zero"), rewriter.constant(1, "one")
    sizes = (rewriter.add("Gather", shape, rewriter.constant(axis, "axis")) for axis in (-2, -1))
    rows, columns = (rewriter.add("Range", zero, size, one) for size in sizes)
    diagonal = rewriter.along("Unsqueeze", rows, [1])
    if rewriter.input(1):
        diagonal = rewriter.add("Add", diagonal, rewriter.input(1))
    is_cleared = rewriter.add("Less" if rewriter.attribute("upper", 1) else "Greater", columns, diagonal)
    if dtype == "bool":
        rewriter.give(rewriter.add("And", rewriter.add("Not", is_cleared), x))
    else:
        rewriter.give(rewriter.add("Where", is_cleared, rewriter.constant(0, "zero", dtype), x))


@_equivalent("DepthToSpace SpaceToDepth")
def _blocks(rewriter: NodeRewriter) -> None:
    x, block = rewriter.input(0), rewriter.attribute("blocksize")
    if rewriter.opset < 10:
        raise NoEquivalentError
    channels_first = rewriter.attribute("mode", "DCR") == "CRD"
    channels, height, width = (rewriter.sizes(x, axis, axis + 1) for axis in (1, 2, 3))
    batch, side, area = (
        rewriter.constant([0], "keep"),
        rewriter.constant([block], "side"),
        rewriter.constant([block**2], "area"),
    )
    if rewriter.operator == "DepthToSpace":
        channels = rewriter.add("Div", channels, area)
        split = [channels, side, side, height, width] if channels_first else [side, side, channels, height, width]
        order = [0, 1, 4, 2, 5, 3] if channels_first else [0, 3, 4, 1, 5, 2]
        joined = [channels, rewriter.add("Mul", height, side), rewriter.add("Mul", width, side)]
    else:
        height, width = rewriter.add("Div", height, side), rewriter.add("Div", width, side)
        split = [channels, height, side, width, side]
        order = [0, 1, 3, 5, 2, 4] if channels_first else [0, 3, 5, 1, 2, 4]
        joined = [rewriter.add("Mul", channels, area), height, width]
    blocks = rewriter.transpose(rewriter.add("Reshape", x, rewriter.add("Concat", batch, *split, axis=0)), order)
    rewriter.give(rewriter.add("Reshape", blocks, rewriter.add("Concat", batch, *joined, axis=0)))


@_equivalent("LSTM GRU RNN")
def _sequence_first(rewriter: NodeRewriter) -> None:
    """Writes a recurrent node that has the batch first as one that has the sequence first."""
    if not rewriter.pop("layout", 0):
        raise NoEquivalentError
    # These are the input, and the first hidden state and cell.
    for index in filter(rewriter.input, (0, 5, 6)):
        rewriter.set_input(index, rewriter.transpose(rewriter.input(index), [1, 0, 2]))
    rewriter.node.output[:] = [name and rewriter.fresh_name("sequence_first") for name in rewriter.node.output]
    rewriter.writer.nodes.append(rewriter.node)
    orders = ([2, 0, 1, 3], [1, 0, 2], [1, 0, 2])
    rewriter.give(
        *(name and rewriter.transpose(name, order) for name, order in zip(rewriter.node.output, orders, strict=False))
    )
