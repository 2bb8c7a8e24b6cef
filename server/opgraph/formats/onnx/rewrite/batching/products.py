"""Batching rules for matrix products."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from opgraph.formats.onnx.rewrite.batching.mending import BatchPlace, Mender
from opgraph.formats.onnx.rewrite.batching.steps import Choice, Freedom, Rules, Step, without_broadcast
from opgraph.formats.onnx.rewrite.sizes import CannotMendError
from opgraph.shapes.products import einsum_axes

RULES = Rules()


class _Operands(NamedTuple):
    """These are the positions of a product's inputs."""

    left: int = 0
    right: int = 1
    bias: int | None = None
    left_scaling: Sequence[int] = ()
    """These are the scale and the zero point of the left factor, and those of the result."""
    right_scaling: Sequence[int] = ()


_OPERANDS = {
    "MatMul": _Operands(),
    "FusedMatMul": _Operands(),
    "Gemm": _Operands(bias=2),
    "FusedGemm": _Operands(bias=2),
    "MatMulInteger": _Operands(left_scaling=(2,), right_scaling=(3,)),
    "MatMulIntegerToFloat": _Operands(bias=6, left_scaling=(2, 4), right_scaling=(3, 5)),
    "QLinearMatMul": _Operands(right=3, left_scaling=(1, 2, 6, 7), right_scaling=(4, 5)),
    "QGemm": _Operands(right=3, bias=6, left_scaling=(1, 2, 7, 8), right_scaling=(4, 5)),
}


@RULES.of("Gemm MatMul MatMulInteger QLinearMatMul", "FusedGemm FusedMatMul MatMulIntegerToFloat QGemm")
def _product(step: Step) -> Iterator[Choice]:
    """The batch may be a leading axis, the rows of the first factor, or the columns of the second."""
    operands = _OPERANDS[step.ctx.name]
    _check_scaling(step, operands.left, operands.left_scaling)
    _check_scaling(step, operands.right, operands.right_scaling)
    left, right = _axis_order(step, operands.left, "A"), _axis_order(step, operands.right, "B")
    result, first = step.result_shape(), min(step.places)
    leading = max(len(left), len(right), 2) - 2
    for axis in range(leading):
        from_end = axis - leading - 2
        factors = (operands.left, left), (operands.right, right)
        axes = {index: order[from_end] for index, order in factors if -from_end <= len(order)}
        if first in axes and step.shape(first)[axes[first]] == result[axis]:
            yield from step.along(axes, axis, broadcast=list(axes))
    # A vector's own axis disappears from the result.
    if len(left) > 1:
        yield from _along_matrix(step, operands.left, left[-2], leading, operands.bias)
    if len(right) > 1:
        yield from _along_matrix(step, operands.right, right[-1], len(result) - 1, operands.bias)
    if step.ctx.name == "MatMul" and _is_squeezed_row(step):
        yield Choice({0: BatchPlace(0)}, [BatchPlace(0)], partial(_mend_squeezed_row, step))


def _check_scaling(step: Step, factor: int, scaling: Sequence[int]) -> None:
    """A weight may have a scale for each column. Other lists of scales would have to grow with the batch."""
    for shape in (step.shape(index) for index in scaling if index in step.given):
        if any(size != 1 for size in shape) and (factor in step.places or len(shape) > 1):
            raise CannotMendError("it has a scale or a zero point for each row or column of the old batch")


def _axis_order(step: Step, factor: int, letter: str) -> list[int]:
    """Gives a factor's axes in the order in which they are multiplied, after the node's own transposes."""
    order = list(range(len(step.shape(factor))))
    if len(order) > 2 and step.ctx.attribute(f"transBatch{letter}"):
        order.insert(-1, order.pop(0))
    if step.ctx.attribute(f"trans{letter}"):
        order[-2:] = reversed(order[-2:])
    return order


def _along_matrix(step: Step, factor: int, axis: int, result_axis: int, bias: int | None) -> Iterator[Choice]:
    if factor not in step.places:
        return
    if bias is None or bias not in step.given:
        yield from step.along({factor: axis}, result_axis)
    else:
        bias_axis = result_axis - len(step.result_shape()) + len(step.shape(bias))
        yield from step.along({factor: axis, bias: bias_axis}, result_axis, broadcast=(bias,))


def _is_squeezed_row(step: Step) -> bool:
    """Tells whether a layer reads a vector that `squeeze()` has made of a batch of 1."""
    if step.samples != 1 or step.freedom is Freedom.NONE or step.places.keys() != {0}:
        return False
    return len(step.shape()) == 1 and step.shape() != (1,) and len(step.shape(1)) == 2


def _mend_squeezed_row(step: Step, mender: Mender) -> None:
    batch, (vector, weight), place = mender.batch, mender.node.input, BatchPlace(0)
    rows = batch.reshaped(vector, batch.shape(step.shape(), place), (batch.symbol, *step.shape()))
    mender.node.input[0] = batch.writer.add("MatMul", rows, weight)
    batch.sizes.retarget(mender.node, (batch.symbol, *step.result_shape()), batch.shape(step.result_shape(), place))


@RULES.of("Einsum")
def _einsum(step: Step) -> Iterator[Choice]:
    shapes, first = [step.shape(index) for index in step.given], min(step.places)
    operands, result = einsum_axes(step.ctx.attribute("equation"), [len(shape) for shape in shapes])
    for axis, label in enumerate(result):
        axes = {index: labels.index(label) for index, labels in enumerate(operands) if label in labels}
        is_whole = first in axes and shapes[first][axes[first]] == step.result_shape()[axis]
        if is_whole and all(labels.count(label) < 2 for labels in operands):
            # The specification broadcasts only the axes of an ellipsis.
            yield from without_broadcast(step.along(axes, axis, broadcast=step.given), *step.given)
