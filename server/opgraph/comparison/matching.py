"""Decides which vertex of the new model is which of the old.

Anchors are pairs that are found without help from their neighbours. `spreading.py` grows the matching from them.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence

from opgraph.comparison.dead_ends import dead_ends, match_dead_ends
from opgraph.comparison.fingerprints import assign_fingerprints, colours, weights_of
from opgraph.comparison.spreading import Matching, grouped, is_open, unique_pairs
from opgraph.comparison.structure import Structure
from opgraph.comparison.vertices import Role, Vertex, depth_first

# Of a run of equal tokens, the ends may be equal by chance. They are left to spreading.
_RUN_MARGIN = 2
# Colours are worked out again after each free choice, until this many vertices have been coloured.
_RECOLOURED = 50_000


def match(old: Structure, new: Structure) -> None:
    """Sets the `partner` of each vertex that has one, except for the stored vertices."""
    assign_fingerprints(old, new)
    matching = Matching(old, new)
    matching.pair(old.main, new.main)
    for before, after in ((old.inputs, new.inputs), (old.outputs, new.outputs)):
        _anchor(matching, before, after, lambda vertex: vertex.name or None)
    _pair_in_order(matching, *([each for each in side.outputs if not each.name] for side in (old, new)))
    _anchor(matching, old.functions, new.functions, lambda function: function.token)
    _search_fresh_blocks(matching)
    _match_uncalled_functions(matching)
    _match_moved_nodes(matching)


def _search_fresh_blocks(matching: Matching) -> None:
    while matching.fresh_blocks:
        block = matching.fresh_blocks.popleft()
        assert block.partner is not None
        _search(matching, block.members, block.partner.members)
        _pair_remaining_ends(matching, block, block.partner)


def _search(matching: Matching, old: Sequence[Vertex], new: Sequence[Vertex]) -> None:
    """Tries each kind of anchor on what the surer kinds have left of two blocks."""
    ends = [[vertex for vertex in side if vertex.role is Role.OUTPUT] for side in (old, new)]
    steps: list[Callable[[], None]] = [
        lambda: _anchor(matching, old, new, _by_weights),
        lambda: _anchor_unchanged_parts(matching, old, new),
        lambda: _anchor_by_weight_names(matching, old, new),
        lambda: _anchor(matching, old, new, _by_form),
        lambda: _anchor_runs(matching, old, new, ends),
    ]
    for step in steps:
        step()
        matching.spread(surely=True)
        if not (any(map(is_open, old)) and any(map(is_open, new))):
            break
    matching.spread()
    match_dead_ends(matching, old, new)
    matching.spread()


def _anchor(
    matching: Matching, old: Iterable[Vertex], new: Iterable[Vertex], key: Callable[[Vertex], Hashable]
) -> None:
    for before, after in unique_pairs(filter(is_open, old), filter(is_open, new), key):
        matching.pair(before, after)


def _pair_in_order(matching: Matching, old: Iterable[Vertex], new: Iterable[Vertex]) -> None:
    for before, after in zip(list(filter(is_open, old)), list(filter(is_open, new)), strict=False):
        matching.pair(before, after)


def _by_weights(vertex: Vertex) -> Hashable:
    weights = weights_of(vertex)
    return (vertex.operator, weights) if weights else None


def _by_form(vertex: Vertex) -> Hashable:
    return vertex.form if vertex.role is Role.NODE else None


def _anchor_unchanged_parts(matching: Matching, old: Sequence[Vertex], new: Sequence[Vertex]) -> None:
    """Matches the parts that are alike in every way. They include the dead ends, to which no output leads.

    Among twins any choice will do, but each choice decides others. So the colours are worked out again after it.
    """
    allowance = _RECOLOURED
    while True:
        old, new = list(filter(is_open, old)), list(filter(is_open, new))
        found = colours(old, matching.old.cut) | colours(new, matching.new.cut)
        before, after = grouped(reversed(old), found.get), grouped(reversed(new), found.get)
        classes = [(twins, after[colour]) for colour, twins in before.items() if colour in after]
        certain = [(first, second) for first, second in classes if len(first) == len(second) == 1]
        allowance -= len(old)
        if allowance > 0 and classes:
            classes = certain or [(classes[0][0][:1], classes[0][1][:1])]
        for first, second in classes:
            _pair_in_order(matching, first, second)
            matching.spread(surely=True)
        if allowance <= 0 or all(map(is_open, old)):
            return


def _anchor_by_weight_names(matching: Matching, old: Sequence[Vertex], new: Sequence[Vertex]) -> None:
    """Where the values have changed or are absent, the names of the weights tell which layer is which."""

    def readers(structure: Structure, vertices: Sequence[Vertex]) -> list[tuple[Vertex, Hashable]]:
        return [
            (vertex, (vertex.operator, name))
            for vertex in filter(is_open, vertices)
            for weight in (vertex, *(each for each, tensor in vertex.stored_operands() if not tensor.is_constant))
            if (name := lasting_name(structure, weight))
        ]

    before, after = readers(matching.old, old), readers(matching.new, new)
    for (first, _), (second, _) in unique_pairs(before, after, lambda reader: reader[1]):
        matching.pair(first, second)


def lasting_name(structure: Structure, vertex: Vertex) -> str:
    """Gives a weight's name, unless it ends with a number, which an exporter may have given to another weight."""
    if vertex.node is None or not vertex.node.is_weight:
        return ""
    name = structure.name_of(vertex)
    return "" if name[-1:].isdecimal() else name


def _anchor_runs(
    matching: Matching, old: Sequence[Vertex], new: Sequence[Vertex], ends: Sequence[Sequence[Vertex]]
) -> None:
    """Aligns the two blocks as sequences. Among repeated equal layers, only counting tells which is which."""
    from rapidfuzz.distance import Levenshtein

    old_roots = [end for end in ends[0] if end.partner]
    new_roots = [end.partner for end in old_roots if end.partner]
    dead = {*dead_ends(old), *dead_ends(new)}
    before, after = (
        _without_matched_stretches(
            depth_first([each for each in side if each.tensor is None and each not in dead], roots)
        )
        for side, roots in ((old, old_roots), (new, new_roots))
    )
    numbers: dict[Hashable, int] = {}
    first, second = (
        [numbers.setdefault(each.pair or (each.token,), len(numbers)) for each in side] for side in (before, after)
    )
    for run in Levenshtein.editops(first, second, score_hint=1).as_matching_blocks():
        for offset in range(_RUN_MARGIN, run.size - _RUN_MARGIN):
            matching.pair(before[run.a + offset], after[run.b + offset])


def _without_matched_stretches(order: Sequence[Vertex]) -> list[Vertex]:
    """Keeps the matched vertices that stand next to unmatched ones, since they hold the alignment in place."""
    is_unmatched = [False, *(vertex.partner is None for vertex in order), False]
    return [vertex for index, vertex in enumerate(order) if any(is_unmatched[index : index + 3])]


def _pair_remaining_ends(matching: Matching, old: Vertex, new: Vertex) -> None:
    """Pairs the inputs and the outputs that the wiring did not, and goes on from them."""
    has_paired = False
    for role in (Role.INPUT, Role.OUTPUT):
        before, after = (
            [each for each in block.members if each.role is role and is_open(each)] for block in (old, new)
        )
        if old.graph.is_block:
            _anchor(matching, before, after, lambda vertex: vertex.position)
        elif len(before) == len(after):
            for first, second in zip(before, after, strict=True):
                types = matching.old.type_of(first), matching.new.type_of(second)
                if types[0].dtype == types[1].dtype and types[0].rank == types[1].rank:
                    matching.pair(first, second)
        has_paired |= not all(map(is_open, before))
    if has_paired:
        _search(matching, old.members, new.members)


def _match_uncalled_functions(matching: Matching) -> None:
    """Those that nothing calls go first, since they lead to the others."""
    keys: list[Callable[[Vertex], Hashable]] = [
        lambda function: (function.token, function.graph.full_name),
        lambda function: (function.token, *sorted(each.form for each in function.members)),
        lambda function: function.graph.full_name,
        lambda function: function.token,
    ]
    for are_called in (False, True):
        for key in keys:
            before, after = (
                grouped((each for each in side.functions if is_open(each) and bool(each.users) <= are_called), key)
                for side in (matching.old, matching.new)
            )
            for found, functions in before.items():
                _pair_in_order(matching, functions, after.get(found, ()))
                _search_fresh_blocks(matching)


def _match_moved_nodes(matching: Matching) -> None:
    """If a body has gone, as when an optimiser removes an If, its nodes may now stand in the block around it."""
    homes: dict[Vertex, None] = {}
    for structure in (matching.old, matching.new):
        for block in structure.blocks.values():
            outer = matching.homes.get(block.block, block.block)
            if block.partner is None and outer is not None and outer.partner is not None:
                matching.homes[block] = outer
                homes[outer if structure is matching.old else outer.partner] = None
    for home in homes:
        assert home.partner is not None
        old, new = (_with_loose_bodies(block) for block in (home, home.partner))
        matching.revisit(old)
        _search(matching, old, new)
    _search_fresh_blocks(matching)


def _with_loose_bodies(block: Vertex) -> list[Vertex]:
    vertices = []
    for member in block.members:
        if member.partner is None:
            vertices += [each for each in member.inner_vertices() if each.role is Role.NODE]
        vertices.append(member)
    return vertices
