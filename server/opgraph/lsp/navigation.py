"""Definitions, references and highlights."""

from __future__ import annotations

from lsprotocol import types

from opgraph import limits
from opgraph.ide.cursor import cursor_at
from opgraph.ide.definition import definitions
from opgraph.ide.references import references
from opgraph.lsp.protocol import Json
from opgraph.lsp.session import Session


def register(session: Session) -> None:
    session.feature(types.TEXT_DOCUMENT_DEFINITION)(definition)
    session.feature(types.TEXT_DOCUMENT_REFERENCES)(find_references)
    session.feature(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)(highlights)


async def definition(ls: Session, params: types.DefinitionParams) -> list[Json] | None:
    view = await ls.view(params.text_document.uri, types_needed=False)
    if view is None or (cursor := cursor_at(view.analysis, view.offset(params.position))) is None:
        return None
    targets = definitions(view.analysis, cursor)
    if not ls.abilities.definition_links:
        return await view.collect(view.location(target.name) for target in targets)
    return await view.collect(
        {
            "originSelectionRange": view.range(cursor.span),
            "targetUri": view.uri,
            "targetRange": view.range(target.whole),
            "targetSelectionRange": view.range(target.name),
        }
        for target in targets
    )


async def find_references(ls: Session, params: types.ReferenceParams) -> list[Json] | None:
    view = await ls.view(params.text_document.uri, types_needed=False)
    if view is None or (cursor := cursor_at(view.analysis, view.offset(params.position))) is None:
        return None
    wanted = (
        found for found in references(view.analysis, cursor) if params.context.include_declaration or not found.defines
    )
    return await view.collect(view.location(found.span) for found in wanted)


async def highlights(ls: Session, params: types.DocumentHighlightParams) -> list[Json] | None:
    view = await ls.view(params.text_document.uri, types_needed=False)
    if view is None or (cursor := cursor_at(view.analysis, view.offset(params.position))) is None:
        return None
    kind = types.DocumentHighlightKind
    return await view.collect(
        (
            {"range": view.range(found.span), "kind": kind.Write if found.defines else kind.Read}
            for found in references(view.analysis, cursor)
        ),
        limits.EDITOR_SYMBOLS,
    )
