"""Tensor lists and tensor arrays. A list's `items` are what its members have in common, and their number."""

from __future__ import annotations

from opgraph.formats.tensorflow.dtypes import content_of, handle
from opgraph.formats.tensorflow.operators.site import SCALAR, Rules, Site, known, shaped
from opgraph.graph.dimensions import Dim, add
from opgraph.graph.types import Shape, TensorType
from opgraph.shapes.creation import scalar
from opgraph.shapes.declarations import filled
from opgraph.shapes.tensors import as_dim, scalar_of, tensor_of

rule = Rules()


def _list(site: Site, length: Dim, member: Shape | None) -> TensorType:
    dtype = site.option("element_dtype") or content_of(site[0]).dtype
    return TensorType("variant", (), items=(tensor_of(dtype, member), scalar(length)))


def _length(site: Site) -> Dim:
    return as_dim(scalar_of(site[0].items[-1])) if site[0].items else None


def _member(site: Site, stated: Shape | None = None) -> Shape | None:
    """The shape of a member of input 0, with what the node itself states of it."""
    return filled(content_of(site[0]), TensorType(None, stated)).shape


def _stacked(site: Site, outer: Shape, member: Shape | None) -> TensorType:
    """Often only the writes tell the members' shape, and the exporter's declaration is all that is left of that."""
    declared = site.as_declared()
    return declared if member is None else shaped(*outer, *member)


@rule("TensorListReserve")
def reserved(site: Site) -> TensorType:
    return _list(site, site.size(1), site.shape_in(0))


@rule("EmptyTensorList")
def empty(site: Site) -> TensorType:
    return _list(site, 0, site.shape_in(0))


@rule("TensorListFromTensor")
def unstacked(site: Site) -> TensorType:
    """Its members may be replaced by any that fit the stated shape."""
    return _list(site, site[0].shape[0] if site[0].shape else None, site.shape_in(1))


@rule("TensorListScatter TensorListScatterV2")
def scattered(site: Site) -> TensorType:
    return _list(site, None, site.shape_in(2))


@rule("TensorListSplit")
def split(site: Site) -> TensorType:
    return _list(site, site.ranked(2, 1)[0], site.shape_in(1))


@rule("TensorListSetItem")
def with_item(site: Site) -> TensorType:
    return _list(site, None if site.attribute("resize_if_index_out_of_bounds") else _length(site), _member(site))


@rule("TensorListScatterIntoExistingList")
def with_items(site: Site) -> TensorType:
    return _list(site, None, _member(site))


@rule("TensorListResize")
def resized(site: Site) -> TensorType:
    return _list(site, site.size(1), _member(site))


@rule("TensorListPushBack")
def pushed(site: Site) -> TensorType:
    return _list(site, add(_length(site), 1), _member(site))


@rule("TensorListPopBack")
def popped(site: Site) -> list[TensorType]:
    return [_list(site, None, _member(site)), _stacked(site, (), _member(site, site.shape_in(1)))]


@rule("TensorListGetItem")
def item(site: Site) -> TensorType:
    return _stacked(site, (), _member(site, site.shape_in(2)))


@rule("TensorListGather")
def gathered(site: Site) -> TensorType:
    return _stacked(site, site.ranked(1, 1), _member(site, site.shape_in(2)))


@rule("TensorListStack")
def stacked(site: Site) -> TensorType:
    count = site.attribute("num_elements")
    return _stacked(site, (_length(site) if count < 0 else count,), _member(site, site.shape_in(1)))


@rule("TensorListConcat TensorListConcatV2")
def concatenated(site: Site) -> list[TensorType]:
    member = _member(site, site.shape_in(1) if site.name.endswith("V2") else site.attribute("element_shape").shape)
    return [_stacked(site, (None,), member and member[1:]), shaped(_length(site))]


@rule("TensorListLength")
def length(site: Site) -> TensorType:
    return scalar(_length(site), "int32")


@rule("TensorListElementShape")
def member_shape(site: Site) -> TensorType:
    """An unknown size reads as -1, so only the rank is certain."""
    return shaped(len(known(_member(site))))


@rule("TensorArrayV3")
def array(site: Site) -> list[TensorType]:
    content = TensorType(site.attribute("dtype") or None, site.attribute("element_shape").shape)
    return [handle(content).replace(shape=(2,)), SCALAR]


@rule("TensorArrayGradV3")
def gradient_array(site: Site) -> list[TensorType]:
    return [site[0].replace(shape=(2,)), SCALAR]


@rule("TensorArray TensorArrayV2 TensorArrayGrad TensorArrayGradV2")
def old_array(site: Site) -> TensorType:
    return shaped(2)


@rule(" ".join(f"TensorArray{verb}{version}" for verb in ("Write", "Scatter", "Split") for version in ("", "V2", "V3")))
def written(site: Site) -> TensorType:
    return SCALAR


@rule("TensorArrayReadV3")
def array_item(site: Site) -> TensorType:
    return _stacked(site, (), _member(site))


@rule("TensorArrayGatherV2 TensorArrayGatherV3")
def array_items(site: Site) -> TensorType:
    return _stacked(site, site.ranked(1, 1), _member(site, site.attribute("element_shape").shape))
