"""ONNX's element types, known without importing onnx."""

from typing import NamedTuple

from opgraph.graph.tensors.dtypes import bits_of

_FIELDS = {
    "float32": "float_data", "complex64": "float_data", "float64": "double_data", "complex128": "double_data",
    "int64": "int64_data", "uint32": "uint64_data", "uint64": "uint64_data", "string": "string_data",
}  # fmt: skip


class ElementType(NamedTuple):
    number: int
    keyword: str
    """As the textual syntax and operator schemas spell it."""
    dtype: str

    @property
    def bits(self) -> int:
        """Gives the width of an element, which is 0 for strings."""
        return bits_of(self.dtype)

    @property
    def field(self) -> str:
        """Gives the field of a TensorProto that lists such elements."""
        return _FIELDS.get(self.dtype, "int32_data")


ELEMENT_TYPES = (
    ElementType(1, "float", "float32"),
    ElementType(2, "uint8", "uint8"),
    ElementType(3, "int8", "int8"),
    ElementType(4, "uint16", "uint16"),
    ElementType(5, "int16", "int16"),
    ElementType(6, "int32", "int32"),
    ElementType(7, "int64", "int64"),
    ElementType(8, "string", "string"),
    ElementType(9, "bool", "bool"),
    ElementType(10, "float16", "float16"),
    ElementType(11, "double", "float64"),
    ElementType(12, "uint32", "uint32"),
    ElementType(13, "uint64", "uint64"),
    ElementType(14, "complex64", "complex64"),
    ElementType(15, "complex128", "complex128"),
    ElementType(16, "bfloat16", "bfloat16"),
    ElementType(17, "float8e4m3fn", "float8_e4m3fn"),
    ElementType(18, "float8e4m3fnuz", "float8_e4m3fnuz"),
    ElementType(19, "float8e5m2", "float8_e5m2"),
    ElementType(20, "float8e5m2fnuz", "float8_e5m2fnuz"),
    ElementType(21, "uint4", "uint4"),
    ElementType(22, "int4", "int4"),
    ElementType(23, "float4e2m1", "float4_e2m1fn"),
    ElementType(24, "float8e8m0", "float8_e8m0fnu"),
    ElementType(25, "uint2", "uint2"),
    ElementType(26, "int2", "int2"),
    ElementType(27, "float6e2m3", "float6_e2m3fn"),
    ElementType(28, "float6e3m2", "float6_e3m2fn"),
)
BY_NUMBER = {element.number: element for element in ELEMENT_TYPES}
BY_KEYWORD = {element.keyword: element for element in ELEMENT_TYPES}
BY_DTYPE = {element.dtype: element for element in ELEMENT_TYPES}
