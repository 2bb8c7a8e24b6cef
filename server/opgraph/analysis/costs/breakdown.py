"""A model's costs by module, with repeated layers folded."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.costs.examples import cost_at
from opgraph.analysis.costs.multiply_adds import total_of, work_of
from opgraph.analysis.costs.parameters import weights_of
from opgraph.analysis.modules import Module
from opgraph.graph.dimensions import Expr
from opgraph.graph.dimensions.terms import Known
from opgraph.text.series import without_numbers

_USUAL_DEPTH = 2
# A module with more than this share of the costs is opened however many rows that takes.
_NEARLY_ALL = 0.9


class ModuleCost(NamedTuple):
    module: Module
    parameters: int
    macs: Known


def by_module(analysis: Analysis, depth: int) -> list[ModuleCost]:
    """Shares out all costs among the modules down to a depth. A module above it has only what is directly in it."""
    parameters: dict[Module, int] = defaultdict(int)
    macs: dict[Module, list[Known]] = defaultdict(list)
    for module, count in weights_of(analysis).parameters_by_module().items():
        parameters[module[:depth]] += count
    for module, work in work_of(analysis, analysis.main_frame).by_module.items():
        macs[module[:depth]].append(work)
    return [
        ModuleCost(each, parameters[each], total_of(macs[each])) for each in _in_order(analysis, {*parameters, *macs})
    ]


def _in_order(analysis: Analysis, modules: Iterable[Module]) -> list[Module]:
    """Sorts the modules in each module by where their first nodes are."""
    position: dict[Module, int] = {}
    computing = work_of(analysis, analysis.main_frame).by_module
    stated = (node.module for graph in analysis.model.main.walk() for node in graph.nodes)
    for module in dict.fromkeys((*stated, *computing, *weights_of(analysis).parameters_by_module())):
        for depth in range(len(module) + 1):
            position.setdefault(module[:depth], len(position))
    return sorted(modules, key=lambda module: [position[module[: depth + 1]] for depth in range(len(module))])


def folded(costs: Iterable[ModuleCost]) -> list[list[ModuleCost]]:
    """Groups the modules of repeated layers: those whose names differ only in their numbers, and that cost the same."""
    groups: dict[object, list[ModuleCost]] = {}
    for cost in costs:
        groups.setdefault((without_numbers("/".join(cost.module)), cost.parameters, cost.macs), []).append(cost)
    return list(groups.values())


def telling_depth(analysis: Analysis, example: Mapping[Expr, int], most_rows: int) -> int:
    """Gives the least depth at which no one module has most of the costs, as far as the rows allow."""
    at_depth = cache(partial(by_module, analysis))
    depth = _USUAL_DEPTH if len(folded(at_depth(_USUAL_DEPTH))) <= most_rows else 1
    while True:
        macs = {cost.module: cost_at(cost.macs, example) for cost in at_depth(depth)}
        if not any(macs.values()):
            return depth
        largest = max(macs, key=macs.__getitem__)
        share = macs[largest] / sum(macs.values())
        if share <= 1 / 2 or len(largest) < depth:
            return depth
        if share <= _NEARLY_ALL and len(folded(at_depth(depth + 1))) > most_rows:
            return depth
        depth += 1
