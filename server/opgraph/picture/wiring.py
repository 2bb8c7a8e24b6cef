"""What flows between the boxes that show. In an open block, each argument goes to its own placeholder."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.bindings import bindings_of_call
from opgraph.graph.model import Node, Value
from opgraph.interruption import interruptible
from opgraph.picture.description import ArrowKind
from opgraph.picture.items import Instance, Item
from opgraph.picture.sources import stored_behind


class Flow(NamedTuple):
    """A value, and the run of its graph that gives it its type."""

    value: Value
    instance: Instance


class Wiring:
    def __init__(self, analysis: Analysis, items: Iterable[Item], is_left_out: Callable[[Node], bool]) -> None:
        self._analysis = analysis
        self._is_left_out = is_left_out
        self.links: dict[tuple[Item, Item, ArrowKind], dict[Flow, None]] = defaultdict(dict)
        self.weights: dict[Item, dict[Flow, None]] = defaultdict(dict)
        """The weights and the computed sizes that each box uses, and that have no box."""
        self.operators: dict[Item, Item] = {}
        """For an open block, a box for what no placeholder or result stands for, such as a branch's condition."""

        holders = [item for item in items if item.kind == "block" or not item.is_open]
        for item in holders:
            item.instance.shown_in.update(dict.fromkeys(item.nodes, item))
        for item in holders:
            for node in self._with_arrows(item):
                if item.is_open:
                    self._feed_placeholders(item, node)
                else:
                    self._feed(item, node)
                for name in node.controls:
                    self._wait_for(item, node, name)

    def _with_arrows(self, item: Item) -> Iterator[Node]:
        """Yields the nodes of a box, without those that read only what it computes or has read already."""
        if len(item.nodes) < 2:
            yield from item.nodes
            return
        scope = self._analysis.scope(item.instance.graph)
        has_cycles = bool(self._analysis.index.ordering(scope).cut)
        # A repeated name means different values to different readers, and one used early may be its reader's own.
        repeated = scope.definitions.duplicates
        outputs = (name for node in item.nodes for name in node.outputs)
        known = {name for name in outputs if name not in repeated and name not in scope.backward}
        for node in interruptible(item.nodes):
            if node.bodies or node.controls or not known.issuperset(node.inputs):
                yield node
                if not node.ports and not has_cycles:
                    known.update(name for name in node.inputs if name not in repeated)

    def _feed(self, item: Item, node: Node) -> None:
        for value in (*self._analysis.operands(node), *self._captured(node)):
            self._link(item.instance, value, node, item)

    def _captured(self, node: Node) -> Iterator[Value | None]:
        scope = self._analysis.scope(node.graph)
        for name in scope.captures.get(node, ()):
            for user, part in interruptible(scope.uses_by(node, name)):
                if part.kind == "input":
                    yield self._analysis.operand(user, int(part.key))

    def _feed_placeholders(self, block: Item, call: Node) -> None:
        bound = set()
        for inner in block.inner:
            for binding in bindings_of_call(self._analysis, call, inner.graph):
                if target := inner.shown_in.get(binding.placeholder):
                    bound.add(binding.argument)
                    self._link(block.instance, binding.argument, call, target)
                    if binding.feedback is not None:
                        self._feed_back(block, binding.feedback, target)
        captured = set(self._captured(call))
        for value in self._analysis.operands(call):
            # A body's own use of a weight is written into the node that uses it.
            used_inside = value in captured and value is not None and stored_behind(self._analysis, value.node)
            if value is not None and value not in bound and not used_inside:
                self._link(block.instance, value, call, self._operator(block))

    def _feed_back(self, block: Item, output: Node, target: Item) -> None:
        for inner in block.inner:
            source, value = inner.shown_in.get(output), self._analysis.operand(output, 0)
            if source and value and source is not target:
                self.links[source, target, "loop"][Flow(value, _owner(inner, value.node) or inner)] = None

    def _wait_for(self, item: Item, node: Node, name: str) -> None:
        producer = self._analysis.scope(node.graph).producer(name, node)
        owner = producer and _owner(item.instance, producer)
        source = owner.shown_in.get(producer) if owner and producer else None
        if source and producer and source is not item:
            ends = [self._operator(end) if end.is_open else end for end in (source, item)]
            kind: ArrowKind = "cycle" if self._kind(producer, node) == "cycle" else "control"
            self.links.setdefault((ends[0], ends[1], kind), {})

    def _link(self, instance: Instance, value: Value | None, reader: Node, target: Item) -> None:
        owner = value and _owner(instance, value.node)
        if value is None or owner is None:
            return
        holder = owner.shown_in.get(value.node)
        if holder is None:
            if stored_behind(self._analysis, value.node) or self._is_left_out(value.node):
                self.weights[target][Flow(value, owner)] = None
        elif holder is not target or not target.folds or value.node is reader:
            for source in self._sources(holder, value):
                self.links[source, target, self._kind(value.node, reader)][Flow(value, owner)] = None

    def _sources(self, holder: Item, value: Value) -> list[Item]:
        if not holder.is_open:
            return [holder]
        results = [
            inner.shown_in[output]
            for inner in holder.inner
            for output, port in self._analysis.conventions.result_links(value.node, inner.graph)
            if port == value.port and output in inner.shown_in
        ]
        return results or [self._operator(holder)]

    def _kind(self, producer: Node, reader: Node) -> ArrowKind:
        ordering = self._analysis.index.ordering(self._analysis.scope(producer.graph))
        if not ordering.cut:
            return "data"
        while reader.graph is not producer.graph and reader.graph.owner is not None:
            reader = reader.graph.owner
        if (producer, reader) not in ordering.cut:
            return "data"
        return "loop" if self._analysis.conventions.closes_loop(producer, reader) else "cycle"

    def _operator(self, block: Item) -> Item:
        if block not in self.operators:
            self.operators[block] = Item(f"{block.id}/operator", "node", block.instance, block.nodes, block)
        return self.operators[block]


def _owner(instance: Instance, node: Node) -> Instance | None:
    """Gives the instance that holds a statement: this one, or one around it."""
    while instance.graph is not node.graph:
        if instance.call is None:
            return None
        instance = instance.call.instance
    return instance
