"""Reads what a check needs of NumPy's files: each array's type and shape, and a summary of its values.

`numpy.load` would hold a whole array in memory, and can describe an array of objects only by unpickling it.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from opgraph import limits
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.inference.overrides import FedArray
from opgraph.text.names import quoted

_CHUNK_BYTES = 2**20
# NumPy refuses a header of more than 10,000 bytes, but only after it has read all that the file claims.
_HEAD_BYTES = 2**14
# zipfile raises RuntimeError for an encrypted member, and NumPy lets its parser's errors through.
_DAMAGE = (ValueError, TypeError, EOFError, RuntimeError, SyntaxError, TokenError, BadZipFile, zlib.error)


def read_npz(path: Path) -> dict[str, FedArray]:
    """Raises ValueError or OSError."""
    feed, allowance = {}, limits.FED_ARRAY_BYTES
    # It is opened apart, since a damaged offset makes zipfile raise OSError too.
    with path.open("rb") as file:
        try:
            with ZipFile(file) as archive:
                for member in archive.infolist():
                    # zipfile unpacks the other methods without a bound on the memory.
                    if not member.filename.endswith(".npy") or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                        raise ValueError(f"{quoted(member.filename)} in it is not an array as numpy.savez writes it")
                    with archive.open(member) as stream:
                        array = _read_array(stream, member.file_size, allowance)
                    feed[member.filename.removesuffix(".npy")] = array
                    if array.extremes:
                        allowance -= member.file_size
        except (*_DAMAGE, OSError) as error:
            raise ValueError(f"{path} cannot be read as an .npz file: {error}.") from error
    if [(array.dtype, array.shape) for array in feed.values()] == [("object", ())]:
        raise ValueError(f"{path} holds one pickled object, and is not read. Save it as numpy.savez(file, **feed).")
    return feed


def read_npy(path: Path) -> FedArray:
    """Raises ValueError or OSError."""
    try:
        with path.open("rb") as stream:
            return _read_array(stream, path.stat().st_size, limits.FED_ARRAY_BYTES)
    except _DAMAGE as error:
        raise ValueError(f"{path} cannot be read as an .npy file: {error}.") from error


def describe_array(given: Any) -> FedArray:
    array = np.asarray(given)
    if _is_small(array.dtype, array.shape):
        return _with_elements(array)
    return FedArray(
        _dtype_name(array.dtype), array.shape, None, _extremes([array]) if array.dtype.kind in "biu" else ()
    )


def _read_array(stream: IO[bytes], length: int, allowance: int) -> FedArray:
    """The values are left unread if they take more bytes than the allowance."""
    head = BytesIO(stream.read(_HEAD_BYTES))
    read_header = npy.read_array_header_1_0 if npy.read_magic(head) == (1, 0) else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(head)
    if len(shape) > limits.RANK or any(size < 0 for size in shape):
        raise ValueError("an array's shape is damaged")
    size = prod(shape) * dtype.itemsize
    if not dtype.hasobject and head.tell() + size > length:
        raise ValueError("an array is cut short")
    stream.seek(head.tell())
    if size > allowance:
        return FedArray(_dtype_name(dtype), shape)
    if _is_small(dtype, shape):
        return _with_elements(np.frombuffer(stream.read(size), dtype).reshape(shape, order="F" if is_fortran else "C"))
    is_scanned = dtype.kind in "biu"
    return FedArray(_dtype_name(dtype), shape, None, _extremes(_chunks(stream, dtype, size)) if is_scanned else ())


def _chunks(stream: IO[bytes], dtype: np.dtype[Any], size: int) -> Iterator[NDArray[Any]]:
    for start in range(0, size, _CHUNK_BYTES):
        yield np.frombuffer(stream.read(min(_CHUNK_BYTES, size - start)), dtype)


def _is_small(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bool:
    most = limits.TRACKED_ELEMENTS if dtype.kind == "f" else limits.FED_ELEMENTS
    return dtype.kind in "biuf" and 0 < prod(shape) <= most


def _with_elements(array: NDArray[Any]) -> FedArray:
    name = _dtype_name(array.dtype)
    if array.dtype.kind == "f":
        elements = tuple(map(float, array.flat)) if np.isfinite(array).all() else None
        return FedArray(name, array.shape, elements)
    return FedArray(name, array.shape, tuple(map(int, array.flat)), _extremes([array]))


def _extremes(chunks: Iterable[NDArray[Any]]) -> tuple[int, ...]:
    ends = [int(end) for chunk in chunks if chunk.size for end in (chunk.min(), chunk.max())]
    return (min(ends), max(ends)) if ends else ()


def _dtype_name(dtype: np.dtype[Any]) -> str | None:
    """NumPy saves the types that it lacks, such as bfloat16, as plain bytes, so their names are lost."""
    if dtype.kind in "SUT":
        return "string"
    if dtype.names:
        return "records"
    return None if dtype.kind == "V" and dtype.name not in DTYPES else dtype.name
