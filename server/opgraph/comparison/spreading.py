"""Grows a matching from the pairs that it has, along the edges of the graph.

There are several ways to find a pair beside a known one, from the certain to the plausible. A way is tried only when
all the surer ones have nothing left to give.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from opgraph.comparison.structure import Structure
from opgraph.comparison.vertices import Role, Vertex, facing_operands

T = TypeVar("T")

# The search past inserted and removed nodes goes this far, and looks at so many vertices of each model.
_LONGEST_GAP = 6
_MOST_IN_GAP = 24
_WIDEST_SIGNATURE = 16


def unique_pairs(old: Iterable[T], new: Iterable[T], key: Callable[[T], Hashable]) -> list[tuple[T, T]]:
    """Gives the items whose key occurs once on each side. Those whose key is None are passed over."""
    before, after = grouped(old, key), grouped(new, key)
    return [
        (items[0], after[found][0])
        for found, items in before.items()
        if found is not None and len(items) == 1 and len(after.get(found, ())) == 1
    ]


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def is_open(vertex: Vertex) -> bool:
    """Tells whether a vertex has yet to be matched. Stored ones are paired later, by what reads them."""
    return vertex.partner is None and vertex.tensor is None


def link(old: Vertex, new: Vertex) -> None:
    old.partner, new.partner = new, old
    old.pair = new.pair = id(old)


class Matching:
    def __init__(self, old: Structure, new: Structure) -> None:
        self.old, self.new = old, new
        self.fresh_blocks: deque[Vertex] = deque()
        """The old model's blocks that have been matched, and whose statements have yet to be searched."""
        self.homes: dict[Vertex | None, Vertex] = {}
        """For a body without a partner, the matched block that its statements are searched with."""
        self._shared_operators = {each.operator for each in old.vertices} & {each.operator for each in new.vertices}
        self._ways = (
            self._operands_of_one_form,
            self._operands_of_one_token,
            self._users_of_one_token,
            self._across_gaps,
            self._users_of_one_operator,
            self._operands_between_pairs,
        )
        self._queues: list[deque[Vertex]] = [deque() for _ in self._ways]

    def pair(self, old: Vertex, new: Vertex) -> bool:
        """Matches two vertices, unless either is taken or they stand in different blocks."""
        if old.partner or new.partner or old.role is not new.role or old.role is Role.STORED:
            return False
        if old.role is Role.BLOCK:
            self._pair_blocks(old, new)
            return True
        if old.role is not Role.NODE and old.graph.is_block and (old.block and old.block.partner) is not new.block:
            return False
        home = self.homes.get(old.block, old.block)
        if home is None or home.partner is not self.homes.get(new.block, new.block):
            return False
        link(old, new)
        self._queues[0].append(old)
        if old.blocks:
            for before, after in block_pairs(old, new):
                if before and after and before.is_body == after.is_body and before not in self.homes:
                    self.pair(before, after)
        return True

    def _pair_blocks(self, old: Vertex, new: Vertex) -> None:
        """If the number of placeholders or results has changed, their positions tell nothing."""
        link(old, new)
        self.fresh_blocks.append(old)
        for role in (Role.INPUT, Role.OUTPUT):
            before, after = ([each for each in block.members if each.role is role] for block in (old, new))
            if len(before) == len(after):
                for first, second in unique_pairs(before, after, lambda vertex: vertex.position):
                    self.pair(first, second)

    def spread(self, *, surely: bool = False) -> None:
        """Finds all the pairs that follow. With `surely`, those are only the ones that are computed in the same way."""
        queues = self._queues[:1] if surely else self._queues
        level = 0
        while level < len(queues):
            if not queues[level]:
                level += 1
                continue
            old = queues[level].popleft()
            assert old.partner is not None
            if level and not _has_open_neighbour(old):
                continue
            self._ways[level](old, old.partner)
            if level + 1 < len(self._ways):
                self._queues[level + 1].append(old)
            if queues[0]:
                level = 0

    def revisit(self, vertices: Iterable[Vertex]) -> None:
        self._queues[0].extend(vertex for vertex in vertices if vertex.partner)

    def _operands_of_one_form(self, old: Vertex, new: Vertex) -> None:
        for before, after in _open_operands(old, new):
            if before.form == after.form:
                self.pair(before, after)
        if old.controls:
            self._pair_unique(old.controls, new.controls, lambda vertex: vertex.form)

    def _operands_of_one_token(self, old: Vertex, new: Vertex) -> None:
        if len(old.operands) == len(new.operands):
            for before, after in _open_operands(old, new):
                if before.token == after.token:
                    self.pair(before, after)
        else:
            self._pair_unique(filter(None, old.operands), filter(None, new.operands), lambda vertex: vertex.token)
        if old.controls:
            self._pair_unique(old.controls, new.controls, lambda vertex: vertex.token)

    def _users_of_one_token(self, old: Vertex, new: Vertex) -> None:
        self._pair_unique(_users(old), _users(new), lambda user: (user.token, operand_pairs(user)))

    def _users_of_one_operator(self, old: Vertex, new: Vertex) -> None:
        """A node that two others read may be told apart by its slot, or by its attributes."""
        keys: list[Callable[[tuple[Vertex, int]], Hashable]] = [
            lambda use: (use[0].label, use[1]),
            lambda use: use[0].operator,
        ]
        for key in keys:
            before, after = ([use for use in vertex.users if is_open(use[0])] for vertex in (old, new))
            if not (before and after):
                return
            for (first, _), (second, _) in unique_pairs(before, after, key):
                if first.role is not Role.NODE or self._have_one_rank(first, second):
                    self.pair(first, second)

    def _operands_between_pairs(self, old: Vertex, new: Vertex) -> None:
        """Two nodes with the same operands and the same user are one node, whatever their operators are."""
        for before, after in _open_operands(old, new):
            if before.operands and not (before.blocks or after.blocks):
                is_closed = not any(map(is_open, (*before.sources(), *after.sources())))
                if is_closed and operand_pairs(before) == operand_pairs(after):
                    self.pair(before, after)

    def _pair_unique(self, old: Iterable[Vertex], new: Iterable[Vertex], key: Callable[[Vertex], Hashable]) -> None:
        if unmatched := list(filter(is_open, old)):
            for before, after in unique_pairs(unmatched, filter(is_open, new), key):
                self.pair(before, after)

    def _across_gaps(self, old: Vertex, new: Vertex) -> None:
        """Looks upstream from each operand, past nodes that only one model has, for the nearest likely pair."""
        has_found = False
        for before, after in _open_operands(old, new):
            if not (is_open(before) and is_open(after)):
                continue
            nearby = grouped(self._upstream(after), lambda found: found[0].operator)
            candidates = [
                (cost, first, second)
                for first, old_distance in self._upstream(before)
                for second, new_distance in nearby.get(first.operator, ())
                if (cost := self._cost(first, second, old_distance, new_distance)) is not None
            ]
            candidates.sort(key=lambda candidate: candidate[0])
            has_found |= any(self.pair(first, second) for _, first, second in candidates)
        if has_found:
            # What was passed over may hold further pairs.
            self._queues[0].append(old)

    def _upstream(self, start: Vertex) -> list[tuple[Vertex, int]]:
        """Gives an unmatched vertex and the nearest unmatched ones that it is computed from, with their distances.

        An operator that the other model lacks is sure to have no partner, so passing it adds nothing to the distance.
        """
        found, seen = [(start, 0)], {start}
        for vertex, distance in found:
            further = distance + (vertex.operator in self._shared_operators)
            for operand in vertex.operands[:_MOST_IN_GAP]:
                has_room = further <= _LONGEST_GAP and len(found) < _MOST_IN_GAP
                if has_room and operand and is_open(operand) and operand not in seen:
                    seen.add(operand)
                    found.append((operand, further))
        return found

    def _cost(self, old: Vertex, new: Vertex, old_distance: int, new_distance: int) -> int | None:
        """Tells how unlikely it is that two vertices of one operator are the same. Gives None if they cannot be."""
        distance = 2 * max(old_distance, new_distance) + (old_distance != new_distance)
        if old.form == new.form:
            return distance
        if distance and not self._have_one_rank(old, new):
            return None
        if old.token == new.token:
            return distance + 1
        if distance and self.old.type_of(old).shape != self.new.type_of(new).shape:
            return None
        return distance + (3 if old.label == new.label else 4)

    def _have_one_rank(self, old: Vertex, new: Vertex) -> bool:
        ranks = self.old.type_of(old).rank, self.new.type_of(new).rank
        return None in ranks or ranks[0] == ranks[1]


def block_pairs(old: Vertex, new: Vertex) -> Iterator[tuple[Vertex | None, Vertex | None]]:
    """Pairs two nodes' bodies by the attributes that hold them, and the functions that they call by position."""
    before, after = (grouped(vertex.blocks, lambda block: block.graph.slot) for vertex in (old, new))
    for slot in before | after:
        first, second = before.get(slot, []), after.get(slot, [])
        for index in range(max(len(first), len(second))):
            yield next(iter(first[index:]), None), next(iter(second[index:]), None)


def operand_pairs(vertex: Vertex) -> tuple[int, ...]:
    """Gives the number of the pair that each operand is in, or 0. It leaves out the later operands of a wide node."""
    return tuple(each.pair if each else 0 for each in vertex.operands[:_WIDEST_SIGNATURE])


def _open_operands(old: Vertex, new: Vertex) -> Iterable[tuple[Vertex, Vertex]]:
    """Most nodes have no unmatched operand, and that is quicker to tell than which operands face each other."""
    for operand in old.operands:
        if operand is not None and is_open(operand):
            return facing_operands(old, new)
    return ()


def _users(vertex: Vertex) -> Iterable[Vertex]:
    return dict.fromkeys(user for user, _ in vertex.users)


def _has_open_neighbour(vertex: Vertex) -> bool:
    return any(map(is_open, vertex.sources())) or any(user.partner is None for user, _ in vertex.users)
