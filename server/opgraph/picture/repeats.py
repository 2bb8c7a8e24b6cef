"""Repeated layers in a graph whose nodes have no modules, found from the sequence of its operators."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.modules import Module
from opgraph.graph.model import Node
from opgraph.interruption import interruptible
from opgraph.picture.sources import stored_behind

# A smaller graph is easier to read node by node.
_FEWEST_NODES = 24
_SHORTEST_LAYER = 4
_MOST_PERIODS_TRIED = 24


class _Repeat(NamedTuple):
    start: int
    period: int
    length: int
    """It need not be a multiple of the period."""

    @property
    def saved(self) -> int:
        return (self.length // self.period - 1) * self.period


def modules_from_structure(analysis: Analysis, nodes: Sequence[Node]) -> dict[Node, Module]:
    """Puts each turn of a repeated sequence in a module `layer.N`. The nodes are given in compute order."""
    if len(nodes) < _FEWEST_NODES:
        return {}
    crossing = _values_crossing(analysis, nodes)
    layers: list[range] = []
    stretches = [range(len(nodes))]
    # Equal layers are looked for first, and then stages that have the same operators with other weights.
    for keys in (
        [_signature(analysis, node) for node in interruptible(nodes)],
        [node.operation.name for node in nodes],
    ):
        numbers: dict[Hashable, int] = {}
        tokens = [numbers.setdefault(key, len(numbers)) for key in keys]
        found, stretches = _layers_in(tokens, stretches, crossing)
        layers += found
    layers.sort(key=lambda layer: layer.start)
    return {nodes[index]: (f"layer.{number}",) for number, layer in enumerate(layers) for index in layer}


def _layers_in(
    tokens: Sequence[int], stretches: Sequence[range], crossing: Sequence[int]
) -> tuple[list[range], list[range]]:
    """Gives the layers that repeat within some stretches of the nodes, and the stretches that are left."""
    layers, left, queue = [], [], list(stretches)
    for stretch in queue:
        repeat = max(_repeats(tokens, stretch), key=lambda each: (each.saved, -each.period), default=None)
        if repeat is None:
            left.append(stretch)
            continue
        # A layer ends where the fewest values are alive, as far as the repeated part leaves a choice.
        starts = range(repeat.start, repeat.start + repeat.length % repeat.period + 1)
        _, start = min((crossing[each + repeat.period], each) for each in starts)
        end = start + repeat.length // repeat.period * repeat.period
        layers += [range(first, first + repeat.period) for first in range(start, end, repeat.period)]
        queue += [range(stretch.start, start), range(end, stretch.stop)]
    return layers, left


def _signature(analysis: Analysis, node: Node) -> Hashable:
    stored = (value for value in analysis.operands(node) if value and stored_behind(analysis, value.node))
    return node.operation.name, *(analysis.type_of(value).shape for value in stored)


def _values_crossing(analysis: Analysis, nodes: Sequence[Node]) -> list[int]:
    """Gives, for each position, how many of the nodes before it are read at or after it."""
    position = {node: index for index, node in enumerate(nodes)}
    last_read: dict[Node, int] = {}
    for node in interruptible(nodes):
        producers = analysis.scope(node.graph).producers(node)
        last_read |= {producer: position[node] for producer in producers if producer in position}
    changes = [0] * (len(nodes) + 1)
    for producer, last in last_read.items():
        changes[position[producer] + 1] += 1
        changes[last + 1] -= 1
    return list(accumulate(changes))


def _repeats(tokens: Sequence[int], stretch: range) -> Iterator[_Repeat]:
    for period in interruptible(_likely_periods(tokens, stretch)):
        start = stretch.start
        for is_equal, run in groupby(tokens[index] == tokens[index + period] for index in stretch[:-period]):
            length = len(list(run))
            if is_equal and length >= period and _is_one_layer(tokens[start : start + period]):
                yield _Repeat(start, period, length + period)
            start += length


def _likely_periods(tokens: Sequence[int], stretch: range) -> list[int]:
    """Gives the commonest distances between equal sequences of a few operators."""
    last_seen: dict[Hashable, int] = {}
    distances = Counter[int]()
    for index in interruptible(stretch):
        window = tuple(tokens[index : index + _SHORTEST_LAYER])
        if index - last_seen.get(window, index) >= _SHORTEST_LAYER:
            distances[index - last_seen[window]] += 1
        last_seen[window] = index
    return [distance for distance, _ in distances.most_common(_MOST_PERIODS_TRIED)]


def _is_one_layer(tokens: Sequence[int]) -> bool:
    """A sequence that is itself a repeat of a shorter one is several layers, or a chain of one operator."""
    return all(tokens[period:] != tokens[:-period] for period in range(1, len(tokens)) if len(tokens) % period == 0)
