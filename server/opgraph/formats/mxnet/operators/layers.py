"""Layers that have parameters or labels, whose shapes follow from the data's."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.mxnet.operators import define
from opgraph.formats.mxnet.operators.elementwise import pointwise
from opgraph.formats.mxnet.operators.randomness import report_random_in_training
from opgraph.formats.mxnet.operators.reading import common_dtype, has_numpy_shapes, require_shape, unchecked_by_mxnet
from opgraph.graph.dimensions import Dim, multiply, show_dim
from opgraph.graph.types import Shape, TensorType, show_shape
from opgraph.operators.context import RuleContext
from opgraph.operators.costs import weighted_cost
from opgraph.shapes.axes import described, mismatch, normal_axis, require_rank, resized, roles_of, with_rank, with_shape
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.requirements import AnyOf, Equal, MultipleOf, SameShape, combines, require
from opgraph.text.wording import listed


@define("FullyConnected", cost=weighted_cost(1, slice(1, None)))
def fully_connected(ctx: RuleContext) -> TensorType:
    data, units, flattens = ctx.input(0), ctx.positive("num_hidden"), ctx.attribute("flatten")
    require_rank(data, 1)
    features = None
    if data.shape is not None:
        features = multiply(*data.shape[1:]) if flattens else data.shape[-1]
    weight = require_shape(ctx, 1, (units, None), f"for 'num_hidden' {units}")
    if not require(Equal(features, weight[1])):
        has = "flattens to" if flattens and data.rank != 2 else "has"
        raise mismatch(
            f"{described(0, data)} {has} {show_dim(features)} features, but the weight {described(1, ctx.input(1))} "
            f"expects {show_dim(weight[1])}.",
            1,
        )
    ctx.imply(1, (units, features))
    if ctx.input(2).shape != (units, 1):
        require_shape(ctx, 2, (units,), f"for 'num_hidden' {units}")
    dtype = common_dtype(ctx)
    if data.shape is None:
        return TensorType(dtype, (None, units) if flattens else None)
    rows = data.shape[:1] if flattens else data.shape[:-1]
    if not flattens or len(data.shape) == 2:
        ctx.imply(0, (*(ctx.expected_shape() or (*rows, None))[:-1], weight[1]))
    elif expected := ctx.expected_shape():
        ctx.imply(0, (expected[0], *data.shape[1:]))
    if not flattens:
        ctx.geometry = Geometry(inputs=(0,), along=(len(rows),))
    return TensorType(dtype, (*rows, units), roles=(*roles_of(data)[: len(rows)], None))


@define("Embedding _contrib_SparseEmbedding")
def embedding(ctx: RuleContext) -> TensorType:
    table = require_shape(ctx, 1, (ctx.positive("input_dim"), ctx.positive("output_dim")), "for its attributes")
    indices = ctx.input(0).shape
    return TensorType(ctx.input(1).dtype, indices and (*indices, table[1]))


def _parameters(ctx: RuleContext, size: Dim, reason: str) -> None:
    """MXNet overwrites what these variables declare, so a mismatch shows only once their arrays are loaded."""
    with unchecked_by_mxnet(ctx):
        for index in range(1, len(ctx.inputs)):
            require_shape(ctx, index, (size,), reason)


@define("BatchNorm BatchNorm_v1 _contrib_SyncBatchNorm _contrib_BatchNormWithReLU InstanceNorm LayerNorm")
def normalisation(ctx: RuleContext) -> Sequence[TensorType]:
    data = pointwise(ctx)
    if ctx.name.endswith(("InstanceNorm", "LayerNorm")):
        ctx.geometry = None
    if data.shape is None:
        return [data]
    axis = normal_axis(ctx.attribute("axis", 1), data)
    _parameters(ctx, data.shape[axis], f"to go with axis {axis} of {described(0, data)}")
    if ctx.name == "LayerNorm":
        ctx.geometry = Geometry(along=(axis,))
        combines(data.shape[axis])
        return [data, *[resized(data, {axis: 1})] * 2]
    statistics = TensorType(None, (data.shape[axis],))
    return [data, statistics, statistics] if "BatchNorm" in ctx.name else [data]


@define("GroupNorm")
def group_norm(ctx: RuleContext) -> Sequence[TensorType]:
    data, groups = pointwise(ctx), ctx.positive("num_groups")
    ctx.geometry = None
    require_rank(data, 3)
    batch, channels = (data.shape or (None, None))[:2]
    if not require(MultipleOf(channels, groups)):
        raise mismatch(f"The channels of {described(0, data)} do not divide into {groups} groups.", 0)
    # MXNet 2 has a scale for each channel instead.
    if not has_numpy_shapes(ctx):
        _parameters(ctx, groups, f"for 'num_groups' {groups}")
    return [data, *[TensorType(data.dtype, (batch, groups))] * 2]


def _slope_randomness(ctx: RuleContext) -> None:
    if ctx.attribute("act_type") == "rrelu":
        report_random_in_training(ctx)


@define("LeakyReLU", randomness=_slope_randomness)
def leaky_relu(ctx: RuleContext) -> Sequence[TensorType]:
    data = pointwise(ctx)
    if ctx.input(1).shape is None and data.shape is not None and len(data.shape) > 1:
        ctx.imply(1, data.shape[1:2])
    return [data] * ctx.output_count


def _label(ctx: RuleContext, usual: Shape, *others: Shape) -> None:
    label = ctx.input(1).shape
    if label is None or None in label:
        # An input's unknown sizes get names, and would then never be filled in.
        ctx.imply(1, None if None in usual else usual)
    elif not require(AnyOf([SameShape(label, shape) for shape in (usual, *others)])):
        shapes = listed([*dict.fromkeys(map(show_shape, (usual, *others)))])
        raise mismatch(
            f"The label {described(1, ctx.input(1))} must have shape {shapes} for {described(0, ctx.input(0))}.", 1
        )


@define("SoftmaxOutput SVMOutput")
def softmax_output(ctx: RuleContext) -> TensorType:
    data, is_dense = pointwise(ctx), ctx.attribute("multi_output")
    ctx.geometry = Geometry(inputs=(0,), along=(1,)) if is_dense else None
    if (shape := data.shape) and len(shape) > 1:
        if is_dense:
            batch, _, *places = shape
            _label(ctx, (batch, multiply(*places)), (batch, *places), (batch, 1, *places), shape)
        else:
            _label(ctx, shape[:-1], shape)
    return data


@define("LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput")
def regression_output(ctx: RuleContext) -> TensorType:
    data, label = pointwise(ctx), ctx.input(1).shape
    if not data.shape:
        return data
    if not label:
        _label(ctx, data.shape[:1] if data.shape[1:] == (1,) else data.shape)
    elif not require(Equal(label[0], data.shape[0]), Equal(multiply(*label), multiply(*data.shape))):
        raise mismatch(
            f"The label {described(1, ctx.input(1))} must have as many rows and elements as {described(0, data)}.", 1
        )
    return data


@define("softmax_cross_entropy")
def cross_entropy(ctx: RuleContext) -> TensorType:
    rows, _ = with_rank(ctx.input(0), 2)
    with_shape(ctx.input(1), (rows,), 1, f"as labels for {described(0, ctx.input(0))}")
    return TensorType(ctx.input(0).dtype, (1,))


@define("CTCLoss")
def ctc_loss(ctx: RuleContext) -> TensorType:
    _, batch, _ = with_rank(ctx.input(0), 3)
    with_shape(ctx.input(1), (batch, None), 1, f"as labels for {described(0, ctx.input(0))}")
    return TensorType(ctx.input(0).dtype, (batch,))
