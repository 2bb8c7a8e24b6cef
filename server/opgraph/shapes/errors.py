"""The two ways in which shape arithmetic gives up."""

from __future__ import annotations

from typing import TypeVar

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Part, Problem
from opgraph.text.names import quoted

T = TypeVar("T")


class ShapeError(Exception):
    """The operands provably do not fit. The driver reports it, and the node's results become unknown."""

    def __init__(self, message: str, code: str = codes.SHAPE_MISMATCH, where: Part = OPERATOR) -> None:
        super().__init__(message)
        self.problem = Problem(code, message, where)


class UndecidedError(Exception):
    """The rule lacks something that it needs. The node's results become unknown, and nothing is reported."""


def bad_attribute(name: str, fault: str) -> ShapeError:
    """Gives the error for an attribute's value. `fault` follows the name, as in "must be at least 1"."""
    return ShapeError(f"{quoted(name)} {fault}.", codes.BAD_ATTRIBUTE, Part("attribute", name))


def known(value: T | None) -> T:
    """Gives a value without which the rule cannot go on."""
    if value is None:
        raise UndecidedError
    return value
