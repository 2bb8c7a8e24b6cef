"""Constants, shapes, ranges and random tensors."""

from __future__ import annotations

from opgraph.formats.onnx.operators.reading import Results, element_type, integer, integers, sized_by_data
from opgraph.graph.types import TensorType
from opgraph.operators.context import Application, Rule
from opgraph.shapes import creation
from opgraph.shapes.axes import with_rank
from opgraph.shapes.elementwise import cast
from opgraph.shapes.errors import UndecidedError
from opgraph.shapes.tensors import dims_of, scalar_of, tensor_of

_LITERAL_TYPES = {"int": "int64", "float": "float32", "string": "string"}


def _constant(app: Application) -> Results:
    if not app.operation.attributes:
        raise UndecidedError
    name = app.operation.attributes[0].name
    value = app.attribute(name)
    if isinstance(value, TensorType):
        return [value.replace(container=()) if value.container else value]
    dtype = _LITERAL_TYPES.get(name.removeprefix("value_").removesuffix("s"))
    if dtype is None or value is None:
        raise UndecidedError
    shape, values = ((len(value),), value) if isinstance(value, tuple) else ((), (value,))
    return [TensorType(dtype, shape) if dtype == "string" else cast(tensor_of(dtype, shape, values), dtype)]


def _constant_of_shape(app: Application) -> Results:
    value = app.attribute("value", creation.scalar(0.0, "float32"))
    if not isinstance(value, TensorType):
        raise UndecidedError
    return [sized_by_data(app, creation.fill(value.dtype, dims_of(app.input(0)), scalar_of(value)), 0)]


def _shape(app: Application) -> Results:
    shape = app.input(0).shape
    if shape is None:
        return [creation.shape_of(app.input(0))]
    return [creation.vector(shape[integer(app, "start", 0) : integer(app, "end", len(shape))])]


def arange(app: Application) -> Results:
    start, stop = scalar_of(app.input(0)), scalar_of(app.input(1))
    step = scalar_of(app.input(2)) if app.has_input(2) else 1
    result = creation.arange(app.input(0).dtype or app.input(1).dtype, start, stop, step)
    return [sized_by_data(app, result, 0, 1, 2)]


def _random(app: Application) -> Results:
    return [creation.fill(element_type(app, "dtype", "float32"), integers(app, "shape"))]


def _random_like(app: Application) -> Results:
    tensor = app.input(0)
    return [TensorType(element_type(app, "dtype", tensor.dtype), tensor.shape, roles=tensor.roles)]


def _eye_like(app: Application) -> Results:
    return [TensorType(element_type(app, "dtype", app.input(0).dtype), with_rank(app.input(0), 2))]


def _multinomial(app: Application) -> Results:
    batch, _ = with_rank(app.input(0), 2)
    return [creation.fill(element_type(app, "dtype", "int32"), (batch, integer(app, "sample_size", 1)))]


RULES: dict[str, Rule] = {
    "Bernoulli": _random_like,
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "EyeLike": _eye_like,
    "Multinomial": _multinomial,
    "RandomNormal": _random,
    "RandomNormalLike": _random_like,
    "RandomUniform": _random,
    "RandomUniformLike": _random_like,
    "Range": arange,
    "Shape": _shape,
    "Size": lambda app: [creation.size_of(app.input(0))],
}
