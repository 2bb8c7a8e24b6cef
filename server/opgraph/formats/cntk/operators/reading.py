"""Attributes of the type that a rule needs. CNTK refuses a model in which one is missing or of another type."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part
from opgraph.graph.types import Shape
from opgraph.operators.context import Application
from opgraph.shapes.errors import ShapeError, UndecidedError


def bad_attribute(app: Application, name: str, needed: str) -> ShapeError:
    return ShapeError(f"{app.operation.name} needs {needed} as '{name}'.", codes.BAD_ATTRIBUTE, Part("attribute", name))


def number(app: Application, name: str, default: int | None = None) -> int:
    found = app.attribute(name, default)
    if not isinstance(found, int):
        raise bad_attribute(app, name, "a whole number")
    return found


def numbers(app: Application, name: str, default: Sequence[int] | None = None) -> Sequence[int]:
    found = app.attribute(name, default)
    if not isinstance(found, tuple | list) or not all(isinstance(item, int) for item in found):
        raise bad_attribute(app, name, "a list of whole numbers")
    return found


def sizes(app: Application, name: str) -> Shape:
    return tuple(size if size >= 0 else None for size in numbers(app, name))


def axes(app: Application) -> Sequence[int | str]:
    """A number for a static axis, and a name for any other."""
    found = app.attribute("axisVec", (app.attribute("axis"),))
    if not isinstance(found, tuple) or not all(isinstance(axis, int | str) for axis in found):
        raise bad_attribute(app, "axis", "an axis")
    return found


def shape_of(app: Application, index: int = 0) -> Shape:
    """An input's shape, without which the rule cannot go on."""
    shape = app.input(index).shape
    if shape is None:
        raise UndecidedError
    return shape
