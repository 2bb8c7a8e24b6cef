"""RNN, GRU and LSTM."""

from __future__ import annotations

from opgraph.formats.onnx.operators.reading import Results, positive
from opgraph.graph.dimensions import Dim, multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import Application, Rule
from opgraph.operators.fixed_axes import report_fixed
from opgraph.shapes.axes import described, with_rank, with_shape
from opgraph.text.names import counted

_INITIAL_STATES = (5, 6)


def recurrence(app: Application, gates: int | None) -> Results:
    """`gates` is None where the weights are packed in some other way."""
    tensor, batch_first = app.input(0), bool(app.attribute("layout"))
    steps, batch, features = with_rank(tensor, 3)
    if batch_first:
        steps, batch = batch, steps
    directions = 2 if app.attribute("direction") == "bidirectional" else 1
    hidden: Dim = positive(app, "hidden_size") if "hidden_size" in app.operation.by_name else None
    if hidden is None and gates:
        hidden = with_rank(app.input(2), 3, 2)[2]
    reason = f"for {described(0, tensor)}, hidden size {show_dim(hidden)} and {counted(directions, 'direction')}"
    if gates:
        rows = multiply(hidden, gates)
        with_shape(app.input(1), (directions, rows, features), 1, reason)
        with_shape(app.input(2), (directions, rows, hidden), 2, reason)
        with_shape(app.input(3), (directions, multiply(rows, 2)), 3, reason)
    with_shape(app.input(4), (batch,), 4, reason)
    state = (batch, directions, hidden) if batch_first else (directions, batch, hidden)
    for index in _INITIAL_STATES:
        with_shape(app.input(index), state, index, reason)
        if (shape := app.input(index).shape) and isinstance(fixed := shape[0 if batch_first else 1], int):
            report_fixed(app, batch, fixed, 0, index)
    if batch_first:
        every = TensorType(
            tensor.dtype, (batch, steps, directions, hidden), roles=("batch", "sequence", None, "channel")
        )
        last = TensorType(tensor.dtype, state, roles=("batch", None, "channel"))
    else:
        every = TensorType(tensor.dtype, (steps, *state), roles=("sequence", None, "batch", "channel"))
        last = TensorType(tensor.dtype, state, roles=(None, "batch", "channel"))
    return [every, last, last]


RULES: dict[str, Rule] = {
    "GRU": lambda app: recurrence(app, 3),
    "LSTM": lambda app: recurrence(app, 4),
    "RNN": lambda app: recurrence(app, 1),
}
