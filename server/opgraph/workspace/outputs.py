"""Keeps a command from writing over a file that its model needs."""

from __future__ import annotations

import glob
from pathlib import Path

from opgraph.analysis.analysis import Analysis
from opgraph.checks.storage import data_files
from opgraph.errors import RefusalError
from opgraph.files import is_same_file
from opgraph.formats.registry import format_named
from opgraph.text.names import quoted


def refuse_needed_file(analysis: Analysis, output: Path) -> None:
    """Raises RefusalError if `output` is the model's own file, or one that holds its weights."""
    model = analysis.model
    if model.path is None:
        return
    name, folder = quoted(output.name), model.path.parent
    if is_same_file(output, model.path):
        raise RefusalError(f"{name} is the model itself, so it cannot be replaced. Use another name.")
    locations = [location for location in data_files(analysis) if "\0" not in location]
    if model.made_from:
        locations.append(model.made_from)
    for pattern in (*model.companions, *format_named(analysis.format_name).stored_beside(model)):
        locations += glob.glob(pattern, root_dir=folder)  # noqa: PTH207 - Path.glob raises on an absolute pattern
    if any(is_same_file(output, folder / location) for location in locations):
        raise RefusalError(f"The model reads from {name}, so it cannot be replaced. Use another name.")
