"""Operators that work element by element."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from opgraph.formats.onnx.operators.reading import Results, element_type, integer, opset
from opgraph.graph.dimensions import differ, multiply
from opgraph.graph.types import Element, TensorType
from opgraph.operators.context import Application, Rule
from opgraph.operators.fixed_axes import report_fixed_broadcast
from opgraph.shapes import elements
from opgraph.shapes.axes import described, normal_axis, with_shape
from opgraph.shapes.elementwise import broadcast, cast
from opgraph.shapes.geometry import POINTWISE, Geometry
from opgraph.shapes.progressions import progressing, uniform_element
from opgraph.shapes.tensors import like, scalar_of, tensor_of

Compute = Callable[..., Element]


def same_shape(app: Application) -> Results:
    app.geometry = POINTWISE
    return [like(app.input(0))]


def _identity(app: Application) -> Results:
    app.geometry = POINTWISE
    return [app.input(0)]


def combined(
    app: Application, at: Sequence[int], compute: Compute | None = None, dtype: str | None = None
) -> TensorType:
    """The broadcast of some inputs."""
    app.geometry = POINTWISE
    result = broadcast([app.input(index) for index in at], compute, dtype, at)
    report_fixed_broadcast(app, at)
    return result


def _mapping(arity: int, compute: Compute | None = None, dtype: str | None = None) -> Rule:
    return lambda app: [combined(app, range(arity), compute, dtype)]


def _folding(combine: Compute | None) -> Rule:
    fold = combine and (lambda *row: functools.reduce(combine, row))
    return lambda app: [combined(app, range(len(app.inputs)), fold)]


def _divide(app: Application) -> Results:
    whole = elements.is_integer_type(app.input(0).dtype)
    return [combined(app, (0, 1), elements.truncating_divide if whole else elements.true_divide)]


def _modulo(app: Application) -> Results:
    return [combined(app, (0, 1), elements.remainder if app.attribute("fmod") else elements.modulo)]


def _power(app: Application) -> Results:
    result = combined(app, (0, 1), elements.power)
    return [result if app.input(0).dtype else TensorType(None, result.shape, roles=result.roles)]


def _where(app: Application) -> Results:
    dtype = app.input(1).dtype or app.input(2).dtype
    result = combined(app, (0, 1, 2), elements.select, dtype)
    return [result if dtype else TensorType(None, result.shape, roles=result.roles)]


def _clip(app: Application) -> Results:
    app.geometry = POINTWISE
    tensor = app.input(0)
    values = tensor.values
    for index, name, limit in ((1, "min", elements.maximum), (2, "max", elements.minimum)):
        if values and (app.has_input(index) or name in app.operation.by_name):
            bound = scalar_of(app.input(index)) if app.has_input(index) else app.attribute(name)
            values = tuple(elements.cast(limit(value, bound), tensor.dtype) for value in values)
    return [tensor_of(tensor.dtype, tensor.shape, values, tensor.roles)]


def _cast(app: Application) -> Results:
    app.geometry = POINTWISE
    return [cast(app.input(0), element_type(app, "to"))]


def _cast_like(app: Application) -> Results:
    app.geometry = Geometry(inputs=(0,))
    return [cast(app.input(0), app.input(1).dtype)]


def retyped(app: Application, dtype: str | None) -> TensorType:
    """The first input's shape, with a dtype that does not follow from that input's."""
    app.geometry = Geometry(inputs=(0,))
    return TensorType(dtype, app.input(0).shape, roles=app.input(0).roles)


def _dropout(app: Application) -> Results:
    return [*same_shape(app), like(app.input(0), "bool" if opset(app) >= 10 else None)]


def _prelu(app: Application) -> Results:
    # onnxruntime broadcasts both ways, though the specification broadcasts only the slope.
    return [combined(app, (0, 1))] if opset(app) >= 7 else same_shape(app)


def _along_axis(app: Application) -> Results:
    """Softmax and its kin."""
    tensor = app.input(0)
    if tensor.shape is not None:
        flattens = opset(app) < 13 and "max" in app.operation.name
        axis = normal_axis(integer(app, "axis", 1 if flattens else -1), tensor)
        app.geometry = Geometry(along=tuple(range(axis, len(tensor.shape))) if flattens else (axis,))
    return [like(tensor)]


def _running(combine: Compute) -> Rule:
    def rule(app: Application) -> Results:
        tensor, axis = app.input(0), scalar_of(app.input(1))
        if isinstance(axis, int) and tensor.shape is not None:
            normal_axis(axis, tensor)
        if app.attribute("exclusive") or app.attribute("reverse"):
            return [like(tensor)]
        if tensor.progression and tensor.shape and combine is elements.add and isinstance(axis, int):
            step = uniform_element(tensor) if multiply(*tensor.shape) == tensor.shape[axis] else None
            return [progressing(like(tensor), step, step)]
        if tensor.rank != 1 or not tensor.values:
            return [like(tensor)]
        totals = [tensor.values[0]]
        for value in tensor.values[1:]:
            totals.append(elements.cast(combine(totals[-1], value), tensor.dtype))
        return [tensor_of(tensor.dtype, tensor.shape, totals)]

    return rule


def _check_scale(app: Application) -> None:
    tensor, scale = app.input(0), app.input(1)
    per_axis = scale.shape is not None and len(scale.shape) == 1 and differ(scale.shape[0], 1)
    if per_axis and tensor.shape and not app.attribute("block_size"):
        axis = normal_axis(integer(app, "axis", 1), tensor)
        with_shape(scale, [tensor.shape[axis]], 1, f"for axis {axis} of {described(0, tensor)}")


def _quantize(app: Application) -> Results:
    _check_scale(app)
    return [retyped(app, app.input(2).dtype if app.has_input(2) else element_type(app, "output_dtype", "uint8"))]


def _dequantize(app: Application) -> Results:
    _check_scale(app)
    return [retyped(app, element_type(app, "output_dtype", app.input(1).dtype))]


def _dynamic_quantize(app: Application) -> Results:
    return [retyped(app, "uint8"), TensorType("float32", ()), TensorType("uint8", ())]


ONCE_ALIGNED_BY_ATTRIBUTE = frozenset(
    {"Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Greater", "Less"}
)


def aligned_by_attribute(app: Application) -> Results:
    if app.attribute("broadcast"):
        return [retyped(app, None)]
    return RULES[app.operation.name](app)


_SAME_SHAPE = """Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1 Gelu HardSigmoid HardSwish
    LeakyRelu Log Log1p LRN Mish Selu Shrink Sigmoid Sin Sinh Softplus Softsign Swish Tan Tanh ThresholdedRelu"""
_UNARY: dict[str, Compute] = {
    "Abs": elements.absolute,
    "Ceil": elements.ceiling,
    "Floor": elements.floor,
    "Neg": elements.negate,
    "Not": elements.logical_not,
    "Reciprocal": lambda element: elements.true_divide(1.0, element),
    "Relu": lambda element: elements.maximum(element, 0),
    "Round": elements.nearest,
    "Sign": elements.sign,
    "Sqrt": elements.square_root,
}
_BINARY: dict[str, Compute | None] = {
    **dict.fromkeys(("BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "GeGLU", "StringConcat", "SwiGLU")),
    "Add": elements.add,
    "Mul": elements.multiply,
    "Sub": elements.subtract,
}
_RELATIONS: dict[str, Compute] = {
    "And": elements.logical_and,
    "Equal": elements.equal,
    "Greater": elements.greater,
    "GreaterOrEqual": elements.greater_or_equal,
    "Less": elements.less,
    "LessOrEqual": elements.less_or_equal,
    "Or": elements.logical_or,
    "Xor": elements.logical_xor,
}

RULES: dict[str, Rule] = {
    **dict.fromkeys(_SAME_SHAPE.split(), same_shape),
    **{name: _mapping(1, compute) for name, compute in _UNARY.items()},
    **{name: _mapping(2, compute) for name, compute in _BINARY.items()},
    **{name: _mapping(2, compute, "bool") for name, compute in _RELATIONS.items()},
    **dict.fromkeys(("IsInf", "IsNaN", "RegexFullMatch"), _mapping(1, dtype="bool")),
    **dict.fromkeys(("Softmax", "LogSoftmax", "Hardmax", "LpNormalization", "LogCumSumExp"), _along_axis),
    "BitCast": lambda app: [retyped(app, element_type(app, "to"))],
    "Cast": _cast,
    "CastLike": _cast_like,
    "Clip": _clip,
    "CumProd": _running(elements.multiply),
    "CumSum": _running(elements.add),
    "DequantizeLinear": _dequantize,
    "Div": _divide,
    "Dropout": _dropout,
    "DynamicQuantizeLinear": _dynamic_quantize,
    "Identity": _identity,
    "Max": _folding(elements.maximum),
    "Mean": _folding(None),
    "Min": _folding(elements.minimum),
    "Mod": _modulo,
    "PRelu": _prelu,
    "Pow": _power,
    "QuantizeLinear": _quantize,
    "Sum": _folding(elements.add),
    "Where": _where,
}
