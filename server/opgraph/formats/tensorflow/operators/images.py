"""Resizing, decoding, boxes, and moving blocks between the spatial axes and the others."""

from __future__ import annotations

from opgraph.formats.tensorflow.operators.layout import pairs_in
from opgraph.formats.tensorflow.operators.site import SCALAR, Rules, Site, known, shaped
from opgraph.graph.dimensions import Dim, add, at_least, floor_divide, minimum, modulo, multiply, show_dim, subtract
from opgraph.graph.types import TensorType
from opgraph.shapes.axes import described, mismatch, require_rank, with_shape
from opgraph.shapes.creation import require_sizes
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.tensors import dims_of, like, tensor_of
from opgraph.shapes.windows import image, image_parts

rule = Rules()


def _new_size(site: Site, index: int) -> tuple[Dim, ...]:
    with_shape(site[index], (2,), index, "to give a height and a width")
    require_sizes(site.sizes(index, 2))
    return site.sizes(index, 2)


@rule("""ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea ScaleAndTranslate ExtractGlimpse ExtractGlimpseV2
    ResizeNearestNeighborGrad""")
def resize(site: Site) -> TensorType:
    batch, channels, _ = image_parts(site[0], 2, True)
    return image(site.dtype, batch, channels, _new_size(site, 1), True)


@rule("ImageProjectiveTransformV2 ImageProjectiveTransformV3")
def projected(site: Site) -> TensorType:
    batch, channels, _ = image_parts(site[0], 2, True)
    return image(site.dtype, batch, channels, _new_size(site, 2), True)


@rule("ResizeBilinearGrad ResizeBicubicGrad ScaleAndTranslateGrad Dilation2DBackpropFilter")
def gradient_of_second(site: Site) -> TensorType:
    return like(site[1])


@rule("CropAndResize")
def crop_and_resize(site: Site) -> TensorType:
    boxes, _ = with_shape(site[1], (None, 4), 1, "to give four corners for each box")
    (boxes,) = with_shape(site[2], (boxes,), 2, "to give an image for each box")
    return image(site.dtype, boxes, site.ranked(0, 4)[3], _new_size(site, 3), True)


@rule("DecodeJpeg DecodePng DecodeBmp DecodeAndCropJpeg")
def decoded(site: Site) -> TensorType:
    shape = (site.app.fresh("height"), site.app.fresh("width"), site.attribute("channels") or None)
    return TensorType(site.dtype, shape, roles=("height", "width", "channel"))


@rule("EncodePng")
def encoded(site: Site) -> TensorType:
    return shaped(*known(site[0].shape)[:-3])


@rule("DecodeRaw")
def decoded_bytes(site: Site) -> TensorType:
    return shaped(*known(site[0].shape), None)


@rule("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5")
def suppression(site: Site) -> list[TensorType]:
    boxes, _ = with_shape(site[0], (None, 4), 0, "to give four corners for each box")
    with_shape(site[1], (boxes,), 1, "to give a score for each box")
    kept = shaped(site.size(2) if site.option("pad_to_max_output_size") else site.app.fresh("kept"))
    return [kept, kept, SCALAR] if site.name.endswith("V5") else [kept, SCALAR]


@rule("CombinedNonMaxSuppression")
def combined_suppression(site: Site) -> list[TensorType]:
    batch, _, classes = site.ranked(1, 3)
    kept = minimum(site.size(3), multiply(site.size(2), classes)) if site.attribute("pad_per_class") else site.size(3)
    return [shaped(batch, kept, 4), shaped(batch, kept), shaped(batch, kept), shaped(batch)]


@rule("SampleDistortedBoundingBox SampleDistortedBoundingBoxV2 StatelessSampleDistortedBoundingBox")
def sampled_box(site: Site) -> list[TensorType]:
    return [shaped(3), shaped(3), shaped(1, 1, 4)]


def _divided(site: Site, size: Dim, by: Dim, what: str) -> Dim:
    if at_least(modulo(size, by), 1):
        subject = f"{what} of {described(0, site[0])}"
        raise mismatch(f"{subject} is {show_dim(size)}, which does not divide by {show_dim(by)}.", 0)
    return floor_divide(size, by)


@rule("SpaceToDepth")
def space_to_depth(site: Site) -> TensorType:
    block, last = site.attribute("block_size"), site.channels_last
    batch, channels, sizes = image_parts(site[0], 2, last)
    site.app.geometry = Geometry((block, block), (block, block), inputs=(0,), axes=(1, 2) if last else (2, 3))
    sizes = [_divided(site, size, block, what) for size, what in zip(sizes, ("The height", "The width"), strict=True)]
    return image(site.dtype, batch, multiply(channels, block, block), sizes, last)


@rule("DepthToSpace")
def depth_to_space(site: Site) -> TensorType:
    block, last = site.attribute("block_size"), site.channels_last
    batch, channels, sizes = image_parts(site[0], 2, last)
    channels = _divided(site, channels, block * block, "The channel count")
    return image(site.dtype, batch, channels, [multiply(size, block) for size in sizes], last)


@rule("SpaceToBatchND BatchToSpaceND SpaceToBatch BatchToSpace")
def batch_blocks(site: Site) -> TensorType:
    """A dilated convolution is often written as one of each, around a plain one."""
    if site.name.endswith("ND"):
        block = known(dims_of(site[1]))
        margins = pairs_in(site, 2, len(block))
    else:
        block, margins = (site.attribute("block_size"),) * 2, pairs_in(site, 1, 2)
    require_rank(site[0], len(block) + 1)
    batch, *rest = known(site[0].shape)
    is_spreading = site.name.startswith("SpaceToBatch")
    for axis, (step, margin) in enumerate(zip(block, margins, strict=True)):
        if is_spreading:
            rest[axis] = _divided(site, add(rest[axis], *margin), step, f"With its padding, axis {axis + 1}")
        else:
            rest[axis] = subtract(multiply(rest[axis], step), add(*margin))
    batch = multiply(batch, *block) if is_spreading else _divided(site, batch, multiply(*block), "The batch size")
    require_sizes(rest)
    if len(block) == 2 and isinstance(block[0], int) and isinstance(block[1], int):
        steps = (block[0], block[1])
        top, left = (before * (1 if is_spreading else -1) if isinstance(before, int) else None for before, _ in margins)
        geometry = Geometry(padding=(top, left), inputs=(0,), axes=(1, 2))
        site.app.geometry = geometry._replace(stride=steps) if is_spreading else geometry._replace(interleave=steps)
    return tensor_of(site.dtype, (batch, *rest), roles=site[0].roles)
