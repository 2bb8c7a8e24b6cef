"""Which boxes are open: those that the user chose, those down to a depth, or as many as read well."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate

from opgraph import limits
from opgraph.graph.model import Node
from opgraph.picture.description import CHUNK, BoxKind
from opgraph.picture.folding import Folder
from opgraph.picture.items import Item, visible

# A picture of fewer boxes than this shows too little, so its largest modules are opened whatever they hold.
_SPARSE = 5
# A module with more of the model than this is opened in an overview, if its members fit or are no more than so many.
_MOST_OF_THE_MODEL = 0.6
_FEW_MEMBERS = 4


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
                self._open_unless_too_large(item)
            if item.is_open:
                queue += self._folder.members(item)

    def open_way(self, calls: Sequence[Node], node: Node) -> Item | None:
        """Opens what hides a statement, through a chain of calls. Gives its box, or the last that could be reached."""
        items, holder = self._top, None
        for step in (*calls, node):
            while holder := next((item for item in items if step in item.nodes), None):
                is_reached = not holder.is_group and holder.kind != "body"
                if is_reached and step is node:
                    return holder
                if not holder.is_open:
                    self._open_unless_too_large(holder)
                if not holder.is_open:
                    return holder
                items = self._folder.members(holder)
                if is_reached:
                    break
        return holder

    def open_overview(self, budget: int, share: Callable[[Item], float]) -> None:
        """Opens as little as tells the model's parts apart. Repeated layers wait to be asked for."""
        while largest := max(self._closed("module"), key=share, default=None):
            if share(largest) <= _MOST_OF_THE_MODEL or self._cost(largest) > max(budget - self._count, _FEW_MEMBERS):
                break
            self._open(largest)
        self._open_levels(budget, "module", CHUNK)
        while self._count < _SPARSE and (closed := self._closed("module")):
            self._open(max(closed, key=lambda item: len(item.nodes)))

    def open_within(self, budget: int) -> None:
        self._open_levels(budget, "module", CHUNK, "repeat")

    def _open_levels(self, budget: int, *kinds: BoxKind) -> None:
        """Opens a whole level at a time, so that like things look alike. Blocks wait to be asked for."""
        while closed := self._closed(*kinds):
            if any(self._count + cost > budget for cost in accumulate(map(self._cost, closed))):
                break
            for item in closed:
                self._open(item)

    def _open_unless_too_large(self, item: Item) -> None:
        if item.level < limits.CALL_DEPTH and self._count + self._cost(item) <= limits.PICTURE_BOXES:
            self._open(item)
        else:
            self.refused += 1

    def _closed(self, *kinds: BoxKind) -> list[Item]:
        return [item for item in visible(self._top) if item.kind in kinds and not item.is_open]

    def _cost(self, item: Item) -> int:
        members = self._folder.members(item)
        return len(members) + sum(self._cost(body) for body in members if body.kind == "body")

    def _open(self, item: Item) -> None:
        self._count += self._cost(item)
        item.is_open = True
