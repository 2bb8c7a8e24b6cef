"""Symbols of a document and of the workspace, and folding."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from itertools import chain, islice

from lsprotocol import types

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.ide.directory import Directory, directory_of
from opgraph.ide.folding import folds, weight_list
from opgraph.ide.symbols import OutlineEntry, SymbolKind, document_symbols
from opgraph.interruption import Interrupted, interruptible
from opgraph.lsp import uris
from opgraph.lsp.answering import reads_names
from opgraph.lsp.documents import View, position_json
from opgraph.lsp.protocol import Json
from opgraph.lsp.session import Session

# All among the kinds that every client knows.
SYMBOL_KINDS = {
    SymbolKind.GRAPH: types.SymbolKind.Module,
    SymbolKind.FUNCTION: types.SymbolKind.Class,
    SymbolKind.INPUT: types.SymbolKind.Field,
    SymbolKind.WEIGHT: types.SymbolKind.Constant,
    SymbolKind.NODE: types.SymbolKind.Function,
    SymbolKind.VALUE: types.SymbolKind.Variable,
    SymbolKind.REMARK: types.SymbolKind.String,
}
_MOST_MATCHES = 200


def register(session: Session) -> None:
    session.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)(outline)
    session.feature(types.WORKSPACE_SYMBOL)(search)
    session.feature(types.TEXT_DOCUMENT_FOLDING_RANGE)(folding)


@reads_names
def outline(ls: Session, view: View, params: types.DocumentSymbolParams) -> list[Json]:
    to_json = _nested if ls.abilities.nested_symbols else _flat
    top: Json = {"children": []}
    around = [top]
    for symbol in interruptible(document_symbols(view.analysis)):
        depth, shown = symbol.depth, to_json(view, symbol)
        del around[depth + 1 :]
        if not ls.abilities.nested_symbols and depth:
            shown["containerName"] = around[-1]["name"]
        (around[-1] if ls.abilities.nested_symbols else top).setdefault("children", []).append(shown)
        around.append(shown)
    return list(top["children"])


def _nested(view: View, symbol: OutlineEntry) -> Json:
    return {
        "name": symbol.name,
        "kind": SYMBOL_KINDS[symbol.kind],
        "detail": symbol.detail,
        "range": view.range(symbol.target.whole),
        "selectionRange": view.range(symbol.target.name),
    }


def _flat(view: View, symbol: OutlineEntry) -> Json:
    return {"name": symbol.name, "kind": SYMBOL_KINDS[symbol.kind], "location": view.location(symbol.target.whole)}


async def search(ls: Session, params: types.WorkspaceSymbolParams) -> list[Json]:
    """Whole names come first; and of each sort, those in open documents."""
    directories: dict[str, Directory] = {}
    for uri in list(ls.documents):
        while uri not in directories and (view := await ls.view(uri, types_needed=False)) is not None:
            with suppress(Interrupted):
                directories[uri] = await view.read(_directory)
    open_paths = ls.open_paths
    for path, checked in ls.checker.results.items():
        if checked.summary is not None and path not in open_paths:
            directories[uris.listing_uri(path) if checked.report.is_binary else path.as_uri()] = checked.summary
    return await asyncio.to_thread(_matches, directories, params.query)


def _matches(directories: dict[str, Directory], query: str) -> list[Json]:
    matches = (
        (uri, entry)
        for exact in (True, False)
        for uri, directory in directories.items()
        for entry in directory.search(query, exact)
    )
    found = []
    for uri, entry in islice(matches, _MOST_MATCHES):
        at, file = position_json(entry.position), uris.path_of(uri)
        location = {"uri": uri, "range": {"start": at, "end": at}}
        container = file.name if file else uri
        found.append(
            {"name": entry.name, "kind": SYMBOL_KINDS[entry.kind], "location": location, "containerName": container}
        )
    return found


def _directory(view: View) -> Directory:
    """A query comes for each letter typed, so it is kept until the next edit."""
    kept = view.analysis.derived(_directory_slot)
    if not kept:
        kept.append(directory_of(view.analysis, view.text))
    return kept[0]


def _directory_slot(analysis: Analysis) -> list[Directory]:
    return []


@reads_names
def folding(ls: Session, view: View, params: types.FoldingRangeParams) -> list[Json]:
    model = view.analysis.model
    weights = weight_list(model, view.text)
    ranges = chain([weights] if weights else (), folds(model, view.text))
    found: list[Json] = []
    for first, last in sorted(islice(ranges, ls.abilities.folding_limit or limits.EDITOR_SYMBOLS)):
        found.append({"startLine": first, "endLine": last})
        if (first, last) == weights:
            # This is the one kind that editors can fold when they open a document.
            found[-1]["kind"] = types.FoldingRangeKind.Imports.value
    return found
