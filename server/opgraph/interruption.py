"""Lets one thread stop the long work of another. The work ends at the next item of an `interruptible` loop."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar, copy_context
from typing import TypeVar

T = TypeVar("T")

# Work of no more steps than this takes a few milliseconds, and is left to finish.
_SHORT_WORK = 500


class Interrupted(BaseException):
    """It is no `Exception`, so that code which survives faults in a rule or a check lets it pass."""


class Job:
    """One piece of work that may be stopped."""

    def __init__(self) -> None:
        self.is_stopped = False
        self._steps = 0

    def run(self, work: Callable[[], T]) -> T:
        context = copy_context()
        context.run(_current_job.set, self)
        return context.run(work)

    def stop(self) -> None:
        self.is_stopped = True

    def watched(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self._steps += 1
            if self.is_stopped and self._steps > _SHORT_WORK:
                raise Interrupted
            yield item


_current_job: ContextVar[Job | None] = ContextVar("job", default=None)


def interruptible(items: Iterable[T]) -> Iterator[T]:
    """Wraps a loop that grows with the model. Outside a job it costs nothing."""
    job = _current_job.get()
    return iter(items) if job is None else job.watched(items)


def may_be_interrupted() -> bool:
    return _current_job.get() is not None


def checkpoint() -> None:
    """Ends the current job if it has been stopped, however little it has done."""
    job = _current_job.get()
    if job is not None and job.is_stopped:
        raise Interrupted
