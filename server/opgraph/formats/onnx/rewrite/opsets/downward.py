"""The steps that take a node to the previous version of its operator, from the newest opset back.

Where a step raises CannotRewriteError, the node is written with other operators, if that can be done.
"""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import numpy_helper

from opgraph.formats.onnx.dtypes import BY_NUMBER
from opgraph.formats.onnx.rewrite.opsets.either_way import EITHER_WAY, mask_covers_keys
from opgraph.formats.onnx.rewrite.opsets.steps import REDUCTIONS, Steps
from opgraph.formats.onnx.rewrite.replacing.site import END, CannotRewriteError, Site
from opgraph.graph.dimensions import floor_divide, multiply
from opgraph.text.names import quoted

DOWN = Steps(EITHER_WAY)
OLDEST_OPSET = 9
"""There are no steps down from it."""
_EMPTY_RESHAPE = (
    "Reshape has no allowzero before opset 14. Where its sizes are computed, the result differs if a tensor is empty."
)


def _refuse_values(site: Site, name: str, *values: object) -> None:
    if (value := site.attribute(name)) in values:
        raise CannotRewriteError(f"in opset {site.opset} its {quoted(name)} cannot be {quoted(str(value))}")


def _from_front(site: Site, axis: int, added: int = 0) -> int:
    """Counts an axis of the first input from the front. The result has `added` more axes than that input."""
    return axis if axis >= 0 else axis + site.rank(0) + added


def _number(site: Site, index: int) -> float:
    """Gives a constant input as the float32 of an attribute."""
    value = float(site.array(index).item())
    with np.errstate(over="ignore"):
        if float(np.float32(value)) != value and not np.isnan(value):
            raise CannotRewriteError(f"an attribute cannot hold {quoted(site.input(index))} exactly")
    return value


@DOWN.at(29, "Gemm")
def _matrices_only(site: Site) -> None:
    if site.rank(0) != 2:
        raise CannotRewriteError("before opset 29 it takes only matrices")


@DOWN.at(29, "HammingWindow")
def _hamming_coefficients(site: Site) -> None:
    if not np.allclose([site.pop("alpha", 0.54), site.pop("beta", 0.46)], [25 / 46, 21 / 46], rtol=1e-7, atol=0):
        raise CannotRewriteError("before opset 29 it has other coefficients")


@DOWN.at(29, "MeanVarianceNormalization")
def _variance(site: Site) -> None:
    raise CannotRewriteError("before opset 29 its variance can be rounded to less than 0")


@DOWN.at(29, "ScatterElements ScatterND")
def _scatter_mean(site: Site) -> None:
    _refuse_values(site, "reduction", "mean")


@DOWN.at(28, "Mod")
def _floored_remainder(site: Site) -> None:
    if not site.attribute("fmod") and "float" in site.dtype(0):
        raise CannotRewriteError("before opset 28 it takes floats only with fmod = 1")


@DOWN.at(27, "Range")
def _stash_of_halves(site: Site) -> None:
    """It has an effect only on types that the older Range lacks."""
    site.drop("stash_type")


@DOWN.at(24, "Attention")
def _short_mask(site: Site) -> None:
    if site.input(3) and not mask_covers_keys(site):
        raise CannotRewriteError("before opset 24 its mask is not padded")


@DOWN.at(24, "Cast CastLike")
@DOWN.at(19, "Cast CastLike QuantizeLinear")
def _float8_options(site: Site) -> None:
    """Each has an effect only on types that came with it."""
    site.drop("saturate" if site.opset < 19 else "round_mode")


@DOWN.at(23, "DequantizeLinear QuantizeLinear")
def _type_of_scale(site: Site) -> None:
    name = "precision" if site.operator == "QuantizeLinear" else "output_dtype"
    if (element := BY_NUMBER.get(site.attribute(name))) and element.dtype == site.type(1).dtype:
        site.drop(name)


@DOWN.at(21, "QuantizeLinear")
def _type_of_zero_point(site: Site) -> None:
    element = BY_NUMBER.get(site.pop("output_dtype"))
    if element and not site.input(2):
        zero = site.constant(0, "zero_point", element.dtype)
        site.set_input(2, site.add("Expand", zero, site.add("Shape", site.input(1))) if site.rank(1) else zero)


@DOWN.at(21, "GroupNormalization")
def _scales_of_groups(site: Site) -> None:
    raise CannotRewriteError("before opset 21 it has no scale for each channel")


@DOWN.at(20, "DFT")
def _fourier_axis(site: Site) -> None:
    (axis,) = site.integers(2) or [-2]
    site.set("axis", _from_front(site, axis))
    site.set_input(2, "")


@DOWN.at(20, "GridSample")
def _sampling_mode(site: Site) -> None:
    if site.rank(0) != 4:
        raise CannotRewriteError("before opset 20 it takes only images of 2 spatial axes")
    if (mode := site.attribute("mode")) in ("linear", "cubic"):
        site.set("mode", f"bi{mode}")


@DOWN.at(19, "Pad")
def _wrapping(site: Site) -> None:
    _refuse_values(site, "mode", "wrap")


@DOWN.at(19, "Resize")
def _symmetric_pixels(site: Site) -> None:
    _refuse_values(site, "coordinate_transformation_mode", "half_pixel_symmetric")


@DOWN.at(18, REDUCTIONS)
@DOWN.at(13, "ReduceSum")
def _reduced_axes(site: Site) -> None:
    axes, is_idle = site.integers(1), site.pop("noop_with_empty_axes")
    site.set_input(1, "")
    if axes:
        site.set("axes", axes)
    elif is_idle:
        # Some reductions still square each element, say. So it reduces along a new axis of size 1.
        site.set_input(0, site.along("Unsqueeze", site.input(0), [0]))
        site.set("axes", [0])
        site.set("keepdims", 0)


def _spread(site: Site, index: int, axes: list[int], whole: str) -> str:
    """Puts the elements of an input that are given for some `axes` into a list that has one for each axis."""
    return site.add("ScatterElements", whole, site.constant(axes, "axes"), site.input(index))


def _spread_constant(site: Site, index: int, positions: list[int], whole: NDArray[Any]) -> None:
    known = site.known_array(index)
    if known is None:
        site.set_input(index, _spread(site, index, positions, site.constant(whole, "all_axes", whole.dtype.name)))
    else:
        whole[positions] = known
        site.set_input(index, site.constant(whole, "all_axes", whole.dtype.name))


@DOWN.at(18, "Pad")
def _padded_axes(site: Site) -> None:
    if site.input(3):
        axes, rank = [_from_front(site, axis) for axis in site.integers(3)], site.rank(0)
        _spread_constant(site, 1, [*axes, *(rank + axis for axis in axes)], np.zeros(2 * rank, np.int64))
        site.set_input(3, "")


@DOWN.at(18, "Resize")
def _resized_axes(site: Site) -> None:
    has_sizes = site.input(3) and site.type(3).shape != (0,)
    if not has_sizes:
        site.drop("keep_aspect_ratio_policy")
    if site.attribute("mode", "nearest") == "nearest":
        site.drop("antialias")
    axes = [_from_front(site, axis) for axis in site.pop("axes", ())]
    if not axes:
        return
    rank = site.rank(0)
    if site.attribute("coordinate_transformation_mode") == "tf_crop_and_resize":
        whole = np.repeat([0, 1], rank).astype(site.dtype(1))
        _spread_constant(site, 1, [*axes, *(rank + axis for axis in axes)], whole)
    if has_sizes:
        site.set_input(3, _spread(site, 3, axes, site.add("Shape", site.input(0))))
    else:
        _spread_constant(site, 2, axes, np.ones(rank, np.float32))


@DOWN.at(18, "ScatterElements ScatterND")
def _scatter_extremes(site: Site) -> None:
    _refuse_values(site, "reduction", "max", "min")


@DOWN.at(18, "OptionalHasElement")
def _required_input(site: Site) -> None:
    if not site.input(0):
        raise CannotRewriteError("before opset 18 it needs an input")


@DOWN.at(18, "Split")
def _uneven_parts(site: Site) -> None:
    """With `num_outputs` the last part may be smaller. Without it and without sizes, the parts must be equal."""
    count, axis = site.pop("num_outputs"), site.attribute("axis", 0)
    if site.input(1) or not count or count == 1:
        return
    shape = site.type(0).shape
    size = shape[axis] if shape else None
    if isinstance(size, int):
        part = size // count + 1
        last = size - part * (count - 1)
        # With less than nothing for the last part, the node fails either way. It may be in a branch that never runs.
        if size % count and last >= 0:
            site.set_input(1, site.constant([part] * (count - 1) + [last], "split"))
    elif size is None or multiply(floor_divide(size, count), count) != size:
        total, others = site.sizes(site.input(0), axis, axis + 1 or END), site.constant([count - 1], "others")
        most = site.add("Div", site.add("Add", total, others), site.constant([count], "count"))
        rest = site.add("Sub", total, site.add("Mul", most, others))
        site.set_input(1, site.add("Concat", *[most] * (count - 1), rest, axis=0))


@DOWN.at(16, "RoiAlign")
def _region_coordinates(site: Site) -> None:
    if site.pop("coordinate_transformation_mode") != "output_half_pixel":
        raise CannotRewriteError("before opset 16 it has no half_pixel coordinates")


@DOWN.at(15, "Shape")
def _part_of_shape(site: Site) -> None:
    start, end = site.pop("start", 0), site.pop("end", END)
    if (start, end) != (0, END):
        site.give(site.slice(site.add_node(), start, end))


@DOWN.at(14, "Reshape")
def _zero_sizes(site: Site) -> None:
    """A size of 0 now copies the input's size. It can occur only if the tensor is empty."""
    if not site.pop("allowzero"):
        return
    sizes, old = site.type(1).values or [None], site.type(0).shape or ()
    for axis, size in enumerate(sizes):
        is_kept = size is not None and axis < len(old) and old[axis] == size
        if not is_kept and (size == 0 or (0 in old and not isinstance(size, int))):
            raise CannotRewriteError("before opset 14 it cannot give an axis the size 0")
        if not isinstance(size, int) and not is_kept and _EMPTY_RESHAPE not in site.writer.draft.notes:
            site.writer.draft.notes.append(_EMPTY_RESHAPE)


@DOWN.at(13, "Squeeze Unsqueeze")
def _axes(site: Site) -> None:
    if axes := site.integers(1):
        site.set("axes", axes)
    elif site.input(1):
        raise CannotRewriteError("runtimes differ on what its empty list of axes means")
    site.set_input(1, "")


@DOWN.at(13, "Split")
def _split_sizes(site: Site) -> None:
    if not site.input(1) or site.known_array(1) is not None:
        if sizes := site.integers(1):
            site.set("split", sizes)
        site.set_input(1, "")
        return
    axes, start, parts = site.constant([site.attribute("axis", 0)], "axes"), site.constant([0], "start"), []
    for index in range(len(site.original.output)):
        end = site.add("Add", start, site.add("Gather", site.input(1), site.constant([index], "part")))
        parts.append(site.add("Slice", site.input(0), start, end, axes))
        start = end
    site.give(*parts)


@DOWN.at(13, "Softmax LogSoftmax Hardmax")
def _last_axis(site: Site) -> None:
    """The older version works on all the axes from `axis` on as if they were one, so the axis must be the last."""
    axis = site.attribute("axis", -1)
    if axis == -1 or axis == site.rank(0) - 1:
        site.set("axis", axis)
        return
    order = list(range(site.rank(0)))
    order[axis], order[-1] = order[-1], order[axis]
    site.set_input(0, site.transpose(site.input(0), order))
    site.set("axis", -1)
    site.give(site.transpose(site.add_node(), order))


@DOWN.at(13, "Resize")
def _resize_inputs(site: Site) -> None:
    for index in (1, 2):
        if not site.input(index):
            site.set_input(index, site.constant([], "unused", "float32"))


@DOWN.at(13, "QuantizeLinear DequantizeLinear")
def _one_scale(site: Site) -> None:
    if site.type(1).shape not in ((), (1,)):
        raise CannotRewriteError("before opset 13 it has only one scale for the whole tensor")
    site.drop("axis")


@DOWN.at(12, "Constant")
def _constant_tensor(site: Site) -> None:
    for kind, dtype in (("int", np.int64), ("float", np.float32), ("string", object)):
        for name in (f"value_{kind}", f"value_{kind}s"):
            if (value := site.pop(name)) is not None:
                site.set("value", numpy_helper.from_array(np.array(value, dtype)))


@DOWN.at(12, "Dropout")
def _dropout_ratio(site: Site) -> None:
    if site.input(2) and site.array(2).any():
        raise CannotRewriteError("it is in training mode, which opset 11 cannot say")
    # Outside training, the ratio has no effect.
    if (ratio := site.known_array(1)) is not None:
        site.set("ratio", float(ratio.item()))
    del site.node.input[1:]
    site.drop("seed")


@DOWN.at(11, "ArgMax ArgMin Compress Concat Flatten Gather Hardmax LogSoftmax Softmax Split TopK")
@DOWN.at(11, f"{REDUCTIONS} ReduceSum Squeeze Unsqueeze OneHot")
def _negative_axes(site: Site) -> None:
    axis, axes = site.attribute("axis", 0), site.attribute("axes", [])
    if axis < 0 and (site.operator, axis) not in (("OneHot", -1), ("TopK", -1)):
        site.set("axis", _from_front(site, axis, added=1 if site.operator == "OneHot" else 0))
    if axes:
        added = len(axes) if site.operator == "Unsqueeze" else 0
        site.set("axes", [_from_front(site, each, added) for each in axes])


@DOWN.at(11, "Gather")
def _negative_indices(site: Site) -> None:
    """Indices that are computed at run time are left as they are, as exporters of that opset leave them."""
    shape = site.type(0).shape
    has_negative = any(isinstance(each, int) and each < 0 for each in site.type(1).values or ())
    size = shape[site.attribute("axis", 0)] if shape else None
    if has_negative and isinstance(size, int) and (indices := site.known_array(1)) is not None:
        site.set_input(1, site.constant(indices % size, "indices", site.dtype(1)))


@DOWN.at(11, "Loop")
def _carried_values(site: Site) -> None:
    if not site.input(2):
        raise CannotRewriteError("before opset 11 it must carry a value")


@DOWN.at(11, "Scan")
def _scanned_axes(site: Site) -> None:
    if min([0, *site.attribute("scan_input_axes", []), *site.attribute("scan_output_axes", [])]) < 0:
        raise CannotRewriteError("before opset 11 its axes cannot be negative")


@DOWN.at(11, "Slice")
def _sliced_axes(site: Site) -> None:
    if min(axes := site.integers(3), default=0) < 0:
        site.set_input(3, site.constant([_from_front(site, axis) for axis in axes], "axes", site.dtype(3)))


@DOWN.at(11, "Clip")
def _clip_bounds(site: Site) -> None:
    for index, name, unbounded in ((1, "min", -np.inf), (2, "max", np.inf)):
        if site.input(index):
            site.set(name, _number(site, index))
        elif site.type(0).dtype == "float64":
            site.set(name, unbounded)
    # Bounds that cross give the upper one, and runtimes refuse them as attributes.
    if site.attribute("min", -np.inf) > site.attribute("max", np.inf):
        site.set("min", site.attribute("max"))
    del site.node.input[1:]


@DOWN.at(11, "Pad")
def _pad_amounts(site: Site) -> None:
    site.set("pads", site.integers(1))
    if site.input(2):
        site.set("value", _number(site, 2))
    del site.node.input[1:]


@DOWN.at(11, "ScatterElements")
def _scatter(site: Site) -> None:
    site.node.op_type = "Scatter"
    site.set("axis", _from_front(site, site.attribute("axis", 0)))


@DOWN.at(11, "Gemm")
def _required_bias(site: Site) -> None:
    if not site.input(2):
        site.set_input(2, site.constant([0], "zero", site.dtype(0)))


@DOWN.at(11, "Resize")
def _resize_coordinates(site: Site) -> None:
    mode, rounding = site.attribute("mode", "nearest"), site.pop("nearest_mode", "round_prefer_floor")
    if site.pop("coordinate_transformation_mode") != "asymmetric" or mode == "cubic":
        raise CannotRewriteError("before opset 11 it has only asymmetric coordinates, and is not cubic")
    scales = _exact_scales(site) if site.input(3) else site.array(2).tolist()
    if mode == "nearest" and any(rounding != ("floor" if each > 1 else "ceil") for each in scales if each != 1):
        raise CannotRewriteError("before opset 11 it rounds coordinates in another way")
    site.drop("cubic_coeff_a", "exclude_outside", "extrapolation_value")
    site.node.input[1:] = [site.constant(scales, "scales", "float32") if site.input(3) else site.input(2)]


def _exact_scales(site: Site) -> list[int]:
    old, new = site.type(0).shape or [None], site.output_type(0).shape or [None]
    scales = []
    for before, after in zip(old, new, strict=False):
        if before is not None and before == after:
            scales.append(1)
        elif isinstance(before, int) and isinstance(after, int) and before and after % before == 0:
            scales.append(after // before)
        else:
            raise CannotRewriteError("before opset 11 it takes no sizes, and these are no whole multiples")
    return scales


@DOWN.at(10, "Slice")
def _slice_bounds(site: Site) -> None:
    if set(site.integers(4)) - {1}:
        raise CannotRewriteError("before opset 10 it has no steps")
    for index, name in enumerate(("starts", "ends", "axes"), 1):
        if values := site.integers(index):
            site.set(name, values)
    del site.node.input[1:]


@DOWN.at(10, "TopK")
def _top_count(site: Site) -> None:
    site.set("k", prod(site.integers(1)))
    del site.node.input[1:]


@DOWN.at(10, "Resize")
def _upsample(site: Site) -> None:
    if (site.array(1) < 1).any():
        raise CannotRewriteError("before opset 10 nothing shrinks an image")
    site.node.op_type = "Upsample"
