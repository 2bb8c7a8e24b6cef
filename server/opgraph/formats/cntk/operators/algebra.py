"""Elementwise operators, products, normalisation, losses and sampling."""

from __future__ import annotations

from opgraph.formats.cntk.operators.reading import bad_attribute, number, shape_of, sizes
from opgraph.graph.dimensions import add, differ, multiply, show_dim
from opgraph.graph.types import Shape, TensorType, show_shape
from opgraph.operators.context import Application
from opgraph.shapes.axes import described, mismatch, require_rank, with_rank, with_shape
from opgraph.shapes.elementwise import broadcast
from opgraph.shapes.geometry import POINTWISE, Geometry
from opgraph.shapes.tensors import as_dim, scalar_of

SCALAR = TensorType(None, ())


def elementwise(app: Application) -> TensorType:
    app.geometry = POINTWISE
    return broadcast([app.input(index) for index in range(len(app.inputs))])


def times(app: Application) -> TensorType:
    return _product(app, shape_of(app, 1))


def transpose_times(app: Application) -> TensorType:
    """A vector counts as a row."""
    right = shape_of(app, 1)
    if len(right) > 2:
        raise mismatch(f"{described(1, app.input(1))} must be a vector or a matrix to be transposed.", 1)
    return _product(app, (*right[::-1], 1, 1)[:2])


def _product(app: Application, right: Shape) -> TensorType:
    """All but the last `outputRank` axes of the right operand are summed over, with the last axes of the left."""
    kept = number(app, "outputRank")
    if not 0 < kept <= len(right):
        raise bad_attribute(app, "outputRank", f"a number from 1 to the rank of {described(1, app.input(1))}")
    left, summed = shape_of(app), right[:-kept]
    mapped = len(left) - len(summed)
    if mapped < 0 or any(map(differ, left[mapped:], summed)):
        raise mismatch(
            f"Cannot multiply {described(0, app.input(0))} by {described(1, app.input(1))}: "
            f"the first must end in {show_shape(summed)}.",
            1,
        )
    return TensorType(None, left[:mapped] + right[-kept:])


def batch_normalization(app: Application) -> TensorType:
    tensor, scale = app.input(0), app.input(1)
    if scale.shape is not None:
        for index in (2, 3, 4):
            with_shape(app.input(index), scale.shape, index, f"like {described(1, scale)}")
        needed = multiply(*(tensor.shape[:1] if app.attribute("spatial") else tensor.shape)) if tensor.shape else None
        # Spatial statistics may be shared in other ways than by channel, so long as they divide the sample.
        if not app.attribute("spatial") and differ(multiply(*scale.shape), needed):
            raise mismatch(
                f"{described(1, scale)} must have {show_dim(needed)} elements, as {described(0, tensor)} has.", 1
            )
    app.geometry = Geometry(inputs=(0,))
    return tensor


def loss(app: Application) -> TensorType:
    broadcast([app.input(0), app.input(1)])
    return SCALAR


def cos_distance_with_negative_samples(app: Application) -> TensorType:
    return TensorType(None, (add(as_dim(scalar_of(app.input(3))), 1),))


def rnn_stack(app: Application) -> TensorType:
    with_rank(app.input(0), 1)
    return TensorType(None, (number(app, "hiddenSize") * (2 if app.attribute("bidirectional") else 1),))


def random_sample(app: Application) -> TensorType:
    require_rank(app.input(0), 1)
    return TensorType(None, (number(app, "numSamples"), shape_of(app)[-1]))


def random_distribution(app: Application) -> TensorType:
    return app.input(0) if app.inputs else TensorType(None, sizes(app, "newShape"))


def gather_packed(app: Application) -> TensorType:
    """Without dynamic axes, the source is a table whose rows are picked."""
    return app.input(0) if app.input(0).dynamic_axes else TensorType()
