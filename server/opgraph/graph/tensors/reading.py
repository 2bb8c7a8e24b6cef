"""Reads the values of a weight or a constant in chunks, from wherever they are stored."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opgraph.errors import RefusalError
from opgraph.graph.model import Model, Node
from opgraph.graph.tensors.decoding import decode_arrays
from opgraph.graph.tensors.references import CHUNK_NUMBERS, Chunk, InFile, InText, TensorData
from opgraph.graph.tensors.sources import Sources
from opgraph.stamps import FileStamp, stamp_of
from opgraph.syntax.file_bytes import FileBytes
from opgraph.syntax.wire import WireError
from opgraph.text.names import counted, quoted

if TYPE_CHECKING:
    from numpy.typing import NDArray


def read_values(model: Model, node: Node, data: TensorData) -> Iterator[NDArray[Any]]:
    """Gives the elements of one of `node.data` in row-major order, as flat arrays of a bounded size.

    Raises OSError or RefusalError, which may come after the last array: trust the values only once all are read.
    """
    import numpy as np

    if isinstance(data.place, InText):
        chunks = _text_chunks(model, node, data.place)
    else:
        chunks = _file_chunks(model, data.place)
    missing, last = data.elements, None
    try:
        for array in decode_arrays(chunks, data.dtype):
            kept = array[: max(missing, 0)]
            missing -= len(array)
            if len(kept):
                last = kept[-1:]
                yield kept
    except (ValueError, WireError) as error:
        raise RefusalError(f"The data of a tensor is damaged: {error}.") from None
    # Less than a byte too much is padding.
    if not data.repeats_last and not -8 < missing * data.dtype.bits <= 0:
        raise RefusalError(f"A tensor of {counted(data.elements, 'element')} has data for {data.elements - missing:,}.")
    if last is None:
        last = next(decode_arrays([bytes(data.dtype.byte_count(1))], data.dtype))
    for done in range(0, missing, CHUNK_NUMBERS):
        yield np.repeat(last, min(CHUNK_NUMBERS, missing - done))


def _text_chunks(model: Model, node: Node, place: InText) -> Iterator[Chunk]:
    if node.broken or not model.holds(node):
        raise RefusalError("The statement that holds the tensor has been changed, or has a syntax error.")
    span = node.span if place.span is None else place.span.moved(node.start)
    return place.chunks(model.text, *span)


def _file_chunks(model: Model, place: InFile) -> Iterator[Chunk]:
    """Reads a data file as it is now, but only while the binary that gave the offsets is as it was."""
    if model.path is None:
        raise RefusalError("The model is not saved, so it has no folder to read weights from.")
    with Sources(model.path.parent) as sources:
        name = model.made_from or model.path.name
        if model.is_binary or model.made_from:
            binary = sources.find_model(name)
            if not _is_unchanged(model, binary):
                raise RefusalError(f"{quoted(name)} has changed since the model was read from it.")
            sources.find_data(binary, [place.location])
        location = place.location or name
        if not sources.resolve(location).is_file():
            raise RefusalError(f"The data file {quoted(location)} is not beside the model.")
        content = FileBytes(sources.open(sources.find(location)))
        if place.end > len(content):
            raise RefusalError(f"{quoted(location)} has {len(content):,} bytes, where {place.end:,} are needed.")
        yield from place.chunks(content, place.start, place.end)
        sources.confirm_unchanged()


def _is_unchanged(model: Model, binary: Path) -> bool:
    if model.is_binary:
        return stamp_of(binary) == model.stamp
    return _digest(binary, stamp_of(binary)) == model.made_from_digest


@lru_cache(maxsize=16)
def _digest(path: Path, state: FileStamp | None) -> str:
    """Hashes a file once for each `state` that it has."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
