"""Operators that rearrange, cut, join or reduce static axes."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph import limits
from opgraph.diagnostics.problems import Part
from opgraph.formats.cntk.operators.reading import axes, bad_attribute, number, numbers, shape_of
from opgraph.formats.cntk.read.records import ALL_AXES, ALL_STATIC_AXES, END_AXIS, FREE, INFERRED
from opgraph.graph.dimensions import Dim, add, ceil_divide, less, subtract, symbol
from opgraph.graph.types import TensorType
from opgraph.operators.context import Application
from opgraph.shapes import reshaping
from opgraph.shapes.assembling import pad as padded
from opgraph.shapes.axes import described, mismatch, normal_axis, require_rank, resized, roles_of
from opgraph.shapes.elementwise import broadcast
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.reductions import reduce


def _static_axes(app: Application) -> list[int]:
    return [axis for axis in axes(app) if isinstance(axis, int)]


def _raised(tensor: TensorType, rank: int) -> TensorType:
    """With axes of size 1 in front: several operators accept an axis that the operand lacks."""
    if tensor.shape is None or rank > limits.RANK:
        raise UndecidedError
    missing = rank - len(tensor.shape)
    return TensorType(None, (1,) * missing + tensor.shape, roles=(None,) * missing + roles_of(tensor))


def transpose(app: Application) -> TensorType:
    tensor = app.input(0)
    if app.attribute("axisVec") is None:
        pair = number(app, "axis1"), number(app, "axis2")
        tensor = _raised(tensor, -min(pair))
        order = list(range(tensor.rank or 0))
        first, second = (normal_axis(axis, tensor) for axis in pair)
        order[first], order[second] = second, first
    else:
        listed = [normal_axis(axis, tensor) for axis in numbers(app, "axisVec")]
        order = [*range(len(shape_of(app)) - len(listed)), *listed]
    if tensor.rank == app.input(0).rank:
        app.geometry = Geometry(permutation=tuple(order))
    return reshaping.transpose(tensor, order)


def reshape(app: Application) -> TensorType:
    shape, new = shape_of(app), numbers(app, "newShape")
    begin, end = _boundary(app, "beginAxis", 0), _boundary(app, "endAxis", len(shape))
    target = [*shape[:begin], *(None if size == FREE else size for size in new), *shape[end:]]
    if INFERRED in new and None in target:
        return TensorType(None, tuple(None if size == INFERRED else size for size in target))
    return reshaping.reshape(app.input(0), target)


def _boundary(app: Application, name: str, default: int) -> int:
    """A place between axes, counted as NumPy's expand_dims does: -1 is after the last."""
    if app.attribute(name) is None:
        return default
    return 0 if app.attribute(name) == END_AXIS else normal_axis(number(app, name), app.input(0), added=1)


def slice_(app: Application) -> TensorType:
    tensor, shape = app.input(0), shape_of(app)
    if app.attribute("axisVec") is None:
        cuts = [
            (number(app, "axis"), number(app, "beginIndex"), number(app, "endIndex"), number(app, "sliceStrides", 1))
        ]
    else:
        listed = numbers(app, "axisVec")
        steps = numbers(app, "sliceStridesVec", [1] * len(listed))
        cuts = list(zip(listed, numbers(app, "beginIndexVec"), numbers(app, "endIndexVec"), steps, strict=False))
    lengths: dict[int, Dim] = {}
    offsets: list[int | None] = [0] * len(shape)
    for given, begin, end, step in cuts:
        axis = normal_axis(given, tensor)
        start, stop = begin if begin >= 0 else add(shape[axis], begin), end if end > 0 else add(shape[axis], end)
        if less(start, 0) or less(stop, start) or less(shape[axis], stop):
            raise mismatch(f"The slice {begin}:{end or ''} does not fit on axis {axis} of {described(0, tensor)}.", 0)
        lengths[axis] = ceil_divide(subtract(stop, start), abs(step)) if step else None
        offsets[axis] = -start if isinstance(start, int) else None
    strided = tuple(normal_axis(axis, tensor) for axis, *_, step in cuts if step != 1)
    app.geometry = Geometry(offsets=tuple(offsets), along=strided)
    return resized(tensor, lengths)


def splice(app: Application) -> TensorType:
    """The other axes are broadcast."""
    given = number(app, "axis")
    rank = max(-given, *(len(shape_of(app, index)) for index in range(len(app.inputs))))
    tensors = [_raised(app.input(index), rank) for index in range(len(app.inputs))]
    axis = normal_axis(given, tensors[0])
    try:
        result = broadcast([resized(tensor, {axis: 1}) for tensor in tensors])
    except ShapeError as error:
        index = int(error.problem.where.key) if isinstance(error.problem.where, Part) else 0
        pair = f"{described(0, app.input(0))} and {described(index, app.input(index))}"
        raise mismatch(f"Cannot splice {pair} along axis {axis}: they differ on another axis.", index) from error
    app.geometry = Geometry(along=(axis,))
    return resized(result, {axis: add(*(tensor.shape[axis] for tensor in tensors if tensor.shape))})


def reduce_elements(app: Application) -> TensorType:
    tensor, keep = app.input(0), bool(app.attribute("reductionKeepDimensions", True))
    if {ALL_AXES, ALL_STATIC_AXES}.intersection(axes(app)):
        return reduce(tensor, None, keep)
    # CNTK passes over an axis that the operand lacks.
    reduced = [normal_axis(axis, tensor) for axis in _static_axes(app) if not keep or -axis <= len(shape_of(app))]
    if keep:
        app.geometry = Geometry(along=tuple(reduced))
    return reduce(tensor, reduced, keep)


def squeeze(app: Application) -> TensorType:
    if app.attribute("axisVec") is not None or app.attribute("axis") is not None:
        return reshaping.squeeze(app.input(0), _static_axes(app))
    if None in shape_of(app):
        raise UndecidedError
    return reshaping.squeeze(app.input(0), [axis for axis, size in enumerate(shape_of(app)) if size == 1])


def pad(app: Application) -> TensorType:
    head, foot = numbers(app, "paddingHead"), numbers(app, "paddingFoot")
    if not len(head) == len(foot) == len(shape_of(app)):
        raise bad_attribute(app, "paddingHead", f"one amount for each axis of {described(0, app.input(0))}")
    app.geometry = Geometry(offsets=tuple(head))
    return padded(app.input(0), dict(enumerate(zip(head, foot, strict=True))))


def one_hot(app: Application) -> TensorType:
    axis = normal_axis(number(app, "onehotAxis"), app.input(0), added=1)
    return resized(reshaping.unsqueeze(app.input(0), [axis]), {axis: number(app, "numClass")})


def gather(app: Application) -> TensorType:
    require_rank(app.input(0), 1)
    return TensorType(None, shape_of(app, 1) + shape_of(app, 0)[1:])


def top_k(app: Application) -> TensorType:
    """Always along the last axis: for any other, CNTK transposes first."""
    return resized(app.input(0), {len(shape_of(app)) - 1: number(app, "numItems")})


def without_first_axis(app: Application) -> TensorType:
    require_rank(app.input(0), 1)
    return TensorType(None, shape_of(app)[1:])


def unpack(app: Application) -> Sequence[TensorType]:
    """The last dynamic axis becomes a static one. A sequence also gives its mask."""
    dynamic = app.input(0).dynamic_axes
    length = symbol(f"len({dynamic[-1]})", "unnamed") if dynamic else None
    return [TensorType(None, (length, *shape_of(app))), TensorType(None, (length,))][: len(app.outputs)]
