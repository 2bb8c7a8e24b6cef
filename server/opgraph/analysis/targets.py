"""A deployment target: one release of a runtime, which may refuse a model that is valid in its format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from opgraph.diagnostics.problems import Problem
from opgraph.graph.model import Model, Node
from opgraph.graph.operations import Operation
from opgraph.inference.results import FrameResults
from opgraph.operators.context import Reach, Results, RuleContext
from opgraph.operators.verdicts import Verdict


class Support(NamedTuple):
    """One way in which a target takes an operator. Both fields are plain text, for a hover."""

    versions: str
    """The versions of the operator set, such as "opsets 11 to 21"."""
    types: str
    """The types, such as "T: float32, int64". It is empty if they are not known."""


class NodeInFrame(NamedTuple):
    """A node as the model runs it."""

    node: Node
    frame: FrameResults
    reach: Reach


def frame_of(node: Node, frame: FrameResults) -> FrameResults:
    """Gives the frame that has a node's result: this one or, for a captured value, one further out."""
    while frame.scope.graph is not node.graph and frame.outer is not None:
        frame = frame.outer
    return frame


class Target(ABC):
    """It keeps nothing about any model, so one instance serves them all."""

    is_provider = False
    """Whether it hands the nodes that it cannot run to the CPU, with a `target-fallback` verdict for each."""
    calls_functions = True
    """Whether it can call the functions that a model defines."""

    def __init__(self, name: str, version: str) -> None:
        self.name = name
        self.version = version

    @property
    def label(self) -> str:
        """Gives the name for messages, such as "openvino 2026.5"."""
        return f"{self.name} {self.version}"

    @property
    def id(self) -> str:
        """Gives the name as flags and settings spell it."""
        return f"{self.name}@{self.version}"

    def header_problems(self, model: Model) -> Iterable[Problem]:
        """Judges what lies outside the statements. It is asked after every edit, so it must not walk the graph."""
        return ()

    def boundary_problems(self, frame: FrameResults) -> Iterable[tuple[Node, Problem]]:
        """Judges the inputs, outputs and weights of the top-level graph. It too is asked after every edit."""
        return ()

    @abstractmethod
    def verdicts(self, ctx: RuleContext, results: Results, model: Model) -> Iterable[Verdict]:
        """Judges a node that has no error of its own. Of the model, it may read only the header.

        The answer is remembered under the operation and the input types, as a rule's is. An unknown type causes no
        verdict. A call of a function is judged here too, and so is each node of the function.
        """

    def fault_verdicts(self, ctx: RuleContext, model: Model) -> Iterable[Verdict]:
        """Judges a node whose shapes do not fit. That is no error in a branch, but a target may mind."""
        return ()

    def review(self, verdict: Verdict, judged: NodeInFrame) -> Verdict | None:
        """Reconsiders a verdict among the node's neighbours. It gives None if, say, the target drops the node."""
        return verdict

    def puts_up_with(self, problem: Problem, node: Node | None) -> bool:
        """Tells whether the target runs a model that has this warning as it is meant. The warning is then a hint."""
        return False

    @abstractmethod
    def support(self, operation: Operation) -> Sequence[Support]:
        """Tells what the target takes of an operator. The answer is empty if it lacks the operator."""
