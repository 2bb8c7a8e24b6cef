"""Reads the values of a weight or a constant in chunks, from wherever they are stored."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from opgraph.errors import RefusalError
from opgraph.graph.model import Model, Node
from opgraph.graph.tensors.decoding import decode_arrays
from opgraph.graph.tensors.references import CHUNK_NUMBERS, Chunk, InFile, InText, TensorData
from opgraph.graph.tensors.sources import Sources
from opgraph.interruption import checkpoint
from opgraph.stamps import FileStamp, stamp_of
from opgraph.syntax.file_bytes import FileBytes
from opgraph.syntax.wire import WireError
from opgraph.text.names import counted, quoted

if TYPE_CHECKING:
    from numpy.typing import NDArray


class AbsentDataError(RefusalError):
    """The file that should hold a tensor is not there, or ends before the tensor does."""


class DataFile(NamedTuple):
    path: Path
    stamp: FileStamp
    """Its state when it was found."""


def read_values(model: Model, node: Node, data: TensorData) -> Iterator[NDArray[Any]]:
    """Gives the elements of one of `node.data` in row-major order, as flat arrays of a bounded size.

    Raises OSError or RefusalError, which may come after the last array: trust the values only once all are read.
    """
    with TensorReader(model) as reader:
        yield from reader.values(node, data)


class TensorReader(ExitStack):
    """Does the work of `read_values`. To read many tensors, keep one open, since it finds each file only once."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self._sources = None if model.path is None else self.enter_context(Sources(model.path.parent))
        self._files: dict[str, DataFile | None] = {}

    def values(self, node: Node, data: TensorData) -> Iterator[NDArray[Any]]:
        import numpy as np

        missing, last = data.elements, None
        try:
            for array in decode_arrays(self.chunks(node, data), data.dtype):
                kept = array[: max(missing, 0)]
                missing -= len(array)
                if len(kept):
                    last = kept[-1:]
                    yield kept
        except ValueError as error:
            raise _damaged(error) from None
        # Less than a byte too much is padding.
        if not data.repeats_last and not -8 < missing * data.dtype.bits <= 0:
            held = data.elements - missing
            raise RefusalError(f"A tensor of {counted(data.elements, 'element')} has data for {held:,}.")
        if last is None:
            last = next(decode_arrays([bytes(data.dtype.byte_count(1))], data.dtype))
        for done in range(0, missing, CHUNK_NUMBERS):
            yield np.repeat(last, min(CHUNK_NUMBERS, missing - done))

    def chunks(self, node: Node, data: TensorData) -> Iterator[Chunk]:
        """Gives a tensor as it is stored, which needs no NumPy. It raises what `read_values` does."""
        place = data.place
        try:
            for chunk in self._text_chunks(node, place) if isinstance(place, InText) else self._file_chunks(place):
                checkpoint()
                yield chunk
        except (ValueError, WireError) as error:
            raise _damaged(error) from None

    def _text_chunks(self, node: Node, place: InText) -> Iterator[Chunk]:
        if node.broken or not self.model.holds(node):
            raise RefusalError("The statement that holds the tensor has been changed, or has a syntax error.")
        span = node.span if place.span is None else place.span.moved(node.start)
        text = self.model.content.between(*span)
        return place.chunks(text, 0, len(text))

    def _file_chunks(self, place: InFile) -> Iterator[Chunk]:
        path, stamp = self.file_of(place)
        assert self._sources is not None
        yield from place.chunks(FileBytes(self._sources.open(path)), place.start, place.end)
        if stamp_of(path) != stamp:
            raise RefusalError(f"{quoted(path.name)} changed while it was being read. Try again.")

    def file_of(self, place: InFile) -> DataFile:
        """Finds the file that holds a byte range. Raises OSError or RefusalError."""
        model = self.model
        if model.path is None or self._sources is None:
            raise AbsentDataError("The model is not saved, so it has no folder to read weights from.")
        name = model.made_from or model.path.name
        location = place.location or name
        if location not in self._files:
            self._files[location] = self._find(self._sources, name, location)
        file = self._files[location]
        if file is None:
            raise AbsentDataError(f"The data file {quoted(location)} is not beside the model.")
        if place.end > file.stamp.size:
            raise AbsentDataError(f"{quoted(location)} has {file.stamp.size:,} bytes, where {place.end:,} are needed.")
        return file

    def _find(self, sources: Sources, name: str, location: str) -> DataFile | None:
        """Takes a data file as it is now, but only while the binary that gave the offsets is as it was."""
        if self.model.is_binary or self.model.made_from:
            binary = sources.find_model(name)
            if not is_unchanged(self.model, binary):
                raise RefusalError(f"{quoted(name)} has changed since the model was read from it.")
            sources.find_data(binary, [location])
        path = sources.resolve(location)
        stamp = stamp_of(path) if path.is_file() else None
        return stamp and DataFile(path, stamp)


def _damaged(error: Exception) -> RefusalError:
    return RefusalError(f"The data of a tensor is damaged: {error}.")


def is_unchanged(model: Model, binary: Path) -> bool:
    """Tells whether the binary that a listing or an editable text was made from is as it was. Raises OSError."""
    if model.is_binary:
        return stamp_of(binary) == model.stamp
    return _digest(binary, stamp_of(binary)) == model.made_from_digest


@lru_cache(maxsize=16)
def _digest(path: Path, state: FileStamp | None) -> str:
    """Hashes a file once for each `state` that it has."""
    # Importing it would add a hundredth to the time of every small check.
    import hashlib

    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
