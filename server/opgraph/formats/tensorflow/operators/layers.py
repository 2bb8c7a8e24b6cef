"""Matrix products, biases, normalisation, losses and fused recurrent layers."""

from __future__ import annotations

from opgraph.formats.tensorflow.operators import define
from opgraph.formats.tensorflow.operators.elementwise import FIRST_ONLY
from opgraph.formats.tensorflow.operators.randomness import report_cudnn
from opgraph.formats.tensorflow.operators.reading import channels_last, shaped
from opgraph.graph.dimensions import Dim, multiply
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.operators.costs import einsum_cost, product_cost, recurrent_cost, uncountable
from opgraph.operators.fixed_axes import report_fixed_features
from opgraph.shapes import products
from opgraph.shapes.axes import require_rank, resized, same_size
from opgraph.shapes.elementwise import broadcast_shape
from opgraph.shapes.errors import known
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.requirements import combines
from opgraph.shapes.tensors import like
from opgraph.shapes.windows import image_roles


@define("MatMul SparseMatMul _FusedMatMul", cost=product_cost(transposes=("transpose_a", "transpose_b")))
def matrix_product(ctx: RuleContext) -> TensorType:
    left, right = (ctx.input(i).replace(shape=ctx.with_rank(i, 2)) for i in (0, 1))
    return _product(ctx, left, right, (ctx.attribute("transpose_a"), ctx.attribute("transpose_b")))


@define("BatchMatMul BatchMatMulV2 BatchMatMulV3", cost=product_cost(transposes=("adj_x", "adj_y")))
def batched_product(ctx: RuleContext) -> TensorType:
    for index in (0, 1):
        require_rank(ctx.input(index), 2, index)
    return _product(ctx, ctx.input(0), ctx.input(1), (ctx.attribute("adj_x"), ctx.attribute("adj_y")))


def _product(ctx: RuleContext, left: TensorType, right: TensorType, transposed: tuple[bool, bool]) -> TensorType:
    result = products.matmul(left, right, transposed)
    if left.shape and right.shape:
        i, j = products.inner_axes(left, right, transposed)
        report_fixed_features(ctx, left.shape[i], right.shape[j], 0, 1)
        if right.rank == 2 and not transposed[0]:
            ctx.geometry = Geometry(inputs=(0,), along=(len(left.shape) - 1,))
    return result


@define("Einsum XlaEinsum", cost=einsum_cost("equation"))
def einsum(ctx: RuleContext) -> TensorType:
    return products.einsum(ctx.attribute("equation"), ctx.operands)


@define("BiasAdd BiasAddV1")
def bias(ctx: RuleContext) -> TensorType:
    tensor = ctx.input(0)
    ctx.geometry = FIRST_ONLY
    require_rank(tensor, 2)
    ctx.with_rank(1, 1)
    axis = known(tensor.rank) - 1 if channels_last(ctx) else 1
    return resized(tensor, {axis: same_size(tensor, axis, ctx.input(1), 0)})


@define("BiasAddGrad")
def bias_gradient(ctx: RuleContext) -> TensorType:
    require_rank(ctx.input(0), 2)
    shape = ctx.input(0).shape
    if not shape:
        return shaped(None)
    return shaped(shape[-1 if channels_last(ctx) else 1])


def _normalised(ctx: RuleContext, statistics: range) -> tuple[TensorType, Dim]:
    """Gives the first input, and the channel count that it shares with the per-channel inputs `statistics`."""
    rank = len(ctx.attribute("data_format", "NHWC"))
    axis = rank - 1 if channels_last(ctx) else 1
    tensor = TensorType(ctx.result_dtype, ctx.with_rank(0, rank), roles=image_roles(rank, channels_last(ctx)))
    for index in statistics:
        ctx.with_rank(index, 1)
        tensor = resized(tensor, {axis: same_size(tensor, axis, ctx.input(index), 0, (0, index))})
    return tensor, known(tensor.shape)[axis]


@define("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 _FusedBatchNormEx")
def batch_norm(ctx: RuleContext) -> list[TensorType]:
    # In training, the mean and the variance that come in may be empty.
    is_training = ctx.attribute("is_training")
    tensor, channels = _normalised(ctx, range(1, 3 if is_training else 5))
    ctx.geometry = None if is_training else FIRST_ONLY
    if is_training:
        combines(known(tensor.shape)[0])
    return [tensor, *[shaped(channels)] * 4]


@define("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3")
def batch_norm_gradient(ctx: RuleContext) -> list[TensorType]:
    tensor, channels = _normalised(ctx, range(2, 3))
    return [tensor, shaped(channels), shaped(channels), shaped(0), shaped(0)]


@define("Softmax LogSoftmax")
def softmax(ctx: RuleContext) -> TensorType:
    require_rank(ctx.input(0), 1)
    ctx.geometry = Geometry(along=(known(ctx.input(0).rank) - 1,))
    combines(ctx.shape(0)[-1])
    return like(ctx.input(0))


@define("SoftmaxCrossEntropyWithLogits")
def cross_entropy(ctx: RuleContext) -> list[TensorType]:
    shape = broadcast_shape(ctx.operands) or (None, None)
    return [shaped(shape[0]), shaped(*shape)]


@define("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(ctx: RuleContext) -> list[TensorType]:
    _, classes = ctx.with_rank(0, 2)
    ctx.with_rank(1, 1)
    batch = same_size(ctx.input(0), 0, ctx.input(1), 0)
    return [shaped(batch), shaped(batch, classes)]


@define("CTCLoss CTCLossV2")
def ctc_loss(ctx: RuleContext) -> list[TensorType]:
    return [shaped(ctx.with_rank(0, 3)[1]), like(ctx.input(0))]


@define("CudnnRNN CudnnRNNV2 CudnnRNNV3", randomness=report_cudnn, cost=uncountable)
def cudnn_recurrent(ctx: RuleContext) -> list[TensorType]:
    first, second, _ = ctx.with_rank(0, 3)
    state = ctx.with_rank(1, 3)
    width = multiply(state[2], 2 if ctx.attribute("direction") == "bidirectional" else 1)
    cell = shaped()
    if ctx.attribute("rnn_mode") == "lstm":
        cell = like(ctx.input(2)) if ctx.attribute("num_proj") else shaped(*state)
    return [shaped(first, second, width), shaped(*state), cell]


@define("CudnnRNNBackprop CudnnRNNBackpropV2 CudnnRNNBackpropV3", cost=uncountable)
def cudnn_recurrent_gradient(ctx: RuleContext) -> list[TensorType]:
    return [like(tensor) for tensor in ctx.operands[:4]]


@define("LSTMBlockCell", cost=recurrent_cost(0, 3))
@define("GRUBlockCell", cost=recurrent_cost(0, 2, 3))
def recurrent_cell(ctx: RuleContext) -> list[TensorType]:
    return [shaped(ctx.with_rank(0, 2)[0], ctx.with_rank(1, 2)[1])] * ctx.output_count


@define("BlockLSTM BlockLSTMV2", cost=recurrent_cost(1, 4))
def lstm(ctx: RuleContext) -> list[TensorType]:
    return [shaped(*ctx.with_rank(1, 3)[:2], ctx.with_rank(2, 2)[1])] * ctx.output_count
