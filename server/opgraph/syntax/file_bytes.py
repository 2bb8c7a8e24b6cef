"""A large file that is indexed like `bytes`, and read only where it is looked at."""

from __future__ import annotations

import errno
import os
from typing import BinaryIO, overload

_BLOCK_BYTES = 16 * 1024


class ShrunkError(OSError):
    """The file became shorter while it was being read."""


class FileBytes:
    """A memory map would do the same, but kills the process if an exporter truncates the file meanwhile."""

    __slots__ = ("_block", "_end", "_file", "_size", "_start")

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._size = file.seek(0, os.SEEK_END)
        # The bytes that were last read, and their place in the file.
        self._block = b""
        self._start = self._end = 0

    def __len__(self) -> int:
        return self._size

    @overload
    def __getitem__(self, index: int) -> int: ...

    @overload
    def __getitem__(self, index: slice) -> bytes: ...

    def __getitem__(self, index: int | slice) -> int | bytes:
        if isinstance(index, int):
            if not self._start <= index < self._end:
                if not 0 <= index < self._size:
                    raise IndexError(index)
                self._load_block(index)
            return self._block[index - self._start]
        start, end, _ = index.indices(self._size)
        if end <= start:
            return b""
        if end - start > _BLOCK_BYTES:
            return self._read(start, end)
        if start < self._start or end > self._end:
            self._load_block(start)
        return self._block[start - self._start : end - self._start]

    def _load_block(self, start: int) -> None:
        end = min(start + _BLOCK_BYTES, self._size)
        self._block = self._read(start, end)
        self._start, self._end = start, end

    def _read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        content = self._file.read(end - start)
        if len(content) < end - start:
            raise ShrunkError(errno.EIO, "it was cut short while it was being read", self._file.name)
        return content
