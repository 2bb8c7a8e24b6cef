"""Anchors, boxes and regions."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.mxnet.operators import define
from opgraph.formats.mxnet.operators.reading import numbers, require_shape, without_scalars
from opgraph.graph.dimensions import multiply
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import described, require_rank, with_rank, with_shape
from opgraph.shapes.errors import bad_attribute
from opgraph.shapes.tensors import like
from opgraph.shapes.windows import image, image_parts


@define("_contrib_MultiBoxPrior")
def priors(ctx: RuleContext) -> TensorType:
    require_rank(ctx.input(0), 4)
    shape = ctx.input(0).shape or (None,) * 4
    at_each_place = len(ctx.attribute("sizes")) + len(ctx.attribute("ratios")) - 1
    return TensorType(ctx.input(0).dtype, (1, multiply(*shape[2:4], at_each_place), 4))


@define("_contrib_MultiBoxTarget")
def targets(ctx: RuleContext) -> Sequence[TensorType]:
    _, anchors, _ = with_shape(ctx.input(0), (1, None, 4), 0, "as anchors")
    batch = with_rank(ctx.input(1), 3, 1)[0]
    with_shape(ctx.input(2), (None, None, anchors), 2, f"to go with the anchors {described(0, ctx.input(0))}")
    return [TensorType(None, (batch, multiply(anchors, width))) for width in (4, 4, 1)]


@define("_contrib_MultiBoxDetection")
def detections(ctx: RuleContext) -> TensorType:
    batch, _, anchors = with_rank(ctx.input(0), 3)
    reason = f"to go with the scores {described(0, ctx.input(0))}"
    with_shape(ctx.input(1), (None, multiply(anchors, 4)), 1, reason)
    return TensorType(ctx.input(0).dtype, (batch, with_shape(ctx.input(2), (None, anchors, 4), 2, reason)[1], 6))


@define("_contrib_Proposal _contrib_MultiProposal")
def proposals(ctx: RuleContext) -> Sequence[TensorType]:
    batch, channels, sizes = image_parts(ctx.input(0), 2)
    reason = f"to go with the scores {described(0, ctx.input(0))}"
    require_shape(ctx, 1, (batch, multiply(channels, 2), *sizes), reason)
    require_shape(ctx, 2, (batch, 3), reason)
    count = multiply(ctx.attribute("rpn_post_nms_top_n"), batch if "Multi" in ctx.name else 1)
    return [TensorType(ctx.input(0).dtype, (count, width)) for width in (5, 1)]


@define("ROIPooling _contrib_ROIAlign _contrib_PSROIPooling _contrib_DeformablePSROIPooling")
def regions(ctx: RuleContext) -> TensorType:
    _, channels, _ = image_parts(ctx.input(0), 2)
    count, _ = with_shape(ctx.input(1), (None, 5), 1, "as regions")
    if "PSROI" in ctx.name:
        return image(ctx.input(0).dtype, count, ctx.attribute("output_dim"), [ctx.attribute("pooled_size")] * 2)
    sizes = numbers(ctx, "pooled_size")
    if len(sizes) != 2:
        raise bad_attribute("pooled_size", f"must have a height and a width, not {len(sizes)} sizes")
    return image(ctx.input(0).dtype, count, None if ctx.attribute("position_sensitive") else channels, sizes)


@define("_contrib_box_nms _contrib_box_decode")
def boxes(ctx: RuleContext) -> TensorType:
    require_rank(ctx.input(0), 2)
    return like(ctx.input(0))


@define("_contrib_box_iou")
def overlaps(ctx: RuleContext) -> TensorType:
    for at in (0, 1):
        with_shape(ctx.input(at), (*ctx.shape(at)[:-1], 4), at, "as boxes")
    return without_scalars(ctx, TensorType(ctx.input(0).dtype, (*ctx.shape(0)[:-1], *ctx.shape(1)[:-1])))
