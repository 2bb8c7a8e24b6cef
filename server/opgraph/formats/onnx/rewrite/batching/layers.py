"""Batching rules for operators that compute: elementwise ones, windows, norms, recurrences and attention."""

from __future__ import annotations

from collections.abc import Iterator

from opgraph.formats.onnx.operators.reading import opset
from opgraph.formats.onnx.rewrite.batching.mending import Mender
from opgraph.formats.onnx.rewrite.batching.steps import Choice, Rules, Step, without_broadcast
from opgraph.formats.onnx.rewrite.sizes import CannotMendError
from opgraph.shapes.tensors import elements_of

_REDUCTIONS = """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
    ReduceSumSquare"""

RULES = Rules()


@RULES.of(
    """Abs Acos Acosh Asin Asinh Atan Atanh Bernoulli BitwiseNot Cast CastLike Ceil Celu Clip Cos Cosh Dropout Elu Erf
    Exp Expm1 Floor Gelu HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log Log1p Mish Neg Not RandomNormalLike
    RandomUniformLike Reciprocal Relu Round Selu SequenceAt Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish
    Tan Tanh ThresholdedRelu""",
    "Gelu QuickGelu QLinearSigmoid QLinearLeakyRelu",
)
def _unary(step: Step) -> Iterator[Choice]:
    return step.along_each(step.other_axes())


@RULES.of(
    """Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min
    Mod Mul Or Pow Sub Sum Where Xor"""
)
def _broadcasting(step: Step) -> Iterator[Choice]:
    # Before opset 7, an attribute says how the operands line up.
    if "axis" in step.ctx.operation.by_name:
        raise CannotMendError("it broadcasts as before opset 7. Convert it with --opset 13 first")
    broadcasts_since = 8 if step.ctx.name in ("Max", "Mean", "Min", "Sum") else 7
    if opset(step.ctx) < broadcasts_since:
        return without_broadcast(step.broadcasting(step.given), *step.given)
    return step.broadcasting(step.given)


@RULES.of("PRelu")
def _parametric_relu(step: Step) -> Iterator[Choice]:
    return without_broadcast(step.broadcasting((0, 1)), 0)


@RULES.of(microsoft="QLinearAdd QLinearMul")
def _quantized_broadcasting(step: Step) -> Iterator[Choice]:
    return step.broadcasting((0, 3))


@RULES.of(microsoft="QLinearWhere")
def _quantized_where(step: Step) -> Iterator[Choice]:
    return step.broadcasting((0, 1, 4))


@RULES.of("QuantizeLinear DequantizeLinear", "QuantizeLinear DequantizeLinear")
def _quantization(step: Step) -> Iterator[Choice]:
    scale = step.shape(1)
    step.require_shared((1, 2), "scale and zero point")
    if len(scale) > 1:
        raise CannotMendError("the batch is not followed through a tensor that is quantised in blocks")
    return step.along_each(step.other_axes() if scale in ((), (1,)) else step.other_axes(step.axis(1)))


@RULES.of(microsoft="MatMulNBits MatMulBnb4 BiasGelu BiasSplitGelu FastGelu GemmFastGelu")
def _per_row(step: Step) -> Iterator[Choice]:
    return step.along_each(range(len(step.shape()) - 1))


@RULES.of(
    """AveragePool Col2Im Conv ConvInteger ConvTranspose DepthToSpace GlobalAveragePool GlobalLpPool GlobalMaxPool
    GroupNormalization InstanceNormalization LpPool LRN QLinearConv SpaceToDepth STFT""",
    "GroupNorm NhwcConv NhwcMaxPool QLinearAveragePool QLinearConv QLinearGlobalAveragePool",
    "AveragePool GlobalAveragePool GlobalMaxPool MaxPool ReorderInput ReorderOutput Upsample",
)
def _per_image(step: Step) -> Iterator[Choice]:
    step.require_shared(step.given[1:], "set of weights")
    return step.along({0: 0}, 0)


@RULES.of("MaxPool")
def _max_pool(step: Step) -> Iterator[Choice]:
    if step.uses_later_results:
        raise CannotMendError("its indices count through the whole batch")
    return step.along({0: 0}, 0)


@RULES.of("GridSample", "GridSample")
def _grid_sample(step: Step) -> Iterator[Choice]:
    return step.along({0: 0, 1: 0}, 0)


@RULES.of("DeformConv", "FusedConv", "Conv")
def _convolution_with_maps(step: Step) -> Iterator[Choice]:
    return step.along_each([0], (0, 2, 4) if step.ctx.name == "DeformConv" else (0, 3))


@RULES.of("AffineGrid")
def _affine_grid(step: Step) -> Iterator[Choice]:
    def mend(mender: Mender) -> None:
        count, *sizes, _ = step.result_shape()
        mender.set_sizes(1, [mender.batch.scaled(count), 1, *sizes])

    return step.along({0: 0}, 0, mend)


@RULES.of("Resize Upsample")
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


@RULES.of("BatchNormalization")
def _batch_normalization(step: Step) -> Iterator[Choice]:
    if not step.ctx.attribute("training_mode") and not any(step.message.output[1:]):
        yield from step.along({0: 0}, 0)


@RULES.of("LayerNormalization RMSNormalization SimplifiedLayerNormalization")
def _layer_normalization(step: Step) -> Iterator[Choice]:
    return without_broadcast(step.broadcasting((0, 1, 2), core_axes=len(step.shape()) - step.axis(-1)), 0)


@RULES.of(microsoft="SkipLayerNormalization SkipSimplifiedLayerNormalization")
def _skip_layer_normalization(step: Step) -> Iterator[Choice]:
    rank = len(step.shape())
    yield from step.along({0: 0, 1: len(step.shape(1)) - rank}, 0, broadcast=(1,) if rank == 3 else ())
    if rank == 3 and step.shape(1) == step.shape():
        yield from step.along_each([1], (0, 1))


@RULES.of(microsoft="EmbedLayerNormalization")
def _embed_layer_normalization(step: Step) -> Iterator[Choice]:
    return step.along(dict.fromkeys((0, 1, 7, 8), 0), 0, broadcast=(8,))


@RULES.of("Hardmax LogSoftmax Softmax")
def _softmax(step: Step) -> Iterator[Choice]:
    flattens = opset(step.ctx) < 13
    return step.along_each(range(step.axis(1)) if flattens else step.other_axes(step.axis(-1)))


@RULES.of(microsoft="QLinearSoftmax")
def _quantized_softmax(step: Step) -> Iterator[Choice]:
    axis = step.axis(-1)
    return step.along_each(range(axis) if step.ctx.integer("opset", 13) < 13 else step.other_axes(axis))


@RULES.of("DFT")
def _fourier_transform(step: Step) -> Iterator[Choice]:
    rank = len(step.shape())
    default = 1 if opset(step.ctx) < 20 else -2
    given = step.listed("axes", 2) or [step.ctx.integer("axis", default)]
    # The last axis has the real and the imaginary part.
    return step.along_each(step.other_axes(given[0] % rank, rank - 1))


@RULES.of("LpNormalization TopK")
def _along_an_axis(step: Step) -> Iterator[Choice]:
    return step.along_each(step.other_axes(step.axis(-1)))


@RULES.of("CumProd CumSum")
def _cumulative(step: Step) -> Iterator[Choice]:
    return step.along_each(step.other_axes(*(axis % len(step.shape()) for axis in step.listed("axes", 1) or ())))


@RULES.of("Trilu Det", "Trilu")
def _per_matrix(step: Step) -> Iterator[Choice]:
    return step.along_each(range(len(step.shape()) - 2))


@RULES.of(f"{_REDUCTIONS} ArgMax ArgMin")
def _reduction(step: Step) -> Iterator[Choice]:
    ctx, rank = step.ctx, len(step.shape())
    listed = [ctx.integer("axis", 0)] if ctx.name.startswith("Arg") else step.listed("axes", 1)
    every = () if ctx.attribute("noop_with_empty_axes") else range(rank)
    reduced = {axis % rank for axis in listed or every}
    for position, axis in enumerate(step.other_axes(*reduced)):
        yield from step.along({0: axis}, axis if ctx.integer("keepdims", 1) else position)


@RULES.of("GRU LSTM RNN")
def _recurrent(step: Step) -> Iterator[Choice]:
    if step.ctx.attribute("layout"):
        return step.along_each([0], (0, 4, 5, 6))
    return step.along({0: 1, 4: 0, 5: 1, 6: 1}, (2, 1, 1))


@RULES.of("ReverseSequence")
def _reverse_sequence(step: Step) -> Iterator[Choice]:
    axis = step.ctx.integer("batch_axis", 1)
    return step.along({0: axis, 1: 0}, axis)


@RULES.of("Attention")
def _attention(step: Step) -> Iterator[Choice]:
    mask = len(step.shape(3)) - 4 if 3 in step.given else 0
    return step.along({0: 0, 1: 0, 2: 0, 3: mask, 4: 0, 5: 0, 6: 0}, 0, broadcast=(3,))


@RULES.of(microsoft="Attention")
def _self_attention(step: Step) -> Iterator[Choice]:
    return step.along({0: 0, 3: 0, 4: 1, 5: 0}, (0, 1), broadcast=(5,))


@RULES.of(microsoft="MultiHeadAttention")
def _multi_head_attention(step: Step) -> Iterator[Choice]:
    return step.along(dict.fromkeys((0, 1, 2, 4, 5, 6, 7), 0), 0, broadcast=(5,))


@RULES.of("RotaryEmbedding")
def _rotary_embedding(step: Step) -> Iterator[Choice]:
    return step.along_each([0], (0, 3) if 3 in step.given else (0, 1, 2))
