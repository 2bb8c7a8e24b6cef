"""Resizing, decoding, boxes, and moving blocks between the spatial axes and the others."""

from __future__ import annotations

from opgraph.formats.tensorflow.operators import define
from opgraph.formats.tensorflow.operators.layout import pairs_in
from opgraph.formats.tensorflow.operators.reading import SCALAR, channels_last, shaped, size_in, sizes_in
from opgraph.graph.dimensions import Dim, add, floor_divide, minimum, multiply, show_dim, subtract
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import described, mismatch, require_rank, with_shape
from opgraph.shapes.creation import require_sizes
from opgraph.shapes.errors import known
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.requirements import MultipleOf, require
from opgraph.shapes.tensors import dims_of, like, tensor_of
from opgraph.shapes.windows import image, image_parts


def _new_size(ctx: RuleContext, index: int) -> tuple[Dim, ...]:
    with_shape(ctx.input(index), (2,), index, "to give a height and a width")
    sizes = sizes_in(ctx, index, 2)
    require_sizes(sizes)
    return sizes


@define("""ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea ScaleAndTranslate ExtractGlimpse
    ExtractGlimpseV2 ResizeNearestNeighborGrad ImageProjectiveTransformV2 ImageProjectiveTransformV3""")
def resize(ctx: RuleContext) -> TensorType:
    batch, channels, _ = image_parts(ctx.input(0), 2, True)
    size_input = 2 if ctx.name.startswith("ImageProjective") else 1
    return image(ctx.result_dtype, batch, channels, _new_size(ctx, size_input), True)


@define("ResizeBilinearGrad ResizeBicubicGrad ScaleAndTranslateGrad Dilation2DBackpropFilter")
def like_second_input(ctx: RuleContext) -> TensorType:
    return like(ctx.input(1))


@define("CropAndResize")
def crop_and_resize(ctx: RuleContext) -> TensorType:
    boxes, _ = with_shape(ctx.input(1), (None, 4), 1, "to give four corners for each box")
    (boxes,) = with_shape(ctx.input(2), (boxes,), 2, "to give an image for each box")
    return image(ctx.result_dtype, boxes, ctx.with_rank(0, 4)[3], _new_size(ctx, 3), True)


@define("DecodeJpeg DecodePng DecodeBmp DecodeAndCropJpeg")
def decoded(ctx: RuleContext) -> TensorType:
    shape = (ctx.fresh("height"), ctx.fresh("width"), ctx.attribute("channels") or None)
    return TensorType(ctx.result_dtype, shape, roles=("height", "width", "channel"))


@define("EncodePng")
def encoded(ctx: RuleContext) -> TensorType:
    return shaped(*ctx.shape(0)[:-3])


@define("DecodeRaw")
def decoded_bytes(ctx: RuleContext) -> TensorType:
    return shaped(*ctx.shape(0), None)


@define("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5")
def suppression(ctx: RuleContext) -> list[TensorType]:
    boxes, _ = with_shape(ctx.input(0), (None, 4), 0, "to give four corners for each box")
    with_shape(ctx.input(1), (boxes,), 1, "to give a score for each box")
    kept = shaped(size_in(ctx, 2) if ctx.attribute("pad_to_max_output_size") else ctx.fresh("kept"))
    return [kept, kept, SCALAR] if ctx.name.endswith("V5") else [kept, SCALAR]


@define("CombinedNonMaxSuppression")
def combined_suppression(ctx: RuleContext) -> list[TensorType]:
    batch, _, classes = ctx.with_rank(1, 3)
    kept = size_in(ctx, 3)
    if ctx.attribute("pad_per_class"):
        kept = minimum(kept, multiply(size_in(ctx, 2), classes))
    return [shaped(batch, kept, 4), shaped(batch, kept), shaped(batch, kept), shaped(batch)]


@define("SampleDistortedBoundingBox SampleDistortedBoundingBoxV2 StatelessSampleDistortedBoundingBox")
def sampled_box(ctx: RuleContext) -> list[TensorType]:
    return [shaped(3), shaped(3), shaped(1, 1, 4)]


def _divided(ctx: RuleContext, size: Dim, by: Dim, what: str) -> Dim:
    if not require(MultipleOf(size, by)):
        subject = f"{what} of {described(0, ctx.input(0))}"
        raise mismatch(f"{subject} is {show_dim(size)}, which does not divide by {show_dim(by)}.", 0)
    return floor_divide(size, by)


@define("SpaceToDepth")
def space_to_depth(ctx: RuleContext) -> TensorType:
    block, last = ctx.attribute("block_size"), channels_last(ctx)
    batch, channels, sizes = image_parts(ctx.input(0), 2, last)
    ctx.geometry = Geometry((block, block), (block, block), inputs=(0,), axes=(1, 2) if last else (2, 3))
    sizes = [_divided(ctx, size, block, what) for size, what in zip(sizes, ("The height", "The width"), strict=True)]
    return image(ctx.result_dtype, batch, multiply(channels, block, block), sizes, last)


@define("DepthToSpace")
def depth_to_space(ctx: RuleContext) -> TensorType:
    block, last = ctx.attribute("block_size"), channels_last(ctx)
    batch, channels, sizes = image_parts(ctx.input(0), 2, last)
    channels = _divided(ctx, channels, block * block, "The channel count")
    return image(ctx.result_dtype, batch, channels, [multiply(size, block) for size in sizes], last)


@define("SpaceToBatchND BatchToSpaceND SpaceToBatch BatchToSpace")
def batch_blocks(ctx: RuleContext) -> TensorType:
    """A dilated convolution is often written as one of each, around a plain one."""
    if ctx.name.endswith("ND"):
        block = known(dims_of(ctx.input(1)))
        margins = pairs_in(ctx, 2, len(block))
    else:
        block, margins = (ctx.attribute("block_size"),) * 2, pairs_in(ctx, 1, 2)
    require_rank(ctx.input(0), len(block) + 1)
    batch, *rest = ctx.shape(0)
    is_to_batch = ctx.name.startswith("SpaceToBatch")
    for axis, (step, margin) in enumerate(zip(block, margins, strict=True)):
        if is_to_batch:
            rest[axis] = _divided(ctx, add(rest[axis], *margin), step, f"With its padding, axis {axis + 1}")
        else:
            rest[axis] = subtract(multiply(rest[axis], step), add(*margin))
    batch = multiply(batch, *block) if is_to_batch else _divided(ctx, batch, multiply(*block), "The batch size")
    require_sizes(rest)
    if len(block) == 2 and isinstance(block[0], int) and isinstance(block[1], int):
        steps = (block[0], block[1])
        sign = 1 if is_to_batch else -1
        top, left = (before * sign if isinstance(before, int) else None for before, _ in margins)
        geometry = Geometry(padding=(top, left), inputs=(0,), axes=(1, 2))
        ctx.geometry = geometry._replace(stride=steps) if is_to_batch else geometry._replace(interleave=steps)
    return tensor_of(ctx.result_dtype, (batch, *rest), roles=ctx.input(0).roles)
