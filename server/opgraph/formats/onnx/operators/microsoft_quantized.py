"""onnxruntime's operators on 8-bit tensors, apart from attention."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, operand
from opgraph.formats.onnx.operators import MICROSOFT, assembling, define, windows
from opgraph.formats.onnx.operators.checking import require_together
from opgraph.formats.onnx.operators.elementwise import broadcast_inputs, same_shape
from opgraph.formats.onnx.operators.microsoft import embed_layer_normalization, is_channels_last
from opgraph.formats.onnx.operators.products import TRANSPOSES, gemm, matrix_product
from opgraph.formats.onnx.operators.quantized import (
    counted_whole,
    require_per_channel,
    require_per_row_or_column,
    require_per_tensor,
    require_stored,
)
from opgraph.formats.onnx.operators.recurrent import recurrence
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.costs import product_cost, recurrent_cost
from opgraph.shapes.axes import described, mismatch, normal_axis, require_any_shape, require_rank, with_shape
from opgraph.shapes.elementwise import broadcast
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.requirements import combines
from opgraph.shapes.tensors import like
from opgraph.text.names import counted

_LSTM_GATES = 4


def _require_scalars(ctx: RuleContext, positions: Sequence[int]) -> None:
    """Checks the scales and zero points of the operators that onnxruntime refuses to load with a vector of one."""
    for at in positions:
        if at < len(ctx.inputs) and not ctx.has_input(at):
            message = f"{ctx.name} cannot have an empty name for a zero point. Give it a zero."
            raise ShapeError(message, codes.BAD_ARITY, Part("input", at))
        with_shape(ctx.input(at), (), at, f"since {ctx.name} takes a scalar here")


@define("QLinearAdd QLinearMul", domain=MICROSOFT)
def _binary(ctx: RuleContext) -> TensorType:
    _require_scalars(ctx, (1, 2, 4, 5, 6, 7))
    return broadcast_inputs(ctx, (0, 3))


@define("QLinearLeakyRelu QLinearSigmoid", domain=MICROSOFT)
def _unary(ctx: RuleContext) -> Results:
    require_per_tensor(ctx, range(1, 5))
    return same_shape(ctx)


@define("QLinearSoftmax", domain=MICROSOFT)
def _softmax(ctx: RuleContext) -> TensorType:
    require_per_tensor(ctx, [1])
    with ctx.tolerated():
        require_per_tensor(ctx, (2, 3, 4))
    if ctx.input(0).shape is not None:
        combines(ctx.shape(0)[normal_axis(ctx.integer("axis", -1), ctx.input(0))])
    return like(ctx.input(0))


@define("QLinearWhere", domain=MICROSOFT)
def _where(ctx: RuleContext) -> TensorType:
    with ctx.tolerated():
        require_per_tensor(ctx, (2, 3, 5, 6, 7, 8))
    return broadcast_inputs(ctx, (1, 4, 0))


@define("QLinearAveragePool", domain=MICROSOFT)
def _average_pool(ctx: RuleContext) -> Results:
    _require_scalars(ctx, range(1, 5))
    return windows.pool(ctx, is_channels_last(ctx))


@define("QLinearGlobalAveragePool", domain=MICROSOFT)
def _global_average_pool(ctx: RuleContext) -> Results:
    require_per_tensor(ctx, range(1, 5))
    require_rank(ctx.input(0), 3)
    return windows.global_pool(ctx, is_channels_last(ctx))


@define("QLinearConcat", domain=MICROSOFT)
def _concat(ctx: RuleContext) -> TensorType:
    """After the result's scale and zero point, each tensor is followed by its own."""
    count = len(ctx.inputs)
    if count % 3 != 2 or None in ctx.inputs:
        fault = "takes a scale and a zero point, and then a tensor, a scale and a zero point for each part"
        given = counted(count - ctx.inputs.count(None), "input")
        raise ShapeError(f"QLinearConcat {fault}. It is given {given}.", codes.BAD_ARITY)
    for at in range(2, count):
        dtype, needed = ctx.input(at).dtype, "float32" if at % 3 == 0 else ctx.input(1).dtype
        if dtype and needed and dtype != needed:
            message = f"{operand(at)} is {dtype}, but QLinearConcat needs {needed} here."
            raise ShapeError(message, codes.TYPE_MISMATCH, Part("input", at))
    with ctx.tolerated():
        require_per_tensor(ctx, (at for at in range(count) if at % 3 != 2))
    return like(assembling.concatenated(ctx, range(2, count, 3)))


@define("QGemm", domain=MICROSOFT, cost=product_cost(0, 3, TRANSPOSES), parameter_counts=counted_whole(6))
def _gemm(ctx: RuleContext) -> TensorType:
    ctx.with_rank(0, 2)
    result = gemm(ctx, at=(0, 3, 6))[0]
    require_per_tensor(ctx, (1, 2, 7, 8))
    require_per_channel(ctx, (4, 5), ctx.with_rank(3, 2)[0 if ctx.attribute("transB") else 1], 3)
    if (shape := ctx.input(4).shape) is not None:
        with_shape(ctx.input(5), shape, 5, f"to go with the scale {operand(4)}")
    return result.replace(dtype=ctx.input(8).dtype if ctx.has_input(8) else "float32")


def _scaled_product(ctx: RuleContext, scales: Sequence[int], zero_point: int, bias: int) -> TensorType:
    """Infers an integer product with a float result. `zero_point` is the position of the second factor's."""
    result = matrix_product(ctx).replace(dtype=ctx.input(scales[0]).dtype)
    for at in scales:
        # A scale that is not for the columns is multiplied into the result afterwards.
        try:
            broadcast([result, ctx.input(at)])
        except ShapeError:
            fault = f"does not fit the product of {described(0, ctx.input(0))} and {described(1, ctx.input(1))}"
            raise mismatch(f"The scale {described(at, ctx.input(at))} {fault}.", at) from None
    require_per_row_or_column(ctx, [zero_point], 1, -2)
    weight = ctx.input(1)
    if weight.shape:
        columns = weight.shape[-1] if len(weight.shape) > 1 else 1
        require_stored(ctx, bias, [(columns,), (1, columns)], f"for the columns of {described(1, weight)}")
    return result


@define("MatMulIntegerToFloat", domain=MICROSOFT, cost=product_cost())
def _integer_product_to_float(ctx: RuleContext) -> TensorType:
    result = _scaled_product(ctx, (2, 3), 5, 6)
    require_per_row_or_column(ctx, [4], 0, -1)
    return result


@define("DynamicQuantizeMatMul", domain=MICROSOFT, cost=product_cost())
def _dynamic_product(ctx: RuleContext) -> TensorType:
    """It quantises the first factor with one scale, which it takes from all of that tensor."""
    combines(*ctx.input(0).shape or ())
    return _scaled_product(ctx, [2], 3, 4)


@define("DynamicQuantizeLSTM", domain=MICROSOFT, cost=recurrent_cost(0, 1, 2))
def _lstm(ctx: RuleContext) -> Results:
    """Its weights are those of LSTM, transposed."""
    if ctx.attribute("hidden_size") is None:
        raise ShapeError("DynamicQuantizeLSTM needs the attribute 'hidden_size'.", codes.BAD_ATTRIBUTE)
    combines(*ctx.input(0).shape or ())
    results, hidden = recurrence(ctx, None), ctx.positive("hidden_size")
    directions, columns = 2 if ctx.attribute("direction") == "bidirectional" else 1, _LSTM_GATES * hidden
    reason = f"for {described(0, ctx.input(0))}, hidden size {hidden} and {counted(directions, 'direction')}"
    with_shape(ctx.input(1), (directions, ctx.with_rank(0, 3)[2], columns), 1, reason)
    with_shape(ctx.input(2), (directions, hidden, columns), 2, reason)
    with_shape(ctx.input(3), (directions, 2 * columns), 3, reason)
    shapes = [(directions,), (directions, columns)]
    for at in (8, 9):
        require_any_shape(ctx.input(at), shapes, at, reason)
    for at in (10, 11):
        require_stored(ctx, at, shapes, reason)
    return results


@define("QEmbedLayerNormalization", domain=MICROSOFT)
def _embed_layer_normalization(ctx: RuleContext) -> Results:
    require_together(ctx, 4, 10, 15)
    require_per_tensor(ctx, range(8, 18))
    return embed_layer_normalization(ctx, "float32")


define("MatMulInteger16", lambda ctx: matrix_product(ctx).replace(dtype=None), domain=MICROSOFT, cost=product_cost())
