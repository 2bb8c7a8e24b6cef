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
from opgraph.formats.onnx.rewrite.replacing.rewriter import END, CannotRewriteError, NodeRewriter
from opgraph.graph.dimensions import Expr, floor_divide, multiply, symbols_of
from opgraph.text.names import quoted

DOWN = Steps(EITHER_WAY)
OLDEST_OPSET = 9
"""There are no steps down from it."""
_EMPTY_RESHAPE = (
    "Reshape has no allowzero before opset 14. Where its sizes are computed, the result differs if a tensor is empty."
)


def _refuse_values(rewriter: NodeRewriter, name: str, *values: object) -> None:
    if (value := rewriter.attribute(name)) in values:
        raise CannotRewriteError(f"in opset {rewriter.opset} its {quoted(name)} cannot be {quoted(str(value))}")


def _from_front(rewriter: NodeRewriter, axis: int, added: int = 0) -> int:
    """Counts an axis of the first input from the front. The result has `added` more axes than that input."""
    return axis if axis >= 0 else axis + rewriter.rank(0) + added


def _number(rewriter: NodeRewriter, index: int) -> float:
    """Gives a constant input as the float32 of an attribute."""
    value = float(rewriter.array(index).item())
    with np.errstate(over="ignore"):
        if float(np.float32(value)) != value and not np.isnan(value):
            raise CannotRewriteError(f"an attribute cannot hold {quoted(rewriter.input(index))} exactly")
    return value


@DOWN.at(29, "Gemm")
def _matrices_only(rewriter: NodeRewriter) -> None:
    if rewriter.rank(0) != 2:
        raise CannotRewriteError("before opset 29 it takes only matrices")


@DOWN.at(29, "HammingWindow")
def _hamming_coefficients(rewriter: NodeRewriter) -> None:
    if not np.allclose(
        [rewriter.pop("alpha", 0.54), rewriter.pop("beta", 0.46)], [25 / 46, 21 / 46], rtol=1e-7, atol=0
    ):
        raise CannotRewriteError("before opset 29 it has other coefficients")


@DOWN.at(29, "MeanVarianceNormalization")
def _variance(rewriter: NodeRewriter) -> None:
    raise CannotRewriteError("before opset 29 its variance can be rounded to less than 0")


@DOWN.at(29, "ScatterElements ScatterND")
def _scatter_mean(rewriter: NodeRewriter) -> None:
    _refuse_values(rewriter, "reduction", "mean")


@DOWN.at(28, "Mod")
def _floored_remainder(rewriter: NodeRewriter) -> None:
    if not rewriter.attribute("fmod") and "float" in rewriter.dtype(0):
        raise CannotRewriteError("before opset 28 it takes floats only with fmod = 1")


@DOWN.at(27, "Range")
def _stash_of_halves(rewriter: NodeRewriter) -> None:
    """It has an effect only on types that the older Range lacks."""
    rewriter.drop("stash_type")


@DOWN.at(24, "Attention")
def _short_mask(rewriter: NodeRewriter) -> None:
    if rewriter.input(3) and not mask_covers_keys(rewriter):
        raise CannotRewriteError("before opset 24 its mask is not padded")


@DOWN.at(24, "Cast CastLike")
@DOWN.at(19, "Cast CastLike QuantizeLinear")
def _float8_options(rewriter: NodeRewriter) -> None:
    """Each has an effect only on types that came with it."""
    rewriter.drop("saturate" if rewriter.opset < 19 else "round_mode")


@DOWN.at(23, "DequantizeLinear QuantizeLinear")
def _type_of_scale(rewriter: NodeRewriter) -> None:
    name = "precision" if rewriter.operator == "QuantizeLinear" else "output_dtype"
    if (element := BY_NUMBER.get(rewriter.attribute(name))) and element.dtype == rewriter.type(1).dtype:
        rewriter.drop(name)


@DOWN.at(21, "QuantizeLinear")
def _type_of_zero_point(rewriter: NodeRewriter) -> None:
    element = BY_NUMBER.get(rewriter.pop("output_dtype"))
    if element and not rewriter.input(2):
        zero = rewriter.constant(0, "zero_point", element.dtype)
        rewriter.set_input(
            2, rewriter.add("Expand", zero, rewriter.add("Shape", rewriter.input(1))) if rewriter.rank(1) else zero
        )


@DOWN.at(21, "GroupNormalization")
def _scales_of_groups(rewriter: NodeRewriter) -> None:
    raise CannotRewriteError("before opset 21 it has no scale for each channel")


@DOWN.at(20, "DFT")
def _fourier_axis(rewriter: NodeRewriter) -> None:
    (axis,) = rewriter.integers(2) or [-2]
    rewriter.set("axis", _from_front(rewriter, axis))
    rewriter.set_input(2, "")


@DOWN.at(20, "GridSample")
def _sampling_mode(rewriter: NodeRewriter) -> None:
    if rewriter.rank(0) != 4:
        raise CannotRewriteError("before opset 20 it takes only images of 2 spatial axes")
    if (mode := rewriter.attribute("mode")) in ("linear", "cubic"):
        rewriter.set("mode", f"bi{mode}")


@DOWN.at(19, "Pad")
def _wrapping(rewriter: NodeRewriter) -> None:
    _refuse_values(rewriter, "mode", "wrap")


@DOWN.at(19, "Resize")
def _symmetric_pixels(rewriter: NodeRewriter) -> None:
    _refuse_values(rewriter, "coordinate_transformation_mode", "half_pixel_symmetric")


@DOWN.at(18, REDUCTIONS)
@DOWN.at(13, "ReduceSum")
def _reduced_axes(rewriter: NodeRewriter) -> None:
    axes, is_idle = rewriter.integers(1), rewriter.pop("noop_with_empty_axes")
    rewriter.set_input(1, "")
    if axes:
        rewriter.set("axes", axes)
    elif is_idle:
        # Some reductions still square each element, say. So it reduces along a new axis of size 1.
        rewriter.set_input(0, rewriter.along("Unsqueeze", rewriter.input(0), [0]))
        rewriter.set("axes", [0])
        rewriter.set("keepdims", 0)


def _spread(rewriter: NodeRewriter, index: int, axes: list[int], whole: str) -> str:
    """Puts the elements of an input that are given for some `axes` into a list that has one for each axis."""
    return rewriter.add("ScatterElements", whole, rewriter.constant(axes, "axes"), rewriter.input(index))


def _spread_constant(rewriter: NodeRewriter, index: int, positions: list[int], whole: NDArray[Any]) -> None:
    known = rewriter.known_array(index)
    if known is None:
        rewriter.set_input(
            index, _spread(rewriter, index, positions, rewriter.constant(whole, "all_axes", whole.dtype.name))
        )
    else:
        whole[positions] = known
        rewriter.set_input(index, rewriter.constant(whole, "all_axes", whole.dtype.name))


@DOWN.at(18, "Pad")
def _padded_axes(rewriter: NodeRewriter) -> None:
    if rewriter.input(3):
        axes, rank = [_from_front(rewriter, axis) for axis in rewriter.integers(3)], rewriter.rank(0)
        _spread_constant(rewriter, 1, [*axes, *(rank + axis for axis in axes)], np.zeros(2 * rank, np.int64))
        rewriter.set_input(3, "")


@DOWN.at(18, "Resize")
def _resized_axes(rewriter: NodeRewriter) -> None:
    has_sizes = rewriter.input(3) and rewriter.type(3).shape != (0,)
    if not has_sizes:
        rewriter.drop("keep_aspect_ratio_policy")
    if rewriter.attribute("mode", "nearest") == "nearest":
        rewriter.drop("antialias")
    axes = [_from_front(rewriter, axis) for axis in rewriter.pop("axes", ())]
    if not axes:
        return
    rank = rewriter.rank(0)
    if rewriter.attribute("coordinate_transformation_mode") == "tf_crop_and_resize":
        whole = np.repeat([0, 1], rank).astype(rewriter.dtype(1))
        _spread_constant(rewriter, 1, [*axes, *(rank + axis for axis in axes)], whole)
    if has_sizes:
        rewriter.set_input(3, _spread(rewriter, 3, axes, rewriter.add("Shape", rewriter.input(0))))
    else:
        _spread_constant(rewriter, 2, axes, np.ones(rank, np.float32))


@DOWN.at(18, "ScatterElements ScatterND")
def _scatter_extremes(rewriter: NodeRewriter) -> None:
    _refuse_values(rewriter, "reduction", "max", "min")


@DOWN.at(18, "OptionalHasElement")
def _required_input(rewriter: NodeRewriter) -> None:
    if not rewriter.input(0):
        raise CannotRewriteError("before opset 18 it needs an input")


@DOWN.at(18, "Split")
def _uneven_parts(rewriter: NodeRewriter) -> None:
    """With `num_outputs` the last part may be smaller. Without it and without sizes, the parts must be equal."""
    count, axis = rewriter.pop("num_outputs"), rewriter.attribute("axis", 0)
    if rewriter.input(1) or not count or count == 1:
        return
    shape = rewriter.type(0).shape
    size = shape[axis] if shape else None
    if isinstance(size, int):
        part = size // count + 1
        # If the axis runs out early, the node fails when it runs. It may be in a branch that never does, so it gets
        # empty parts, with which the model still loads.
        if size % count:
            parts = [min(part, max(size - part * index, 0)) for index in range(count)]
            rewriter.set_input(1, rewriter.constant(parts, "split"))
    elif size is None or multiply(floor_divide(size, count), count) != size:
        total, others = (
            rewriter.sizes(rewriter.input(0), axis, axis + 1 or END),
            rewriter.constant([count - 1], "others"),
        )
        most = rewriter.add("Div", rewriter.add("Add", total, others), rewriter.constant([count], "count"))
        rest = rewriter.add("Sub", total, rewriter.add("Mul", most, others))
        rewriter.set_input(1, rewriter.add("Concat", *[most] * (count - 1), rest, axis=0))


@DOWN.at(16, "RoiAlign")
def _region_coordinates(rewriter: NodeRewriter) -> None:
    if rewriter.pop("coordinate_transformation_mode") != "output_half_pixel":
        raise CannotRewriteError("before opset 16 it has no half_pixel coordinates")


@DOWN.at(15, "Shape")
def _part_of_shape(rewriter: NodeRewriter) -> None:
    start, end = rewriter.pop("start", 0), rewriter.pop("end", END)
    if (start, end) != (0, END):
        rewriter.give(rewriter.slice(rewriter.add_node(), start, end))


@DOWN.at(14, "Reshape")
def _zero_sizes(rewriter: NodeRewriter) -> None:
    """A size of 0 now copies the input's size. It can occur only if the tensor is empty."""
    if not rewriter.pop("allowzero"):
        return
    sizes, old = rewriter.type(1).values or [None], rewriter.type(0).shape or ()
    computed = []
    for axis, size in enumerate(sizes):
        is_kept = size is not None and axis < len(old) and old[axis] == size
        if not is_kept and (size == 0 or (0 in old and not isinstance(size, int))):
            raise CannotRewriteError("before opset 14 it cannot give an axis the size 0")
        if not isinstance(size, int) and not is_kept:
            computed.append(size)
    rank, notes = rewriter.output_type(0).rank, rewriter.writer.draft.notes
    symbols = (each for size in computed if isinstance(size, Expr) for each in symbols_of(size))
    if rank and any(each.origin == "data" for each in symbols):
        # A selection is often empty. Its elements are first put in a shape that has a 0 wherever the target has one.
        column = rewriter.add("Reshape", rewriter.input(0), rewriter.constant([-1] + [1] * (rank - 1), "column"))
        zeros_and_ones = rewriter.cast(rewriter.cast(rewriter.input(1), "int64", "bool"), "bool", "int64")
        rewriter.set_input(0, rewriter.add("Expand", column, zeros_and_ones))
    elif computed and _EMPTY_RESHAPE not in notes:
        notes.append(_EMPTY_RESHAPE)


@DOWN.at(13, "Squeeze Unsqueeze")
def _axes(rewriter: NodeRewriter) -> None:
    if axes := rewriter.integers(1):
        rewriter.set("axes", axes)
    elif rewriter.input(1):
        raise CannotRewriteError("runtimes differ on what its empty list of axes means")
    rewriter.set_input(1, "")


@DOWN.at(13, "Split")
def _split_sizes(rewriter: NodeRewriter) -> None:
    if not rewriter.input(1) or rewriter.known_array(1) is not None:
        if sizes := rewriter.integers(1):
            rewriter.set("split", sizes)
        rewriter.set_input(1, "")
        return
    axes, start, parts = rewriter.constant([rewriter.attribute("axis", 0)], "axes"), rewriter.constant([0], "start"), []
    for index in range(len(rewriter.original.output)):
        end = rewriter.add("Add", start, rewriter.add("Gather", rewriter.input(1), rewriter.constant([index], "part")))
        parts.append(rewriter.add("Slice", rewriter.input(0), start, end, axes))
        start = end
    rewriter.give(*parts)


@DOWN.at(13, "Softmax LogSoftmax Hardmax")
def _last_axis(rewriter: NodeRewriter) -> None:
    """The older version works on all the axes from `axis` on as if they were one, so the axis must be the last."""
    axis = rewriter.attribute("axis", -1)
    if axis == -1 or axis == rewriter.rank(0) - 1:
        rewriter.set("axis", axis)
        return
    order = list(range(rewriter.rank(0)))
    order[axis], order[-1] = order[-1], order[axis]
    rewriter.set_input(0, rewriter.transpose(rewriter.input(0), order))
    rewriter.set("axis", -1)
    rewriter.give(rewriter.transpose(rewriter.add_node(), order))


@DOWN.at(13, "Resize")
def _resize_inputs(rewriter: NodeRewriter) -> None:
    for index in (1, 2):
        if not rewriter.input(index):
            rewriter.set_input(index, rewriter.constant([], "unused", "float32"))


@DOWN.at(13, "QuantizeLinear DequantizeLinear")
def _one_scale(rewriter: NodeRewriter) -> None:
    if rewriter.type(1).shape not in ((), (1,)):
        raise CannotRewriteError("before opset 13 it has only one scale for the whole tensor")
    rewriter.drop("axis")


@DOWN.at(12, "Constant")
def _constant_tensor(rewriter: NodeRewriter) -> None:
    for kind, dtype in (("int", np.int64), ("float", np.float32), ("string", object)):
        for name in (f"value_{kind}", f"value_{kind}s"):
            if (value := rewriter.pop(name)) is not None:
                rewriter.set("value", numpy_helper.from_array(np.array(value, dtype)))


@DOWN.at(12, "Dropout")
def _dropout_ratio(rewriter: NodeRewriter) -> None:
    if rewriter.input(2) and rewriter.array(2).any():
        raise CannotRewriteError("it is in training mode, which opset 11 cannot say")
    # Outside training, the ratio has no effect.
    if (ratio := rewriter.known_array(1)) is not None:
        rewriter.set("ratio", float(ratio.item()))
    del rewriter.node.input[1:]
    rewriter.drop("seed")


@DOWN.at(11, "ArgMax ArgMin Compress Concat Flatten Gather Hardmax LogSoftmax Softmax Split TopK")
@DOWN.at(11, f"{REDUCTIONS} ReduceSum Squeeze Unsqueeze OneHot")
def _negative_axes(rewriter: NodeRewriter) -> None:
    axis, axes = rewriter.attribute("axis", 0), rewriter.attribute("axes", [])
    if axis < 0 and (rewriter.operator, axis) not in (("OneHot", -1), ("TopK", -1)):
        rewriter.set("axis", _from_front(rewriter, axis, added=1 if rewriter.operator == "OneHot" else 0))
    if axes:
        added = len(axes) if rewriter.operator == "Unsqueeze" else 0
        rewriter.set("axes", [_from_front(rewriter, each, added) for each in axes])


@DOWN.at(11, "Gather")
def _negative_indices(rewriter: NodeRewriter) -> None:
    """Indices that are computed at run time are left as they are, as exporters of that opset leave them."""
    shape = rewriter.type(0).shape
    has_negative = any(isinstance(each, int) and each < 0 for each in rewriter.type(1).values or ())
    size = shape[rewriter.attribute("axis", 0)] if shape else None
    if has_negative and isinstance(size, int) and (indices := rewriter.known_array(1)) is not None:
        rewriter.set_input(1, rewriter.constant(indices % size, "indices", rewriter.dtype(1)))


@DOWN.at(11, "Loop")
def _carried_values(rewriter: NodeRewriter) -> None:
    if not rewriter.input(2):
        raise CannotRewriteError("before opset 11 it must carry a value")


@DOWN.at(11, "Scan")
def _scanned_axes(rewriter: NodeRewriter) -> None:
    if min([0, *rewriter.attribute("scan_input_axes", []), *rewriter.attribute("scan_output_axes", [])]) < 0:
        raise CannotRewriteError("before opset 11 its axes cannot be negative")


@DOWN.at(11, "Slice")
def _sliced_axes(rewriter: NodeRewriter) -> None:
    if min(axes := rewriter.integers(3), default=0) < 0:
        rewriter.set_input(
            3, rewriter.constant([_from_front(rewriter, axis) for axis in axes], "axes", rewriter.dtype(3))
        )


@DOWN.at(11, "Clip")
def _clip_bounds(rewriter: NodeRewriter) -> None:
    for index, name, unbounded in ((1, "min", -np.inf), (2, "max", np.inf)):
        if rewriter.input(index):
            rewriter.set(name, _number(rewriter, index))
        elif rewriter.type(0).dtype == "float64":
            rewriter.set(name, unbounded)
    # Bounds that cross give the upper one, and runtimes refuse them as attributes.
    if rewriter.attribute("min", -np.inf) > rewriter.attribute("max", np.inf):
        rewriter.set("min", rewriter.attribute("max"))
    del rewriter.node.input[1:]


@DOWN.at(11, "Pad")
def _pad_amounts(rewriter: NodeRewriter) -> None:
    rewriter.set("pads", rewriter.integers(1))
    if rewriter.input(2):
        rewriter.set("value", _number(rewriter, 2))
    del rewriter.node.input[1:]


@DOWN.at(11, "ScatterElements")
def _scatter(rewriter: NodeRewriter) -> None:
    rewriter.node.op_type = "Scatter"
    rewriter.set("axis", _from_front(rewriter, rewriter.attribute("axis", 0)))


@DOWN.at(11, "Gemm")
def _required_bias(rewriter: NodeRewriter) -> None:
    if not rewriter.input(2):
        rewriter.set_input(2, rewriter.constant([0], "zero", rewriter.dtype(0)))


@DOWN.at(11, "Resize")
def _resize_coordinates(rewriter: NodeRewriter) -> None:
    mode, rounding = rewriter.attribute("mode", "nearest"), rewriter.pop("nearest_mode", "round_prefer_floor")
    if rewriter.pop("coordinate_transformation_mode") != "asymmetric" or mode == "cubic":
        raise CannotRewriteError("before opset 11 it has only asymmetric coordinates, and is not cubic")
    scales = _exact_scales(rewriter) if rewriter.input(3) else rewriter.array(2).tolist()
    if mode == "nearest" and any(rounding != ("floor" if each > 1 else "ceil") for each in scales if each != 1):
        raise CannotRewriteError("before opset 11 it rounds coordinates in another way")
    rewriter.drop("cubic_coeff_a", "exclude_outside", "extrapolation_value")
    rewriter.node.input[1:] = [
        rewriter.constant(scales, "scales", "float32") if rewriter.input(3) else rewriter.input(2)
    ]


def _exact_scales(rewriter: NodeRewriter) -> list[int]:
    old, new = rewriter.type(0).shape or [None], rewriter.output_type(0).shape or [None]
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
def _slice_bounds(rewriter: NodeRewriter) -> None:
    if set(rewriter.integers(4)) - {1}:
        raise CannotRewriteError("before opset 10 it has no steps")
    for index, name in enumerate(("starts", "ends", "axes"), 1):
        if values := rewriter.integers(index):
            rewriter.set(name, values)
    del rewriter.node.input[1:]


@DOWN.at(10, "TopK")
def _top_count(rewriter: NodeRewriter) -> None:
    rewriter.set("k", prod(rewriter.integers(1)))
    del rewriter.node.input[1:]


@DOWN.at(10, "Resize")
def _upsample(rewriter: NodeRewriter) -> None:
    if (rewriter.array(1) < 1).any():
        raise CannotRewriteError("before opset 10 nothing shrinks an image")
    rewriter.node.op_type = "Upsample"
