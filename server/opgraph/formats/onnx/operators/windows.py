"""Convolutions and pools."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.onnx.operators.reading import Results, bad_attribute, integers, positive, sized_by_data
from opgraph.graph.dimensions import Dim, add, differ, floor_divide, less, multiply
from opgraph.graph.types import TensorType, show_shape
from opgraph.operators.context import Application, Rule
from opgraph.operators.fixed_axes import report_fixed_features
from opgraph.shapes import windows
from opgraph.shapes.axes import described, mismatch, require_rank, resized, with_rank, with_shape
from opgraph.shapes.creation import fill, require_sizes
from opgraph.shapes.errors import UndecidedError
from opgraph.shapes.tensors import dims_of, like
from opgraph.shapes.windows import Filters, Padding, Window, image, image_parts, window_geometry
from opgraph.text.names import counted, quoted

_AUTO_PADS: dict[str, Padding] = {"SAME_UPPER": "same_upper", "SAME_LOWER": "same_lower", "VALID": (0, 0)}


def _per_axis(app: Application, name: str, count: int, default: int) -> tuple[int, ...]:
    given = integers(app, name) or (default,) * count
    if len(given) != count:
        raise bad_attribute(name, f"has {counted(len(given), 'number')}, but {count} are needed for this kernel")
    if min(given, default=default) < default:
        raise bad_attribute(name, f"is {show_shape(given)}, but none may be below {default}")
    return given


def _windows(app: Application, kernel: Sequence[Dim]) -> list[Window]:
    rank, mode = len(kernel), app.attribute("auto_pad") or "NOTSET"
    if mode != "NOTSET" and mode not in _AUTO_PADS:
        raise bad_attribute("auto_pad", f"is {quoted(str(mode))}, but must be NOTSET, SAME_UPPER, SAME_LOWER or VALID")
    strides, dilations = _per_axis(app, "strides", rank, 1), _per_axis(app, "dilations", rank, 1)
    pads = _per_axis(app, "pads", 2 * rank, 0) if mode == "NOTSET" else ()
    return [
        Window(
            size,
            strides[axis],
            dilations[axis],
            (pads[axis], pads[rank + axis]) if pads else _AUTO_PADS[mode],
            "ceil_inside" if app.attribute("ceil_mode") == 1 else "floor",
        )
        for axis, size in enumerate(kernel)
    ]


def _weight_shape(app: Application, at: int) -> tuple[Dim, Dim, Sequence[Dim]]:
    """Its first two sizes, and the kernel."""
    tensor, weight, stated = app.input(0), app.input(at), integers(app, "kernel_shape")
    require_rank(tensor, 3)
    require_rank(weight, 3, at)
    if tensor.shape and weight.shape and tensor.rank != weight.rank:
        pair = f"{described(0, tensor)} and the weight {described(at, weight)}"
        unbatched = len(tensor.shape) + 1 == len(weight.shape) and tensor.shape[0] == weight.shape[1]
        raise mismatch(f"{pair} must have the same rank.{' The batch axis seems to be missing.' * unbatched}", 0)
    rank = weight.rank or tensor.rank or (len(stated) + 2 if stated else None)
    if rank is None:
        raise UndecidedError
    first, second, *kernel = with_rank(weight, rank, at)
    if stated and (len(stated) != len(kernel) or any(map(differ, stated, kernel))):
        fault = f"is {show_shape(stated)}, but the weight {described(at, weight)} ends in {show_shape(tuple(kernel))}"
        raise bad_attribute("kernel_shape", fault)
    return first, second, stated or kernel


def _check_bias(app: Application, at: int, filters: Filters, weight: int) -> None:
    reason = f"for the output channels of the weight {described(weight, filters.weight)}"
    with_shape(app.input(at), [filters.outputs], at, reason)


def convolution(app: Application, weight: int = 1, bias: int | None = 2, channels_last: bool = False) -> TensorType:
    outputs, inputs, kernel = _weight_shape(app, weight)
    groups, sliding = positive(app, "group", 1), _windows(app, kernel)
    filters = Filters(app.input(weight), multiply(inputs, groups), outputs, groups)
    result = windows.convolve(app.input(0), filters, sliding, channels_last, (0, weight))
    report_fixed_features(app, image_parts(app.input(0), len(kernel), channels_last)[1], filters.inputs, 0, weight)
    if bias is not None:
        _check_bias(app, bias, filters, weight)
    app.geometry = window_geometry(app.input(0), sliding, channels_last)
    return result


def quantized_convolution(app: Application) -> Results:
    return [convolution(app, 3, 8, bool(app.attribute("channels_last"))).replace(dtype=app.input(7).dtype)]


def _deformable_convolution(app: Application) -> Results:
    result = convolution(app, bias=3)
    app.geometry = None
    return [result]


def _transposed_convolution(app: Application) -> Results:
    inputs, outputs, kernel = _weight_shape(app, 1)
    groups, sliding = positive(app, "group", 1), _windows(app, kernel)
    filters = Filters(app.input(1), inputs, multiply(outputs, groups), groups)
    extras = _per_axis(app, "output_padding", len(kernel), 0)
    result = windows.convolve_transposed(app.input(0), filters, sliding, extras)
    _check_bias(app, 2, filters, 1)
    batch, channels, sizes = image_parts(result, len(kernel))
    if stated := integers(app, "output_shape"):
        if len(stated) not in (len(kernel), len(kernel) + 2):
            raise bad_attribute("output_shape", f"has {counted(len(stated), 'number')}, but {len(kernel)} are needed")
        return [image(result.dtype, batch, channels, stated[-len(kernel) :])]
    # SAME would need negative padding where the kernel is shorter than the stride, and runtimes differ there.
    sizes = [
        None if isinstance(window.padding, str) and less(add(window.reach, extra), window.stride) else size
        for size, window, extra in zip(sizes, sliding, extras, strict=True)
    ]
    return [image(result.dtype, batch, channels, sizes)]


def _pool_windows(app: Application) -> list[Window]:
    kernel = integers(app, "kernel_shape")
    if not kernel:
        raise UndecidedError
    return _windows(app, kernel)


def pool(app: Application, channels_last: bool = False) -> Results:
    tensor, sliding = app.input(0), _pool_windows(app)
    result = windows.pool(tensor, sliding, channels_last)
    app.geometry = window_geometry(tensor, sliding, channels_last)
    # onnxruntime leaves dilation out when it works out SAME padding, against the specification.
    axes = enumerate(sliding, 1 if channels_last else 2)
    result = resized(
        result, {i: None for i, each in axes if isinstance(each.padding, str) and each.reach != each.kernel}
    )
    return [result, like(result, "int64")]


def global_pool(app: Application, channels_last: bool = False) -> Results:
    tensor = app.input(0)
    require_rank(tensor, 2)
    if tensor.rank is None:
        return [TensorType(tensor.dtype)]
    batch, channels, sizes = image_parts(tensor, tensor.rank - 2, channels_last)
    app.geometry = window_geometry(tensor, [Window(size) for size in sizes], channels_last)
    return [image(tensor.dtype, batch, channels, [1] * len(sizes), channels_last)]


def _unpool(app: Application) -> Results:
    tensor, sliding = app.input(0), _pool_windows(app)
    if app.has_input(2):
        return [sized_by_data(app, fill(tensor.dtype, dims_of(app.input(2))), 2)]
    batch, channels, sizes = image_parts(tensor, len(sliding))
    sizes = list(map(windows.slide_transposed, sizes, sliding))
    require_sizes(sizes)
    return [image(tensor.dtype, batch, channels, sizes)]


def _column_to_image(app: Application) -> Results:
    tensor, sizes, block = app.input(0), dims_of(app.input(1)), dims_of(app.input(2))
    batch, columns, _ = with_rank(tensor, 3)
    if sizes is None:
        return [TensorType(tensor.dtype)]
    require_sizes(sizes)
    require_sizes(block)
    channels = None if block is None else floor_divide(columns, multiply(*block))
    return [sized_by_data(app, image(tensor.dtype, batch, channels, sizes), 1, 2)]


RULES: dict[str, Rule] = {
    **dict.fromkeys(("AveragePool", "LpPool", "MaxPool"), pool),
    **dict.fromkeys(("GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool"), global_pool),
    "Col2Im": _column_to_image,
    "Conv": lambda app: [convolution(app)],
    "ConvInteger": lambda app: [like(convolution(app, bias=None), "int32")],
    "ConvTranspose": _transposed_convolution,
    "DeformConv": _deformable_convolution,
    "MaxUnpool": _unpool,
    "QLinearConv": quantized_convolution,
}
