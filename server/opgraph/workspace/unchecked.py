"""The models that a search found and did not check. A report names them, so that none is assumed to be clean."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from opgraph import limits
from opgraph.files import is_folder
from opgraph.workspace import loading
from opgraph.workspace.discovery import FolderEntry, PassedOver, Reason, entries_of
from opgraph.workspace.lookalikes import is_pointer

_OTHER_FORMATS = (
    ".ort", ".tflite", ".pt", ".pth", ".pte", ".keras", ".h5", ".gguf", ".safetensors", ".mlmodel", ".engine",
    ".caffemodel", ".onnx.gz", ".onnx.zip",
)  # fmt: skip


def models_among(passed_over: Iterable[PassedOver]) -> list[PassedOver]:
    """Gives the models among the files that were passed over, and within the folders.

    An ignored folder may hold a whole data set, so the work has limits, and the shallowest files come first.
    """
    models, opened = [], 0
    for file in islice(_files_among(passed_over), limits.PASSED_OVER_NAMES):
        if loading.promises_model(file.path):
            models.append(file)
        elif _is_other_format(file.path):
            models.append(PassedOver(file.path, Reason.UNSUPPORTED))
        elif opened < limits.PASSED_OVER_OPENED or loading.may_be_model(file.path):
            opened += 1
            if loading.holds_model(file.path):
                models.append(file)
    return models


def unread_model(path: Path) -> PassedOver | None:
    """Tells whether a file in which no graph was found stands for a model all the same."""
    if _is_other_format(path):
        return PassedOver(path, Reason.UNSUPPORTED)
    if loading.may_be_model(path) and is_pointer(path):
        return PassedOver(path, Reason.POINTER)
    return None


def _is_other_format(path: Path) -> bool:
    return path.name.lower().endswith(_OTHER_FORMATS)


def _files_among(passed_over: Iterable[PassedOver]) -> Iterator[PassedOver]:
    waiting = deque((FolderEntry(path, is_folder(path)), reason) for path, reason in passed_over)
    while waiting:
        entry, reason = waiting.popleft()
        if not entry.is_folder:
            yield PassedOver(entry.path, reason)
            continue
        # Nobody asked for this folder, so it is no failure if it cannot be listed.
        with suppress(OSError):
            inner = sorted(islice(entries_of(entry.path), limits.PASSED_OVER_NAMES))
            waiting += [(each, reason) for each in inner if not (each.is_folder and each.path.is_symlink())]
