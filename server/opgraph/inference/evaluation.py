"""Gives one statement its result, from the results of the statements that it reads."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import TypeAlias

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Severity, operand
from opgraph.graph.model import Kind, Node, Value
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.scope import Scope
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.inference.feeds import Feeds
from opgraph.inference.results import NOTHING, OMITTED, FrameResults, Result
from opgraph.shapes.declarations import contradiction, filled
from opgraph.shapes.symbols import substituted, with_unnamed_symbols
from opgraph.text.names import quoted

Memo: TypeAlias = dict[Hashable, Result]
"""Results by operation, input types, outputs and what readers have implied of them."""

_NODE = Kind.NODE
DECLARATIONS = (Kind.OUTPUT, Kind.DECLARATION)


class Evaluator(FrameResults, ABC):
    """The part of a frame that does not depend on the order in which its statements are inferred."""

    def __init__(
        self, scope: Scope, outer: FrameResults | None, attributes: Mapping[str, Attribute] | None, memo: Memo
    ) -> None:
        """Without `attributes`, no call is known, and references to attributes stay open."""
        super().__init__(scope, outer)
        self.attributes = attributes
        self.memo = memo
        self.arguments: dict[Node, TensorType] = {}
        self.feeds: Feeds | None = None
        """Only the frame of the top-level graph has any."""
        self._assumed: dict[Node, dict[int, TensorType]] = {}

    @property
    @abstractmethod
    def _model_feeds(self) -> Feeds | None:
        """Gives the feeds of the top-level graph."""

    @abstractmethod
    def _run_rule(
        self,
        node: Node,
        operation: Operation,
        inputs: tuple[TensorType | None, ...],
        expected: Mapping[int, TensorType],
    ) -> tuple[Result, bool]:
        """Also tells whether any node with that operation and those inputs may share the result."""

    def _assume(self, node: Node, result: Result) -> list[Node]:
        """Pass what a rule implied of its inputs back to their producers, and give those that learnt something."""
        informed = []
        for index, implied in result.implied:
            value = self.scope.operand(node, index)
            if value is not None and value.node in self.results:
                assumed = self._assumed.setdefault(value.node, {})
                known = filled(self.results[value.node].type(value.port), assumed.get(value.port))
                if (better := filled(known, implied)) is not known:
                    assumed[value.port] = better
                    informed.append(value.node)
        return informed

    def _evaluate(self, node: Node) -> Result:
        if node.kind is _NODE:
            result = self._apply(node)
            if node.declared or result.trusts_declared:
                result = self._with_declarations(node, result)
        elif node.kind in DECLARATIONS:
            return self._check_declaration(node)
        else:
            result = Result((self._source_type(node),))
        if node in self._assumed:
            for port, assumed in self._assumed[node].items():
                result = result.with_type(port, filled(result.type(port), assumed))
        if self.feeds:
            # A size may be given for an axis that has no name, and a given shape may bring such axes.
            result = self.feeds.applied(node, self._with_named_axes(node, result))
        return self._with_named_axes(node, result) if node.kind is Kind.INPUT else result

    def _with_named_axes(self, node: Node, result: Result) -> Result:
        if node.kind is Kind.INPUT and node.outputs and not self.scope.graph.is_block:
            name = self.scope.conventions.value_name(Value(node, 0))
            return result.with_type(0, with_unnamed_symbols(result.type(0), name))
        return result

    def _apply(self, node: Node) -> Result:
        if node.broken:
            return NOTHING
        operation = node.operation
        if operation.has_references and self.attributes is not None:
            operation = operation.bound(self.attributes)
        inputs = self._input_types(node)
        outputs = tuple(map(bool, node.outputs)) if "" in node.outputs else len(node.outputs)
        expected = self._assumed.get(node)
        key = (operation, inputs, outputs, tuple(expected.items()) if expected else None)
        result = None if node.bodies else self.memo.get(key)
        if result is None:
            result, shareable = self._run_rule(node, operation, inputs, expected or {})
            if shareable:
                self.memo[key] = result
        return self._check_ports(node, result) if node.ports else result

    def _input_types(self, node: Node) -> tuple[TensorType | None, ...]:
        return tuple([self.input_type(node, i) if name else None for i, name in enumerate(node.inputs)])

    def _check_ports(self, node: Node, result: Result) -> Result:
        conventions = self.scope.conventions
        for index, (name, port) in enumerate(zip(node.inputs, node.ports, strict=False)):
            producer = self.scope.producer(name, node)
            if producer is None or producer.broken or name in self.scope.definitions.duplicates:
                continue
            if port == 0 and self.results.get(producer, NOTHING).types:
                continue
            # The names of ports come from the producer's signature, which may be unknown.
            can_tell = isinstance(port, int) or conventions.output_count(producer) is not None
            if can_tell and self.scope.operand(node, index) is None:
                message = conventions.missing_port(producer, port)
                result = result.with_problem(Problem(codes.UNDEFINED_NAME, message, Part("input", index)))
        return result

    def _source_type(self, node: Node) -> TensorType:
        declared = node.declared_type
        argument = self.arguments.get(node)
        if argument is None:
            return self._with_given_sizes(node, declared) if self.scope.graph.is_block else declared
        # A placeholder's declared shape may be one example's, so it does not stand in for an unknown argument's.
        return argument if argument.dtype or argument is OMITTED else argument.replace(dtype=declared.dtype)

    def _with_declarations(self, node: Node, result: Result) -> Result:
        scope = self.scope
        for port, declared in enumerate(node.declared):
            if declared is not None:
                name = quoted(scope.conventions.value_name(Value(node, port)))
                if problem := contradiction(name, declared, result.type(port), shapes=self._declared_shapes_hold):
                    result = result.with_problem(self._about_value_of(node, problem))
                elif result.trusts_declared:
                    result = self._trusting(node, result, port, declared)
        if result.trusts_declared and not node.ports:
            for port, name in enumerate(node.outputs):
                for declaration in scope.declaring(name):
                    for declared in filter(None, declaration.declared):
                        result = self._trusting(node, result, port, declared)
        return result

    @property
    def _declared_shapes_hold(self) -> bool:
        """They hold for every input that the model allows, and for no other."""
        feeds = self._model_feeds
        return feeds is None or not feeds.contradicts_model

    def _trusting(self, node: Node, result: Result, port: int, declared: TensorType) -> Result:
        if self._declared_shapes_hold:
            trusted = self._with_given_sizes(node, declared)
        else:
            trusted = declared.replace(shape=declared.shape and (None,) * len(declared.shape))
        return result.with_type(port, filled(result.type(port), trusted))

    def _with_given_sizes(self, node: Node, declared: TensorType) -> TensorType:
        """Puts the sizes that the user gave for the inputs' named axes into a statement's declared type."""
        feeds = self._model_feeds
        if feeds is None or not feeds.sizes:
            return declared
        if not self.scope.graph.root.is_block:
            return substituted(declared, feeds.sizes)
        if self.attributes is None:
            return declared
        # A function may mean another axis by the same name, so a size counts only if it reaches this very node.
        operands = (self.input_type(node, index) or UNKNOWN for index in range(len(node.inputs)))
        arriving = {size for type_ in operands for size in type_.shape or ()}
        return substituted(declared, {axis: size if size in arriving else None for axis, size in feeds.sizes.items()})

    def _check_declaration(self, node: Node) -> Result:
        if not node.inputs or node.broken:
            return NOTHING
        # A body waits only for the outer values that it uses, so the type of any other may not be known yet.
        name = node.inputs[0]
        if name not in self.scope.definitions.first and name not in self.scope.unresolved:
            return Result((UNKNOWN,))
        inferred = self.input_type(node, 0) or UNKNOWN
        result = Result((inferred,))
        for declared in filter(None, node.declared):
            if problem := contradiction(operand(0), declared, inferred, shapes=self._declared_shapes_hold):
                result = result.with_problem(self._about_value_of(self.scope.producer(name, node), problem))
        return self._check_ports(node, result) if node.ports else result

    def _about_value_of(self, producer: Node | None, problem: Problem) -> Problem:
        """A wrong declaration is only a warning where no runtime relies on it."""
        is_idle = producer is not None and self.scope.conventions.carries_own_type(producer)
        return problem._replace(severity=Severity.WARNING) if is_idle else problem
