"""What inference has found, at one statement and in one graph. The layers above the engine see only this."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opgraph.diagnostics.problems import Problem
from opgraph.graph.model import Graph, Node
from opgraph.graph.operations import Attribute
from opgraph.graph.ordering import Edge
from opgraph.graph.scope import Scope
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.inference.objections import Objections
from opgraph.operators.context import Reach
from opgraph.operators.verdicts import Verdict
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.requirements import Record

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
    record: Record | None = None
    """What the rule stated besides its results, if anything."""

    @property
    def has_fault(self) -> bool:
        """Tells whether there is a problem that is more than a suspicion, here or in a block under the node."""
        return self.has_problems and not (self.problems and all(problem.suspicion for problem in self.problems))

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
        self.attributes: Mapping[str, Attribute] | None = None
        """These are the attributes of the function's call, if one is known."""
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

    def blocks_in_progress(self) -> tuple[Node, Sequence[tuple[FrameResults, Reach]]] | None:
        """If inference has stopped inside a block, gives the node that runs it, and the blocks that it has run."""
        return None

    def input_type(self, reader: Node, index: int) -> TensorType | None:
        """Gives the type of a node's input, or None for a parameter that the call omits."""
        producer, types = self._arriving(reader.inputs[index], reader)
        if producer is None:
            return UNKNOWN
        port = 0 if len(producer.outputs) == 1 and not reader.ports else self.scope.port(reader, index, producer)
        if port is None or not 0 <= port < len(types):
            return UNKNOWN
        return None if types[port] is OMITTED else types[port] or UNKNOWN

    def _arriving(self, name: str, reader: Node) -> tuple[Node | None, tuple[TensorType | None, ...]]:
        """Gives the statement that a name means, here or further out, and its types as that reader may know them."""
        scope = self.scope
        producer = scope.definitions.first.get(name)
        if producer is None:
            if self.outer is None or scope.graph.owner is None:
                return None, ()
            return self.outer._arriving(name, scope.graph.owner)
        if name in scope.definitions.duplicates:
            # Past a second definition, which one is meant is a guess.
            producer = scope.distinct_definitions(name)[0]
            if scope.local_producer(name, reader) is not producer:
                return None, ()
        if self._cut and (producer, reader) in self._cut:
            return producer, producer.declared
        return producer, self.results.get(producer, NOTHING).types
