"""Completion and signature help."""

from __future__ import annotations

from lsprotocol import types

from opgraph.ide.completion import Category, Completion, completion_at, skeleton_for
from opgraph.ide.signature_help import Help, signature_help_at
from opgraph.lsp.answering import answer, reads_names
from opgraph.lsp.documents import View, position_json
from opgraph.lsp.encoding import Encoded
from opgraph.lsp.protocol import Json
from opgraph.lsp.session import Session
from opgraph.text.document import TextDocument
from opgraph.text.names import printable
from opgraph.text.spans import Span

# A larger graph is not waited for: the values above the cursor mostly have their types already.
_MOST_STATEMENTS_AWAITED = 5_000
_KINDS = {
    Category.OPERATOR: types.CompletionItemKind.Function,
    Category.BLOCK: types.CompletionItemKind.Class,
    Category.VALUE: types.CompletionItemKind.Variable,
    Category.WEIGHT: types.CompletionItemKind.Field,
    Category.ATTRIBUTE: types.CompletionItemKind.Property,
    Category.CHOICE: types.CompletionItemKind.Value,
    Category.KEYWORD: types.CompletionItemKind.Keyword,
    Category.CONSTRUCT: types.CompletionItemKind.Snippet,
}


def register(session: Session) -> None:
    session.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[*'(<".']))(completion)
    help_options = types.SignatureHelpOptions(trigger_characters=[*"(<,"], retrigger_characters=[*"=)>"])
    session.feature(types.TEXT_DOCUMENT_SIGNATURE_HELP, help_options)(signature_help)


async def completion(ls: Session, params: types.CompletionParams) -> Encoded | Json | None:
    uri, position = params.text_document.uri, params.position

    def work(view: View) -> Json | None:
        found = completion_at(view.analysis, view.offset(position))
        return found and _completion_json(ls, view.text, found)

    answered = await answer(ls, uri, work, types_needed=False, is_ready=_has_types_or_is_large)
    return _skeleton(ls, uri, position) if answered is None else answered


def _skeleton(ls: Session, uri: str, position: types.Position) -> Json | None:
    """An empty file is no model yet, so only its name tells what it is to be."""
    document = ls.document(uri)
    if document is None or document.live is None or document.path is None:
        return None
    text = document.live.document
    found = skeleton_for(text.text, text.offset(position.line, position.character), document.path.suffix)
    return found and _completion_json(ls, text, found)


def _has_types_or_is_large(view: View) -> bool:
    return view.analysis.complete or view.analysis.index.size > _MOST_STATEMENTS_AWAITED


def _completion_json(ls: Session, text: TextDocument, found: Completion) -> Json:
    start, end = (position_json(text.position(offset)) for offset in found.span)
    replaced, first = {"start": start, "end": end}, text.content.between(*found.span)[:1]
    items = []
    for rank, candidate in enumerate(found.candidates):
        snippet = candidate.snippet if ls.abilities.snippets else ""
        item = {
            "label": printable(candidate.label),
            "kind": _KINDS[candidate.category].value,
            "sortText": f"{rank:05}",
            # Editors match this against all that is typed in the range, an opening quote included.
            "filterText": (first if first in "\"'" else "") + (candidate.text if first.isdigit() else candidate.label),
            "textEdit": {"range": replaced, "newText": snippet or candidate.text},
            "insertTextFormat": snippet and types.InsertTextFormat.Snippet.value,
            "detail": candidate.detail,
            "documentation": printable(candidate.description),
        }
        items.append({key: value for key, value in item.items() if value})
    return {"isIncomplete": found.is_partial, "items": items}


@reads_names
def signature_help(ls: Session, view: View, params: types.SignatureHelpParams) -> Json | None:
    if (found := signature_help_at(view.analysis, view.offset(params.position))) is None:
        return None
    parameters = [
        {"label": _parameter_label(ls, found, span), "documentation": printable(description)}
        for span, description in found.parameters
    ]
    signature = {"label": found.label, "documentation": printable(found.summary), "parameters": parameters}
    if found.active is None and not ls.abilities.no_active_parameter:
        # This client takes a missing index, or one out of range, for the first parameter. So it is told of none.
        return {"signatures": [signature | {"parameters": []}], "activeSignature": 0}
    return {"signatures": [signature], "activeSignature": 0, "activeParameter": found.active}


def _parameter_label(ls: Session, found: Help, span: Span) -> str | list[int]:
    if not ls.abilities.label_offsets:
        return found.label[span.start : span.end]
    label = TextDocument(found.label, ls.encoding)
    return [label.position(offset).column for offset in span]
