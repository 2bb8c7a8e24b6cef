"""Operators that rearrange axes and keep every element."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.diagnostics.problems import Severity
from opgraph.formats.mxnet.operators.site import Rules, Site
from opgraph.graph.dimensions import Dim, differ, floor_divide, multiply, show_dim
from opgraph.graph.types import Shape, TensorType, show_shape
from opgraph.shapes.axes import described, normal_axes, normal_axis
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.reshaping import flatten, reshape, squeeze, transpose, unsqueeze
from opgraph.shapes.tensors import like

rule = Rules()

# What the special numbers in a target stand for. -1 is whatever is left.
_CLASSIC_CODES = {0: "copy", -2: "rest", -3: "merge", -4: "split"}
_NUMPY_CODES = {-2: "copy", -3: "skip", -4: "rest", -5: "merge", -6: "split"}
_AXES_TAKEN = {"copy": 1, "skip": 1, "merge": 2, "split": 1}


def _expanded(site: Site, attribute: str, codes: dict[int, str]) -> list[Dim]:
    """The target, with nothing special left in it but -1."""
    written, shape, step = site.numbers(attribute), site[0].shape, -1 if site.attribute("reverse") else 1
    problem = f"Cannot reshape {described(0, site[0])} to {show_shape(written)}"
    sizes, target, numbers = list(shape or ())[::step], list[Dim](), iter(written[::step])
    for number in numbers:
        code = codes.get(number, "")
        if code == "rest" and shape is None:
            raise UndecidedError
        count = len(sizes) if code == "rest" else _AXES_TAKEN.get(code, 1)
        taken, sizes = sizes[:count] if shape is not None else [None] * count, sizes[count:]
        if code and len(taken) < count:
            raise ShapeError(f"{problem}: it has no axis left for the {number}.")
        if code == "split":
            target += _split(taken[0], next(numbers, None), next(numbers, None), problem)
        elif code != "skip":
            target += [multiply(*taken)] if code == "merge" else taken if code else [number]
    return target[::step]


def _split(size: Dim, first: int | None, second: int | None, problem: str) -> list[Dim]:
    if first is None or second is None or max(first, second) < 1 or 0 in (first, second):
        raise ShapeError(f"{problem}: a split takes two sizes, of which one may be -1.")
    parts = [floor_divide(size, other) if part == -1 else part for part, other in ((first, second), (second, first))]
    if differ(multiply(*parts), size):
        raise ShapeError(f"{problem}: {show_dim(size)} does not split into {first} and {second}.")
    return parts


def _deprecated_target(site: Site) -> list[Dim]:
    target: list[Dim] = [size or -1 for size in site.numbers("target_shape")]
    if not target:
        raise UndecidedError
    return [(site[0].shape or (None,))[0], *target[1:]] if site.attribute("keep_highest") else target


def _imply_count(site: Site, result: Shape | None) -> None:
    """One unknown size of the input follows from the number of elements."""
    shape, expected = site[0].shape or (), site.expected()
    if shape.count(None) == 1:
        whole = next((multiply(*each) for each in (result, expected) if each and None not in each), None)
        missing = floor_divide(whole, multiply(*(size for size in shape if size is not None)))
        site.imply(0, [missing if size is None else size for size in shape])


@rule("Reshape")
def classic_reshape(site: Site) -> TensorType:
    target = _expanded(site, "shape", _CLASSIC_CODES) if site.attribute("shape") else _deprecated_target(site)
    try:
        result = reshape(like(site[0]), target)
    except ShapeError as error:
        # MXNet does not compare the counts. It fails later, if it needs more elements than there are.
        if target.count(-1) > 1 or any(isinstance(size, int) and size < -1 for size in target):
            raise
        site.app.problems.append(error.problem._replace(severity=Severity.WARNING))
        raise UndecidedError from None
    _imply_count(site, result.shape)
    return result


@rule("_npx_reshape _np_reshape")
def numpy_reshape(site: Site) -> TensorType:
    return reshape(like(site[0]), _expanded(site, "newshape", _NUMPY_CODES if site.name == "_npx_reshape" else {}))


@rule("reshape_like")
def reshape_like(site: Site) -> TensorType:
    own, other = (slice(site.attribute(f"{side}_begin"), site.attribute(f"{side}_end")) for side in ("lhs", "rhs"))
    target = [] if own == slice(None) else list(site.shape(0))
    target[own] = site.shape(1)[other]
    return reshape(like(site[0]), target)


@rule("Flatten")
def flattened(site: Site) -> TensorType:
    _imply_count(site, None)
    return flatten(like(site[0]))


@rule("expand_dims")
def expand_dims(site: Site) -> TensorType:
    axis = site.attribute("axis")
    if (expected := site.expected()) and -len(expected) <= axis < len(expected) > 1:
        site.imply(0, [size for place, size in enumerate(expected) if place != axis % len(expected)])
    return unsqueeze(like(site[0]), [axis])


@rule("squeeze _np_squeeze")
def squeezed(site: Site) -> TensorType:
    axes = None if site.attribute("axis") is None else site.numbers("axis")
    return site.without_scalars(squeeze(like(site[0]), axes))


def _permuted(site: Site, order: Sequence[int] | None) -> TensorType:
    result, expected = transpose(like(site[0]), order), site.expected()
    if site[0].rank is not None:
        order = normal_axes(order, site[0]) if order else range(site[0].rank)[::-1]
        site.app.geometry = Geometry(permutation=tuple(order))
        if expected and len(expected) == len(order):
            site.imply(0, [expected[order.index(axis)] for axis in range(len(order))])
    return result


@rule("transpose _np_transpose")
def transposed(site: Site) -> TensorType:
    return _permuted(site, site.numbers("axes") or None)


@rule("SwapAxis")
def swap_axes(site: Site) -> TensorType:
    first, second = (normal_axis(site.attribute(name), site[0]) for name in ("dim1", "dim2"))
    return _permuted(site, [{first: second, second: first}.get(axis, axis) for axis in range(len(site.shape(0)))])
