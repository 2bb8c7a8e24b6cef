"""Which boxes of one level are alike or minor enough to be folded together, and what the fold is called."""

from __future__ import annotations

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.modules import module_in_name, shared
from opgraph.graph.model import Kind, Node, Value
from opgraph.picture.contents import Contents
from opgraph.picture.costs import Costs
from opgraph.picture.items import Instance, Item
from opgraph.picture.sections import Likeness, Section, with_loose_nodes_folded, with_repeats_folded
from opgraph.text.series import before_numbers, without_numbers

# An overview of more boxes than this has its rows of loose nodes folded, except nodes with this share of the work.
_MOST_IN_OVERVIEW = 10
_NOTABLE_SHARE = 0.1


class Condenser:
    def __init__(self, analysis: Analysis, contents: Contents, costs: Costs) -> None:
        self._analysis = analysis
        self._contents = contents
        self._costs = costs

    def condensed(self, instance: Instance, sections: list[Section], parent: Item | None, depth: int) -> list[Section]:
        def stands_out(node: Node) -> bool:
            return self._costs.share([node], instance.frame) >= _NOTABLE_SHARE

        if any(len(section.nodes) > 1 for section in sections):
            # Optimisers move a few nodes of each module to the top, so a module is placed by its middle node.
            position = self._contents.positions(instance.graph)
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
            path = shared(self._contents.modules(instance.graph).get(each, ()) for each in section.nodes)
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
