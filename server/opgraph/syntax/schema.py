"""Protobuf message types, from the descriptor sets in `schemas/`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto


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


@cache
def load_schemas(resource: str) -> dict[str, MessageType]:
    """Gives the message types of a file in `schemas/`, by full name, such as `onnx.ModelProto`."""
    return read_schemas(files("opgraph.schemas").joinpath(resource).read_bytes())


def read_schemas(descriptor_set: bytes) -> dict[str, MessageType]:
    from google.protobuf.descriptor_pb2 import FileDescriptorSet

    messages: dict[str, tuple[DescriptorProto, bool]] = {}
    enums: dict[str, dict[int, str]] = {}
    for file in FileDescriptorSet.FromString(descriptor_set).file:
        # These have JSON forms of their own, and no graph needs what they hold.
        if file.package == "google.protobuf":
            continue
        nested = dict(_nested(file.package, file.message_type))
        messages |= {name: (message, file.syntax == "proto3") for name, message in nested.items()}
        for scope, declared in [(file.package, file.enum_type), *((n, m.enum_type) for n, m in nested.items())]:
            for enum in declared:
                enums[f"{scope}.{enum.name}".lstrip(".")] = {v.number: v.name for v in reversed(enum.value)}

    schemas = {name: MessageType(message.name, message.options.map_entry) for name, (message, _) in messages.items()}
    for name, (message, is_proto3) in messages.items():
        schema = schemas[name]
        for index, described in enumerate(message.field):
            target = described.type_name.lstrip(".")
            repeated = described.label == described.LABEL_REPEATED
            slot = len(message.field) + described.oneof_index if described.HasField("oneof_index") else index
            spec = FieldType(
                described.name,
                described.number,
                described.Type.Name(described.type).removeprefix("TYPE_").lower(),
                repeated,
                schemas.get(target),
                enums.get(target, {}),
                0 if repeated else 1 << slot,
                is_proto3,
            )
            schema.by_name[spec.name] = schema.by_number[spec.number] = spec
            schema.by_json_name[spec.name] = schema.by_json_name[_json_name(described)] = spec
    return schemas


def _nested(scope: str, messages: Iterable[DescriptorProto]) -> Iterator[tuple[str, DescriptorProto]]:
    for message in messages:
        name = f"{scope}.{message.name}".lstrip(".")
        yield name, message
        yield from _nested(name, message.nested_type)


def _json_name(described: FieldDescriptorProto) -> str:
    first, *rest = described.name.split("_")
    return described.json_name or first + "".join(word[:1].upper() + word[1:] for word in rest)
