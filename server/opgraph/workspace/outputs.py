"""The files that commands write: none may replace a file that its model needs."""

from __future__ import annotations

import glob
from contextlib import suppress
from pathlib import Path

from opgraph.analysis.analysis import Analysis
from opgraph.errors import RefusalError
from opgraph.files import atomic_write, free_path, is_same_file
from opgraph.formats.base.format import Format
from opgraph.formats.registry import format_named
from opgraph.text.names import quoted
from opgraph.workspace.companions import needed_files


def refuse_needed_file(analysis: Analysis, output: Path) -> None:
    """Raises RefusalError if `output` is the model's own file, or one that holds its weights."""
    model = analysis.model
    if model.path is None:
        return
    name, folder = quoted(output.name), model.path.parent
    if is_same_file(output, model.path):
        raise RefusalError(f"{name} is the model itself, so it cannot be replaced. Use another name.")
    locations = [location for location in needed_files(analysis) if "\0" not in location]
    for pattern in (*model.companions, *format_named(analysis.format_name).stored_beside(model)):
        locations += glob.glob(pattern, root_dir=folder)  # noqa: PTH207 - Path.glob raises on an absolute pattern
    if any(is_same_file(output, folder / location) for location in locations):
        raise RefusalError(f"The model reads from {name}, so it cannot be replaced. Use another name.")


def write_editable_text(format_: Format, binary: Path) -> tuple[Path, list[str]]:
    """Writes a binary's text to a new file beside it. Gives that file, and notes for the user."""
    editable = format_.editable_text(binary)
    path = _claim(binary, editable.suffix)
    try:
        with atomic_write(path) as file:
            file.write(editable.text.encode())
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return path, list(editable.notes)


def _claim(binary: Path, suffix: str) -> Path:
    """Creates an empty file beside the binary, under a name that no other writer can then take."""
    while True:
        path = free_path(binary.parent, binary.stem, suffix)
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            return path
