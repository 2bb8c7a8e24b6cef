"""An open document, and the view of it that a request is answered from."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from lsprotocol import types

from opgraph.analysis.analysis import Analysis
from opgraph.checks.findings import Finding
from opgraph.lsp.protocol import Json
from opgraph.lsp.readers import Readers
from opgraph.stamps import FileStamp
from opgraph.text.document import Position, TextDocument
from opgraph.text.spans import Span
from opgraph.workspace.listings import Listing
from opgraph.workspace.live import LiveModel

T = TypeVar("T")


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
    readers: Readers = field(default_factory=Readers)

    def change(self, action: Callable[[LiveModel], None]) -> None:
        """Changes its model, if it has one, once no request is reading that."""

        def apply() -> None:
            if self.live is not None:
                action(self.live)

        self.readers.change(apply)

    def stop(self) -> None:
        if self.live is not None:
            self.readers.change(self.live.close)
            self.live = None


@dataclass(eq=False)
class View:
    """A model with its text. It is true until the request next awaits anything, and within `read`."""

    uri: str
    analysis: Analysis
    text: TextDocument
    version: int | None = None
    findings: Sequence[Finding] = ()
    """Those that the editor shows. They fit the text if the view was made after waiting for the types."""
    readers: Readers = field(default_factory=Readers)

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

    async def read(self, work: Callable[[View], T]) -> T:
        """Does work in a thread. Raises Interrupted if a change to the document stopped it."""
        return await self.readers.run(partial(work, self))


def position_json(position: Position) -> Json:
    return {"line": position.line, "character": position.column}


def span_in(text: TextDocument, range_: types.Range) -> Span:
    return Span(*sorted(text.offset(at.line, at.character) for at in (range_.start, range_.end)))
