"""TensorProto and SparseTensorProto to TensorType. Only small tensors' data is read; the rest is measured."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

from opgraph import limits
from opgraph.formats.onnx.dtypes import ELEMENT_TYPES, ElementType
from opgraph.formats.onnx.read.messages.complaints import Complaints
from opgraph.formats.onnx.read.tensor_data import CHECKED_ELEMENTS, is_narrow, number_out_of_range, read_reference
from opgraph.formats.protobuf.tensors import TensorPath
from opgraph.graph.model import Storage
from opgraph.graph.tensors.decoding import decode_small, listed_count
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.tensors.references import TensorData
from opgraph.graph.types import TensorType, show_shape
from opgraph.syntax.tree import Field, Message, Skipped
from opgraph.text.names import counted, quoted

_DATA_FIELDS = frozenset({"raw_data", *(element.field for element in ELEMENT_TYPES)})
# A string in a text is decoded to be measured only up to this many characters.
_LONGEST_MEASURED = 2**18
_NO_DATA = "no data"


class Tensor(NamedTuple):
    type: TensorType
    storage: tuple[Storage, ...] = ()
    data: TensorData | None = None


def read_tensor(message: Message, complain: Complaints, path: TensorPath | None = None) -> Tensor:
    """Reads a TensorProto. Data inside it gets a reference only if its `path` is given."""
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
    count = math.prod(dims)
    if message.field("segment"):
        _check_segment(message.child("segment"), count, complain)
        return Tensor(plain)
    present = {f.name for f in message.entries() if f.name in _DATA_FIELDS and (f.name != "raw_data" or f.value)}
    if message.get("data_location") == "EXTERNAL":
        if present:
            complain.warning(f"is stored externally, so it should have no '{min(present)}'")
        entries = {entry.get("key", ""): entry.get("value", "") for entry in message.values("external_data")}
        external = read_reference(entries, element, count)
        complain.flaw(external.flaw)
        return Tensor(plain, external.storage, external.data)
    name = _data_field(message, element, plain, present, complain)
    if name is None or dtype not in DTYPES:
        return Tensor(plain if count or present else TensorType(dtype, dims, ()))
    data = TensorData(DTYPES[dtype], count, path.place(message, name)) if path else None
    if count > limits.TRACKED_ELEMENTS:
        return Tensor(plain, data=data)
    stored = message.get(name) if name == "raw_data" else message.values(name)
    return Tensor(TensorType(dtype, dims, decode_small(stored, DTYPES[dtype])), data=data)


def _data_field(
    message: Message, element: ElementType, plain: TensorType, present: set[str], complain: Complaints
) -> str | None:
    """Checks the data inside a tensor, and gives the field that runtimes read. Gives None if they cannot."""
    count = math.prod(dim for dim in plain.shape or () if isinstance(dim, int))
    if not present:
        if count:
            complain.data_error(f"has no data, though {plain} has {counted(count, 'element')}", _NO_DATA)
        return None
    if len(present) > 1:
        complain.warning(f"has its data in more than one field: {', '.join(map(quoted, sorted(present)))}")
    raw, dtype = message.field("raw_data"), DTYPES.get(element.dtype)
    if raw is not None and dtype is not None:
        size, needed, name, unit = _raw_size(raw), dtype.byte_count(count), "raw_data", "byte"
    elif element.field in present:
        needed = listed_count(dtype, count) if dtype else count
        size, name, unit = _listed_count(message, element.field, needed), element.field, "value"
    else:
        complain.data_error(f"is {element.keyword}, so its data belongs in '{element.field}', not in '{min(present)}'")
        return None
    if size != needed:
        # The size of a large tensor's data may be known only by reading it all.
        if size is None and count > limits.TRACKED_ELEMENTS:
            return name
        if size is not None:
            complain.data_error(f"has {counted(size, unit)} in '{name}', but {plain} needs {needed:,}", "wrong count")
        return None
    if count <= CHECKED_ELEMENTS:
        if name == element.field and is_narrow(element):
            complain.flaw(number_out_of_range(message.values(name), element, count))
        elif element.dtype == "bool":
            complain.flaw(number_out_of_range(message.get(name), element, count))
    return name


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


def _check_segment(segment: Message, count: int, complain: Complaints) -> None:
    if not 0 <= segment.get("begin", -1) <= segment.get("end", -1) <= count:
        complain.warning(f"needs a segment whose 'begin' and 'end' lie in order within its {counted(count, 'element')}")


def read_sparse_tensor(message: Message, complain: Complaints, path: TensorPath | None = None) -> Tensor:
    """Gives the dense tensor that a sparse one stands for. `path` leads to the tensor of its values."""
    if message.field("values") is None:
        complain.error("has no 'values'")
        return Tensor(TensorType())
    values = read_tensor(message.child("values"), complain, path)
    dims = tuple(message.values("dims"))
    indices = read_tensor(message.child("indices"), complain) if message.field("indices") else None
    if not dims or min(dims) <= 0:
        complain.error(f"needs positive 'dims', not {show_shape(dims)}")
    elif values.type.shape is not None:
        _check_indices(values.type, indices.type if indices else None, dims, complain)
    dense = TensorType(values.type.dtype, dims if dims and min(dims) > 0 else None)
    data = values.data._replace(is_sparse=True) if values.data and path else None
    return Tensor(dense, values.storage + (indices.storage if indices else ()), data)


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
