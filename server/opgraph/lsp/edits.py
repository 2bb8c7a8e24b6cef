"""Rename and code actions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified, JsonRpcInvalidParams

from opgraph import limits
from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Finding
from opgraph.checks.report import report
from opgraph.errors import RefusalError
from opgraph.formats.base.text_lists import merged
from opgraph.formats.registry import format_named
from opgraph.ide.actions import Action, ActionKind, Outcome, Request, actions_at, outcomes
from opgraph.ide.rename import renamable_at
from opgraph.lsp.documents import View
from opgraph.lsp.protocol import Json, text_argument
from opgraph.lsp.session import Session
from opgraph.text.spans import Edit, Span

T = TypeVar("T")

# Up to this many statements, an edit is quick enough to compute at every move of the cursor.
_SMALL_MODEL = 300
_FEW_USES = 2_000
_APPLY_ACTION = "opgraph.server.applyAction"
_EDIT_AS_TEXT = "Edit as text"


def register(session: Session) -> None:
    session.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)(prepare_rename)
    session.feature(types.TEXT_DOCUMENT_RENAME)(rename)
    options = types.CodeActionOptions([kind.value for kind in ActionKind], resolve_provider=True)
    session.feature(types.TEXT_DOCUMENT_CODE_ACTION, options)(code_actions)
    session.feature(types.CODE_ACTION_RESOLVE)(resolve)
    session.command(_APPLY_ACTION)(apply_action)


async def prepare_rename(ls: Session, params: types.PrepareRenameParams) -> Json | None:
    view = await ls.view(params.text_document.uri, types_needed=False)
    if view is None or (found := renamable_at(view.analysis, view.offset(params.position))) is None:
        return None
    return {"range": view.range(found.span), "placeholder": found.name}


async def rename(ls: Session, params: types.RenameParams) -> Json | None:
    view = await ls.view(params.text_document.uri, types_needed=False)
    if view is None or (found := renamable_at(view.analysis, view.offset(params.position))) is None:
        return None
    offset = view.offset(params.position)

    def apart(analysis: Analysis) -> list[Edit]:
        again = renamable_at(analysis, offset)
        return [] if again is None else again.rename(params.new_name)

    edits = found.rename(params.new_name) if found.uses <= _FEW_USES else await _in_thread(view, apart)
    return await _workspace_edit(ls, view, edits)


async def _workspace_edit(ls: Session, view: View, edits: Iterable[Edit]) -> Json:
    changes = await view.collect({"range": view.range(Span(a, b)), "newText": text} for a, b, text in merged(edits))
    if ls.abilities.versioned_edits:
        return {"documentChanges": [{"textDocument": {"uri": view.uri, "version": view.version}, "edits": changes}]}
    return {"changes": {view.uri: changes}}


async def code_actions(ls: Session, params: types.CodeActionParams) -> list[Json] | None:
    view = await ls.view(params.text_document.uri)
    if view is None:
        return None
    request = Request(view.span(params.range), list(params.context.only or ()))
    if view.analysis.model.is_binary:
        return _listing_actions(ls, view, request)
    actions = actions_at(view.analysis, _findings(ls, view), request)
    data = {"uri": view.uri, "version": view.version, "selection": request.selection, "only": request.only}
    if not ls.abilities.action_literals:
        # A command can change the text only by asking the client to.
        return [_command(action.fix.title, data) for action in actions] if ls.abilities.applies_edits else []
    entries = {action.fix.title: _action_json(ls, view, action, params.context.diagnostics) for action in actions}
    if ls.abilities.lazy_actions:
        return [entry | {"data": data} for entry in entries.values()]
    # Without `resolve`, the edits that grow with the model wait until the user asks for actions.
    is_asked = bool(request.only) or params.context.trigger_kind == types.CodeActionTriggerKind.Invoked
    affordable = [action for action in actions if is_asked or _is_quick(view, action)]
    return [
        entries[title] | {"edit": await _workspace_edit(ls, view, edits)}
        for title, edits in (await _outcomes(ls, view, request, affordable)).items()
        if edits and not isinstance(edits, RefusalError)
    ]


def _is_quick(view: View, action: Action) -> bool:
    return action.fix.is_local or view.analysis.index.size <= _SMALL_MODEL


def _findings(ls: Session, view: View) -> list[Finding]:
    document = ls.document(view.uri)
    return document.live.findings if document and document.live else []


def _listing_actions(ls: Session, view: View, request: Request) -> list[Json]:
    if not (format_named(view.analysis.format_name).has_editable_binaries and request.wants(ActionKind.QUICK_FIX)):
        return []
    if not ls.abilities.action_literals:
        return [_command(_EDIT_AS_TEXT, {"uri": view.uri})]
    command = {"title": _EDIT_AS_TEXT, "command": "opgraph.editAsText", "arguments": [view.uri]}
    return [{"title": _EDIT_AS_TEXT, "kind": ActionKind.QUICK_FIX.value, "command": command}]


def _command(title: str, data: Json) -> Json:
    return {"title": title, "command": _APPLY_ACTION, "arguments": [data | {"title": title}]}


def _action_json(ls: Session, view: View, action: Action, diagnostics: Iterable[types.Diagnostic]) -> Json:
    entry: Json = {"title": action.fix.title, "kind": action.kind.value}
    if action.fix.is_preferred and ls.abilities.preferred_actions:
        entry["isPreferred"] = True
    if (finding := action.finding) is not None:
        entry["diagnostics"] = [
            each for each in diagnostics if each.code == finding.code and view.span(each.range) == finding.span
        ]
    return entry


async def resolve(ls: Session, params: types.CodeAction) -> types.CodeAction | Json:
    if params.data is None:
        return params
    view, action, edit = await _worked_out(ls, params.title, params.data)
    return _action_json(ls, view, action, params.diagnostics or ()) | {"data": params.data, "edit": edit}


async def apply_action(ls: Session, arguments: Json) -> None:
    """Carry out a code action for a client that takes them only as commands."""
    title = text_argument(arguments, "title")
    if title == _EDIT_AS_TEXT:
        await _open_as_text(ls, arguments)
        return
    _, _, edit = await _worked_out(ls, title, arguments)
    answer = await ls.protocol.send_request_async(types.WORKSPACE_APPLY_EDIT, {"label": title, "edit": edit})
    if not answer.applied:
        raise RefusalError(f"The editor did not apply the edit. {answer.failure_reason or ''}".rstrip())


async def _open_as_text(ls: Session, arguments: Json) -> None:
    written = await ls.protocol.fm.commands["opgraph.server.editAsText"](arguments)
    message = " ".join([f"opgraph: The text is in {written['uri']}.", *written["notes"]])
    ls.window_show_message(types.ShowMessageParams(types.MessageType.Info, message))
    if ls.abilities.shows_documents:
        ls.ask(types.WINDOW_SHOW_DOCUMENT, types.ShowDocumentParams(written["uri"], take_focus=True))


async def _worked_out(ls: Session, title: str, data: Any) -> tuple[View, Action, Json]:
    """Find an action that was offered earlier, and compute its edit."""
    match data:
        case {"uri": str(uri), "version": version, "selection": [int(start), int(end)], "only": list(only)}:
            view, request = await ls.view(uri), Request(Span(start, end), [*map(str, only)])
        case _:
            raise JsonRpcInvalidParams("This is none of opgraph's code actions.")
    if view is None or view.version != version:
        raise JsonRpcContentModified("The document has changed since this action was offered.")
    for action in actions_at(view.analysis, _findings(ls, view), request):
        if action.fix.title == title:
            edits = (await _outcomes(ls, view, request, [action])).get(title, [])
            if isinstance(edits, RefusalError):
                raise edits
            return view, action, await _workspace_edit(ls, view, edits)
    raise RefusalError("This action no longer applies.")


async def _outcomes(ls: Session, view: View, request: Request, actions: Sequence[Action]) -> dict[str, Outcome]:
    severities, titles = ls.settings_for(view.uri).severities, {each.fix.title for each in actions}
    request = request._replace(severities=severities)
    if all(_is_quick(view, action) for action in actions):
        return outcomes(actions_at(view.analysis, _findings(ls, view), request), titles)

    def apart(analysis: Analysis) -> dict[str, Outcome]:
        findings = report(analysis, severities, limits.EDITOR_DIAGNOSTICS).findings
        return outcomes(actions_at(analysis, findings, request), titles)

    return await _in_thread(view, apart)


async def _in_thread(view: View, work: Callable[[Analysis], T]) -> T:
    text = view.analysis.model.text
    result = await view.apart(lambda copy: work(copy.analysis))
    if view.text.text != text:
        raise JsonRpcContentModified("The document has changed.")
    return result
