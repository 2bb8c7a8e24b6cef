"""The time to read, infer and check a text GraphDef, as a ratio to protobuf's `text_format.Parse` alone.

python -m tests.benchmarks.tensorflow_open [GRAPH.pbtxt]
"""

import argparse
import time
from importlib.resources import files
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from tests.support import analyse, findings
from tests.tensorflow.graphs import convolution_chain

ROUNDS = 7
TARGET = 0.5


def graph_def_class():
    """From the descriptors that opgraph ships, less the fields whose types those leave out."""
    data = files("opgraph.schemas").joinpath("tensorflow.binpb").read_bytes()
    described = descriptor_pb2.FileDescriptorSet.FromString(data).file
    pool, merged = descriptor_pool.DescriptorPool(), descriptor_pb2.FileDescriptorProto(name="graph", syntax="proto3")
    merged.package = "tensorflow"
    for file in described:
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
    pool.Add(merged)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("tensorflow.GraphDef"))


def processor_seconds(action):
    began = time.process_time()
    action()
    return time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", nargs="?", type=Path, help="without one, a chain of 400 convolutions is generated")
    path, graph_def = parser.parse_args().graph, graph_def_class()
    text = (
        path.read_text()
        if path
        else text_format.MessageToString(text_format.Parse(convolution_chain(400), graph_def()))
    )
    rounds = [
        (
            processor_seconds(lambda: findings(analyse(text))),
            processor_seconds(lambda: text_format.Parse(text, graph_def())),
        )
        for _ in range(ROUNDS)
    ]
    ours, theirs = map(min, zip(*rounds, strict=True))
    print(
        f"opgraph {ours * 1000:.0f} ms, text_format.Parse {theirs * 1000:.0f} ms: {ours / theirs:.2f} (target {TARGET})"
    )
    print(f"The first time, with imports and tables: {rounds[0][0] * 1000:.0f} ms")
    return ours / theirs > TARGET


if __name__ == "__main__":
    raise SystemExit(main())
