"""Matrix products, biases, normalisation, losses and fused recurrent layers."""

from __future__ import annotations

from opgraph.formats.tensorflow.operators.elementwise import FIRST_ONLY
from opgraph.formats.tensorflow.operators.site import Rules, Site, known, shaped
from opgraph.graph.dimensions import Dim, multiply
from opgraph.graph.types import TensorType
from opgraph.operators.fixed_axes import report_fixed_features
from opgraph.shapes import products
from opgraph.shapes.axes import require_rank, resized, same_size
from opgraph.shapes.elementwise import broadcast_shape
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.tensors import like
from opgraph.shapes.windows import image_roles

rule = Rules()


@rule("MatMul SparseMatMul _FusedMatMul")
def matrix_product(site: Site) -> TensorType:
    left, right = (site[i].replace(shape=site.ranked(i, 2)) for i in (0, 1))
    return _product(site, left, right, (site.attribute("transpose_a"), site.attribute("transpose_b")))


@rule("BatchMatMul BatchMatMulV2 BatchMatMulV3")
def batched_product(site: Site) -> TensorType:
    for index in (0, 1):
        require_rank(site[index], 2, index)
    return _product(site, site[0], site[1], (site.attribute("adj_x"), site.attribute("adj_y")))


def _product(site: Site, left: TensorType, right: TensorType, transposed: tuple[bool, bool]) -> TensorType:
    result = products.matmul(left, right, transposed)
    if left.shape and right.shape:
        i, j = products.inner_axes(left, right, transposed)
        report_fixed_features(site.app, left.shape[i], right.shape[j], 0, 1)
        if right.rank == 2 and not transposed[0]:
            site.app.geometry = Geometry(inputs=(0,), along=(len(left.shape) - 1,))
    return result


@rule("Einsum XlaEinsum")
def einsum(site: Site) -> TensorType:
    return products.einsum(site.attribute("equation"), site.inputs)


@rule("BiasAdd BiasAddV1")
def bias(site: Site) -> TensorType:
    site.app.geometry = FIRST_ONLY
    require_rank(site[0], 2)
    site.ranked(1, 1)
    axis = known(site[0].rank) - 1 if site.channels_last else 1
    return resized(site[0], {axis: same_size(site[0], axis, site[1], 0)})


@rule("BiasAddGrad")
def bias_gradient(site: Site) -> TensorType:
    require_rank(site[0], 2)
    return shaped(site[0].shape[-1 if site.channels_last else 1] if site[0].shape else None)


def _normalised(site: Site, statistics: range) -> tuple[TensorType, Dim]:
    """The first input, and the channels that it shares with the inputs that have one number for each."""
    rank = len(site.option("data_format", "NHWC"))
    axis = rank - 1 if site.channels_last else 1
    tensor = TensorType(site.dtype, site.ranked(0, rank), roles=image_roles(rank, site.channels_last))
    for index in statistics:
        site.ranked(index, 1)
        tensor = resized(tensor, {axis: same_size(tensor, axis, site[index], 0, (0, index))})
    return tensor, known(tensor.shape)[axis]


@rule("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 _FusedBatchNormEx")
def batch_norm(site: Site) -> list[TensorType]:
    # In training, the mean and the variance that come in may be empty.
    is_training = site.attribute("is_training")
    tensor, channels = _normalised(site, range(1, 3 if is_training else 5))
    site.app.geometry = None if is_training else FIRST_ONLY
    return [tensor, *[shaped(channels)] * 4]


@rule("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3")
def batch_norm_gradient(site: Site) -> list[TensorType]:
    tensor, channels = _normalised(site, range(2, 3))
    return [tensor, shaped(channels), shaped(channels), shaped(0), shaped(0)]


@rule("Softmax LogSoftmax")
def softmax(site: Site) -> TensorType:
    require_rank(site[0], 1)
    site.app.geometry = Geometry(along=(known(site[0].rank) - 1,))
    return like(site[0])


@rule("SoftmaxCrossEntropyWithLogits")
def cross_entropy(site: Site) -> list[TensorType]:
    shape = broadcast_shape(site.inputs) or (None, None)
    return [shaped(shape[0]), shaped(*shape)]


@rule("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(site: Site) -> list[TensorType]:
    _, classes = site.ranked(0, 2)
    site.ranked(1, 1)
    batch = same_size(site[0], 0, site[1], 0)
    return [shaped(batch), shaped(batch, classes)]


@rule("CTCLoss CTCLossV2")
def ctc_loss(site: Site) -> list[TensorType]:
    return [shaped(site.ranked(0, 3)[1]), like(site[0])]


@rule("CudnnRNN CudnnRNNV2 CudnnRNNV3")
def cudnn_recurrent(site: Site) -> list[TensorType]:
    first, second, _ = site.ranked(0, 3)
    state = site.ranked(1, 3)
    width = multiply(state[2], 2 if site.attribute("direction") == "bidirectional" else 1)
    cell = (
        shaped()
        if site.attribute("rnn_mode") != "lstm"
        else like(site[2])
        if site.option("num_proj")
        else shaped(*state)
    )
    return [shaped(first, second, width), shaped(*state), cell]


@rule("CudnnRNNBackprop CudnnRNNBackpropV2 CudnnRNNBackpropV3")
def cudnn_recurrent_gradient(site: Site) -> list[TensorType]:
    return [like(tensor) for tensor in site.inputs[:4]]


@rule("LSTMBlockCell GRUBlockCell")
def recurrent_cell(site: Site) -> list[TensorType]:
    return [shaped(site.ranked(0, 2)[0], site.ranked(1, 2)[1])] * site.output_count


@rule("BlockLSTM BlockLSTMV2")
def lstm(site: Site) -> list[TensorType]:
    return [shaped(*site.ranked(1, 3)[:2], site.ranked(2, 2)[1])] * site.output_count
