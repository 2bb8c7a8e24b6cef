"""Refusing a node with a number that may have come from an axis's old size, but may as well be meant as it is."""

from __future__ import annotations

from collections.abc import Callable

from onnx import NodeProto

from opgraph.formats.onnx.operators.reading import attribute_or_input, numbers
from opgraph.formats.onnx.rewrite.stretching.state import Stretch, may_be_baked
from opgraph.graph.dimensions import negate
from opgraph.operators.context import RuleContext
from opgraph.shapes.errors import known
from opgraph.shapes.indexing import END
from opgraph.shapes.tensors import scalar_of
from opgraph.text.names import quoted


def _slice(stretch: Stretch, message: NodeProto, ctx: RuleContext) -> None:
    """A bound that counts from the end, or that is about the first element, means the same at every size."""
    starts, ends = known(attribute_or_input(ctx, "starts", 1)), known(attribute_or_input(ctx, "ends", 2))
    axes = numbers(attribute_or_input(ctx, "axes", 3)) or range(len(starts))
    for axis, *bounds in zip(axes, starts, ends, strict=False):
        size = ctx.shape(0)[axis]
        for bound in bounds if stretch.is_stretched(size) else ():
            is_inner = isinstance(bound, int) and 1 < bound < END
            if is_inner or negate(bound) == stretch.old(size):
                raise may_be_baked(f"the bound {bound}")


def _indexed(stretch: Stretch, message: NodeProto, ctx: RuleContext) -> None:
    shape = ctx.shape(0)
    if ctx.name.endswith("ND"):
        indexed = shape[: ctx.integer("batch_dims", 0) + known(numbers(ctx.shape(1)[-1:]))[0]]
    else:
        indexed = (shape[ctx.integer("axis", 0)],)
    is_an_end = isinstance(position := scalar_of(ctx.input(1)), int) and position <= 0
    if any(map(stretch.is_stretched, indexed)) and message.input[1] not in stretch.types and not is_an_end:
        raise may_be_baked(f"the indices {quoted(message.input[1])}")


def _pool(stretch: Stretch, message: NodeProto, ctx: RuleContext) -> None:
    """Exporters write an adaptive pool as one whose window follows from the old size."""
    for size, window in zip(ctx.shape(0)[2:], ctx.integers("kernel_shape") or (), strict=False):
        if stretch.is_stretched(size) and window == stretch.old(size) != 1:
            raise may_be_baked(f"its window of {window}")


def _mean(stretch: Stretch, message: NodeProto, ctx: RuleContext) -> None:
    """A sum that is divided by the old number of its terms may be a mean."""
    total, divisor = message.input
    if divisor not in stretch.types and scalar_of(ctx.input(1)) in stretch.sums.get(total, ()):
        raise may_be_baked("its divisor")


DOUBTS: dict[str, Callable[[Stretch, NodeProto, RuleContext], None]] = {
    **dict.fromkeys(("AveragePool", "MaxPool", "LpPool"), _pool),
    **dict.fromkeys(("Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND"), _indexed),
    "Div": _mean,
    "Slice": _slice,
}
