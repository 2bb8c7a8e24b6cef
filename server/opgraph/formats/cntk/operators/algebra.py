"""Elementwise operators, products, normalisation, losses and sampling."""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.formats.cntk.notation import BATCH_AXIS
from opgraph.formats.cntk.operators import define
from opgraph.formats.cntk.operators.dynamic_axes import (
    DynamicAxes,
    along_the_sequence,
    like_input,
    new_axes,
    over_the_minibatch,
)
from opgraph.formats.cntk.operators.reading import number, sizes, wrong_attribute
from opgraph.graph.dimensions import Dim, add, multiply, show_dim
from opgraph.graph.types import Shape, TensorType, show_shape
from opgraph.operators.context import RuleContext
from opgraph.operators.costs import uncountable
from opgraph.shapes.axes import described, mismatch, require_rank, with_shape
from opgraph.shapes.elementwise import broadcast
from opgraph.shapes.errors import UndecidedError, known
from opgraph.shapes.geometry import POINTWISE, Geometry
from opgraph.shapes.requirements import Equal, require
from opgraph.shapes.tensors import as_dim, element_count, scalar_of

SCALAR = TensorType(None, ())
# As Times's `inferInputRankToMap`.
_SUM_OVER_SEQUENCE = -2


def _report_random(ctx: RuleContext, message: str) -> None:
    """CNTK picks a seed where the script gives none, and stores it."""
    if ctx.attribute("rngSeed") is not None:
        message += " They start from the stored seed each time the model is loaded."
    ctx.report(codes.UNSEEDED_RANDOM, message, group=ctx.name)


def _sampling_randomness(ctx: RuleContext) -> None:
    _report_random(ctx, f"{ctx.name} draws new numbers at every evaluation.")


def _dropout_randomness(ctx: RuleContext) -> None:
    if ctx.attribute("dropoutRate") != 0:
        _report_random(ctx, "Dropout draws new masks at every training step, though not in evaluation.")


def _cudnn_randomness(ctx: RuleContext) -> None:
    message = "OptimizedRNNStack runs on cuDNN, whose recurrent kernels may give results that differ between runs."
    ctx.report(codes.UNSEEDED_RANDOM, message, group=ctx.name)


def _product_cost(ctx: RuleContext, result: TensorType) -> Dim:
    """Each element of the left operand meets each of the right's output channels."""
    shape = known(result.shape)
    return multiply(element_count(ctx.input(0)), *shape[len(shape) - number(ctx, "outputRank") :])


def _product_axes(ctx: RuleContext) -> DynamicAxes:
    if ctx.attribute("inferInputRankToMap") == _SUM_OVER_SEQUENCE:
        return (BATCH_AXIS,)
    raise UndecidedError


@define("""Negate Sigmoid StableSigmoid Tanh ReLU ELU Exp Log Sqrt Floor Abs Reciprocal Sin Cos Tan Sinh Cosh Asin Acos
    Atan Asinh Atanh Pass NoOp StopGradient StraightThrough Cast""")
@define("Plus Minus ElementTimes LogPlus Pow Equal NotEqual Less LessEqual Greater GreaterEqual", inputs="left right")
@define("PastValue FutureValue", inputs="x initial_state", dynamic_axes=along_the_sequence)
@define("Dropout", randomness=_dropout_randomness)
@define("Clip", inputs="x min max")
@define("Select", inputs="flag if_true if_false")
def elementwise(ctx: RuleContext) -> TensorType:
    ctx.geometry = POINTWISE
    return broadcast(ctx.operands)


@define("Times", inputs="left right", dynamic_axes=_product_axes, cost=_product_cost)
def times(ctx: RuleContext) -> TensorType:
    return _product(ctx, ctx.shape(1))


@define("TransposeTimes", inputs="left right", cost=_product_cost)
def transpose_times(ctx: RuleContext) -> TensorType:
    """A vector counts as a row."""
    right = ctx.shape(1)
    if len(right) > 2:
        raise mismatch(f"{described(1, ctx.input(1))} must be a vector or a matrix to be transposed.", 1)
    return _product(ctx, (*right[::-1], 1, 1)[:2])


def _product(ctx: RuleContext, right: Shape) -> TensorType:
    """All but the last `outputRank` axes of the right operand are summed over, with the last axes of the left."""
    kept = number(ctx, "outputRank")
    if not 0 < kept <= len(right):
        raise wrong_attribute(ctx, "outputRank", f"a number from 1 to the rank of {described(1, ctx.input(1))}")
    left, summed = ctx.shape(0), right[:-kept]
    mapped = len(left) - len(summed)
    if mapped < 0 or not require(*map(Equal, left[mapped:], summed)):
        raise mismatch(
            f"Cannot multiply {described(0, ctx.input(0))} by {described(1, ctx.input(1))}: "
            f"the first must end in {show_shape(summed)}.",
            1,
        )
    return TensorType(None, left[:mapped] + right[-kept:])


@define("BatchNormalization", inputs="x scale bias running_mean running_inv_std running_count?")
def batch_normalization(ctx: RuleContext) -> TensorType:
    tensor, scale = ctx.input(0), ctx.input(1)
    if scale.shape is not None:
        for index in (2, 3, 4):
            with_shape(ctx.input(index), scale.shape, index, f"like {described(1, scale)}")
        needed = multiply(*tensor.shape) if tensor.shape else None
        # Spatial statistics may be shared in other ways than by channel, so long as they divide the sample.
        if not ctx.attribute("spatial") and not require(Equal(multiply(*scale.shape), needed)):
            raise mismatch(
                f"{described(1, scale)} must have {show_dim(needed)} elements, as {described(0, tensor)} has.", 1
            )
    ctx.geometry = Geometry(inputs=(0,))
    return tensor


@define("SquaredError CrossEntropyWithSoftmax", inputs="output target", dynamic_axes=over_the_minibatch)
@define("ClassificationError", inputs="output target top_n?", dynamic_axes=over_the_minibatch)
@define("Logistic", inputs="output target weight?", dynamic_axes=over_the_minibatch)
@define("LambdaRank NDCG", inputs="output gain group", dynamic_axes=over_the_minibatch)
@define("EditDistanceError", inputs="left right", dynamic_axes=over_the_minibatch)
@define("LatticeSequenceWithSoftmax", inputs="label prediction log_likelihood lattice", dynamic_axes=over_the_minibatch)
@define("CosDistance", inputs="left right")
def loss(ctx: RuleContext) -> TensorType:
    broadcast([ctx.input(0), ctx.input(1)])
    return SCALAR


@define("CosDistanceWithNegativeSamples", inputs="left right shift num_negative_samples")
def cos_distance_with_negative_samples(ctx: RuleContext) -> TensorType:
    return TensorType(None, (add(as_dim(scalar_of(ctx.input(3))), 1),))


@define("OptimizedRNNStack", inputs="x weights", randomness=_cudnn_randomness, cost=uncountable)
def rnn_stack(ctx: RuleContext) -> TensorType:
    ctx.with_rank(0, 1)
    return TensorType(None, (number(ctx, "hiddenSize") * (2 if ctx.attribute("bidirectional") else 1),))


@define("RandomSample", randomness=_sampling_randomness)
def random_sample(ctx: RuleContext) -> TensorType:
    require_rank(ctx.input(0), 1)
    return TensorType(None, (number(ctx, "numSamples"), ctx.shape(0)[-1]))


@define("RandomDistribution", inputs="like?", randomness=_sampling_randomness)
def random_distribution(ctx: RuleContext) -> TensorType:
    return ctx.input(0) if ctx.inputs else TensorType(None, sizes(ctx, "newShape"))


@define("GatherPacked", inputs="x indices", dynamic_axes=like_input(1))
def gather_packed(ctx: RuleContext) -> TensorType:
    """Without dynamic axes, the source is a table whose rows are picked."""
    return ctx.input(0) if ctx.input(0).dynamic_axes else TensorType()


@define("Softmax LogSoftmax Hardmax LabelsToGraph ConstantOp EyeLikeOp")
@define("ScatterPacked", inputs="x indices layout", dynamic_axes=like_input(2))
@define("ReconcileDynamicAxis", inputs="x dynamic_axes_like", dynamic_axes=like_input(1))
@define("RandomSampleInclusionFrequency", randomness=_sampling_randomness)
def like_first(ctx: RuleContext) -> TensorType:
    return ctx.input(0)


define("PackedIndex", lambda ctx: ctx.input(1), inputs="x indices", dynamic_axes=like_input(1))
define("Assign", lambda ctx: ctx.input(1), inputs="ref x")
define("SumAll", lambda ctx: SCALAR, dynamic_axes=over_the_minibatch)
define("Where", lambda ctx: SCALAR, dynamic_axes=new_axes)
define("ForwardBackward", lambda ctx: SCALAR, inputs="graph features", dynamic_axes=over_the_minibatch)
define("CustomProxyOp", lambda ctx: TensorType(None, sizes(ctx, "outputShape")), inputs="operands*")
define("Combine", inputs="operands*")
