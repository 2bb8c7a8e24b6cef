"""Anchors, boxes and regions."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.mxnet.operators.site import Rules, Site
from opgraph.graph.dimensions import multiply
from opgraph.graph.types import TensorType
from opgraph.shapes.axes import described, require_rank, with_rank, with_shape
from opgraph.shapes.tensors import like
from opgraph.shapes.windows import image, image_parts

rule = Rules()


@rule("_contrib_MultiBoxPrior")
def priors(site: Site) -> TensorType:
    require_rank(site[0], 4)
    shape = site[0].shape or (None,) * 4
    at_each_place = len(site.attribute("sizes")) + len(site.attribute("ratios")) - 1
    return TensorType(site[0].dtype, (1, multiply(*shape[2:4], at_each_place), 4))


@rule("_contrib_MultiBoxTarget")
def targets(site: Site) -> Sequence[TensorType]:
    _, anchors, _ = with_shape(site[0], (1, None, 4), 0, "as anchors")
    batch = with_rank(site[1], 3, 1)[0]
    with_shape(site[2], (None, None, anchors), 2, f"to go with the anchors {described(0, site[0])}")
    return [TensorType(None, (batch, multiply(anchors, width))) for width in (4, 4, 1)]


@rule("_contrib_MultiBoxDetection")
def detections(site: Site) -> TensorType:
    batch, _, anchors = with_rank(site[0], 3)
    reason = f"to go with the scores {described(0, site[0])}"
    with_shape(site[1], (None, multiply(anchors, 4)), 1, reason)
    return TensorType(site[0].dtype, (batch, with_shape(site[2], (None, anchors, 4), 2, reason)[1], 6))


@rule("_contrib_Proposal _contrib_MultiProposal")
def proposals(site: Site) -> Sequence[TensorType]:
    batch, channels, sizes = image_parts(site[0], 2)
    reason = f"to go with the scores {described(0, site[0])}"
    site.require(1, (batch, multiply(channels, 2), *sizes), reason)
    site.require(2, (batch, 3), reason)
    count = multiply(site.attribute("rpn_post_nms_top_n"), batch if "Multi" in site.name else 1)
    return [TensorType(site[0].dtype, (count, width)) for width in (5, 1)]


@rule("ROIPooling _contrib_ROIAlign _contrib_PSROIPooling _contrib_DeformablePSROIPooling")
def regions(site: Site) -> TensorType:
    _, channels, _ = image_parts(site[0], 2)
    count, _ = with_shape(site[1], (None, 5), 1, "as regions")
    if "PSROI" in site.name:
        return image(site[0].dtype, count, site.attribute("output_dim"), [site.attribute("pooled_size")] * 2)
    sizes = site.numbers("pooled_size")
    if len(sizes) != 2:
        raise site.refusal("pooled_size", f"must have a height and a width, not {len(sizes)} sizes")
    return image(site[0].dtype, count, None if site.attribute("position_sensitive") else channels, sizes)


@rule("_contrib_box_nms _contrib_box_decode")
def boxes(site: Site) -> TensorType:
    require_rank(site[0], 2)
    return like(site[0])


@rule("_contrib_box_iou")
def overlaps(site: Site) -> TensorType:
    return site.without_scalars(TensorType(site[0].dtype, (*site.shape(0)[:-1], *site.shape(1)[:-1])))
