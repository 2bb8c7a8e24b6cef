"""Constants, shapes, ranges and random tensors."""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Problem
from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.checking import require_scalar, require_vector
from opgraph.formats.onnx.operators.reading import element_type, sized_by_data
from opgraph.graph.operations import Operation
from opgraph.graph.types import TensorType, show_shape
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.schema import Schema
from opgraph.shapes import creation
from opgraph.shapes.elementwise import cast
from opgraph.shapes.errors import UndecidedError, bad_attribute
from opgraph.shapes.tensors import dims_of, scalar_of, tensor_of
from opgraph.text.names import quoted
from opgraph.text.wording import listed

_LITERAL_TYPES = {"int": "int64", "float": "float32", "string": "string"}


def _exactly_one_value(schema: Schema, operation: Operation) -> Problem | None:
    if len(operation.by_name.keys() & schema.attributes) == 1:
        return None
    names = listed([*map(quoted, schema.attributes)])
    return Problem(codes.BAD_ATTRIBUTE, f"Constant needs exactly one of the attributes {names}.")


@define("Constant", attribute_check=_exactly_one_value)
def _constant(ctx: RuleContext) -> Results:
    if not ctx.operation.attributes:
        raise UndecidedError
    name = ctx.operation.attributes[0].name
    value = ctx.attribute(name)
    if isinstance(value, TensorType):
        return [value.replace(container=()) if value.container else value]
    dtype = _LITERAL_TYPES.get(name.removeprefix("value_").removesuffix("s"))
    if dtype is None or value is None:
        raise UndecidedError
    shape, values = ((len(value),), value) if isinstance(value, tuple) else ((), (value,))
    return [TensorType(dtype, shape) if dtype == "string" else cast(tensor_of(dtype, shape, values), dtype)]


@define("ConstantOfShape")
def _constant_of_shape(ctx: RuleContext) -> Results:
    value = ctx.attribute("value", creation.scalar(0.0, "float32"))
    if not isinstance(value, TensorType):
        raise UndecidedError
    if "value" in ctx.operation.by_name and value.shape not in (None, (1,)):
        raise bad_attribute("value", f"has shape {show_shape(value.shape)}, but must have shape [1]")
    with ctx.tolerated():
        require_vector(ctx, 0, "shape")
    return [sized_by_data(ctx, creation.fill(value.dtype, dims_of(ctx.input(0)), scalar_of(value)), 0)]


@define("Shape")
def _shape(ctx: RuleContext) -> Results:
    shape = ctx.input(0).shape
    if shape is None:
        return [creation.shape_of(ctx.input(0))]
    return [creation.vector(shape[ctx.integer("start", 0) : ctx.integer("end", len(shape))])]


@define("Range")
def arange(ctx: RuleContext) -> Results:
    start, stop = scalar_of(ctx.input(0)), scalar_of(ctx.input(1))
    step = scalar_of(ctx.input(2)) if ctx.has_input(2) else 1
    are_constant = all(isinstance(each, int | float) for each in (start, stop, step))
    for index, meaning in enumerate(("start", "limit", "step")):
        # onnxruntime's kernel takes vectors of one element, but its inference refuses them if all are constants.
        require_scalar(ctx, index, meaning, or_vector=not are_constant)
    result = creation.arange(ctx.input(0).dtype or ctx.input(1).dtype, start, stop, step)
    return [sized_by_data(ctx, result, 0, 1, 2)]


@define("RandomNormal RandomUniform")
def _random(ctx: RuleContext) -> Results:
    return [creation.fill(element_type(ctx, "dtype", "float32"), ctx.integers("shape"))]


@define("Bernoulli RandomNormalLike RandomUniformLike")
def _random_like(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    return [TensorType(element_type(ctx, "dtype", tensor.dtype), tensor.shape, roles=tensor.roles)]


@define("EyeLike")
def _eye_like(ctx: RuleContext) -> Results:
    return [TensorType(element_type(ctx, "dtype", ctx.input(0).dtype), ctx.with_rank(0, 2))]


@define("Multinomial")
def _multinomial(ctx: RuleContext) -> Results:
    batch, _ = ctx.with_rank(0, 2)
    return [creation.fill(element_type(ctx, "dtype", "int32"), (batch, ctx.positive("sample_size", 1)))]


define("Size", lambda ctx: creation.size_of(ctx.input(0)))
