"""Tensor lists and tensor arrays. A list's `items` are what its members have in common, and their number."""

from __future__ import annotations

from opgraph.formats.tensorflow.dtypes import content_of, handle
from opgraph.formats.tensorflow.operators import define
from opgraph.formats.tensorflow.operators.reading import SCALAR, shape_in, shaped, size_in
from opgraph.graph.dimensions import Dim, add
from opgraph.graph.types import Shape, TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.creation import scalar
from opgraph.shapes.declarations import filled
from opgraph.shapes.errors import known
from opgraph.shapes.tensors import as_dim, scalar_of, tensor_of


def _list(ctx: RuleContext, length: Dim, member: Shape | None) -> TensorType:
    dtype = ctx.attribute("element_dtype") or content_of(ctx.input(0)).dtype
    return TensorType("variant", (), items=(tensor_of(dtype, member), scalar(length)))


def _length(ctx: RuleContext) -> Dim:
    items = ctx.input(0).items
    return as_dim(scalar_of(items[-1])) if items else None


def _member(ctx: RuleContext, stated: Shape | None = None) -> Shape | None:
    """Gives the shape of a member of input 0, completed by the shape that the node itself states."""
    return filled(content_of(ctx.input(0)), TensorType(None, stated)).shape


def _stacked(ctx: RuleContext, outer: Shape, member: Shape | None) -> TensorType:
    """Stacks members. Often only the writes determine their shape, so the declared type is used as well."""
    declared = ctx.as_declared()
    return declared if member is None else shaped(*outer, *member)


@define("TensorListReserve")
def reserved(ctx: RuleContext) -> TensorType:
    return _list(ctx, size_in(ctx, 1), shape_in(ctx, 0))


@define("EmptyTensorList")
def empty(ctx: RuleContext) -> TensorType:
    return _list(ctx, 0, shape_in(ctx, 0))


@define("TensorListFromTensor")
def unstacked(ctx: RuleContext) -> TensorType:
    """Its members may be replaced by any that fit the stated shape."""
    return _list(ctx, ctx.shape(0)[0] if ctx.input(0).shape else None, shape_in(ctx, 1))


@define("TensorListScatter TensorListScatterV2")
def scattered(ctx: RuleContext) -> TensorType:
    return _list(ctx, None, shape_in(ctx, 2))


@define("TensorListSplit")
def split(ctx: RuleContext) -> TensorType:
    return _list(ctx, ctx.with_rank(2, 1)[0], shape_in(ctx, 1))


@define("TensorListSetItem")
def with_item(ctx: RuleContext) -> TensorType:
    return _list(ctx, None if ctx.attribute("resize_if_index_out_of_bounds") else _length(ctx), _member(ctx))


@define("TensorListScatterIntoExistingList")
def with_items(ctx: RuleContext) -> TensorType:
    return _list(ctx, None, _member(ctx))


@define("TensorListResize")
def resized(ctx: RuleContext) -> TensorType:
    return _list(ctx, size_in(ctx, 1), _member(ctx))


@define("TensorListPushBack")
def pushed(ctx: RuleContext) -> TensorType:
    return _list(ctx, add(_length(ctx), 1), _member(ctx))


@define("TensorListPopBack")
def popped(ctx: RuleContext) -> list[TensorType]:
    return [_list(ctx, None, _member(ctx)), _stacked(ctx, (), _member(ctx, shape_in(ctx, 1)))]


@define("TensorListGetItem")
def item(ctx: RuleContext) -> TensorType:
    return _stacked(ctx, (), _member(ctx, shape_in(ctx, 2)))


@define("TensorListGather")
def gathered(ctx: RuleContext) -> TensorType:
    return _stacked(ctx, ctx.with_rank(1, 1), _member(ctx, shape_in(ctx, 2)))


@define("TensorListStack")
def stacked(ctx: RuleContext) -> TensorType:
    count = ctx.attribute("num_elements")
    return _stacked(ctx, (_length(ctx) if count < 0 else count,), _member(ctx, shape_in(ctx, 1)))


@define("TensorListConcat TensorListConcatV2")
def concatenated(ctx: RuleContext) -> list[TensorType]:
    member = _member(ctx, shape_in(ctx, 1) if ctx.name.endswith("V2") else ctx.attribute("element_shape").shape)
    return [_stacked(ctx, (None,), member[1:] if member else member), shaped(_length(ctx))]


@define("TensorListLength")
def length(ctx: RuleContext) -> TensorType:
    return scalar(_length(ctx), "int32")


@define("TensorListElementShape")
def member_shape(ctx: RuleContext) -> TensorType:
    """An unknown size reads as -1, so only the rank is certain."""
    return shaped(len(known(_member(ctx))))


@define("TensorArrayV3")
def array(ctx: RuleContext) -> list[TensorType]:
    content = TensorType(ctx.attribute("dtype") or None, ctx.attribute("element_shape").shape)
    return [handle(content).replace(shape=(2,)), SCALAR]


@define("TensorArrayGradV3")
def gradient_array(ctx: RuleContext) -> list[TensorType]:
    return [ctx.input(0).replace(shape=(2,)), SCALAR]


@define("TensorArrayReadV3")
def array_item(ctx: RuleContext) -> TensorType:
    return _stacked(ctx, (), _member(ctx))


@define("TensorArrayGatherV2 TensorArrayGatherV3")
def array_items(ctx: RuleContext) -> TensorType:
    return _stacked(ctx, ctx.with_rank(1, 1), _member(ctx, ctx.attribute("element_shape").shape))
