"""Finding dynamic axes that can have only one size, since something fixed must match them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations

from opgraph.graph.dimensions import Dim, Expr, floor_divide, show_dim, subtract, symbols_of
from opgraph.graph.problems import Part, operand
from opgraph.graph.types import show_shape
from opgraph.shapes.application import Application
from opgraph.shapes.arithmetic.axes import described
from opgraph.shapes.arithmetic.reshaping import uncommon_counts
from opgraph.shapes.arithmetic.tensors import dims_of
from opgraph.text.names import quoted


def pinned(first: Dim, second: Dim) -> tuple[Expr, int] | None:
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


def report_pinned(
    app: Application, dynamic: Dim, fixed: Dim, at: int, cause: int | None, reason: str = "", *, stretches: bool = False
) -> None:
    """Warn if a size of input `at` must equal one that the input `cause` fixes, or that `reason` explains.

    `stretches` is for a size that may also be 1, and be broadcast.
    """
    found = pinned(dynamic, fixed)
    if found is None:
        return
    sizes, value = found
    named = all(each.origin == "named" for each in symbols_of(sizes))
    subject = quoted(show_dim(sizes)) if named else f"The dynamic size in {described(at, app.input(at))}"
    if cause is not None:
        source = app.input(cause)
        listed = dims_of(source) if source.rank == 1 and source.values and source.dtype in ("int32", "int64") else None
        if listed is None:
            reason = f"because {operand(cause)} has the shape {show_shape(source.shape)}"
        else:
            reason = f"because of the constant {operand(cause)} = {show_shape(listed)}"
        reason += ". Compute it from the input's shape, or declare the axis as fixed"
    stretched = pinned(dynamic, 1) if stretches else None
    other = f" (or {stretched[1]})" if stretched else ""
    message = f"{subject} can only be {value}{other} here, {reason}."
    app.report("fixed-dynamic-axis", message, Part("input", at if cause is None else cause), group=sizes.key)


def report_pinned_count(app: Application, before: Sequence[Dim], after: Sequence[Dim], at: int, cause: int) -> None:
    """For a reshape to a target without -1."""
    had, given = uncommon_counts(before, after)
    if isinstance(given, int):
        report_pinned(app, had, given, at, cause)
    elif isinstance(had, int) and all(isinstance(size, int) for size in before):
        report_pinned(app, given, had, cause, at)


def report_pinned_broadcast(app: Application, at: Sequence[int]) -> None:
    """For a table that was recorded at one input size, such as a mask. A vector of one weight a feature is not one."""
    for cause, other in permutations(at[:3], 2):
        table, shape = app.input(cause).shape or (), app.input(other).shape or ()
        if len(table) - table.count(1) > 1 and all(isinstance(size, int) for size in table):
            for fixed, dynamic in zip(table[-2::-1], shape[-2::-1], strict=False):
                if fixed != 1:
                    report_pinned(app, dynamic, fixed, other, cause, stretches=True)


def report_pinned_features(app: Application, dynamic: Dim, fixed: Dim, at: int, cause: int) -> None:
    """For features that meet a weight. Exporters name that axis freely, so only a size computed from others counts."""
    if isinstance(fixed, int) and isinstance(dynamic, Expr) and not dynamic.origin:
        report_pinned(app, dynamic, fixed, at, cause)
