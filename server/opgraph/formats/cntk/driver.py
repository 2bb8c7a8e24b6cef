"""How a CNTK function finds its operator. Its element type, dynamic axes and shape are each found on their own."""

from __future__ import annotations

from contextlib import suppress

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, operand
from opgraph.formats.cntk.conventions import CntkConventions
from opgraph.formats.cntk.notation import AxisNames
from opgraph.formats.cntk.opcodes import BLOCK
from opgraph.formats.cntk.operators import OPERATORS
from opgraph.formats.cntk.operators.dynamic_axes import DynamicAxes, shared_axes
from opgraph.formats.cntk.read.records import DTYPES
from opgraph.formats.cntk.schemas import schema_named
from opgraph.graph.model import Model
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.driver import Driver, run_linked_block
from opgraph.operators.schema import Signature, as_written
from opgraph.operators.table import Operator
from opgraph.shapes.errors import ShapeError, UndecidedError, known


class CntkDriver(Driver):
    table = OPERATORS

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._conventions = CntkConventions(model)
        self._axes = AxisNames(model)
        self._constants = {node.outputs[0] for node in model.main.statements if node.role == "constant"}

    def bind(self, ctx: RuleContext) -> Signature:
        operation = ctx.operation
        return as_written(None if operation.domain else schema_named(operation.name), operation)

    def find(self, ctx: RuleContext) -> Operator:
        return Operator(self._block) if ctx.operation.domain == BLOCK else super().find(ctx)

    def _block(self, ctx: RuleContext) -> Results:
        body = known(next(iter(ctx.node.bodies), None))
        return run_linked_block(ctx, body, self._conventions.links(ctx.node, body))

    def unknown_operator(self, ctx: RuleContext) -> list[Problem]:
        if ctx.operation.domain:
            return []
        return [Problem(codes.UNKNOWN_OP, f"CNTK 2.7 has no operator with the code {ctx.name.removeprefix('Op')}.")]

    def infer(self, ctx: RuleContext, operator: Operator) -> Results:
        # CNTK itself worked out the few types that a file stores.
        ctx.trusts_declared = True
        if ctx.signature.schema is None:
            return super().infer(ctx, operator)
        dtype, axes = self._dtype(ctx), self._dynamic_axes(ctx, operator)
        results = super().infer(ctx, operator)
        if len(results) < 2:
            results = [results[0] if results else UNKNOWN] * len(ctx.outputs)
        return [TensorType(dtype, result.shape, roles=result.roles, dynamic_axes=axes) for result in results]

    def _dynamic_axes(self, ctx: RuleContext, operator: Operator) -> DynamicAxes:
        if operator.dynamic_axes is not None:
            with suppress(UndecidedError):
                return operator.dynamic_axes(ctx)
        return shared_axes(ctx, self._axes)

    def _dtype(self, ctx: RuleContext) -> str | None:
        if (new := ctx.attribute("newDataType")) is not None:
            return str(new) if new in DTYPES.values() else None
        dtypes = {index: ctx.input(index).dtype for index in range(len(ctx.inputs))}
        if len(set(dtypes.values())) > 1:
            # Constants are converted to fit.
            names = ctx.node.inputs
            dtypes = {index: dtype for index, dtype in dtypes.items() if names[index] not in self._constants} or {
                0: dtypes[0]
            }
        typed = [(index, dtype) for index, dtype in dtypes.items() if dtype]
        if not typed:
            return None
        first, result = typed[0]
        for index, dtype in typed:
            if dtype != result and (ctx.operation.name, result, dtype) != ("BatchNormalization", "float16", "float32"):
                message = f"{operand(first)} is {result}, but {operand(index)} is {dtype}. Cast one of them."
                raise ShapeError(message, codes.TYPE_MISMATCH, Part("input", index))
        return result
