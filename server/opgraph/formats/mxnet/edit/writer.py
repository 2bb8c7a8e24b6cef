"""Edits of symbol JSON, where a node's id is its position and every move renumbers, and of dumps."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate

from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics.problems import LABEL, Part
from opgraph.errors import RefusalError
from opgraph.formats.base.completion import Completer
from opgraph.formats.base.text_lists import Piece, TextList, longest_rise, merged
from opgraph.formats.base.writing import Copy, Writer
from opgraph.formats.mxnet.edit.completion import DumpCompleter, SymbolCompleter
from opgraph.formats.mxnet.read.recognition import JSON
from opgraph.formats.mxnet.signatures import signature_of
from opgraph.formats.mxnet.symbols import VARIABLE, SymbolGraph
from opgraph.formats.mxnet.words import spell_name
from opgraph.formats.protobuf.writing import MessageWriter
from opgraph.graph.model import Graph, Kind, Node, Value
from opgraph.text.spans import Edit, Span, minimal_edit

_NUMBER = re.compile(r"-?[0-9]++")


def writer_for(analysis: Analysis) -> Writer:
    return SymbolWriter(analysis) if analysis.model.syntax == JSON else DumpWriter(analysis)


class _MxnetWriter(Writer):
    refers_by_name = False
    labels_are_inert = False

    def _references(self, node: Node) -> Iterator[tuple[str, Span]]:
        """Yields each id that a statement refers to, with the place of the whole reference."""
        for part, ids in ((Part("input"), node.inputs), (Part("control"), node.controls)):
            yield from ((id_, self.place(node, part._replace(key=index))) for index, id_ in enumerate(ids))


def _numbered(graph: Graph) -> list[Node]:
    return [node for node in graph.statements if node.kind is not Kind.OUTPUT]


class SymbolWriter(_MxnetWriter, MessageWriter):
    def completer(self) -> Completer:
        return SymbolCompleter(self.analysis, self.spell)

    def reorder(self, graph: Graph, nodes: Sequence[Node]) -> list[Edit]:
        """Each variable goes just above its first reader, as MXNet writes them."""
        if list(nodes) == graph.nodes:
            return []
        scope = self.analysis.scope(graph)
        placed = dict.fromkeys(each for node in nodes for each in (*scope.producers(node), node))
        return self._rewrite(graph, [*placed, *(node for node in _numbered(graph) if node not in placed)])

    def remove(self, graph: Graph, statements: Collection[Node], keep_comments: bool = True) -> list[Edit]:
        return self._rewrite(graph, [node for node in _numbered(graph) if node not in statements])

    def add_copies(self, graph: Graph, copies: Sequence[Copy]) -> list[Edit]:
        """Copies go at the end, so that no id changes."""
        return self._rewrite(graph, _numbered(graph), copies)

    def cut_down(self, removed: Collection[Node], functions: Collection[Graph], outputs: Sequence[Value]) -> list[Edit]:
        main, gone = self.model.main, set(removed)
        return self._rewrite(main, [node for node in _numbered(main) if node not in gone], heads=outputs)

    def _rewrite(
        self, graph: Graph, nodes: Sequence[Node], copies: Sequence[Copy] = (), heads: Sequence[Value] = ()
    ) -> list[Edit]:
        assert isinstance(graph, SymbolGraph)
        old = _numbered(graph)
        ids = {node.outputs[0]: index for index, node in enumerate(nodes)}
        copied = ids | {copy.original.outputs[0]: index for index, copy in enumerate(copies, len(nodes))}
        positions = [int(node.outputs[0]) for node in nodes]
        staying = longest_rise(positions)
        edits = [edit for position in staying for edit in self._renumbered(old[position], ids)]
        sequence: list[int | Piece] = [
            position if position in staying else self.altered(node.span, self._renumbered(node, ids))
            for position, node in zip(positions, nodes, strict=True)
        ]
        sequence += (self.altered(node.span, [*own, *self._renumbered(node, copied)]) for node, own in copies)
        edits += TextList(self.text, [node.span for node in old], True).rewrite(sequence)

        final = [*nodes, *(copy.original for copy in copies)]
        variables = [index for index, node in enumerate(final) if node.operation.name == VARIABLE]
        edits += self._relisted(graph.fields.get("arg_nodes"), variables)
        if (rows := graph.fields.get("node_row_ptr")) is not None:
            edits += self._relisted(rows, [0, *accumulate(self._widths(rows, old, final))])
        if heads:
            version = ", 0" if any(self.text.count(",", *head.span) > 1 for head in graph.outputs) else ""
            entries = [f"[{ids[node.outputs[0]]}, {port}{version}]" for node, port in heads]
            return merged([*edits, *self._relisted(graph.fields.get("heads"), entries)])
        return merged([*edits, *(edit for head in graph.outputs for edit in self._renumbered(head, ids))])

    def _renumbered(self, node: Node, ids: Mapping[str, int]) -> Iterator[Edit]:
        for id_, span in self._references(node):
            number = _NUMBER.search(self.text, *span)
            if id_ not in ids or number is None or number[0] != id_:
                raise RefusalError(f"The reference to node {id_} leads nowhere, so it cannot be renumbered. Mend it.")
            if str(ids[id_]) != id_:
                yield Edit(*number.span(), str(ids[id_]))

    def _widths(self, rows: Span, old: Sequence[Node], final: Sequence[Node]) -> Iterator[int]:
        """Yields the number of outputs of each node, hidden ones included."""
        totals = [int(number) for number in _NUMBER.findall(self.text, *rows)]
        for node in final:
            if len(totals) == len(old) + 1:
                yield totals[int(node.outputs[0]) + 1] - totals[int(node.outputs[0])]
            else:
                yield len(signature_of(node.operation).outputs or self.analysis.results(node))

    def _relisted(self, span: Span | None, members: Sequence[object]) -> list[Edit]:
        """Gives a list with other members, in its present layout."""
        if span is None:
            return []
        inside = self.text[span.start + 1 : span.end - 1]
        opening, closing = inside[: len(inside) - len(inside.lstrip())], inside[len(inside.rstrip()) :]
        gap = re.search(r",\s*+", inside) if "[" not in inside else None
        listed = opening + (gap[0] if gap else "," + (opening or " ")).join(map(str, members)) + closing
        return [] if listed == inside else [minimal_edit(self.text, Edit(span.start + 1, span.end - 1, listed))]


class DumpWriter(_MxnetWriter):
    """A dump states its ids, so they stay as they are."""

    def spell(self, name: str) -> str:
        return spell_name(name)

    def completer(self) -> Completer:
        return DumpCompleter(self.analysis, self.spell)

    def takes_commas(self, member: Span, statement: Node | None) -> bool:
        return False

    def other_mentions(self, definer: Node, old: str, new: str) -> list[Edit]:
        id_ = definer.outputs[0]
        return [Edit(*self.place(*use), f"{id_} {self.spell(new)}") for use in self.analysis.uses(definer)]

    def add_copies(self, graph: Graph, copies: Sequence[Copy]) -> list[Edit]:
        first = max(int(node.outputs[0]) for node in graph.statements) + 1
        references = {
            node.outputs[0]: f"{id_} {next(e.text for e in edits if e[:2] == self.place(node, LABEL))}"
            for id_, (node, edits) in enumerate(copies, first)
        }
        pieces = []
        for node, _ in copies:
            own = Edit(node.start, self.place(node, LABEL).end, f"node {references[node.outputs[0]]}")
            others = [Edit(*span, references[id_]) for id_, span in self._references(node) if id_ in references]
            pieces.append(self.altered(node.span, [own, *others]))
        spans = [node.span for node in graph.statements]
        return TextList(self.text, spans, False).rewrite([*range(len(spans)), *pieces])
