"""What inference found at one statement."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from opgraph.diagnostics.problems import Problem
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.operators.context import Reach
from opgraph.shapes.geometry import Geometry

if TYPE_CHECKING:
    from opgraph.inference.frames import Frame

# The type of a function's parameter that the call leaves out. Rules see it as an omitted input.
OMITTED = TensorType(container=("omitted",))


class Result(NamedTuple):
    types: tuple[TensorType, ...] = ()
    problems: tuple[Problem, ...] = ()
    geometry: Geometry | None = None
    implied: tuple[tuple[int, TensorType], ...] = ()
    trusts_declared: bool = False
    blocks: tuple[tuple[Frame, Reach], ...] = ()
    has_problems: bool = False
    """It has problems, or a block under it has."""
    has_rule: bool = True

    def type(self, port: int) -> TensorType:
        return self.types[port] if port < len(self.types) else UNKNOWN

    def with_type(self, port: int, type_: TensorType) -> Result:
        types = [*self.types, *[UNKNOWN] * (port + 1 - len(self.types))]
        types[port] = type_
        return self._replace(types=tuple(types))

    def with_problem(self, problem: Problem) -> Result:
        return self._replace(problems=(*self.problems, problem), has_problems=True)


NOTHING = Result()
