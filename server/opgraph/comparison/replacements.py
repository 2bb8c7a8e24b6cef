"""Gathers the nodes that only one model has into what people call one edit: an insertion, a removal or a fusion."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from opgraph.comparison.fingerprints import weights_of
from opgraph.comparison.spreading import grouped, link, unique_pairs
from opgraph.comparison.structure import Structure
from opgraph.comparison.vertices import Role, Vertex, depth_first, facing_operands


@dataclass(slots=True, eq=False)
class Replacement:
    """Nodes of the old model, and those that stand in their place in the new. Either list may be empty."""

    old: list[Vertex] = field(default_factory=list)
    new: list[Vertex] = field(default_factory=list)
    stored: list[Vertex] = field(default_factory=list)
    """If one list is empty, the weights and constants that the other model has in place of these nodes."""
    merged_into: Replacement | None = None

    @property
    def whole(self) -> Replacement:
        found = self
        while found.merged_into is not None:
            found = found.merged_into
        return found

    def merge(self, other: Replacement) -> None:
        first, second = sorted((self.whole, other.whole), key=lambda each: -len(each.old) - len(each.new))
        if first is not second:
            first.old += second.old
            first.new += second.new
            first.stored += second.stored
            second.merged_into = first


def find_replacements(old: Structure, new: Structure) -> list[Replacement]:
    """Also matches each pair of single nodes that replace one another, since one has merely changed its operator."""
    namesakes = dict(_namesakes(old, new))
    groups = _cones(old, lambda group: group.old, namesakes.keys())
    groups |= _cones(new, lambda group: group.new, set(namesakes.values()))
    for first, second in namesakes.items():
        groups[first].merge(groups[second])
    for reader in old.vertices:
        if reader.partner is not None:
            for before, after in facing_operands(reader, reader.partner):
                _join_at_slot(groups, before, after)
    for clue in (_weights_read, _values_read, _readers):
        _join_inner_groups(groups, clue)
    places = {vertex: place for side in (old, new) for place, vertex in enumerate(side.vertices) if vertex in groups}
    replacements = []
    for group in dict.fromkeys(each.whole for each in groups.values()):
        group.old, group.new = (
            depth_first(sorted(side, key=places.__getitem__), ()) for side in (group.old, group.new)
        )
        if _is_one_changed_node(group):
            link(group.old[0], group.new[0])
        else:
            replacements.append(group)
    return sorted(replacements, key=lambda group: places[(group.old or group.new)[-1]])


def is_in_matched_block(vertex: Vertex) -> bool:
    return vertex.block is not None and vertex.block.partner is not None


def _is_loose(vertex: Vertex) -> bool:
    return vertex.partner is None and vertex.role is Role.NODE and is_in_matched_block(vertex)


def _namesakes(old: Structure, new: Structure) -> list[tuple[Vertex, Vertex]]:
    """An optimiser keeps the name of a fusion's result, which tells where one fusion ends and the next begins."""
    keys = {
        vertex: (vertex.block.pair, side.name_of(vertex), side.type_of(vertex).dtype, side.type_of(vertex).shape)
        for side in (old, new)
        for vertex in filter(_is_loose, side.vertices)
        if vertex.block is not None
    }
    return unique_pairs(filter(_is_loose, old.vertices), filter(_is_loose, new.vertices), keys.get)


def _cones(
    structure: Structure, side: Callable[[Replacement], list[Vertex]], ends: Container[Vertex]
) -> dict[Vertex, Replacement]:
    """Puts each unmatched node with its users if they are all in one group, and otherwise in a group of its own.

    So a value that many layers read, such as a mask, does not tie them all together. Each of `ends` starts a group.
    """
    groups: dict[Vertex, Replacement] = {}
    for vertex in reversed(structure.vertices):
        if _is_loose(vertex):
            around = {groups.get(user) for user, _ in vertex.users}
            group = around.pop() if len(around) == 1 and vertex not in ends else None
            groups[vertex] = group or Replacement()
            side(groups[vertex]).append(vertex)
    return groups


def _join_at_slot(groups: dict[Vertex, Replacement], old: Vertex, new: Vertex) -> None:
    if old in groups and new in groups:
        groups[old].merge(groups[new])
    elif old in groups and new.role is Role.STORED:
        groups[old].whole.stored.append(new)
    elif new in groups and old.role is Role.STORED:
        groups[new].whole.stored.append(old)


def _join_inner_groups(
    groups: dict[Vertex, Replacement], clue: Callable[[Vertex, dict[Vertex, Replacement]], Iterable[Hashable]]
) -> None:
    """Joins groups that no matched node reads, if a clue points to just one such group in each model."""
    lone = [
        group
        for group in dict.fromkeys(each.whole for each in groups.values())
        if not (group.old and group.new)
        and all(user.partner is None for vertex in group.old or group.new for user, _ in vertex.users)
    ]
    clues = dict.fromkeys(
        (found, group) for group in lone for each in group.old or group.new for found in clue(each, groups)
    )
    for entries in grouped(clues, lambda entry: entry[0]).values():
        if len(entries) == 2:
            first, second = (group.whole for _, group in entries)
            if not (first.old and second.old) and not (first.new and second.new):
                first.merge(second)


def _weights_read(vertex: Vertex, _: dict[Vertex, Replacement]) -> Iterable[Hashable]:
    return weights_of(vertex)


def _values_read(vertex: Vertex, _: dict[Vertex, Replacement]) -> Iterator[Hashable]:
    return (source.pair for source in vertex.sources() if source.pair)


def _readers(vertex: Vertex, groups: dict[Vertex, Replacement]) -> Iterator[Hashable]:
    readers = (groups[user].whole for user, _ in vertex.users if user in groups)
    return (group for group in readers if group.old and group.new)


def _is_one_changed_node(group: Replacement) -> bool:
    if len(group.old) != 1 or len(group.new) != 1:
        return False
    (old,), (new,) = group.old, group.new
    if old.blocks or new.blocks or old.node is None or new.node is None:
        return False
    return old.operator == new.operator or len(old.operands) == len(new.operands)
