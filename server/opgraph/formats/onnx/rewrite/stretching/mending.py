"""Mending the constants of one node, where only one reading of them makes sense at another size."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from onnx import NodeProto

from opgraph.formats.onnx.rewrite.constants import NotConstantError
from opgraph.formats.onnx.rewrite.sizes import CannotMendError, is_right_target
from opgraph.formats.onnx.rewrite.stretching.state import Stretch, may_be_baked
from opgraph.graph.dimensions import symbols_of
from opgraph.graph.types import Shape, TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import resized
from opgraph.shapes.errors import known
from opgraph.shapes.tensors import dims_of
from opgraph.text.names import quoted

Mend: TypeAlias = Callable[[Stretch, NodeProto, RuleContext, Shape], Shape | None]
"""It gets the result's old shape, and gives the new one if the operator's own rule cannot tell it."""


def _reshape(stretch: Stretch, message: NodeProto, ctx: RuleContext, old: Shape) -> Shape | None:
    before, target = ctx.shape(0), dims_of(ctx.input(1))
    if target is not None and any(map(stretch.is_stretched, target)) and not any(map(stretch.is_stretched, before)):
        raise CannotMendError("its operand has the old size baked in")
    if not any(map(stretch.is_stretched, before)):
        return None
    after = stretch.factors.regrouped(before, old)
    if after is None:
        # The exporter kept the arithmetic, or left the size of the split axis open.
        if target is not None and (
            any(map(stretch.is_stretched, target)) or stretch.factors.is_open(before, target, old)
        ):
            return None
        raise CannotMendError("it splits the axis, and either part may be the one that should grow")
    if not is_right_target(target, before, after, not ctx.attribute("allowzero")):
        stretch.sizes.retarget(message, before, after)
    return after


def _expand(stretch: Stretch, message: NodeProto, ctx: RuleContext, old: Shape) -> Shape | None:
    shape, target = ctx.shape(0), known(dims_of(ctx.input(1)))
    own = (*[1] * (len(old) - len(shape)), *shape)
    wanted = (*[1] * (len(old) - len(target)), *target)
    is_baked = [
        stretch.is_stretched(size) and isinstance(entry, int) and entry != 1
        for size, entry in zip(own, wanted, strict=True)
    ]
    if not any(is_baked):
        return None
    entries = [1 if baked else entry for baked, entry in zip(is_baked, wanted, strict=True)]
    message.input[1] = stretch.sizes.vector(entries)
    return tuple(size if entry == 1 else entry for size, entry in zip(own, entries, strict=True))


def _resize(stretch: Stretch, message: NodeProto, ctx: RuleContext, old: Shape) -> Shape | None:
    """Sizes are most often those of an earlier tensor, as in a U-Net."""
    shape = ctx.shape(0)
    axes = [axis % len(shape) for axis in ctx.integers("axes") or range(len(shape))]
    stated = dims_of(ctx.input(3)) if ctx.has_input(3) else None
    sizes = dict(zip(axes, stated, strict=True)) if stated else {}
    baked = [axis for axis, size in sizes.items() if isinstance(size, int) and stretch.is_stretched(shape[axis])]
    for axis in baked:
        alike = (each for each in (shape[axis], *stretch.seen) if symbols_of(each) == symbols_of(shape[axis]))
        sizes[axis] = next((each for each in alike if stretch.old(each) == old[axis]), None)
        if sizes[axis] is None:
            raise may_be_baked(f"the size {old[axis]}")
    if not baked:
        return None
    message.input[3] = stretch.sizes.vector(list(sizes.values()))
    return resized(ctx.input(0), sizes).shape


def _broadcast(stretch: Stretch, message: NodeProto, ctx: RuleContext, old: Shape) -> None:
    """A constant that is the same all along the axis, as a mask of ones is, needs only one position."""
    operands = ctx.operands
    stretched = {
        -1 - axis
        for each in operands
        for axis, size in enumerate(reversed(known(each.shape)))
        if stretch.is_stretched(size)
    }
    for index, name in enumerate(message.input):
        shape = ctx.shape(index)
        baked = [
            axis
            for axis in stretched
            if -axis <= len(shape) and shape[axis] != 1 and not stretch.is_stretched(shape[axis])
        ]
        if baked:
            message.input[index] = _collapsed(stretch, name, baked)
            operands[index] = TensorType(
                operands[index].dtype, resized(operands[index], {axis + len(shape): 1 for axis in baked}).shape
            )
    ctx.inputs = tuple(operands)


def _collapsed(stretch: Stretch, name: str, axes: list[int]) -> str:
    try:
        array = stretch.constants.value(name)
    except NotConstantError:
        raise CannotMendError(f"{quoted(name)} has the old size, which does not come from the inputs") from None
    first = array
    for axis in axes:
        first = first.take([0], axis)
    if not np.array_equal(array, np.broadcast_to(first, array.shape)):
        raise CannotMendError(f"{quoted(name)} has a value for each old position, and none for further ones")
    return stretch.writer.constant(first, f"{name}_of_one_position", array.dtype)


_BROADCASTING = """Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mod Mul Or Pow Sub Sum Where
    Xor"""

MENDS: dict[str, Mend] = {
    **dict.fromkeys(_BROADCASTING.split(), _broadcast),
    "Expand": _expand,
    "Reshape": _reshape,
    "Resize": _resize,
}
