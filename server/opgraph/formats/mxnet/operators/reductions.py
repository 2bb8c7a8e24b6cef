"""Operators that reduce axes."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.mxnet.operators import define
from opgraph.formats.mxnet.operators.reading import numbers, require_shape, without_scalars
from opgraph.graph.dimensions import multiply
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import normal_axes, normal_axis, resized
from opgraph.shapes.errors import bad_attribute
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.reductions import reduce
from opgraph.shapes.tensors import like

# Before this version, an axis of -1 meant all of them.
_FIRST_WITH_NEGATIVE_ARGMAX = 905


def _reduced(ctx: RuleContext, axes: Sequence[int] | None) -> TensorType:
    data, keep = like(ctx.input(0)), ctx.attribute("keepdims")
    if axes is not None and data.rank is not None:
        axes = normal_axes(axes, data)
        if ctx.attribute("exclude"):
            axes = [axis for axis in range(data.rank) if axis not in axes]
        ctx.geometry = Geometry(along=tuple(axes)) if keep else None
    return without_scalars(ctx, reduce(data, axes, keep))


@define("sum mean prod max min nansum nanprod norm _square_sum")
def reduction(ctx: RuleContext) -> TensorType:
    return like(_reduced(ctx, numbers(ctx, "axis") or None), ctx.attribute("out_dtype"))


@define("moments")
def moments(ctx: RuleContext) -> Sequence[TensorType]:
    return [_reduced(ctx, numbers(ctx, "axes") or None)] * 2


@define("_np_sum _np_prod _np_max _np_min _np_any _np_all _npi_mean _npi_std _npi_var")
def numpy_reduction(ctx: RuleContext) -> TensorType:
    result = _reduced(ctx, None if ctx.attribute("axis") is None else numbers(ctx, "axis"))
    if ctx.name in ("_np_any", "_np_all"):
        return like(result, "bool")
    return result.replace(dtype=ctx.attribute("dtype") or (result.dtype if "float" in str(result.dtype) else None))


@define("argmax argmin _npi_argmax _npi_argmin")
def position(ctx: RuleContext) -> TensorType:
    axis, version = ctx.attribute("axis"), ctx.version or _FIRST_WITH_NEGATIVE_ARGMAX
    is_whole = axis is None or (axis == -1 and version < _FIRST_WITH_NEGATIVE_ARGMAX)
    return like(_reduced(ctx, None if is_whole else [axis]), "int64" if ctx.name.startswith("_np") else None)


@define("argmax_channel")
def channel_position(ctx: RuleContext) -> TensorType:
    return _reduced(ctx, [1])


@define("pick")
def pick(ctx: RuleContext) -> TensorType:
    axis = ctx.attribute("axis")
    if axis is None:
        raise bad_attribute("axis", "must be a number")
    if ctx.input(1).shape is not None or None not in ctx.shape(0):
        indices = without_scalars(ctx, reduce(like(ctx.input(0)), [axis], keep=ctx.input(1).rank == ctx.input(0).rank))
        if indices.shape is not None:
            require_shape(ctx, 1, indices.shape, f"to pick along axis {axis}")
    return _reduced(ctx, [axis])


@define("topk")
def top(ctx: RuleContext) -> Sequence[TensorType]:
    data, axis, count, wanted = ctx.input(0), ctx.attribute("axis"), ctx.attribute("k"), ctx.attribute("ret_typ")
    if wanted == "mask":
        return [like(data)]
    if axis is None:
        values = TensorType(data.dtype, (count if count > 0 else multiply(*ctx.shape(0)),))
    else:
        axis = normal_axis(axis, data)
        values = resized(data, {axis: count} if count > 0 else {})
    indices = like(values, ctx.attribute("dtype"))
    return [indices] if wanted == "indices" else [values, indices]
