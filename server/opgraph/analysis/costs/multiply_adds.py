"""Counting the multiply-adds of a graph, through its calls, branches and loops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.costs.placement import module_of, module_of_block
from opgraph.analysis.modules import Module
from opgraph.analysis.trials import definition_of, operand_types, operation_in
from opgraph.graph.dimensions import Dim, Expr, substitute, symbols_of
from opgraph.graph.dimensions.terms import Known, combine, expand_product
from opgraph.graph.model import Graph, Node
from opgraph.graph.ordering import cyclic_components
from opgraph.graph.scope import Scope
from opgraph.inference.results import FrameResults, Result
from opgraph.interruption import interruptible
from opgraph.operators.context import Reach
from opgraph.operators.costs import uncountable
from opgraph.operators.table import Operator
from opgraph.shapes.errors import ShapeError, UndecidedError
from opgraph.shapes.symbols import symbols_in

# Branches are compared with every axis at this size.
_TYPICAL_SIZE = 128

NO_RULE = "opgraph has no rule for the operator"
_NOT_FROM_SHAPES = "the count does not follow from the shapes"
_UNKNOWN_SIZE = "a size is unknown"
_SIZE_IN_BLOCK = "a size in a block depends on the data or on the turn"
_UNKNOWN_TURNS = "it is not known how often the block runs"
_IN_CYCLE = "it is not known how often the loop around it runs"


@dataclass(slots=True)
class Work:
    """The multiply-adds of a node, a block or a model."""

    by_module: dict[Module, Known] = field(default_factory=dict)
    uncounted: dict[Node, str] = field(default_factory=dict)
    """Each of these nodes has a clause that says why it is missing from the count."""
    branching: set[Node] = field(default_factory=set)
    """The branches of these nodes differ, and the one with the most multiply-adds is counted."""

    @property
    def total(self) -> Known:
        return total_of(self.by_module.values())


def total_of(counts: Iterable[Known]) -> Known:
    """Unlike `add`, it sets no limit to the length of the expression."""
    return combine(*((1, count) for count in counts))


def work_of(analysis: Analysis, frame: FrameResults) -> Work:
    """Counts one run of a graph. The analysis must be complete."""
    return analysis.derived(_Counter).of_frame(frame)


def work_of_nodes(analysis: Analysis, nodes: Iterable[Node], frame: FrameResults) -> Work:
    """Counts some nodes of a graph. Their own counts are put down to no module, since placing them takes a pass."""
    return analysis.derived(_Counter).of_nodes(nodes, frame, lambda _: ())


class _Counter:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._by_frame: dict[FrameResults, Work] = {}
        self._by_kind: dict[Hashable, Known | str] = {}
        self._looping = cache(self._nodes_on_cycles)

    def of_frame(self, frame: FrameResults) -> Work:
        if frame not in self._by_frame:
            self._by_frame[frame] = self.of_nodes(frame.scope.graph.nodes, frame, partial(module_of, self._analysis))
        return self._by_frame[frame]

    def of_nodes(self, nodes: Iterable[Node], frame: FrameResults, place: Callable[[Node], Module]) -> Work:
        work, counts = Work(), defaultdict[Module, list[Known]](list)
        for node in interruptible(nodes):
            result = frame.result(node)
            if result.blocks:
                for block, turns in self._runs(node, result, work):
                    prefix = module_of_block(self._analysis, node, block.scope.graph)
                    for module, count in self.of_frame(block).by_module.items():
                        counts[(*prefix, *module)].append(expand_product(count, turns))
            elif isinstance(own := self._own(node, frame), str):
                work.uncounted[node] = own
            elif own and node in self._looping(frame.scope) and not result.type(0).dynamic_axes:
                # With dynamic axes, all is counted for one step anyway.
                work.uncounted[node] = _IN_CYCLE
            elif own and frame is not self._analysis.main_frame and not self._has_meaning(own):
                work.uncounted[node] = _SIZE_IN_BLOCK
            elif own:
                counts[place(node)].append(own)
        work.by_module = {module: total_of(parts) for module, parts in counts.items()}
        return work

    def _own(self, node: Node, frame: FrameResults) -> Known | str:
        """Gives the count of a node without blocks, or the reason why there is none."""
        if not node.inputs:
            return 0
        result = frame.result(node)
        kind = operation_in(frame, node), node.graph.root, result.type(0), *operand_types(frame, node)
        if kind not in self._by_kind:
            self._by_kind[kind] = self._counted(node, frame, result)
        return self._by_kind[kind]

    def _counted(self, node: Node, frame: FrameResults, result: Result) -> Known | str:
        try:
            ctx, operator = definition_of(self._analysis, node, frame)
            if self._analysis.conventions.callees(ctx.operation):
                return _UNKNOWN_TURNS
            if operator.cost is None:
                return NO_RULE if operator == Operator() else 0
            if operator.cost is uncountable:
                return _NOT_FROM_SHAPES
            # Where the rule refused the node, its operands may not even have the ranks that the formula reads.
            count = operator.cost(ctx, result.type(0)) if result.type(0).shape is not None else None
        except (ShapeError, UndecidedError):
            count = None
        return _UNKNOWN_SIZE if count is None else count

    def _runs(self, node: Node, result: Result, work: Work) -> list[tuple[FrameResults, Known]]:
        """Gives the blocks that count, each with how often it runs. What is left out is added to `work`."""
        stated: dict[Graph, Dim] = result.record.turns if result.record else {}
        runs: list[tuple[FrameResults, Known]] = []
        branches = []
        for block, reach in result.blocks:
            if reach is Reach.NEVER:
                continue
            inner, turns = self.of_frame(block), stated.get(block.scope.graph, 1 if result.has_rule else None)
            work.uncounted |= inner.uncounted
            work.branching |= inner.branching
            if turns is None or not self._has_meaning(turns):
                if inner.by_module:
                    work.uncounted[node] = _UNKNOWN_TURNS
            elif reach is Reach.MAYBE and block.scope.graph not in stated:
                branches.append(block)
            else:
                runs.append((block, turns))
        if not result.has_rule:
            work.uncounted[node] = NO_RULE
        totals = {block: self.of_frame(block).total for block in branches}
        if len(set(totals.values())) > 1:
            work.branching.add(node)
        if branches:
            runs.append((max(branches, key=lambda block: _typical(totals[block])), 1))
        return runs

    def _has_meaning(self, count: Known) -> bool:
        """A size that a block takes from its data is another in each call and turn, so it cannot be added up."""
        return all(each.origin != "data" or each in self._top_level_sizes for each in symbols_of(count))

    @cached_property
    def _top_level_sizes(self) -> set[Expr]:
        results = self._analysis.main_frame.results.values()
        types = {type_ for result in interruptible(results) for type_ in result.types}
        turns = (count for result in results if result.record for count in result.record.turns.values())
        return set[Expr]().union(*map(symbols_in, types), *map(symbols_of, turns))

    def _nodes_on_cycles(self, scope: Scope) -> set[Node]:
        """In some formats, a loop is a cycle of the graph."""
        if not self._analysis.index.ordering(scope).cut:
            return set()
        edges = ((producer, node) for node in scope.graph.nodes for producer in scope.producers(node))
        return {node for component in cyclic_components(edges) for _, node in component}


def _typical(count: Known) -> int:
    value = substitute(count, dict.fromkeys(symbols_of(count), _TYPICAL_SIZE))
    return value if isinstance(value, int) else 0
