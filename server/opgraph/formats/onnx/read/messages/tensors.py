"""TensorProto and SparseTensorProto to TensorType. Only small tensors' data is read; the rest is measured."""

from __future__ import annotations

import math
import struct
from itertools import pairwise
from typing import NamedTuple

from opgraph import limits
from opgraph.formats.onnx.dtypes import ElementType
from opgraph.formats.onnx.read.messages.complaints import Complaints
from opgraph.formats.onnx.read.tensor_data import (
    CHECKED_ELEMENTS,
    byte_count,
    is_narrow,
    number_out_of_range,
    read_reference,
    wrapped,
)
from opgraph.graph.model import Storage
from opgraph.graph.types import Element, TensorType, show_shape
from opgraph.syntax.tree import Field, Message, Skipped
from opgraph.text.names import counted, quoted

_STRUCT_CODES = {
    "float16": "e", "float32": "f", "float64": "d", "bool": "B", "bfloat16": "H",
    "int8": "b", "int16": "h", "int32": "i", "int64": "q",
    "uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q",
}  # fmt: skip
# Every other type is kept in int32_data.
_TYPED_FIELDS = {
    "float32": "float_data", "complex64": "float_data", "float64": "double_data", "complex128": "double_data",
    "int64": "int64_data", "uint32": "uint64_data", "uint64": "uint64_data", "string": "string_data",
}  # fmt: skip
_DATA_FIELDS = frozenset({"raw_data", "int32_data", *_TYPED_FIELDS.values()})
# A string in a text is decoded to be measured only up to this many characters.
_LONGEST_MEASURED = 2**18
_NO_DATA = "no data"


class Tensor(NamedTuple):
    type: TensorType
    storage: tuple[Storage, ...] = ()


def read_tensor(message: Message, complain: Complaints) -> Tensor:
    element = complain.element_type(message.get("data_type", 0), "data_type")
    dtype = element.dtype if element else None
    if message.faulty:
        return Tensor(TensorType(dtype))
    if (message.count("dims") or 0) > limits.RANK:
        return Tensor(TensorType(dtype))
    dims = tuple(message.values("dims"))
    if any(dim < 0 for dim in dims):
        complain.data_error(f"has a negative size in its dims, {show_shape(dims)}")
        return Tensor(TensorType(dtype, tuple(dim if dim >= 0 else None for dim in dims)))
    plain = TensorType(dtype, dims)
    if element is None:
        return Tensor(plain)
    if message.field("segment"):
        _check_segment(message.child("segment"), math.prod(dims), complain)
        return Tensor(plain)
    present = {f.name for f in message.entries() if f.name in _DATA_FIELDS and (f.name != "raw_data" or f.value)}
    if message.get("data_location") == "EXTERNAL":
        if present:
            complain.warning(f"is stored externally, so it should have no '{min(present)}'")
        return Tensor(plain, _storage(message, element, math.prod(dims), complain))
    return Tensor(TensorType(dtype, dims, _inline_values(message, element, plain, present, complain)))


def _inline_values(
    message: Message, element: ElementType, plain: TensorType, present: set[str], complain: Complaints
) -> tuple[Element, ...] | None:
    count = math.prod(dim for dim in plain.shape or () if isinstance(dim, int))
    typed = _TYPED_FIELDS.get(element.dtype, "int32_data")
    if not present:
        if count:
            complain.data_error(f"has no data, though {plain} has {counted(count, 'element')}", _NO_DATA)
        return None if count else ()
    if len(present) > 1:
        complain.warning(f"has its data in more than one field: {', '.join(map(quoted, sorted(present)))}")
    raw = message.field("raw_data")
    if raw is not None and element.bits:
        size, needed, name, unit = _raw_size(raw), byte_count(element, count), "raw_data", "byte"
    elif typed in present:
        needed = byte_count(element, count) if element.bits in (2, 4) else count * (1 + ("complex" in element.dtype))
        size, name, unit = _listed_count(message, typed, needed), typed, "value"
    else:
        complain.data_error(f"is {element.keyword}, so its data belongs in '{typed}', not in '{min(present)}'")
        return None
    if size is not None and size != needed:
        complain.data_error(f"has {counted(size, unit)} in '{name}', but {plain} needs {needed:,}", "wrong count")
    if size == needed and count <= CHECKED_ELEMENTS:
        if name == typed and is_narrow(element):
            complain.flaw(number_out_of_range(message.values(name), element, count))
        elif element.dtype == "bool":
            complain.flaw(number_out_of_range(message.get(name), element, count))
    if size != needed or count > limits.TRACKED_ELEMENTS or element.dtype not in _STRUCT_CODES:
        return None
    if name == "raw_data":
        return _from_bytes(message.get(name), element.dtype, count)
    numbers = message.values(name)
    if element.dtype in ("float16", "bfloat16"):
        return _from_bytes(struct.pack(f"<{count}H", *(bits & 0xFFFF for bits in numbers)), element.dtype, count)
    return tuple(wrapped(number, element) for number in numbers) if is_narrow(element) else tuple(numbers)


def _listed_count(message: Message, name: str, needed: int) -> int | None:
    """Packed integers differ in length, so they are counted only if the tensor is small enough to read."""
    count = message.count(name)
    if count is not None or needed > CHECKED_ELEMENTS:
        return count
    size = sum(field.end - field.value_start for field in message.all(name))
    return len(message.values(name)) if size <= _LONGEST_MEASURED else None


def _raw_size(raw: Field) -> int | None:
    if not isinstance(raw.value, Skipped):
        return len(raw.value)
    if raw.value.size is None and raw.end - raw.value_start <= _LONGEST_MEASURED:
        return len(raw.value.load())
    return raw.value.size


def _from_bytes(data: bytes, dtype: str, count: int) -> tuple[Element, ...]:
    numbers = struct.unpack(f"<{count}{_STRUCT_CODES[dtype]}", data)
    if dtype == "bfloat16":
        return struct.unpack(f"<{count}f", struct.pack(f"<{count}I", *(bits << 16 for bits in numbers)))
    return tuple(int(number != 0) for number in numbers) if dtype == "bool" else numbers


def _check_segment(segment: Message, count: int, complain: Complaints) -> None:
    if not 0 <= segment.get("begin", -1) <= segment.get("end", -1) <= count:
        complain.warning(f"needs a segment whose 'begin' and 'end' lie in order within its {counted(count, 'element')}")


def _storage(message: Message, element: ElementType, count: int, complain: Complaints) -> tuple[Storage, ...]:
    entries = {entry.get("key", ""): entry.get("value", "") for entry in message.values("external_data")}
    storage, flaw = read_reference(entries, element, count)
    complain.flaw(flaw)
    return (storage,) if storage else ()


def read_sparse_tensor(message: Message, complain: Complaints) -> Tensor:
    """The dense tensor that it stands for."""
    if message.field("values") is None:
        complain.error("has no 'values'")
        return Tensor(TensorType())
    values = read_tensor(message.child("values"), complain)
    dims = tuple(message.values("dims"))
    indices = read_tensor(message.child("indices"), complain) if message.field("indices") else None
    if not dims or min(dims) <= 0:
        complain.error(f"needs positive 'dims', not {show_shape(dims)}")
    elif values.type.shape is not None:
        _check_indices(values.type, indices.type if indices else None, dims, complain)
    dense = TensorType(values.type.dtype, dims if dims and min(dims) > 0 else None)
    return Tensor(dense, values.storage + (indices.storage if indices else ()))


def _check_indices(values: TensorType, indices: TensorType | None, dims: tuple[int, ...], complain: Complaints) -> None:
    if values.shape is None or len(values.shape) != 1:
        complain.error(f"has values of shape {show_shape(values.shape)}; they must have rank 1")
        return
    count = values.shape[0]
    if indices is None:
        if count:
            complain.error("has values but no 'indices'")
        return
    if indices.shape not in (None, (count,), (count, len(dims))):
        complain.error(f"has indices of shape {show_shape(indices.shape)}, not [{count}] or [{count}, {len(dims)}]")
    elif indices.dtype not in (None, "int64"):
        complain.warning(f"has {indices.dtype} indices; they should be int64")
    elif indices.values:
        bounds = dims if indices.rank == 2 else (math.prod(dims),)
        numbers = [number for number in indices.values if isinstance(number, int)]
        rows = [numbers[start : start + len(bounds)] for start in range(0, len(numbers), len(bounds))]
        if outside := [row for row in rows if not all(0 <= i < n for i, n in zip(row, bounds, strict=True))]:
            complain.error(f"has the index {outside[0]}, which is outside its dims {show_shape(dims)}")
        elif any(first >= second for first, second in pairwise(rows)):
            complain.warning("has indices that are not in ascending order")
