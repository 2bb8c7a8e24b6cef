"""Finds which members of a new list are those of an old one, and edits the text of that list."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from google.protobuf.message import Message
from onnx import NodeProto

from opgraph.formats.base.text_lists import Piece, TextList, longest_rise
from opgraph.text.spans import Edit, apply_edits


def content_of(member: Any) -> Hashable:
    """Gives what is equal for equal members. A NaN is not equal to itself, but its bytes are."""
    return member.SerializeToString() if isinstance(member, Message) else repr(member)


def _outputs(member: Any) -> Hashable:
    return tuple(member.output) if isinstance(member, NodeProto) else None


def _computation(member: Any) -> Hashable:
    return (member.op_type, *member.input) if isinstance(member, NodeProto) and member.input else None


def _name(member: Any) -> Hashable:
    return getattr(member, "name", None)


def counterparts(old: Sequence[Any], new: Sequence[Any]) -> list[int | None]:
    """Gives the old position of each new member, or None for one that was added."""
    if len(old) == len(new) and not any(hasattr(member, "name") for member in old[:1]):
        return list(range(len(old)))
    found: list[int | None] = [None] * len(new)
    free = set(range(len(old)))
    for key in (content_of, _name, _outputs, _computation):
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for position in sorted(free):
            waiting[key(old[position])].append(position)
        for index, member in enumerate(new):
            if found[index] is None and (own := key(member)) and waiting[own]:
                found[index] = position = waiting[own].popleft()
                free.remove(position)
    # A member that was renamed is known only by its place.
    following = 0
    for index, member in enumerate(new):
        if found[index] is None and following in free and _operator(old[following]) == _operator(member):
            found[index] = following
            free.remove(following)
        if (known := found[index]) is not None:
            following = known + 1
    return found


def _operator(member: Any) -> str | None:
    return getattr(member, "op_type", None)


def patch_list(
    listed: TextList,
    old: Sequence[Any],
    new: Sequence[Any],
    change: Callable[[int, Any], Iterable[Edit]],
    spell: Callable[[Any], Piece],
) -> list[Edit]:
    """`change` edits the old member at a position into a new one, and `spell` writes one that was added."""
    positions = counterparts(old, new)
    staying = longest_rise([position for position in positions if position is not None])
    edits: list[Edit] = []
    sequence: list[int | Piece] = []
    for position, member in zip(positions, new, strict=True):
        if position is None:
            sequence.append(spell(member))
        elif content_of(old[position]) == content_of(member):
            sequence.append(position)
        elif position in staying:
            sequence.append(position)
            edits += change(position, member)
        else:
            start, piece = listed.members[position].start, listed.piece(position)
            inside = [Edit(edit.start - start, edit.end - start, edit.text) for edit in change(position, member)]
            # To the list it is a removed member and a new one, so the comments above it stay where they are.
            sequence.append(piece._replace(text=apply_edits(piece.text, inside), above=""))
    if sequence != list(range(len(old))):
        edits += listed.rewrite(sequence)
    return edits
