"""RNN, GRU and LSTM."""

from __future__ import annotations

from opgraph.formats.onnx.operators import define
from opgraph.formats.onnx.operators.checking import check_flags, require_between
from opgraph.graph.dimensions import Dim, multiply, show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.costs import recurrent_cost
from opgraph.operators.fixed_axes import report_fixed
from opgraph.operators.table import one_of
from opgraph.shapes.axes import described, with_rank, with_shape
from opgraph.shapes.errors import bad_attribute
from opgraph.shapes.requirements import combines
from opgraph.text.names import counted, quoted
from opgraph.text.wording import listed

_INITIAL_STATES = (5, 6)
_PEEPHOLES = 7
_ACTIVATIONS = (
    *("Affine", "Elu", "HardSigmoid", "LeakyRelu", "Relu", "ScaledTanh", "Sigmoid", "Softplus", "Softsign", "Tanh"),
    "ThresholdedRelu",
)
_ACTIVATIONS_PER_DIRECTION = {"RNN": 1, "GRU": 2, "LSTM": 3}

_CHOICES = {"direction": one_of("forward reverse bidirectional")}


def recurrence(ctx: RuleContext, gates: int | None) -> Results:
    """`gates` is None where the weights are packed in some other way."""
    tensor, batch_first = ctx.input(0), bool(ctx.attribute("layout"))
    steps, batch, features = with_rank(tensor, 3)
    if batch_first:
        steps, batch = batch, steps
    combines(steps)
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
    check_flags(ctx, "layout")
    with ctx.tolerated():
        with_shape(ctx.input(_PEEPHOLES), (directions, multiply(hidden, 3)), _PEEPHOLES, reason)
        require_between(ctx, 4, "lengths", 0, steps)
        _check_activations(ctx, directions)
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


def _check_activations(ctx: RuleContext, directions: int) -> None:
    given = ctx.signature.attributes
    if isinstance(clip := given.get("clip"), float) and clip <= 0:
        raise bad_attribute("clip", f"must be above 0, not {clip:g}. Leave it out to clip nothing")
    names = given.get("activations")
    if not names or ctx.name not in _ACTIVATIONS_PER_DIRECTION:
        return
    needed = directions * _ACTIVATIONS_PER_DIRECTION[ctx.name]
    # RNN's own default lists two, whatever the direction.
    if len(names) != needed and (ctx.name, len(names)) != ("RNN", 2):
        fault = f"has {counted(len(names), 'name')}, but needs {needed} for {counted(directions, 'direction')}"
        raise bad_attribute("activations", fault)
    for name in names:
        if name.lower() not in map(str.lower, _ACTIVATIONS):
            raise bad_attribute("activations", f"has {quoted(name)}, but each must be {listed(_ACTIVATIONS)}")


define("GRU", lambda ctx: recurrence(ctx, 3), choices=_CHOICES, cost=recurrent_cost(0, 1, 2))
define("LSTM", lambda ctx: recurrence(ctx, 4), choices=_CHOICES, cost=recurrent_cost(0, 1, 2))
define("RNN", lambda ctx: recurrence(ctx, 1), choices=_CHOICES, cost=recurrent_cost(0, 1, 2))
