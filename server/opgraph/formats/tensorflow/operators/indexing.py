"""Slices, gathers and scatters."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import repeat

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part
from opgraph.formats.tensorflow.operators import define
from opgraph.formats.tensorflow.operators.reading import number_in, shaped, sizes_in
from opgraph.graph.dimensions import Dim, add, at_least, less, multiply, show_dim, subtract
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.operators.costs import weighted_cost
from opgraph.shapes import creation
from opgraph.shapes.axes import described, mismatch, normal_axis, roles_of, unknown_shape, with_shape
from opgraph.shapes.errors import ShapeError, known
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.indexing import END, Cut, gather, gather_nd, require_indices, slice_axes
from opgraph.shapes.progressions import extremes
from opgraph.shapes.requirements import AtLeast, require
from opgraph.shapes.tensors import dims_of, element_count, ints_of, tensor_of


def _cropping(tensor: TensorType, cuts: Mapping[int, Cut]) -> Geometry:
    starts = [cuts.get(axis, Cut()).start for axis in range(tensor.rank or 0)]
    return Geometry(
        inputs=(0,),
        offsets=tuple(-start if isinstance(start, int) and start >= 0 else None for start in starts),
        along=tuple(axis for axis, cut in cuts.items() if cut.step != 1),
    )


@define("Slice")
def slice_(ctx: RuleContext) -> TensorType:
    tensor = ctx.input(0)
    if tensor.shape is None:
        tensor = TensorType(tensor.dtype, (None,) * len(known(dims_of(ctx.input(1)) or dims_of(ctx.input(2)))))
    full = known(tensor.shape)
    for index in (1, 2):
        with_shape(
            ctx.input(index), (len(full),), index, f"to have one element for each axis of {described(0, tensor)}"
        )
    shape: list[Dim] = []
    starts = sizes_in(ctx, 1, len(full))
    for axis, (size, start, count) in enumerate(zip(full, starts, sizes_in(ctx, 2, len(full)), strict=True)):
        if not require(AtLeast(start, 0), AtLeast(count, -1), AtLeast(size, add(start, 0 if count == -1 else count))):
            taken = "the rest" if count == -1 else f"{show_dim(count)} elements"
            raise mismatch(f"Axis {axis} of {described(0, tensor)} does not have {taken} from {show_dim(start)} on.", 0)
        shape.append(subtract(size, start) if count == -1 else count)
    cuts = {axis: Cut(start, add(start, count)) for axis, (start, count) in enumerate(zip(starts, shape, strict=True))}
    ctx.geometry = _cropping(tensor, cuts)
    return tensor_of(tensor.dtype, shape, tensor.values and slice_axes(tensor, cuts).values, tensor.roles)


@define("StridedSlice")
def strided_slice(ctx: RuleContext) -> TensorType:
    """Each position of `begin`, `end` and `strides` is a range, an index, a new axis or an ellipsis, as masks say."""
    tensor, full = ctx.input(0), ctx.shape(0)
    count = len(known(next((sizes for i in (1, 2, 3) if (sizes := dims_of(ctx.input(i))) is not None), None)))
    for index in (1, 2, 3):
        with_shape(ctx.input(index), (count,), index, "like the slice's other bounds")
    open_start, open_stop, ellipsis, new, shrunk = (
        {position for position in range(count) if ctx.attribute(f"{name}_mask") >> position & 1}
        for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    )
    if len(ellipsis) > 1:
        raise ShapeError("A slice can have only one ellipsis.", codes.BAD_ATTRIBUTE, Part("attribute", "ellipsis_mask"))
    ellipsis_rank = len(full) - (count - len(ellipsis | new))
    if ellipsis_rank < 0:
        raise mismatch(f"{described(0, tensor)} has too few axes for a slice of {len(full) - ellipsis_rank}.", 0)

    cuts: dict[int, Cut] = {}
    sources: list[int | None] = []
    axis = 0
    for position, (start, stop, step) in enumerate(zip(*(sizes_in(ctx, i, count) for i in (1, 2, 3)), strict=True)):
        if position in ellipsis:
            sources += range(axis, axis + ellipsis_rank)
            axis += ellipsis_rank
            continue
        if position in new:
            sources.append(None)
            continue
        if position in shrunk:
            cuts[axis] = _index(tensor, axis, start)
        else:
            cuts[axis] = _range(start, stop, step, position in open_start, position in open_stop)
            sources.append(axis)
        axis += 1
    sources += range(axis, len(full))
    cut = slice_axes(tensor, cuts)
    shape, roles = known(cut.shape), roles_of(cut)
    if not new and not shrunk:
        ctx.geometry = _cropping(tensor, cuts)
    return tensor_of(
        tensor.dtype,
        [1 if source is None else shape[source] for source in sources],
        cut.values,
        tuple(None if source is None else roles[source] for source in sources),
    )


def _range(start: Dim, stop: Dim, step: Dim, open_start: bool, open_stop: bool) -> Cut:
    """Gives a range's slice. Where an open bound lies depends on the sign of the step."""
    whole = Cut(None, None)
    if at_least(step, 0):
        whole = Cut(0, END)
    elif less(step, 0):
        whole = Cut(END, -END)
    return Cut(whole.start if open_start else start, whole.stop if open_stop else stop, step)


def _index(tensor: TensorType, axis: int, index: Dim) -> Cut:
    size = known(tensor.shape)[axis]
    if not require(AtLeast(size, add(index, 1)), AtLeast(add(index, size), 0)):
        raise mismatch(f"Index {show_dim(index)} is out of range for axis {axis} of {described(0, tensor)}.", 1)
    return Cut(index, END if index == -1 else add(index, 1))


def gathered(ctx: RuleContext, table: TensorType, axis: int | None, batch_axes: int) -> TensorType:
    indices = ctx.input(1)
    if batch_axes < 0:
        batch_axes += known(indices.rank)
    if axis is None:
        return TensorType(None, unknown_shape(known(table.rank) + known(indices.rank) - 1 - batch_axes))
    if not table.values:
        # A GPU gives zeros for an index that is out of range, so that is no certain fault.
        if all(isinstance(size, int) for size in table.shape or [None]):
            with ctx.tolerated():
                chosen = [index for index in extremes(indices) if isinstance(index, int)]
                require_indices(table, normal_axis(axis or batch_axes, table), chosen, indices.shape)
        indices = indices.replace(values=None)
    return gather(table, indices, axis or batch_axes, batch_axes)


@define("Gather GatherV2")
def gather_rule(ctx: RuleContext) -> TensorType:
    return gathered(
        ctx, ctx.input(0), number_in(ctx, 2) if ctx.name == "GatherV2" else 0, ctx.attribute("batch_dims", 0)
    )


@define("GatherNd")
def gather_nd_rule(ctx: RuleContext) -> TensorType:
    return gather_nd(ctx.input(0), ctx.input(1))


_SHAPE_INPUTS = {
    "ScatterNd": 2, "SparseToDense": 1, "StridedSliceGrad": 0, "AvgPoolGrad": 0, "AvgPool3DGrad": 0,
    "Conv2DBackpropFilter": 1, "Conv3DBackpropFilterV2": 1, "DepthwiseConv2dNativeBackpropFilter": 1,
    "DepthwiseConv2dNativeBackpropInput": 0, "XlaDynamicSlice": 2, "CropAndResizeGradImage": 3,
}  # fmt: skip


def _filter_gradient_cost(ctx: RuleContext, result: TensorType) -> Dim:
    """It takes as many multiply-adds as the convolution, whose result has the shape of input 2."""
    return multiply(element_count(ctx.input(2)), *known(result.shape)[: 2 if "Depthwise" in ctx.name else -1])


@define(" ".join(name for name in _SHAPE_INPUTS if "Conv" not in name))
@define("Conv2DBackpropFilter Conv3DBackpropFilterV2", cost=_filter_gradient_cost)
@define("DepthwiseConv2dNativeBackpropFilter", cost=_filter_gradient_cost)
@define("DepthwiseConv2dNativeBackpropInput", cost=weighted_cost(1, slice(2), image=2))
def of_given_shape(ctx: RuleContext) -> TensorType:
    return creation.fill(ctx.result_dtype, dims_of(ctx.input(_SHAPE_INPUTS[ctx.name])))


@define("DynamicPartition")
def partition(ctx: RuleContext) -> list[TensorType]:
    return [shaped(None, *ctx.shape(0)[known(ctx.input(1).rank) :])] * ctx.output_count


@define("DynamicStitch ParallelDynamicStitch")
def stitch(ctx: RuleContext) -> TensorType:
    count = len(ctx.inputs) // 2
    pairs = list(zip(ctx.operands[:count], ctx.operands[count:], strict=True))
    rests = (
        data.shape[indices.rank :] for indices, data in pairs if data.shape is not None and indices.rank is not None
    )
    rest = known(next(rests, None))
    lists = [ints_of(indices) for indices, _ in pairs]
    if None in lists:
        return shaped(None, *rest)
    size = max((place + 1 for indices in lists for place in indices or ()), default=0)
    found = {
        place: element
        for indices, (_, data) in zip(lists, pairs, strict=True)
        for place, element in zip(indices or (), data.values or repeat(None), strict=False)
    }
    return tensor_of(ctx.result_dtype, (size, *rest), None if rest else map(found.get, range(size)))
