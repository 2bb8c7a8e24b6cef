"""What the commands that write a model share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from opgraph.cli.common import fail, refusals, tell
from opgraph.files import is_folder
from opgraph.inference.overrides import Overrides
from opgraph.text.spans import Edit

if TYPE_CHECKING:
    from opgraph.edits.saving import EditableFile


def open_for_editing(path: Path, overrides: Overrides | None = None) -> EditableFile:
    from opgraph.edits.saving import EditableFile

    if is_folder(path):
        fail(f"{path} is a folder: name the model file in it.")
    with refusals(path):
        return EditableFile(path, overrides)


def save(file: EditableFile, edits: Sequence[Edit], output: Path) -> None:
    with refusals(file.path):
        for note in file.save(edits, output):
            tell(note)
