"""Which boxes are open: those that the user chose, those down to a depth, or as many as read well."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate

from opgraph import limits
from opgraph.picture.folding import Folder, Item, visible

# A picture of fewer boxes than this shows too little, so its largest modules are opened whatever they hold.
_SPARSE = 5


class Opener:
    def __init__(self, folder: Folder, top: Sequence[Item]) -> None:
        self._folder = folder
        self._top = top
        self._count = len(top)
        self.refused = 0
        """Boxes that were asked for, and stay closed because of a limit."""

    def open_where(self, wanted: Callable[[Item], bool]) -> None:
        queue = list(self._top)
        for item in queue:
            if item.folds and wanted(item):
                if item.level < limits.CALL_DEPTH and self._count + self._cost(item) <= limits.PICTURE_BOXES:
                    self._open(item)
                else:
                    self.refused += 1
            if item.is_open:
                queue += self._folder.members(item)

    def open_within(self, budget: int) -> None:
        """Open modules a whole level at a time, so that like things look alike. Blocks wait to be asked for."""
        while closed := [item for item in self._closed() if item.kind != "block"]:
            if any(self._count + cost > budget for cost in accumulate(map(self._cost, closed))):
                break
            for item in closed:
                self._open(item)
        while self._count < _SPARSE and (closed := [item for item in self._closed() if item.kind == "module"]):
            self._open(max(closed, key=lambda item: len(item.nodes)))

    def _closed(self) -> list[Item]:
        return [item for item in visible(self._top) if item.folds and not item.is_open]

    def _cost(self, item: Item) -> int:
        members = self._folder.members(item)
        return len(members) + sum(self._cost(body) for body in members if body.kind == "body")

    def _open(self, item: Item) -> None:
        self._count += self._cost(item)
        item.is_open = True
