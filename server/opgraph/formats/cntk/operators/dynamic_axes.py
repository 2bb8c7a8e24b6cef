"""The batch and sequence axes of a result.

Where an operator has no rule for them, or its rule gives up, its operands must agree.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from opgraph.diagnostics.problems import operand
from opgraph.formats.cntk.notation import BATCH_AXIS, AxisNames
from opgraph.formats.cntk.operators import reading as attributes
from opgraph.formats.cntk.read.records import ALL_AXES, ALL_STATIC_AXES
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import mismatch
from opgraph.text.names import quoted

DynamicAxes: TypeAlias = tuple[str, ...] | None


def over_the_minibatch(ctx: RuleContext) -> DynamicAxes:
    return ()


def like_input(index: int) -> Callable[[RuleContext], DynamicAxes]:
    return lambda ctx: ctx.input(index).dynamic_axes


def without_sequence(index: int) -> Callable[[RuleContext], DynamicAxes]:
    """Gives the rule of an operator that uses up the sequence axis of one input."""

    def rule(ctx: RuleContext) -> DynamicAxes:
        _require_sequence(ctx, index)
        return (BATCH_AXIS,)

    return rule


def along_the_sequence(ctx: RuleContext) -> DynamicAxes:
    _require_sequence(ctx, 0)
    return ctx.input(0).dynamic_axes


def new_axes(ctx: RuleContext) -> DynamicAxes:
    new = ctx.attribute("newDynamicAxes")
    return tuple(map(str, new)) if isinstance(new, tuple) else None


def _require_sequence(ctx: RuleContext, index: int) -> None:
    axes = ctx.input(index).dynamic_axes
    if axes is not None and len(axes) < 2:
        raise mismatch(f"{ctx.operation.name} needs a sequence, but {operand(index)} has no sequence axis.", index)


def reduced(ctx: RuleContext) -> DynamicAxes:
    axes, named = ctx.input(0).dynamic_axes, {axis for axis in attributes.axes(ctx) if isinstance(axis, str)}
    if ALL_AXES in named:
        return ()
    if axes is None:
        return None
    # A sequence axis may also be given as "the operand's", and a tensor has at most one.
    over_sequence = bool(named - {ALL_STATIC_AXES, BATCH_AXIS})
    return tuple(axis for axis in axes if axis not in named and (axis == BATCH_AXIS or not over_sequence))


def shared_axes(ctx: RuleContext, names: AxisNames) -> DynamicAxes:
    each = [tensor.dynamic_axes for tensor in ctx.operands]
    having = [(index, axes) for index, axes in enumerate(each) if axes]
    if not having:
        return None if None in each else ()
    first, shared = having[0]
    for index, axes in having:
        if axes != shared:
            raise mismatch(
                f"{operand(first)} is on {_described(shared, names)}, but {operand(index)} is on "
                f"{_described(axes, names)}. Align them with sequence.broadcast_as or reconcile_dynamic_axes.",
                index,
            )
    return shared


def _described(axes: tuple[str, ...], names: AxisNames) -> str:
    if axes == (BATCH_AXIS,):
        return f"the batch axis alone {names.show(axes)}"
    return f"the sequence axis {quoted(axes[-1])} {names.show(axes)}"
