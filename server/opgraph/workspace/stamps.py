"""Tell whether a file has changed, without reading it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    modified_ns: int
    changed_ns: int
    """Catches a copy that keeps its original's time, and a change of permissions."""
    size: int
    inode: int


def stamp_of(path: Path) -> Stamp | None:
    """None if there is no such file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return Stamp(status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
