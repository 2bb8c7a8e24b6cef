"""Runs a check on every scope of a model, but after an edit only on those in which it may find something."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from opgraph.graph.index import IndexChange
from opgraph.graph.scope import Scope
from opgraph.interruption import interruptible

T = TypeVar("T")


class ScopeSurvey:
    """Remembers where one check has found something, and which scopes have changed since."""

    def __init__(self, scopes: Iterable[Scope]) -> None:
        self._scopes = set(scopes)

    def follow(self, change: IndexChange) -> None:
        self._scopes = self._scopes.union(change.changed).difference(change.removed)

    def run(self, check: Callable[[Scope], Iterable[T]]) -> list[T]:
        found = [(scope, results) for scope in self._scopes if (results := list(interruptible(check(scope))))]
        self._scopes = {scope for scope, _ in found}
        found.sort(key=lambda pair: pair[0].graph.span.start)
        return [result for _, results in found for result in results]
