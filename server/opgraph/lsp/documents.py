"""An open document, and the view of it that a request is answered from."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified

from opgraph.analysis.analysis import Analysis
from opgraph.lsp.protocol import Json
from opgraph.stamps import FileStamp
from opgraph.text.document import Position, TextDocument
from opgraph.text.spans import Span
from opgraph.workspace.listings import Listing
from opgraph.workspace.live import LiveModel
from opgraph.workspace.loading import reanalysed

T = TypeVar("T")

_SLICE_SECONDS = 0.002


@dataclass(eq=False)
class Document:
    uri: str
    """As the client spells it."""
    path: Path | None
    version: int
    live: LiveModel | None = None
    """None for a listing that is still being read, or of a file that holds no model."""
    has_marks: bool = False
    listing: Listing | None = None
    """What a listing shows."""
    loading: asyncio.Task[None] | None = None
    """Reads a listing's file. Requests wait for the first reading."""
    polling: asyncio.Task[None] | None = None
    """Looks for changes to the files that the document depends on."""
    settings_stamps: dict[Path, FileStamp | None] = field(default_factory=dict)
    """Each settings file that could apply, as it was when the settings were last read."""

    def stop(self) -> None:
        if self.live is not None:
            self.live.close()
            self.live = None


class View:
    """A model with its text. It is true until the request next awaits anything but `collect`."""

    def __init__(self, uri: str, analysis: Analysis, text: TextDocument, version: int | None = None) -> None:
        self.uri = uri
        self.analysis = analysis
        self.text = text
        self.version = version

    def offset(self, position: types.Position) -> int:
        return self.text.offset(position.line, position.character)

    def span(self, range_: types.Range) -> Span:
        return span_in(self.text, range_)

    def position(self, offset: int) -> Json:
        return position_json(self.text.position(offset))

    def range(self, span: Span) -> Json:
        return {"start": self.position(span.start), "end": self.position(span.end)}

    def location(self, span: Span) -> Json:
        return {"uri": self.uri, "range": self.range(span)}

    async def apart(self, work: Callable[[View], T]) -> T:
        """Do long work in a thread, on a copy of this view, since typing changes the document's."""
        text, encoding = self.text.text, self.text.encoding

        def on_copy() -> T:
            return work(View(self.uri, reanalysed(self.analysis, text), TextDocument(text, encoding), self.version))

        return await asyncio.to_thread(on_copy)

    async def collect(self, items: Iterable[T | None], limit: int | None = None) -> list[T]:
        """Run a long lazy computation in slices. If an edit comes between them, the client is told to ask again.

        A None is no item, but a chance to pause.
        """
        text, pause = self.text.text, perf_counter() + _SLICE_SECONDS
        collected: list[T] = []
        for item in items:
            if item is not None:
                collected.append(item)
                if len(collected) == limit:
                    break
            if perf_counter() > pause:
                await asyncio.sleep(0)
                if self.text.text is not text:
                    raise JsonRpcContentModified("The document has changed.")
                pause = perf_counter() + _SLICE_SECONDS
        return collected


def position_json(position: Position) -> Json:
    return {"line": position.line, "character": position.column}


def span_in(text: TextDocument, range_: types.Range) -> Span:
    return Span(*sorted(text.offset(at.line, at.character) for at in (range_.start, range_.end)))
