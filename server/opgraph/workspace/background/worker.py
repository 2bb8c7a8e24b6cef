"""A second process, for work that must neither slow the first nor be able to crash it."""

from __future__ import annotations

import asyncio
import logging
import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from threading import Thread
from typing import Any, ParamSpec, TypeVar

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")


class WorkerDiedError(Exception):
    """The process was killed, as the system does when memory runs out, or it crashed."""


class Worker:
    """Takes one call at a time. It starts when first called, and again after it has died.

    Unlike a ProcessPoolExecutor's, it can be stopped in mid-call, and it ends with its parent.
    """

    def __init__(self, niceness: int = 0) -> None:
        self._niceness = niceness
        self._running: tuple[BaseProcess, Connection] | None = None

    async def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        if self._running is None:
            # A forked copy of a process with threads may deadlock.
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            if self._niceness and hasattr(os, "setpriority"):
                os.setpriority(os.PRIO_PROCESS, process.pid or 0, min(os.nice(0) + self._niceness, 19))
            self._running = process, ours
        try:
            result: T = await asyncio.to_thread(_exchange, self._running[1], (function, args, kwargs))
        except (EOFError, OSError) as error:
            self.stop()
            raise WorkerDiedError from error
        except asyncio.CancelledError:
            self.stop()
            raise
        return result

    def stop(self) -> None:
        if self._running is not None:
            self._running[0].kill()
            self._running = None


def in_own_process(work: Callable[[], T]) -> T:
    """Does one piece of work in a new process, and waits for it. It must not be called on an event loop."""
    worker = Worker()
    try:
        outcome = asyncio.run(worker.call(_outcome, work))
    finally:
        worker.stop()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _outcome(work: Callable[[], T]) -> T | Exception:
    """An exception would end the worker, so it is sent back as a value."""
    try:
        return work()
    except Exception as error:
        return error


def _exchange(connection: Connection, call: object) -> Any:
    connection.send(call)
    return connection.recv()


def _serve(connection: Connection) -> None:
    # Ctrl-C reaches every process of a terminal; it is the parent's to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    while True:
        try:
            function, args, kwargs = connection.recv()
        except (EOFError, OSError):
            return
        connection.send(function(*args, **kwargs))


def _end_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(0)
