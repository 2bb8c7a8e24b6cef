"""One inference of one graph: the top-level graph, or a block under the arguments of one call.

Statements wait in a queue, in compute order. One whose types come out as before wakes nothing downstream.
"""

from __future__ import annotations

import logging
from collections.abc import Hashable, Iterable, Mapping
from heapq import heapify, heappop, heappush
from math import inf
from time import perf_counter
from typing import Protocol

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import STATEMENT, Part, Problem, Severity, internal_error, operand
from opgraph.graph.dimensions import Expr
from opgraph.graph.index import Index
from opgraph.graph.model import Kind, Node, Splice, Value
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.scope import Scope
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.inference.feeds import Feeds
from opgraph.inference.results import NOTHING, OMITTED, FrameResults, Result
from opgraph.shapes.declarations import contradiction, filled
from opgraph.shapes.symbols import substituted, with_unnamed_symbols
from opgraph.text.names import quoted

logger = logging.getLogger(__name__)

_NODE = Kind.NODE
_DECLARATIONS = (Kind.OUTPUT, Kind.DECLARATION)


class OutOfTimeError(Exception):
    """The slice ended inside a block. Rules are pure, so the node's rule can be run again up to that point."""


class TooLargeError(Exception):
    """Blocks nest or multiply past a limit. The outermost call catches it."""


class FrameHost(Protocol):
    """What a frame needs of the engine."""

    index: Index
    main: Frame
    problem_revision: int

    def memo_for(self, imports: Mapping[str, int]) -> dict[Hashable, Result]: ...

    def apply(
        self,
        frame: Frame,
        node: Node,
        operation: Operation,
        inputs: tuple[TensorType | None, ...],
        expected: Mapping[int, TensorType],
    ) -> tuple[Result, bool]: ...


class Frame(FrameResults):
    def __init__(
        self,
        engine: FrameHost,
        scope: Scope,
        arguments: Mapping[Node, TensorType] | None = None,
        attributes: Mapping[str, Attribute] | None = None,
        outer: Frame | None = None,
    ) -> None:
        """Without `attributes`, no call is known, and references to attributes stay open."""
        super().__init__(scope, outer)
        self.engine = engine
        self.arguments = arguments or {}
        self.attributes = attributes
        self.imports = scope.graph.root.imports
        self.memo = engine.memo_for(self.imports)
        self.feeds: Feeds | None = None
        self.created: set[Expr] = set()
        """Symbols for sizes that depend on data, which mean something else in each call."""
        self.pending = set(scope.graph.statements)
        self.entered: list[Frame] = []
        """The blocks that the next node's rule had run, in order, when it was interrupted. It takes them up again."""
        self._assumed: dict[Node, dict[int, TensorType]] = {}
        self._queue: list[tuple[int, int, Node]] | None = None

    def splice(self, splice: Splice) -> None:
        """The scope has been updated already."""
        stale = {node.outputs: self.results[node] for node in splice.removed if node in self.nodes_with_problems}
        for node in splice.removed:
            self.objections.replace(node, self.results.pop(node, NOTHING).verdicts, ())
            self.nodes_with_problems.discard(node)
            self.pending.discard(node)
        for node in splice.added:
            # Its predecessor's marks stand until it has been checked, so that they do not flicker.
            if node.outputs in stale and node.kind is _NODE:
                self.results[node] = stale[node.outputs]._replace(verdicts=())
                self.nodes_with_problems.add(node)
        self.wake(splice.added)
        for node in (*splice.removed, *splice.added):
            self.wake(self._readers(node))
            if node.kind in _DECLARATIONS:
                self.wake(holder for name in node.inputs for holder in self.scope.definitions.holders(name))

    def wake(self, nodes: Iterable[Node]) -> None:
        self.pending.update(nodes)
        self._queue = None
        self.entered.clear()

    def advance(self, deadline: float = inf) -> bool:
        """Infer until nothing waits, or until `perf_counter` passes the deadline. True if nothing waits."""
        if not self.pending:
            return True
        ordering = self.engine.index.ordering(self.scope)
        rank, pending, results = ordering.rank, self.pending, self.results
        if self._queue is None:
            # Consumers that have left the graph have no result.
            pending.update(consumer for _, consumer in ordering.cut ^ self._cut if consumer in results)
            self._cut = ordering.cut
            self._queue = [(rank(node), id(node), node) for node in pending]
            heapify(self._queue)
        queue = self._queue
        while queue:
            node = queue[0][2]
            try:
                new = self._evaluate(node)
            except OutOfTimeError:
                return False
            except TooLargeError:
                raise
            except Exception as error:
                logger.exception("Inferring %r failed", node)
                new = NOTHING.with_problem(internal_error("checking this statement", error, STATEMENT))
            heappop(queue)
            pending.remove(node)
            self.entered.clear()
            old, results[node] = results.get(node), new
            if new.has_problems or (old is not None and old.has_problems):
                self._note_problems(node, new)
            if new.verdicts is not (old or NOTHING).verdicts:
                self.objections.replace(node, (old or NOTHING).verdicts, new.verdicts)
                self.engine.problem_revision += 1
            # Without an old result it is new, and its readers are waiting already.
            woken = self._readers(node) if old is not None and old.types != new.types else []
            if new.implied:
                woken += self._assume(node, new)
            for reader in woken:
                if reader not in pending:
                    pending.add(reader)
                    heappush(queue, (rank(reader), id(reader), reader))
            if perf_counter() > deadline:
                break
        return not queue

    def is_settled(self, node: Node) -> bool:
        """Tells whether a statement and all before it are inferred. Backward inference may still add to them."""
        if not self.pending or not self._queue:
            return not self.pending
        return self._queue[0][0] > self.engine.index.ordering(self.scope).rank(node)

    def _readers(self, node: Node) -> list[Node]:
        users, declarations = self.scope.users, self.scope.declarations
        return [reader for name in node.outputs for reader in (*users.get(name, ()), *declarations.get(name, ()))]

    def _note_problems(self, node: Node, result: Result) -> None:
        if result.has_problems:
            self.nodes_with_problems.add(node)
        else:
            self.nodes_with_problems.discard(node)
        self.engine.problem_revision += 1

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
        elif node.kind in _DECLARATIONS:
            return self._check_declaration(node)
        else:
            result = Result((self._source_type(node),))
        if node in self._assumed:
            for port, assumed in self._assumed[node].items():
                result = result.with_type(port, filled(result.type(port), assumed))
        if self.feeds:
            result = self.feeds.applied(node, result)
        if node.kind is Kind.INPUT and node.outputs and self.scope.graph is self.engine.index.model.main:
            name = self.scope.conventions.value_name(Value(node, 0))
            return result.with_type(0, with_unnamed_symbols(result.type(0), name))
        return result

    def _apply(self, node: Node) -> Result:
        if node.broken:
            return NOTHING
        operation = node.operation
        if operation.has_references and self.attributes is not None:
            operation = operation.bound(self.attributes)
        inputs = tuple([self.input_type(node, i) if name else None for i, name in enumerate(node.inputs)])
        outputs = tuple(map(bool, node.outputs)) if "" in node.outputs else len(node.outputs)
        expected = self._assumed.get(node)
        key = (operation, inputs, outputs, tuple(expected.items()) if expected else None)
        result = None if node.bodies else self.memo.get(key)
        if result is None:
            result, shareable = self.engine.apply(self, node, operation, inputs, expected or {})
            if shareable:
                self.memo[key] = result
        return self._check_ports(node, result) if node.ports else result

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
        declared = next(iter(node.declared), None) or UNKNOWN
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
                    result = result.with_problem(problem)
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
        feeds = self.engine.main.feeds
        return feeds is None or not feeds.contradicts_model

    def _trusting(self, node: Node, result: Result, port: int, declared: TensorType) -> Result:
        if self._declared_shapes_hold:
            trusted = self._with_given_sizes(node, declared)
        else:
            trusted = declared.replace(shape=declared.shape and (None,) * len(declared.shape))
        return result.with_type(port, filled(result.type(port), trusted))

    def _with_given_sizes(self, node: Node, declared: TensorType) -> TensorType:
        """Puts the sizes that the user gave for the inputs' named axes into a statement's declared type."""
        feeds = self.engine.main.feeds
        if feeds is None or not feeds.sizes:
            return declared
        if self.scope.graph.root is self.engine.index.model.main:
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
        inferred = self.input_type(node, 0) or UNKNOWN
        result = Result((inferred,))
        for declared in filter(None, node.declared):
            if problem := contradiction(operand(0), declared, inferred, shapes=self._declared_shapes_hold):
                # A weight carries its own type, so nothing relies on a declaration of it.
                weight = self.scope.producer(node.inputs[0], node)
                is_idle = node.kind is Kind.DECLARATION and weight is not None and weight.kind is Kind.WEIGHT
                result = result.with_problem(problem._replace(severity=Severity.WARNING) if is_idle else problem)
        return self._check_ports(node, result) if node.ports else result
