"""What inference has found, at one statement and in one graph. The layers above the engine see only this."""

from __future__ import annotations

from typing import NamedTuple

from opgraph.diagnostics.problems import Problem
from opgraph.graph.model import Graph, Node
from opgraph.graph.ordering import Edge
from opgraph.graph.scope import Scope
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.inference.objections import Objections
from opgraph.operators.context import Reach
from opgraph.operators.verdicts import Verdict
from opgraph.shapes.geometry import Geometry

# The type of a function's parameter that the call leaves out. Rules see it as an omitted input.
OMITTED = TensorType(container=("omitted",))


class Result(NamedTuple):
    types: tuple[TensorType, ...] = ()
    problems: tuple[Problem, ...] = ()
    geometry: Geometry | None = None
    implied: tuple[tuple[int, TensorType], ...] = ()
    trusts_declared: bool = False
    blocks: tuple[tuple[FrameResults, Reach], ...] = ()
    has_problems: bool = False
    """It has problems, or a block under it has."""
    has_rule: bool = True
    verdicts: tuple[Verdict, ...] = ()
    """The objections of deployment targets. They are no `problems`, since thousands of nodes may have one."""

    def type(self, port: int) -> TensorType:
        return self.types[port] if port < len(self.types) else UNKNOWN

    def with_type(self, port: int, type_: TensorType) -> Result:
        types = [*self.types, *[UNKNOWN] * (port + 1 - len(self.types))]
        types[port] = type_
        return self._replace(types=tuple(types))

    def with_problem(self, problem: Problem) -> Result:
        return self._replace(problems=(*self.problems, problem), has_problems=True)


NOTHING = Result()


class FrameResults:
    """The results in one graph: the top-level graph, or a block under the arguments of one call."""

    def __init__(self, scope: Scope, outer: FrameResults | None) -> None:
        """`outer` is the frame around a body that captures values."""
        self.scope = scope
        self.outer = outer
        self.results: dict[Node, Result] = {}
        self.nodes_with_problems: set[Node] = set()
        self.objections = Objections()
        self._cut: set[Edge] = set()

    def result(self, node: Node) -> Result:
        """Gives a statement's result, which is empty until the statement has been inferred."""
        return self.results.get(node, NOTHING)

    def block_frame(self, node: Node, block: Graph) -> FrameResults | None:
        """Gives the frame in which a node ran one of its blocks."""
        return next((frame for frame, _ in self.result(node).blocks if frame.scope.graph is block), None)

    def input_type(self, reader: Node, index: int) -> TensorType | None:
        """Gives the type of a node's input, or None for a parameter that the call omits."""
        name, frame, user = reader.inputs[index], self, reader
        definitions = self.scope.definitions
        while name not in definitions.first:
            owner = frame.scope.graph.owner
            if frame.outer is None or owner is None:
                return UNKNOWN
            frame, user = frame.outer, owner
            definitions = frame.scope.definitions
        producer = definitions.first[name]
        if name in definitions.duplicates:
            # Past a second definition, which one is meant is a guess.
            producer = frame.scope.distinct_definitions(name)[0]
            if frame.scope.local_producer(name, user) is not producer:
                return UNKNOWN
        port = 0 if len(producer.outputs) == 1 and not reader.ports else frame.scope.port(reader, index, producer)
        if frame._cut and (producer, user) in frame._cut:
            types: tuple[TensorType | None, ...] = producer.declared
        else:
            types = frame.results.get(producer, NOTHING).types
        if port is None or not 0 <= port < len(types):
            return UNKNOWN
        return None if types[port] is OMITTED else types[port] or UNKNOWN
