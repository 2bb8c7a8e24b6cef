"""The command that explains a runtime's error."""

from __future__ import annotations

from opgraph.checks.report import report
from opgraph.errors import RefusalError
from opgraph.lsp import uris
from opgraph.lsp.answering import read_model
from opgraph.lsp.documents import View
from opgraph.lsp.protocol import Json, text_argument
from opgraph.lsp.session import Session
from opgraph.text.names import printable


def register(session: Session) -> None:
    session.command("opgraph.server.explain")(explain)


async def explain(ls: Session, arguments: Json) -> Json:
    uri, message = text_argument(arguments, "uri"), text_argument(arguments, "message")
    if not message.strip():
        raise RefusalError("Give the runtime's error text.")
    return await read_model(ls, uri, lambda view: _explained(view, message))


def _explained(view: View, message: str) -> Json:
    from opgraph.ide import explain as explaining
    from opgraph.ide.explain.details import Detail

    model = view.analysis.model
    is_unlisted = model.is_binary and not uris.is_listing(view.uri)
    uri = uris.listing_uri(model.path) if is_unlisted and model.path else view.uri

    def detail_json(detail: Detail) -> Json:
        place = view.range(detail.span) if detail.span else None
        return {"message": printable(detail.text), "range": place, "depth": detail.depth}

    def suspect_json(suspect: explaining.Suspect) -> Json:
        details = [detail_json(detail) for detail in suspect.details]
        return {"message": printable(suspect.title), "range": view.range(suspect.span), "details": details}

    errors = [
        {"certainty": each.certainty, "message": printable(each.summary), "places": [*map(suspect_json, each.suspects)]}
        for each in explaining.explain(view.analysis, report(view.analysis).findings, message)
    ]
    return {"uri": uri, "errors": errors}
