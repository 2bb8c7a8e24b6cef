"""Keeps one object for each value, so that equal values can be compared by identity."""

from __future__ import annotations

from functools import partial
from threading import RLock
from typing import Generic, TypeVar
from weakref import ref

K = TypeVar("K")
V = TypeVar("V")


class InternTable(Generic[K, V]):
    """An object stays in it for as long as something else refers to it.

    A `WeakValueDictionary` takes twice as long, and two threads that add one key to it at once may get two objects.
    """

    def __init__(self) -> None:
        self._references: dict[K, ref[V]] = {}
        # An object may be freed, and so forgotten, by a thread that holds the lock.
        self._lock = RLock()

    def get(self, key: K) -> V | None:
        reference = self._references.get(key)
        return None if reference is None else reference()

    def intern(self, key: K, value: V) -> V:
        """Gives the object that has this key already, or else stores `value` and gives that."""
        with self._lock:
            if (earlier := self.get(key)) is not None:
                return earlier
            self._references[key] = ref(value, partial(self._forget, key))
            return value

    def _forget(self, key: K, dead: ref[V]) -> None:
        with self._lock:
            if self._references.get(key) is dead:
                del self._references[key]
