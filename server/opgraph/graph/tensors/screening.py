"""Proves from its exponent bits that a stored tensor is finite, which is far quicker than decoding it."""

from __future__ import annotations

from opgraph.graph.tensors.decoding import listed_dtype
from opgraph.graph.tensors.dtypes import DType
from opgraph.graph.tensors.references import Chunk, PackedIntegers

# The bits of positive infinity. With the sign left out, those of a NaN are greater and all others are less.
_INFINITY = {"float16": 0x7C00, "bfloat16": 0x7F80, "float32": 0x7F80 << 16, "float64": 0x7FF0 << 48}
# The highest byte of every NaN and infinity is among these. Types that have neither are not listed.
_HIGHEST_BYTES = {
    **dict.fromkeys(("float64", "float32", "bfloat16", "float8_e4m3fn"), b"\x7f\xff"),
    **dict.fromkeys(("float16", "float8_e5m2"), b"\x7c\x7d\x7e\x7f\xfc\xfd\xfe\xff"),
    **dict.fromkeys(("float8_e4m3fnuz", "float8_e4m3b11fnuz", "float8_e5m2fnuz"), b"\x80"),
    "float8_e8m0fnu": b"\xff",
}
_WITHIN_FLOAT32 = 3e38
# A packed integer has seven bits in each byte, from the lowest up. So the exponent of a 16-bit float ends the second
# byte and begins the third, where it is 1, or 3 with the sign. These tables mark such bytes, and other leading ones.
_PACKED_EXPONENTS = {
    "float16": bytes.maketrans(b"\x03" + bytes(range(0x80, 0x100)), b"\x01" + b"\x80" * 0x78 + b"\xff" * 8),
    "bfloat16": bytes.maketrans(b"\x03" + bytes(range(0x80, 0xFF)), b"\x01" + b"\x80" * 0x7F),
}


def can_be_non_finite(dtype: DType) -> bool:
    return dtype.name in _HIGHEST_BYTES or dtype.kind == "complex"


def is_surely_finite(chunk: Chunk, dtype: DType, with_numpy: bool) -> bool:
    """It may be false of a finite chunk. NumPy is about ten times as fast, once it has been imported."""
    if dtype.kind == "complex":
        dtype = listed_dtype(dtype)
    width, suspects = dtype.bits // 8, _HIGHEST_BYTES[dtype.name]
    if isinstance(chunk, PackedIntegers) and dtype.name in _PACKED_EXPONENTS:
        marked = chunk.packed.translate(_PACKED_EXPONENTS[dtype.name])
        return b"\x80\xff\x01" not in marked and b"\xff\xff\x01" not in marked
    if not isinstance(chunk, bytes):
        if listed_dtype(dtype).kind == "float":
            return sum(map(abs, chunk)) < _WITHIN_FLOAT32
        return {int(bits) >> dtype.bits - 8 & 0xFF for bits in set(chunk)}.isdisjoint(suspects)
    if with_numpy and dtype.name in _INFINITY and len(chunk) % width == 0:
        return _has_finite_bits(chunk, dtype)
    highest = chunk[width - 1 :: width]
    return not any(suspect in highest for suspect in suspects)


def _has_finite_bits(chunk: bytes, dtype: DType) -> bool:
    """As a signed integer, the greatest element is the largest positive one; without a sign, the largest negative."""
    import numpy as np

    width, infinity, sign = dtype.bits // 8, _INFINITY[dtype.name], 1 << dtype.bits - 1
    signed, unsigned = (int(np.frombuffer(chunk, f"<{kind}{width}").max(initial=0)) for kind in "iu")
    return signed < infinity and unsigned < sign + infinity
