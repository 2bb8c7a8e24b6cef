"""One inference of one graph: the top-level graph, or a block under the arguments of one call.

Statements wait in a queue, in compute order. One whose types come out as before wakes nothing downstream. A frame
outlives edits and changes to its arguments, and infers again only what they reach.
"""

from __future__ import annotations

import logging
from bisect import insort
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import islice, zip_longest
from math import inf
from time import perf_counter
from typing import Protocol

from opgraph.diagnostics.problems import STATEMENT, internal_error
from opgraph.graph.dimensions import Expr
from opgraph.graph.index import Index
from opgraph.graph.model import Graph, Kind, Node, Splice
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.scope import Scope
from opgraph.graph.types import TensorType
from opgraph.inference.evaluation import DECLARATIONS, Evaluator, Memo
from opgraph.inference.feeds import Feeds
from opgraph.inference.results import NOTHING, OMITTED, FrameResults, Result
from opgraph.operators.context import Reach

logger = logging.getLogger(__name__)

_NODE, _WEIGHT = Kind.NODE, Kind.WEIGHT
# This many remembered results take about a quarter of a millisecond, after which the clock is read.
_LONGEST_RECALL = 200
# For more readers than this, sorting the queue is quicker than finding the place of each.
_MOST_INSERTED = 500


class OutOfTimeError(Exception):
    """The slice ended inside a block. Rules are pure, so the node's rule can be run again up to that point."""


class TooLargeError(Exception):
    """Blocks nest or multiply past a limit. The outermost call catches it."""


class FrameHost(Protocol):
    """What a frame needs of the engine."""

    index: Index
    main: Frame
    problem_revision: int

    def memo_for(self, imports: Mapping[str, int]) -> Memo: ...

    def apply(
        self,
        frame: Frame,
        node: Node,
        operation: Operation,
        inputs: tuple[TensorType | None, ...],
        expected: Mapping[int, TensorType],
    ) -> tuple[Result, bool]: ...


class Frame(Evaluator):
    def __init__(
        self,
        engine: FrameHost,
        scope: Scope,
        attributes: Mapping[str, Attribute] | None = None,
        outer: Frame | None = None,
    ) -> None:
        super().__init__(scope, outer, attributes, engine.memo_for(scope.graph.root.imports))
        self.engine = engine
        self.created: dict[Node, set[Expr]] = {}
        """The symbols that nodes made for sizes that depend on data, which mean something else in each call."""
        self.bodies: dict[Graph, list[Frame]] = {}
        """The frames of its nodes' bodies, one for each time that the node's rule ran the body."""
        self.entered: list[tuple[Frame, Reach]] = []
        """The blocks that the next node's rule had run, in order, when it was interrupted. It takes them up again."""
        self.pending: dict[Node, None] = dict.fromkeys(scope.graph.statements)
        self._queue: list[Node] | None = None
        """It has the pending statements, with the next one last."""
        self._given: Sequence[TensorType | None] | None = None
        self._captured: dict[str, Hashable] = {}
        """What each captured name stood for when its readers were inferred."""
        self._captures_may_differ = True
        self._types_by_name: dict[str, TensorType] = {}
        """A cache for the first pass over the graph, of the names that mean the same to every reader."""

    @property
    def _model_feeds(self) -> Feeds | None:
        return self.engine.main.feeds

    def _run_rule(
        self,
        node: Node,
        operation: Operation,
        inputs: tuple[TensorType | None, ...],
        expected: Mapping[int, TensorType],
    ) -> tuple[Result, bool]:
        return self.engine.apply(self, node, operation, inputs, expected)

    def _input_types(self, node: Node) -> tuple[TensorType | None, ...]:
        remembered = tuple(map(self._types_by_name.get, node.inputs))
        return super()._input_types(node) if None in remembered else remembered

    @property
    def has_assumptions(self) -> bool:
        """Tells whether it has inferred backwards. What it learnt that way cannot be taken back."""
        return bool(self._assumed)

    def block_frame(self, node: Node, block: Graph) -> FrameResults | None:
        # A body has a frame before its node has a result.
        return super().block_frame(node, block) or next(reversed(self.bodies.get(block, ())), None)

    # Changes

    def bind(self, arguments: Sequence[TensorType | None]) -> None:
        """Prepares for a run of its block. It wakes the readers of whatever differs from the last run."""
        has_run, self._given = self._given is not None, arguments
        self._bind_inputs()
        if self.outer is not None and self._captures_may_differ:
            self._captures_may_differ = False
            before, self._captured = self._captured, {name: self._capture(name) for name in self.scope.unresolved}
            changed = [name for name, value in self._captured.items() if before.get(name) != value]
            if changed and has_run:
                self.wake(self._readers(changed))

    def _bind_inputs(self) -> None:
        if self._given is None:
            return
        graph, before = self.scope.graph, self.arguments
        # A function's parameter that the call leaves out is an omitted input. A body's has its declared type.
        missing = OMITTED if graph.owner is None else None
        inputs = graph.inputs
        pairs = ((node, type_ or missing) for node, type_ in zip_longest(inputs, self._given[: len(inputs)]))
        self.arguments = {node: type_ for node, type_ in pairs if type_ is not None}
        if changed := [node for node in inputs if before.get(node) is not self.arguments.get(node)]:
            self.wake(changed)

    def _capture(self, name: str) -> Hashable:
        assert self.scope.graph.owner is not None
        producer, types = self._arriving(name, self.scope.graph.owner)
        return (producer.kind, producer.outputs.index(name), types) if producer else ()

    def splice(self, splice: Splice) -> None:
        """Follows an edit of its graph. The scope has been updated already."""
        successors = self._successors(splice)
        kept_bodies = {body for node in splice.added if not node.broken for body in node.bodies}
        for node in splice.removed:
            self.pending.pop(node, None)
            self.created.pop(node, None)
            old = self.results.pop(node, NOTHING)
            self.nodes_with_problems.discard(node)
            self.objections.replace(node, old.verdicts, ())
            for body in set(node.bodies) - kept_bodies:
                self.bodies.pop(body, None)
            # The old result stands until the successor has been inferred, so that its marks do not flicker, and so
            # that its readers are woken only if the types differ.
            if node in successors:
                blocks = tuple(each for each in old.blocks if each[0].scope.graph.owner is not node)
                self._store(successors[node], old._replace(blocks=blocks))

        self.wake(splice.added)
        unpaired = {*splice.removed, *splice.added} - {*successors, *successors.values()}
        self.wake(self._readers(name for node in unpaired for name in node.outputs))
        declared = (name for node in unpaired if node.kind in DECLARATIONS for name in node.inputs)
        self.wake(holder for name in declared for holder in self.scope.definitions.holders(name))
        self._bind_inputs()

    def _successors(self, splice: Splice) -> dict[Node, Node]:
        """Pairs removed statements with added ones that readers cannot tell from them, except by their types."""
        scope = self.scope
        candidates = {(node.kind, node.outputs): node for node in splice.added if any(node.outputs)}
        pairs = {}
        for old in splice.removed:
            new = candidates.pop((old.kind, old.outputs), None)
            if new is None or old not in self.results or old.broken != new.broken:
                continue
            is_unique = all(len(scope.distinct_definitions(name)) <= 1 for name in new.outputs)
            has_same_ports = old.operation is new.operation or not scope.conventions.addresses_by_node
            if is_unique and has_same_ports:
                pairs[old] = new
        return pairs

    def recapture(self, names: Iterable[str]) -> None:
        """Follows an edit after which its body has begun or ceased to capture these names."""
        for name in names:
            self._captured.pop(name, None)
            self.wake(self.scope.declarations.get(name, ()))

    def restart(self) -> None:
        """Infers all again, after a change on which any rule may depend. The old results stand meanwhile."""
        self.memo = self.engine.memo_for(self.scope.graph.root.imports)
        self.revisit(self.scope.graph.statements)
        for frames in self.bodies.values():
            for frame in frames:
                frame.restart()

    def wake(self, nodes: Iterable[Node]) -> None:
        """Makes statements wait to be inferred again, because something that they read may have changed."""
        nodes = list(nodes)
        self._doubt_captures(nodes)
        self.revisit(nodes)

    def revisit(self, nodes: Iterable[Node]) -> None:
        """Does the same for nodes whose inputs and captures are as they were, but whose blocks have changed."""
        self.pending.update(dict.fromkeys(nodes))
        self._queue = None
        self._types_by_name.clear()
        self.entered.clear()

    def _doubt_captures(self, nodes: Sequence[Node]) -> None:
        for node in nodes if self.bodies else ():
            for body in node.bodies:
                for frame in self.bodies.get(body, ()):
                    frame._captures_may_differ = True

    def _readers(self, names: Iterable[str]) -> list[Node]:
        users, declarations = self.scope.users, self.scope.declarations
        return [reader for name in names for reader in (*users.get(name, ()), *declarations.get(name, ()))]

    # The queue

    def advance(self, deadline: float = inf) -> bool:
        """Infers until nothing waits, or until `perf_counter` passes the deadline. Returns True if nothing waits."""
        if not self.pending:
            return True
        queue = self._sorted_queue() if self._queue is None else self._queue
        while queue:
            node = queue[-1]
            if not self.entered:
                self.created.pop(node, None)
            try:
                new = self._evaluate(node)
            except OutOfTimeError:
                return False
            except TooLargeError:
                raise
            except Exception as error:
                logger.exception("Inferring %r failed", node)
                new = NOTHING.with_problem(internal_error("checking this statement", error, STATEMENT))
            del queue[-1], self.pending[node]
            self.entered.clear()
            old = self._store(node, new)
            if old is None and not new.implied:
                # It is new, so its readers are waiting already.
                self._remember_types(node)
            else:
                self._pass_on(node, old, new, queue)
            if perf_counter() > deadline:
                break
            if old is None:
                self._recall(queue)
        if not queue:
            self._types_by_name.clear()
            self.pending = {}
        return not queue

    def is_settled(self, node: Node) -> bool:
        """Tells whether a statement and all before it are inferred. Backward inference may still add to them."""
        # A request may ask while another thread infers, so the queue is looked at only once.
        upcoming = (self._queue or [])[-1:]
        if not upcoming:
            return not self.pending
        rank = self.engine.index.ordering(self.scope).rank
        return rank(upcoming[0]) > rank(node)

    def blocks_in_progress(self) -> tuple[Node, Sequence[tuple[FrameResults, Reach]]] | None:
        if not self.entered or not self._queue:
            return None
        # Of several runs of one body, the last counts.
        return self._queue[-1], list({frame.scope: (frame, reach) for frame, reach in self.entered}.values())

    def running_frame(self, body: Graph) -> Frame | None:
        """Gives the frame in which a body without inputs is being inferred. Any other body may be run again."""
        frames = (frame for frame, _ in self.entered if frame.scope.graph is body)
        return None if body.inputs else next(frames, None)

    def _sorted_queue(self) -> list[Node]:
        ordering = self.engine.index.ordering(self.scope)
        if ordering.cut is not self._cut and (ordering.cut or self._cut):
            # Consumers that have left the graph have no result.
            self.wake(consumer for _, consumer in ordering.cut ^ self._cut if consumer in self.results)
            self._cut = ordering.cut
        if len(self.pending) == len(self.scope.graph.statements):
            self._queue = ordering.statements()[::-1]
        else:
            self._queue = sorted(self.pending, key=ordering.rank, reverse=True)
        return self._queue

    def _store(self, node: Node, new: Result) -> Result | None:
        """Gives a statement its result, and returns the one that it had."""
        old, self.results[node] = self.results.get(node), new
        before = old or NOTHING
        if new.has_problems or before.has_problems:
            if new.has_problems:
                self.nodes_with_problems.add(node)
            else:
                self.nodes_with_problems.discard(node)
            self.engine.problem_revision += 1
        if new.verdicts is not before.verdicts:
            self.objections.replace(node, before.verdicts, new.verdicts)
            self.engine.problem_revision += 1
        return old

    def _pass_on(self, node: Node, old: Result | None, new: Result, queue: list[Node]) -> None:
        """Queues the readers of types that have changed, and the producers that have learnt something."""
        woken = self._readers(node.outputs) if old is not None and old.types != new.types else []
        if new.implied:
            woken += self._assume(node, new)
        if not woken:
            return
        self._types_by_name.clear()
        self._doubt_captures(woken)
        rank = self.engine.index.ordering(self.scope).rank
        added = dict.fromkeys(reader for reader in woken if reader not in self.pending)
        self.pending |= added
        if len(added) > _MOST_INSERTED:
            queue += added
            queue.sort(key=rank, reverse=True)
        else:
            for reader in added:
                insort(queue, reader, key=lambda each: -rank(each))

    def _remember_types(self, node: Node) -> None:
        """Notes the types of a statement's inputs and results for `_recall`."""
        scope, types = self.scope, self._types_by_name
        if node.kind in DECLARATIONS or scope.conventions.addresses_by_node or self._cut or self.feeds:
            return
        for index, name in enumerate(node.inputs):
            if not name or name in types or len(scope.distinct_definitions(name)) > 1:
                continue
            if (type_ := self.input_type(node, index)) is not None:
                types[name] = type_
        for name, type_ in zip(node.outputs, self.results[node].types, strict=False):
            if name and name not in scope.definitions.duplicates and type_ is not OMITTED:
                types[name] = type_

    def _recall(self, queue: list[Node]) -> None:
        """Gives the next nodes their remembered results, as `_evaluate` would, until one needs more than that.

        Most nodes of a large model repeat an earlier one, and this is five times as fast for them.
        """
        types, memo, results, pending = self._types_by_name, self.memo, self.results, self.pending
        if not types or self._assumed:
            return
        type_of, duplicates = types.get, self.scope.definitions.duplicates
        done = 0
        for node in islice(reversed(queue), _LONGEST_RECALL):
            outputs = node.outputs
            if len(outputs) != 1 or node.broken or node in results:
                break
            if node.kind is _WEIGHT and not self.scope.graph.is_block:
                result = Result((node.declared_type,))
            elif node.kind is not _NODE or node.declared or node.bodies or node.operation.has_references:
                break
            else:
                inputs = tuple(map(type_of, node.inputs))
                result = memo.get((node.operation, inputs, 1, None), NOTHING)
                if None in inputs or result.has_problems or result.implied or result.trusts_declared:
                    break
            if not (result.types and outputs[0]):
                break
            results[node] = result
            if result.verdicts:
                self.objections.replace(node, (), result.verdicts)
            if outputs[0] not in duplicates:
                types[outputs[0]] = result.types[0]
            del pending[node]
            done += 1
        del queue[len(queue) - done :]
