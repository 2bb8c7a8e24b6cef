"""Normalisation layers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opgraph.diagnostics.problems import operand
from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.reading import element_type, opset
from opgraph.graph.dimensions import multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.fixed_axes import report_fixed_features
from opgraph.operators.schema import Schema
from opgraph.shapes.axes import described, mismatch, normal_axis, require_rank, roles_of, with_shape
from opgraph.shapes.elementwise import require_broadcastable_to
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.requirements import Equal, MultipleOf, require
from opgraph.shapes.tensors import like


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
    if not ctx.attribute("training_mode"):
        ctx.geometry = Geometry(inputs=(0,))
    # Without `spatial` each position has statistics of its own.
    result = _per_channel(ctx, range(1, 5) if ctx.integer("spatial", 1) else ())
    return [result, *[like(ctx.input(3))] * 4]


@define("InstanceNormalization")
def _instance_normalization(ctx: RuleContext) -> Results:
    require_rank(ctx.input(0), 2)
    return [_per_channel(ctx, (1, 2))]


@define("GroupNormalization")
def _group_normalization(ctx: RuleContext) -> Results:
    tensor, groups = ctx.input(0), ctx.positive("num_groups")
    require_rank(tensor, 2)
    if tensor.shape and not require(MultipleOf(tensor.shape[1], groups)):
        channels = show_dim(tensor.shape[1])
        raise mismatch(f"The {channels} channels of {described(0, tensor)} do not divide into {groups} groups.", 0)
    for index in (1, 2):
        # onnxruntime flattens these, and broadcasts a single element.
        if opset(ctx) >= 21 and ctx.input(index).rank == 1 and ctx.input(index).shape != (1,):
            _per_channel(ctx, [index])
    return [_per_channel(ctx, ())]


@define("LayerNormalization", tolerates_unknown_attributes=True)
@define("RMSNormalization SimplifiedLayerNormalization")
def _layer_normalization(ctx: RuleContext) -> Results:
    tensor, stash = ctx.input(0), element_type(ctx, "stash_type", "float32")
    dtype = tensor.dtype if ctx.operation.name == "LayerNormalization" else ctx.input(1).dtype
    if tensor.shape is None:
        return [TensorType(dtype), TensorType(stash), TensorType(stash)]
    axis = normal_axis(ctx.integer("axis", -1), tensor)
    for index in (1, 2):
        # onnxruntime takes any shape with the right number of elements.
        shape = ctx.input(index).shape
        if shape is not None and not require(Equal(multiply(*shape), multiply(*tensor.shape[axis:]))):
            # It takes an empty bias for none.
            with ctx.tolerated(when=index == 2 and 0 in shape):
                require_broadcastable_to(ctx.input(index), index, tensor.shape, operand(0))
        if index == 1 and shape and shape[-1] != 1 and len(shape) == len(tensor.shape) - axis:
            report_fixed_features(ctx, tensor.shape[-1], shape[-1], 0, index)
    ctx.geometry = Geometry(inputs=(0,), along=tuple(range(axis, len(tensor.shape))))
    statistics = TensorType(stash, (*tensor.shape[:axis], *[1] * (len(tensor.shape) - axis)))
    return [like(tensor, dtype), statistics, statistics]


define("MeanVarianceNormalization", lambda ctx: _per_channel(ctx, ()))
