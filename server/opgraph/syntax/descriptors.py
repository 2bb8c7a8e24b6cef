"""Reads the descriptor sets in `schemas/`. Importing protobuf for that would take longer than most checks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache

from opgraph.files import shipped_data
from opgraph.syntax import wire
from opgraph.syntax.schema import FieldType, MessageType
from opgraph.syntax.tree import Message

# The parts of protobuf's descriptor.proto that are read here. Each field has its number, its name and its type.
_DESCRIPTOR_FIELDS = {
    "Set": [(1, "file", "File")],
    "File": [(2, "package", "string"), (4, "messages", "Message"), (5, "enums", "Enum"), (12, "syntax", "string")],
    "Message": [
        (1, "name", "string"),
        (2, "field", "Field"),
        (3, "messages", "Message"),
        (4, "enums", "Enum"),
        (7, "options", "Options"),
    ],
    "Options": [(7, "map_entry", "bool")],
    "Field": [
        (1, "name", "string"),
        (3, "number", "int32"),
        (4, "label", "int32"),
        (5, "type", "int32"),
        (6, "type_name", "string"),
        (9, "oneof_index", "int32"),
        (10, "json_name", "string"),
    ],
    "Enum": [(1, "name", "string"), (2, "value", "Member")],
    "Member": [(1, "name", "string"), (2, "number", "int32")],
}
_KINDS = (
    *("double", "float", "int64", "uint64", "int32", "fixed64", "fixed32", "bool", "string", "group", "message"),
    *("bytes", "uint32", "enum", "sfixed32", "sfixed64", "sint32", "sint64"),
)
"""A field's type is a number, which counts from 1 in this list."""
_REPEATED = 3


@cache
def load_schemas(resource: str) -> dict[str, MessageType]:
    """Gives the message types of a file in `schemas/`, by full name, such as `onnx.ModelProto`."""
    return read_schemas(shipped_data(resource))


def read_schemas(descriptor_set: bytes) -> dict[str, MessageType]:
    messages: dict[str, tuple[Message, bool]] = {}
    enums: dict[str, dict[int, str]] = {}
    for file in wire.decode(descriptor_set, _descriptor_set_type()).values("file"):
        package = file.get("package", "")
        # These have JSON forms of their own, and no graph needs what they hold.
        if package == "google.protobuf":
            continue
        nested = dict(_nested(package, file.values("messages")))
        messages |= {name: (message, file.get("syntax") == "proto3") for name, message in nested.items()}
        for scope, holder in [(package, file), *nested.items()]:
            for enum in holder.values("enums"):
                members = {each.get("number"): each.get("name") for each in reversed(enum.values("value"))}
                enums[_full_name(scope, enum)] = members

    schemas = {
        name: MessageType(message.get("name"), message.child("options").get("map_entry", False))
        for name, (message, _) in messages.items()
    }
    for name, (message, is_proto3) in messages.items():
        schema, fields = schemas[name], message.values("field")
        for index, described in enumerate(fields):
            target = described.get("type_name", "").lstrip(".")
            repeated = described.get("label") == _REPEATED
            slot = len(fields) + described.get("oneof_index") if described.field("oneof_index") else index
            spec = FieldType(
                described.get("name"),
                described.get("number"),
                _KINDS[described.get("type") - 1],
                repeated,
                schemas.get(target),
                enums.get(target, {}),
                0 if repeated else 1 << slot,
                is_proto3,
            )
            schema.by_name[spec.name] = schema.by_number[spec.number] = spec
            schema.by_json_name[spec.name] = schema.by_json_name[_json_name(described)] = spec
    return schemas


def _descriptor_set_type() -> MessageType:
    types = {name: MessageType(name) for name in _DESCRIPTOR_FIELDS}
    for holder, fields in _DESCRIPTOR_FIELDS.items():
        for number, name, kind in fields:
            spec = FieldType(name, number, "message" if kind in types else kind, message=types.get(kind))
            types[holder].by_name[name] = types[holder].by_number[number] = spec
    return types["Set"]


def _nested(scope: str, messages: Iterable[Message]) -> Iterator[tuple[str, Message]]:
    for message in messages:
        name = _full_name(scope, message)
        yield name, message
        yield from _nested(name, message.values("messages"))


def _full_name(scope: str, described: Message) -> str:
    return f"{scope}.{described.get('name')}".lstrip(".")


def _json_name(described: Message) -> str:
    first, *rest = described.get("name").split("_")
    return str(described.get("json_name") or first + "".join(word[:1].upper() + word[1:] for word in rest))
