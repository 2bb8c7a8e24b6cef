"""The outline of a document: its graphs, and the statements in each that define something."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.diagnostics.problems import LABEL, Part
from opgraph.graph.model import Graph, Kind, Node
from opgraph.ide.definition import Destination, graph_destination, statement_destination
from opgraph.text.names import counted, printable
from opgraph.text.spans import Span


class SymbolKind(IntEnum):
    GRAPH = 0
    FUNCTION = 1
    INPUT = 2
    WEIGHT = 3
    NODE = 4
    VALUE = 5
    REMARK = 6


class OutlineEntry(NamedTuple):
    name: str
    kind: SymbolKind
    detail: str
    target: Destination
    depth: int


DEFINING = (Kind.NODE, Kind.INPUT, Kind.WEIGHT)


def document_symbols(analysis: Analysis, limit: int = limits.EDITOR_SYMBOLS) -> Iterator[OutlineEntry]:
    """Gives each symbol before those within it. Past the limit, the largest graphs are cut short, and say so."""
    roots = sorted(analysis.model.roots, key=lambda graph: len(graph.statements))
    shown, shares, left = roots[:limit], {}, max(limit - len(roots), 0)
    for done, graph in enumerate(shown):
        size = sum(len(inner.statements) + 1 for inner in graph.walk())
        shares[graph] = min(size, left // (len(shown) - done))
        left -= shares[graph]
    for graph in sorted(shown, key=lambda graph: graph.span):
        yield from _Outline(analysis, shares[graph]).of_graph(graph, 0)
    if len(roots) > limit:
        yield _remark(counted(len(roots) - limit, "more graph"), roots[limit].span.start, 0)


class _Outline:
    def __init__(self, analysis: Analysis, room: int) -> None:
        self._analysis = analysis
        self._room = room

    def of_graph(self, graph: Graph, depth: int) -> Iterator[OutlineEntry]:
        yield OutlineEntry(graph_name(graph), graph_kind(graph), graph.slot, graph_destination(graph), depth)
        statements = [node for node in graph.statements if node.kind in DEFINING]
        for done, node in enumerate(statements):
            if self._room <= 0:
                yield _remark(counted(len(statements) - done, "more statement"), node.start, depth + 1)
                return
            self._room -= 1 + len(node.bodies)
            yield self._of_statement(node, depth + 1)
            for body in node.bodies:
                yield from self.of_graph(body, depth + 2)

    def _of_statement(self, node: Node, depth: int) -> OutlineEntry:
        model, operator = self._analysis.model, str(node.operation)
        name = self._analysis.conventions.node_name(node).strip() or operator.strip() or "(unnamed)"
        part = LABEL if node.label and model.layout(node).label else Part("output")
        detail = operator if node.kind is Kind.NODE else node.value_role
        target = statement_destination(node, model.span_of(node, part))
        return OutlineEntry(printable(name), statement_kind(node), printable(detail), target, depth)


def graph_name(graph: Graph) -> str:
    """Never blank, which editors refuse."""
    return printable(graph.qualified_name.strip() or graph.slot or "(graph)")


def statement_kind(node: Node) -> SymbolKind:
    """In some formats an input or a weight is a node."""
    return {"output": SymbolKind.NODE, "input": SymbolKind.INPUT, "placeholder": SymbolKind.INPUT}.get(
        node.value_role, SymbolKind.WEIGHT
    )


def graph_kind(graph: Graph) -> SymbolKind:
    return SymbolKind.FUNCTION if graph.is_block else SymbolKind.GRAPH


def _remark(what: str, offset: int, depth: int) -> OutlineEntry:
    here = Span(offset, offset)
    return OutlineEntry(
        f"{what} left out", SymbolKind.REMARK, "workspace symbols has them all", Destination(here, here), depth
    )
