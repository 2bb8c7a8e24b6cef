"""Types and tensors of protobuf messages, written so that onnx's parser reads back exactly the same."""

from __future__ import annotations

import math

from onnx import TensorProto, TensorShapeProto, TypeProto

from opgraph.formats.base.listing.literals import name, number, string, string_pairs
from opgraph.formats.onnx.dtypes import BY_NUMBER, ElementType
from opgraph.graph.tensors.decoding import decode_small, listed_dtype
from opgraph.graph.tensors.dtypes import DTYPES


def type_text(type_: TypeProto) -> str | None:
    """Gives None if the syntax cannot say it. Names go through `str`, as protobuf gives damaged ones as bytes."""
    match type_.WhichOneof("value"):
        case "tensor_type":
            return _tensor_type(type_.tensor_type)
        case "sparse_tensor_type":
            return _wrapped("sparse_tensor(", _tensor_type(type_.sparse_tensor_type))
        case "sequence_type":
            return _wrapped("seq(", type_text(type_.sequence_type.elem_type))
        case "optional_type":
            return _wrapped("optional(", type_text(type_.optional_type.elem_type))
        case "map_type" if key := BY_NUMBER.get(type_.map_type.key_type):
            return _wrapped(f"map({key.keyword}, ", type_text(type_.map_type.value_type))
    return None


def _wrapped(opener: str, inner: str | None) -> str | None:
    return inner and f"{opener}{inner})"


def _tensor_type(type_: TypeProto.Tensor | TypeProto.SparseTensor) -> str | None:
    if type_.elem_type not in BY_NUMBER:
        return None
    keyword = BY_NUMBER[type_.elem_type].keyword
    if not type_.HasField("shape"):
        return keyword + "[]"
    dims = ",".join(map(_dim_text, type_.shape.dim))
    return f"{keyword}[{dims}]" if dims else keyword


def _dim_text(dim: TensorShapeProto.Dimension) -> str:
    if dim.HasField("dim_value"):
        return str(dim.dim_value)
    return name(str(dim.dim_param)) if dim.dim_param else "?"


def tensor_type_text(tensor: TensorProto) -> str:
    keyword = BY_NUMBER[tensor.data_type].keyword
    return f"{keyword}[{','.join(map(str, tensor.dims))}]" if tensor.dims else keyword


def tensor_data_text(tensor: TensorProto) -> str | None:
    """Gives None if the syntax cannot carry the data unchanged."""
    element = BY_NUMBER[tensor.data_type]
    if tensor.data_location == TensorProto.EXTERNAL:
        return (
            string_pairs((str(entry.key), str(entry.value)) for entry in tensor.external_data)
            if tensor.external_data
            else None
        )
    elements = _elements(tensor, element)
    return None if elements is None else "{" + ", ".join(elements) + "}"


def _elements(tensor: TensorProto, element: ElementType) -> list[str] | None:
    field = element.field
    present = [found.name for found, _ in tensor.ListFields() if found.name.endswith("_data")]
    if element.bits == 6 or present not in ([], [field], ["raw_data"]):
        return None
    if element.dtype == "string":
        return None if tensor.raw_data else [string(item.decode(errors="replace")) for item in tensor.string_data]
    values = getattr(tensor, field)
    if raw := tensor.raw_data:
        listed = listed_dtype(DTYPES[element.dtype])
        if len(raw) % listed.byte_count(1):
            return None
        values = decode_small(raw, listed)
    return [number(value, double=field == "double_data") for value in values]


def raw_size(tensor: TensorProto) -> int | None:
    element = BY_NUMBER.get(tensor.data_type)
    return DTYPES[element.dtype].byte_count(math.prod(tensor.dims)) if element and element.bits else None
