"""The tree of boxes, before they have any words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from opgraph.analysis.modules import Module
from opgraph.graph.model import Graph, Node
from opgraph.inference.results import FrameResults
from opgraph.picture.description import CHUNK, BoxKind


@dataclass(eq=False)
class Instance:
    """A graph as one call runs it. Each call of a function has its own, with its own shapes."""

    graph: Graph
    frame: FrameResults | None
    call: Item | None
    prefix: str
    shown_in: dict[Node, Item] = field(default_factory=dict)
    """The box of each statement that is drawn: its own, or the closed one around it."""
    taken: Counter[str] = field(default_factory=Counter)

    def fresh_id(self, name: str) -> str:
        self.taken[name] += 1
        return f"{self.prefix}{self.taken[name]}:{len(name)}:{name}"


@dataclass(eq=False)
class Item:
    id: str
    kind: BoxKind
    instance: Instance
    nodes: Sequence[Node]
    """In compute order."""
    parent: Item | None
    title: str = ""
    module: Module = ()
    """The module that all its members are in."""
    is_open: bool = False
    members: list[Item] | None = None
    inner: Sequence[Instance] = ()
    """For a block with members, the graphs that it runs."""
    level: int = field(init=False)
    """How many blocks and modules are around it."""

    def __post_init__(self) -> None:
        self.level = self.parent.level + (self.parent.kind in ("block", "module")) if self.parent else 0

    @property
    def is_group(self) -> bool:
        """Tells whether it stands for several statements of one graph."""
        return self.kind in ("module", "repeat", CHUNK)

    @property
    def folds(self) -> bool:
        return self.is_group or self.kind == "block"


def visible(items: Sequence[Item]) -> Iterator[Item]:
    """Yields each visible box, after the one around it."""
    for item in items:
        yield item
        if item.is_open:
            yield from visible(item.members or ())
