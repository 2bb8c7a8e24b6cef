"""Strings that are not UTF-8. Runtimes take them, but protobuf's classes give them as bytes and take none back."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import Message
from onnx import ModelProto

from opgraph.syntax.wire import delimited_header


def bytes_of(value: str | bytes) -> bytes:
    return value if isinstance(value, bytes) else value.encode()


def text_of(value: str | bytes) -> str:
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value


def set_strings(message: Message, name: str, values: Sequence[str | bytes]) -> None:
    """Sets a string field, singular or repeated, by way of the wire format, which takes any bytes."""
    number = message.DESCRIPTOR.fields_by_name[name].number
    message.ClearField(name)
    message.MergeFromString(b"".join(delimited_header(number, len(each)) + each for each in map(bytes_of, values)))


@cache
def model_of_bytes() -> type[Message]:
    """Gives a class like ModelProto whose strings are all `bytes` fields. The two have the same wire format."""
    file = descriptor_pb2.FileDescriptorProto.FromString(ModelProto.DESCRIPTOR.file.serialized_pb)
    messages = list(file.message_type)
    for message in messages:
        messages += message.nested_type
        for field in message.field:
            if field.type == field.TYPE_STRING:
                field.type = field.TYPE_BYTES
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(ModelProto.DESCRIPTOR.full_name))
