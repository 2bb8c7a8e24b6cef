"""Folding the boxes of one level further: repeated layers into one box, and long rows of loose nodes too."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from opgraph.analysis.inputs import is_fed
from opgraph.graph.model import Kind, Node
from opgraph.interruption import interruptible
from opgraph.picture.description import CHUNK, BoxKind

_FEWEST_LOOSE_NODES = 4


class Section(NamedTuple):
    """What becomes one box."""

    nodes: list[Node]
    kind: BoxKind | None = None
    """It is None for a module or a single statement."""
    title: str = ""

    @property
    def is_interface(self) -> bool:
        return self.nodes[0].kind is Kind.OUTPUT or is_fed(self.nodes[0])

    @property
    def is_loose(self) -> bool:
        return len(self.nodes) == 1 and not self.is_interface


class Likeness(NamedTuple):
    """It is equal for the members of a series."""

    title: str
    substance: Hashable
    fewest: int
    """A shorter series is not folded."""


def with_repeats_folded(sections: Sequence[Section], likeness: Callable[[Section], Likeness | None]) -> list[Section]:
    """Loose nodes between the layers of a series go in with them. Inputs and outputs need not follow each other."""
    alike = {index: found for index, section in interruptible(enumerate(sections)) if (found := likeness(section))}
    interface: dict[Likeness, list[int]] = {}
    layers = []
    for index in alike:
        if sections[index].is_interface:
            interface.setdefault(alike[index], []).append(index)
        else:
            layers.append(index)
    folded: dict[int, Section] = {}
    taken: set[int] = set()
    for series in (*interface.values(), *(list(run) for _, run in groupby(layers, alike.__getitem__))):
        first = series[0]
        if len(series) >= alike[first].fewest:
            members = series
            if not sections[first].is_interface:
                members = [index for index in range(first, series[-1] + 1) if not sections[index].is_interface]
            nodes = [node for index in members for node in sections[index].nodes]
            folded[first] = Section(nodes, "repeat", f"{alike[first].title} \N{MULTIPLICATION SIGN}{len(series)}")
            taken.update(members[1:])
    return [folded.get(index, section) for index, section in enumerate(sections) if index not in taken]


def with_loose_nodes_folded(
    sections: Sequence[Section], stands_out: Callable[[Node], bool], title: Callable[[list[Node]], str]
) -> Iterator[Section]:
    for is_minor, run in groupby(sections, lambda section: section.is_loose and not stands_out(section.nodes[0])):
        row = list(run)
        nodes = [section.nodes[0] for section in row]
        if is_minor and sum(bool(node.inputs) for node in nodes) >= _FEWEST_LOOSE_NODES:
            yield Section(nodes, CHUNK, title(nodes))
        else:
            yield from row
