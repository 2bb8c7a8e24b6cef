"""The call hierarchy of blocks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lsprotocol import types

from opgraph.analysis.analysis import Analysis
from opgraph.graph.model import Graph
from opgraph.ide.definition import graph_destination
from opgraph.ide.hierarchy import blocks_at, callees_of, callers_of
from opgraph.ide.symbols import graph_kind, graph_name
from opgraph.interruption import interruptible
from opgraph.lsp.answering import answer, reads_names
from opgraph.lsp.documents import View
from opgraph.lsp.encoding import Encoded
from opgraph.lsp.outline import SYMBOL_KINDS
from opgraph.lsp.protocol import Json
from opgraph.lsp.session import Session
from opgraph.text.spans import Span


def register(session: Session) -> None:
    session.feature(types.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY)(prepare)
    session.feature(types.CALL_HIERARCHY_INCOMING_CALLS)(incoming)
    session.feature(types.CALL_HIERARCHY_OUTGOING_CALLS)(outgoing)


@reads_names
def prepare(ls: Session, view: View, params: types.CallHierarchyPrepareParams) -> list[Json]:
    return [_item(view, graph) for graph in blocks_at(view.analysis, view.offset(params.position))]


async def incoming(ls: Session, params: types.CallHierarchyIncomingCallsParams) -> Encoded | None:
    return await answer(ls, params.item.uri, partial(_calls, params.item, callers_of, "from"), types_needed=False)


async def outgoing(ls: Session, params: types.CallHierarchyOutgoingCallsParams) -> Encoded | None:
    return await answer(ls, params.item.uri, partial(_calls, params.item, callees_of, "to"), types_needed=False)


def _calls(
    item: types.CallHierarchyItem, find: Callable[[Analysis, Graph], dict[Graph, list[Span]]], key: str, view: View
) -> list[Json] | None:
    # The text may have moved since the client got the item.
    start = view.offset(item.range.start)
    namesakes = (graph for graph in view.analysis.model.graphs() if graph_name(graph) == item.name)
    graph = min(namesakes, key=lambda graph: abs(graph.span.start - start), default=None)
    if graph is None:
        return None
    return [
        {key: _item(view, other), "fromRanges": list(map(view.range, interruptible(spans)))}
        for other, spans in find(view.analysis, graph).items()
    ]


def _item(view: View, graph: Graph) -> Json:
    target = graph_destination(graph)
    return {
        "name": graph_name(graph),
        "kind": SYMBOL_KINDS[graph_kind(graph)],
        "detail": graph.slot,
        "uri": view.uri,
        "range": view.range(target.whole),
        "selectionRange": view.range(target.name),
    }
