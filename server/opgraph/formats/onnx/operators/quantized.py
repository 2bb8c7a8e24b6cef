"""The standard's quantised operators."""

from __future__ import annotations

from opgraph.formats.onnx.operators import MICROSOFT, define
from opgraph.formats.onnx.operators.elementwise import retyped
from opgraph.formats.onnx.operators.products import matrix_product
from opgraph.formats.onnx.operators.reading import element_type
from opgraph.formats.onnx.operators.windows import convolution
from opgraph.graph.dimensions import differ
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.shapes.axes import described, normal_axis, with_shape
from opgraph.shapes.tensors import like


def _check_scale(ctx: RuleContext) -> None:
    tensor, scale = ctx.input(0), ctx.input(1)
    per_axis = scale.shape is not None and len(scale.shape) == 1 and differ(scale.shape[0], 1)
    if per_axis and tensor.shape and not ctx.attribute("block_size"):
        axis = normal_axis(ctx.integer("axis", 1), tensor)
        with_shape(scale, [tensor.shape[axis]], 1, f"for axis {axis} of {described(0, tensor)}")


@define("QuantizeLinear")
@define("QuantizeLinear", domain=MICROSOFT)
def _quantize(ctx: RuleContext) -> Results:
    _check_scale(ctx)
    return [retyped(ctx, ctx.input(2).dtype if ctx.has_input(2) else element_type(ctx, "output_dtype", "uint8"))]


@define("DequantizeLinear")
@define("DequantizeLinear", domain=MICROSOFT)
def _dequantize(ctx: RuleContext) -> Results:
    _check_scale(ctx)
    return [retyped(ctx, element_type(ctx, "output_dtype", ctx.input(1).dtype))]


@define("DynamicQuantizeLinear")
def _dynamic_quantize(ctx: RuleContext) -> Results:
    return [retyped(ctx, "uint8"), TensorType("float32", ()), TensorType("uint8", ())]


@define("QLinearConv")
def quantized_convolution(ctx: RuleContext) -> Results:
    return [convolution(ctx, 3, 8, bool(ctx.attribute("channels_last"))).replace(dtype=ctx.input(7).dtype)]


define("ConvInteger", lambda ctx: like(convolution(ctx, bias=None), "int32"))
define("MatMulInteger", lambda ctx: matrix_product(ctx, "int32"))
define("QLinearMatMul", lambda ctx: matrix_product(ctx, at=(0, 3)).replace(dtype=ctx.input(7).dtype))
