"""The fused RNN, and what goes with sequences."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.diagnostics import codes
from opgraph.formats.mxnet.operators import define
from opgraph.formats.mxnet.operators.randomness import report_random
from opgraph.formats.mxnet.operators.reading import require_shape
from opgraph.graph.dimensions import Dim, add, multiply
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.shapes.axes import described, require_rank, with_rank
from opgraph.shapes.errors import bad_attribute
from opgraph.shapes.requirements import combines

_GATES = {"lstm": 4, "gru": 3, "rnn_relu": 1, "rnn_tanh": 1}


def _parameter_count(ctx: RuleContext, features: Dim, directions: int, emitted: int) -> Dim:
    layers, hidden = ctx.attribute("num_layers"), ctx.attribute("state_size")
    read = add(features, (layers - 1) * directions * emitted)
    # Each gate has weights for the layer's input and for its state, and two biases.
    gates = multiply(add(read, layers * (emitted + 2)), directions * _GATES[ctx.attribute("mode")] * hidden)
    return add(gates, layers * directions * hidden * emitted if ctx.attribute("projection_size") else 0)


def _cost(ctx: RuleContext, result: TensorType) -> Dim:
    steps, batch, features = with_rank(ctx.input(0), 3)
    hidden, directions = ctx.positive("state_size"), 2 if ctx.attribute("bidirectional") else 1
    parameters = _parameter_count(ctx, features, directions, ctx.attribute("projection_size") or hidden)
    biases = 2 * ctx.positive("num_layers") * directions * _GATES[ctx.attribute("mode")] * hidden
    return multiply(steps, batch, add(parameters, -biases))


def _cudnn_randomness(ctx: RuleContext) -> None:
    message = f"On a GPU, {ctx.operation.name} runs in cuDNN, whose results may differ between runs."
    if ctx.attribute("p") > 0:
        report_random(ctx, f"{message} Its dropout is random in training.")
    else:
        ctx.report(codes.UNSEEDED_RANDOM, message)


@define("RNN", randomness=_cudnn_randomness, cost=_cost)
def rnn(ctx: RuleContext) -> Sequence[TensorType]:
    steps, batch, features = with_rank(ctx.input(0), 3)
    hidden, directions = ctx.positive("state_size"), 2 if ctx.attribute("bidirectional") else 1
    emitted = ctx.attribute("projection_size") or hidden
    combines(steps)
    layers, reason = ctx.positive("num_layers") * directions, f"for these attributes and {described(0, ctx.input(0))}"
    require_shape(ctx, 1, (_parameter_count(ctx, features, directions, emitted),), reason)
    widths = (emitted, hidden) if ctx.attribute("mode") == "lstm" else (emitted,)
    states = [require_shape(ctx, at, (layers, batch, width), reason) for at, width in enumerate(widths, 2)]
    require_shape(ctx, 2 + len(widths), (batch,), reason)
    dtype = ctx.input(0).dtype or ctx.input(1).dtype
    output = TensorType(dtype, (steps, batch, directions * emitted), roles=("sequence", "batch", None))
    return [output, *(TensorType(dtype, state) for state in states)][: ctx.output_count]


@define("SequenceLast SequenceMask SequenceReverse")
def with_lengths(ctx: RuleContext) -> TensorType:
    require_rank(ctx.input(0), 2)
    shape, axis = ctx.shape(0), ctx.attribute("axis")
    if axis not in (0, 1):
        raise bad_attribute("axis", f"must be 0 or 1, not {axis}")
    ctx.imply(1, (shape[1 - axis],))
    return TensorType(ctx.input(0).dtype, shape[:axis] + shape[axis + 1 :] if ctx.name == "SequenceLast" else shape)
