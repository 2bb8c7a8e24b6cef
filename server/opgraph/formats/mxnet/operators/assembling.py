"""Joining tensors, cutting them into parts, repeating and padding them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from opgraph.formats.mxnet.operators.site import Rules, Site
from opgraph.graph.dimensions import Dim, add, multiply, subtract
from opgraph.graph.types import TensorType
from opgraph.shapes.assembling import concat, pad, split, split_evenly, stack, tile
from opgraph.shapes.axes import normal_axis, resized
from opgraph.shapes.declarations import filled
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.reshaping import squeeze
from opgraph.shapes.tensors import like

rule = Rules()


@rule("Concat _rnn_param_concat _npi_concatenate")
def concatenation(site: Site) -> TensorType:
    axis = site.attribute("dim", site.attribute("axis"))
    if axis is None:
        return TensorType(None, (add(*(multiply(*site.shape(at)) for at in range(len(site.inputs)))),))
    result = concat([*map(like, site.inputs)], axis)
    if result.shape is not None:
        axis = normal_axis(axis, result)
        site.app.geometry = Geometry(along=(axis,))
        _imply_parts(site, filled(result, TensorType(None, site.expected())), axis)
    return result if site.name == "_npi_concatenate" else result.replace(dtype=site.common_dtype())


def _imply_parts(site: Site, whole: TensorType, axis: int) -> None:
    """The first layer of a bidirectional RNN has two weights of unknown size, which are alike."""
    sizes = [tensor.shape[axis] if tensor.shape else None for tensor in site.inputs]
    missing, left = sizes.count(None), subtract((whole.shape or ())[axis], add(*filter(None, sizes)))
    if missing == 2 and site.name == "_rnn_param_concat" and isinstance(left, int):
        left //= 2
    elif missing > 1:
        left = None
    share = None if isinstance(left, int) and left < 1 else left
    for at, size in enumerate(sizes):
        site.imply(at, resized(whole, {axis: share if size is None else size}).shape)


@rule("stack _npi_stack")
def stacked(site: Site) -> TensorType:
    return stack([*map(like, site.inputs)], site.attribute("axis"))


@rule("SliceChannel _split_v2")
def parts(site: Site) -> Sequence[TensorType]:
    data = like(site[0])
    count = site.positive("num_outputs") if site.name == "SliceChannel" else site.attribute("sections")
    axis = normal_axis(site.attribute("axis"), data)
    if not site.output_count:
        return ()
    if count and site.name == "SliceChannel":
        results = split_evenly(data, axis, count)
    else:
        results = split(data, axis, _uneven_sizes(site, site.shape(0)[axis], count))
    site.app.geometry = Geometry(along=(axis,))
    if site.attribute("squeeze_axis"):
        site.app.geometry = None
        return [site.without_scalars(squeeze(result, [axis])) for result in results]
    if expected := next(filter(None, map(site.expected, site.app.expected)), None):
        site.imply(0, [None if place == axis else size for place, size in enumerate(expected)])
    return results


def _uneven_sizes(site: Site, size: Dim, count: int) -> list[Dim]:
    if count:
        # The first parts take what does not divide evenly.
        return [size // count + (part < size % count) if isinstance(size, int) else None for part in range(count)]
    starts: tuple[Dim, ...] = site.attribute("indices")
    return [subtract(end, start) if starts[0] == 0 else None for start, end in pairwise((*starts, size))]


@rule("tile")
def tiled(site: Site) -> TensorType:
    shape, repeats = site.shape(0), site.numbers("reps")
    rank = max(len(shape), len(repeats))
    data = site[0].replace(shape=(1,) * (rank - len(shape)) + shape, values=None)
    return tile(data, (1,) * (rank - len(repeats)) + repeats)


@rule("repeat")
def repeated(site: Site) -> TensorType:
    shape, count = site.shape(0), site.attribute("repeats")
    if site.attribute("axis") is None:
        return TensorType(site[0].dtype, (multiply(*shape, count),))
    axis = normal_axis(site.attribute("axis"), site[0])
    return resized(site[0], {axis: multiply(shape[axis], count)})


@rule("Pad")
def padded(site: Site) -> TensorType:
    widths = site.numbers("pad_width")
    rank = site[0].rank or len(widths) // 2
    if len(widths) != 2 * rank:
        raise site.refusal("pad_width", f"must have two numbers for each of the input's {rank} axes, not {len(widths)}")
    site.app.geometry = Geometry(offsets=widths[::2])
    return pad(like(site[0]), dict(enumerate(zip(widths[::2], widths[1::2], strict=True))))
