"""One function's results: its element type, its dynamic axes and its shape are each found on their own."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, operand
from opgraph.formats.cntk.conventions import CntkConventions
from opgraph.formats.cntk.notation import AxisNames
from opgraph.formats.cntk.opcodes import BLOCK, SIGNATURES
from opgraph.formats.cntk.operators import SHAPES
from opgraph.formats.cntk.operators.dynamic_axes import result_axes
from opgraph.formats.cntk.read.records import DTYPES
from opgraph.graph.conventions import Signature
from opgraph.graph.model import Model
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.context import Application
from opgraph.shapes.declarations import filled
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.text.names import counted

_DRAWS = frozenset({"RandomDistribution", "RandomSample", "RandomSampleInclusionFrequency"})


class CntkRule:
    def __init__(self, model: Model) -> None:
        self._conventions = CntkConventions(model)
        self._axes = AxisNames(model)
        self._constants = {node.outputs[0] for node in model.main.statements if node.role == "constant"}

    def __call__(self, app: Application) -> Sequence[TensorType]:
        name = app.operation.name
        # CNTK itself worked out the few types that a file stores.
        app.trusts_declared = True
        if app.operation.domain:
            app.has_rule = app.operation.domain == BLOCK
            return self._block(app) if app.has_rule else []
        if name not in SHAPES:
            raise ShapeError(f"CNTK 2.7 has no operator with the code {name.removeprefix('Op')}.", codes.UNKNOWN_OP)
        _check_arity(app, SIGNATURES[name])
        _report_randomness(app, name)
        dtype, axes = self._dtype(app), result_axes(app, self._axes)
        try:
            results = SHAPES[name](app)
        except UndecidedError:
            results = UNKNOWN
        if isinstance(results, TensorType):
            results = [results] * len(app.outputs)
        return [TensorType(dtype, result.shape, roles=result.roles, dynamic_axes=axes) for result in results]

    def _block(self, app: Application) -> Sequence[TensorType]:
        for body in app.node.bodies:
            arguments = [
                filled(UNKNOWN if position is None else app.input(position), placeholder.declared[0])
                for placeholder, position, _ in self._conventions.links(app.node, body)
            ]
            return app.run(body, arguments).outputs
        return []

    def _dtype(self, app: Application) -> str | None:
        if (new := app.attribute("newDataType")) is not None:
            return str(new) if new in DTYPES.values() else None
        dtypes = {index: app.input(index).dtype for index in range(len(app.inputs))}
        if len(set(dtypes.values())) > 1:
            # Constants are converted to fit.
            names = app.node.inputs
            dtypes = {index: dtype for index, dtype in dtypes.items() if names[index] not in self._constants} or {
                0: dtypes[0]
            }
        known = [(index, dtype) for index, dtype in dtypes.items() if dtype]
        if not known:
            return None
        first, result = known[0]
        for index, dtype in known:
            if dtype != result and (app.operation.name, result, dtype) != ("BatchNormalization", "float16", "float32"):
                message = f"{operand(first)} is {result}, but {operand(index)} is {dtype}. Cast one of them."
                raise ShapeError(message, codes.TYPE_MISMATCH, Part("input", index))
        return result


def _check_arity(app: Application, signature: Signature) -> None:
    least = sum(not parameter.optional for parameter in signature.inputs)
    most = len(app.inputs) if signature.inputs[-1].variadic else len(signature.inputs)
    if not least <= len(app.inputs) <= most:
        names = ", ".join(parameter.name for parameter in signature.inputs)
        raise ShapeError(
            f"{signature.name} takes ({names}), but has {counted(len(app.inputs), 'input')}.", codes.BAD_ARITY
        )


def _report_randomness(app: Application, name: str) -> None:
    """CNTK picks a seed where the script gives none, and stores it."""
    seed = app.attribute("rngSeed")
    origin = " They start from the stored seed each time the model is loaded." if seed is not None else ""
    if name in _DRAWS:
        app.report(codes.UNSEEDED_RANDOM, f"{name} draws new numbers at every evaluation.{origin}", group=name)
    elif name == "Dropout" and app.attribute("dropoutRate") != 0:
        message = f"Dropout draws new masks at every training step, though not in evaluation.{origin}"
        app.report(codes.UNSEEDED_RANDOM, message, group=name)
    elif name == "OptimizedRNNStack":
        message = "OptimizedRNNStack runs on cuDNN, whose recurrent kernels may give results that differ between runs."
        app.report(codes.UNSEEDED_RANDOM, message, group=name)
