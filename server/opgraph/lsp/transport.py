"""Messages over standard input and output."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Thread
from typing import BinaryIO

# While one thread computes, another waits this long for each turn. Python's 5 ms would show in every keystroke.
_SWITCH_SECONDS = 0.0003
_LONGEST_MESSAGE = 2**31


def claim_stdio() -> tuple[BinaryIO, BinaryIO]:
    """Takes the client's streams. Whatever prints from now on, native code too, goes to the log."""
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return streams


def start_reading(stream: BinaryIO, receive: Callable[[bytes], None], closed: Callable[[], None]) -> None:
    """The callbacks run on the event loop.

    pygls's reader goes back to the loop for each header line, and so waits behind three slices of analysis.
    """
    loop = asyncio.get_running_loop()

    def read() -> None:
        try:
            for body in _bodies(stream):
                loop.call_soon_threadsafe(receive, body)
        finally:
            loop.call_soon_threadsafe(closed)

    sys.setswitchinterval(_SWITCH_SECONDS)
    Thread(target=read, name="stdin", daemon=True).start()


def _bodies(stream: BinaryIO) -> Iterator[bytes]:
    length = None
    for line in stream:
        # After a message of the wrong length, the next header follows what is left of its body.
        _, found, digits = line.strip().lower().rpartition(b"content-length:")
        if found and digits.strip().isdigit():
            length = int(digits[:20])
        elif not line.strip() and length is not None:
            if length > _LONGEST_MESSAGE:
                return
            yield stream.read(length)
            length = None
