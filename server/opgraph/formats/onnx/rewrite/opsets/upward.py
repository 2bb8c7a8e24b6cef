"""The steps that take a node to the next version of its operator, in the order of the opsets."""

from __future__ import annotations

import numpy as np
from onnx import TensorProto

from opgraph.formats.onnx.rewrite.opsets.either_way import EITHER_WAY, mask_covers_keys
from opgraph.formats.onnx.rewrite.opsets.steps import REDUCTIONS, Steps
from opgraph.formats.onnx.rewrite.replacing.rewriter import CannotRewriteError, NodeRewriter

UP = Steps(EITHER_WAY)
_FLOAT_MAX = float(np.finfo(np.float32).max)


def _to_input(rewriter: NodeRewriter, name: str, index: int, dtype: str = "int64") -> None:
    if (value := rewriter.pop(name)) is not None:
        rewriter.set_input(index, rewriter.constant(value, name, dtype))


@UP.at(2, "GlobalLpPool LpPool Pad")
@UP.at(6, "Tile")
@UP.at(7, "Upsample")
@UP.at(9, "Scan")
def _redefined(rewriter: NodeRewriter) -> None:
    raise CannotRewriteError(f"opset {rewriter.opset} defines it anew")


@UP.at(4, "Concat")
def _concat_axis(rewriter: NodeRewriter) -> None:
    rewriter.set("axis", rewriter.attribute("axis", 1))


@UP.at(5, "Reshape")
def _reshape_target(rewriter: NodeRewriter) -> None:
    _to_input(rewriter, "shape", 1)


@UP.at(6, "Cast")
def _cast_type(rewriter: NodeRewriter) -> None:
    name = rewriter.attribute("to")
    if name not in TensorProto.DataType.keys():  # noqa: SIM118
        raise CannotRewriteError("its 'to' names no type")
    rewriter.set("to", TensorProto.DataType.Value(name))


@UP.at(6, "Selu")
def _rounded_defaults(rewriter: NodeRewriter) -> None:
    rewriter.set("alpha", rewriter.attribute("alpha", 1.6732))
    rewriter.set("gamma", rewriter.attribute("gamma", 1.0507))


@UP.at(7, "Add Sub Mul Div Pow And Or Xor Equal Greater Less")
def _broadcast_from_axis(rewriter: NodeRewriter) -> None:
    """The second operand was lined up at `axis`, and is now lined up at the end."""
    axis = rewriter.pop("axis")
    if rewriter.pop("broadcast") and axis is not None and rewriter.rank(1):
        missing = rewriter.rank(0) - axis % rewriter.rank(0) - rewriter.rank(1)
        rewriter.set_input(
            1, rewriter.along("Unsqueeze", rewriter.input(1), range(rewriter.rank(1), rewriter.rank(1) + missing))
        )


@UP.at(7, "PRelu")
def _slope_of_channels(rewriter: NodeRewriter) -> None:
    if rewriter.rank(1) == 1 and rewriter.type(1).shape != (1,):
        rewriter.set_input(1, rewriter.along("Unsqueeze", rewriter.input(1), range(1, rewriter.rank(0) - 1)))


@UP.at(7, "Gemm GRU LSTM RNN")
def _needless_flags(rewriter: NodeRewriter) -> None:
    rewriter.drop("broadcast", "output_sequence")


@UP.at(7, "BatchNormalization Dropout")
def _test_mode(rewriter: NodeRewriter) -> None:
    if not rewriter.pop("is_test", 1):
        raise CannotRewriteError("it is in training mode, which opset 7 cannot say")


@UP.at(9, "Upsample")
def _upsample_scales(rewriter: NodeRewriter) -> None:
    _to_input(rewriter, "scales", 1, "float32")


@UP.at(10, "Upsample")
def _upsample(rewriter: NodeRewriter) -> None:
    rewriter.node.op_type = "Resize"
    if rewriter.attribute("mode") == "bilinear":
        rewriter.set("mode", "linear")


@UP.at(10, "Slice")
def _slice_bounds(rewriter: NodeRewriter) -> None:
    for index, name in enumerate(("starts", "ends", "axes"), 1):
        _to_input(rewriter, name, index)


@UP.at(10, "TopK")
def _top_count(rewriter: NodeRewriter) -> None:
    rewriter.set_input(1, rewriter.constant([rewriter.pop("k")], "k"))


@UP.at(11, "Clip")
def _clip_bounds(rewriter: NodeRewriter) -> None:
    dtype = rewriter.dtype(0)
    for index, name, default in ((1, "min", -_FLOAT_MAX), (2, "max", _FLOAT_MAX)):
        # A bound that is left out is now the extreme of the type, and no longer that of float32.
        bound = rewriter.pop(name, default if dtype == "float64" else None)
        if bound is not None:
            with np.errstate(over="ignore"):
                rewriter.set_input(index, rewriter.constant(bound, name, dtype))


@UP.at(11, "Pad")
def _pad_amounts(rewriter: NodeRewriter) -> None:
    _to_input(rewriter, "pads", 1)
    if value := rewriter.pop("value"):
        rewriter.set_input(2, rewriter.constant(value, "value", rewriter.dtype(0)))


@UP.at(11, "Resize")
def _resize_coordinates(rewriter: NodeRewriter) -> None:
    """The nearest element was the one below along an axis that grows, and the one above along one that shrinks."""
    no_region, scales = rewriter.constant([], "roi", "float32"), rewriter.input(1)
    rewriter.node.input[:] = [rewriter.input(0), no_region, scales]
    rewriter.set("coordinate_transformation_mode", "asymmetric")
    if rewriter.attribute("mode", "nearest") != "nearest":
        return
    known = rewriter.known_array(1)
    factors = (rewriter.type(1).values or [None]) if known is None else known.tolist()
    if all(isinstance(each, int | float) and each <= 1 for each in factors):
        rewriter.set("nearest_mode", "ceil")
        return
    rewriter.set("nearest_mode", "floor")
    if not all(isinstance(each, int | float) and each >= 1 for each in factors):
        one = rewriter.constant(1, "one", "float32")
        shrinking = no_region, rewriter.add("Min", scales, one)
        smaller = rewriter.add(
            "Resize", rewriter.input(0), *shrinking, coordinate_transformation_mode="asymmetric", nearest_mode="ceil"
        )
        rewriter.node.input[:] = [smaller, no_region, rewriter.add("Max", scales, one)]


@UP.at(11, "Scatter")
def _scatter(rewriter: NodeRewriter) -> None:
    rewriter.node.op_type = "ScatterElements"


@UP.at(12, "Dropout")
def _dropout_ratio(rewriter: NodeRewriter) -> None:
    _to_input(rewriter, "ratio", 1, "float32")


@UP.at(13, "Softmax LogSoftmax Hardmax")
def _one_axis(rewriter: NodeRewriter) -> None:
    """It worked on all the axes from `axis` on as if they were one, and now works on that axis alone."""
    axis, sizes = rewriter.attribute("axis", 1), rewriter.type(0).shape
    if axis == -1 or (sizes is not None and all(size == 1 for size in sizes[axis:][1:])):
        rewriter.set("axis", axis)
        return
    shape = rewriter.add("Shape", rewriter.input(0))
    rewriter.set_input(0, rewriter.add("Flatten", rewriter.input(0), axis=axis))
    rewriter.set("axis", -1)
    rewriter.give(rewriter.add("Reshape", rewriter.add_node(), shape))


@UP.at(13, "ReduceSum Squeeze Unsqueeze")
@UP.at(18, REDUCTIONS)
def _axes(rewriter: NodeRewriter) -> None:
    if axes := rewriter.pop("axes"):
        rewriter.set_input(1, rewriter.constant(axes, "axes"))


@UP.at(13, "MeanVarianceNormalization")
def _default_axes(rewriter: NodeRewriter) -> None:
    """onnx's checker fails on the later function if the node leaves them out."""
    rewriter.set("axes", rewriter.attribute("axes", [0, 2, 3]))


@UP.at(13, "Split")
def _split_sizes(rewriter: NodeRewriter) -> None:
    if sizes := rewriter.pop("split"):
        rewriter.set_input(1, rewriter.constant(sizes, "split"))


@UP.at(13, "Resize")
def _resize_inputs(rewriter: NodeRewriter) -> None:
    """An input that is not used was an empty tensor, and is now left out."""
    mode = rewriter.attribute("coordinate_transformation_mode")
    if mode != "tf_crop_and_resize":
        rewriter.set_input(1, "")
    if rewriter.input(3) and rewriter.type(3).shape != (0,):
        rewriter.set_input(2, "")
    else:
        rewriter.set_input(3, "")
    if mode == "tf_half_pixel_for_nn":
        if rewriter.attribute("mode", "nearest") != "nearest" or rewriter.attribute("nearest_mode") != "floor":
            raise CannotRewriteError("opset 13 has no tf_half_pixel_for_nn")
        # That coordinate is half a pixel further on, so its floor is this one rounded.
        rewriter.set("coordinate_transformation_mode", "half_pixel")
        rewriter.set("nearest_mode", "round_prefer_ceil")


@UP.at(16, "RoiAlign")
def _region_coordinates(rewriter: NodeRewriter) -> None:
    rewriter.set("coordinate_transformation_mode", "output_half_pixel")


@UP.at(18, "Split")
def _split_count(rewriter: NodeRewriter) -> None:
    if not rewriter.input(1):
        rewriter.set("num_outputs", len(rewriter.original.output))


@UP.at(20, "DFT")
def _fourier_axis(rewriter: NodeRewriter) -> None:
    rewriter.set_input(2, rewriter.constant(rewriter.pop("axis", 1), "axis"))


@UP.at(20, "GridSample")
def _sampling_mode(rewriter: NodeRewriter) -> None:
    if (mode := rewriter.attribute("mode")) in ("bilinear", "bicubic"):
        rewriter.set("mode", mode.removeprefix("bi"))


@UP.at(21, "GroupNormalization")
def _scales_of_channels(rewriter: NodeRewriter) -> None:
    """There was a scale and a bias for each group, and now there is one for each channel."""
    groups, shape = rewriter.attribute("num_groups"), rewriter.type(0).shape
    if shape and isinstance(shape[1], int):
        repeats = rewriter.constant([shape[1] // groups], "group_size")
    else:
        repeats = rewriter.add("Div", rewriter.sizes(rewriter.input(0), 1, 2), rewriter.constant([groups], "groups"))
    for index in (1, 2):
        columns = rewriter.add("Expand", rewriter.along("Unsqueeze", rewriter.input(index), [1]), repeats)
        rewriter.set_input(index, rewriter.add("Reshape", columns, rewriter.constant([-1], "flat")))
    if rewriter.type(0).dtype == "float64":
        rewriter.set("stash_type", TensorProto.DOUBLE)


@UP.at(24, "Attention")
def _broadcast_mask(rewriter: NodeRewriter) -> None:
    """A mask with one column was broadcast over the keys, and would now be padded."""
    columns = (rewriter.type(3).shape or [None])[-1]
    if not rewriter.input(3) or (isinstance(columns, int) and columns > 1) or mask_covers_keys(rewriter):
        return
    keys = rewriter.sizes(rewriter.input(1), -2, -1)
    if rewriter.input(4):
        keys = rewriter.add("Add", keys, rewriter.sizes(rewriter.input(4), -2, -1))
    rewriter.set_input(3, rewriter.add("Expand", rewriter.input(3), keys))


@UP.at(29, "HammingWindow")
def _hamming_coefficients(rewriter: NodeRewriter) -> None:
    rewriter.set("alpha", 25 / 46)
    rewriter.set("beta", 21 / 46)
