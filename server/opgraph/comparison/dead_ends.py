"""Matches the changed parts of a block that lead to no output.

The other nodes are found by walking up from the outputs, where operands have an order. Users have none, so among
several like users of one value, these are told apart by what follows them.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence

from opgraph.comparison.spreading import Matching, grouped, is_open, unique_pairs
from opgraph.comparison.vertices import Role, Vertex

# Each of these looks so many nodes downstream.
_DEPTHS = (6, 3, 2, 1, 0)
_MOST_ROUNDS = 40
# After a round of more nodes than this, so few more are made that the work stays in proportion to the model.
_NODES_IN_ALL_ROUNDS = 200_000


def dead_ends(vertices: Sequence[Vertex]) -> list[Vertex]:
    """Gives the unmatched nodes from which no output and no matched node can be reached, in compute order."""
    dead: dict[Vertex, None] = {}
    for vertex in reversed(vertices):
        if vertex.role is Role.NODE and vertex.partner is None and all(user in dead for user, _ in vertex.users):
            dead[vertex] = None
    return list(reversed(dead))


def match_dead_ends(matching: Matching, old: Sequence[Vertex], new: Sequence[Vertex]) -> None:
    """Each round takes the pairs of the surest kind that there is, since they may settle the others."""
    old, new = dead_ends(old), dead_ends(new)
    for _ in range(min(_MOST_ROUNDS, 1 + _NODES_IN_ALL_ROUNDS // (1 + len(old)))):
        old, new = list(filter(is_open, old)), list(filter(is_open, new))
        for pairs in _candidates(old, new):
            if sum(matching.pair(first, second) for first, second in pairs):
                matching.spread(surely=True)
                break
        else:
            return


def _candidates(old: Sequence[Vertex], new: Sequence[Vertex]) -> Iterator[list[tuple[Vertex, Vertex]]]:
    futures = _futures([*old, *new])
    origins = _origins([*old, *new])

    def in_order(key: Callable[[Vertex], Hashable]) -> list[tuple[Vertex, Vertex]]:
        before, after = grouped(old, key), grouped(new, key)
        return [pair for found in before if found for pair in zip(before[found], after.get(found, ()), strict=False)]

    def operands(vertex: Vertex) -> tuple[int, ...]:
        return tuple(each.pair or each.token if each else 0 for each in vertex.operands)

    def is_next(vertex: Vertex) -> bool:
        return not any(map(is_open, vertex.sources()))

    for depth in _DEPTHS:
        yield in_order(lambda each: is_next(each) and (operands(each), futures[depth][each]))  # noqa: B023
    yield unique_pairs(old, new, lambda each: futures[_DEPTHS[0]][each] if each.users else None)
    for depth in _DEPTHS:
        yield in_order(lambda each: (origins[each], futures[depth][each]))  # noqa: B023
    yield in_order(lambda each: (origins[each], each.operator))
    yield in_order(lambda each: is_next(each) and bool(each.users) and (operands(each), _followers(each, futures[2])))
    yield unique_pairs(old, new, lambda each: each.token)


def _futures(vertices: Sequence[Vertex]) -> list[dict[Vertex, int]]:
    """Gives for each depth a fingerprint of each vertex, with the nodes that follow it to that depth."""
    futures = [{vertex: vertex.token for vertex in vertices}]
    for _ in range(max(_DEPTHS)):
        futures.append({vertex: hash((vertex.token, _followers(vertex, futures[-1]))) for vertex in vertices})
    return futures


def _followers(vertex: Vertex, futures: dict[Vertex, int]) -> int:
    return sum(hash((user.pair or futures.get(user, 0), slot)) for user, slot in vertex.users)


def _origins(vertices: Sequence[Vertex]) -> dict[Vertex, tuple[int, ...]]:
    """Gives for each operand the matched vertex that it comes from, past the first operands of unmatched ones."""
    origins: dict[Vertex, tuple[int, ...]] = {}
    for vertex in vertices:
        operands = filter(None, vertex.operands)
        origins[vertex] = tuple(each.pair or next(iter(origins.get(each, ())), each.token) for each in operands)
    return origins
