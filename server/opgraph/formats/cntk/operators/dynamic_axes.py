"""The batch and sequence axes of a result."""

from __future__ import annotations

from opgraph.diagnostics.problems import operand
from opgraph.formats.cntk.notation import BATCH_AXIS, AxisNames
from opgraph.formats.cntk.opcodes import DELAYS
from opgraph.formats.cntk.operators import reading as attributes
from opgraph.formats.cntk.read.records import ALL_AXES, ALL_STATIC_AXES
from opgraph.operators.context import Application
from opgraph.shapes.axes import mismatch
from opgraph.text.names import quoted

Axes = tuple[str, ...] | None

_OVER_THE_MINIBATCH = frozenset(
    {
        *("SumAll", "SquaredError", "CrossEntropyWithSoftmax", "LatticeSequenceWithSoftmax", "EditDistanceError"),
        *("ClassificationError", "ForwardBackward", "Logistic", "LambdaRank", "NDCG", "UnpackBatchAxis"),
    }
)
_LIKE_INPUT = {
    "PackedIndex": 1,
    "GatherPacked": 1,
    "ReconcileDynamicAxis": 1,
    "ToSequenceLikeOp": 1,
    "ScatterPacked": 2,
}
_WITHOUT_SEQUENCE = {"UnpackSequenceOp": 0, "ConvolutionSequenceShape": 1}
# As Times's `inferInputRankToMap`.
_SUM_OVER_SEQUENCE = -2


def result_axes(app: Application, names: AxisNames) -> Axes:
    """Only the operators that are not named here need their operands to agree."""
    name = app.operation.name
    if name in _OVER_THE_MINIBATCH:
        return ()
    if name == "ToBatchAxis":
        return (BATCH_AXIS,)
    if name in _LIKE_INPUT:
        return app.input(_LIKE_INPUT[name]).dynamic_axes
    if name in _WITHOUT_SEQUENCE:
        _require_sequence(app, _WITHOUT_SEQUENCE[name])
        return (BATCH_AXIS,)
    if name in DELAYS:
        _require_sequence(app, 0)
        return app.input(0).dynamic_axes
    if name in ("Where", "ToSequenceOp"):
        new = app.attribute("newDynamicAxes")
        return tuple(map(str, new)) if isinstance(new, tuple) else None
    if name == "ReduceElements":
        return _reduced(app)
    if name == "Times" and app.attribute("inferInputRankToMap") == _SUM_OVER_SEQUENCE:
        return (BATCH_AXIS,)
    return _shared(app, names)


def _require_sequence(app: Application, index: int) -> None:
    axes = app.input(index).dynamic_axes
    if axes is not None and len(axes) < 2:
        raise mismatch(f"{app.operation.name} needs a sequence, but {operand(index)} has no sequence axis.", index)


def _reduced(app: Application) -> Axes:
    axes, named = app.input(0).dynamic_axes, {axis for axis in attributes.axes(app) if isinstance(axis, str)}
    if ALL_AXES in named:
        return ()
    if axes is None:
        return None
    # A sequence axis may also be given as "the operand's", and a tensor has at most one.
    over_sequence = bool(named - {ALL_STATIC_AXES, BATCH_AXIS})
    return tuple(axis for axis in axes if axis not in named and (axis == BATCH_AXIS or not over_sequence))


def _shared(app: Application, names: AxisNames) -> Axes:
    each = [app.input(index).dynamic_axes for index in range(len(app.inputs))]
    having = [(index, axes) for index, axes in enumerate(each) if axes]
    if not having:
        return None if None in each else ()
    first, shared = having[0]
    for index, axes in having:
        if axes != shared:
            raise mismatch(
                f"{operand(first)} is on {_described(shared, names)}, but {operand(index)} is on "
                f"{_described(axes, names)}. Align them with sequence.broadcast_as or reconcile_dynamic_axes.",
                index,
            )
    return shared


def _described(axes: tuple[str, ...], names: AxisNames) -> str:
    if axes == (BATCH_AXIS,):
        return f"the batch axis alone {names.show(axes)}"
    return f"the sequence axis {quoted(axes[-1])} {names.show(axes)}"
