"""Paths as the system follows them, and the one way in which opgraph writes a file."""

from __future__ import annotations

import errno
import os
import pkgutil
import shutil
import signal
import stat
import threading
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def shipped_data(name: str) -> bytes:
    """Reads a file of `schemas/`. `importlib.resources` would do as well, but is slow to import."""
    data = pkgutil.get_data("opgraph.schemas", name)
    assert data is not None
    return data


def absolute(path: Path) -> Path:
    """Gives an absolute path without `..`, which after a link means the parent of the folder that it leads to."""
    parts = path.absolute().parts
    result = Path(parts[0])
    for part in parts[1:]:
        if part != "..":
            result /= part
        elif os.path.islink(result):  # noqa: PTH114 - Path.is_symlink raises where it may not look
            result = Path(os.path.realpath(result / part))
        else:
            result = result.parent
    return result


def is_folder(path: Path) -> bool:
    """Unlike `Path.is_dir`, this does not raise where it may not look, or on a name that is too long."""
    return os.path.isdir(path)  # noqa: PTH112


def is_same_file(first: Path, second: Path) -> bool:
    """Tells whether two paths name one file, through links of either kind, or will do once it is written."""
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def keeps_form(path: Path, output: Path) -> bool:
    """Tells whether a copy has a file's own form. A suffix need not fit the content, and the user's naming wins."""
    return is_same_file(output, path) or output.suffix.lower() == path.suffix.lower()


def free_path(
    folder: Path, stem: str, suffix: str, separator: str = "-", first_number: int = 2, taken: Container[str] = ()
) -> Path:
    """Gives a path in the folder that nothing has yet: m.txt, or else m-2.txt, m-3.txt and so on."""
    path, number = folder / f"{stem}{suffix}", first_number
    while os.path.lexists(path) or path.name in taken:
        path, number = folder / f"{stem}{separator}{number}{suffix}", number + 1
    return path


def explain(error: OSError, path: Path | str | None = None) -> str:
    """Gives a sentence that names the file. `path` is for an error that names none itself."""
    return f"{error.filename or path}: {error.strerror or error}."


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Writes a file that appears, complete, only if the block ends well. Raises OSError.

    A file that exists keeps its permissions, its owner and its links of both kinds. A read-only one is refused.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".opgraph-{os.urandom(6).hex()}.tmp")
    try:
        exists = target.exists()
        if exists:
            _require_writable(target)
        with temporary.open("xb") as file:
            can_replace = not exists or _take_identity(temporary, target)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if can_replace:
            temporary.replace(target)
        else:
            _overwrite(target, temporary)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary), str(target)):
            error.filename = str(path)
        raise
    finally:
        if os.path.lexists(temporary):
            temporary.unlink()


def _require_writable(target: Path) -> None:
    mode = target.stat().st_mode
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "it is not a regular file")
    # The superuser may write anything, so the permission bits are asked as well.
    if not (mode & 0o222 and os.access(target, os.W_OK)):
        raise OSError(errno.EACCES, "it is read-only")


def _take_identity(temporary: Path, target: Path) -> bool:
    """Gives the new file the old one's owner and permissions. Returns whether it can then take the old one's place."""
    old, new = target.stat(), temporary.stat()
    has_owner = (new.st_uid, new.st_gid) == (old.st_uid, old.st_gid)
    if not has_owner:
        try:
            shutil.chown(temporary, old.st_uid, old.st_gid)
            has_owner = True
        except OSError:
            pass
    # This carries access control lists too. It also copies the time, which must be that of the writing.
    shutil.copystat(target, temporary)
    os.utime(temporary)
    return has_owner and old.st_nlink == 1


def _overwrite(target: Path, finished: Path) -> None:
    """Copies finished content into a file that cannot be replaced, because it has hard links or another's owner."""
    with _signals_held(), finished.open("rb") as source, target.open("r+b") as file:
        old_size = file.seek(0, os.SEEK_END)
        # What goes beyond the old end is written first, so that a full disk leaves the old content whole.
        try:
            with target.open("ab") as end:
                source.seek(old_size)
                shutil.copyfileobj(source, end)
        except OSError:
            file.truncate(old_size)
            raise
        source.seek(0)
        file.seek(0)
        shutil.copyfileobj(source, file)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _signals_held() -> Iterator[None]:
    """Puts off a request to stop until the block is done."""
    received: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():
        handlers = {each: signal.signal(each, lambda number, _: received.append(number)) for each in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for held in received:
            signal.raise_signal(held)
