"""The files that weights are read from: inside one folder, opened once, and watched for changes."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from io import BufferedReader
from pathlib import Path, PureWindowsPath
from typing import BinaryIO, NamedTuple, TypeAlias

from opgraph.errors import RefusalError
from opgraph.stamps import FileStamp, stamp_of
from opgraph.text.names import quoted

_CHUNK = 4 * 2**20

Progress: TypeAlias = Callable[[int, int], None]
"""It is told how many bytes of weights have been copied into a new file, and of how many."""


class ByteRange(NamedTuple):
    """Bytes of a file that are copied without being held in memory."""

    path: Path
    offset: int
    length: int


class Sources(ExitStack):
    """Only the file in use is open: some models have a file for each of thousands of tensors."""

    def __init__(self, folder: Path, progress: Progress | None = None) -> None:
        super().__init__()
        self.folder = Path(os.path.realpath(folder))
        self._states: dict[Path, FileStamp | None] = {}
        self._open: dict[Path, BufferedReader] = {}
        self._linked: set[Path] = set()
        self._progress = progress
        self._copied = self._expected = 0

    def find_model(self, name: str) -> Path:
        """A model that the user names may be a link to anywhere, as all are in Hugging Face's cache."""
        if "\0" not in name and PureWindowsPath(name).name == name:
            self._linked.add(self._target(name))
        return self.find(name)

    def find_data(self, model: Path, locations: Sequence[str]) -> list[Path] | None:
        """Finds a model's data files, which may be links into the folder where it really is.

        Gives None if one is absent.
        """
        inside = (each for each in locations if "\0" not in each and ".." not in PureWindowsPath(each).parts)
        targets = map(self._target, inside)
        self._linked.update(target for target in targets if target.parent == model.parent)
        try:
            return [self.find(location) for location in locations]
        except RefusalError:
            return None

    def _target(self, location: str) -> Path:
        return Path(os.path.realpath(self.folder / location))

    def resolve(self, location: str) -> Path:
        if not location or "\0" in location:
            raise RefusalError(f"The data location {quoted(location)} is not the name of a file.")
        path = self._target(location)
        if PureWindowsPath(location).anchor or not (path.is_relative_to(self.folder) or path in self._linked):
            raise RefusalError(
                f"The data location {quoted(location)} leads outside the model's folder. "
                "Copy the file into the folder, and refer to it by a relative name."
            )
        return path

    def find(self, location: str) -> Path:
        path = self.resolve(location)
        if path not in self._states:
            if not path.is_file():
                raise RefusalError(f"The text refers to {quoted(location)}, but there is no such file beside it.")
            self._states[path] = stamp_of(path)
        return path

    def includes(self, path: Path) -> bool:
        return path.exists() and any(path.samefile(source) for source in self._states)

    def open(self, path: Path) -> BufferedReader:
        if path not in self._open:
            self.release()
            self._open[path] = self.enter_context(path.open("rb"))
        return self._open[path]

    def release(self) -> None:
        self.close()
        self._open.clear()

    def expect(self, size: int) -> None:
        """Starts to report the progress of copying so many bytes."""
        self._copied, self._expected = 0, size

    def copy(self, byte_range: ByteRange, target: BinaryIO) -> None:
        file, end = self.open(byte_range.path), byte_range.offset + byte_range.length
        file.seek(byte_range.offset)
        for offset in range(byte_range.offset, end, _CHUNK):
            self._copied += target.write(file.read(min(_CHUNK, end - offset)))
            if self._progress and self._copied <= self._expected:
                self._progress(self._copied, self._expected)

    def confirm_unchanged(self) -> None:
        self.release()
        for path, state in self._states.items():
            if stamp_of(path) != state:
                raise RefusalError(f"{quoted(path.name)} changed while it was being read. Try again.")
