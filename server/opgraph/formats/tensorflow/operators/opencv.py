"""The operators that OpenCV's dnn module adds to TensorFlow's."""

from __future__ import annotations

from opgraph.formats.tensorflow.operators import OPENCV, define
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.geometry import POINTWISE
from opgraph.shapes.reshaping import flatten
from opgraph.shapes.tensors import like


@define("L2Normalize", domain=OPENCV)
def _normalize(ctx: RuleContext) -> TensorType:
    ctx.geometry = POINTWISE
    return like(ctx.input(0))


@define("Flatten", domain=OPENCV)
def _flatten(ctx: RuleContext) -> TensorType:
    is_plain = not ctx.operation.attributes and ctx.input(0).rank
    return flatten(ctx.input(0)) if is_plain else TensorType("float32")


define("DetectionOutput PriorBox", lambda ctx: TensorType("float32"), domain=OPENCV)
