"""Protobuf message types, as the parsers need them."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(slots=True, eq=False, repr=False)
class FieldType:
    """What a schema says of one field."""

    name: str
    number: int
    kind: str
    """Protobuf's word: message, enum, string, bytes, bool, float, double, int32, sint64, fixed32..."""
    repeated: bool = False
    message: MessageType | None = None
    """None for a message whose type the descriptor set leaves out: it may hold anything."""
    members: dict[int, str] = field(default_factory=dict)
    """An enum's."""
    bit: int = 0
    """Fields of one message that share a bit exclude one another. 0 for a repeated field."""
    open_enum: bool = False
    """Whether a number that is no member is allowed."""
    without_spans: bool = False
    """Set by a reader that needs no offsets inside this field's sound messages, which are then read much faster.

    Equal messages inside them may be one object. `parse_value` gives the offsets when they are wanted.
    """


@dataclass(slots=True, eq=False, repr=False)
class MessageType:
    name: str
    """Without its package."""
    is_map_entry: bool = False
    by_name: dict[str, FieldType] = field(default_factory=dict)
    by_json_name: dict[str, FieldType] = field(default_factory=dict)
    """JSON allows both spellings."""
    by_number: dict[int, FieldType] = field(default_factory=dict)
