"""What a format provides so that its text can be edited. `edits/` decides what to change; a Writer knows how.

All edits count from the text as the analysis has it. What a format cannot do raises RefusalError.
"""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics.problems import Part
from opgraph.errors import RefusalError
from opgraph.formats.base.completion import Completer
from opgraph.formats.base.fixes import FixWriter
from opgraph.formats.base.seeding import Seeder
from opgraph.formats.base.text_lists import Piece, TextList, comma_after, line_ending
from opgraph.graph.model import Graph, Node, Value
from opgraph.graph.operations import Operation
from opgraph.interruption import interruptible
from opgraph.text.names import quoted
from opgraph.text.spans import Edit, Span, apply_edits


class Copy(NamedTuple):
    original: Node
    edits: Sequence[Edit]
    """Within the original's span: they give the copy its own names."""


class Writer(FixWriter, ABC):
    """Renames, moves, copies and removes statements."""

    refers_by_name = True
    """False where inputs give a node's number, so that a name is only a label."""
    labels_are_inert = True
    """Whether nothing outside the file, such as stored parameters, depends on a node's label."""
    can_cut_inputs = False
    """Whether it has `cut_between`."""
    syntaxes: Mapping[str, str] = {}
    """What the suffix of a file to write asks for. Any other leaves the syntax as it is."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.model = analysis.model
        self.text = analysis.model.text
        self.newline = line_ending(self.text)

    @property
    def comment(self) -> str:
        """Gives what begins a comment, or nothing if the framework's own parser takes none."""
        return "#"

    @abstractmethod
    def completer(self) -> Completer: ...

    def obstacle_to_moving(self) -> str:
        """Tells why no statement of this model may be moved, copied or removed. Gives "" if they may."""
        return ""

    def seeder(self) -> Seeder:
        return Seeder()

    def place(self, node: Node, part: Part) -> Span:
        """Exactly that part: a mark may settle for something near it, but an edit may not."""
        span = self.model.layout(node).find(part)
        if span is None:
            name = quoted(self.analysis.conventions.node_name(node) or "".join(node.inputs))
            raise RefusalError(f"The {part.kind} of {name} cannot be found in the text, so nothing was changed.")
        return span.moved(node.start)

    # Names

    @abstractmethod
    def spell(self, name: str) -> str:
        """Gives a name as the text writes it, in quotes if it needs them."""

    def check_name(self, name: str, graph: Graph) -> None:
        """Refuse a name that no value or node of this graph may have."""
        return

    def respell(self, node: Node, part: Part, name: str) -> Edit:
        """Put another name in a label, an output, an input or a control input."""
        return Edit(*self.place(node, part), self.spell(name))

    def other_mentions(self, definer: Node, old: str, new: str) -> list[Edit]:
        """Rename a value where the file mentions it other than as a statement's input or output."""
        return []

    def rename_function(self, function: Graph, name: str, calls: Sequence[Node]) -> list[Edit]:
        raise RefusalError("This format has no functions to rename.")

    def rename_result(self, result: Node, name: str) -> list[Edit]:
        """Renames an output that has a name of its own, besides that of its value."""
        raise RefusalError(f"{quoted(result.label)} cannot be renamed here.")

    def replace_operator(self, node: Node, operation: Operation) -> list[Edit]:
        return [Edit(*self.place(node, Part("operator")), self.spell(operation.name))]

    def rename_attribute(self, node: Node, old: str, new: str) -> list[Edit]:
        start, end = self.place(node, Part("attribute", old))
        name = re.escape(old)
        found = re.search(rf"""\A{name}(?=\s*+[:=])|(?<=["']){name}(?=["'])|\A{name}(?=\s)""", self.text[start:end])
        return [Edit(start + found.start(), start + found.end(), new)] if found else []

    # Statements

    @abstractmethod
    def takes_commas(self, member: Span, statement: Node | None) -> bool:
        """Tells whether a statement, or else a function, stands in a list whose members commas must separate."""

    def reorder(self, graph: Graph, nodes: Sequence[Node]) -> list[Edit]:
        """Put all of a graph's nodes in this order."""
        lists = self.lists_of(graph, nodes)
        if len(lists) > 1:
            raise RefusalError("The nodes stand in several lists. Join those, and they can be reordered.")
        return [edit for found in lists for edit in found.rewrite(_positions(found, nodes))]

    def remove(self, graph: Graph, statements: Collection[Node], keep_comments: bool = True) -> list[Edit]:
        gone = {node.start for node in statements}
        lists = self.lists_of(graph, statements)
        return [edit for found in lists for edit in found.rewrite(_without(found, gone), keep_comments)]

    def add_copies(self, graph: Graph, copies: Sequence[Copy]) -> list[Edit]:
        """Nodes go below the last of their originals; inputs and weights go to the end of their lists."""
        changes: dict[int, set[Edit]] = {}
        for original, edits in interruptible(copies):
            changes.setdefault(original.start, set()).update(edits)
        nodes = {node.start for node in graph.nodes}
        result = []
        for found in self.lists_of(graph, [copy.original for copy in copies]):
            copied = [i for i, member in enumerate(found.members) if member.start in changes]
            pieces = [self.altered(found.members[i], changes[found.members[i].start]) for i in interruptible(copied)]
            count = len(found.members)
            after = copied[-1] + 1 if found.members[0].start in nodes else count
            result += found.rewrite([*range(after), *pieces, *range(after, count)])
        return result

    def replace_statements(self, graph: Graph, old: Sequence[Node], pieces: Sequence[Piece]) -> list[Edit]:
        """Put new members in place of all the statements of one kind."""
        first, *others = self.lists_of(graph, old)
        return first.rewrite(pieces, keep_comments=False) + [edit for rest in others for edit in rest.rewrite(())]

    def copy_extras(self, original: Node, names: Mapping[str, str]) -> list[Edit]:
        """Changes whatever else a copy must not share with its original. `names` maps old names to new ones."""
        return []

    def colocated(self, node: Node) -> Iterable[Node]:
        """Gives the statements that a node cannot be loaded without, although it does not wait for them."""
        return ()

    def cut_down(self, removed: Collection[Node], functions: Collection[Graph], outputs: Sequence[Value]) -> list[Edit]:
        """Remove statements of the top-level graph, and functions, and make these values its only outputs."""
        gone = {function.span.start for function in functions}
        spans = sorted(function.span for function in self.model.functions)
        lists = self._split((span, None) for span in spans)
        edits = [edit for found in lists for edit in found.rewrite(_without(found, gone), keep_comments=False)]
        return edits + self.remove(self.model.main, removed, keep_comments=False)

    def cut_between(
        self, removed: Collection[Node], functions: Collection[Graph], outputs: Sequence[Value], inputs: Sequence[Value]
    ) -> list[Edit]:
        """Works like `cut_down`, and also makes inputs of values whose definitions are gone."""
        raise NotImplementedError

    def lists_of(self, graph: Graph, statements: Collection[Node]) -> list[TextList]:
        """Gives the lists of the text that hold any of these statements of a graph."""
        starts = {node.start for node in statements}
        # One piece of text may give rise to several statements.
        members = {node.start: (node.span, node) for node in interruptible(graph.statements)}
        return [found for found in self._split(members.values()) if any(span.start in starts for span in found.members)]

    def _split(self, members: Iterable[tuple[Span, Node | None]]) -> list[TextList]:
        groups: dict[object, list[Span]] = {}
        chain = None
        for span, node in interruptible(members):
            if self.takes_commas(span, node):
                chain = span if chain is None else chain
                groups.setdefault(chain, []).append(span)
                chain = None if comma_after(self.text, span.end) is None else chain
            else:
                groups.setdefault(node and node.kind, []).append(span)
        return [TextList(self.text, spans, isinstance(key, Span)) for key, spans in groups.items()]

    def altered(self, span: Span, edits: Iterable[Edit]) -> Piece:
        """Gives a span of the text with the edits that lie in it applied."""
        moved = (Edit(start - span.start, end - span.start, text) for start, end, text in edits)
        return Piece(apply_edits(self.text[span.start : span.end], moved))

    # Files

    def depends_on_folder(self, folder: Path) -> bool:
        """Tells whether the text needs files that are in its folder."""
        noted = (node for scope in self.analysis.index.scopes() for node in scope.noted)
        return any(
            os.path.lexists(folder / name) for name in {each.location for node in noted for each in node.storage}
        )

    def convert(self, text: str, syntax: str, folder: Path, output: Path) -> tuple[str, ...]:
        """Write a text of this syntax, whose references count from `folder`, as a text that can stand anywhere."""
        raise RefusalError(f"This model cannot be written as {syntax}.")


def _positions(found: TextList, statements: Iterable[Node]) -> list[int]:
    positions = {member.start: index for index, member in enumerate(found.members)}
    return [positions[node.start] for node in statements]


def _without(found: TextList, starts: Collection[int]) -> list[int]:
    return [index for index, member in enumerate(found.members) if member.start not in starts]
