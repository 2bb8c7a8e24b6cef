"""How runtimes read a tensor's data, whatever the syntax: its listed numbers, or its reference to a file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from opgraph.formats.onnx.dtypes import ElementType
from opgraph.graph.model import Storage
from opgraph.graph.tensors.decoding import decode_small
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.tensors.references import Chunk, InFile, TensorData, raw_chunks
from opgraph.syntax.descriptors import load_schemas
from opgraph.syntax.wire import Data, walk
from opgraph.text.names import counted, quoted

CHECKED_ELEMENTS = 2**14
"""The numbers of a larger tensor are not held against its type, since reading them would slow opening."""
ENCODING = "encoding"
"""A key of external data that only `build` knows. Without it, the bytes are the tensor's raw data."""
PROTOBUF = "protobuf"
"""The encoding in which the bytes are a TensorProto's data fields, as they stand in the original."""

# onnxruntime keeps the low bits of an integer that does not fit, but refuses these.
_REFUSED_IF_TOO_WIDE = ("float16", "bfloat16", "float8", "float4")
_AS_WIDE_AS_THEIR_FIELD = ("int32", "int64", "uint64", "float32", "float64", "complex64", "complex128", "string")
_BYTE_COUNT = re.compile(r"(?P<decimal>[0-9]{1,20})|0x[0-9a-fA-F]{1,16}")


class Flaw(NamedTuple):
    predicate: str
    """The rest of a sentence that begins with the tensor."""
    group: str
    is_refused: bool = True
    """Whether onnxruntime refuses the model, if anything reads the tensor."""


class ExternalData(NamedTuple):
    storage: tuple[Storage, ...] = ()
    flaw: Flaw | None = None
    data: TensorData | None = None


def is_narrow(element: ElementType) -> bool:
    """Tells whether the field that lists its elements can hold numbers that the type cannot."""
    return element.dtype not in _AS_WIDE_AS_THEIR_FIELD


def _allowed(element: ElementType, bits: int) -> range:
    if element.dtype == "bool":
        return range(2)
    if not element.dtype.startswith("int"):
        return range(2**bits)
    # A byte of packed signed elements may be written with a sign or without.
    stop = 2**bits if element.bits < 8 else 2 ** (bits - 1)
    return range(-(2 ** (bits - 1)), stop)


def number_out_of_range(numbers: Sequence[int], element: ElementType, count: int) -> Flaw | None:
    """Finds the first listed number that a tensor of `count` elements cannot hold."""
    if not numbers or not is_narrow(element):
        return None
    is_packed = element.bits in (2, 4)
    allowed = _allowed(element, 8 if is_packed else element.bits)
    if min(numbers) not in allowed or max(numbers) not in allowed:
        return _out_of_range(next(number for number in numbers if number not in allowed), element, allowed)
    last_bits = count * element.bits % 8
    if is_packed and last_bits and numbers[-1] not in _allowed(element, last_bits):
        return _out_of_range(numbers[-1], element, _allowed(element, last_bits))._replace(is_refused=False)
    return None


def _out_of_range(number: int, element: ElementType, allowed: range) -> Flaw:
    bounds = f"from {allowed[0]} to {allowed[-1]}"
    if element.bits in (2, 4):
        reason = f"{element.keyword} is written as bytes of {8 // element.bits} elements, and this one runs {bounds}"
    elif "float" in element.dtype:
        reason = f"{element.keyword} is written as its bits, which run {bounds}"
    else:
        (value,) = decode_small([number], DTYPES[element.dtype]) or ()
        reason = f"{element.keyword} runs {bounds}, so it is read as {value}"
    is_refused = element.dtype.startswith(_REFUSED_IF_TOO_WIDE)
    return Flaw(f"holds {number}, but {reason}", f"range of {element.keyword}", is_refused)


def read_reference(entries: Mapping[str, str], element: ElementType, count: int) -> ExternalData:
    """Tells where the keys of `external_data` say that a tensor of `count` elements is, and what is wrong with them."""
    if not entries.get("location"):
        return ExternalData(
            flaw=Flaw("is stored externally, but has no location, which names its file", "external location")
        )
    if not element.bits:
        return ExternalData(flaw=Flaw("holds strings, which cannot be stored externally", "external strings"))
    numbers: dict[str, int] = {}
    for key in ("offset", "length"):
        if key not in entries:
            continue
        match = _BYTE_COUNT.fullmatch(entries[key])
        # onnxruntime takes a hexadecimal length, but not such an offset.
        if match is None or (key == "offset" and not match["decimal"]):
            predicate = f"has the external {key} {quoted(entries[key])}, which is not a count of bytes"
            return ExternalData(flaw=Flaw(predicate, "external number"))
        numbers[key] = int(match[0], 10 if match["decimal"] else 16)

    dtype, location = DTYPES[element.dtype], entries["location"]
    offset, length = numbers.get("offset", 0), numbers.get("length")
    size = (length or 0) if ENCODING in entries else dtype.byte_count(count)
    # Runtimes take a length of 0 as they take none.
    if length and length != size:
        predicate = f"has the external length {length:,}, but its type and dims need {counted(size, 'byte')}"
        # Either may be the right one, so the file is not blamed unless it is too short for both.
        return ExternalData((Storage(location, offset, length, min(size, length)),), Flaw(predicate, "external length"))
    storage, place = (Storage(location, offset, length, size),), InFile(offset, offset + size, location)
    if entries.get(ENCODING) == PROTOBUF:
        place = place._replace(chunks=partial(_encoded_chunks, element))
    elif ENCODING in entries:
        return ExternalData(storage)
    return ExternalData(storage, data=TensorData(dtype, count, place))


def _encoded_chunks(element: ElementType, data: Data, start: int, end: int) -> Iterator[Chunk]:
    from opgraph.formats.protobuf.tensors import listed_chunks

    schema = load_schemas("onnx.binpb")["onnx.TensorProto"]
    # Runtimes prefer raw data to listed numbers.
    if raw := [record for record in walk(data, start, end) if record.number == schema.by_name["raw_data"].number]:
        return raw_chunks(data, raw[-1].value_start, raw[-1].end)
    return listed_chunks(schema, element.field, data, start, end)
