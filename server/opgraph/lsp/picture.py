"""The request `opgraph/picture`, and the command that draws into a file."""

from __future__ import annotations

import asyncio
from typing import Any, TypeVar

from pygls.exceptions import JsonRpcInvalidParams

from opgraph import limits
from opgraph.checks.report import report
from opgraph.lsp.answering import read_model
from opgraph.lsp.binaries import file_argument
from opgraph.lsp.documents import View
from opgraph.lsp.encoding import Encoded
from opgraph.lsp.protocol import Json, text_argument
from opgraph.lsp.session import Session
from opgraph.picture.description import Centre, Picture, as_json
from opgraph.picture.neighbourhood import centre_at
from opgraph.picture.selection import Selection
from opgraph.picture.writing import FILE_BUDGET, write_picture
from opgraph.text.names import quoted
from opgraph.workspace.scanning import check_numbers
from opgraph.workspace.settings import FileSettings

T = TypeVar("T")


def register(session: Session) -> None:
    session.feature("opgraph/picture")(picture)
    session.command("opgraph.server.draw")(draw)


async def picture(ls: Session, params: Any) -> Encoded:
    fields = _fields(params)
    uri, chosen = text_argument(fields, "uri"), _optional(fields, "open", list)
    settings = ls.settings_for(uri)

    def described(view: View) -> Encoded:
        opened = None if chosen is None else set(map(str, chosen))
        selection = Selection(
            open=opened,
            centre=_centre(view, fields),
            weights=bool(fields.get("weights")),
            shape_arithmetic=bool(fields.get("shapeArithmetic")),
            query=_optional(fields, "query", str) or "",
            match=_optional(fields, "match", int),
            fault=_optional(fields, "fault", int),
            added=set(map(str, _optional(fields, "added", list) or ())),
            changed=set(map(str, _optional(fields, "changed", list) or ())),
        )
        return ls.protocol.encode(as_json(_composed(view, settings, selection), view.text))

    return await read_model(ls, uri, described)


async def draw(ls: Session, arguments: Json) -> Json:
    output = file_argument(arguments, "output")
    around, depth = _optional(arguments, "around", str), _optional(arguments, "depth", int)
    selection = Selection(depth=depth, centre=Centre(around) if around else None, budget=FILE_BUDGET)
    uri = text_argument(arguments, "uri")
    settings = ls.settings_for(uri)
    drawn = await read_model(ls, uri, lambda view: _composed(view, settings, selection))
    await asyncio.to_thread(write_picture, drawn, output)
    return {"uri": output.as_uri(), "notes": drawn.notes}


def _composed(view: View, settings: FileSettings, selection: Selection) -> Picture:
    # Costs need NumPy, which the server starts without.
    from opgraph.picture.composing import compose

    numbers = check_numbers(view.analysis, settings, limits.UNASKED_SCAN_BYTES).problems
    found = report(view.analysis, settings.severities, limits.EDITOR_DIAGNOSTICS, numbers)
    return compose(view.analysis, found.findings, selection)


def _centre(view: View, fields: Json) -> Centre | None:
    if near := _fields(fields.get("near")):
        line, column = (max(_optional(near, key, int) or 0, 0) for key in ("line", "character"))
        return centre_at(view.analysis, view.text.offset(line, column))
    centre = _fields(fields.get("centre"))
    return Centre(text_argument(centre, "value"), _optional(centre, "graph", int)) if centre else None


def _fields(params: Any) -> Json:
    """pygls gives the objects of a request that it does not know as named tuples."""
    return dict(params._asdict()) if hasattr(params, "_asdict") else {}


def _optional(fields: Json, key: str, kind: type[T]) -> T | None:
    value = fields.get(key)
    if value is not None and not isinstance(value, kind):
        raise JsonRpcInvalidParams(f"{quoted(key)} has the wrong type.")
    return value
