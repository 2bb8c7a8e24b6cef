"""One mark for each file of weights that is absent, too short, or outside the model's folder."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from stat import S_ISREG
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import PlacedProblem
from opgraph.checks.registry import check
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Severity
from opgraph.graph.model import Model, Node
from opgraph.graph.scope import Scope
from opgraph.text.names import counted, quoted

_LFS_POINTER = b"version https://git-lfs"


class DataFile(NamedTuple):
    first: Node
    tensors: int
    needed_bytes: int

    def joined(self, other: DataFile | None) -> DataFile:
        if other is None:
            return self
        # Weights that one piece of text gives rise to have the same start.
        first = min(self.first, other.first, key=lambda node: (node.start, node.outputs))
        return DataFile(first, self.tensors + other.tensors, max(self.needed_bytes, other.needed_bytes))


def data_files(analysis: Analysis) -> dict[str, DataFile]:
    """Gives the files that hold the model's tensors, by location."""
    files: dict[str, DataFile] = {}
    for location, file in analysis.in_each_scope(_data_files_in):
        files[location] = file.joined(files.get(location))
    return files


def _data_files_in(analysis: Analysis, scope: Scope) -> Iterable[tuple[str, DataFile]]:
    return scope.lasting(_data_files_of).items()


def _data_files_of(scope: Scope) -> dict[str, DataFile]:
    files: dict[str, DataFile] = {}
    for node in scope.external:
        for storage in node.storage:
            files[storage.location] = DataFile(node, 1, storage.end).joined(files.get(storage.location))
    return files


@check
def missing_data(analysis: Analysis) -> Iterator[PlacedProblem]:
    model = analysis.model
    files = data_files(analysis)
    folders = _allowed_folders(model) if files else []
    bytes_read: dict[str, int] | None = None
    for location, file in files.items():
        fault = _misplacement(model, location, folders) or _missing_or_short(model, location, file)
        if fault is None:
            continue
        severity = Severity.WARNING
        if fault.readable_bytes is not None:
            bytes_read = _bytes_read(analysis) if bytes_read is None else bytes_read
            if bytes_read.get(location, -1) > fault.readable_bytes:
                severity = Severity.ERROR
        yield PlacedProblem(file.first, Problem(fault.code, fault.message, Part("output"), severity, subject=location))


class _FileProblem(NamedTuple):
    code: codes.Code
    message: str
    readable_bytes: int | None = None
    """The model fails if it reads further than this; -1 if it may not open the file. None if it need not fail."""


def _bytes_read(analysis: Analysis) -> dict[str, int]:
    """Tells how far each file is read. Runtimes pass over the tensors that nothing uses."""
    ends: dict[str, int] = {}
    for scope in analysis.index.scopes():
        for node in scope.external:
            if not scope.users.keys().isdisjoint(node.outputs):
                for storage in node.storage:
                    ends[storage.location] = max(storage.end, ends.get(storage.location, 0))
    return ends


def _allowed_folders(model: Model) -> list[Path]:
    """Gives the model's folder and, if the model is a link as in Hugging Face's cache, its real folder."""
    if model.path is None:
        return []
    models = [model.path, model.path.parent / model.made_from] if model.made_from else [model.path]
    return [Path(os.path.realpath(model.path.parent)), *(Path(os.path.realpath(each)).parent for each in models)]


def _misplacement(model: Model, location: str, folders: list[Path]) -> _FileProblem | None:
    if not model.confines_data:
        return None
    subject = f"The data file {quoted(location)}"
    target = None
    # `Path.exists` raises for a name that is too long, or in a folder that may not be read.
    if model.path is not None and os.path.exists(model.path.parent / location):  # noqa: PTH110
        target = _real_path(folders[0], location)
    is_inside = target is not None and any(map(target.is_relative_to, folders))
    if PureWindowsPath(location).anchor or (_climbs_out(location) and not is_inside):
        return _FileProblem(codes.INVALID_FIELD, f"{subject} is outside the model's folder, which runtimes refuse.", -1)
    if _climbs_out(location):
        return _FileProblem(codes.INVALID_FIELD, f"{subject} is named by way of the folder above, which onnx refuses.")
    if target is not None and not is_inside:
        message = f"{subject} is reached by a link that leads outside the model's folder, which runtimes refuse."
        return _FileProblem(codes.INVALID_FIELD, f"{message} Copy the file into the folder.", -1)
    return None


def _real_path(real_folder: Path, location: str) -> Path:
    """A model may have thousands of data files, so the folder's own path is not resolved again for each."""
    path = real_folder / location
    if path.parent == real_folder and path.name != ".." and not path.is_symlink():
        return path
    return Path(os.path.realpath(path))


def _climbs_out(location: str) -> bool:
    depth = 0
    for part in PurePosixPath(location.replace("\\", "/")).parts:
        depth += -1 if part == ".." else 1
        if depth < 0:
            return True
    return False


def _missing_or_short(model: Model, location: str, file: DataFile) -> _FileProblem | None:
    """Weights are often kept apart from a graph on purpose, so only a file that is there but cut short is an error."""

    def fault(predicate: str, readable_bytes: int | None = None) -> _FileProblem:
        message = f"The data file {quoted(location)}, which holds {counted(file.tensors, 'tensor')}, {predicate}."
        return _FileProblem(codes.MISSING_EXTERNAL_DATA, message, readable_bytes)

    if model.path is None:
        return None
    path = model.path.parent / location
    try:
        status = path.stat()
    except (OSError, ValueError):
        return fault("is not beside the model")
    if not S_ISREG(status.st_mode):
        return fault("is not a file")
    if status.st_size >= file.needed_bytes:
        return None
    if _is_lfs_pointer(path):
        return fault("is only a Git LFS pointer. Run `git lfs pull` to fetch it")
    return fault(f"has {status.st_size:,} bytes, where {file.needed_bytes:,} are needed", status.st_size)


def _is_lfs_pointer(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_LFS_POINTER)) == _LFS_POINTER
    except OSError:
        return False
