"""LoopState text into protobuf messages, with the descriptors that opgraph ships."""

from functools import cache
from importlib.resources import files

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format


@cache
def _pool():
    """Fields whose types the descriptors leave out become bytes."""
    merged = descriptor_pb2.FileDescriptorProto(name="graph", package="tensorflow", syntax="proto3")
    data = files("opgraph.schemas").joinpath("tensorflow.binpb").read_bytes()
    for file in descriptor_pb2.FileDescriptorSet.FromString(data).file:
        merged.message_type.extend(file.message_type)
        merged.enum_type.extend(file.enum_type)
    names = {each.name for each in (*merged.message_type, *merged.enum_type)}
    messages = list(merged.message_type)
    for message in messages:
        messages += message.nested_type
        for field in message.field:
            if field.type_name and field.type_name.split(".")[2] not in names:
                field.type = field.TYPE_BYTES
                field.ClearField("type_name")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(merged)
    return pool


def parsed(text, container="GraphDef"):
    message_class = message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"tensorflow.{container}"))
    return text_format.Parse(text, message_class())


def printed(text, container="GraphDef"):
    """As TensorFlow writes it: a field to a line."""
    return text_format.MessageToString(parsed(text, container))


def serialised(text, container="GraphDef"):
    return parsed(text, container).SerializeToString(deterministic=True)
