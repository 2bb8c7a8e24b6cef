"""Numbers that are equal where two parts of the models are alike.

They only guide the matching. Whether a matched pair has changed is decided by comparing the two, so a collision of
hashes can make the report longer, but cannot hide a change.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from opgraph.comparison.structure import Structure
from opgraph.comparison.tensors import Tensor
from opgraph.comparison.vertices import Role, Vertex


def assign_fingerprints(old: Structure, new: Structure) -> None:
    """Sets the label, the token and the form of every vertex."""
    # Python's own hash of numbers will not do: -1 and -2 have the same one.
    numbers: dict[Hashable, int] = {}
    labels: dict[int, int] = {}
    shared_names = {vertex.name for vertex in old.inputs} & {vertex.name for vertex in new.inputs}

    def number(key: Hashable) -> int:
        return numbers.setdefault(key, len(numbers) + 1)

    for structure in (old, new):
        for vertex in structure.vertices:
            meaning = vertex.meaning
            if id(meaning) not in labels:
                labels[id(meaning)] = number((meaning.operator, *meaning.attributes.values()))
            vertex.label = vertex.token = labels[id(meaning)]
            if vertex.tensor is not None:
                vertex.token = number(_outline(vertex.tensor))
            elif vertex.tensors:
                vertex.token = number((vertex.label, *map(_outline, vertex.tensors.values())))
            elif vertex.role is Role.INPUT:
                vertex.token = number((vertex.position, vertex.name if vertex.name in shared_names else ""))
        for block in structure.blocks.values():
            block.token = hash(tuple(sorted(each.label for each in block.members if each.role is not Role.STORED)))
        for vertex in structure.vertices:
            if vertex.role is Role.NODE:
                stored = [each.token if each and each.tensor else 0 for each in vertex.operands]
                if len(stored) == 2:
                    stored.sort()
                vertex.token = hash((vertex.token, *stored, *[block.token for block in vertex.blocks]))
            vertex.form = vertex.token
        _assign_forms(structure)


def _outline(tensor: Tensor) -> Hashable:
    """Retraining changes a weight's values and conversion its element type, so neither is part of this."""
    if tensor.is_constant:
        return tensor.type.shape, tensor.printed or repr(tensor.values)
    return (tensor.type.shape,)


def _assign_forms(structure: Structure) -> None:
    cut = structure.cut
    for vertex in structure.vertices:
        if not (vertex.operands or vertex.controls):
            vertex.is_fixed = vertex.role is Role.STORED
            continue
        vertex.is_fixed = not vertex.blocks and all(each is None or each.is_fixed for each in vertex.operands)
        operands = [each.form if each and not (cut and (each, vertex) in cut) else 0 for each in vertex.operands]
        controls = sum(each.form for each in vertex.controls if (each, vertex) not in cut)
        vertex.form = hash((vertex.token, controls, *operands, *vertex.ports))


def weights_of(vertex: Vertex) -> tuple[Hashable, ...]:
    """Gives the digests of the weights that a node reads, without its constants."""
    return tuple(tensor.digest for _, tensor in vertex.stored_operands() if tensor.digest and not tensor.is_constant)


def colours(vertices: Sequence[Vertex], cut: set[tuple[Vertex, Vertex]]) -> dict[Vertex, int]:
    """Fingerprints unmatched vertices, given in compute order, by all that lies between them and matched ones."""
    found: dict[Vertex, int] = {}

    def colour(vertex: Vertex | None) -> int:
        return 0 if vertex is None else vertex.pair or found.get(vertex) or vertex.token

    for vertex in vertices:
        operands = [0 if (each, vertex) in cut else colour(each) for each in vertex.operands]
        controls = sum(colour(each) for each in vertex.controls if (each, vertex) not in cut)
        functions = [block.pair for block in vertex.blocks]
        found[vertex] = hash((vertex.token, weights_of(vertex), controls, *operands, *vertex.ports, *functions))
    for vertex in reversed(vertices):
        users = sum(hash((colour(user), slot)) for user, slot in vertex.users if (vertex, user) not in cut)
        found[vertex] = hash((found[vertex], users))
    return found
