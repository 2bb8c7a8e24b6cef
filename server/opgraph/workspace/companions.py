"""The files beside a model that affect it: its external data, and those that its reader looks at."""

from __future__ import annotations

import glob
import os
from collections.abc import Collection
from fnmatch import filter as matching
from pathlib import Path
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.checks.storage import data_files


class Companions(NamedTuple):
    data: frozenset[str] = frozenset()
    """These are the absolute paths of external data, and of the folders between the model's folder and that data."""
    patterns: tuple[str, ...] = ()

    def data_among(self, changed: Collection[str]) -> bool:
        return not self.data.isdisjoint(changed)

    def read_among(self, changed: Collection[str]) -> bool:
        return any(matching(changed, pattern) for pattern in self.patterns)


def needed_files(analysis: Analysis) -> list[str]:
    """Gives the locations of a model's data files and, for an editable text, of its binary."""
    return [*data_files(analysis), *filter(None, [analysis.model.made_from])]


def companions_of(analysis: Analysis) -> Companions:
    model = analysis.model
    if model.path is None:
        return Companions()
    folder = model.path.absolute().parent
    files = [Path(os.path.normpath(folder / location)) for location in needed_files(analysis)]
    data = {str(path) for file in files for path in (file, *file.parents) if folder in path.parents}
    # A file that is reached by a link changes where it really is.
    data |= {os.path.realpath(file) for file in files if os.path.islink(file)}  # noqa: PTH114
    escaped = Path(glob.escape(str(folder)))
    return Companions(frozenset(data), tuple(str(escaped / pattern) for pattern in model.companions))
