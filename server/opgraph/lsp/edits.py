"""Rename and code actions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified, JsonRpcInvalidParams

from opgraph.checks.report import Severities
from opgraph.errors import RefusalError
from opgraph.formats.registry import format_named
from opgraph.ide.actions import SCHEDULE, Action, ActionKind, NoChangeError, Request, actions_at
from opgraph.ide.rename import renamable_at
from opgraph.interruption import Interrupted
from opgraph.lsp.answering import answer, reads_names
from opgraph.lsp.applying import apply_edit, workspace_edit
from opgraph.lsp.documents import View
from opgraph.lsp.encoding import Encoded
from opgraph.lsp.protocol import Json, text_argument
from opgraph.lsp.rewriting import rewrite_actions
from opgraph.lsp.session import Session
from opgraph.text.spans import Edit, Span

# Up to this many statements, an edit is quick enough to compute at every move of the cursor.
_SMALL_MODEL = 300
_APPLY_ACTION = "opgraph.server.applyAction"
_EDIT_AS_TEXT = "Edit as text"


def register(session: Session) -> None:
    session.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)(prepare_rename)
    session.feature(types.TEXT_DOCUMENT_RENAME)(rename)
    options = types.CodeActionOptions([kind.value for kind in ActionKind], resolve_provider=True)
    session.feature(types.TEXT_DOCUMENT_CODE_ACTION, options)(code_actions)
    session.feature(types.CODE_ACTION_RESOLVE)(resolve)
    session.command(_APPLY_ACTION)(apply_action)


@reads_names
def prepare_rename(ls: Session, view: View, params: types.PrepareRenameParams) -> Json | None:
    if (found := renamable_at(view.analysis, view.offset(params.position))) is None:
        return None
    return {"range": view.range(found.span), "placeholder": found.name}


@reads_names
def rename(ls: Session, view: View, params: types.RenameParams) -> Json | None:
    if (found := renamable_at(view.analysis, view.offset(params.position))) is None:
        return None
    return workspace_edit(ls, view, found.rename(params.new_name))


async def code_actions(ls: Session, params: types.CodeActionParams) -> Encoded | None:
    uri = params.text_document.uri
    # Reading the settings takes time, and they matter only where the edits are worked out at once.
    severities = None if ls.abilities.lazy_actions else ls.settings_for(uri).severities
    return await answer(ls, uri, partial(_code_actions, ls, params, severities))


def _code_actions(ls: Session, params: types.CodeActionParams, severities: Severities | None, view: View) -> list[Json]:
    request = Request(
        view.span(params.range), list(params.context.only or ()), severities, ls.abilities.disabled_actions
    )
    if view.analysis.model.is_binary:
        return [*rewrite_actions(ls, view, request), *_listing_actions(ls, view, request)]
    return [*_text_actions(ls, params, view, request), *rewrite_actions(ls, view, request)]


def _text_actions(ls: Session, params: types.CodeActionParams, view: View, request: Request) -> list[Json]:
    actions = actions_at(view.analysis, view.findings, request)
    data = {"uri": view.uri, "version": view.version, "selection": request.selection, "only": request.only}
    if not ls.abilities.action_literals:
        # A command can change the text only by asking the client to.
        usable = (action for action in actions if not action.obstacle)
        return [_command(action.fix.title, data) for action in usable] if ls.abilities.applies_edits else []
    offered = []
    schedules = [action for action in actions if action.kind is ActionKind.SCHEDULE]
    if schedules and (ls.abilities.offers_choices or schedules[0].obstacle):
        actions = [action for action in actions if action.kind is not ActionKind.SCHEDULE]
        offered.append(_schedule_picker(schedules, data))
    entries = {action.fix.title: _action_json(ls, view, action, params.context.diagnostics) for action in actions}
    if ls.abilities.lazy_actions:
        return [*(entry | {"data": data} for entry in entries.values()), *offered]
    # Without `resolve`, the edits that grow with the model wait until the user asks for actions.
    is_asked = bool(request.only) or params.context.trigger_kind == types.CodeActionTriggerKind.Invoked
    worked_out = []
    for action in actions:
        if action.obstacle:
            worked_out.append(entries[action.fix.title])
        elif is_asked or _is_quick(view, action):
            with suppress(RefusalError):
                if edits := action.fix.edits():
                    worked_out.append(entries[action.fix.title] | {"edit": workspace_edit(ls, view, edits)})
    return [*worked_out, *offered]


def _schedule_picker(schedules: Sequence[Action], data: Json) -> Json:
    """Gives one entry for all the schedules, whose command lets the user choose among them."""
    entry: Json = {"title": f"{SCHEDULE}...", "kind": ActionKind.SCHEDULE.value}
    if schedules[0].obstacle:
        return entry | _disabled(SCHEDULE, schedules[0].obstacle)
    choices = [_command(action.fix.title, data) for action in schedules]
    arguments = [{"title": SCHEDULE, "choices": choices}]
    return entry | {"command": {"title": SCHEDULE, "command": "opgraph.choose", "arguments": arguments}}


def _disabled(title: str, reason: str) -> Json:
    """VS Code's menu shows only the title of a disabled action, so the reason is there too."""
    return {"title": f"{title}: {reason}", "disabled": {"reason": reason}}


def _is_quick(view: View, action: Action) -> bool:
    return action.fix.is_local or view.analysis.index.size <= _SMALL_MODEL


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
    if action.obstacle:
        entry |= _disabled(action.fix.title, action.obstacle)
    elif action.fix.is_preferred and ls.abilities.preferred_actions:
        entry["isPreferred"] = True
    if (finding := action.finding) is not None:
        entry["diagnostics"] = [
            each for each in diagnostics if each.code == finding.code and view.span(each.range) == finding.span
        ]
    return entry


async def resolve(ls: Session, params: types.CodeAction) -> types.CodeAction | Encoded:
    if params.data is None or params.disabled is not None:
        return params

    def resolved(view: View, action: Action, edit: Json) -> Encoded:
        entry = _action_json(ls, view, action, params.diagnostics or ())
        return ls.protocol.encode(entry | {"data": params.data, "edit": edit})

    try:
        return await _worked_out(ls, params.title, params.data, resolved)
    except RefusalError as refusal:
        if not ls.abilities.disabled_actions:
            raise
        # VS Code would show a failed request under the protocol's name for it.
        ls.window_show_message(types.ShowMessageParams(types.MessageType.Warning, f"opgraph: {refusal}"))
        params.disabled = types.CodeActionDisabled(str(refusal))
        return params


async def apply_action(ls: Session, arguments: Json) -> None:
    """Carry out a code action for a client that takes them only as commands."""
    title = text_argument(arguments, "title")
    if title == _EDIT_AS_TEXT:
        await _open_as_text(ls, arguments)
        return

    def request(view: View, action: Action, edit: Json) -> Encoded:
        return ls.protocol.encode({"label": title, "edit": edit})

    params = await _worked_out(ls, title, arguments, request)
    await apply_edit(ls, params)


async def _open_as_text(ls: Session, arguments: Json) -> None:
    written = await ls.protocol.fm.commands["opgraph.server.editAsText"](arguments)
    message = " ".join([f"opgraph: The text is in {written['uri']}.", *written["notes"]])
    ls.window_show_message(types.ShowMessageParams(types.MessageType.Info, message))
    if ls.abilities.shows_documents:
        ls.ask(types.WINDOW_SHOW_DOCUMENT, types.ShowDocumentParams(written["uri"], take_focus=True))


async def _worked_out(ls: Session, title: str, data: Any, present: Callable[[View, Action, Json], Encoded]) -> Encoded:
    """Finds an action that was offered earlier, computes its edit, and gives what `present` makes of the two."""
    match data:
        case {"uri": str(uri), "version": version, "selection": [int(start), int(end)], "only": list(only)}:
            request = Request(Span(start, end), [*map(str, only)], ls.settings_for(uri).severities)
        case _:
            raise JsonRpcInvalidParams("This is none of opgraph's code actions.")

    notices = []

    def edits_of(action: Action) -> list[Edit]:
        try:
            return action.fix.edits()
        except NoChangeError as notice:
            notices.append(notice)
            return []

    def work(view: View) -> Encoded:
        for action in actions_at(view.analysis, view.findings, request):
            if action.fix.title == title:
                return present(view, action, workspace_edit(ls, view, edits_of(action)))
        raise RefusalError("This action no longer applies.")

    while (view := await ls.view(uri)) is not None and view.version == version:
        with suppress(Interrupted):
            answered = await view.read(work)
            if notices:
                ls.window_show_message(types.ShowMessageParams(types.MessageType.Info, f"opgraph: {notices[-1]}"))
            return answered
    raise JsonRpcContentModified("The document has changed since this action was offered.")
