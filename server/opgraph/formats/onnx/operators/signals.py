"""Fourier transforms and their windows."""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Severity, operand
from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.checking import check_flags, require_between, require_one_element, require_scalar
from opgraph.formats.onnx.operators.reading import element_type, opset, sized_by_data
from opgraph.graph.dimensions import Dim, add, floor_divide, less, multiply, show_dim, subtract
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.shapes.axes import described, mismatch, normal_axis, require_rank, resized, with_shape
from opgraph.shapes.creation import fill, require_sizes
from opgraph.shapes.requirements import AnyOf, AtLeast, Equal, combines, require
from opgraph.shapes.tensors import as_dim, scalar_of


def _number(ctx: RuleContext, index: int) -> Dim:
    return as_dim(scalar_of(ctx.input(index)))


def _one_sided(length: Dim) -> Dim:
    return add(floor_divide(length, 2), 1)


def _check_parts(ctx: RuleContext, onesided: bool, inverse: bool = False) -> None:
    """The last axis holds a real number, or the two parts of a complex one. onnxruntime takes a matrix as real."""
    signal = ctx.input(0)
    if not signal.shape:
        return
    parts = signal.shape[-1]
    if not require(AnyOf([Equal(parts, 1), Equal(parts, 2)])):
        with ctx.tolerated(when=signal.rank == 2):
            fault = "must be 1 for real numbers, or 2 for complex ones"
            raise mismatch(f"The last axis of {described(0, signal)} {fault}.", 0)
        return
    needed, kind = (2, "complex") if inverse else (1, "real")
    if onesided and not require(Equal(parts, needed)):
        fault = f"This one-sided transform takes {kind} numbers, so the last axis of {described(0, signal)}"
        ctx.tolerate(mismatch(f"{fault} must be {needed}.", 0))


@define("DFT")
def _dft(ctx: RuleContext) -> Results:
    tensor = ctx.input(0)
    require_rank(tensor, 2)
    with ctx.tolerated():
        require_scalar(ctx, 1, "length")
        require_scalar(ctx, 2, "axis")
    if tensor.shape is None:
        return [TensorType(tensor.dtype)]
    last, onesided, inverse = len(tensor.shape) - 1, ctx.attribute("onesided"), ctx.attribute("inverse")
    _check_parts(ctx, bool(onesided), bool(inverse))
    parts: dict[int, Dim] = {last: 1 if onesided and inverse else 2}
    default_axis = 1 if opset(ctx) < 20 else -2
    axis = _number(ctx, 2) if ctx.has_input(2) else ctx.integer("axis", default_axis)
    if not isinstance(axis, int):
        changed = range(last) if onesided or ctx.has_input(1) else ()
        return [resized(tensor, dict.fromkeys(changed) | parts)]
    axis = normal_axis(axis, tensor)
    if axis == last:
        with ctx.tolerated(when=tensor.rank == 2):
            raise mismatch(f"The last axis of {described(0, tensor)} holds the parts of a number, not a signal.", 0)
        return [TensorType(tensor.dtype)]
    length = tensor.shape[axis]
    combines(length)
    if ctx.has_input(1):
        require_between(ctx, 1, "length", 1)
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
    else:
        _check_parts(ctx, bool(ctx.integer("onesided", 1)))
    check_flags(ctx, "onesided")
    require_between(ctx, 3, "frame length", 1)
    with ctx.tolerated():
        if signal.rank != 2:
            ctx.with_rank(0, 3)
        require_scalar(ctx, 1, "step", or_vector=True)
        require_between(ctx, 1, "step", 1)
        require_scalar(ctx, 3, "frame length")
        with_shape(window, [_number(ctx, 3)], 2, "to cover a frame")
    batch, samples = signal.shape[:2] if signal.shape else (None, None)
    length = _number(ctx, 3)
    if length is None and window.shape:
        length = window.shape[0]
    require_sizes([length])
    if not require(AtLeast(length, 1), AtLeast(samples, length)):
        ctx.tolerate(mismatch(f"The signal {described(0, signal)} has no frame of {show_dim(length)} samples.", 0))
    frames = add(floor_divide(subtract(samples, length), _number(ctx, 1)), 1)
    bins = _one_sided(length) if ctx.integer("onesided", 1) else length
    result = TensorType(signal.dtype, (batch, None if less(frames, 1) else frames, bins, 2))
    return [sized_by_data(ctx, result, 1, 3, axes=(1, 2))]


@define("BlackmanWindow HammingWindow HannWindow")
def _window(ctx: RuleContext) -> Results:
    require_scalar(ctx, 0, "size")
    with ctx.tolerated(when=_number(ctx, 0) == 0):
        require_between(ctx, 0, "size", 1)
    return [sized_by_data(ctx, fill(element_type(ctx, "output_datatype", "float32"), [_number(ctx, 0)]), 0)]


@define("MelWeightMatrix")
def _mel_weights(ctx: RuleContext) -> Results:
    for index, meaning in enumerate(("number of bins", "length")):
        require_scalar(ctx, index, meaning)
    for index, meaning in enumerate(("sample rate", "lower edge", "upper edge"), 2):
        require_one_element(ctx, index, meaning)
    with ctx.tolerated():
        require_between(ctx, 0, "number of bins", 1)
        require_between(ctx, 1, "length", 1)
    length = _number(ctx, 1)
    shape = None if less(length, 0) else _one_sided(length), _number(ctx, 0)
    return [sized_by_data(ctx, fill(element_type(ctx, "output_datatype", "float32"), shape), 0, 1)]
