"""Making the tree of boxes. Blocks, modules, repeats and chunks all fold; a box's members are made on demand."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from math import ceil

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import is_fed
from opgraph.analysis.modules import Module, shared
from opgraph.graph.model import Kind, Node
from opgraph.interruption import interruptible
from opgraph.picture.condensing import Condenser
from opgraph.picture.contents import Contents
from opgraph.picture.costs import Costs
from opgraph.picture.description import CHUNK, BoxKind
from opgraph.picture.items import Instance, Item
from opgraph.picture.sections import Section
from opgraph.picture.sources import is_stored

# A frame around fewer nodes says less than their own names do.
_SMALLEST_MODULE = 3
# A box with more members than this has them in chunks, at most that many of about this size.
_MOST_MEMBERS = 200
_MOST_CHUNKS = 30
_CHUNK_SIZE = 50


class Folder:
    def __init__(self, analysis: Analysis, is_drawn: Callable[[Node], bool], costs: Costs) -> None:
        self._analysis = analysis
        self._contents = Contents(analysis, is_drawn)
        self._condenser = Condenser(analysis, self._contents, costs)

    def top(self, instance: Instance, only: Collection[Node] | None = None) -> list[Item]:
        """Gives the outermost boxes: of the whole graph, or of a few of its statements, unfolded."""
        if only is None:
            return self._grouped(instance, self._contents.statements(instance.graph), None, ())
        return [
            self._single(instance, node, None) for node in self._contents.statements(instance.graph) if node in only
        ]

    def members(self, item: Item) -> list[Item]:
        if item.members is None:
            is_block = item.kind == "block"
            item.members = (
                self._blocks(item) if is_block else self._grouped(item.instance, item.nodes, item, item.module)
            )
        return item.members

    def _blocks(self, item: Item) -> list[Item]:
        call, caller = item.nodes[0], item.instance.frame
        blocks = list(dict.fromkeys(self._analysis.index.blocks(call)))
        item.inner = [
            Instance(block, caller.block_frame(call, block) if caller else None, item, f"{item.id}/{index}/")
            for index, block in enumerate(blocks)
        ]
        if len(blocks) == 1:
            return self._grouped(item.inner[0], self._contents.statements(blocks[0]), item, ())
        return [
            Item(
                inner.prefix,
                "body",
                inner,
                self._contents.statements(block),
                item,
                block.slot or block.name,
                is_open=True,
            )
            for block, inner in zip(blocks, item.inner, strict=True)
        ]

    def _grouped(self, instance: Instance, nodes: Sequence[Node], parent: Item | None, outer: Module) -> list[Item]:
        modules = self._contents.modules(instance.graph)
        is_part = parent is not None and parent.kind in (CHUNK, "repeat")
        if modules and not is_part:
            # One module around everything, such as the model's own class, tells nothing apart.
            computed = (node for node in interruptible(nodes) if node.kind is Kind.NODE and not is_fed(node))
            outer = max(outer, shared(modules.get(node, ()) for node in computed), key=len)
        runs = self._runs(nodes, modules, len(outer))
        if len(runs) > limits.PICTURE_COSTED_STATEMENTS:
            return self._chunks(instance, runs, parent, outer)
        sections = list(map(Section, runs))
        if not is_part:
            sections = self._condenser.condensed(instance, sections, parent, len(outer))
        if len(sections) > _MOST_MEMBERS:
            return self._chunks(instance, runs, parent, outer)
        return [self._item(instance, section, parent, outer) for section in sections]

    def _runs(self, nodes: Sequence[Node], modules: dict[Node, Module], depth: int) -> list[list[Node]]:
        """Gives the nodes of each module at this depth together, and each other node alone."""
        if not modules:
            return [[node] for node in nodes]
        groups: dict[str | Node, list[Node]] = {}
        for node in interruptible(nodes):
            module = modules.get(node, ())
            groups.setdefault(module[depth] if depth < len(module) else node, []).append(node)
        runs = []
        for group in interruptible(groups.values()):
            is_module = len(group) > 1 and sum(not is_stored(node) for node in group) >= _SMALLEST_MODULE
            runs += [group] if is_module else [[node] for node in group]
        return runs

    def _item(self, instance: Instance, section: Section, parent: Item | None, outer: Module) -> Item:
        nodes = section.nodes
        if section.kind is not None:
            item_id = instance.fresh_id(f"{section.kind} {self._analysis.conventions.node_id(nodes[-1])}")
            return Item(item_id, section.kind, instance, nodes, parent, section.title, outer)
        if len(nodes) == 1:
            return self._single(instance, nodes[0], parent)
        modules = self._contents.modules(instance.graph)
        path = shared(modules.get(node, ()) for node in nodes)
        item_id = instance.fresh_id("module " + "/".join(path))
        return Item(item_id, "module", instance, nodes, parent, "/".join(path[len(outer) :]), path)

    def _chunks(self, instance: Instance, runs: list[list[Node]], parent: Item | None, outer: Module) -> list[Item]:
        ends = [run for run in interruptible(runs) if run[0].kind is Kind.OUTPUT or is_fed(run[0])]
        if len(ends) > _CHUNK_SIZE:
            ends = []
        apart = {run[0] for run in ends}
        rest = [run for run in runs if run[0] not in apart]
        size = max(_CHUNK_SIZE, ceil(len(rest) / _MOST_CHUNKS))
        items = [self._single(instance, run[0], parent) for run in ends]
        for start in range(0, len(rest), size):
            nodes = [node for run in rest[start : start + size] for node in run]
            title = f"Part {start // size + 1} of {ceil(len(rest) / size)}"
            item_id = f"{parent.id if parent else ''}/part {start // size}"
            items.append(Item(item_id, CHUNK, instance, nodes, parent, title, outer))
        return items

    def _single(self, instance: Instance, node: Node, parent: Item | None) -> Item:
        inside, name = instance.graph.is_block, self._analysis.conventions.node_id(node)
        kind: BoxKind
        if node.kind is Kind.OUTPUT:
            kind, name = "result" if inside else "output", f"out {''.join(node.inputs)}"
        elif is_stored(node):
            kind = "weight"
        elif is_fed(node):
            kind = "placeholder" if inside else "input"
        else:
            kind = "block" if self._analysis.index.blocks(node) else "node"
        return Item(instance.fresh_id(name), kind, instance, [node], parent)
