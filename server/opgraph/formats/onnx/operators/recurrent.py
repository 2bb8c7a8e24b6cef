"""RNN, GRU and LSTM."""

from __future__ import annotations

from opgraph.formats.onnx.operators import define
from opgraph.graph.dimensions import Dim, multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.fixed_axes import report_fixed
from opgraph.operators.table import one_of
from opgraph.shapes.axes import described, with_rank, with_shape
from opgraph.text.names import counted

_INITIAL_STATES = (5, 6)

_CHOICES = {"direction": one_of("forward reverse bidirectional")}


def recurrence(ctx: RuleContext, gates: int | None) -> Results:
    """`gates` is None where the weights are packed in some other way."""
    tensor, batch_first = ctx.input(0), bool(ctx.attribute("layout"))
    steps, batch, features = with_rank(tensor, 3)
    if batch_first:
        steps, batch = batch, steps
    directions = 2 if ctx.attribute("direction") == "bidirectional" else 1
    hidden: Dim = ctx.positive("hidden_size") if "hidden_size" in ctx.operation.by_name else None
    if hidden is None and gates:
        hidden = ctx.with_rank(2, 3)[2]
    reason = f"for {described(0, tensor)}, hidden size {show_dim(hidden)} and {counted(directions, 'direction')}"
    if gates:
        rows = multiply(hidden, gates)
        with_shape(ctx.input(1), (directions, rows, features), 1, reason)
        with_shape(ctx.input(2), (directions, rows, hidden), 2, reason)
        with_shape(ctx.input(3), (directions, multiply(rows, 2)), 3, reason)
    with_shape(ctx.input(4), (batch,), 4, reason)
    state = (batch, directions, hidden) if batch_first else (directions, batch, hidden)
    for index in _INITIAL_STATES:
        with_shape(ctx.input(index), state, index, reason)
        if (shape := ctx.input(index).shape) and isinstance(fixed := shape[0 if batch_first else 1], int):
            report_fixed(ctx, batch, fixed, 0, index)
    if batch_first:
        sizes = (batch, steps, directions, hidden)
        sequence = TensorType(tensor.dtype, sizes, roles=("batch", "sequence", None, "channel"))
        last = TensorType(tensor.dtype, state, roles=("batch", None, "channel"))
    else:
        sequence = TensorType(tensor.dtype, (steps, *state), roles=("sequence", None, "batch", "channel"))
        last = TensorType(tensor.dtype, state, roles=(None, "batch", "channel"))
    return [sequence, last, last]


define("GRU", lambda ctx: recurrence(ctx, 3), choices=_CHOICES)
define("LSTM", lambda ctx: recurrence(ctx, 4), choices=_CHOICES)
define("RNN", lambda ctx: recurrence(ctx, 1), choices=_CHOICES)
