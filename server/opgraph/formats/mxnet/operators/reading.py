"""What MXNet's rules share in reading a node."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Severity, operand
from opgraph.graph.dimensions import Dim
from opgraph.graph.types import Shape, TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import with_shape
from opgraph.shapes.errors import ShapeError, UndecidedError


def numbers(ctx: RuleContext, name: str) -> tuple[int, ...]:
    """Reads a tuple of integers. It is empty if the attribute is left out."""
    found = ctx.integers(name) or ()
    if len(found) > 2 * limits.RANK:
        raise UndecidedError
    return found


def first_per_axis(ctx: RuleContext, name: str, count: int, least: int) -> tuple[int, ...]:
    """Reads one integer for each axis, for the operators that ignore any further ones."""
    return ctx.per_axis(name, max(count, len(numbers(ctx, name))), least)[:count]


@contextmanager
def unchecked_by_mxnet(ctx: RuleContext) -> Iterator[None]:
    """Turns a fault into a warning, because MXNet binds the node all the same. Its results are then unknown."""
    try:
        yield
    except ShapeError as error:
        ctx.problems.append(error.problem._replace(severity=Severity.WARNING))
        raise UndecidedError from None


def require_shape(ctx: RuleContext, index: int, shape: Sequence[Dim], reason: str) -> Shape:
    """Requires this shape of an input, if the node has it, and fills in what was unknown of that input."""
    found = with_shape(ctx.input(index), shape, index, reason)
    ctx.imply(index, found)
    return found


def common_dtype(ctx: RuleContext, indices: Iterable[int] | None = None) -> str | None:
    """Gives the dtype of inputs that must agree. What a variable declares is only a default, so a clash may bind."""
    typed = [index for index in indices or range(len(ctx.inputs)) if ctx.input(index).dtype]
    if not typed:
        return None
    first = ctx.input(typed[0]).dtype
    for index in typed:
        if (other := ctx.input(index).dtype) != first:
            message = f"{operand(typed[0])} is {first}, but {operand(index)} is {other}; they must have one type."
            ctx.report(codes.TYPE_MISMATCH, message, Part("input", index), Severity.WARNING, f"{first} {other}")
            return None
    return first


def has_numpy_shapes(ctx: RuleContext) -> bool:
    """Tells whether scalars have no axes, where classic MXNet gives them the shape [1]."""
    return ctx.header.get("shapes") == "numpy"


def without_scalars(ctx: RuleContext, tensor: TensorType) -> TensorType:
    """Classic operators give [1] for no axes. Under NumPy's conventions, only some of them do."""
    if tensor.shape != () or ctx.name.startswith("_np"):
        return tensor
    return TensorType(tensor.dtype, None if has_numpy_shapes(ctx) else (1,))
