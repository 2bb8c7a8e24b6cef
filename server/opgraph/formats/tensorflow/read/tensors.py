"""TensorShapeProto and TensorProto. Only small tensors' data is read."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import prod

from opgraph import limits
from opgraph.formats.protobuf.tensors import TensorPath
from opgraph.formats.tensorflow.dtypes import dtype_named
from opgraph.graph.tensors.decoding import decode_small
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.tensors.references import TensorData
from opgraph.graph.types import Shape, TensorType
from opgraph.shapes.tensors import tracked_shape
from opgraph.syntax.schema import MessageType
from opgraph.syntax.tree import Message, Skipped
from opgraph.text.names import counted

# The field that lists each type's elements.
_FIELDS = {
    "float32": "float_val", "float64": "double_val", "float16": "half_val", "bfloat16": "half_val",
    "complex64": "scomplex_val", "complex128": "dcomplex_val", "bool": "bool_val",
    "int8": "int_val", "int16": "int_val", "int32": "int_val", "int64": "int64_val",
    "uint8": "int_val", "uint16": "int_val", "uint32": "uint32_val", "uint64": "uint64_val",
}  # fmt: skip
_CONTENT = "tensor_content"
# Longer lists of floats are weights, which decide no shape.
_MOST_FLOATS = 8


def read_shape(message: Message) -> Shape | None:
    sizes = [dim.get("size", 0) for dim in message.values("dim")]
    if message.get("unknown_rank") or len(sizes) > limits.RANK:
        return None
    return tuple([size if size >= 0 else None for size in sizes])


def read_tensor(message: Message, complain: Callable[[str], None]) -> TensorType:
    name = dtype_named(message.get("dtype", 0)) or None
    shape = read_shape(message.child("tensor_shape"))
    plain = TensorType(name, shape)
    if shape is None or name not in _FIELDS or not DTYPES[name].struct_code or message.faulty:
        return plain
    if None in shape:
        complain("has a negative size in its 'tensor_shape'")
        return plain
    dtype, count = DTYPES[name], prod(size for size in shape if isinstance(size, int))
    is_wanted = tracked_shape(shape) is not None and (count <= _MOST_FLOATS or dtype.kind != "float")
    content = message.field(_CONTENT)
    if content is not None and content.value:
        size = content.value.size if isinstance(content.value, Skipped) else len(content.value)
        needed = dtype.byte_count(count)
        if size not in (None, needed) and count:
            complain(f"has {counted(size or 0, 'byte')} in 'tensor_content', but {plain} needs {needed:,}")
        if size != needed or not is_wanted:
            return plain
        return TensorType(name, shape, decode_small(content.loaded, dtype))
    if not is_wanted or (message.count(_FIELDS[name]) or 0) > limits.TRACKED_ELEMENTS:
        return plain
    listed = message.values(_FIELDS[name]) or [0.0]
    # The last element stands for all that follow it.
    listed += [listed[-1]] * (count - len(listed))
    return TensorType(name, shape, decode_small(listed[:count], dtype))


def tensor_data(entry: Message, type_: TensorType, syntax: str, node_schema: MessageType | None) -> TensorData | None:
    """Gives the reference to the data of the tensor, of this type, that an entry of a node's `attr` holds."""
    key, tensor = entry.get("key", ""), entry.child("value").child("tensor")
    if type_.dtype not in _FIELDS or type_.shape is None or None in type_.shape or tensor.faulty:
        return None
    content = tensor.field(_CONTENT)
    name = _CONTENT if content is not None and content.value else _FIELDS[type_.dtype]
    place = TensorPath(syntax, node_schema, partial(_tensor_in, key)).place(tensor, name)
    count = prod(size for size in type_.shape if isinstance(size, int))
    return TensorData(DTYPES[type_.dtype], count, place, key, repeats_last=name != _CONTENT)


def _tensor_in(key: str, node: Message) -> Message:
    entries: list[Message] = [entry for entry in node.values("attr") if entry.get("key", "") == key]
    return entries[-1].child("value").child("tensor")
