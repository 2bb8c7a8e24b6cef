"""Fourier transforms and their windows."""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Severity, operand
from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.reading import element_type, opset, sized_by_data
from opgraph.graph.dimensions import Dim, add, floor_divide, less, multiply, subtract
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.shapes.axes import normal_axis, require_rank, resized
from opgraph.shapes.creation import fill, require_sizes
from opgraph.shapes.tensors import as_dim, scalar_of


def _number(ctx: RuleContext, index: int) -> Dim:
    return as_dim(scalar_of(ctx.input(index)))


def _one_sided(length: Dim) -> Dim:
    return add(floor_divide(length, 2), 1)


@define("DFT")
def _dft(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    require_rank(tensor, 2)
    if tensor.shape is None:
        return [TensorType(tensor.dtype)]
    last, onesided, inverse = len(tensor.shape) - 1, ctx.attribute("onesided"), ctx.attribute("inverse")
    parts: dict[int, Dim] = {last: 1 if onesided and inverse else 2}
    default_axis = 1 if opset(ctx) < 20 else -2
    axis = _number(ctx, 2) if ctx.has_input(2) else ctx.integer("axis", default_axis)
    if not isinstance(axis, int):
        changed = range(last) if onesided or ctx.has_input(1) else ()
        return [resized(tensor, dict.fromkeys(changed) | parts)]
    axis = normal_axis(axis, tensor)
    length = tensor.shape[axis]
    if ctx.has_input(1):
        length = _number(ctx, 1)
    elif onesided and inverse:
        length = multiply(subtract(length, 1), 2)
    require_sizes([length])
    result = resized(tensor, {axis: _one_sided(length) if onesided and not inverse else length} | parts)
    return [sized_by_data(ctx, result, 1, axes=[axis])]


@define("STFT")
def _stft(ctx: RuleContext) -> Results:
    signal, window = ctx.input(0), ctx.input(2)
    require_rank(signal, 2)
    if signal.rank == 2:
        message = f"The signal {operand(0)} needs a last axis of size 1 to pass onnx's checker."
        ctx.report(codes.SHAPE_MISMATCH, message, Part("input", 0), Severity.WARNING)
    batch, samples = signal.shape[:2] if signal.shape else (None, None)
    length = _number(ctx, 3)
    if length is None and window.shape:
        length = window.shape[0]
    require_sizes([length])
    frames = add(floor_divide(subtract(samples, length), _number(ctx, 1)), 1)
    bins = _one_sided(length) if ctx.integer("onesided", 1) else length
    result = TensorType(signal.dtype, (batch, None if less(frames, 1) else frames, bins, 2))
    return [sized_by_data(ctx, result, 1, 3, axes=(1, 2))]


@define("BlackmanWindow HammingWindow HannWindow")
def _window(ctx: RuleContext) -> Results:
    return [sized_by_data(ctx, fill(element_type(ctx, "output_datatype", "float32"), [_number(ctx, 0)]), 0)]


@define("MelWeightMatrix")
def _mel_weights(ctx: RuleContext) -> Results:
    shape = _one_sided(_number(ctx, 1)), _number(ctx, 0)
    return [sized_by_data(ctx, fill(element_type(ctx, "output_datatype", "float32"), shape), 0, 1)]
