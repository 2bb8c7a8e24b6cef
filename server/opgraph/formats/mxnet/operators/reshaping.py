"""Operators that rearrange axes and keep every element."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext

from opgraph.formats.mxnet.operators import define
from opgraph.formats.mxnet.operators.reading import numbers, unchecked_by_mxnet, without_scalars
from opgraph.graph.dimensions import Dim, floor_divide, multiply, show_dim
from opgraph.graph.types import Shape, TensorType, show_shape
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import described, normal_axes, normal_axis
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.requirements import Equal, require
from opgraph.shapes.reshaping import flatten, reshape, squeeze, transpose, unsqueeze
from opgraph.shapes.tensors import like

# What the special numbers in a target stand for. -1 is whatever is left.
_CLASSIC_CODES = {0: "copy", -2: "rest", -3: "merge", -4: "split"}
_NUMPY_CODES = {-2: "copy", -3: "skip", -4: "rest", -5: "merge", -6: "split"}
_AXES_TAKEN = {"copy": 1, "skip": 1, "merge": 2, "split": 1}


def _expanded(ctx: RuleContext, attribute: str, codes: dict[int, str]) -> list[Dim]:
    """Gives the target, with nothing special left in it but -1."""
    written, shape, step = numbers(ctx, attribute), ctx.input(0).shape, -1 if ctx.attribute("reverse") else 1
    problem = f"Cannot reshape {described(0, ctx.input(0))} to {show_shape(written)}"
    sizes, target, remaining = list(shape or ())[::step], list[Dim](), iter(written[::step])
    for number in remaining:
        code = codes.get(number, "")
        if code == "rest" and shape is None:
            raise UndecidedError
        count = len(sizes) if code == "rest" else _AXES_TAKEN.get(code, 1)
        taken, sizes = sizes[:count] if shape is not None else [None] * count, sizes[count:]
        if code and len(taken) < count:
            raise ShapeError(f"{problem}: it has no axis left for the {number}.")
        if code == "split":
            target += _split(taken[0], next(remaining, None), next(remaining, None), problem)
        elif code == "merge":
            target.append(multiply(*taken))
        elif code != "skip":
            target += taken if code else [number]
    return target[::step]


def _split(size: Dim, first: int | None, second: int | None, problem: str) -> list[Dim]:
    if first is None or second is None or max(first, second) < 1 or 0 in (first, second):
        raise ShapeError(f"{problem}: a split takes two sizes, of which one may be -1.")
    parts = [floor_divide(size, other) if part == -1 else part for part, other in ((first, second), (second, first))]
    if not require(Equal(multiply(*parts), size)):
        raise ShapeError(f"{problem}: {show_dim(size)} does not split into {first} and {second}.")
    return parts


def _deprecated_target(ctx: RuleContext) -> list[Dim]:
    target: list[Dim] = [size or -1 for size in numbers(ctx, "target_shape")]
    if not target:
        raise UndecidedError
    return [(ctx.input(0).shape or (None,))[0], *target[1:]] if ctx.attribute("keep_highest") else target


def _imply_count(ctx: RuleContext, result: Shape | None) -> None:
    """One unknown size of the input follows from the number of elements."""
    shape, expected = ctx.input(0).shape or (), ctx.expected_shape()
    if shape.count(None) == 1:
        whole = next((multiply(*each) for each in (result, expected) if each and None not in each), None)
        missing = floor_divide(whole, multiply(*(size for size in shape if size is not None)))
        ctx.imply(0, [missing if size is None else size for size in shape])


@define("Reshape")
def classic_reshape(ctx: RuleContext) -> TensorType:
    target = _expanded(ctx, "shape", _CLASSIC_CODES) if ctx.attribute("shape") else _deprecated_target(ctx)
    is_malformed = target.count(-1) > 1 or any(isinstance(size, int) and size < -1 for size in target)
    # MXNet does not compare the counts. It fails later, if it needs more elements than there are.
    with nullcontext() if is_malformed else unchecked_by_mxnet(ctx):
        result = reshape(like(ctx.input(0)), target)
    _imply_count(ctx, result.shape)
    return result


@define("_npx_reshape _np_reshape")
def numpy_reshape(ctx: RuleContext) -> TensorType:
    return reshape(like(ctx.input(0)), _expanded(ctx, "newshape", _NUMPY_CODES if ctx.name == "_npx_reshape" else {}))


@define("reshape_like")
def reshape_like(ctx: RuleContext) -> TensorType:
    own, other = (slice(ctx.attribute(f"{side}_begin"), ctx.attribute(f"{side}_end")) for side in ("lhs", "rhs"))
    target = [] if own == slice(None) else list(ctx.shape(0))
    target[own] = ctx.shape(1)[other]
    return reshape(like(ctx.input(0)), target)


@define("Flatten")
def flattened(ctx: RuleContext) -> TensorType:
    _imply_count(ctx, None)
    return flatten(like(ctx.input(0)))


@define("expand_dims")
def expand_dims(ctx: RuleContext) -> TensorType:
    axis = ctx.attribute("axis")
    if (expected := ctx.expected_shape()) and -len(expected) <= axis < len(expected) > 1:
        ctx.imply(0, [size for place, size in enumerate(expected) if place != axis % len(expected)])
    return unsqueeze(like(ctx.input(0)), [axis])


@define("squeeze _np_squeeze")
def squeezed(ctx: RuleContext) -> TensorType:
    axes = None if ctx.attribute("axis") is None else numbers(ctx, "axis")
    return without_scalars(ctx, squeeze(like(ctx.input(0)), axes))


def _permuted(ctx: RuleContext, order: Sequence[int] | None) -> TensorType:
    result, expected = transpose(like(ctx.input(0)), order), ctx.expected_shape()
    if ctx.input(0).rank is not None:
        order = normal_axes(order, ctx.input(0)) if order else range(len(ctx.shape(0)))[::-1]
        ctx.geometry = Geometry(permutation=tuple(order))
        if expected and len(expected) == len(order):
            ctx.imply(0, [expected[order.index(axis)] for axis in range(len(order))])
    return result


@define("transpose _np_transpose")
def transposed(ctx: RuleContext) -> TensorType:
    order = numbers(ctx, "axes")
    # The classic operator runs with an axis that is listed twice, and reads the wrong elements.
    names_axes = len(order) == ctx.input(0).rank and all(0 <= axis < len(order) for axis in order)
    with unchecked_by_mxnet(ctx) if ctx.name == "transpose" and names_axes else nullcontext():
        return _permuted(ctx, order or None)


@define("SwapAxis")
def swap_axes(ctx: RuleContext) -> TensorType:
    first, second = (normal_axis(ctx.attribute(name), ctx.input(0)) for name in ("dim1", "dim2"))
    return _permuted(ctx, [{first: second, second: first}.get(axis, axis) for axis in range(len(ctx.shape(0)))])
