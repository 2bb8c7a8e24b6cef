"""The tree of boxes. Blocks, modules and chunks of a long list all fold; a box's members are made on demand."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import is_fed
from opgraph.analysis.modules import Module, modules_of, shared
from opgraph.graph.model import Graph, Kind, Node
from opgraph.inference.results import FrameResults
from opgraph.interruption import interruptible
from opgraph.picture.description import CHUNK, BoxKind
from opgraph.picture.sources import is_stored

# A frame around fewer nodes says less than their own names do.
_SMALLEST_MODULE = 3
# A box with more members than this has them in chunks, at most that many of about this size.
_MOST_MEMBERS = 200
_MOST_CHUNKS = 30
_CHUNK_SIZE = 50


@dataclass(eq=False)
class Instance:
    """A graph as one call runs it. Each call of a function has its own, with its own shapes."""

    graph: Graph
    frame: FrameResults | None
    call: Item | None
    prefix: str
    shown_in: dict[Node, Item] = field(default_factory=dict)
    """The box of each statement that is drawn: its own, or the closed one around it."""
    taken: Counter[str] = field(default_factory=Counter)

    def fresh_id(self, name: str) -> str:
        self.taken[name] += 1
        return f"{self.prefix}{self.taken[name]}:{len(name)}:{name}"


@dataclass(eq=False)
class Item:
    id: str
    kind: BoxKind
    instance: Instance
    nodes: Sequence[Node]
    """In compute order."""
    parent: Item | None
    title: str = ""
    module: Module = ()
    """The module that all its members are in."""
    is_open: bool = False
    members: list[Item] | None = None
    inner: Sequence[Instance] = ()
    """For a block with members, the graphs that it runs."""
    level: int = field(init=False)
    """How many blocks and modules are around it."""

    def __post_init__(self) -> None:
        self.level = self.parent.level + (self.parent.kind in ("block", "module")) if self.parent else 0

    @property
    def folds(self) -> bool:
        return self.kind in ("block", "module", CHUNK)


class Folder:
    def __init__(self, analysis: Analysis, is_drawn: Callable[[Node], bool]) -> None:
        self._analysis = analysis
        self._is_drawn = is_drawn
        self._statements: dict[Graph, list[Node]] = {}
        self._modules: dict[Graph, dict[Node, Module]] = {}

    def top(self, instance: Instance, only: Collection[Node] | None = None) -> list[Item]:
        """Gives the outermost boxes: of the whole graph, or of a few of its statements, unfolded."""
        if only is None:
            return self._grouped(instance, self.statements(instance.graph), None, ())
        return [self._single(instance, node, None) for node in self.statements(instance.graph) if node in only]

    def members(self, item: Item) -> list[Item]:
        if item.members is None:
            is_block = item.kind == "block"
            item.members = (
                self._blocks(item) if is_block else self._grouped(item.instance, item.nodes, item, item.module)
            )
        return item.members

    def statements(self, graph: Graph) -> list[Node]:
        """Gives the statements that are drawn, in compute order. A weight stands just before its first user."""
        if graph not in self._statements:
            scope = self._analysis.scope(graph)
            drawn = list(filter(self._is_drawn, interruptible(self._analysis.index.ordering(scope).statements())))
            weights = dict.fromkeys(filter(is_stored, drawn))
            ordered = []
            for node in interruptible([node for node in drawn if node not in weights]):
                for producer in scope.producers(node) if weights else ():
                    if producer in weights:
                        del weights[producer]
                        ordered.append(producer)
                ordered.append(node)
            self._statements[graph] = [*ordered, *weights]
        return self._statements[graph]

    def _blocks(self, item: Item) -> list[Item]:
        call, caller = item.nodes[0], item.instance.frame
        blocks = list(dict.fromkeys(self._analysis.index.blocks(call)))
        item.inner = [
            Instance(block, caller.block_frame(call, block) if caller else None, item, f"{item.id}/{index}/")
            for index, block in enumerate(blocks)
        ]
        if len(blocks) == 1:
            return self._grouped(item.inner[0], self.statements(blocks[0]), item, ())
        return [
            Item(inner.prefix, "body", inner, self.statements(block), item, block.slot or block.name, is_open=True)
            for block, inner in zip(blocks, item.inner, strict=True)
        ]

    def _grouped(self, instance: Instance, nodes: Sequence[Node], parent: Item | None, outer: Module) -> list[Item]:
        modules = self._modules_in(instance.graph)
        if modules and (parent is None or parent.kind != CHUNK):
            # One module around everything, such as the model's own class, tells nothing apart.
            computed = (node for node in interruptible(nodes) if node.kind is Kind.NODE and not is_fed(node))
            outer = max(outer, shared(modules.get(node, ()) for node in computed), key=len)
        depth = len(outer)
        runs = self._runs(nodes, modules, depth)
        if len(runs) > _MOST_MEMBERS:
            return self._chunks(instance, runs, parent, outer)
        return [self._item(instance, run, parent, depth) for run in runs]

    def _modules_in(self, graph: Graph) -> dict[Node, Module]:
        if graph not in self._modules:
            self._modules[graph] = modules_of(self._analysis.scope(graph), self.statements(graph))
        return self._modules[graph]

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

    def _item(self, instance: Instance, nodes: list[Node], parent: Item | None, depth: int) -> Item:
        if len(nodes) == 1:
            return self._single(instance, nodes[0], parent)
        modules = self._modules_in(instance.graph)
        path = shared(modules.get(node, ()) for node in nodes)
        item_id = instance.fresh_id("module " + "/".join(path))
        return Item(item_id, "module", instance, nodes, parent, "/".join(path[depth:]), path)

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


def visible(items: Sequence[Item]) -> Iterator[Item]:
    """Yields each visible box, after the one around it."""
    for item in items:
        yield item
        if item.is_open:
            yield from visible(item.members or ())
