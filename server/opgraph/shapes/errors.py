"""The two ways in which shape arithmetic gives up."""

from __future__ import annotations

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Part, Problem


class ShapeError(Exception):
    """The operands provably do not fit. The engine reports it, and the node's results become unknown."""

    def __init__(self, message: str, code: str = codes.SHAPE_MISMATCH, where: Part = OPERATOR) -> None:
        super().__init__(message)
        self.problem = Problem(code, message, where)


class UndecidedError(Exception):
    """The rule lacks something that it needs. The node's results become unknown, in silence."""
