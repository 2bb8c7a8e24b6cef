"""Converts our types and attributes to onnx's messages, and types back again. Importing this imports onnx."""

from __future__ import annotations

from typing import Any

from onnx import AttributeProto, TensorProto, TypeProto, helper

from opgraph import limits
from opgraph.formats.onnx.dtypes import BY_DTYPE, BY_NUMBER
from opgraph.formats.onnx.fallback.hazards import is_safe_number, is_safe_size
from opgraph.formats.onnx.schemas import bare_type
from opgraph.graph.dimensions import Dim
from opgraph.graph.operations import Attribute
from opgraph.graph.types import TensorType
from opgraph.shapes.errors import UndecidedError

# The element types that onnx's inference reads values of.
_READ_DTYPES = {"int32": int, "int64": int, "float32": float, "float64": float}


class Translator:
    """Gives each symbolic or unsafe size an opaque name, and maps it back. Any other name is an unknown size."""

    def __init__(self) -> None:
        self._names: dict[Dim, str] = {}
        self.saw_negative_size = False

    def to_proto(self, type_: TensorType) -> TypeProto:
        container, dtype = bare_type(type_)
        shape: Any = type_.shape and [dim if is_safe_size(type_, dim) else self._name(dim) for dim in type_.shape]
        proto = helper.make_tensor_type_proto(_number(dtype), shape)
        for wrapper in reversed(container):
            if wrapper == "seq":
                proto = helper.make_sequence_type_proto(proto)
            elif wrapper == "optional":
                proto = helper.make_optional_type_proto(proto)
            else:
                proto = helper.make_map_type_proto(_number(wrapper.removeprefix("map:")), proto)
        return proto

    def _name(self, dim: Dim) -> str | None:
        return None if dim is None else self._names.setdefault(dim, f"size{len(self._names)}")

    def from_proto(self, proto: TypeProto) -> TensorType:
        container = []
        while (kind := proto.WhichOneof("value")) in ("sequence_type", "optional_type", "map_type"):
            if kind == "map_type":
                container.append(f"map:{_dtype(proto.map_type.key_type)}")
                proto = proto.map_type.value_type
            else:
                container.append("seq" if kind == "sequence_type" else "optional")
                proto = getattr(proto, kind).elem_type
        tensor, shape = proto.tensor_type, None
        if tensor.HasField("shape") and len(tensor.shape.dim) <= limits.RANK:
            sizes = {name: dim for dim, name in self._names.items()}
            self.saw_negative_size |= any(dim.dim_value < 0 for dim in tensor.shape.dim)
            shape = tuple(
                dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else sizes.get(dim.dim_param)
                for dim in tensor.shape.dim
            )
        return TensorType(_dtype(tensor.elem_type), shape, container=tuple(container))

    def attribute(self, attribute: Attribute, kind: str) -> AttributeProto:
        value: Any = attribute.value
        if attribute.reference or value is None or kind not in (attribute.kind, "graph"):
            raise UndecidedError
        if kind == "tensor":
            value = tensor_data(value) or _tensor_header(value)
        elif kind == "type_proto":
            value = self.to_proto(value)
        elif kind not in ("int", "ints", "float", "floats", "string", "strings"):
            raise UndecidedError
        return helper.make_attribute(attribute.name, value, attr_type=getattr(AttributeProto, kind.upper()))


def tensor_data(type_: TensorType) -> TensorProto | None:
    """Gives a tensor with its values, or None unless every element is known."""
    convert = _READ_DTYPES.get(type_.dtype or "")
    values = [value for value in type_.values or () if isinstance(value, int | float) and is_safe_number(value)]
    if convert is None or type_.container or type_.values is None or len(values) != len(type_.values):
        return None
    header = _tensor_header(type_)
    return helper.make_tensor("", header.data_type, header.dims, [convert(value) for value in values])


def _tensor_header(type_: TensorType) -> TensorProto:
    dims = [dim for dim in type_.shape or () if isinstance(dim, int)]
    if len(dims) != type_.rank:
        raise UndecidedError
    return TensorProto(data_type=_number(type_.dtype), dims=dims)


def _number(dtype: str | None) -> int:
    if dtype not in BY_DTYPE:
        raise UndecidedError
    return BY_DTYPE[dtype].number


def _dtype(number: int) -> str | None:
    return BY_NUMBER[number].dtype if number in BY_NUMBER else None
