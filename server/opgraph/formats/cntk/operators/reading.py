"""Attributes of the type that a rule needs. CNTK refuses a model in which one is missing or of another type."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part
from opgraph.graph.types import Shape
from opgraph.operators.context import RuleContext
from opgraph.shapes.errors import ShapeError


def wrong_attribute(ctx: RuleContext, name: str, needed: str) -> ShapeError:
    return ShapeError(f"{ctx.operation.name} needs {needed} as '{name}'.", codes.BAD_ATTRIBUTE, Part("attribute", name))


def number(ctx: RuleContext, name: str, default: int | None = None) -> int:
    found = ctx.attribute(name, default)
    if not isinstance(found, int):
        raise wrong_attribute(ctx, name, "a whole number")
    return found


def numbers(ctx: RuleContext, name: str, default: Sequence[int] | None = None) -> Sequence[int]:
    found = ctx.attribute(name, default)
    if not isinstance(found, tuple | list) or not all(isinstance(item, int) for item in found):
        raise wrong_attribute(ctx, name, "a list of whole numbers")
    return found


def sizes(ctx: RuleContext, name: str) -> Shape:
    return tuple(size if size >= 0 else None for size in numbers(ctx, name))


def axes(ctx: RuleContext) -> Sequence[int | str]:
    """Gives a number for each static axis, and a name for any other."""
    found = ctx.attribute("axisVec", (ctx.attribute("axis"),))
    if not isinstance(found, tuple) or not all(isinstance(axis, int | str) for axis in found):
        raise wrong_attribute(ctx, "axis", "an axis")
    return found
