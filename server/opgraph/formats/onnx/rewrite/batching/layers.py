"""Batching rules for operators that compute: elementwise ones, products, windows, norms, recurrences and attention."""

from __future__ import annotations

from collections.abc import Iterator

from opgraph.formats.onnx.operators.reading import opset
from opgraph.formats.onnx.rewrite.batching.mending import Mender
from opgraph.formats.onnx.rewrite.batching.steps import Choice, Step, batches
from opgraph.shapes.products import einsum_axes
from opgraph.shapes.tensors import elements_of

_REDUCTIONS = """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
    ReduceSumSquare"""


@batches(
    """Abs Acos Acosh Asin Asinh Atan Atanh Bernoulli BitwiseNot Cast CastLike Ceil Celu Clip Cos Cosh Dropout Elu Erf
    Exp Expm1 Floor Gelu HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log Log1p Mish Neg Not RandomNormalLike
    RandomUniformLike Reciprocal Relu Round Selu SequenceAt Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish
    Tan Tanh ThresholdedRelu""",
    "Gelu QuickGelu QLinearSigmoid QLinearLeakyRelu",
)
def _unary(step: Step) -> Iterator[Choice]:
    return step.along_each(step.other_axes())


@batches(
    """Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min
    Mod Mul Or Pow PRelu Sub Sum Where Xor"""
)
def _broadcasting(step: Step) -> Iterator[Choice]:
    # Before opset 7, an attribute says how the operands line up.
    if "axis" not in step.ctx.operation.by_name:
        yield from step.broadcasting(step.given)


@batches("", "QLinearAdd QLinearMul")
def _quantized_broadcasting(step: Step) -> Iterator[Choice]:
    return step.broadcasting((0, 3))


@batches("QuantizeLinear DequantizeLinear", "QuantizeLinear DequantizeLinear")
def _quantization(step: Step) -> Iterator[Choice]:
    scale = step.shape(1)
    if len(scale) <= 1:
        yield from step.along_each(step.other_axes() if scale in ((), (1,)) else step.other_axes(step.axis(1)))


@batches("MatMul MatMulInteger")
def _matrix_product(step: Step) -> Iterator[Choice]:
    return _product(step, 0, 1)


@batches("QLinearMatMul")
def _quantized_product(step: Step) -> Iterator[Choice]:
    return _product(step, 0, 3)


@batches("Gemm", "FusedGemm FusedMatMul MatMulIntegerToFloat")
def _transposing_product(step: Step) -> Iterator[Choice]:
    ctx = step.ctx
    if not (ctx.attribute("transBatchA") or ctx.attribute("transBatchB")):
        bias = 2 if ctx.name.endswith("Gemm") else None
        yield from _product(step, 0, 1, (bool(ctx.attribute("transA")), bool(ctx.attribute("transB"))), bias)


def _product(
    step: Step, left: int, right: int, transposed: tuple[bool, bool] = (False, False), bias: int | None = None
) -> Iterator[Choice]:
    """The batch may be a leading axis, the rows of the first factor, or the columns of the second."""
    left_rank, right_rank, rank = len(step.shape(left)), len(step.shape(right)), len(step.result_shape())
    # A vector's own axis disappears from the result.
    core = (left_rank > 1) + (right_rank > 1)
    for axis in range(rank - core):
        axes = {left: axis - (rank - core) + left_rank - 2, right: axis - (rank - core) + right_rank - 2}
        first = min(step.places)
        if first in axes and axes[first] >= 0 and step.shape(first)[axes[first]] == step.result_shape()[axis]:
            yield from step.along(axes, axis, broadcast=(left, right))
    rows, columns = left_rank - (1 if transposed[0] else 2), right_rank - (2 if transposed[1] else 1)
    for factor, axis, result_axis in ((left, rows, rank - core), (right, columns, rank - 1)):
        if len(step.shape(factor)) > 1 and factor in step.places:
            axes = {factor: axis}
            if bias in step.given and bias is not None:
                axes[bias] = result_axis - rank + len(step.shape(bias))
            yield from step.along(axes, result_axis, broadcast=() if bias is None else (bias,))


@batches("Einsum")
def _einsum(step: Step) -> Iterator[Choice]:
    shapes = [step.shape(index) for index in step.given]
    operands, result = einsum_axes(step.ctx.attribute("equation"), [len(shape) for shape in shapes])
    for axis, label in enumerate(result):
        axes = {index: labels.index(label) for index, labels in enumerate(operands) if label in labels}
        first = min(step.places)
        is_whole = first in axes and shapes[first][axes[first]] == step.result_shape()[axis]
        if is_whole and all(labels.count(label) < 2 for labels in operands):
            yield from step.along(axes, axis, broadcast=step.given)


@batches("", "MatMulNBits MatMulBnb4 BiasGelu FastGelu")
def _per_row(step: Step) -> Iterator[Choice]:
    return step.along_each(range(len(step.shape()) - 1))


@batches(
    """AveragePool Col2Im Conv ConvInteger ConvTranspose DepthToSpace GlobalAveragePool GlobalLpPool GlobalMaxPool
    GroupNormalization InstanceNormalization LpPool LRN QLinearConv SpaceToDepth STFT""",
    "GroupNorm QLinearAveragePool QLinearGlobalAveragePool",
)
def _per_image(step: Step) -> Iterator[Choice]:
    return step.along({0: 0}, 0)


@batches("MaxPool")
def _max_pool(step: Step) -> Iterator[Choice]:
    # Its indices count through the whole batch.
    if not any(step.message.output[1:]):
        yield from step.along({0: 0}, 0)


@batches("GridSample", "GridSample")
def _grid_sample(step: Step) -> Iterator[Choice]:
    return step.along({0: 0, 1: 0}, 0)


@batches("DeformConv", "FusedConv")
def _convolution_with_maps(step: Step) -> Iterator[Choice]:
    return step.along_each([0], (0, 2, 4) if step.ctx.name == "DeformConv" else (0, 3))


@batches("AffineGrid")
def _affine_grid(step: Step) -> Iterator[Choice]:
    def mend(mender: Mender) -> None:
        count, *sizes, _ = step.result_shape()
        mender.set_sizes(1, [mender.batch.scaled(count), 1, *sizes])

    return step.along({0: 0}, 0, mend)


@batches("Resize Upsample")
def _resize(step: Step) -> Iterator[Choice]:
    ctx, shape = step.ctx, step.shape()
    axes = [axis % len(shape) for axis in ctx.integers("axes") or range(len(shape))]
    by_sizes = ctx.has_input(3) and ctx.input(3).shape != (0,)
    scales = ctx.attribute("scales") or elements_of(ctx.input(2 if ctx.has_input(2) else 1)) or ()
    is_plain = ctx.attribute("coordinate_transformation_mode") != "tf_crop_and_resize"
    is_plain &= ctx.attribute("keep_aspect_ratio_policy", "stretch") == "stretch"

    def mend(mender: Mender) -> None:
        sizes = mender.batch.shape(step.result_shape(), mender.results[0])
        mender.set_sizes(3, [sizes[axis] for axis in axes])

    for axis, size in enumerate(shape):
        if axis not in axes:
            yield from step.along({0: axis}, axis)
        elif is_plain and by_sizes and size == step.result_shape()[axis]:
            yield from step.along({0: axis}, axis, mend)
        elif is_plain and not by_sizes and len(scales) == len(axes) and scales[axes.index(axis)] == 1:
            yield from step.along({0: axis}, axis)


@batches("BatchNormalization")
def _batch_normalization(step: Step) -> Iterator[Choice]:
    if not step.ctx.attribute("training_mode") and not any(step.message.output[1:]):
        yield from step.along({0: 0}, 0)


@batches("LayerNormalization RMSNormalization SimplifiedLayerNormalization")
def _layer_normalization(step: Step) -> Iterator[Choice]:
    return step.broadcasting((0, 1, 2), core_axes=len(step.shape()) - step.axis(-1))


@batches("", "SkipLayerNormalization SkipSimplifiedLayerNormalization")
def _skip_layer_normalization(step: Step) -> Iterator[Choice]:
    rank = len(step.shape())
    return step.along({0: 0, 1: len(step.shape(1)) - rank}, 0, broadcast=(1,) if rank == 3 else ())


@batches("", "EmbedLayerNormalization")
def _embed_layer_normalization(step: Step) -> Iterator[Choice]:
    return step.along(dict.fromkeys((0, 1, 7, 8), 0), 0, broadcast=(8,))


@batches("Hardmax LogSoftmax Softmax")
def _softmax(step: Step) -> Iterator[Choice]:
    flattens = opset(step.ctx) < 13
    return step.along_each(range(step.axis(1)) if flattens else step.other_axes(step.axis(-1)))


@batches("LpNormalization TopK")
def _along_an_axis(step: Step) -> Iterator[Choice]:
    return step.along_each(step.other_axes(step.axis(-1)))


@batches("CumProd CumSum")
def _cumulative(step: Step) -> Iterator[Choice]:
    return step.along_each(step.other_axes(*(axis % len(step.shape()) for axis in step.listed("axes", 1) or ())))


@batches("Trilu Det", "Trilu")
def _per_matrix(step: Step) -> Iterator[Choice]:
    return step.along_each(range(len(step.shape()) - 2))


@batches(f"{_REDUCTIONS} ArgMax ArgMin")
def _reduction(step: Step) -> Iterator[Choice]:
    ctx, rank = step.ctx, len(step.shape())
    listed = [ctx.integer("axis", 0)] if ctx.name.startswith("Arg") else step.listed("axes", 1)
    every = () if ctx.attribute("noop_with_empty_axes") else range(rank)
    reduced = {axis % rank for axis in listed or every}
    for position, axis in enumerate(step.other_axes(*reduced)):
        yield from step.along({0: axis}, axis if ctx.integer("keepdims", 1) else position)


@batches("GRU LSTM RNN")
def _recurrent(step: Step) -> Iterator[Choice]:
    if step.ctx.attribute("layout"):
        return step.along_each([0], (0, 4, 5, 6))
    return step.along({0: 1, 4: 0, 5: 1, 6: 1}, (2, 1, 1))


@batches("Attention")
def _attention(step: Step) -> Iterator[Choice]:
    mask = len(step.shape(3)) - 4 if 3 in step.given else 0
    return step.along({0: 0, 1: 0, 2: 0, 3: mask, 4: 0, 5: 0, 6: 0}, 0, broadcast=(3,))


@batches("", "Attention")
def _self_attention(step: Step) -> Iterator[Choice]:
    return step.along({0: 0, 3: 0, 4: 1, 5: 0}, (0, 1), broadcast=(5,))


@batches("", "MultiHeadAttention")
def _multi_head_attention(step: Step) -> Iterator[Choice]:
    return step.along(dict.fromkeys((0, 1, 2, 4, 5, 6, 7), 0), 0, broadcast=(5,))


@batches("RotaryEmbedding")
def _rotary_embedding(step: Step) -> Iterator[Choice]:
    return step.along_each([0], (0, 3) if 3 in step.given else (0, 1, 2))
