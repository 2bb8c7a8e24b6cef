"""Making the tree of boxes. Blocks, modules, repeats and chunks all fold; a box's members are made on demand."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from math import ceil

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.analysis.inputs import is_fed
from opgraph.analysis.modules import Module, module_in_name, modules_of, shared
from opgraph.graph.model import Graph, Kind, Node, Value
from opgraph.interruption import interruptible
from opgraph.picture.costs import Costs
from opgraph.picture.description import CHUNK, BoxKind
from opgraph.picture.items import Instance, Item
from opgraph.picture.repeats import modules_from_structure
from opgraph.picture.sections import Likeness, Section, with_loose_nodes_folded, with_repeats_folded
from opgraph.picture.sources import is_stored, stored_behind
from opgraph.text.series import before_numbers, without_numbers

# A frame around fewer nodes says less than their own names do.
_SMALLEST_MODULE = 3
# A box with more members than this has them in chunks, at most that many of about this size.
_MOST_MEMBERS = 200
_MOST_CHUNKS = 30
_CHUNK_SIZE = 50
# An overview of more boxes than this has its rows of loose nodes folded, except nodes with this share of the work.
_MOST_IN_OVERVIEW = 10
_NOTABLE_SHARE = 0.1


class Folder:
    def __init__(self, analysis: Analysis, is_drawn: Callable[[Node], bool], costs: Costs) -> None:
        self._analysis = analysis
        self._costs = costs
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
            sections = self._condensed(instance, sections, parent, len(outer))
        if len(sections) > _MOST_MEMBERS:
            return self._chunks(instance, runs, parent, outer)
        return [self._item(instance, section, parent, outer) for section in sections]

    def _condensed(self, instance: Instance, sections: list[Section], parent: Item | None, depth: int) -> list[Section]:
        def stands_out(node: Node) -> bool:
            return self._costs.share([node], instance.frame) >= _NOTABLE_SHARE

        if any(len(section.nodes) > 1 for section in sections):
            # Optimisers move a few nodes of each module to the top, so a module is placed by its middle node.
            position = {node: index for index, node in enumerate(self.statements(instance.graph))}
            sections = sorted(sections, key=lambda section: position[section.nodes[len(section.nodes) // 2]])
        sections = with_repeats_folded(sections, lambda section: self._likeness(instance, section, depth))
        groups = [section for section in sections if len(section.nodes) > 1 and not section.is_interface]
        is_outermost = parent is None or parent.kind in ("block", "body")
        is_overview = any(is_outermost or section.kind == "repeat" for section in groups)
        if is_overview and len(sections) > _MOST_IN_OVERVIEW:
            return list(with_loose_nodes_folded(sections, stands_out, self._title_of_row))
        return sections

    def _title_of_row(self, nodes: list[Node]) -> str:
        """A table that is looked up, or a weight such as `head.fc.weight`, tells more than the operators do."""
        conventions, weights = self._analysis.conventions, self._costs.largest_weights(nodes)
        others = [node for node in nodes if node.operation.name not in conventions.lookup_operators]
        if weights and weights[0] not in self._costs.largest_weights(others):
            return "embeddings"
        names = (conventions.value_name(Value(each, 0)) for each in weights)
        if owners := list(dict.fromkeys(owner for name in names if (owner := module_in_name(name)))):
            title = ", ".join(owner[-1] for owner in owners[:2])
            return title if len(owners) <= 2 else f"{title}, …"
        operators = [node.operation.name for node in nodes if node.inputs]
        return f"{operators[0]} … {operators[-1]}"

    def _likeness(self, instance: Instance, section: Section, depth: int) -> Likeness | None:
        analysis, node = self._analysis, section.nodes[0]
        if len(section.nodes) > 1:
            path = shared(self._modules_in(instance.graph).get(each, ()) for each in section.nodes)
            name, fewest = "/".join(path[depth:]), 2
        elif section.is_interface:
            value = analysis.operand(node, 0) if node.kind is Kind.OUTPUT else Value(node, 0)
            if value is None or not value.node.outputs or instance.graph.is_block:
                return None
            # So `past.0.key` and `past.1.value` are alike.
            stem = before_numbers(analysis.conventions.value_name(value))
            return Likeness(stem, (node.kind, analysis.type_of(value).shape), 4) if stem else None
        elif analysis.conventions.callees(node.operation):
            name, fewest = node.operation.name, 3
        else:
            return None
        return Likeness(without_numbers(name) or "layer", self._costs.likeness(section.nodes, instance.frame), fewest)

    def _modules_in(self, graph: Graph) -> dict[Node, Module]:
        if graph not in self._modules:
            analysis = self._analysis
            scope = analysis.scope(graph)
            self._modules[graph] = modules_of(scope, analysis.index.ordering(scope).statements())
            if not self._modules[graph] and analysis.index.size <= limits.PICTURE_COSTED_STATEMENTS:
                self._modules[graph] = self._modules_from_structure(graph)
        return self._modules[graph]

    def _modules_from_structure(self, graph: Graph) -> dict[Node, Module]:
        analysis, scope = self._analysis, self._analysis.scope(graph)
        statements = self.statements(graph)
        computing = [each for each in statements if each.kind is Kind.NODE and not stored_behind(analysis, each)]
        modules = modules_from_structure(analysis, [node for node in computing if not is_fed(node)])
        for node in reversed(statements) if modules else ():
            if stored_behind(analysis, node):
                users = (user for name in node.outputs for user in scope.users.get(name, ()))
                modules[node] = shared(modules.get(user, ()) for user in users)
        return modules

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
        modules = self._modules_in(instance.graph)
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
