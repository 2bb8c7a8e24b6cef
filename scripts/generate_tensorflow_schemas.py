"""Write schemas/tensorflow.binpb and schemas/tensorflow_operators.binpb.gz from the installed TensorFlow.

The first describes the messages that graphs are stored in. The second is a MetaInfoDef whose operator list holds
every registered signature, with a link in place of the documentation.
"""

import gzip
from pathlib import Path

import tensorflow as tf
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.python.client import pywrap_tf_session

SCHEMAS = Path(__file__).parent.parent / "schemas"
# Large parts of a model that say nothing of its graph. A message without a descriptor is passed over.
LEFT_OUT = ("saved_object_graph.proto", "struct.proto", "graph_debug_info.proto", "full_type.proto", "any.proto")
DOCUMENTATION = "https://www.tensorflow.org/api_docs/python/tf/raw_ops/"


def descriptors():
    files = [SavedModel.DESCRIPTOR.file]
    for file in files:
        files += [needed for needed in file.dependencies if needed not in files and not needed.name.endswith(LEFT_OUT)]
    described = FileDescriptorSet()
    for file in files:
        file.CopyToProto(described.file.add())
    return described


def operators():
    table = MetaGraphDef.MetaInfoDef(
        tensorflow_version=tf.__version__, meta_graph_version=str(tf.version.GRAPH_DEF_VERSION)
    )
    table.stripped_op_list.ParseFromString(pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList()))
    table.stripped_op_list.op.sort(key=lambda operator: operator.name)
    for operator in table.stripped_op_list.op:
        for part in (operator, *operator.input_arg, *operator.output_arg, *operator.attr):
            part.ClearField("description")
        operator.ClearField("summary")
        if operator.HasField("deprecation"):
            operator.deprecation.ClearField("explanation")
        if hasattr(tf.raw_ops, operator.name):
            operator.description = DOCUMENTATION + operator.name
    return table


(SCHEMAS / "tensorflow.binpb").write_bytes(descriptors().SerializeToString(deterministic=True))
(SCHEMAS / "tensorflow_operators.binpb.gz").write_bytes(
    gzip.compress(operators().SerializeToString(deterministic=True), mtime=0)
)
