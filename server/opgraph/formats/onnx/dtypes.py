"""ONNX's element types, known without importing onnx."""

from typing import NamedTuple


class ElementType(NamedTuple):
    number: int
    keyword: str
    """As the textual syntax and operator schemas spell it."""
    dtype: str
    bits: int
    """0 for strings."""


ELEMENT_TYPES = (
    ElementType(1, "float", "float32", 32),
    ElementType(2, "uint8", "uint8", 8),
    ElementType(3, "int8", "int8", 8),
    ElementType(4, "uint16", "uint16", 16),
    ElementType(5, "int16", "int16", 16),
    ElementType(6, "int32", "int32", 32),
    ElementType(7, "int64", "int64", 64),
    ElementType(8, "string", "string", 0),
    ElementType(9, "bool", "bool", 8),
    ElementType(10, "float16", "float16", 16),
    ElementType(11, "double", "float64", 64),
    ElementType(12, "uint32", "uint32", 32),
    ElementType(13, "uint64", "uint64", 64),
    ElementType(14, "complex64", "complex64", 64),
    ElementType(15, "complex128", "complex128", 128),
    ElementType(16, "bfloat16", "bfloat16", 16),
    ElementType(17, "float8e4m3fn", "float8_e4m3fn", 8),
    ElementType(18, "float8e4m3fnuz", "float8_e4m3fnuz", 8),
    ElementType(19, "float8e5m2", "float8_e5m2", 8),
    ElementType(20, "float8e5m2fnuz", "float8_e5m2fnuz", 8),
    ElementType(21, "uint4", "uint4", 4),
    ElementType(22, "int4", "int4", 4),
    ElementType(23, "float4e2m1", "float4_e2m1fn", 4),
    ElementType(24, "float8e8m0", "float8_e8m0fnu", 8),
    ElementType(25, "uint2", "uint2", 2),
    ElementType(26, "int2", "int2", 2),
    ElementType(27, "float6e2m3", "float6_e2m3fn", 6),
    ElementType(28, "float6e3m2", "float6_e3m2fn", 6),
)
BY_NUMBER = {element.number: element for element in ELEMENT_TYPES}
BY_KEYWORD = {element.keyword: element for element in ELEMENT_TYPES}
BY_DTYPE = {element.dtype: element for element in ELEMENT_TYPES}
