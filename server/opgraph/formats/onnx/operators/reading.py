"""Reading a node's attributes and constant inputs, whichever form its opset gives them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from sys import maxsize

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Severity
from opgraph.formats.onnx.dtypes import BY_KEYWORD, BY_NUMBER
from opgraph.graph.dimensions import Dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import Application
from opgraph.shapes.axes import resized
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.tensors import dims_of

Results = Sequence[TensorType]


def opset(app: Application) -> int:
    return app.imports.get("", maxsize)


def operands(app: Application) -> list[TensorType]:
    return [app.input(index) for index in range(len(app.inputs))]


def integer(app: Application, name: str, default: int | None = None) -> int:
    value = app.attribute(name, default)
    if not isinstance(value, int):
        raise UndecidedError
    return value


def integers(app: Application, name: str) -> tuple[int, ...] | None:
    value = app.attribute(name)
    if value is None or (isinstance(value, tuple) and all(isinstance(each, int) for each in value)):
        return value
    raise UndecidedError


def bad_attribute(name: str, fault: str) -> ShapeError:
    return ShapeError(f"'{name}' {fault}.", codes.BAD_ATTRIBUTE, Part("attribute", name))


@contextmanager
def tolerated(app: Application, when: bool = True) -> Iterator[None]:
    """For a check that the specification asks for and onnxruntime can pass over: a mismatch is only a warning."""
    try:
        yield
    except ShapeError as error:
        if not when:
            raise
        app.problems.append(error.problem._replace(severity=Severity.WARNING))


def positive(app: Application, name: str, default: int | None = None) -> int:
    value = integer(app, name, default)
    if value < 1:
        raise bad_attribute(name, f"must be at least 1, not {value}")
    return value


def element_type(app: Application, name: str, default: str | None = None) -> str | None:
    """The dtype that an attribute names, by number or, at opset 1, by keyword."""
    value = app.attribute(name)
    if not value:
        return default
    found = BY_KEYWORD.get(value.lower()) if isinstance(value, str) else BY_NUMBER.get(value)
    return found.dtype if found else None


def is_given(app: Application, name: str, index: int) -> bool:
    return app.has_input(index) or name in app.operation.by_name


def listed(app: Application, name: str, index: int) -> tuple[Dim, ...] | None:
    """A list that is an attribute in early opsets and an input in later ones. None if omitted or of unknown length."""
    return dims_of(app.input(index)) if app.has_input(index) else integers(app, name)


def numbers(dims: Sequence[Dim] | None) -> list[int] | None:
    """None unless they are all known numbers."""
    known = [dim for dim in dims or () if isinstance(dim, int)]
    return known if dims is not None and len(known) == len(dims) else None


def sized_by_data(
    app: Application, result: TensorType, *controls: int, axes: Sequence[int] | None = None
) -> TensorType:
    """Give a symbol to each size that is unknown because the inputs `controls` hold values known only at run time."""
    if not result.shape or None not in result.shape:
        return result
    # Where the first input is itself unknown, as after a fault, nothing shows that the data is the cause.
    if (first := app.input(0).shape) is None or None in first:
        return result
    given = [app.input(index) for index in controls if app.has_input(index)]
    if any(control.shape is None for control in given) or all(
        control.values is not None and None not in control.values for control in given
    ):
        return result
    unknown = [axis for axis, size in enumerate(result.shape) if size is None and (axes is None or axis in axes)]
    return resized(result, {axis: app.fresh() for axis in unknown})
