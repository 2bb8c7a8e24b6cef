"""Find a name in any model of the workspace, such as a node's name from a runtime's error."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.ide.cursor import title_span
from opgraph.ide.symbols import DEFINING, SymbolKind, graph_kind, graph_name, statement_kind
from opgraph.interruption import interruptible
from opgraph.text.document import Position, TextDocument
from opgraph.text.names import printable


class Entry(NamedTuple):
    name: str
    kind: SymbolKind
    position: Position
    """Where its statement starts."""


def entries(analysis: Analysis, text: TextDocument) -> Iterator[Entry]:
    for graph in analysis.model.graphs():
        if graph.name:
            yield Entry(graph_name(graph), graph_kind(graph), text.position(title_span(graph).start))
        for node in interruptible(graph.statements):
            if node.kind in DEFINING:
                position, kind = text.position(node.start), statement_kind(node)
                names: dict[str, SymbolKind] = dict.fromkeys(
                    node.outputs, SymbolKind.VALUE if kind is SymbolKind.NODE else kind
                )
                names |= dict.fromkeys((node.label, analysis.conventions.node_name(node)) if node.label else (), kind)
                yield from (Entry(printable(name), kind, position) for name, kind in names.items() if name.strip())


class Directory(NamedTuple):
    """One model's entries, packed: it is kept for every model, and comes whole from another process."""

    names: str
    """Each between line ends."""
    kinds: bytes
    positions: array[int]

    @classmethod
    def packed(cls, found: Iterable[Entry]) -> Directory:
        names, kinds, positions = [""], bytearray(), array("I")
        for entry in found:
            names.append(entry.name)
            kinds.append(entry.kind)
            positions.extend(entry.position)
        return cls("\n".join(names) + "\n", bytes(kinds), positions)

    def search(self, query: str, exact: bool) -> Iterator[Entry]:
        """Gives the entries with exactly that name or else those that contain it, in any letter case."""
        wanted = printable(query.strip().strip("'\"`"))
        # Lower case has another length for one letter, the dotted capital I.
        names = self.names if exact else self.names.replace("\u0130", "i").lower()
        needle = f"\n{wanted}\n" if exact else wanted.replace("\u0130", "i").lower()
        line, counted_to, at = -1, 0, names.find(needle, 0 if exact else 1)
        while 0 <= at < len(names) - 1:
            start = at + 1 if exact else names.rfind("\n", 0, at) + 1
            end = names.index("\n", start)
            line, counted_to = line + names.count("\n", counted_to, start), start
            if exact or self.names[start:end] != wanted:
                position = Position(*self.positions[2 * line : 2 * line + 2])
                yield Entry(self.names[start:end], SymbolKind(self.kinds[line]), position)
            at = names.find(needle, end if exact else end + 1)


def directory_of(analysis: Analysis, text: TextDocument) -> Directory:
    return Directory.packed(entries(analysis, text))
