"""Definitions, references and highlights."""

from __future__ import annotations

from itertools import islice

from lsprotocol import types

from opgraph import limits
from opgraph.ide.cursor import cursor_at
from opgraph.ide.definition import definitions
from opgraph.ide.references import references
from opgraph.interruption import interruptible
from opgraph.lsp.answering import reads_names
from opgraph.lsp.documents import View
from opgraph.lsp.protocol import Json
from opgraph.lsp.session import Session


def register(session: Session) -> None:
    session.feature(types.TEXT_DOCUMENT_DEFINITION)(definition)
    session.feature(types.TEXT_DOCUMENT_REFERENCES)(find_references)
    session.feature(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)(highlights)


@reads_names
def definition(ls: Session, view: View, params: types.DefinitionParams) -> list[Json] | None:
    if (cursor := cursor_at(view.analysis, view.offset(params.position))) is None:
        return None
    targets = interruptible(definitions(view.analysis, cursor))
    if not ls.abilities.definition_links:
        return [view.location(target.name) for target in targets]
    return [
        {
            "originSelectionRange": view.range(cursor.span),
            "targetUri": view.uri,
            "targetRange": view.range(target.whole),
            "targetSelectionRange": view.range(target.name),
        }
        for target in targets
    ]


@reads_names
def find_references(ls: Session, view: View, params: types.ReferenceParams) -> list[Json] | None:
    if (cursor := cursor_at(view.analysis, view.offset(params.position))) is None:
        return None
    return [
        view.location(found.span)
        for found in interruptible(references(view.analysis, cursor))
        if params.context.include_declaration or not found.defines
    ]


@reads_names
def highlights(ls: Session, view: View, params: types.DocumentHighlightParams) -> list[Json] | None:
    if (cursor := cursor_at(view.analysis, view.offset(params.position))) is None:
        return None
    kind = types.DocumentHighlightKind
    return [
        {"range": view.range(found.span), "kind": kind.Write if found.defines else kind.Read}
        for found in interruptible(islice(references(view.analysis, cursor), limits.EDITOR_SYMBOLS))
    ]
