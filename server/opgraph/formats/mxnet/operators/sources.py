"""Tensors made from attributes, or from the shape of another."""

from __future__ import annotations

from opgraph.formats.mxnet.operators import define
from opgraph.formats.mxnet.operators.reading import numbers
from opgraph.graph.dimensions import multiply
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import described, normal_axis, with_shape
from opgraph.shapes.creation import arange
from opgraph.shapes.tensors import tensor_of

_DISTRIBUTIONS = ("uniform", "normal", "gamma", "exponential", "poisson", "negative_binomial")


def _dtype(ctx: RuleContext) -> str | None:
    dtype = ctx.attribute("dtype")
    return dtype if isinstance(dtype, str) and dtype != "None" else None


@define("_zeros _ones _full _zeros_without_dtype _npi_zeros _npi_ones _random_randint")
@define(" ".join(f"_random_{name}" for name in (*_DISTRIBUTIONS, "generalized_negative_binomial")))
def filled(ctx: RuleContext) -> TensorType:
    """A size of 0 is left to the readers, as in an RNN's first state."""
    sizes = [size if size > 0 else None for size in numbers(ctx, "shape")]
    return tensor_of(_dtype(ctx), sizes or None)


@define(" ".join(f"_sample_{name}" for name in (*_DISTRIBUTIONS, "generalized_negative_binomial")))
def samples(ctx: RuleContext) -> TensorType:
    with_shape(ctx.input(1), ctx.shape(0), 1, f"to go with {described(0, ctx.input(0))}")
    return tensor_of(_dtype(ctx), (*ctx.shape(0), *numbers(ctx, "shape")))


@define("_arange _npi_arange")
def counting(ctx: RuleContext) -> TensorType:
    start, stop = ctx.attribute("start"), ctx.attribute("stop")
    if stop is None and ctx.attribute("infer_range"):
        return TensorType(_dtype(ctx), (None,))
    start, stop = (0, start) if stop is None else (start, stop)
    (count,) = arange("float32", start, stop, ctx.attribute("step")).shape or (None,)
    return TensorType(_dtype(ctx), (multiply(count, ctx.attribute("repeat")),))


@define("_linspace")
def spaced(ctx: RuleContext) -> TensorType:
    return TensorType(_dtype(ctx), (ctx.attribute("num"),))


@define("_eye")
def eye(ctx: RuleContext) -> TensorType:
    return TensorType(_dtype(ctx), (ctx.attribute("N"), ctx.attribute("M") or ctx.attribute("N")))


@define("_contrib_arange_like")
def numbers_like(ctx: RuleContext) -> TensorType:
    axis = ctx.attribute("axis")
    return TensorType(
        ctx.input(0).dtype, ctx.input(0).shape if axis is None else (ctx.shape(0)[normal_axis(axis, ctx.input(0))],)
    )


@define("shape_array size_array")
def measured(ctx: RuleContext) -> TensorType:
    return TensorType("int64", (ctx.input(0).rank if ctx.name == "shape_array" else 1,))
