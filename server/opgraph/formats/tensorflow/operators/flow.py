"""TensorFlow 1's control flow: Switch and Merge, and the frames of loops."""

from __future__ import annotations

from functools import reduce

from opgraph.formats.tensorflow.dtypes import UNTAKEN
from opgraph.formats.tensorflow.operators import define
from opgraph.formats.tensorflow.operators.reading import SCALAR, number_in
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.joining import join


@define("Enter RefEnter Exit RefExit NextIteration RefNextIteration")
def passed_on(ctx: RuleContext) -> TensorType:
    return ctx.input(0)


@define("StackPush StackPushV2")
def pushed(ctx: RuleContext) -> TensorType:
    return ctx.input(1)


@define("Switch RefSwitch")
def switch(ctx: RuleContext) -> list[TensorType]:
    """Result 0 is for a false predicate."""
    ctx.with_rank(1, 0)
    ctx.geometry = Geometry(inputs=(0,))
    truth = number_in(ctx, 1)
    return [ctx.input(0).replace(container=(UNTAKEN,)) if truth == 1 - port else ctx.input(0) for port in (0, 1)]


@define("Merge RefMerge")
def merge(ctx: RuleContext) -> list[TensorType]:
    """The type of a value on a loop's back edge is known only from its declaration."""
    arriving = [i for i, type_ in enumerate(ctx.operands) if UNTAKEN not in type_.container]
    ctx.geometry, ctx.trusts_declared = Geometry(), True
    tensors = [ctx.input(i).replace(container=(), dtype=ctx.result_dtype) for i in arriving or range(len(ctx.inputs))]
    merged = reduce(join, tensors)
    return [merged if arriving else merged.replace(container=(UNTAKEN,)), SCALAR]
