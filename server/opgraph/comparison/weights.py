"""Pairs the weights and constants of two models by what reads them, and compares their values.

Whether a value is stored once or once for each reader, and as a weight or in a node, is no change.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from opgraph.comparison.changes import Change, Uncompared
from opgraph.comparison.matching import lasting_name
from opgraph.comparison.replacements import Replacement
from opgraph.comparison.spreading import grouped, link, unique_pairs
from opgraph.comparison.structure import Structure, operator_name
from opgraph.comparison.tensors import Tensor, clause_of, difference, is_float
from opgraph.comparison.types import differ_in_kind
from opgraph.comparison.vertices import Role, Vertex, facing_operands
from opgraph.errors import RefusalError
from opgraph.formats.base.listing import literals
from opgraph.graph.dimensions import differ
from opgraph.text.names import counted, printable

_LONGEST_SHOWN = 60


def tensor_of(vertex: Vertex) -> Tensor:
    assert vertex.tensor is not None
    return vertex.tensor


def are_interchangeable(old: Vertex, new: Vertex) -> bool:
    """Tells whether two operands are equal stored values. One with a name can be fed, so it is like no other."""
    return old.tensor is not None and new.tensor is not None and old.tensor.equals(new.tensor) and old.name == new.name


def pair_weights(old: Structure, new: Structure, replacements: Sequence[Replacement]) -> None:
    """Sets the `partner` of each stored vertex that has one."""
    stored = [[each for each in side.vertices if each.role is Role.STORED] for side in (old, new)]
    _link_free(unique_pairs(stored[0], stored[1], lambda vertex: vertex.name or None))
    slots = [
        (before, after)
        for reader in old.vertices
        if reader.partner is not None
        for before, after in facing_operands(reader, reader.partner)
        if before.tensor and after.tensor
    ]
    _link_free(pair for pair in slots if tensor_of(pair[0]).equals(tensor_of(pair[1])))
    slots = [(before, after) for before, after in slots if not (before.partner or after.partner)]
    # A weight that another node now reads has moved, and has not changed.
    _link_free(unique_pairs(stored[0], stored[1], _digest_of_weight))
    _link_free(pair for pair in slots if old.name_of(pair[0]) == new.name_of(pair[1]))
    _link_free(slots)
    for replacement in replacements:
        _pair_within(old, new, replacement)
    for key in (lambda each: tensor_of(each).digest, lambda each: each.node and each.node.outputs, _shape):
        _link_in_order(*([each for each in side if not each.users] for side in stored), key=key)


def _pair_within(old: Structure, new: Structure, replacement: Replacement) -> None:
    before, after = (
        [vertex for node in side for vertex, tensor in node.stored_operands() if _is_learnt(tensor, replacement)]
        for side in (replacement.old, replacement.new)
    )
    # A weight that has given way to nodes is the same weight if those only convert it, as a dequantisation does.
    dtypes = {tensor_of(vertex).type.dtype for vertex in (*before, *after)}
    converted = [vertex for vertex in replacement.stored if tensor_of(vertex).type.dtype not in dtypes]
    if not replacement.old:
        before = converted
    elif not replacement.new:
        after = converted
    names = {
        vertex: lasting_name(side, vertex) or None for side, each in ((old, before), (new, after)) for vertex in each
    }
    _link_in_order(before, after, key=names.get)
    _link_in_order(before, after, key=_shape)


def _is_learnt(tensor: Tensor, replacement: Replacement) -> bool:
    """A short quantised bias looks like a list of indices, but it has the shape of the weight that it replaces."""
    return not tensor.is_constant or any(
        tensor_of(each).type.shape == tensor.type.shape and not tensor_of(each).is_constant
        for each in replacement.stored
    )


def _digest_of_weight(vertex: Vertex) -> Hashable:
    return None if tensor_of(vertex).is_constant else tensor_of(vertex).digest


def _shape(vertex: Vertex) -> Hashable:
    return (tensor_of(vertex).type.shape,)


def _link_free(pairs: Iterable[tuple[Vertex, Vertex]]) -> None:
    for before, after in pairs:
        if before.partner is None and after.partner is None:
            link(before, after)


def _link_in_order(*sides: Iterable[Vertex], key: Callable[[Vertex], Hashable]) -> None:
    before, after = (grouped((each for each in dict.fromkeys(side) if each.partner is None), key) for side in sides)
    for found, vertices in before.items():
        if found is not None:
            _link_free(zip(vertices, after.get(found, ()), strict=False))


class Verdict(NamedTuple):
    """How two tensors compare. If they are equal, it is empty."""

    message: str = ""
    pattern: str = ""
    largest_difference: float | None = None
    unread: str = ""


def compare_tensors(old: Tensor, new: Tensor) -> Verdict:
    if old.equals(new):
        return Verdict()
    sizes = zip(old.type.shape or (), new.type.shape or (), strict=False)
    has_other_shape = differ_in_kind(old.type.replace(dtype=None), new.type) or any(differ(*pair) for pair in sizes)
    has_other_type = differ_in_kind(old.type, new.type)
    if old.printed and new.printed:
        return Verdict(f"{show_tensor(old)} became {show_tensor(new)}")
    if has_other_shape:
        return Verdict(f"{show_tensor(old)} became {show_tensor(new)}", "has another shape")
    retyping = Verdict(f"{old.type} became {new.type}", f"of {old.type.dtype} became {new.type.dtype}")
    unread = "; ".join(dict.fromkeys(filter(None, (old.unread, new.unread))))
    if has_other_type and (unread or not (is_float(old.type) and is_float(new.type))):
        return retyping
    if unread or old.printed or new.printed:
        return Verdict(unread=unread or "only one of the files shows the values")
    try:
        count, largest = difference(old, new)
    except (OSError, RefusalError) as error:
        return retyping if has_other_type else Verdict(unread=clause_of(error))
    if has_other_type:
        return Verdict(f"{retyping.message}, {_by(largest)}", retyping.pattern, largest)
    if not count:
        return Verdict()
    if old.is_constant:
        return Verdict(f"{show_tensor(old)} became {show_tensor(new)}", largest_difference=largest)
    return Verdict(
        f"differs in {count:,} of {counted(old.elements or 0, 'element')}, {_by(largest)}", "has other values", largest
    )


def _by(largest: float) -> str:
    return f"by up to {largest:.3g}" if math.isfinite(largest) else "some to or from NaN or infinity"


def show_tensor(tensor: Tensor) -> str:
    """Gives a constant's value, or a weight's type."""
    if tensor.printed:
        return shortened(printable(tensor.printed))
    if tensor.values is None or not tensor.is_constant:
        return str(tensor.type)
    numbers = show_elements(tensor)
    if tensor.type.rank == 0:
        return numbers
    return f"[{numbers}]" if tensor.type.rank == 1 else f"{tensor.type} {{{numbers}}}"


def show_elements(tensor: Tensor) -> str:
    is_double = tensor.type.dtype == "float64"
    return ", ".join(
        str(value) if isinstance(value, complex) else literals.number(value, double=is_double)
        for value in tensor.values or ()
    )


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


def weight_changes(old: Structure, new: Structure) -> Iterator[Change | Uncompared]:
    for vertex in old.vertices:
        if vertex.tensor is not None and vertex.partner is not None:
            verdict = compare_tensors(vertex.tensor, tensor_of(vertex.partner))
            if verdict.unread:
                yield Uncompared("weight", verdict.unread, vertex, vertex.partner)
            elif verdict.message:
                yield _change(vertex, vertex.partner, verdict)
    for vertex in _without_counterpart(old, new):
        yield _lone_change(vertex, "removed", [vertex], [])
    for vertex in _without_counterpart(new, old):
        yield _lone_change(vertex, "added", [], [vertex])


def _change(old: Vertex, new: Vertex, verdict: Verdict) -> Change:
    message, pattern = f"weight {verdict.message}", f"weight {verdict.pattern}"
    if tensor_of(old).is_constant and tensor_of(new).is_constant:
        readers = [user for user, _ in new.users if user.role is Role.NODE]
        noun = f"{printable(operator_name(readers[0]))}'s constant" if readers else "constant"
        is_retyped = tensor_of(old).type.dtype != tensor_of(new).type.dtype
        message = f"{noun} {verdict.message}"
        pattern = f"constant {verdict.pattern}" if is_retyped else f"{noun} has another value"
    return Change("weight", message, [old], [new], pattern, largest_difference=verdict.largest_difference)


def _without_counterpart(structure: Structure, other: Structure) -> Iterator[Vertex]:
    """A constant that has a reader comes and goes with that reader, which is reported."""
    digests = {vertex.tensor.digest for vertex in other.vertices if vertex.tensor} - {None}
    for vertex in structure.vertices:
        tensor = vertex.tensor
        if tensor is None or vertex.partner is not None:
            continue
        if not vertex.users or not (tensor.is_constant or tensor.digest in digests):
            yield vertex


def _lone_change(vertex: Vertex, verb: str, old: list[Vertex], new: list[Vertex]) -> Change:
    noun = "constant" if tensor_of(vertex).is_constant else "weight"
    if not vertex.users:
        noun = f"unused {noun}"
    elif not any(user.partner for user, _ in vertex.users):
        verb += " with its node"
    return Change("weight", f"{noun} {show_tensor(tensor_of(vertex))} {verb}", old, new, f"{noun} {verb}")
