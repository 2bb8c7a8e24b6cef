"""A fast path for the two kinds of weight that fill an export: a range of a data file, and a list of floats.

It takes them only as onnx prints them, and only if they are sound. `read_tensor` reads and judges all others.
"""

from __future__ import annotations

import json
import math
import re
from array import array
from functools import lru_cache

from opgraph import limits
from opgraph.formats.onnx.read.textual.numbers import MODEST_RUN
from opgraph.formats.onnx.read.textual.tensors import listed_chunks
from opgraph.graph.model import Node, Storage
from opgraph.graph.tensors.dtypes import DTYPES
from opgraph.graph.tensors.references import InFile, InText, TensorData
from opgraph.graph.types import TensorType
from opgraph.text.spans import Span

PRINTED_DATA = re.compile(
    r'\["location": "(?P<location>[^"\\]++)", '
    r'"offset": "(?P<offset>[0-9]{1,18})", "length": "(?P<length>[0-9]{1,18})"\]'
    r"|\{(?P<numbers>[-0-9.e,]++)\}"
)
# Every number of JSON is one of this syntax too, and its decoder checks and converts them in one pass.
_FLOATS = json.JSONDecoder(parse_int=float)


def add_printed_data(weight: Node, type_: TensorType, data: re.Match[str]) -> bool:
    """Gives a weight its type and the data that `PRINTED_DATA` has matched. After False, the weight is of no use."""
    count = _element_count(type_)
    if not count:
        return False
    weight.declared = (type_,)
    dtype = DTYPES[type_.dtype or ""]
    location, offset, length, numbers = data.groups()
    if location:
        start, size = int(offset), int(length)
        weight.storage = (Storage(location, start, size, size),)
        weight.data = (TensorData(dtype, count, InFile(start, start + size, location)),)
        return size == dtype.byte_count(count)

    if dtype.name != "float32" or numbers.count(",") + 1 != count:
        return False
    place = InText(listed_chunks(dtype.name), Span(data.start() - weight.offset, data.end() - weight.offset))
    weight.data = (TensorData(dtype, count, place),)
    if count > limits.TRACKED_ELEMENTS:
        head = MODEST_RUN.match(numbers)
        return head is not None and head[0].count(",") > limits.TRACKED_ELEMENTS and not numbers.endswith(",")
    try:
        values = array("f", _FLOATS.decode(f"[{numbers}]"))
    except ValueError:
        return False
    weight.declared = (TensorType(dtype.name, type_.shape, tuple(values)),)
    return math.isfinite(sum(values))


@lru_cache(maxsize=256)
def _element_count(type_: TensorType) -> int:
    """Gives 0 for a type that is not a tensor of numbers with a positive number for each size."""
    sizes = [size for size in type_.shape or () if isinstance(size, int) and size > 0]
    is_plain = type_.dtype in DTYPES and not type_.container and len(sizes) == type_.rank and len(sizes) <= limits.RANK
    return math.prod(sizes) if is_plain else 0
