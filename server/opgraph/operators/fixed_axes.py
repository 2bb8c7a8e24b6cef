"""Finding dynamic axes that can have only one size, since something fixed must match them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations
from math import gcd
from typing import TypeGuard

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Suspicion, operand
from opgraph.graph.dimensions import Dim, Expr, floor_divide, modulo, multiply, show_dim, subtract, symbols_of
from opgraph.graph.dimensions.factors import cancelled
from opgraph.graph.dimensions.terms import common_factors
from opgraph.graph.types import Element, TensorType, show_shape
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import described, roles_of
from opgraph.shapes.reshaping import uncommon_counts
from opgraph.shapes.tensors import dims_of
from opgraph.text.names import quoted

_ADVICE = "Compute it from the input's shape, or declare the axis as fixed"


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
    is_baked: bool = True,
) -> None:
    """Warn if a size of input `at` must equal one that the input `cause` fixes, or that `reason` explains.

    `broadcasts` is for a size that may also be 1, and be broadcast.
    """
    found = forced_size(dynamic, fixed) or (None if broadcasts else _confined(dynamic, fixed))
    if found is None:
        return
    sizes, value = found
    if cause is not None:
        source = ctx.input(cause)
        listed = dims_of(source) if source.rank == 1 and source.values and source.dtype in ("int32", "int64") else None
        if listed is None:
            reason = f"because {operand(cause)} has the shape {show_shape(source.shape)}"
        else:
            what = "constant" if all(isinstance(size, int) for size in listed) else "constant part of"
            reason = f"because of the {what} {operand(cause)} = {show_shape(listed)}"
        reason += f". {_ADVICE}"
    at_one = forced_size(dynamic, 1) if broadcasts else None
    other = f" (or {at_one[1]})" if at_one else ""
    message = f"{_subject(ctx, sizes, at)} can only be {value}{other} here, {reason}."
    ctx.problems.append(_problem(sizes, message, at if cause is None else cause, is_baked))


def _problem(sizes: Expr, message: str, index: int, is_baked: bool) -> Problem:
    """It suggests the size as the axis to free if it `is_baked`: an example's number was written in its place."""
    name = show_dim(sizes)
    problem = Problem(codes.FIXED_DYNAMIC_AXIS, message, Part("input", index), group=sizes.key, subject=name)
    return problem._replace(suggestion=name) if is_baked else problem


def _subject(ctx: RuleContext, sizes: Expr, at: int) -> str:
    is_named = all(each.origin == "named" for each in symbols_of(sizes))
    return quoted(show_dim(sizes)) if is_named else f"The dynamic size in {described(at, ctx.input(at))}"


def report_fixed_count(ctx: RuleContext, before: Sequence[Dim], after: Sequence[Dim], at: int, cause: int) -> None:
    """Checks a reshape to a target without -1."""
    had, given = reduced_counts(before, after)
    if isinstance(given, int):
        report_fixed(ctx, had, given, at, cause)
    elif isinstance(had, int) and all(isinstance(size, int) for size in before):
        report_fixed(ctx, given, had, cause, at)


def reduced_counts(before: Sequence[Dim], after: Sequence[Dim]) -> tuple[Dim, Dim]:
    """Gives the element counts of two shapes without the dynamic factors that both have, as in `2 * batch`."""
    had, given = uncommon_counts(before, after)
    if had != given and isinstance(had, Expr) and isinstance(given, Expr):
        had, given, _ = cancelled(had, given)
    return had, given


def folded_axis(before: Sequence[Dim], target: Sequence[Dim]) -> int | None:
    """Gives an input's axis in whose place a target has a number, so that the target's -1 takes up its other sizes."""
    for axis, (size, entry) in enumerate(zip(before, target, strict=False)):
        if _is_input_axis(size) and isinstance(entry, int) and entry > 0 and size not in target:
            # In `[batch, seq, 768]` to `[-1, 768]`, the number is that of a later axis.
            fixed = multiply(*(each for each in before[axis:] if isinstance(each, int)))
            stated = multiply(*(each for each in target[axis:] if isinstance(each, int)))
            return None if -1 in target[:axis] and modulo(fixed, stated) == 0 else axis
        if entry not in (size, -1):
            break
    return None


def _is_input_axis(size: Dim) -> TypeGuard[Expr]:
    return isinstance(size, Expr) and size.origin in ("named", "unnamed")


def report_reshape(ctx: RuleContext, target: Sequence[Dim] | None, result: TensorType) -> None:
    """Checks a reshape of the first input to the sizes in the second."""
    before = ctx.input(0).shape
    if before is None or target is None:
        return
    if -1 not in target:
        report_fixed_count(ctx, before, target, 0, 1)
        return
    axis = folded_axis(before, target)
    if axis is None or not _is_input_axis(size := before[axis]) or size in (result.shape or ()):
        return
    message = (
        f"{_subject(ctx, size, 0)} can only be {target[axis]} here, because {operand(1)} = "
        f"{show_shape(dims_of(ctx.input(1)))} has that number in its place. At any other size it is folded into axis "
        f"{target.index(-1)}, which gives {show_shape(result.shape)}. {_ADVICE}."
    )
    _suspect(ctx, Suspicion.FOLDED_AXIS, size, message)


def report_picked_sample(ctx: RuleContext, axis: int, position: Element) -> None:
    """Checks a node that takes one position, which its second input gives, along an axis of its first."""
    tensor = ctx.input(0)
    if not tensor.shape or not isinstance(position, int) or position < 0:
        return
    size = tensor.shape[axis]
    if _is_input_axis(size) and (axis == 0 or roles_of(tensor)[axis] == "batch"):
        message = (
            f"{_subject(ctx, size, 0)} is fixed here, because sample {position} of {described(0, tensor)} is taken "
            "by its number. A loop over the batch seems to have been unrolled, so further samples are ignored. "
            "Compute on the whole batch, or declare the axis as fixed."
        )
        _suspect(ctx, Suspicion.PICKED_SAMPLE, size, message)


def _suspect(ctx: RuleContext, suspicion: Suspicion, size: Expr, message: str) -> None:
    problem = _problem(size, message, 1, is_baked=suspicion is Suspicion.FOLDED_AXIS)
    ctx.suspected.append(problem._replace(suspicion=suspicion))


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
        report_fixed(
            ctx, size, features, at, None, f"{reason}. A last axis of 1 may be missing", broadcasts=True, is_baked=False
        )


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
