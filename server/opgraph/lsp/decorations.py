"""Code lenses, inlay hints and semantic tokens."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from operator import attrgetter

from lsprotocol import types

from opgraph import limits
from opgraph.ide.inlay_hints import Hint, are_hints_ready, inlay_hints
from opgraph.ide.lenses import lenses
from opgraph.ide.tokens import Token, TokenMeaning, tokens
from opgraph.interruption import interruptible
from opgraph.lsp.answering import answer, reads_names
from opgraph.lsp.documents import View
from opgraph.lsp.encoding import Encoded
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
    session.feature(types.TEXT_DOCUMENT_CODE_LENS)(code_lenses)
    session.feature(types.TEXT_DOCUMENT_INLAY_HINT)(hints)
    session.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _LEGEND)(all_tokens)
    session.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, _LEGEND)(visible_tokens)


async def code_lenses(ls: Session, params: types.CodeLensParams) -> Encoded | None:
    def work(view: View) -> list[Json]:
        found = islice(lenses(view.analysis), limits.EDITOR_SYMBOLS)
        # Clients show a command without a name as plain text.
        return [{"range": view.range(lens.span), "command": {"title": lens.title, "command": ""}} for lens in found]

    return await answer(ls, params.text_document.uri, work)


async def hints(ls: Session, params: types.InlayHintParams) -> Encoded | None:
    def work(view: View) -> list[Json]:
        found = inlay_hints(view.analysis, view.span(params.range))
        return [_hint(view, hint) for hint in islice(found, limits.EDITOR_HINTS)]

    def is_ready(view: View) -> bool:
        return are_hints_ready(view.analysis, view.span(params.range))

    return await answer(ls, params.text_document.uri, work, types_needed=False, is_ready=is_ready)


def _hint(view: View, hint: Hint) -> Json:
    style = {"kind": types.InlayHintKind.Type} if hint.is_type else {"paddingLeft": True}
    return {"position": view.position(hint.offset), "label": hint.label, **style}


@reads_names
def all_tokens(ls: Session, view: View, params: types.SemanticTokensParams) -> Json | None:
    """With no answer for a large model, clients go on asking for what is in view."""
    if view.analysis.index.size > limits.EDITOR_HINTS:
        return None
    return _tokens_in(view, Span(0, len(view.text.content)))


@reads_names
def visible_tokens(ls: Session, view: View, params: types.SemanticTokensRangeParams) -> Json:
    return _tokens_in(view, view.span(params.range))


def _tokens_in(view: View, visible: Span) -> Json:
    found = islice(interruptible(tokens(view.analysis, visible)), _TOKENS_PER_STATEMENT * limits.EDITOR_HINTS)
    return {"data": list(chain.from_iterable(_rows(view, sorted(found, key=attrgetter("span")))))}


def _rows(view: View, found: list[Token]) -> Iterator[tuple[int, ...]]:
    """Each counts from the one before. The protocol allows no token to overlap another or to cross a line end."""
    last, reached = Position(0, 0), 0
    for span, meaning in interruptible(found):
        start, end = view.text.position(span.start), view.text.position(span.end)
        if span.start >= reached and start.line == end.line:
            column = start.column - (last.column if start.line == last.line else 0)
            yield start.line - last.line, column, end.column - start.column, *_STYLES[meaning]
            last, reached = start, span.end
