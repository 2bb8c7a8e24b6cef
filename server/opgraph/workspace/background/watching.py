"""Watches for files that are created, rewritten, renamed or deleted."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from opgraph.stamps import SETTLING_SECONDS, stamp_of
from opgraph.workspace.background.worker import Worker, WorkerDiedError

_POLL_MILLISECONDS = 50
_DEBOUNCE_MILLISECONDS = 400


class WatchError(Exception):
    pass


async def changes(folders: tuple[Path, ...], recursive: bool = True) -> AsyncIterator[list[str]]:
    """Yields batches of changed paths. The first may be empty, and comes as soon as no change can be missed.

    It takes a process of its own, since watchfiles holds the interpreter's lock while it walks the folders.
    """
    worker, first = Worker(), True
    try:
        while True:
            batch = await worker.call(_next_batch, folders, recursive, first)
            if isinstance(batch, str):
                raise WatchError(batch)
            yield batch
            first = False
    except WorkerDiedError as error:
        raise WatchError("the watcher has stopped") from error
    finally:
        worker.stop()


def _next_batch(folders: tuple[Path, ...], recursive: bool, first: bool) -> list[str] | str:
    """Runs in the worker. It waits for changed paths, or gives an error's message if watching fails."""
    try:
        found = next(batch for batch in _batches(folders, recursive) if batch or first)
    except (OSError, RuntimeError) as error:
        return str(error)
    # Windows also reports the folder of each file that is written, and macOS reports paths with links resolved.
    names = {name for change, name in found if change.name != "modified" or not os.path.isdir(name)}  # noqa: PTH112
    aliases = []
    for folder in map(str, folders):
        if (real := os.path.realpath(folder)) != folder:
            aliases += [folder + name.removeprefix(real) for name in names if name.startswith(real + os.sep)]
    return [*names, *aliases]


@cache
def _batches(folders: tuple[Path, ...], recursive: bool) -> Iterator[set[tuple[Any, str]]]:
    from watchfiles import watch

    return watch(
        *folders,
        watch_filter=None,
        debounce=_DEBOUNCE_MILLISECONDS,
        step=_POLL_MILLISECONDS,
        rust_timeout=_POLL_MILLISECONDS,
        yield_on_timeout=True,
        recursive=recursive,
        ignore_permission_denied=True,
    )


async def settled(path: Path) -> None:
    """Waits until nothing seems to be writing a file."""
    while (stamp := stamp_of(path)) is not None and stamp.is_fresh:
        await asyncio.sleep(SETTLING_SECONDS / 2)
