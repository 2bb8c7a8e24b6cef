"""Operators that work element by element."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from opgraph.diagnostics.problems import operand
from opgraph.formats.onnx.operators import MICROSOFT, OPERATORS, define
from opgraph.formats.onnx.operators.checking import check_flags, check_fraction, require_scalar
from opgraph.formats.onnx.operators.reading import element_type, opset, report_unseeded
from opgraph.graph.dimensions import multiply
from opgraph.graph.types import Element, TensorType
from opgraph.operators.context import Results, Rule, RuleContext
from opgraph.operators.fixed_axes import report_fixed_broadcast
from opgraph.operators.table import one_of
from opgraph.shapes import elements
from opgraph.shapes.axes import mismatch, normal_axis, with_shape
from opgraph.shapes.elementwise import broadcast, cast
from opgraph.shapes.errors import bad_attribute, known
from opgraph.shapes.geometry import POINTWISE, Geometry
from opgraph.shapes.progressions import uniform_element, with_extremes, with_progression
from opgraph.shapes.requirements import combines
from opgraph.shapes.tensors import like, scalar_of, tensor_of

Compute = Callable[..., Element]

_GELU_CHOICES = {"approximate": one_of("none tanh")}
_RATIO, _TRAINING_MODE = 1, 2


@define("""Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1 HardSigmoid HardSwish LeakyRelu
    Log Log1p Mish Selu Shrink Sigmoid Sin Sinh Softplus Softsign Swish Tan Tanh ThresholdedRelu""")
@define("Gelu", choices=_GELU_CHOICES)
@define("Gelu QuickGelu BiasAdd", domain=MICROSOFT)
def same_shape(ctx: RuleContext) -> Results:
    ctx.geometry = POINTWISE
    return [like(ctx.input(0))]


@define("Identity")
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

    def rule(ctx: RuleContext) -> Results:
        result = broadcast_inputs(ctx, range(len(ctx.inputs)), fold)
        if opset(ctx) < 8:
            _check_same_shapes(ctx, f"because {ctx.name} broadcasts only from opset 8")
        return [result]

    return rule


def _check_same_shapes(ctx: RuleContext, reason: str) -> None:
    if (shape := ctx.input(0).shape) is not None:
        with ctx.tolerated():
            for index, tensor in enumerate(ctx.operands):
                with_shape(tensor, shape, index, reason)


@define("SwiGLU")
@define("GeGLU", choices=_GELU_CHOICES)
def _gated(ctx: RuleContext) -> Results:
    result = broadcast_inputs(ctx, (0, 1))
    _check_same_shapes(ctx, f"because {ctx.name} does not broadcast")
    return [result]


def _check_divisor(ctx: RuleContext) -> None:
    divisor = ctx.input(1)
    if 0 in (divisor.values or ()) and elements.is_integer_type(divisor.dtype):
        ctx.tolerate(mismatch(f"{operand(1)} holds a 0, and integers cannot be divided by 0.", 1))


@define("Div")
def _divide(ctx: RuleContext) -> Results:
    _check_divisor(ctx)
    whole = elements.is_integer_type(ctx.input(0).dtype)
    return [broadcast_inputs(ctx, (0, 1), elements.truncating_divide if whole else elements.true_divide)]


@define("Mod")
def _modulo(ctx: RuleContext) -> Results:
    check_flags(ctx, "fmod")
    _check_divisor(ctx)
    return [broadcast_inputs(ctx, (0, 1), elements.remainder if ctx.attribute("fmod") else elements.modulo)]


@define("Pow")
def _power(ctx: RuleContext) -> Results:
    result = broadcast_inputs(ctx, (0, 1), elements.power)
    return [result if ctx.input(0).dtype else TensorType(None, result.shape, roles=result.roles)]


@define("Where")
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
        # onnx's reference broadcasts a bound.
        with ctx.tolerated():
            require_scalar(ctx, index, "bound", or_vector=True)
        if values and (ctx.has_input(index) or name in ctx.operation.by_name):
            bound = scalar_of(ctx.input(index)) if ctx.has_input(index) else ctx.attribute(name)
            values = tuple(elements.cast(limit(value, bound), tensor.dtype) for value in values)
    return [tensor_of(tensor.dtype, tensor.shape, values, tensor.roles)]


@define("Cast")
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
    with ctx.tolerated():
        require_scalar(ctx, _RATIO, "ratio")
        require_scalar(ctx, _TRAINING_MODE, "training mode")
    check_fraction(ctx, _RATIO, "ratio", or_one=False)
    return [*same_shape(ctx), like(ctx.input(0), "bool" if opset(ctx) >= 10 else None)]


@define("PRelu")
def _prelu(ctx: RuleContext) -> Results:
    # onnxruntime broadcasts both ways, though the specification broadcasts only the slope.
    return [broadcast_inputs(ctx, (0, 1))] if opset(ctx) >= 7 else same_shape(ctx)


@define("Hardmax LogCumSumExp LogSoftmax Softmax")
def _along_axis(ctx: RuleContext) -> Results:
    """Infers Softmax and the other operators that normalise or accumulate along an axis."""
    tensor = ctx.input(0)
    if tensor.shape is not None:
        flattens = opset(ctx) < 13 and "max" in ctx.operation.name
        axis = normal_axis(ctx.integer("axis", 1 if flattens else -1), tensor)
        ctx.geometry = Geometry(along=tuple(range(axis, len(tensor.shape))) if flattens else (axis,))
        combines(*(tensor.shape[each] for each in ctx.geometry.along))
    return [like(tensor)]


@define("LpNormalization")
def _lp_normalization(ctx: RuleContext) -> Results:
    if (order := ctx.attribute("p", 2)) not in (1, 2):
        ctx.tolerate(bad_attribute("p", f"must be 1 or 2, not {order}"))
    return _along_axis(ctx)


def _cumulative(combine: Compute) -> Rule:
    def rule(ctx: RuleContext) -> Results:
        check_flags(ctx, "exclusive", "reverse")
        # Older releases of onnxruntime read the first of several axes.
        with ctx.tolerated(when=ctx.name == "CumSum"):
            require_scalar(ctx, 1, "axis", or_vector=True)
        tensor, axis = ctx.input(0), scalar_of(ctx.input(1))
        if isinstance(axis, int) and tensor.shape is not None:
            combines(tensor.shape[normal_axis(axis, tensor)])
        if ctx.attribute("exclusive") or ctx.attribute("reverse"):
            return [like(tensor)]
        if tensor.progression and tensor.shape and combine is elements.add and isinstance(axis, int):
            step = uniform_element(tensor)
            if multiply(*tensor.shape) == tensor.shape[axis]:
                return [with_progression(like(tensor), step, step)]
            return [with_extremes(like(tensor), (step, elements.multiply(step, tensor.shape[axis])))]
        if tensor.rank != 1 or not tensor.values:
            return [like(tensor)]
        totals = [tensor.values[0]]
        for value in tensor.values[1:]:
            totals.append(elements.cast(combine(totals[-1], value), tensor.dtype))
        return [tensor_of(tensor.dtype, tensor.shape, totals)]

    return rule


@define("Add Sub Mul Div Pow Equal And Or Xor Greater Less", until=7)
def _aligned_by_attribute(ctx: RuleContext) -> TensorType | Results:
    """Before opset 7, operands were lined up by attributes that later runtimes never implemented."""
    if ctx.attribute("broadcast"):
        return [retyped(ctx, None)]
    return known(OPERATORS.find(ctx.name).rule)(ctx)


define("Abs", _elementwise(1, elements.absolute))
define("Ceil", _elementwise(1, elements.ceiling))
define("Floor", _elementwise(1, elements.floor))
define("Neg", _elementwise(1, elements.negate))
define("Not", _elementwise(1, elements.logical_not))
define("Reciprocal", _elementwise(1, lambda element: elements.true_divide(1.0, element)))
define("Relu", _elementwise(1, lambda element: elements.maximum(element, 0)))
define("Round", _elementwise(1, elements.nearest))
define("Sign", _elementwise(1, elements.sign))
define("Sqrt", _elementwise(1, elements.square_root))

define("Add", _elementwise(2, elements.add))
define("Mul", _elementwise(2, elements.multiply))
define("Sub", _elementwise(2, elements.subtract))
define("BitShift", _elementwise(2), choices={"direction": one_of("LEFT RIGHT")})
define("BitwiseAnd BitwiseOr BitwiseXor StringConcat", _elementwise(2))

define("And", _elementwise(2, elements.logical_and, "bool"))
define("Equal", _elementwise(2, elements.equal, "bool"))
define("Greater", _elementwise(2, elements.greater, "bool"))
define("GreaterOrEqual", _elementwise(2, elements.greater_or_equal, "bool"))
define("Less", _elementwise(2, elements.less, "bool"))
define("LessOrEqual", _elementwise(2, elements.less_or_equal, "bool"))
define("Or", _elementwise(2, elements.logical_or, "bool"))
define("Xor", _elementwise(2, elements.logical_xor, "bool"))
define("IsInf IsNaN", _elementwise(1, dtype="bool"))
define("BitCast", lambda ctx: retyped(ctx, element_type(ctx, "to")), checked_in_full=False)
define("CumProd", _cumulative(elements.multiply))
define("CumSum", _cumulative(elements.add))
define("Max", _variadic(elements.maximum))
define("Mean", _variadic(None))
define("Min", _variadic(elements.minimum))
define("Sum", _variadic(elements.add))
