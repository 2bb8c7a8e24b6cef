"""Tensors made from attributes, or from the shape of another."""

from __future__ import annotations

from opgraph.formats.mxnet.operators.site import Rules, Site
from opgraph.graph.dimensions import multiply
from opgraph.graph.types import TensorType
from opgraph.shapes.axes import normal_axis
from opgraph.shapes.creation import arange
from opgraph.shapes.tensors import tensor_of

rule = Rules()

_DISTRIBUTIONS = ("uniform", "normal", "gamma", "exponential", "poisson", "negative_binomial")


def _dtype(site: Site) -> str | None:
    dtype = site.attribute("dtype")
    return dtype if isinstance(dtype, str) and dtype != "None" else None


@rule("_zeros _ones _full _zeros_without_dtype _npi_zeros _npi_ones _random_randint")
@rule(" ".join(f"_random_{name}" for name in (*_DISTRIBUTIONS, "generalized_negative_binomial")))
def filled(site: Site) -> TensorType:
    """A size of 0 is left to the readers, as in an RNN's first state."""
    sizes = [size if size > 0 else None for size in site.numbers("shape")]
    return tensor_of(_dtype(site), sizes or None)


@rule(" ".join(f"_sample_{name}" for name in (*_DISTRIBUTIONS, "generalized_negative_binomial")))
def samples(site: Site) -> TensorType:
    return tensor_of(_dtype(site), (*site.shape(0), *site.numbers("shape")))


@rule("_arange _npi_arange")
def numbers(site: Site) -> TensorType:
    start, stop = site.attribute("start"), site.attribute("stop")
    if stop is None and site.attribute("infer_range"):
        return TensorType(_dtype(site), (None,))
    start, stop = (0, start) if stop is None else (start, stop)
    (count,) = arange("float32", start, stop, site.attribute("step")).shape or (None,)
    return TensorType(_dtype(site), (multiply(count, site.attribute("repeat")),))


@rule("_linspace")
def spaced(site: Site) -> TensorType:
    return TensorType(_dtype(site), (site.attribute("num"),))


@rule("_eye")
def eye(site: Site) -> TensorType:
    return TensorType(_dtype(site), (site.attribute("N"), site.attribute("M") or site.attribute("N")))


@rule("_contrib_arange_like")
def numbers_like(site: Site) -> TensorType:
    axis = site.attribute("axis")
    return TensorType(site[0].dtype, site[0].shape if axis is None else (site.shape(0)[normal_axis(axis, site[0])],))


@rule("shape_array size_array")
def measured(site: Site) -> TensorType:
    return TensorType("int64", (site[0].rank if site.name == "shape_array" else 1,))
