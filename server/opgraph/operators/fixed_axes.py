"""Finding dynamic axes that can have only one size, since something fixed must match them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations
from math import gcd

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, operand
from opgraph.graph.dimensions import Dim, Expr, floor_divide, multiply, show_dim, subtract, symbols_of
from opgraph.graph.dimensions.terms import common_factors
from opgraph.graph.types import show_shape
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import described, roles_of
from opgraph.shapes.reshaping import uncommon_counts
from opgraph.shapes.tensors import dims_of
from opgraph.text.names import quoted


def forced_size(first: Dim, second: Dim) -> tuple[Expr, int] | None:
    """If two sizes are equal only where an input's size, or a product of such sizes, has one value: it, and that.

    Rounded sizes are left alone, since a whole range of inputs gives each of their values.
    """
    gap = subtract(first, second)
    if not isinstance(gap, Expr) or len(gap.terms) != 2 or () not in gap.terms:
        return None
    (factors, weight), (_, constant) = gap.terms.items()
    if any(atom.origin not in ("named", "unnamed") for atom in factors) or constant % weight or constant * weight > 0:
        return None
    sizes = floor_divide(subtract(gap, constant), weight)
    return (sizes, -constant // weight) if isinstance(sizes, Expr) else None


def _confined(dynamic: Dim, fixed: Dim) -> tuple[Expr, int] | None:
    """Works like `forced_size` for several sizes that must together give one number, such as `past + seq`."""
    if not isinstance(dynamic, Expr) or not isinstance(fixed, int) or fixed < 1:
        return None
    sizes = symbols_of(dynamic)
    if len(sizes) < 2 or any(each.origin != "named" for each in sizes):
        return None
    exact = all(atom.origin for factors in dynamic.terms for atom in factors)
    if not exact and not any(atom.origin for atom in common_factors(dynamic.terms)):
        return None
    shared = gcd(fixed, *dynamic.terms.values())
    reduced = floor_divide(dynamic, shared)
    return (reduced, fixed // shared) if isinstance(reduced, Expr) else None


def report_fixed(
    ctx: RuleContext,
    dynamic: Dim,
    fixed: Dim,
    at: int,
    cause: int | None,
    reason: str = "",
    *,
    broadcasts: bool = False,
) -> None:
    """Warn if a size of input `at` must equal one that the input `cause` fixes, or that `reason` explains.

    `broadcasts` is for a size that may also be 1, and be broadcast.
    """
    found = forced_size(dynamic, fixed) or (None if broadcasts else _confined(dynamic, fixed))
    if found is None:
        return
    sizes, value = found
    named = all(each.origin == "named" for each in symbols_of(sizes))
    subject = quoted(show_dim(sizes)) if named else f"The dynamic size in {described(at, ctx.input(at))}"
    if cause is not None:
        source = ctx.input(cause)
        listed = dims_of(source) if source.rank == 1 and source.values and source.dtype in ("int32", "int64") else None
        if listed is None:
            reason = f"because {operand(cause)} has the shape {show_shape(source.shape)}"
        else:
            what = "constant" if all(isinstance(size, int) for size in listed) else "constant part of"
            reason = f"because of the {what} {operand(cause)} = {show_shape(listed)}"
        reason += ". Compute it from the input's shape, or declare the axis as fixed"
    at_one = forced_size(dynamic, 1) if broadcasts else None
    other = f" (or {at_one[1]})" if at_one else ""
    message = f"{subject} can only be {value}{other} here, {reason}."
    ctx.report(codes.FIXED_DYNAMIC_AXIS, message, Part("input", at if cause is None else cause), group=sizes.key)


def report_fixed_count(ctx: RuleContext, before: Sequence[Dim], after: Sequence[Dim], at: int, cause: int) -> None:
    """Checks a reshape to a target without -1."""
    had, given = uncommon_counts(before, after)
    if isinstance(given, int):
        report_fixed(ctx, had, given, at, cause)
    elif isinstance(had, int) and all(isinstance(size, int) for size in before):
        report_fixed(ctx, given, had, cause, at)


def report_fixed_broadcast(ctx: RuleContext, at: Sequence[int]) -> None:
    """Looks for a table that was recorded at one input size, such as a mask. A per-feature vector is not one."""
    for cause, other in permutations(at[:3], 2):
        table, tensor = ctx.input(cause), ctx.input(other)
        if not table.shape or not tensor.shape or table.shape == tensor.shape:
            continue
        if table.shape[-1] != 1:
            report_fixed_features(ctx, tensor.shape[-1], table.shape[-1], other, cause, broadcasts=True)
            _report_misaligned_axis(ctx, other, cause)
        if len(table.shape) - table.shape.count(1) > 1:
            _report_fixed_axes(ctx, other, cause, 1)
            _report_folded_axis(ctx, other, cause)


def report_fixed_batches(ctx: RuleContext, at: Sequence[int]) -> None:
    """Checks the leading axes of a matrix product."""
    for cause, other in permutations(at, 2):
        _report_fixed_axes(ctx, other, cause, 2)


def _report_fixed_axes(ctx: RuleContext, at: int, cause: int, core_axes: int) -> None:
    table, shape = ctx.input(cause), ctx.input(at).shape or ()
    for fixed, role, dynamic in list(zip((table.shape or ())[::-1], roles_of(table)[::-1], shape[::-1], strict=False))[
        core_axes:
    ]:
        if isinstance(fixed, int) and fixed != 1 and role != "channel":
            report_fixed(ctx, dynamic, fixed, at, cause, broadcasts=True)


def _report_misaligned_axis(ctx: RuleContext, at: int, cause: int) -> None:
    """A named last axis is not a feature axis if the other operand has it further forward, as `[n, 6] / [n]` has."""
    *leading, features = ctx.input(cause).shape or (None,)
    size = (ctx.input(at).shape or (None,))[-1]
    if isinstance(features, int) and isinstance(size, Expr) and size.origin and size in leading:
        reason = f"because it lines up with the last axis of {described(cause, ctx.input(cause))}"
        report_fixed(ctx, size, features, at, None, f"{reason}. A last axis of 1 may be missing", broadcasts=True)


def _report_folded_axis(ctx: RuleContext, at: int, cause: int) -> None:
    """A reshape to [1, -1, 8] has folded the batch into the next axis, and meets a tensor that still has both."""
    folded, shape = ctx.input(cause).shape or (), ctx.input(at).shape or ()
    if len(folded) == len(shape) > 1 and folded[0] == 1 and isinstance(batch := shape[0], Expr) and batch.origin:
        for merged, size in zip(folded[1:], shape[1:], strict=True):
            if isinstance(size, Expr) and merged == multiply(batch, size):
                reason = f"because {described(cause, ctx.input(cause))} has it folded into a later axis"
                report_fixed(ctx, batch, 1, at, None, f"{reason}. Look for a reshape to a first size of 1")


def report_fixed_shape(ctx: RuleContext, needed: Sequence[Dim], at: int, cause: int) -> None:
    """Checks an input `cause` whose leading sizes must be `needed`, which follow from the input `at`."""
    for dynamic, fixed in zip(needed, ctx.input(cause).shape or (), strict=False):
        if isinstance(fixed, int):
            report_fixed(ctx, dynamic, fixed, at, cause)


def report_fixed_features(
    ctx: RuleContext, dynamic: Dim, fixed: Dim, at: int, cause: int, *, broadcasts: bool = False
) -> None:
    """Checks features that meet a weight. Exporters name that axis freely, so only a computed size counts."""
    if isinstance(fixed, int) and isinstance(dynamic, Expr) and not _is_sum_of_names(dynamic):
        report_fixed(ctx, dynamic, fixed, at, cause, broadcasts=broadcasts)


def _is_sum_of_names(dim: Expr) -> bool:
    """As the features of inputs are, alone or concatenated."""
    return all(len(factors) == n == 1 for factors, n in dim.terms.items() if factors)
