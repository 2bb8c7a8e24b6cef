"""Operators that make tensors: constants, inputs, fills, ranges, random draws, and the shapes of others."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part
from opgraph.formats.tensorflow.operators import define
from opgraph.formats.tensorflow.operators.reading import SCALAR, element_in, input_named, list_in, shaped, size_in
from opgraph.graph.dimensions import Dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes import creation
from opgraph.shapes.axes import normal_axis, with_shape
from opgraph.shapes.elementwise import broadcast_size
from opgraph.shapes.errors import ShapeError, known
from opgraph.shapes.symbols import with_unnamed_symbols
from opgraph.shapes.tensors import dims_of, ints_of, like

# Up to this GraphDef version, an empty shape on a placeholder meant an unknown one.
_LAST_WITHOUT_SCALAR_PLACEHOLDERS = 21


@define("Const HostConst")
def constant(ctx: RuleContext) -> TensorType:
    tensor: TensorType = ctx.attribute("value")
    if tensor.dtype and ctx.result_dtype and tensor.dtype != ctx.result_dtype:
        message = f"The tensor in 'value' is {tensor.dtype}, but the attribute 'dtype' says {ctx.result_dtype}."
        raise ShapeError(message, codes.TYPE_MISMATCH, Part("attribute", "dtype"))
    return tensor


@define("Placeholder PlaceholderV2 PlaceholderWithDefault")
def placeholder(ctx: RuleContext) -> TensorType:
    shape = ctx.attribute("shape").shape
    if ctx.name == "Placeholder" and shape == () and ctx.version <= _LAST_WITHOUT_SCALAR_PLACEHOLDERS:
        shape = None
    if shape is None:
        return ctx.as_declared()
    if ctx.operands:
        with_shape(ctx.input(0), shape, 0, "to be this placeholder's default")
    tensor = TensorType(ctx.result_dtype, shape)
    return with_unnamed_symbols(tensor, ctx.node.label) if None in shape else tensor


@define("FakeParam ImmutableConst TemporaryVariable VariableV2 InfeedDequeue _ParallelConcatStart ParallelConcat")
def stated(ctx: RuleContext) -> TensorType:
    shape: TensorType = ctx.attribute("shape")
    return shape


@define("Variable")
def old_variable(ctx: RuleContext) -> TensorType:
    """It cannot tell a scalar from an unknown shape."""
    shape: TensorType = ctx.attribute("shape")
    return shape if shape.shape else ctx.as_declared()


@define("IteratorGetNext IteratorGetNextSync OptionalGetValue DatasetToSingleElement ReduceDataset")
def element(ctx: RuleContext) -> Sequence[TensorType]:
    shapes: tuple[TensorType, ...] = ctx.attribute("output_shapes")
    return shapes


@define("Shape ShapeN")
def shape(ctx: RuleContext) -> list[TensorType]:
    return [creation.shape_of(tensor, known(ctx.result_dtype)) for tensor in ctx.operands]


@define("Size")
def size(ctx: RuleContext) -> TensorType:
    return creation.size_of(ctx.input(0), known(ctx.result_dtype))


@define("Rank")
def rank(ctx: RuleContext) -> TensorType:
    return creation.scalar(ctx.input(0).rank, "int32")


@define("Fill")
def fill(ctx: RuleContext) -> TensorType:
    return creation.fill(ctx.result_dtype, list_in(ctx, 0), element_in(ctx, 1))


@define("ZerosLike OnesLike")
def fill_like(ctx: RuleContext) -> TensorType:
    tensor = ctx.input(0)
    if tensor.items:
        return tensor
    value = 1 if ctx.name == "OnesLike" else 0
    return creation.fill(ctx.result_dtype, tensor.shape, value).replace(roles=tensor.roles)


@define("Range")
def arange(ctx: RuleContext) -> TensorType:
    return creation.arange(ctx.result_dtype, *map(partial(element_in, ctx), range(3)))


@define("LinSpace")
def linear_space(ctx: RuleContext) -> TensorType:
    return shaped(size_in(ctx, 2))


@define("""Empty RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal ParameterizedTruncatedNormal
    StatelessRandomUniform StatelessRandomUniformInt StatelessRandomUniformFullInt StatelessRandomNormal
    StatelessTruncatedNormal StatelessRandomUniformV2 StatelessRandomUniformIntV2 StatelessRandomUniformFullIntV2
    StatelessRandomNormalV2 StatelessTruncatedNormalV2 StatelessRandomGammaV2 StatelessRandomGammaV3
    StatelessRandomPoisson StatelessRandomBinomial StatelessParameterizedTruncatedNormal StatefulUniform
    StatefulUniformInt StatefulUniformFullInt StatefulStandardNormalV2 StatefulTruncatedNormal""")
def draw(ctx: RuleContext) -> TensorType:
    return creation.fill(ctx.result_dtype, list_in(ctx, input_named(ctx, "shape")))


@define("RandomGamma RandomPoisson RandomPoissonV2")
def draw_for_each(ctx: RuleContext) -> TensorType:
    return shaped(*known(list_in(ctx, 0)), *ctx.shape(1))


@define("Multinomial StatelessMultinomial")
def multinomial(ctx: RuleContext) -> TensorType:
    return shaped(ctx.with_rank(0, 2)[0], size_in(ctx, 1))


@define("StatelessRandomGetKeyCounter")
def key_and_counter(ctx: RuleContext) -> list[TensorType]:
    return [shaped(1), shaped(2)]


@define("""UniformCandidateSampler LogUniformCandidateSampler LearnedUnigramCandidateSampler AllCandidateSampler
    ThreadUnsafeUnigramCandidateSampler FixedUnigramCandidateSampler""")
def candidates(ctx: RuleContext) -> list[TensorType]:
    sampled = shaped(ctx.attribute("num_sampled"))
    return [sampled, shaped(ctx.with_rank(0, 2)[0], ctx.attribute("num_true")), sampled]


@define("OneHot")
def one_hot(ctx: RuleContext) -> TensorType:
    sizes: list[Dim] = list(ctx.shape(0))
    sizes.insert(normal_axis(ctx.attribute("axis"), ctx.input(0), added=1), size_in(ctx, 1))
    return creation.fill(ctx.result_dtype, sizes)


@define("BroadcastArgs")
def broadcast_arguments(ctx: RuleContext) -> TensorType:
    first, second = known(dims_of(ctx.input(0))), known(dims_of(ctx.input(1)))
    rank = max(len(first), len(second))
    pairs = zip((1,) * (rank - len(first)) + first, (1,) * (rank - len(second)) + second, strict=True)
    return creation.vector([broadcast_size(*pair) for pair in pairs], known(ctx.result_dtype))


@define("BroadcastGradientArgs")
def broadcast_gradient_arguments(ctx: RuleContext) -> list[TensorType]:
    """Gives the axes along which each of two shapes is broadcast to match the other."""
    first, second = ints_of(ctx.input(0)), ints_of(ctx.input(1))
    if first is None or second is None:
        return [shaped(None)] * 2
    rank = max(len(first), len(second))
    padded = [(1,) * (rank - len(shape)) + shape for shape in (first, second)]
    broadcast_axes = [[axis for axis, size in enumerate(shape) if size == 1 and first != second] for shape in padded]
    return [creation.vector(axes, known(ctx.result_dtype)) for axes in broadcast_axes]


@define("ConcatOffset")
def concat_offsets(ctx: RuleContext) -> list[TensorType]:
    return [like(tensor) for tensor in ctx.operands[1:]]


@define("InvertPermutation")
def inverted_permutation(ctx: RuleContext) -> TensorType:
    order = ints_of(ctx.input(0))
    if order is None or sorted(order) != list(range(len(order))):
        return shaped(*ctx.with_rank(0, 1))
    return creation.vector([order.index(axis) for axis in range(len(order))], known(ctx.result_dtype))


@define("""NoOp Assert ControlTrigger SaveV2 Save SaveSlices MergeV2Checkpoints PrintV2 _Retval _Send DisableCopyOnRead
    DestroyResourceOp LoopCond ShardedFilename ShardedFilespec VarIsInitializedOp IsVariableInitialized L2Loss
    ScalarSummary HistogramSummary ImageSummary AudioSummary AudioSummaryV2 MergeSummary TensorSummary TensorSummaryV2
    ReadFile EncodeJpeg Timestamp CountUpTo ResourceCountUpTo LookupTableSize LookupTableSizeV2 HashTableV2
    MutableHashTableV2 MutableDenseHashTableV2 MutableHashTableOfTensorsV2 Iterator IteratorV2 OneShotIterator
    AnonymousIterator IteratorToStringHandle IteratorFromStringHandle IteratorFromStringHandleV2 QueueSize QueueSizeV2
    FIFOQueueV2 PaddingFIFOQueueV2 RandomShuffleQueueV2 PriorityQueueV2 TensorArraySizeV3 TensorArraySizeV2
    TensorArraySize OptionalFromValue OptionalNone OptionalHasValue StatelessRandomGetAlg SerializeTensor StringFormat
    SummaryWriter MutexV2 TFRecordReaderV2 TextLineReaderV2 WholeFileReaderV2 ReaderRead ReaderReadV2""")
@define(" ".join(f"TensorArray{verb}{suffix}" for verb in ("Write", "Scatter", "Split") for suffix in ("", "V2", "V3")))
def scalars(ctx: RuleContext) -> list[TensorType]:
    return [SCALAR] * ctx.output_count


@define("Stack StackV2 HashTable FIFOQueue PaddingFIFOQueue RandomShuffleQueue")
@define("TensorArray TensorArrayV2 TensorArrayGrad TensorArrayGradV2")
def named_resource(ctx: RuleContext) -> TensorType:
    """An old handle is two strings: a container and a name. TensorFlow gives StackV2's that shape too."""
    return shaped(2)
