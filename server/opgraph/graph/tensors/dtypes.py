"""The element types and their widths. Each format maps its own numbers and keywords onto these names."""

from __future__ import annotations

from typing import Literal, NamedTuple


class DType(NamedTuple):
    name: str
    """The name that NumPy or ml_dtypes gives it."""
    kind: Literal["bool", "int", "uint", "float", "complex", "quantised"]
    bits: int
    struct_code: str = ""
    """Its letter in Python's `struct` module, if it has one."""

    def byte_count(self, elements: int) -> int:
        """Gives the size of a tensor. Elements narrower than a byte are packed."""
        return (elements * self.bits + 7) // 8

    @property
    def integer_range(self) -> range | None:
        """Gives the values of an integer or boolean type, or None for any other type."""
        if self.kind == "bool":
            return range(2)
        if self.kind == "int":
            return range(-(2 ** (self.bits - 1)), 2 ** (self.bits - 1))
        return range(2**self.bits) if self.kind == "uint" else None


_FLOAT8_FORMATS = ("e4m3fn", "e4m3fnuz", "e4m3b11fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
_INTEGER_CODES = {2: "", 4: "", 8: "b", 16: "h", 32: "i", 64: "q"}
_ALL = (
    DType("bool", "bool", 8, "?"),
    *(DType(f"int{bits}", "int", bits, code) for bits, code in _INTEGER_CODES.items()),
    *(DType(f"uint{bits}", "uint", bits, code.upper()) for bits, code in _INTEGER_CODES.items()),
    *(DType(f"q{family}{bits}", "quantised", bits) for family in ("int", "uint") for bits in (8, 16, 32)),
    DType("float4_e2m1fn", "float", 4),
    DType("float6_e2m3fn", "float", 6),
    DType("float6_e3m2fn", "float", 6),
    *(DType(f"float8_{suffix}", "float", 8) for suffix in _FLOAT8_FORMATS),
    DType("bfloat16", "float", 16),
    DType("float16", "float", 16, "e"),
    DType("float32", "float", 32, "f"),
    DType("float64", "float", 64, "d"),
    DType("complex64", "complex", 64),
    DType("complex128", "complex", 128),
)
DTYPES = {dtype.name: dtype for dtype in _ALL}
"""The types that have a fixed width, by name. Strings and handles have none."""


def bits_of(name: str | None) -> int:
    """Gives the width of an element, or 0 if the type has no fixed width."""
    dtype = DTYPES.get(name or "")
    return dtype.bits if dtype else 0
