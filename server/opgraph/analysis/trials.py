"""Asks what a node's rule would make of other operands than those that it has. The analysis is left as it is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics.problems import Problem
from opgraph.graph.dimensions import Expr, symbol
from opgraph.graph.model import Graph, Node
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.inference.results import FrameResults
from opgraph.operators.context import BlockResult, Reach, RuleContext
from opgraph.operators.table import Operator
from opgraph.shapes.errors import UndecidedError


class Trial(NamedTuple):
    types: Sequence[TensorType]
    problems: Sequence[Problem]

    def type(self, port: int) -> TensorType:
        return self.types[port] if port < len(self.types) else UNKNOWN


def operand_types(frame: FrameResults, node: Node) -> list[TensorType | None]:
    """Gives what a node's rule was given in one frame. None is an omitted input."""
    return [frame.input_type(node, index) if name else None for index, name in enumerate(node.inputs)]


def try_rule(analysis: Analysis, node: Node, operands: Sequence[TensorType | None]) -> Trial:
    """Runs a node's rule. It enters no block, so the results of a node that has one are unknown."""
    outputs = tuple(map(bool, node.outputs))
    ctx = RuleContext(node.operation, tuple(operands), outputs, node.graph.root.imports, _Detached(node))
    return Trial(analysis.driver(ctx), ctx.problems)


def operation_in(frame: FrameResults, node: Node) -> Operation:
    """Gives a node's operation with the attributes that the frame's call supplies."""
    operation = node.operation
    return operation.bound(frame.attributes) if operation.has_references and frame.attributes is not None else operation


def definition_of(analysis: Analysis, node: Node, frame: FrameResults) -> tuple[RuleContext, Operator]:
    """Gives what a node's rule saw in one frame, and its operator. Like a rule, it may raise UndecidedError."""
    outputs, operands = tuple(map(bool, node.outputs)), tuple(operand_types(frame, node))
    ctx = RuleContext(operation_in(frame, node), operands, outputs, node.graph.root.imports, _Detached(node))
    return ctx, analysis.driver.prepare(ctx)


class _Detached:
    """The `EngineAccess` of a rule that runs outside inference."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def node(self) -> Node:
        return self._node

    def fresh(self, hint: str) -> Expr:
        return symbol(hint, "data")

    def run(
        self, block: Graph, arguments: Sequence[TensorType | None], attributes: Mapping[str, Attribute], reach: Reach
    ) -> BlockResult:
        raise UndecidedError
