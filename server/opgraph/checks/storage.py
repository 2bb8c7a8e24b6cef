"""`missing-external-data`: one mark for each file of weights that is absent or too short."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from stat import S_ISREG

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Draft, Place
from opgraph.graph.model import Node, Storage
from opgraph.graph.problems import Part
from opgraph.text.names import counted, quoted


def stored_tensors(analysis: Analysis) -> dict[str, list[tuple[Node, Storage]]]:
    """By the file that they are in."""
    files: dict[str, list[tuple[Node, Storage]]] = {}
    for scope in analysis.index.scopes():
        for node in scope.noted:
            for storage in node.storage:
                files.setdefault(storage.location, []).append((node, storage))
    return files


def missing_data(analysis: Analysis) -> Iterator[Draft]:
    path = analysis.model.path
    for location, tensors in analysis.derived(stored_tensors).items():
        place = Place(min((node for node, _ in tensors), key=lambda node: node.start), Part("output"))
        if _leaves_folder(location):
            message = f"The data file {quoted(location)} is outside the model's folder, which runtimes refuse."
            yield Draft("invalid-field", message, place, subject=location)
        elif path is not None and (lack := _lack(path.parent / location, tensors)):
            message = f"The data file {quoted(location)}, which holds {counted(len(tensors), 'tensor')}, {lack}."
            yield Draft("missing-external-data", message, place, subject=location)


def _leaves_folder(location: str) -> bool:
    depth = 0
    for part in PurePosixPath(location.replace("\\", "/")).parts:
        depth += -1 if part == ".." else 1
        if depth < 0:
            return True
    return bool(PureWindowsPath(location).anchor)


def _lack(file: Path, tensors: list[tuple[Node, Storage]]) -> str:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return "is not beside the model"
    if not S_ISREG(status.st_mode):
        return "is not a file"
    needed = max(storage.offset + (storage.length or 0) for _, storage in tensors)
    return f"has {status.st_size:,} bytes, where {needed:,} are needed" if status.st_size < needed else ""
