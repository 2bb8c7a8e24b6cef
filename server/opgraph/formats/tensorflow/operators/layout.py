"""Operators that rearrange, join, cut, repeat and pad tensors."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.tensorflow.operators.site import Rules, Site, known, shaped
from opgraph.graph.dimensions import Dim, add, less, subtract
from opgraph.graph.types import TensorType
from opgraph.operators.fixed_axes import report_fixed_count
from opgraph.shapes import assembling, reshaping
from opgraph.shapes.axes import described, mismatch, normal_axes, normal_axis, unknown_shape, with_shape
from opgraph.shapes.elementwise import broadcast_elements, require_broadcastable_to
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.indexing import END, Cut, slice_axes
from opgraph.shapes.tensors import dims_of, ints_of, like, scalar_of, tensor_of

rule = Rules()


def _of_rank(rank: int | None) -> TensorType:
    return TensorType(None, unknown_shape(rank))


@rule("Reshape")
def reshape(site: Site) -> TensorType:
    target = site.listed(1)
    result = reshaping.reshape(site[0], target)
    if site[0].shape is not None and target is not None and -1 not in target:
        report_fixed_count(site.app, site[0].shape, target, 0, 1)
    if result.shape == site[0].shape and None not in (result.shape or (None,)):
        site.app.geometry = Geometry(inputs=(0,))
    return result


@rule("ExpandDims")
def expand_dims(site: Site) -> TensorType:
    axis = site.number(1)
    return _of_rank(known(site[0].rank) + 1) if axis is None else reshaping.unsqueeze(site[0], [axis])


@rule("Squeeze")
def squeeze(site: Site) -> TensorType:
    return reshaping.squeeze(site[0], site.attribute("squeeze_dims") or None)


@rule("Transpose ConjugateTranspose")
def transpose(site: Site) -> TensorType:
    order = ints_of(site[1])
    if order is None:
        return _of_rank(site[0].rank if site[0].rank is not None else len(known(dims_of(site[1]))))
    if site[0].rank in (0, 1):
        return site[0]
    result = reshaping.transpose(site[0], order)
    site.app.geometry = Geometry(inputs=(0,), permutation=tuple(axis % len(order) for axis in order))
    return result


@rule("ReverseV2")
def reverse(site: Site) -> TensorType:
    axes = ints_of(site[1])
    if axes is None or site[0].rank is None:
        return like(site[0])
    normal = tuple(normal_axes(axes, site[0]))
    site.app.geometry = Geometry(inputs=(0,), along=normal)
    return slice_axes(site[0], dict.fromkeys(normal, Cut(END, -END, -1))) if site[0].values else like(site[0])


@rule("Concat ConcatV2")
def concat(site: Site) -> TensorType:
    count = len(site.inputs) - 1
    at, axis = (range(1, count + 1), site.number(0)) if site.name == "Concat" else (range(count), site.number(count))
    tensors = [site[index] for index in at]
    if axis is None:
        return _of_rank(next((tensor.rank for tensor in tensors if tensor.rank), None))
    result = assembling.concat(tensors, axis, at)
    if result.rank:
        site.app.geometry = Geometry(inputs=tuple(at), along=(axis % result.rank,))
    elif axis in (0, -1, 3):
        # With no rank known, these are the batch or the channels of an image in either layout.
        site.app.geometry = Geometry(inputs=tuple(at), along=(axis % 4,))
    return result


@rule("Pack")
def pack(site: Site) -> TensorType:
    return assembling.stack(site.inputs, site.attribute("axis"))


@rule("Unpack")
def unpack(site: Site) -> list[TensorType]:
    axis, count = normal_axis(site.attribute("axis"), site[0]), site.output_count
    return [reshaping.squeeze(part, [axis]) for part in assembling.split(site[0], axis, [1] * count)]


def _split_along(site: Site, data: int, axis: int | None) -> int | None:
    if axis is not None:
        axis = normal_axis(axis, site[data], data)
        site.app.geometry = Geometry(inputs=(data,), along=(axis,))
    return axis


@rule("Split")
def split(site: Site) -> list[TensorType]:
    axis = _split_along(site, 1, site.number(0))
    if axis is None:
        return [_of_rank(site[1].rank)] * site.output_count
    return assembling.split_evenly(site[1], axis, site.output_count, 1)


@rule("SplitV")
def split_by_sizes(site: Site) -> list[TensorType]:
    axis, count = _split_along(site, 0, site.number(2)), site.output_count
    if axis is None:
        return [_of_rank(site[0].rank)] * count
    with_shape(site[1], (count,), 1, "to give a size for each part")
    sizes = list(site.sizes(1, count))
    if sizes.count(-1) == 1:
        sizes[sizes.index(-1)] = subtract(known(site[0].shape)[axis], add(*sizes, 1))
    return assembling.split(site[0], axis, sizes)


@rule("Tile")
def tile(site: Site) -> TensorType:
    return assembling.tile(site[0], site.listed(1))


@rule("BroadcastTo")
def broadcast_to(site: Site) -> TensorType:
    shape = site.listed(1)
    require_broadcastable_to(site[0], 0, shape, "the shape")
    return tensor_of(site.dtype, shape, broadcast_elements(site[0], shape))


def pairs_in(site: Site, index: int, count: int) -> Sequence[tuple[Dim, Dim]]:
    """An input that has two amounts, before and after, for each of so many axes."""
    with_shape(
        site[index], (count, 2), index, f"to give two amounts for each of {count} axes of {described(0, site[0])}"
    )
    amounts = site.sizes(index, 2 * count)
    if any(less(amount, 0) for amount in amounts):
        raise mismatch(f"The amounts in {described(index, site[index])} cannot be negative.", index)
    return list(zip(amounts[::2], amounts[1::2], strict=True))


@rule("Pad PadV2 MirrorPad")
def pad(site: Site) -> TensorType:
    tensor = site[0]
    if tensor.rank is None:
        tensor = TensorType(tensor.dtype, known(unknown_shape(site.ranked(1, 2)[0])))
    margins = pairs_in(site, 1, known(tensor.rank))
    offsets = tuple(before if isinstance(before, int) else None for before, _ in margins)
    site.app.geometry = Geometry(inputs=(0,), offsets=offsets)
    filler = {"Pad": 0, "PadV2": scalar_of(site[-1])}.get(site.name)
    return assembling.pad(tensor, dict(enumerate(margins)), filler)


@rule("MirrorPadGrad")
def unpad(site: Site) -> TensorType:
    margins = pairs_in(site, 1, known(site[0].rank))
    return shaped(*(subtract(size, add(*margin)) for size, margin in zip(known(site[0].shape), margins, strict=True)))
