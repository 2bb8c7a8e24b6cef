"""The one decoder of stored elements, from bytes or from listed numbers to values.

`decode_arrays` does that for a tensor of any size and type, with NumPy. `decode_small` does it without NumPy for the
few elements that a type keeps. Nearly every model has such tensors, and importing NumPy for them would add a large
part to the time that it takes to open or list one.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from opgraph.graph.tensors.dtypes import DTYPES, DType
from opgraph.graph.tensors.references import Chunk

if TYPE_CHECKING:
    from numpy.typing import NDArray


def listed_dtype(dtype: DType) -> DType:
    """Gives the type of the numbers in a list of elements, such as protobuf's fields and the text syntaxes have.

    A complex element is two floats. A float of 16 bits or fewer is its bits.
    Elements of 2 or 4 bits are packed in bytes.
    """
    if dtype.kind == "complex":
        return DTYPES[f"float{dtype.bits // 2}"]
    if dtype.bits >= 32 or (dtype.kind == "int" and dtype.bits >= 8):
        return dtype
    return DTYPES[f"uint{max(dtype.bits, 8)}"]


def listed_count(dtype: DType, elements: int) -> int:
    """Gives how many numbers a list of so many elements has."""
    if dtype.bits in (2, 4):
        return dtype.byte_count(elements)
    return 2 * elements if dtype.kind == "complex" else elements


def decode_small(chunk: Chunk, dtype: DType) -> tuple[int | float, ...] | None:
    """Gives a whole tensor's elements, with booleans as 0 and 1. Gives None for complex and unusual types."""
    if not dtype.struct_code and dtype.name != "bfloat16":
        return None
    if dtype.kind == "bool":
        return tuple(int(number != 0) for number in chunk)
    if not isinstance(chunk, bytes):
        if listed_dtype(dtype).kind == "float":
            return tuple(chunk)
        chunk = struct.pack(f"<{len(chunk)}{DTYPES[f'uint{dtype.bits}'].struct_code}", *_low_bits(chunk, dtype.bits))
    if dtype.name == "bfloat16":
        # A bfloat16 is the upper half of a float32.
        chunk = b"".join(b"\0\0" + chunk[offset : offset + 2] for offset in range(0, len(chunk), 2))
        dtype = DTYPES["float32"]
    return struct.unpack(f"<{len(chunk) * 8 // dtype.bits}{dtype.struct_code}", chunk)


def half_float_bits(value: float, dtype: str) -> int:
    """Gives the number that stands for a float16 or a bfloat16 in a list."""
    return int.from_bytes(struct.pack("<e" if dtype == "float16" else "<f", value)[-2:], "little")


def _low_bits(numbers: Iterable[int | float], bits: int) -> list[int]:
    """Keeps what runtimes keep of a listed number that is too wide for its type."""
    mask = 2**bits - 1
    return [int(number) & mask for number in numbers]


def decode_arrays(chunks: Iterable[Chunk], dtype: DType) -> Iterator[NDArray[Any]]:
    """Gives a flat array for each chunk. Bits that pad the last byte of a packed tensor come out as elements."""
    import ml_dtypes
    import numpy as np

    target = np.dtype(getattr(ml_dtypes, dtype.name, dtype.name))
    listed = listed_dtype(dtype)
    stored = np.dtype(listed.name).newbyteorder("<")
    left_over = np.empty(0, stored)
    for chunk in chunks:
        if isinstance(chunk, bytes):
            numbers = np.frombuffer(chunk, stored)
        elif dtype.kind == "bool":
            numbers = np.array(chunk, bool)
        elif listed.kind == "float":
            with np.errstate(over="ignore"):
                numbers = np.array(chunk, stored)
        else:
            numbers = np.array(_low_bits(chunk, listed.bits), f"<u{stored.itemsize}")
        if dtype.bits in (2, 4) or (dtype.bits == 6 and isinstance(chunk, bytes)):
            bits = np.unpackbits(numbers, count=len(numbers) * 8 // dtype.bits * dtype.bits, bitorder="little")
            numbers = np.packbits(bits.reshape(-1, dtype.bits), axis=1, bitorder="little").ravel()
        if dtype.kind == "complex":
            # A chunk may end between the two parts of an element.
            numbers = np.concatenate([left_over, numbers])
            numbers, left_over = np.split(numbers, [len(numbers) // 2 * 2])
        yield numbers != 0 if dtype.kind == "bool" else numbers.view(target)
