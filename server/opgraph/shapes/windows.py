"""Convolution and pooling: windows over the spatial axes of [batch, channel, ...] or [batch, ..., channel]."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from opgraph.diagnostics import codes
from opgraph.graph.dimensions import (
    Dim,
    add,
    ceil_divide,
    floor_divide,
    less,
    maximum,
    minimum,
    multiply,
    show_dim,
    subtract,
    symbol,
)
from opgraph.graph.types import TensorType
from opgraph.shapes.axes import Roles, described, mismatch, with_rank
from opgraph.shapes.errors import ShapeError
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.requirements import AtLeast, Equal, MultipleOf, combines, require

Padding = tuple[int, int] | Literal["same_upper", "same_lower"]

_SPATIAL_ROLES: dict[int, Roles] = {1: ("sequence",), 2: ("height", "width"), 3: ("depth", "height", "width")}


class Window(NamedTuple):
    """A sliding window along one axis."""

    kernel: Dim
    stride: int = 1
    dilation: int = 1
    padding: Padding = (0, 0)
    """A pair is the amounts before and after. "same" pads enough to give ceil(size / stride) outputs.

    An odd unit goes after (upper) or before (lower).
    """
    rounding: Literal["floor", "ceil", "ceil_inside"] = "floor"
    """`ceil_inside` drops a last window that would start in the padding."""

    @property
    def reach(self) -> Dim:
        """Gives the kernel's size, including the dilation."""
        return add(multiply(subtract(self.kernel, 1), self.dilation), 1)


def image_roles(rank: int, channels_last: bool = False) -> Roles:
    spatial = _SPATIAL_ROLES.get(rank - 2, (None,) * (rank - 2))
    return ("batch", *spatial, "channel") if channels_last else ("batch", "channel", *spatial)


def image(
    dtype: str | None, batch: Dim, channels: Dim, sizes: Sequence[Dim], channels_last: bool = False
) -> TensorType:
    shape = (batch, *sizes, channels) if channels_last else (batch, channels, *sizes)
    return TensorType(dtype, shape, roles=image_roles(len(shape), channels_last))


def image_parts(
    tensor: TensorType, spatial_rank: int, channels_last: bool = False, at: int = 0
) -> tuple[Dim, Dim, Sequence[Dim]]:
    """Gives an image's batch size, its channels and its spatial sizes."""
    shape = with_rank(tensor, spatial_rank + 2, at)
    return (shape[0], shape[-1], shape[1:-1]) if channels_last else (shape[0], shape[1], shape[2:])


def _check(window: Window) -> None:
    for name, size in (("kernel size", window.kernel), ("stride", window.stride), ("dilation", window.dilation)):
        if isinstance(size, int) and size < 1:
            raise ShapeError(f"A {name} must be at least 1, not {size}.", codes.BAD_ATTRIBUTE)


def slide(size: Dim, window: Window) -> Dim:
    """Gives the output size, which is the number of positions that the window takes."""
    _check(window)
    if isinstance(window.padding, str):
        return ceil_divide(size, window.stride)
    room = subtract(add(size, *window.padding), window.reach)
    if window.rounding == "floor":
        return add(floor_divide(room, window.stride), 1)
    output_size = add(ceil_divide(room, window.stride), 1)
    if window.rounding == "ceil":
        return output_size
    return minimum(output_size, ceil_divide(add(size, window.padding[0]), window.stride))


def slide_transposed(size: Dim, window: Window, extra: int = 0) -> Dim:
    _check(window)
    if isinstance(window.padding, str):
        return multiply(size, window.stride)
    return add(multiply(subtract(size, 1), window.stride), window.reach, extra - sum(window.padding))


def pool(tensor: TensorType, windows: Sequence[Window], channels_last: bool = False, at: int = 0) -> TensorType:
    """Some runtimes let a window overhang its input by less than two strides, each with its own result."""
    batch, channels, sizes = image_parts(tensor, len(windows), channels_last, at)
    _require_fit(tensor, windows, 2, channels_last, at)
    output_size = [None if less(count := slide(*pair), 1) else count for pair in zip(sizes, windows, strict=True)]
    return image(tensor.dtype, batch, channels, output_size, channels_last)


def _require_fit(tensor: TensorType, windows: Sequence[Window], spare_strides: int, last: bool, at: int) -> None:
    _, _, sizes = image_parts(tensor, len(windows), last, at)
    for axis, (size, window) in enumerate(zip(sizes, windows, strict=True), 1 if last else 2):
        _check(window)
        if window.kernel != 1:
            combines(size)
        if not isinstance(window.padding, str):
            overhang = max(spare_strides * window.stride - 1, 0)
            require_room(tensor, axis, add(size, *window.padding), window.reach, at, overhang)


def require_room(tensor: TensorType, axis: int, padded: Dim, window: Dim, at: int, overhang: int = 0) -> None:
    """Requires that a window of this size fits on an axis, whose size with its padding is `padded`."""
    if not require(AtLeast(add(padded, overhang), window)):
        raise mismatch(
            f"A window of {show_dim(window)} does not fit on axis {axis} of {described(at, tensor)}, "
            f"which is {show_dim(padded)} with its padding.",
            at,
        )


class Filters(NamedTuple):
    """The channel counts of a convolution's weight, whatever its layout."""

    weight: TensorType
    inputs: Dim
    """This counts the input channels of all groups together."""
    outputs: Dim
    groups: int = 1


def _check_channels(tensor: TensorType, channels: Dim, filters: Filters, last: bool, at: Sequence[int]) -> None:
    if filters.groups < 1:
        raise ShapeError(f"The number of groups must be at least 1, not {filters.groups}.", codes.BAD_ATTRIBUTE)
    if not require(Equal(channels, filters.inputs)) and tensor.shape:
        axis, other = (len(tensor.shape) - 1, 1) if last else (1, len(tensor.shape) - 1)
        each = show_dim(floor_divide(filters.inputs, filters.groups))
        groups = f": {each} in each of {filters.groups} groups" if filters.groups > 1 else ""
        noun = "channel" if channels == 1 else "channels"
        advice = ""
        if tensor.shape[other] == filters.inputs:
            advice = f" Its channels seem to be on axis {other}: transpose it first."
        elif filters.inputs == 1 and filters.outputs == channels:
            advice = f" A depthwise convolution needs {show_dim(channels)} groups."
        raise mismatch(
            f"{described(at[0], tensor)} has {show_dim(channels)} {noun} on axis {axis}, but "
            f"the weight {described(at[1], filters.weight)} expects {show_dim(filters.inputs)}{groups}.{advice}",
            at[0],
        )
    for count in (filters.inputs, filters.outputs):
        if filters.groups > 1 and not require(MultipleOf(count, filters.groups)):
            weight = described(at[1], filters.weight)
            raise mismatch(
                f"The {show_dim(count)} channels of the weight {weight} do not divide into {filters.groups} groups.",
                at[1],
            )


def convolve(
    tensor: TensorType,
    filters: Filters,
    windows: Sequence[Window],
    channels_last: bool = False,
    at: Sequence[int] = (0, 1),
) -> TensorType:
    batch, channels, sizes = image_parts(tensor, len(windows), channels_last, at[0])
    _check_channels(tensor, channels, filters, channels_last, at)
    _require_fit(tensor, windows, 0, channels_last, at[0])
    output_size = list(map(slide, sizes, windows))
    return image(tensor.dtype or filters.weight.dtype, batch, filters.outputs, output_size, channels_last)


def convolve_transposed(
    tensor: TensorType,
    filters: Filters,
    windows: Sequence[Window],
    extras: Sequence[int] = (),
    channels_last: bool = False,
    at: Sequence[int] = (0, 1),
) -> TensorType:
    """Infers a transposed convolution. `extras` is the output padding, added to the end of each spatial axis."""
    batch, channels, sizes = image_parts(tensor, len(windows), channels_last, at[0])
    _check_channels(tensor, channels, filters, channels_last, at)
    output_sizes = list(map(slide_transposed, sizes, windows, extras or [0] * len(windows)))
    output_sizes = [None if less(size, 0) else size for size in output_sizes]
    return image(tensor.dtype or filters.weight.dtype, batch, filters.outputs, output_sizes, channels_last)


def padding_before(size: Dim, window: Window) -> int | None:
    if not isinstance(window.padding, str):
        return window.padding[0]
    if size is None:
        # Many windows are padded alike at every size.
        size = symbol("size", "unnamed")
    covered = add(multiply(subtract(ceil_divide(size, window.stride), 1), window.stride), window.reach)
    total = maximum(subtract(covered, size), 0)
    before = floor_divide(total, 2) if window.padding == "same_upper" else ceil_divide(total, 2)
    return before if isinstance(before, int) else None


def window_geometry(
    tensor: TensorType, windows: Sequence[Window], channels_last: bool = False, at: int = 0
) -> Geometry | None:
    """Describes a window for the receptive field, which needs two spatial axes. Call it after `pool` or `convolve`."""
    if len(windows) != 2:
        return None
    rows, columns = windows
    if not isinstance(rows.reach, int) or not isinstance(columns.reach, int):
        return None
    _, _, (height, width) = image_parts(tensor, 2, channels_last, at)
    return Geometry(
        (rows.reach, columns.reach),
        (rows.stride, columns.stride),
        (padding_before(height, rows), padding_before(width, columns)),
        inputs=(at,),
        axes=(1, 2) if channels_last else (2, 3),
    )
