"""Operators that reduce axes."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.mxnet.operators.site import Rules, Site
from opgraph.graph.dimensions import multiply
from opgraph.graph.types import TensorType
from opgraph.shapes.axes import normal_axes, normal_axis, resized
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.reductions import reduce
from opgraph.shapes.tensors import like

rule = Rules()

# Before this version, an axis of -1 meant all of them.
_FIRST_WITH_NEGATIVE_ARGMAX = 905


def _reduced(site: Site, axes: Sequence[int] | None) -> TensorType:
    data, keep = like(site[0]), site.attribute("keepdims")
    if axes is not None and data.rank is not None:
        axes = normal_axes(axes, data)
        if site.attribute("exclude"):
            axes = [axis for axis in range(data.rank) if axis not in axes]
        site.app.geometry = Geometry(along=tuple(axes)) if keep else None
    return site.without_scalars(reduce(data, axes, keep))


@rule("sum mean prod max min nansum nanprod norm _square_sum")
def reduction(site: Site) -> TensorType:
    return like(_reduced(site, site.numbers("axis") or None), site.attribute("out_dtype"))


@rule("moments")
def moments(site: Site) -> Sequence[TensorType]:
    return [_reduced(site, site.numbers("axes") or None)] * 2


@rule("_np_sum _np_prod _np_max _np_min _np_any _np_all _npi_mean _npi_std _npi_var")
def numpy_reduction(site: Site) -> TensorType:
    result = _reduced(site, None if site.attribute("axis") is None else site.numbers("axis"))
    if site.name in ("_np_any", "_np_all"):
        return like(result, "bool")
    return result.replace(dtype=site.attribute("dtype") or (result.dtype if "float" in str(result.dtype) else None))


@rule("argmax argmin _npi_argmax _npi_argmin")
def position(site: Site) -> TensorType:
    axis, version = site.attribute("axis"), site.model.version or _FIRST_WITH_NEGATIVE_ARGMAX
    is_whole = axis is None or (axis == -1 and version < _FIRST_WITH_NEGATIVE_ARGMAX)
    return like(_reduced(site, None if is_whole else [axis]), "int64" if site.name.startswith("_np") else None)


@rule("argmax_channel")
def channel_position(site: Site) -> TensorType:
    return _reduced(site, [1])


@rule("pick")
def pick(site: Site) -> TensorType:
    axis = site.attribute("axis")
    if axis is None:
        raise site.refusal("axis", "must be a number")
    if site[1].shape is not None or None not in site.shape(0):
        indices = site.without_scalars(reduce(like(site[0]), [axis], keep=site[1].rank == site[0].rank))
        if indices.shape is not None:
            site.require(1, indices.shape, f"to pick along axis {axis}")
    return _reduced(site, [axis])


@rule("topk")
def top(site: Site) -> Sequence[TensorType]:
    data, axis, count, wanted = site[0], site.attribute("axis"), site.attribute("k"), site.attribute("ret_typ")
    if wanted == "mask":
        return [like(data)]
    if axis is None:
        values = TensorType(data.dtype, (count if count > 0 else multiply(*site.shape(0)),))
    else:
        axis = normal_axis(axis, data)
        values = resized(data, {axis: count} if count > 0 else {})
    indices = like(values, site.attribute("dtype"))
    return [indices] if wanted == "indices" else [values, indices]
