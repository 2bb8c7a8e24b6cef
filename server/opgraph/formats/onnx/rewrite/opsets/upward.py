"""The steps that take a node to the next version of its operator, in the order of the opsets."""

from __future__ import annotations

import numpy as np
from onnx import TensorProto

from opgraph.formats.onnx.rewrite.opsets.either_way import EITHER_WAY, mask_covers_keys
from opgraph.formats.onnx.rewrite.opsets.steps import REDUCTIONS, Steps
from opgraph.formats.onnx.rewrite.replacing.site import CannotRewriteError, Site

UP = Steps(EITHER_WAY)
_FLOAT_MAX = float(np.finfo(np.float32).max)


def _to_input(site: Site, name: str, index: int, dtype: str = "int64") -> None:
    if (value := site.pop(name)) is not None:
        site.set_input(index, site.constant(value, name, dtype))


@UP.at(2, "GlobalLpPool LpPool Pad")
@UP.at(6, "Tile")
@UP.at(7, "Upsample")
@UP.at(9, "Scan")
def _redefined(site: Site) -> None:
    raise CannotRewriteError(f"opset {site.opset} defines it anew")


@UP.at(4, "Concat")
def _concat_axis(site: Site) -> None:
    site.set("axis", site.attribute("axis", 1))


@UP.at(5, "Reshape")
def _reshape_target(site: Site) -> None:
    _to_input(site, "shape", 1)


@UP.at(6, "Cast")
def _cast_type(site: Site) -> None:
    name = site.attribute("to")
    if name not in TensorProto.DataType.keys():  # noqa: SIM118
        raise CannotRewriteError("its 'to' names no type")
    site.set("to", TensorProto.DataType.Value(name))


@UP.at(6, "Selu")
def _rounded_defaults(site: Site) -> None:
    site.set("alpha", site.attribute("alpha", 1.6732))
    site.set("gamma", site.attribute("gamma", 1.0507))


@UP.at(7, "Add Sub Mul Div Pow And Or Xor Equal Greater Less")
def _broadcast_from_axis(site: Site) -> None:
    """The second operand was lined up at `axis`, and is now lined up at the end."""
    axis = site.pop("axis")
    if site.pop("broadcast") and axis is not None and site.rank(1):
        missing = site.rank(0) - axis % site.rank(0) - site.rank(1)
        site.set_input(1, site.along("Unsqueeze", site.input(1), range(site.rank(1), site.rank(1) + missing)))


@UP.at(7, "PRelu")
def _slope_of_channels(site: Site) -> None:
    if site.rank(1) == 1 and site.type(1).shape != (1,):
        site.set_input(1, site.along("Unsqueeze", site.input(1), range(1, site.rank(0) - 1)))


@UP.at(7, "Gemm GRU LSTM RNN")
def _needless_flags(site: Site) -> None:
    site.drop("broadcast", "output_sequence")


@UP.at(7, "BatchNormalization Dropout")
def _test_mode(site: Site) -> None:
    if not site.pop("is_test", 1):
        raise CannotRewriteError("it is in training mode, which opset 7 cannot say")


@UP.at(9, "Upsample")
def _upsample_scales(site: Site) -> None:
    _to_input(site, "scales", 1, "float32")


@UP.at(10, "Upsample")
def _upsample(site: Site) -> None:
    site.node.op_type = "Resize"
    if site.attribute("mode") == "bilinear":
        site.set("mode", "linear")


@UP.at(10, "Slice")
def _slice_bounds(site: Site) -> None:
    for index, name in enumerate(("starts", "ends", "axes"), 1):
        _to_input(site, name, index)


@UP.at(10, "TopK")
def _top_count(site: Site) -> None:
    site.set_input(1, site.constant([site.pop("k")], "k"))


@UP.at(11, "Clip")
def _clip_bounds(site: Site) -> None:
    dtype = site.dtype(0)
    for index, name, default in ((1, "min", -_FLOAT_MAX), (2, "max", _FLOAT_MAX)):
        # A bound that is left out is now the extreme of the type, and no longer that of float32.
        bound = site.pop(name, default if dtype == "float64" else None)
        if bound is not None:
            with np.errstate(over="ignore"):
                site.set_input(index, site.constant(bound, name, dtype))


@UP.at(11, "Pad")
def _pad_amounts(site: Site) -> None:
    _to_input(site, "pads", 1)
    if value := site.pop("value"):
        site.set_input(2, site.constant(value, "value", site.dtype(0)))


@UP.at(11, "Resize")
def _resize_coordinates(site: Site) -> None:
    """The nearest element was the one below along an axis that grows, and the one above along one that shrinks."""
    no_region, scales = site.constant([], "roi", "float32"), site.input(1)
    site.node.input[:] = [site.input(0), no_region, scales]
    site.set("coordinate_transformation_mode", "asymmetric")
    if site.attribute("mode", "nearest") != "nearest":
        return
    known = site.known_array(1)
    factors = (site.type(1).values or [None]) if known is None else known.tolist()
    if all(isinstance(each, int | float) and each <= 1 for each in factors):
        site.set("nearest_mode", "ceil")
        return
    site.set("nearest_mode", "floor")
    if not all(isinstance(each, int | float) and each >= 1 for each in factors):
        one = site.constant(1, "one", "float32")
        shrinking = no_region, site.add("Min", scales, one)
        smaller = site.add(
            "Resize", site.input(0), *shrinking, coordinate_transformation_mode="asymmetric", nearest_mode="ceil"
        )
        site.node.input[:] = [smaller, no_region, site.add("Max", scales, one)]


@UP.at(11, "Scatter")
def _scatter(site: Site) -> None:
    site.node.op_type = "ScatterElements"


@UP.at(12, "Dropout")
def _dropout_ratio(site: Site) -> None:
    _to_input(site, "ratio", 1, "float32")


@UP.at(13, "Softmax LogSoftmax Hardmax")
def _one_axis(site: Site) -> None:
    """It worked on all the axes from `axis` on as if they were one, and now works on that axis alone."""
    axis, sizes = site.attribute("axis", 1), site.type(0).shape
    if axis == -1 or (sizes is not None and all(size == 1 for size in sizes[axis:][1:])):
        site.set("axis", axis)
        return
    shape = site.add("Shape", site.input(0))
    site.set_input(0, site.add("Flatten", site.input(0), axis=axis))
    site.set("axis", -1)
    site.give(site.add("Reshape", site.add_node(), shape))


@UP.at(13, "ReduceSum Squeeze Unsqueeze")
@UP.at(18, REDUCTIONS)
def _axes(site: Site) -> None:
    if axes := site.pop("axes"):
        site.set_input(1, site.constant(axes, "axes"))


@UP.at(13, "MeanVarianceNormalization")
def _default_axes(site: Site) -> None:
    """onnx's checker fails on the later function if the node leaves them out."""
    site.set("axes", site.attribute("axes", [0, 2, 3]))


@UP.at(13, "Split")
def _split_sizes(site: Site) -> None:
    if sizes := site.pop("split"):
        site.set_input(1, site.constant(sizes, "split"))


@UP.at(13, "Resize")
def _resize_inputs(site: Site) -> None:
    """An input that is not used was an empty tensor, and is now left out."""
    mode = site.attribute("coordinate_transformation_mode")
    if mode != "tf_crop_and_resize":
        site.set_input(1, "")
    if site.input(3) and site.type(3).shape != (0,):
        site.set_input(2, "")
    else:
        site.set_input(3, "")
    if mode == "tf_half_pixel_for_nn":
        if site.attribute("mode", "nearest") != "nearest" or site.attribute("nearest_mode") != "floor":
            raise CannotRewriteError("opset 13 has no tf_half_pixel_for_nn")
        # That coordinate is half a pixel further on, so its floor is this one rounded.
        site.set("coordinate_transformation_mode", "half_pixel")
        site.set("nearest_mode", "round_prefer_ceil")


@UP.at(16, "RoiAlign")
def _region_coordinates(site: Site) -> None:
    site.set("coordinate_transformation_mode", "output_half_pixel")


@UP.at(18, "Split")
def _split_count(site: Site) -> None:
    if not site.input(1):
        site.set("num_outputs", len(site.original.output))


@UP.at(20, "DFT")
def _fourier_axis(site: Site) -> None:
    site.set_input(2, site.constant(site.pop("axis", 1), "axis"))


@UP.at(20, "GridSample")
def _sampling_mode(site: Site) -> None:
    if (mode := site.attribute("mode")) in ("bilinear", "bicubic"):
        site.set("mode", mode.removeprefix("bi"))


@UP.at(21, "GroupNormalization")
def _scales_of_channels(site: Site) -> None:
    """There was a scale and a bias for each group, and now there is one for each channel."""
    groups, shape = site.attribute("num_groups"), site.type(0).shape
    if shape and isinstance(shape[1], int):
        repeats = site.constant([shape[1] // groups], "group_size")
    else:
        repeats = site.add("Div", site.sizes(site.input(0), 1, 2), site.constant([groups], "groups"))
    for index in (1, 2):
        columns = site.add("Expand", site.along("Unsqueeze", site.input(index), [1]), repeats)
        site.set_input(index, site.add("Reshape", columns, site.constant([-1], "flat")))
    if site.type(0).dtype == "float64":
        site.set("stash_type", TensorProto.DOUBLE)


@UP.at(24, "Attention")
def _broadcast_mask(site: Site) -> None:
    """A mask with one column was broadcast over the keys, and would now be padded."""
    columns = (site.type(3).shape or [None])[-1]
    if not site.input(3) or (isinstance(columns, int) and columns > 1) or mask_covers_keys(site):
        return
    keys = site.sizes(site.input(1), -2, -1)
    if site.input(4):
        keys = site.add("Add", keys, site.sizes(site.input(4), -2, -1))
    site.set_input(3, site.add("Expand", site.input(3), keys))


@UP.at(29, "HammingWindow")
def _hamming_coefficients(site: Site) -> None:
    site.set("alpha", 25 / 46)
    site.set("beta", 21 / 46)
