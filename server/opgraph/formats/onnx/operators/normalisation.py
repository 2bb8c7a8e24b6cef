"""Normalisation layers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import operand
from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.reading import element_type, opset
from opgraph.graph.dimensions import differ, multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.fixed_axes import report_fixed_features
from opgraph.operators.schema import Schema
from opgraph.shapes.axes import described, mismatch, normal_axis, require_rank, roles_of, with_shape
from opgraph.shapes.creation import size_of
from opgraph.shapes.elementwise import require_broadcastable_to
from opgraph.shapes.errors import ShapeError, bad_attribute
from opgraph.shapes.geometry import POINTWISE, Geometry
from opgraph.shapes.requirements import MultipleOf, combines, require
from opgraph.shapes.tensors import as_dim, like, scalar_of


def _per_channel(ctx: RuleContext, parameters: Iterable[int]) -> TensorType:
    tensor = ctx.input(0)
    if tensor.shape is None or len(tensor.shape) < 2:
        return like(tensor)
    for index in parameters:
        with_shape(ctx.input(index), tensor.shape[1:2], index, f"for the channels on axis 1 of {described(0, tensor)}")
    roles = tensor.roles or ("batch", "channel", *roles_of(tensor)[2:])
    return TensorType(tensor.dtype, tensor.shape, roles=roles)


def _one_or_all_outputs(schema: Schema, inputs: int) -> Sequence[int]:
    """The outputs for training come all together or not at all."""
    return 1, len(schema.outputs)


@define("BatchNormalization", output_counts=_one_or_all_outputs)
def _batch_normalization(ctx: RuleContext) -> Results:
    tensor, is_training = ctx.input(0), bool(ctx.attribute("training_mode"))
    if opset(ctx) >= 14 and is_training != (len(ctx.outputs) > 1):
        message = "BatchNormalization gives 3 outputs if 'training_mode' is 1, and otherwise 1 output."
        # onnx's reference passes over outputs that have no name.
        with ctx.tolerated(when=not is_training and not any(ctx.outputs[1:])):
            raise ShapeError(message, codes.BAD_ATTRIBUTE)
    if not is_training:
        ctx.geometry = Geometry(inputs=(0,))
    if tensor.shape and (is_training or any(ctx.outputs[1:])):
        combines(tensor.shape[0], *tensor.shape[2:])
    require_rank(tensor, 1)
    # A vector has one channel. Without `spatial`, each position has statistics of its own.
    is_spatial = ctx.integer("spatial", 1) and tensor.rank != 1
    if not is_spatial and tensor.shape:
        with ctx.tolerated():
            for index in range(1, 5):
                with_shape(ctx.input(index), tensor.shape[1:] or (1,), index, f"to go with {described(0, tensor)}")
    return [_per_channel(ctx, range(1, 5) if is_spatial else ()), *[like(ctx.input(3))] * 4]


@define("InstanceNormalization")
def _instance_normalization(ctx: RuleContext) -> Results:
    require_rank(ctx.input(0), 2)
    combines(*(ctx.input(0).shape or ())[2:])
    return [_per_channel(ctx, (1, 2))]


@define("GroupNormalization")
def _group_normalization(ctx: RuleContext) -> Results:
    tensor, groups = ctx.input(0), ctx.positive("num_groups")
    require_rank(tensor, 2)
    if tensor.shape and not require(MultipleOf(tensor.shape[1], groups)):
        shown = show_dim(tensor.shape[1])
        raise mismatch(f"The {shown} channels of {described(0, tensor)} do not divide into {groups} groups.", 0)
    channels = tensor.shape[1] if tensor.shape else None
    combines(*(tensor.shape or ())[1:])
    needed, each = (channels, "channel") if opset(ctx) >= 21 else (groups, "group, below opset 21,")
    for index in (1, 2):
        # onnxruntime flattens these, and broadcasts a single element. Others take one for each channel at any opset.
        count = as_dim(scalar_of(size_of(ctx.input(index))))
        with ctx.tolerated(when=not all(differ(count, size) for size in (1, needed, channels))):
            with_shape(ctx.input(index), [needed], index, f"for each {each} of {described(0, tensor)}")
    return [_per_channel(ctx, ())]


@define("LRN")
def _local_response(ctx: RuleContext) -> Results:
    require_rank(ctx.input(0), 2)
    with ctx.tolerated():
        ctx.positive("size")
    combines(*(ctx.input(0).shape or ())[1:2])
    ctx.geometry = POINTWISE
    return [like(ctx.input(0))]


@define("LayerNormalization", tolerates_unknown_attributes=True)
@define("RMSNormalization SimplifiedLayerNormalization")
def _layer_normalization(ctx: RuleContext) -> Results:
    tensor, stash = ctx.input(0), element_type(ctx, "stash_type", "float32")
    # Below opset 17, LayerNormalization is onnxruntime's own. Like the other two, it then has the type of its scale.
    dtype = tensor.dtype if ctx.name == "LayerNormalization" and opset(ctx) >= 17 else ctx.input(1).dtype
    if stash is None:
        ctx.tolerate(bad_attribute("stash_type", "is no element type: 1 is float32"))
    if tensor.shape is None:
        return [TensorType(dtype), TensorType(stash), TensorType(stash)]
    axis = normal_axis(ctx.integer("axis", -1), tensor)
    for index in (1, 2):
        shape = ctx.input(index).shape
        if shape is not None:
            # Older releases of onnxruntime take any shape with the right number of elements, and an empty bias.
            has_count = not differ(multiply(*shape), multiply(*tensor.shape[axis:]))
            with ctx.tolerated(when=has_count or (index == 2 and 0 in shape)):
                require_broadcastable_to(ctx.input(index), index, tensor.shape, operand(0))
        if index == 1 and shape and shape[-1] != 1 and len(shape) == len(tensor.shape) - axis:
            report_fixed_features(ctx, tensor.shape[-1], shape[-1], 0, index)
    ctx.geometry = Geometry(inputs=(0,), along=tuple(range(axis, len(tensor.shape))))
    combines(*tensor.shape[axis:])
    statistics = TensorType(stash, (*tensor.shape[:axis], *[1] * (len(tensor.shape) - axis)))
    return [like(tensor, dtype), statistics, statistics]


@define("MeanVarianceNormalization")
def _mean_variance_normalization(ctx: RuleContext) -> TensorType:
    shape = ctx.input(0).shape or ()
    combines(*(shape[axis] for axis in ctx.integers("axes") or (0, 2, 3) if -len(shape) <= axis < len(shape)))
    return _per_channel(ctx, ())
