"""Operators that make tensors: constants, inputs, fills, ranges, random draws, and the shapes of others."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part
from opgraph.formats.tensorflow.operators.site import SCALAR, Rules, Site, known, shaped
from opgraph.graph.dimensions import Dim
from opgraph.graph.types import TensorType
from opgraph.shapes import creation
from opgraph.shapes.axes import normal_axis, with_shape
from opgraph.shapes.elementwise import broadcast_size
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.symbols import with_unnamed_symbols
from opgraph.shapes.tensors import dims_of, ints_of, like

rule = Rules()
# Up to this GraphDef version, an empty shape on a placeholder meant an unknown one.
_LAST_WITHOUT_SCALAR_PLACEHOLDERS = 21


@rule("Const HostConst")
def constant(site: Site) -> TensorType:
    tensor: TensorType = site.attribute("value")
    if tensor.dtype and site.dtype and tensor.dtype != site.dtype:
        message = f"The tensor in 'value' is {tensor.dtype}, but the attribute 'dtype' says {site.dtype}."
        raise ShapeError(message, codes.TYPE_MISMATCH, Part("attribute", "dtype"))
    return tensor


@rule("Placeholder PlaceholderV2 PlaceholderWithDefault")
def placeholder(site: Site) -> TensorType:
    shape = site.attribute("shape").shape
    if site.name == "Placeholder" and shape == () and site.producer <= _LAST_WITHOUT_SCALAR_PLACEHOLDERS:
        shape = None
    if shape is None:
        return site.as_declared()
    if site.inputs:
        with_shape(site[0], shape, 0, "to be this placeholder's default")
    tensor = TensorType(site.dtype, shape)
    return with_unnamed_symbols(tensor, site.app.node.label) if None in shape else tensor


@rule("FakeParam ImmutableConst TemporaryVariable VariableV2 InfeedDequeue _ParallelConcatStart ParallelConcat")
def stated(site: Site) -> TensorType:
    shape: TensorType = site.attribute("shape")
    return shape


@rule("Variable")
def old_variable(site: Site) -> TensorType:
    """It cannot tell a scalar from an unknown shape."""
    shape: TensorType = site.attribute("shape")
    return shape if shape.shape else site.as_declared()


@rule("IteratorGetNext IteratorGetNextSync OptionalGetValue DatasetToSingleElement ReduceDataset")
def element(site: Site) -> Sequence[TensorType]:
    shapes: tuple[TensorType, ...] = site.attribute("output_shapes")
    return shapes


@rule("Shape ShapeN")
def shape(site: Site) -> list[TensorType]:
    return [creation.shape_of(tensor, known(site.dtype)) for tensor in site.inputs]


@rule("Size")
def size(site: Site) -> TensorType:
    return creation.size_of(site[0], known(site.dtype))


@rule("Rank")
def rank(site: Site) -> TensorType:
    return creation.scalar(site[0].rank, "int32")


@rule("Fill")
def fill(site: Site) -> TensorType:
    return creation.fill(site.dtype, site.listed(0), site.element(1))


@rule("ZerosLike OnesLike")
def fill_like(site: Site) -> TensorType:
    if site[0].items:
        return site[0]
    return creation.fill(site.dtype, site[0].shape, int(site.name == "OnesLike")).replace(roles=site[0].roles)


@rule("Range")
def arange(site: Site) -> TensorType:
    return creation.arange(site.dtype, *map(site.element, range(3)))


@rule("LinSpace")
def linear_space(site: Site) -> TensorType:
    return shaped(site.size(2))


@rule("""Empty RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal ParameterizedTruncatedNormal
    StatelessRandomUniform StatelessRandomUniformInt StatelessRandomUniformFullInt StatelessRandomNormal
    StatelessTruncatedNormal StatelessRandomUniformV2 StatelessRandomUniformIntV2 StatelessRandomUniformFullIntV2
    StatelessRandomNormalV2 StatelessTruncatedNormalV2 StatelessRandomGammaV2 StatelessRandomGammaV3
    StatelessRandomPoisson StatelessRandomBinomial StatelessParameterizedTruncatedNormal StatefulUniform
    StatefulUniformInt StatefulUniformFullInt StatefulStandardNormalV2 StatefulTruncatedNormal""")
def draw(site: Site) -> TensorType:
    return creation.fill(site.dtype, site.listed(site.place("shape")))


@rule("RandomGamma RandomPoisson RandomPoissonV2")
def draw_for_each(site: Site) -> TensorType:
    return shaped(*known(site.listed(0)), *known(site[1].shape))


@rule("Multinomial StatelessMultinomial")
def multinomial(site: Site) -> TensorType:
    return shaped(site.ranked(0, 2)[0], site.size(1))


@rule("StatelessRandomGetKeyCounter")
def key_and_counter(site: Site) -> list[TensorType]:
    return [shaped(1), shaped(2)]


@rule("""UniformCandidateSampler LogUniformCandidateSampler LearnedUnigramCandidateSampler AllCandidateSampler
    ThreadUnsafeUnigramCandidateSampler FixedUnigramCandidateSampler""")
def candidates(site: Site) -> list[TensorType]:
    sampled = shaped(site.attribute("num_sampled"))
    return [sampled, shaped(site.ranked(0, 2)[0], site.attribute("num_true")), sampled]


@rule("OneHot")
def one_hot(site: Site) -> TensorType:
    sizes: list[Dim] = list(known(site[0].shape))
    sizes.insert(normal_axis(site.attribute("axis"), site[0], added=1), site.size(1))
    return creation.fill(site.dtype, sizes)


@rule("BroadcastArgs")
def broadcast_arguments(site: Site) -> TensorType:
    first, second = known(dims_of(site[0])), known(dims_of(site[1]))
    rank = max(len(first), len(second))
    pairs = zip((1,) * (rank - len(first)) + first, (1,) * (rank - len(second)) + second, strict=True)
    return creation.vector([broadcast_size(*pair) for pair in pairs], known(site.dtype))


@rule("BroadcastGradientArgs")
def broadcast_gradient_arguments(site: Site) -> list[TensorType]:
    """The axes along which each of two shapes is stretched to meet the other."""
    first, second = ints_of(site[0]), ints_of(site[1])
    if first is None or second is None:
        return [shaped(None)] * 2
    rank = max(len(first), len(second))
    padded = [(1,) * (rank - len(shape)) + shape for shape in (first, second)]
    stretched = [[axis for axis, size in enumerate(shape) if size == 1 and first != second] for shape in padded]
    return [creation.vector(axes, known(site.dtype)) for axes in stretched]


@rule("ConcatOffset")
def concat_offsets(site: Site) -> list[TensorType]:
    return [like(tensor) for tensor in site.inputs[1:]]


@rule("InvertPermutation")
def inverted_permutation(site: Site) -> TensorType:
    order = ints_of(site[0])
    if order is None or sorted(order) != list(range(len(order))):
        return shaped(*site.ranked(0, 1))
    return creation.vector([order.index(axis) for axis in range(len(order))], known(site.dtype))


@rule("""NoOp Assert ControlTrigger SaveV2 Save SaveSlices MergeV2Checkpoints PrintV2 _Retval _Send DisableCopyOnRead
    DestroyResourceOp LoopCond ShardedFilename ShardedFilespec VarIsInitializedOp IsVariableInitialized L2Loss
    ScalarSummary HistogramSummary ImageSummary AudioSummary AudioSummaryV2 MergeSummary TensorSummary TensorSummaryV2
    ReadFile EncodeJpeg Timestamp CountUpTo
    ResourceCountUpTo LookupTableSize LookupTableSizeV2 HashTableV2
    MutableHashTableV2 MutableDenseHashTableV2 MutableHashTableOfTensorsV2 Iterator IteratorV2 OneShotIterator
    AnonymousIterator IteratorToStringHandle IteratorFromStringHandle IteratorFromStringHandleV2 QueueSize QueueSizeV2
    FIFOQueueV2 PaddingFIFOQueueV2 RandomShuffleQueueV2 PriorityQueueV2 TensorArraySizeV3 TensorArraySizeV2
    TensorArraySize OptionalFromValue OptionalNone OptionalHasValue StatelessRandomGetAlg SerializeTensor StringFormat
    SummaryWriter MutexV2 TFRecordReaderV2 TextLineReaderV2 WholeFileReaderV2 ReaderRead ReaderReadV2""")
def scalars(site: Site) -> list[TensorType]:
    return [SCALAR] * site.output_count


@rule("Stack StackV2 HashTable FIFOQueue PaddingFIFOQueue RandomShuffleQueue")
def named_resource(site: Site) -> TensorType:
    """An old handle is two strings: a container and a name. TensorFlow gives StackV2's that shape too."""
    return shaped(2)
