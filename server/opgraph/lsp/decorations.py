"""Inlay hints and semantic tokens."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from operator import attrgetter

from lsprotocol import types

from opgraph import limits
from opgraph.ide.inlay_hints import Hint, inlay_hints
from opgraph.ide.tokens import Token, TokenMeaning, tokens
from opgraph.lsp.documents import View
from opgraph.lsp.protocol import Json
from opgraph.lsp.session import Session
from opgraph.text.document import Position
from opgraph.text.spans import Span

_LEGEND = types.SemanticTokensLegend(["parameter", "variable", "typeParameter", "function", "class"], ["readonly"])
# An index into the legend's types, and the bits of its modifiers.
_STYLES = {
    TokenMeaning.INPUT: (0, 0),
    TokenMeaning.INTERMEDIATE: (1, 0),
    TokenMeaning.WEIGHT: (1, 1),
    TokenMeaning.PLACEHOLDER: (2, 0),
    TokenMeaning.OPERATOR: (3, 0),
    TokenMeaning.BLOCK: (4, 0),
}
_TOKENS_PER_STATEMENT = 4


def register(session: Session) -> None:
    session.feature(types.TEXT_DOCUMENT_INLAY_HINT)(hints)
    session.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _LEGEND)(all_tokens)
    session.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, _LEGEND)(visible_tokens)


async def hints(ls: Session, params: types.InlayHintParams) -> list[Json] | None:
    view = await ls.view(params.text_document.uri)
    if view is None:
        return None
    found = inlay_hints(view.analysis, view.span(params.range))
    return await view.collect((hint and _hint(view, hint) for hint in found), limits.EDITOR_HINTS)


def _hint(view: View, hint: Hint) -> Json:
    style = {"kind": types.InlayHintKind.Type} if hint.is_type else {"paddingLeft": True}
    return {"position": view.position(hint.offset), "label": hint.label, **style}


async def all_tokens(ls: Session, params: types.SemanticTokensParams) -> Json | None:
    """With no answer for a large model, clients go on asking for what is in view."""
    view = await ls.view(params.text_document.uri, types_needed=False)
    if view is None or view.analysis.index.size > limits.EDITOR_HINTS:
        return None
    return await _encoded(view, Span(0, len(view.text.text)))


async def visible_tokens(ls: Session, params: types.SemanticTokensRangeParams) -> Json | None:
    view = await ls.view(params.text_document.uri, types_needed=False)
    return None if view is None else await _encoded(view, view.span(params.range))


async def _encoded(view: View, visible: Span) -> Json:
    found = await view.collect(tokens(view.analysis, visible), _TOKENS_PER_STATEMENT * limits.EDITOR_HINTS)
    found.sort(key=attrgetter("span"))
    return {"data": list(chain.from_iterable(await view.collect(_rows(view, found))))}


def _rows(view: View, found: list[Token]) -> Iterator[tuple[int, ...]]:
    """Each counts from the one before. The protocol allows no token to overlap another or to cross a line end."""
    last, reached = Position(0, 0), 0
    for span, meaning in found:
        start, end = view.text.position(span.start), view.text.position(span.end)
        if span.start >= reached and start.line == end.line:
            column = start.column - (last.column if start.line == last.line else 0)
            yield start.line - last.line, column, end.column - start.column, *_STYLES[meaning]
            last, reached = start, span.end
