"""Reads the stored tensors that are too large for their types to hold their values, and remembers what it found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from opgraph.checks.numbers.stored import StoredTensor
from opgraph.errors import RefusalError
from opgraph.graph.model import Model
from opgraph.graph.tensors.census import UNREMARKABLE, Census, is_finite, take_census
from opgraph.graph.tensors.reading import AbsentDataError, DataFile, TensorReader
from opgraph.graph.tensors.references import InFile
from opgraph.interruption import checkpoint

# Below this many bytes, importing NumPy takes longer than it saves.
_WORTH_NUMPY = 128 * 2**20
# Some models have a file for each tensor.
_FILES_REMEMBERED = 10_000

UNSCANNED = {
    "skipped": "the scan is turned off",
    "absent": "the data is absent",
    "unreadable": "the data cannot be read",
    "not-stored": "the model's file does not hold the values",
}
"""Each reason for which a tensor may not have been scanned, with a clause that says it."""


class Scan(NamedTuple):
    tensors: list[StoredTensor]
    """Each has its census."""
    unscanned: Mapping[str, int]
    """The number of other tensors, by a key of `UNSCANNED`."""


class Scanner:
    """Scans one model, as often as it is edited. What is found in a file serves every model that refers to it."""

    def __init__(self) -> None:
        self._in_text: dict[Hashable, Census] = {}

    def scan(self, model: Model, tensors: Sequence[StoredTensor], reads_data: bool = True) -> Scan:
        """It may run while the model is edited, provided that its job is stopped before the edit is made."""
        keys = set(tensors)
        self._in_text = {key: census for key, census in self._in_text.copy().items() if key in keys}
        found, unscanned = [], Counter[str]()
        with_numpy = stored_bytes(tensors) > _WORTH_NUMPY
        with TensorReader(model) as reader:
            for tensor in tensors:
                if tensor.census is not None:
                    found.append(tensor)
                elif not tensor.node.data:
                    unscanned["not-stored"] += 1
                elif not reads_data:
                    unscanned["skipped"] += 1
                else:
                    try:
                        found.append(tensor._replace(census=self._census(reader, tensor, with_numpy)))
                    except AbsentDataError:
                        unscanned["absent"] += 1
                    except (OSError, RefusalError):
                        unscanned["unreadable"] += 1
        return Scan(found, dict(unscanned))

    def _census(self, reader: TensorReader, tensor: StoredTensor, with_numpy: bool) -> Census:
        node, data = tensor.node, tensor.node.data[0]
        key: Hashable = tensor
        remembered = self._in_text
        if isinstance(data.place, InFile):
            file = reader.file_of(data.place)
            # A file that has only just been written may change again and keep its stamp.
            remembered = {} if file.stamp.is_fresh else _found_in(file)
            key = data.place.start, data.place.end, data.dtype, data.elements, tensor.needs_full_census
        if key not in remembered:
            if tensor.needs_full_census or not is_finite(reader, node, data, with_numpy):
                census = take_census(reader, node, data)
            else:
                census = UNREMARKABLE
            # After an edit, another part of the text may have been read.
            checkpoint()
            remembered[key] = census
        return remembered[key]


def stored_bytes(tensors: Sequence[StoredTensor]) -> int:
    """Gives the size of the data that a first scan reads."""
    unknown = (data for tensor in tensors if tensor.census is None for data in tensor.node.data)
    return sum(data.dtype.byte_count(data.elements) for data in unknown if not data.repeats_last)


@lru_cache(maxsize=_FILES_REMEMBERED)
def _found_in(file: DataFile) -> dict[Hashable, Census]:
    """Gives the place to keep what is found in a file, for as long as the file stays as it is."""
    return {}
