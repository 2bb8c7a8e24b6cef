"""Keeps one object for each value, so that equal values can be compared by identity."""

from __future__ import annotations

from threading import Lock
from typing import TypeVar
from weakref import WeakValueDictionary

K = TypeVar("K")
V = TypeVar("V")

_lock = Lock()


class InternTable(WeakValueDictionary[K, V]):
    """An object stays in it for as long as something else refers to it."""

    def intern(self, key: K, value: V) -> V:
        """Gives the object that has this key already, or else stores `value` and gives that."""
        # `setdefault` is not atomic here, and the threads of two open models may make the same value at once.
        with _lock:
            return self.setdefault(key, value)
