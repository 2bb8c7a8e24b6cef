"""Gradients and optimisers."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from opgraph.formats.onnx.operators import TRAINING, define
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.schema import Schema
from opgraph.operators.table import one_of


@define("Gradient", domain=TRAINING)
def _gradient(ctx: RuleContext) -> Results:
    """There is one result for each of the first inputs, which it differentiates by."""
    return [ctx.input(index).replace(values=None) for index in range(len(ctx.outputs))]


def _updated_tensors(inputs_per_tensor: int) -> Callable[[Schema, int], Sequence[int]]:
    """After its rate and step, an optimiser takes several inputs for each tensor, and gives one output fewer."""
    return lambda _, inputs: (max((inputs - 2) // inputs_per_tensor, 1) * (inputs_per_tensor - 1),)


define("Adagrad", domain=TRAINING, output_counts=_updated_tensors(3))
define("Adam", domain=TRAINING, output_counts=_updated_tensors(4))
define("Momentum", domain=TRAINING, output_counts=_updated_tensors(3), choices={"mode": one_of("standard nesterov")})
