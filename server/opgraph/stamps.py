"""Tells whether a file has changed, without reading it."""

from __future__ import annotations

from pathlib import Path
from time import time_ns
from typing import NamedTuple

# A file this fresh is probably still being written.
SETTLING_SECONDS = 0.25


class FileStamp(NamedTuple):
    modified_ns: int
    changed_ns: int
    """This detects a copy that keeps its original's time, and a change of permissions."""
    size: int
    inode: int

    @property
    def is_fresh(self) -> bool:
        return abs(time_ns() - self.modified_ns) < SETTLING_SECONDS * 1e9


def stamp_of(path: Path) -> FileStamp | None:
    """Gives a file's stamp, or None if there is no such file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return FileStamp(status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
