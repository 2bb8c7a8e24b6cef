"""Operators that work element by element."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from opgraph.formats.onnx.operators import MICROSOFT, OPERATORS, define
from opgraph.formats.onnx.operators.reading import element_type, opset, report_unseeded
from opgraph.graph.dimensions import multiply
from opgraph.graph.types import Element, TensorType
from opgraph.operators.context import Results, Rule, RuleContext
from opgraph.operators.fixed_axes import report_fixed_broadcast
from opgraph.operators.table import one_of
from opgraph.shapes import elements
from opgraph.shapes.axes import normal_axis
from opgraph.shapes.elementwise import broadcast, cast
from opgraph.shapes.errors import known
from opgraph.shapes.geometry import POINTWISE, Geometry
from opgraph.shapes.progressions import uniform_element, with_progression
from opgraph.shapes.tensors import like, scalar_of, tensor_of

Compute = Callable[..., Element]

_GELU_CHOICES = {"approximate": one_of("none tanh")}
_RATIO, _TRAINING_MODE = 1, 2


@define("""Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Exp Expm1 HardSigmoid HardSwish LeakyRelu Log
    Log1p LRN Mish Selu Shrink Sin Sinh Softplus Softsign Swish Tan ThresholdedRelu""")
@define("Erf Sigmoid Tanh", checked_in_full=True)
@define("Gelu", choices=_GELU_CHOICES)
@define("Gelu QuickGelu QLinearLeakyRelu QLinearSigmoid BiasAdd", domain=MICROSOFT)
def same_shape(ctx: RuleContext) -> Results:
    ctx.geometry = POINTWISE
    return [like(ctx.input(0))]


@define("Identity", checked_in_full=True)
def _identity(ctx: RuleContext) -> Results:
    ctx.geometry = POINTWISE
    return [ctx.input(0)]


def broadcast_inputs(
    ctx: RuleContext, at: Sequence[int], compute: Compute | None = None, dtype: str | None = None
) -> TensorType:
    """Broadcasts the inputs `at` together."""
    ctx.geometry = POINTWISE
    result = broadcast([ctx.input(index) for index in at], compute, dtype, at)
    report_fixed_broadcast(ctx, at)
    return result


def _elementwise(arity: int, compute: Compute | None = None, dtype: str | None = None) -> Rule:
    return lambda ctx: [broadcast_inputs(ctx, range(arity), compute, dtype)]


def _variadic(combine: Compute | None) -> Rule:
    fold = (lambda *row: functools.reduce(combine, row)) if combine else None
    return lambda ctx: [broadcast_inputs(ctx, range(len(ctx.inputs)), fold)]


@define("Div", checked_in_full=True)
def _divide(ctx: RuleContext) -> Results:
    whole = elements.is_integer_type(ctx.input(0).dtype)
    return [broadcast_inputs(ctx, (0, 1), elements.truncating_divide if whole else elements.true_divide)]


@define("Mod")
def _modulo(ctx: RuleContext) -> Results:
    return [broadcast_inputs(ctx, (0, 1), elements.remainder if ctx.attribute("fmod") else elements.modulo)]


@define("Pow", checked_in_full=True)
def _power(ctx: RuleContext) -> Results:
    result = broadcast_inputs(ctx, (0, 1), elements.power)
    return [result if ctx.input(0).dtype else TensorType(None, result.shape, roles=result.roles)]


@define("Where", checked_in_full=True)
def _where(ctx: RuleContext) -> Results:
    dtype = ctx.input(1).dtype or ctx.input(2).dtype
    result = broadcast_inputs(ctx, (0, 1, 2), elements.select, dtype)
    return [result if dtype else TensorType(None, result.shape, roles=result.roles)]


@define("Clip")
def _clip(ctx: RuleContext) -> Results:
    ctx.geometry = POINTWISE
    tensor = ctx.input(0)
    values = tensor.values
    for index, name, limit in ((1, "min", elements.maximum), (2, "max", elements.minimum)):
        if values and (ctx.has_input(index) or name in ctx.operation.by_name):
            bound = scalar_of(ctx.input(index)) if ctx.has_input(index) else ctx.attribute(name)
            values = tuple(elements.cast(limit(value, bound), tensor.dtype) for value in values)
    return [tensor_of(tensor.dtype, tensor.shape, values, tensor.roles)]


@define("Cast", checked_in_full=True)
def _cast(ctx: RuleContext) -> Results:
    ctx.geometry = POINTWISE
    return [cast(ctx.input(0), element_type(ctx, "to"))]


@define("CastLike")
def _cast_like(ctx: RuleContext) -> Results:
    ctx.geometry = Geometry(inputs=(0,))
    return [cast(ctx.input(0), ctx.input(1).dtype)]


def retyped(ctx: RuleContext, dtype: str | None) -> TensorType:
    """Gives the first input's shape, with a dtype that does not follow from that input's."""
    ctx.geometry = Geometry(inputs=(0,))
    return TensorType(dtype, ctx.input(0).shape, roles=ctx.input(0).roles)


def _dropout_randomness(ctx: RuleContext) -> None:
    if ctx.input(_TRAINING_MODE).values == (1,) and ctx.input(_RATIO).values != (0,):
        report_unseeded(ctx, "Dropout in training mode")


@define("Dropout", randomness=_dropout_randomness)
def _dropout(ctx: RuleContext) -> Results:
    return [*same_shape(ctx), like(ctx.input(0), "bool" if opset(ctx) >= 10 else None)]


@define("PRelu")
def _prelu(ctx: RuleContext) -> Results:
    # onnxruntime broadcasts both ways, though the specification broadcasts only the slope.
    return [broadcast_inputs(ctx, (0, 1))] if opset(ctx) >= 7 else same_shape(ctx)


@define("Softmax", checked_in_full=True)
@define("LogSoftmax Hardmax LpNormalization LogCumSumExp")
def _along_axis(ctx: RuleContext) -> Results:
    """Infers Softmax and the other operators that normalise or accumulate along an axis."""
    tensor = ctx.input(0)
    if tensor.shape is not None:
        flattens = opset(ctx) < 13 and "max" in ctx.operation.name
        axis = normal_axis(ctx.integer("axis", 1 if flattens else -1), tensor)
        ctx.geometry = Geometry(along=tuple(range(axis, len(tensor.shape))) if flattens else (axis,))
    return [like(tensor)]


def _cumulative(combine: Compute) -> Rule:
    def rule(ctx: RuleContext) -> Results:
        tensor, axis = ctx.input(0), scalar_of(ctx.input(1))
        if isinstance(axis, int) and tensor.shape is not None:
            normal_axis(axis, tensor)
        if ctx.attribute("exclusive") or ctx.attribute("reverse"):
            return [like(tensor)]
        if tensor.progression and tensor.shape and combine is elements.add and isinstance(axis, int):
            step = uniform_element(tensor) if multiply(*tensor.shape) == tensor.shape[axis] else None
            return [with_progression(like(tensor), step, step)]
        if tensor.rank != 1 or not tensor.values:
            return [like(tensor)]
        totals = [tensor.values[0]]
        for value in tensor.values[1:]:
            totals.append(elements.cast(combine(totals[-1], value), tensor.dtype))
        return [tensor_of(tensor.dtype, tensor.shape, totals)]

    return rule


@define("Add Sub Mul Div Pow Equal", until=7, checked_in_full=True)
@define("And Or Xor Greater Less", until=7)
def _aligned_by_attribute(ctx: RuleContext) -> TensorType | Results:
    """Before opset 7, operands were lined up by attributes that later runtimes never implemented."""
    if ctx.attribute("broadcast"):
        return [retyped(ctx, None)]
    return known(OPERATORS.find(ctx.name).rule)(ctx)


define("Abs", _elementwise(1, elements.absolute))
define("Ceil", _elementwise(1, elements.ceiling))
define("Floor", _elementwise(1, elements.floor))
define("Neg", _elementwise(1, elements.negate), checked_in_full=True)
define("Not", _elementwise(1, elements.logical_not))
define("Reciprocal", _elementwise(1, lambda element: elements.true_divide(1.0, element)))
define("Relu", _elementwise(1, lambda element: elements.maximum(element, 0)), checked_in_full=True)
define("Round", _elementwise(1, elements.nearest))
define("Sign", _elementwise(1, elements.sign))
define("Sqrt", _elementwise(1, elements.square_root), checked_in_full=True)

define("Add", _elementwise(2, elements.add), checked_in_full=True)
define("Mul", _elementwise(2, elements.multiply), checked_in_full=True)
define("Sub", _elementwise(2, elements.subtract), checked_in_full=True)
define("BitShift", _elementwise(2), choices={"direction": one_of("LEFT RIGHT")})
define("BitwiseAnd BitwiseOr BitwiseXor StringConcat SwiGLU", _elementwise(2))
define("GeGLU", _elementwise(2), choices=_GELU_CHOICES)

define("And", _elementwise(2, elements.logical_and, "bool"))
define("Equal", _elementwise(2, elements.equal, "bool"), checked_in_full=True)
define("Greater", _elementwise(2, elements.greater, "bool"))
define("GreaterOrEqual", _elementwise(2, elements.greater_or_equal, "bool"))
define("Less", _elementwise(2, elements.less, "bool"))
define("LessOrEqual", _elementwise(2, elements.less_or_equal, "bool"))
define("Or", _elementwise(2, elements.logical_or, "bool"))
define("Xor", _elementwise(2, elements.logical_xor, "bool"))
define("IsInf IsNaN RegexFullMatch", _elementwise(1, dtype="bool"))
define("BitCast", lambda ctx: retyped(ctx, element_type(ctx, "to")))
define("CumProd", _cumulative(elements.multiply))
define("CumSum", _cumulative(elements.add))
define("Max", _variadic(elements.maximum))
define("Mean", _variadic(None))
define("Min", _variadic(elements.minimum))
define("Sum", _variadic(elements.add))
