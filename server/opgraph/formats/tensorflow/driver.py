"""How a TensorFlow node finds its operator or function. A rule gives the shapes, and the signature the dtypes."""

from __future__ import annotations

from contextlib import suppress
from itertools import chain, repeat

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Severity
from opgraph.formats.tensorflow import opencv
from opgraph.formats.tensorflow.calls import FOLLOWED, Call
from opgraph.formats.tensorflow.dtypes import UNTAKEN, type_named
from opgraph.formats.tensorflow.library import Function, Library, function_names
from opgraph.formats.tensorflow.operators import OPENCV, OPERATORS
from opgraph.formats.tensorflow.operators.randomness import report_unseeded
from opgraph.formats.tensorflow.operators.reading import SCALAR
from opgraph.formats.tensorflow.schemas import registry
from opgraph.formats.tensorflow.signatures import TensorFlowCheck
from opgraph.formats.tensorflow.training_mode import report_training
from opgraph.graph.model import Model, Node
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.driver import Driver
from opgraph.operators.schema import Parameter, Signature
from opgraph.operators.table import Operator
from opgraph.shapes.errors import ShapeError, known
from opgraph.text.names import quoted
from opgraph.text.wording import did_you_mean, nearest_name, suggestion


class TensorFlowDriver(Driver):
    """OpenCV asks for no types, and bends operators its own way, so nothing is held against a node of its graphs."""

    table = OPERATORS

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._library = Library(model)
        self._is_opencv = opencv.is_opencv(model)

    def version(self, ctx: RuleContext) -> int:
        return int(self.model.properties.get("producer", 0))

    def bind(self, ctx: RuleContext) -> Signature:
        return self._library.signature(ctx.operation)

    def find(self, ctx: RuleContext) -> Operator:
        if self._library.named_by(ctx.operation) or ctx.name in FOLLOWED:
            return Operator(lambda ctx: Call(ctx, self._library).results())
        if ctx.signature.schema is not None:
            return self.table.find(ctx.name)
        return self.table.find(ctx.name, OPENCV) if self._is_opencv else Operator()

    def unknown_operator(self, ctx: RuleContext) -> list[Problem]:
        name = ctx.name
        if not name or self.model.damaged or self._is_opencv:
            return []
        message = f"{quoted(name)} is neither an operator of TensorFlow {registry().release} nor a function here."
        meant = nearest_name(name, [*registry().places, *self._function_names()])
        advice = did_you_mean(meant) or " The library that registers it must be loaded first."
        return [Problem(codes.UNKNOWN_OP, message + advice, severity=Severity.WARNING, group=name, suggestion=meant)]

    def _function_names(self) -> list[str]:
        return [name for _, name in self._library.functions]

    def check(self, ctx: RuleContext, operator: Operator) -> list[Problem]:
        if self._is_opencv:
            return []
        is_newer = ctx.version > registry().graph_version
        problems = TensorFlowCheck(ctx, operator, is_newer, lambda: _may_take_lists(ctx.node)).problems()
        removed_in = known(ctx.signature.schema).removed_in
        if 0 < removed_in <= ctx.version:
            message = (
                f"{ctx.name} was removed in GraphDef version {removed_in}, and this graph has version {ctx.version}."
            )
            problems.append(Problem(codes.UNKNOWN_OP, message, group=ctx.name))
        for slot, name in function_names(ctx.operation):
            if name.name and not (self._library.find(name) or name.name in registry().places or self.model.damaged):
                advice = suggestion(name.name, self._function_names())
                message = f"The library has no function {quoted(name.name)}.{advice}"
                problems.append(Problem(codes.UNDEFINED_NAME, message, Part("attribute", slot), group=name.name))
        return problems

    def randomness(self, ctx: RuleContext) -> None:
        if not self._is_opencv:
            report_unseeded(ctx)

    def training_mode(self, ctx: RuleContext) -> None:
        if not self._is_opencv:
            report_training(ctx)

    def infer(self, ctx: RuleContext, operator: Operator) -> Results:
        schema, inputs, outputs, *_ = ctx.signature
        if schema is None:
            return super().infer(ctx, operator)
        # Only a Merge runs without one of its inputs. Its rule needs to see which do not come.
        is_merge = ctx.name in ("Merge", "RefMerge")
        is_untaken = not is_merge and any(UNTAKEN in type_.container for type_ in ctx.operands)
        if not is_merge:
            ctx.inputs = tuple(type_.replace(container=()) if type_.container else type_ for type_ in ctx.operands)

        shapes: Results = ()
        if inputs is not None and len(ctx.inputs) >= len(inputs):
            if is_untaken or self._is_opencv:
                # Nothing is computed from a value that never comes, so no mismatch there can fail.
                reported = len(ctx.problems)
                with suppress(ShapeError):
                    shapes = super().infer(ctx, operator)
                del ctx.problems[reported:]
            else:
                shapes = super().infer(ctx, operator)
        return [_typed(*pair, is_untaken) for pair in zip(outputs or (), chain(shapes, repeat(UNKNOWN)), strict=False)]

    def fall_back(self, ctx: RuleContext) -> Results:
        if ctx.has_rule:
            return ()
        ctx.trusts_declared = True
        schema = ctx.signature.schema
        if schema and "Dataset" in schema.name and [each.dtype for each in schema.outputs] == ["variant"]:
            ctx.has_rule = True
            return [SCALAR]
        return ()


def _may_take_lists(node: Node) -> bool:
    """In a function, `node:output` without an index, or an argument that is a list, may be any number of tensors."""
    if not isinstance(node.graph, Function):
        return False
    lists = {parameter.name for parameter in node.graph.signature.inputs if parameter.variadic}
    return any(
        name in lists or (port and ":" not in str(port)) for name, port in zip(node.inputs, node.ports, strict=True)
    )


def _typed(output: Parameter, result: TensorType, is_untaken: bool) -> TensorType:
    """Gives a rule's result the dtype that the signature has for it."""
    wanted = type_named(output.dtype)
    container = wanted.container
    if is_untaken or UNTAKEN in result.container:
        container = (UNTAKEN, *container)
    # What a variable holds may change before it is read.
    values = None if wanted.container else result.values
    dtype = wanted.dtype or result.dtype
    return TensorType(dtype, result.shape, values, roles=result.roles, container=container, items=result.items)
