"""TensorShapeProto and TensorProto. Only small tensors' data is read."""

from __future__ import annotations

import struct
from collections.abc import Callable
from math import prod

from opgraph import limits
from opgraph.formats.tensorflow.dtypes import dtype_named
from opgraph.graph.types import Element, Shape, TensorType
from opgraph.shapes.tensors import tracked_shape
from opgraph.syntax.tree import Message, Skipped
from opgraph.text.names import counted

# Each type's code for `struct`, and the field that lists its elements.
_STORAGE = {
    "float32": ("f", "float_val"), "float64": ("d", "double_val"), "float16": ("e", "half_val"),
    "bool": ("?", "bool_val"), "int8": ("b", "int_val"), "int16": ("h", "int_val"), "int32": ("i", "int_val"),
    "int64": ("q", "int64_val"), "uint8": ("B", "int_val"), "uint16": ("H", "int_val"),
    "uint32": ("I", "uint32_val"), "uint64": ("Q", "uint64_val"),
}  # fmt: skip
# Longer lists of floats are weights, which decide no shape.
_MOST_FLOATS = 8


def read_shape(message: Message) -> Shape | None:
    sizes = [dim.get("size", 0) for dim in message.values("dim")]
    if message.get("unknown_rank") or len(sizes) > limits.RANK:
        return None
    return tuple([size if size >= 0 else None for size in sizes])


def read_tensor(message: Message, complain: Callable[[str], None]) -> TensorType:
    dtype = dtype_named(message.get("dtype", 0)) or None
    shape = read_shape(message.child("tensor_shape"))
    plain = TensorType(dtype, shape)
    if shape is None or dtype not in _STORAGE or message.faulty:
        return plain
    if None in shape:
        complain("has a negative size in its 'tensor_shape'")
        return plain
    count = prod(size for size in shape if isinstance(size, int))
    code, listing = _STORAGE[dtype]
    is_wanted = tracked_shape(shape) is not None and (count <= _MOST_FLOATS or not dtype.startswith("float"))
    content = message.field("tensor_content")
    if content is not None and content.value:
        size = content.value.size if isinstance(content.value, Skipped) else len(content.value)
        needed = count * struct.calcsize(code)
        if size not in (None, needed) and count:
            complain(f"has {counted(size or 0, 'byte')} in 'tensor_content', but {plain} needs {needed:,}")
        if size != needed or not is_wanted:
            return plain
        numbers = struct.unpack(f"<{count}{code}", message.get("tensor_content"))
    elif is_wanted and (message.count(listing) or 0) <= limits.TRACKED_ELEMENTS:
        listed = message.values(listing)[:count] or [0]
        if dtype == "float16":
            listed = [struct.unpack("<e", struct.pack("<H", bits & 0xFFFF))[0] for bits in listed]
        # The last element stands for all that follow it.
        numbers = (*listed, *[listed[-1]] * (count - len(listed)))[:count]
    else:
        return plain
    values: tuple[Element, ...] = tuple(map(float if dtype.startswith("float") else int, numbers))
    return TensorType(dtype, shape, values)
