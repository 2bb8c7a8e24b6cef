"""Requests run in threads: others are answered meanwhile, and an edit stops them before it changes the model."""

import asyncio
import json
from itertools import count
from threading import Event

import pytest

from opgraph.interruption import interruptible
from opgraph.lsp import edits, outline, picture
from opgraph.lsp.encoding import encode_in_pieces
from tests.lsp.editor import PATIENCE_SECONDS, SOUND, span, until

URI = "untitled:a"
DOCUMENT = {"textDocument": {"uri": URI}}
AT_X = {**DOCUMENT, "position": {"line": 2, "character": 17}}
CONTENT_MODIFIED, CANCELLED = -32801, -32800


class Detour:
    """Holds up the first call of a function until `go` is set or, if it is endless, until it is interrupted."""

    def __init__(self, monkeypatch, module, name, is_endless=False):
        self.entered, self.go, self.left = Event(), Event(), Event()
        original = getattr(module, name)

        def held_up(*arguments):
            if not self.entered.is_set():
                self.entered.set()
                try:
                    for _ in interruptible(count()) if is_endless else ():
                        self.go.wait(0.0001)
                    assert self.go.wait(PATIENCE_SECONDS)
                finally:
                    self.left.set()
            return original(*arguments)

        monkeypatch.setattr(module, name, held_up)


async def started(client, detour, method, **params):
    client.tell("Open", URI, 1, SOUND)
    number = client.post(method, **params)
    await until(detour.entered.is_set)
    return number


def type_at(client, version, line, column, text):
    client.tell("Change", URI, version, contentChanges=[{"range": span(line, column, line, column), "text": text}])


async def test_a_request_is_answered_while_another_runs(client, monkeypatch):
    detour = Detour(monkeypatch, picture, "_composed")
    drawing = await started(client, detour, "opgraph/picture", uri=URI)
    assert "float32[2]" in str(await client.answer(client.post("textDocument/hover", **AT_X)))
    assert drawing not in client.answers
    detour.go.set()
    assert (await client.answer(drawing))["result"]["title"] == "g"


async def test_an_edit_stops_a_long_request(client, monkeypatch):
    detour = Detour(monkeypatch, outline, "document_symbols", is_endless=True)
    number = await started(client, detour, "textDocument/documentSymbol", **DOCUMENT)
    type_at(client, 2, 2, 18, "x")
    assert await client.codes(URI, 2) == ["undefined-name"]
    assert (await client.answer(number))["error"]["code"] == CONTENT_MODIFIED


async def test_a_short_request_ends_on_its_own_text_and_the_edits_follow_in_order(client, monkeypatch):
    detour = Detour(monkeypatch, outline, "document_symbols")
    number = await started(client, detour, "textDocument/documentSymbol", **DOCUMENT)
    type_at(client, 2, 2, 0, "\n")
    type_at(client, 3, 3, 6, "mation")
    later = client.post("textDocument/documentSymbol", **DOCUMENT)
    await asyncio.sleep(0)
    detour.go.set()
    answers = [(await client.answer(each))["result"][-1] for each in (number, later)]
    places = [(symbol["name"], symbol["location"]["range"]["start"]["line"]) for symbol in answers]
    assert places == [("sum", 2), ("summation", 3)]


async def test_no_edit_is_given_for_a_text_that_has_changed(client, monkeypatch):
    detour = Detour(monkeypatch, edits, "renamable_at")
    number = await started(client, detour, "textDocument/rename", **AT_X, newName="first")
    type_at(client, 2, 2, 0, "\n")
    detour.go.set()
    assert (await client.answer(number))["error"]["code"] == CONTENT_MODIFIED


async def test_a_picture_starts_again_on_the_edited_text(client, monkeypatch):
    detour = Detour(monkeypatch, picture, "_composed", is_endless=True)
    number = await started(client, detour, "opgraph/picture", uri=URI)
    type_at(client, 2, 2, 6, "mation")
    assert "summation" in [box["name"] for box in (await client.answer(number))["result"]["boxes"]]


async def test_a_request_starts_again_after_a_change_of_settings(client, monkeypatch):
    detour = Detour(monkeypatch, outline, "document_symbols", is_endless=True)
    number = await started(client, detour, "textDocument/documentSymbol", **DOCUMENT)
    client.session.apply_settings()
    assert [symbol["name"] for symbol in (await client.answer(number))["result"]] == ["g", "x", "z", "sum"]


@pytest.mark.parametrize(("ending", "code"), [("cancel", CANCELLED), ("close", CONTENT_MODIFIED)])
async def test_work_ends_when_nobody_wants_it(client, monkeypatch, ending, code):
    detour = Detour(monkeypatch, outline, "document_symbols", is_endless=True)
    number = await started(client, detour, "textDocument/documentSymbol", **DOCUMENT)
    if ending == "cancel":
        client.send(method="$/cancelRequest", params={"id": number})
    else:
        client.tell("Close", URI)
    assert (await client.answer(number))["error"]["code"] == code
    await until(detour.left.is_set)


@pytest.mark.parametrize("length", [0, 1, 20, 21, 500, 1001])
def test_an_answer_in_pieces_is_the_same_json(length):
    edits = [{"range": span(line, 0, line, 1), "newText": 'é"\ud800'} for line in range(length)]
    answer = [{"edit": {"changes": {URI: edits}}, "data": {}, "title": None}, [], (1, 2)]
    encoder = json.JSONEncoder(separators=(",", ":"))
    assert encode_in_pieces(answer, encoder).text == encoder.encode(answer)
