"""The rule for any node: check it against its signature, then infer its shapes. Dtypes follow from the signature."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, repeat

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Severity
from opgraph.formats.tensorflow import opencv
from opgraph.formats.tensorflow.calls import Call
from opgraph.formats.tensorflow.dtypes import UNTAKEN, type_named
from opgraph.formats.tensorflow.library import Library, Meaning, function_names
from opgraph.formats.tensorflow.operators import RULES
from opgraph.formats.tensorflow.operators.randomness import report_randomness
from opgraph.formats.tensorflow.operators.site import SCALAR, Site
from opgraph.formats.tensorflow.schemas import registry
from opgraph.formats.tensorflow.validation import attribute_problems, input_problems
from opgraph.graph.model import Model
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.context import Application
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.text.names import quoted
from opgraph.text.wording import suggestion


class TensorFlowOperators:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._library = Library(model)
        self._producer = int(model.properties.get("producer", 0))
        self._is_opencv = opencv.is_opencv(model)

    def __call__(self, app: Application) -> Sequence[TensorType]:
        meaning = self._library.meaning(app.operation)
        if self._is_opencv:
            return self._infer_for_opencv(app, meaning)
        if meaning is None:
            app.trusts_declared = True
            app.has_rule = False
            self._report_unknown(app)
            return ()
        self._check(app, meaning)
        if any(problem.severity is not Severity.WARNING for problem in app.problems):
            return ()
        report_randomness(app, meaning)
        # Nothing is computed from a value that never comes, so no mismatch there can fail.
        is_untaken = any(UNTAKEN in type_.container for type_ in app.inputs if type_)
        is_untaken &= not app.operation.name.endswith("Merge")
        shapes = self._shapes(app, meaning, is_lenient=is_untaken)
        return _typed(shapes, meaning, is_untaken)

    def _check(self, app: Application, meaning: Meaning) -> None:
        operator, known = meaning.operator, registry()
        app.problems += attribute_problems(app.operation, operator, is_newer=self._producer > known.graph_version)
        if not any(problem.severity is not Severity.WARNING for problem in app.problems):
            app.problems += input_problems(app, meaning)
        if 0 < operator.removed_in <= self._producer:
            message = f"{operator.name} was removed in GraphDef version {operator.removed_in}"
            app.report(
                codes.UNKNOWN_OP, f"{message}, and this graph has version {self._producer}.", group=operator.name
            )
        for slot, name in function_names(app.operation):
            if name.name and not (self._library.find(name) or name.name in known.places or self._model.damaged):
                advice = suggestion(name.name, (each for _, each in self._library.functions))
                message = f"The library has no function {quoted(name.name)}.{advice}"
                app.report(codes.UNDEFINED_NAME, message, Part("attribute", slot), group=name.name)

    def _shapes(self, app: Application, meaning: Meaning, is_lenient: bool) -> Sequence[TensorType]:
        if meaning.inputs is None or len(app.inputs) < len(meaning.inputs):
            return ()
        inputs = [_plain(type_ or UNKNOWN) for type_ in app.inputs]
        rule = None if self._library.named_by(app.operation) else RULES.get(app.operation.name)
        problems = len(app.problems)
        try:
            site = Site(app, inputs, meaning, self._producer)
            shapes = rule(site) if rule else Call(site, meaning, self._library).results()
        except UndecidedError:
            return ()
        except ShapeError:
            if is_lenient:
                return ()
            raise
        if is_lenient:
            del app.problems[problems:]
        if shapes is None:
            shapes = _dataset(meaning)
            app.trusts_declared = True
            app.has_rule = bool(shapes)
        return [shapes] if isinstance(shapes, TensorType) else shapes

    def _report_unknown(self, app: Application) -> None:
        name, known = app.operation.name, registry()
        if name and not self._model.damaged:
            advice = suggestion(name, [*known.places, *(each for _, each in self._library.functions)])
            message = f"{quoted(name)} is neither an operator of TensorFlow {known.release} nor a function here."
            advice = advice or " The library that registers it must be loaded first."
            app.report(codes.UNKNOWN_OP, message + advice, severity=Severity.WARNING, group=name)

    def _infer_for_opencv(self, app: Application, meaning: Meaning | None) -> Sequence[TensorType]:
        """OpenCV asks for no types, and bends operators its own way, so nothing is held against a node."""
        if meaning is None:
            app.has_rule = app.operation.name in opencv.OPERATORS
            return [opencv.infer(app)] if app.has_rule else ()
        return _typed(self._shapes(app, meaning, is_lenient=True), meaning, is_untaken=False)


def _dataset(meaning: Meaning) -> list[TensorType]:
    outputs = meaning.operator.outputs
    return [SCALAR] if "Dataset" in meaning.operator.name and [each.dtype for each in outputs] == ["variant"] else []


def _plain(type_: TensorType) -> TensorType:
    return type_.replace(container=()) if type_.container else type_


def _typed(shapes: Sequence[TensorType], meaning: Meaning, is_untaken: bool) -> list[TensorType]:
    """A rule's results, as many as the signature has and with its dtypes."""
    types = []
    for port, shape in zip(meaning.outputs or (), chain(shapes, repeat(UNKNOWN)), strict=False):
        wanted = type_named(port.dtype)
        container = (UNTAKEN,) * (is_untaken or UNTAKEN in shape.container) + wanted.container
        dtype = wanted.dtype or shape.dtype
        # What a variable holds may change before it is read.
        values = None if wanted.container else shape.values
        types.append(TensorType(dtype, shape.shape, values, roles=shape.roles, container=container, items=shape.items))
    return types
