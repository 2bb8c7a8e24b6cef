"""How a line of a dump finds its operator or inner graph. Theano's operators have no schemas."""

from __future__ import annotations

import re

from opgraph.diagnostics import codes
from opgraph.formats.theano.conventions import TheanoConventions
from opgraph.formats.theano.operators import OPERATORS
from opgraph.formats.theano.read.labels import family, is_scan
from opgraph.graph.model import Model
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.driver import Driver, run_linked_block
from opgraph.operators.schema import Signature, as_written
from opgraph.operators.table import Operator
from opgraph.shapes.errors import UndecidedError

_RANDOM = re.compile(r"RandomFunction|\w*mrg_uniform|\w+_rv|Gpu\w*Dropout\w*")


class TheanoDriver(Driver):
    table = OPERATORS

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._conventions = TheanoConventions(model)

    def bind(self, ctx: RuleContext) -> Signature:
        return as_written(None, ctx.operation)

    def find(self, ctx: RuleContext) -> Operator:
        name = family(ctx.name)
        operator = self.table.find(name)
        # A Scan's body sees one step, and that of a Blockwise one block.
        if operator.rule or is_scan(ctx.name) or name == "Blockwise" or not self._conventions.callees(ctx.operation):
            return operator
        return Operator(self._call)

    def _call(self, ctx: RuleContext) -> Results:
        block = self._conventions.callees(ctx.operation)[0]
        # A half-typed line may have been one of its outputs.
        if any(node.broken for node in block.statements):
            raise UndecidedError
        return run_linked_block(ctx, block, self._conventions.links(ctx.node, block))

    def randomness(self, ctx: RuleContext) -> None:
        name = family(ctx.name)
        if _RANDOM.fullmatch(name):
            message = "This node draws random numbers. Results differ between runs unless the program seeds its stream."
            ctx.report(codes.UNSEEDED_RANDOM, message)
        elif name.startswith("GpuDnnRNN"):
            message = "This node runs on cuDNN, whose recurrent kernels may differ between runs."
            ctx.report(codes.UNSEEDED_RANDOM, message)

    def infer(self, ctx: RuleContext, operator: Operator) -> Results:
        ctx.trusts_declared = True
        # A dump that was cut short lists no inputs.
        if not ctx.inputs:
            return ()
        results = super().infer(ctx, operator)
        if operator.rule == self._call:
            return results
        # Theano's rules for mixing dtypes depend on its configuration, so only printed ones are shown.
        count = len(ctx.node.declared) if "Composite" in ctx.name else 1
        return [TensorType(None, result.shape) for result in results] * count
