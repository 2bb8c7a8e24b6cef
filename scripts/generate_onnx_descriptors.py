"""Write schemas/onnx.binpb, the descriptors of the installed onnx's messages."""

from pathlib import Path

import onnx
from google.protobuf.descriptor_pb2 import FileDescriptorSet

descriptors = FileDescriptorSet()
onnx.ModelProto.DESCRIPTOR.file.CopyToProto(descriptors.file.add())
(Path(__file__).parent.parent / "schemas" / "onnx.binpb").write_bytes(descriptors.SerializeToString(deterministic=True))
