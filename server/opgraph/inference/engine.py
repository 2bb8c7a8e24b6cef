"""Types and shapes of a whole model, kept up to date through edits, a slice of work at a time."""

from __future__ import annotations

import logging
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from math import inf
from time import perf_counter
from weakref import WeakValueDictionary

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import DECLARED, Problem, internal_error
from opgraph.graph.dimensions import Dim, Expr, symbol
from opgraph.graph.index import Index, IndexChange
from opgraph.graph.model import Graph, Kind, Node, Value
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.inference.evaluation import Memo
from opgraph.inference.feeds import Feeds
from opgraph.inference.frames import Frame, OutOfTimeError, TooLargeError
from opgraph.inference.overrides import Overrides
from opgraph.inference.results import NOTHING, OMITTED, FrameResults, Result
from opgraph.operators.context import BlockResult, Reach, RuleContext
from opgraph.operators.driver import Driver
from opgraph.operators.verdicts import INSIDE
from opgraph.shapes.requirements import CURRENT_RECORD, Record
from opgraph.shapes.symbols import substituted, symbols_in
from opgraph.text.names import quoted

logger = logging.getLogger(__name__)

# Results remembered beyond one for each statement; past that, those of earlier versions of the text are dropped.
_SPARE_MEMO_ENTRIES = 5_000
# Each level of blocks takes up to 25 Python frames, so deep nesting needs more than Python allows by default.
_DEEP, _PYTHON_FRAMES = 16, 1000 + 25 * limits.CALL_DEPTH


class Engine:
    def __init__(
        self, index: Index, driver: Driver, overrides: Overrides, least_sizes: Mapping[Expr, int] | None = None
    ) -> None:
        """With `least_sizes` for the inputs' axes, the rules assume nothing that does not follow from them."""
        self.index = index
        self._least_sizes = least_sizes
        self.overrides = overrides
        self.problem_revision = 0
        """Grows whenever the problems found may have changed."""
        self._driver = driver
        self._memos: dict[Hashable, Memo] = {}
        self._calls: dict[Graph, WeakValueDictionary[Hashable, Frame]] = {}
        """For each function, the frame of each list of arguments that a call still has."""
        self._depth = 0
        self._steps_left = 0
        self._began = self._deadline = inf
        self._resuming = False
        # Each function is also inferred with no call in mind, which finds the faults that every call would meet.
        self.roots = {graph: Frame(self, scope) for graph, scope in index.roots.items()}
        self.main: Frame = self.roots[index.model.main]
        self._waiting = list(reversed(self.roots.values()))
        """The root frames that have pending statements, with the next one last."""
        if self.overrides:
            self.main.feeds = Feeds(self.overrides, self.main.scope)

    def memo_for(self, imports: Mapping[str, int]) -> Memo:
        return self._memos.setdefault(tuple(imports.items()), {})

    def splice(self, change: IndexChange) -> None:
        """Follows an edit of the statements. The index has been updated already."""
        self.problem_revision += 1
        self._resuming = False
        splice = change.splice
        for frame in self._frames_of(splice.graph):
            frame.splice(splice)
        for graph, names in change.recaptured.items():
            for frame in self._frames_of(graph):
                frame.recapture(names)
        self._revisit_callers(splice.graph)
        if self.main.feeds is not None:
            self.main.feeds.splice(splice)
            # Which axes a resolution sets depends on the value's readers.
            self.main.wake(self.main.feeds.targets)
            self._put_next([self.main])
        if change.changes_recursion:
            self.restart()
        for memo in self._memos.values():
            if len(memo) > self.index.size + _SPARE_MEMO_ENTRIES:
                memo.clear()

    def replace_functions(self, removed: Sequence[Graph], added: Sequence[Graph]) -> None:
        """Follows a change of the model's functions. The index has been updated already."""
        self.problem_revision += 1
        self._resuming = False
        for function in removed:
            self._calls.pop(function, None)
        self.roots = {graph: self.roots.get(graph) or Frame(self, scope) for graph, scope in self.index.roots.items()}
        self._waiting = [frame for frame in self._waiting if frame.scope.graph in self.roots]
        self._revisit_callers(*added)

    def restart(self) -> None:
        """Infers all again, after a change on which any rule may depend. The old marks stand meanwhile."""
        self.problem_revision += 1
        self._resuming = False
        self._memos.clear()
        self._calls.clear()
        for frame in self.roots.values():
            frame.restart()
        self._waiting = list(reversed(self.roots.values()))

    def _frames_of(self, graph: Graph) -> list[Frame]:
        if graph.owner is None:
            return [self.roots[graph], *self._calls.get(graph, {}).values()]
        return [frame for outer in self._frames_of(graph.owner.graph) for frame in outer.bodies.get(graph, ())]

    def _revisit_callers(self, *edited: Graph) -> None:
        """Queues every node that leads to an edited graph. Its rule finds the frames that it had, and finishes them."""
        blocks, seen = list(edited), set(edited)
        for block in blocks:
            callers: dict[Graph, list[Node]] = {}
            for node in self.index.calls.get(block, ()):
                callers.setdefault(node.graph, []).append(node)
            for graph, nodes in callers.items():
                for frame in self._frames_of(graph):
                    frame.revisit(nodes)
                if graph not in seen:
                    seen.add(graph)
                    blocks.append(graph)
        self._put_next(self.roots[block] for block in reversed(blocks) if block.owner is None)

    def _put_next(self, frames: Iterable[Frame]) -> None:
        woken = dict.fromkeys(frames)
        self._waiting = [*(frame for frame in self._waiting if frame not in woken), *woken]

    @property
    def complete(self) -> bool:
        return not self._waiting

    def advance(self, deadline: float = inf) -> bool:
        self._began, self._deadline = perf_counter(), deadline
        while self._waiting and self._waiting[-1].advance(deadline):
            self._waiting.pop()
            if perf_counter() > deadline:
                break
        return self.complete

    def apply(
        self,
        frame: Frame,
        node: Node,
        operation: Operation,
        inputs: tuple[TensorType | None, ...],
        expected: Mapping[int, TensorType],
    ) -> tuple[Result, bool]:
        """Run the format's rule. Also tells whether any node with that operation and those inputs may share it."""
        if not self._depth and not frame.entered:
            self._steps_left = limits.BLOCK_STEPS + 10 * self.index.size
        place = _Place(self, frame, node)
        ctx = RuleContext(
            operation, inputs, tuple(map(bool, node.outputs)), frame.scope.graph.root.imports, place, expected
        )
        record = Record(self._least_sizes)
        try:
            types = self._infer(ctx, node, record)
            for body in node.bodies:
                if body not in place.blocks:
                    place.run(body, (), {}, Reach.MAYBE)
        except TooLargeError as error:
            if self._depth:
                raise
            # Frames that it left half done must not be taken up by another call.
            self._calls.clear()
            for body in node.bodies:
                frame.bodies.pop(body, None)
            return NOTHING.with_problem(Problem(codes.TOO_LARGE, str(error), group=str(error))), False
        for body in node.bodies:
            del frame.bodies.get(body, [])[place.runs.get(body, 0) :]
        blocks = tuple(place.blocks.values())
        problems = (*ctx.problems, *ctx.suspected)
        has_problems = bool(problems) or any(block.nodes_with_problems for block, _ in blocks)
        implied = tuple(ctx.implied.items())
        if blocks and any(block.objections.by_cause for block, _ in blocks):
            ctx.verdicts += (INSIDE,)
        details = (implied, ctx.trusts_declared, blocks, has_problems, ctx.has_rule, ctx.verdicts, record or None)
        result = Result(types, problems, ctx.geometry, *details)
        return result, not place.used

    def _infer(self, ctx: RuleContext, node: Node, record: Record) -> tuple[TensorType, ...]:
        outer_record = CURRENT_RECORD.set(record)
        try:
            return tuple(self._driver(ctx))
        except (TooLargeError, OutOfTimeError):
            raise
        except Exception as error:
            logger.exception("The rule for %r failed on %r", node, ctx.inputs)
            ctx.problems.append(internal_error(f"checking the operator {quoted(ctx.operation.name)}", error))
        finally:
            CURRENT_RECORD.reset(outer_record)
        return ()

    def enter_function(
        self, function: Graph, arguments: Sequence[TensorType | None], attributes: Mapping[str, Attribute]
    ) -> Frame:
        """Gives a frame that is still to be finished. Calls with the same arguments share one."""
        if function not in self._calls:
            self._calls[function] = WeakValueDictionary()
        key = (tuple(arguments), tuple(attributes.items()))
        frame = self._calls[function].get(key)
        if frame is None:
            self._charge_for(function)
            frame = self._calls[function][key] = Frame(self, self.index.roots[function], attributes)
            frame.bind(arguments)
        return frame

    def enter_body(self, caller: Frame, body: Graph, arguments: Sequence[TensorType | None], run: int) -> Frame:
        """Gives a frame that is still to be finished. It is the one that this run of the body had before, if any."""
        frames = caller.bodies.setdefault(body, [])
        if run == len(frames) or frames[run].has_assumptions:
            self._charge_for(body)
            outer = caller if body.captures else None
            frames[run:] = [Frame(self, caller.scope.bodies[body], caller.attributes, outer)]
        frames[run].bind(arguments)
        return frames[run]

    def _charge_for(self, block: Graph) -> None:
        """Counts a new frame against the limits."""
        self._steps_left -= len(block.statements) + 1
        if self._depth >= limits.CALL_DEPTH:
            raise TooLargeError(f"Blocks nest more than {limits.CALL_DEPTH} deep here, so its results are unknown.")
        if self._depth == _DEEP:
            sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_FRAMES))
        if self._steps_left < 0:
            raise TooLargeError("The calls and loops under this node multiply too far, so its results are unknown.")

    def finish(self, frame: Frame) -> None:
        """Raises OutOfTimeError if the slice ends first."""
        # Getting back to where it stopped takes time too, which must not eat up the whole slice.
        if self._resuming and frame.pending and not frame.entered:
            self._resuming = False
            self._deadline += perf_counter() - self._began
        self._depth += 1
        try:
            if not frame.advance(self._deadline):
                self._resuming = True
                raise OutOfTimeError
        finally:
            self._depth -= 1


class _Place:
    """One node in one frame: the `EngineAccess` of its rule."""

    def __init__(self, engine: Engine, frame: Frame, node: Node) -> None:
        self._engine = engine
        self._frame = frame
        self._node = node
        self._hints: list[str] = []
        self.runs: dict[Graph, int] = {}
        # What a call gives depends on the function's signature even if the rule never runs it, and that may be edited.
        self.used = node in frame.scope.callers
        self.blocks: dict[Graph, tuple[Frame, Reach]] = {}

    def node(self) -> Node:
        self.used = True
        return self._node

    def fresh(self, hint: str) -> Expr:
        repeats = self._hints.count(hint)
        self._hints.append(hint)
        return self._symbol(f"{hint}{repeats + 1 if repeats else ''}")

    def _symbol(self, suffix: str) -> Expr:
        """Named after the node and its graph, so that the same text always gives the same symbol."""
        node, scope = self.node(), self._frame.scope
        name = scope.conventions.value_name(Value(node, 0)) if any(node.outputs[:1]) else ""
        name = f"{name or scope.conventions.node_id(node)}.{suffix}"
        if self._frame is self._engine.main:
            return symbol(name, "data")
        created = symbol(f"{scope.graph.name}/{name}", "data")
        self._frame.created.setdefault(node, set()).add(created)
        return created

    def run(
        self, block: Graph, arguments: Sequence[TensorType | None], attributes: Mapping[str, Attribute], reach: Reach
    ) -> BlockResult:
        self.used = True
        if block.owner is None and block in self._engine.index.recursive:
            return BlockResult((UNKNOWN,) * len(block.outputs), (UNKNOWN,) * len(block.inputs))
        engine, entered, position = self._engine, self._frame.entered, sum(self.runs.values())
        if position == len(entered) and block.owner is None:
            entered.append((engine.enter_function(block, arguments, attributes), reach))
        elif position == len(entered):
            entered.append((engine.enter_body(self._frame, block, arguments, self.runs.get(block, 0)), reach))
        frame = entered[position][0]
        self.runs[block] = self.runs.get(block, 0) + 1
        self._engine.finish(frame)
        self.blocks[block] = (frame, reach)

        def types_of(kind: Kind) -> list[TensorType]:
            types = (frame.results[node].type(0) for node in block.of_kind(kind))
            return [UNKNOWN if type_ is OMITTED else type_ for type_ in types]

        outputs = types_of(Kind.OUTPUT)
        created = (each for symbols in frame.created.values() for each in symbols)
        if frame.created and (escaping := set[Expr]().union(*map(symbols_in, outputs)).intersection(created)):
            renamed: dict[Expr, Dim] = {inner: self._symbol(inner.name) for inner in escaping}
            outputs = [substituted(type_, renamed) for type_ in outputs]
        return BlockResult(tuple(outputs), tuple(types_of(Kind.INPUT)), _has_mismatch(frame))


def _has_mismatch(frame: FrameResults) -> bool:
    frames, seen = [frame], {frame}
    for current in frames:
        for result in map(current.results.__getitem__, current.nodes_with_problems):
            if any(codes.ALL[problem.code].is_mismatch and problem.where != DECLARED for problem in result.problems):
                return True
            inner = {block for block, reach in result.blocks if reach is not Reach.NEVER} - seen
            seen |= inner
            frames += inner
    return False
