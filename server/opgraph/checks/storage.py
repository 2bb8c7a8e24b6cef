"""`missing-external-data`: one mark for each file of weights that is absent or too short."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from stat import S_ISREG
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Draft, Place
from opgraph.graph.model import START, Node
from opgraph.graph.problems import Part
from opgraph.graph.scope import Scope
from opgraph.text.names import counted, quoted


class DataFile(NamedTuple):
    first: Node
    tensors: int
    needed_bytes: int

    def joined(self, other: DataFile | None) -> DataFile:
        if other is None:
            return self
        first = min(self.first, other.first, key=START)
        return DataFile(first, self.tensors + other.tensors, max(self.needed_bytes, other.needed_bytes))


def data_files(analysis: Analysis) -> dict[str, DataFile]:
    """By location."""
    files: dict[str, DataFile] = {}
    for scope in analysis.index.scopes():
        for location, file in scope.lasting(_data_files_of).items():
            files[location] = file.joined(files.get(location))
    return files


def _data_files_of(scope: Scope) -> dict[str, DataFile]:
    files: dict[str, DataFile] = {}
    for node in scope.noted:
        for location, offset, length in node.storage:
            files[location] = DataFile(node, 1, offset + (length or 0)).joined(files.get(location))
    return files


def missing_data(analysis: Analysis) -> Iterator[Draft]:
    path = analysis.model.path
    for location, file in data_files(analysis).items():
        place = Place(file.first, Part("output"))
        if _leaves_folder(location):
            message = f"The data file {quoted(location)} is outside the model's folder, which runtimes refuse."
            yield Draft("invalid-field", message, place, subject=location)
        elif path is not None and (lack := _lack(path.parent / location, file.needed_bytes)):
            message = f"The data file {quoted(location)}, which holds {counted(file.tensors, 'tensor')}, {lack}."
            yield Draft("missing-external-data", message, place, subject=location)


def _leaves_folder(location: str) -> bool:
    depth = 0
    for part in PurePosixPath(location.replace("\\", "/")).parts:
        depth += -1 if part == ".." else 1
        if depth < 0:
            return True
    return bool(PureWindowsPath(location).anchor)


def _lack(file: Path, needed: int) -> str:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return "is not beside the model"
    if not S_ISREG(status.st_mode):
        return "is not a file"
    return f"has {status.st_size:,} bytes, where {needed:,} are needed" if status.st_size < needed else ""
